"""A reply's text, as its tokens arrive."""

from __future__ import annotations

import codecs
from collections.abc import Iterable

from ._text import tokenizer


class text_stream:
    """The text that tokens add to a prompt, in pieces of whole characters.

    It ends before the first of the `stop` texts, and holds back what may be the start of one.
    """

    def __init__(
        self, vocabulary: tokenizer, prompt: Iterable[int] = (), stop: Iterable[str] = ()
    ) -> None:
        before = list(prompt)
        self.has_stopped = False
        self.length = 0  #: Of the text so far, with what is held back.
        self._vocabulary = vocabulary
        self._stop = [stop] if isinstance(stop, str) else list(stop)
        self._is_at_start = not any(map(vocabulary.bytes_of, before))
        self._characters = codecs.getincrementaldecoder("utf-8")("replace")
        self._characters.decode(b"".join(map(vocabulary.bytes_of, before[-8:])))
        self._held = ""

    def add(self, token: int) -> str:
        if self.has_stopped:
            return ""
        piece = self._vocabulary.bytes_of(token)
        if self._is_at_start and piece:
            self._is_at_start = False
            if piece == b" " + self._vocabulary.decode([token]).encode():
                piece = piece[1:]
        text = self._held + self._characters.decode(piece)
        self.length += len(text) - len(self._held)
        if not self._stop:
            return text
        if found := [text.index(x) for x in self._stop if x in text]:
            self.has_stopped = True
            return text[: min(found)]
        starts = (i for i in range(len(text)) for x in self._stop if x.startswith(text[i:]))
        shown = next(starts, len(text))
        self._held = text[shown:]
        return text[:shown]

    def finish(self) -> str:
        """What is still held back, at the end of the reply."""
        rest, self._held = self._held + self._characters.decode(b"", final=True), ""
        return "" if self.has_stopped else rest
