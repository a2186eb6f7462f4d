"""Between text and tokens, by the `tokenizers` library."""

from __future__ import annotations

import functools
import json
import operator
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .._errors import bad_type, bad_value, error
from . import _gguf_vocabulary
from ._extras import extra

_INCOMPLETE = "\N{REPLACEMENT CHARACTER}"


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

    @functools.cached_property
    def _for_plain_text(self) -> Callable[..., Any]:
        """An encoder to which every added token is text, but for runs of blanks.

        Markers such as Qwen's <tool_call> are added tokens that do not count as special.
        """
        description = json.loads(self._description)
        for token in description.get("added_tokens") or []:
            token["special"] = bool(token["content"].replace(_gguf_vocabulary.SPACE, " ").strip())
        made = _built(json.dumps(description))
        if not hasattr(made, "encode_special_tokens"):  # From 1.0 on, it is an argument.
            return functools.partial(made.encode, encode_special_tokens=True)
        made.encode_special_tokens = True
        return made.encode

    @staticmethod
    def from_file(path: Path) -> tokenizer:
        try:
            contents = path.read_bytes()
            if contents.startswith(b"version https://git-lfs"):
                raise ValueError("it is only a pointer of Git LFS; run git lfs pull")
            description = json.loads(contents)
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
        encode = self._library.encode if control_tokens else self._for_plain_text
        return list(encode(text, add_special_tokens=bool(is_start)).ids)

    def decode(self, tokens: Iterable[int], *, control_tokens: bool = False) -> str:
        """A model may have more logits than tokens. Those others give no text."""
        ids = [operator.index(token) for token in tokens]
        if not all(0 <= token < 2**31 for token in ids):
            raise bad_value("decode: the id of a token is from 0 to 2^31 - 1")
        known = [token for token in ids if self._library.id_to_token(token) is not None]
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
