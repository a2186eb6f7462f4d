"""From the pieces of choices to the JSON of OpenAI's protocol."""

from __future__ import annotations

import secrets
import time
from typing import Any

from .choices import Choice, Piece, Score
from .requests import Request, ServedModel

Json = dict[str, Any]


class ResponseWriter:
    """Nothing but `id` and `created` depends on anything else than the request and the model."""

    def __init__(self, asked: Request, served: ServedModel) -> None:
        self._asked = asked
        self._vocabulary = served.model.tokenizer
        chat = "chat.completion.chunk" if asked.streams else "chat.completion"
        self._head = {
            "id": f"{'chatcmpl' if asked.is_chat else 'cmpl'}-{secrets.token_hex(12)}",
            "object": chat if asked.is_chat else "text_completion",
            "created": int(time.time()),
            "model": served.names[0],
            "system_fingerprint": served.fingerprint,
            "seed": asked.seed,
        }
        self._begun: set[int] = set()

    def whole(self, pieces: list[Piece], choices: list[Choice]) -> Json:
        joined = [Piece(number) for number in range(len(choices))]
        for piece in pieces:
            own = joined[piece.choice]
            own.text += piece.text
            own.scores += piece.scores
            own.finish_reason, own.receipt = piece.finish_reason, piece.receipt
        return self.usage(choices) | {"choices": list(map(self._choice, joined))}

    def chunk(self, piece: Piece) -> Json:
        usage = {"usage": None} if self._asked.streams_usage else {}
        return self._head | {"choices": [self._choice(piece)]} | usage

    def usage(self, choices: list[Choice]) -> Json:
        """It does not say how much of a prompt was known, which would tell of other requests."""
        given, made = self._asked.prompt_tokens, sum(len(choice.tokens) for choice in choices)
        counts = {"prompt_tokens": given, "completion_tokens": made, "total_tokens": given + made}
        return self._head | {"choices": [], "usage": counts}

    def _choice(self, piece: Piece) -> Json:
        made: Json = {"index": piece.choice}
        if self._asked.is_chat:
            role = {} if piece.choice in self._begun else {"role": "assistant"}
            self._begun.add(piece.choice)
            made["delta" if self._asked.streams else "message"] = role | {"content": piece.text}
        else:
            made["text"] = piece.text
        made["logprobs"] = None
        if self._asked.top_logprobs is not None and (piece.scores or not self._asked.streams):
            write = self._chat_logprobs if self._asked.is_chat else self._text_logprobs
            made["logprobs"] = write(piece.scores)
        made["finish_reason"] = piece.finish_reason
        return made | ({"receipt": piece.receipt} if piece.receipt else {})

    def _name(self, token: int) -> str:
        own = self._vocabulary.bytes_of(token)
        try:
            return own.decode() or self._vocabulary.decode([token], control_tokens=True)
        except UnicodeError:
            return "bytes:" + "".join(f"\\x{byte:02x}" for byte in own)

    def _chat_logprobs(self, scores: list[Score]) -> Json:
        def entry(token: int, logprob: float | None) -> Json:
            own = list(self._vocabulary.bytes_of(token))
            return {"token": self._name(token), "logprob": logprob, "bytes": own}

        content = [
            entry(x.token, x.logprob) | {"top_logprobs": [entry(*top) for top in x.likeliest]}
            for x in scores
        ]
        return {"content": content, "refusal": None}

    def _text_logprobs(self, scores: list[Score]) -> Json:
        def top(score: Score) -> Json | None:
            """The drawn token is among them. Of two with one name, the likelier stays."""
            found: Json = {}
            for token, logprob in [*score.likeliest, (score.token, score.logprob)]:
                found.setdefault(self._name(token), logprob)
            return None if score.logprob is None else found

        return {
            "tokens": [self._name(x.token) for x in scores],
            "token_logprobs": [x.logprob for x in scores],
            "top_logprobs": list(map(top, scores)),
            "text_offset": [x.offset for x in scores],
        }
