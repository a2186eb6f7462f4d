"""Between text and tokens, by the `tokenizers` library."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._errors import bad_type, bad_value, error
from . import _gguf_vocabulary
from ._extras import extra

_INCOMPLETE = "\N{REPLACEMENT CHARACTER}"


class tokenizer:
    """A model's vocabulary, and its rules for cutting text."""

    def __init__(self, description: dict[str, Any]) -> None:
        """`description` is what a tokenizer.json holds."""
        library = extra("tokenizers", "text")
        whole = json.dumps(description | {"truncation": None, "padding": None})
        try:
            made = library.Tokenizer.from_str(whole)
            self._is_compiled = hasattr(made, "compile")  # From 1.0 on, only that can encode.
            self._library = made.compile() if self._is_compiled else made
        except Exception as fault:  # Before 1.0, its errors have no class of their own.
            raise error(f"llm: the model's tokenizer cannot be read: {fault}") from None
        self._lock = threading.Lock()

    @staticmethod
    def from_file(path: Path) -> tokenizer:
        try:
            description = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as fault:
            raise error(f"llm: text needs {path}, which cannot be read: {fault}") from None
        if not isinstance(description, dict):
            raise error(f"llm: text needs {path}, which is no JSON object")
        return tokenizer(description)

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
        try:
            text.encode()
        except UnicodeError as fault:
            raise bad_value(f"encode: the text is no proper Unicode: {fault}") from None
        options = {"add_special_tokens": bool(is_start)}
        with self._lock:
            if self._is_compiled:
                options["encode_special_tokens"] = not control_tokens
            else:
                self._library.encode_special_tokens = not control_tokens
            return list(self._library.encode(text, **options).ids)

    def decode(self, tokens: Iterable[int], *, control_tokens: bool = False) -> str:
        """A model may have more logits than tokens. Those others give no text."""
        with self._lock:
            known = [int(t) for t in tokens if self._library.id_to_token(int(t)) is not None]
            return self._library.decode(known, skip_special_tokens=not control_tokens)


class text_stream:
    """The text that tokens add to a prompt, in pieces of whole characters.

    A token's text can depend on the one before, so each is decoded after the last piece's tokens.
    """

    def __init__(self, vocabulary: tokenizer, prompt: Iterable[int] = ()) -> None:
        self._decode = vocabulary.decode
        self._shown = list(prompt)[-8:]
        while self._decode(self._shown).startswith(_INCOMPLETE):
            del self._shown[0]
        self._waiting: list[int] = []

    def add(self, token: int) -> str:
        self._waiting.append(token)
        piece = self.finish()
        if not piece or piece.endswith(_INCOMPLETE):
            return ""
        self._shown, self._waiting = self._waiting, []
        return piece

    def finish(self) -> str:
        """What is still held back: bytes that became no character."""
        before = self._decode(self._shown)
        whole = self._decode(self._shown + self._waiting)
        return whole[len(before) :] if whole.startswith(before) else self._decode(self._waiting)
