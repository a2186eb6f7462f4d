"""One reply in the making: from tokens and logits to text, logprobs and a receipt."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _backends, _core, _host
from ..llm import _receipts, model, text_stream, tokenizer
from .refusals import Refusal
from .requests import Request

_ONE_CORE = _backends.cpu(threads=1)


class Score(NamedTuple):
    token: int
    offset: int  #: Of its text, in the choice's.
    logprob: float | None = None  #: A prompt's first token has none.
    likeliest: Sequence[tuple[int, float]] = ()


@dataclasses.dataclass
class Piece:
    """What one token adds to a choice. The first may be the prompt, and the last ends it."""

    choice: int
    text: str = ""
    scores: list[Score] = dataclasses.field(default_factory=list)
    finish_reason: str | None = None
    receipt: dict[str, Any] | None = None
    fault: Refusal | None = None


def finish_reason_of(ending: str) -> str:
    return "length" if ending == "max_tokens" else "stop"


def _ranked(rows: np.ndarray, tokens: list[int], top: int) -> list[tuple[Any, ...]]:
    """For each row, the logprob of its token, and the likeliest tokens with theirs."""
    on = _ONE_CORE if len(rows) == 1 else _backends.host()
    return _core.rank_logits(
        on._native, _host.borrow("serve", rows), tokens, min(top, rows.shape[1])
    )


def _offsets(vocabulary: tokenizer, tokens: list[int], text: str) -> Iterator[int]:
    """Where each token starts in the text. Encoding may have added a token, or a space."""
    stream, at = text_stream(vocabulary), 0
    for token in tokens:
        yield at
        is_control = not vocabulary.bytes_of(token)
        piece = vocabulary.decode([token], control_tokens=True) if is_control else stream.add(token)
        for form in piece, piece.removeprefix(" "):
            if (found := text.find(form, at, at + len(form) + 8)) >= 0:
                at = found + len(form)
                break


class Choice:
    """One thread at a time gives it the progress of each step."""

    def __init__(
        self, of: model, asked: Request, number: int, deliver: Callable[[Piece], None]
    ) -> None:
        self.prompt, self.settings = asked.choices[number]
        self.owner = asked.owner
        self.tokens: list[int] = []
        self.has_ended = False
        self._model, self._asked, self._number, self._deliver = of, asked, number, deliver
        self._text = text_stream(of.tokenizer, self.prompt.tokens, self.settings.stop)
        self._row_hashes: list[bytes] = []
        self._prompt_scores: list[tuple[Any, ...]] = [()]
        self._is_echo_due = asked.echoes
        self._offset = 0

    @property
    def logits_from(self) -> int | None:
        if self._asked.top_logprobs is None and not self._asked.wants_receipts:
            return None
        scores_prompt = self._asked.echoes and self._asked.top_logprobs is not None
        return 0 if scores_prompt else len(self.prompt.tokens) - 1

    def fail(self, cause: str) -> None:
        self.has_ended = True
        self._deliver(Piece(self._number, fault=Refusal(500, cause)))

    def take(self, rows: np.ndarray | None, token: int | None, is_last: bool) -> None:
        """If there is a token, the last row is that from which it was drawn."""
        if self._is_echo_due and rows is not None and self._asked.top_logprobs is not None:
            following = self.prompt.tokens[len(self._prompt_scores) :][: len(rows)]
            if following:
                top = self._asked.top_logprobs
                self._prompt_scores += _ranked(rows[: len(following)], following, top)
        if token is None and not is_last:
            return
        if self._is_echo_due:
            self._echo()
        if token is not None:
            self._add(token, rows if rows is None else rows[-1:])
        if is_last or self._text.has_stopped:
            self._end()

    def _echo(self) -> None:
        self._is_echo_due = False
        vocabulary, (tokens, text) = self._model.tokenizer, self.prompt
        if text is None:
            text = vocabulary.decode(tokens, control_tokens=True)
        scores = []
        if self._asked.top_logprobs is not None:
            scores = [
                Score(token, offset, *ranks)
                for token, offset, ranks in zip(
                    tokens, _offsets(vocabulary, tokens, text), self._prompt_scores
                )
            ]
        self._offset = len(text)
        self._deliver(Piece(self._number, text, scores))

    def _add(self, token: int, row: np.ndarray | None) -> None:
        self.tokens.append(token)
        offset = self._offset + self._text.length
        piece = Piece(self._number, self._text.add(token))
        if row is not None and self._asked.wants_receipts:
            self._row_hashes.append(_receipts.row_hash(row))
        if row is not None and self._asked.top_logprobs is not None:
            piece.scores = [
                Score(token, offset, *_ranked(row, [token], self._asked.top_logprobs)[0])
            ]
        if piece.text or piece.scores:
            self._deliver(piece)

    def _end(self) -> None:
        self.has_ended = True
        ending = _receipts.ending_of(
            self._model, self.settings, self.tokens, self._text.has_stopped
        )
        last = Piece(self._number, self._text.finish(), finish_reason=finish_reason_of(ending))
        if self._asked.wants_receipts:
            last.receipt = _receipts.receipt(
                self._model, self.settings, self.prompt.tokens, self.tokens, self._row_hashes
            )
        self._deliver(last)
