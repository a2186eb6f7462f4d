"""GPT-2's tokens, for any bytes at all."""

import re
from typing import Any

from tokenizers import Tokenizer


def _bytes_by_letter() -> dict[str, int]:
    """A vocabulary spells a byte as itself if that is visible, and else as a letter from U+0100."""
    visible = [b for b in range(256) if chr(b).isprintable() and not chr(b).isspace()]
    others = [b for b in range(256) if b not in visible]
    return {chr(b): b for b in visible} | {chr(256 + i): b for i, b in enumerate(others)}


class Vocabulary:
    def __init__(self, tokenizer_json: str) -> None:
        """It raises ValueError unless that describes a tokenizer of GPT-2's kind."""
        try:
            tokenizer: Any = Tokenizer.from_str(tokenizer_json)
        except Exception as fault:  # Before tokenizers 1.0, its errors have no class of their own.
            raise ValueError(fault) from None
        if hasattr(tokenizer, "compile"):  # From 1.0 on, only what this gives can encode.
            tokenizer = tokenizer.compile()
        self._tokenizer = tokenizer
        byte_of = _bytes_by_letter()
        spellings = map(tokenizer.id_to_token, range(tokenizer.get_vocab_size()))
        #: The bytes of each token.
        self.pieces = [bytes(byte_of[letter] for letter in spelling) for spelling in spellings]
        self._token_of = {piece: token for token, piece in enumerate(self.pieces)}
        self.end_of_text = self._token_of[b"<|endoftext|>"]

    def encode(self, data: bytes) -> list[int]:
        """The tokenizer takes text alone, so a byte that is not UTF-8 is a token by itself."""
        tokens = []
        parts = re.split("([\udc80-\udcff])", data.decode(errors="surrogateescape"))
        for i, part in enumerate(parts):
            if i % 2 == 0:
                tokens += self._tokenizer.encode(part, add_special_tokens=False).ids
            else:
                tokens.append(self._token_of[part.encode(errors="surrogateescape")])
        return tokens

    def decode(self, tokens: list[int]) -> bytes:
        return b"".join(self.pieces[token] for token in tokens)
