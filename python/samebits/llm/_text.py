"""Between text and tokens, by the `tokenizers` library."""

from __future__ import annotations

import functools
import json
import operator
import re
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import Any

from .._errors import bad_type, bad_value, error
from . import _gguf_vocabulary
from ._extras import extra
from ._files import read_json

# A vocabulary of byte pairs spells each byte as a printable letter.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF_LETTER = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + i): byte for i, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))
}


def require_unicode(who: str, text: str) -> None:
    try:
        text.encode()
    except UnicodeError as fault:
        raise bad_value(f"{who}: the text is no proper Unicode: {fault}") from None


def _encoder(library: Any, **options: bool) -> Callable[[str, bool], list[int]]:
    def encode(text: str, is_start: bool) -> list[int]:
        if len(text) < 4096:
            return list(library.encode(text, add_special_tokens=is_start, **options).ids)
        # Only this call lets go of the GIL.
        return list(library.encode_batch([text], add_special_tokens=is_start, **options)[0].ids)

    return encode


def _built(description: str) -> Any:
    library = extra("tokenizers", "text")
    try:
        made = library.Tokenizer.from_str(description)
        return made.compile() if hasattr(made, "compile") else made  # From 1.0 on, it must.
    except Exception as fault:  # Before 1.0, its errors have no class of their own.
        raise error(f"llm: the model's tokenizer cannot be read: {fault}") from None


class tokenizer:
    """A model's vocabulary, and its rules for cutting text."""

    def __init__(self, description: dict[str, Any]) -> None:
        """`description` is what a tokenizer.json holds."""
        self._description = json.dumps(description | {"truncation": None, "padding": None})
        self._library = _built(self._description)
        self._encode = _encoder(self._library)
        self._bytes: dict[int, bytes] = {}
        # Each added token but runs of blanks. Not all are special: Qwen's <tool_call> is not.
        self._markers: dict[str, dict[str, Any]] = {
            token["content"]: token
            for token in description.get("added_tokens") or []
            if token["content"].replace(_gguf_vocabulary.SPACE, " ").strip()
        }

    def _encoder_without(
        self, markers: Container[str], aliases: dict[str, str]
    ) -> Callable[[str, bool], list[int]]:
        """An encoder to which these markers are text. A marker's alias gives its token."""
        description = json.loads(self._description)
        added = description["added_tokens"] = description.get("added_tokens") or []
        for token in added:
            token["special"] = token["content"] in markers
        unused = max([len(description["model"]["vocab"]), *(token["id"] + 1 for token in added)])
        for number, (marker, alias) in enumerate(aliases.items(), unused):
            added.append(self._markers[marker] | {"id": number, "content": alias, "special": False})
        made = _built(json.dumps(description))
        if hasattr(made, "encode_special_tokens"):
            made.encode_special_tokens = True
            encode = _encoder(made)
        else:  # From 1.0 on, it is an argument.
            encode = _encoder(made, encode_special_tokens=True)
        own = {made.token_to_id(x): self._markers[marker]["id"] for marker, x in aliases.items()}
        return lambda text, is_start: [own.get(token, token) for token in encode(text, is_start)]

    @functools.cached_property
    def _encode_plainly(self) -> Callable[[str, bool], list[int]]:
        return self._encoder_without(self._markers, {})

    @staticmethod
    def from_file(path: Path) -> tokenizer:
        return tokenizer(read_json(path, "text"))

    @staticmethod
    def from_gguf(metadata: dict[str, Any]) -> tokenizer:
        return tokenizer(_gguf_vocabulary.description_of(metadata))

    def encode(self, text: str, *, is_start: bool = True, control_tokens: bool = True) -> list[int]:
        """The start of a sequence gets the token that the model may expect there.

        Without `control_tokens`, a marker such as <|im_end|> stays text. Use that for what others
        have written.
        """
        if not isinstance(text, str):
            raise bad_type(f"encode: it takes text, not {type(text).__name__}")
        require_unicode("encode", text)
        return (self._encode if control_tokens else self._encode_plainly)(text, bool(is_start))

    def decode(self, tokens: Iterable[int], *, control_tokens: bool = False) -> str:
        """A model may have more logits than tokens. Those others give no text."""
        ids = [operator.index(token) for token in tokens]
        if not all(0 <= token < 2**31 for token in ids):
            raise bad_value("decode: the id of a token is from 0 to 2^31 - 1")
        known = [token for token in ids if self._library.id_to_token(token) is not None]
        return self._library.decode(known, skip_special_tokens=not control_tokens)

    def bytes_of(self, token: int) -> bytes:
        """What a token adds to a text's UTF-8. It may be a part of a character."""
        if token not in self._bytes:
            self._bytes[token] = self._find_bytes(token)
        return self._bytes[token]

    def _find_bytes(self, token: int) -> bytes:
        alone = self.decode([token])
        if "\N{REPLACEMENT CHARACTER}" in alone:
            spelling = self._library.id_to_token(token)
            if re.fullmatch("<0x[0-9A-Fa-f]{2}>", spelling):
                return bytes.fromhex(spelling[3:5])
            if _BYTE_OF_LETTER.keys() >= set(spelling):
                return bytes(_BYTE_OF_LETTER[letter] for letter in spelling)
        return self.decode([token, token])[len(alone) :].encode()  # The first may lose its space.
