"""What `generate` gives."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from typing import TYPE_CHECKING, Any

from .._errors import error
from . import _receipts
from ._settings import Settings
from ._text_stream import text_stream

if TYPE_CHECKING:
    from ._model import model


@dataclasses.dataclass(frozen=True)
class reply:
    """The new tokens, of which the last may be an end token."""

    tokens: list[int]
    prompt: list[int] = dataclasses.field(repr=False)
    of: dataclasses.InitVar[model]
    how: dataclasses.InitVar[Settings]

    def __post_init__(self, of: model, how: Settings) -> None:
        vars(self)["_source"] = of, how

    def _made_by(self, wanted: str) -> tuple[model, Settings]:
        if "_source" not in vars(self):
            raise error(f"reply: it was saved without its {wanted}, and without its model")
        return vars(self)["_source"]

    @functools.cached_property
    def text(self) -> str:
        """What they add to the prompt's text, up to any `stop`. Control tokens add nothing."""
        of, how = self._made_by("text")
        stream = text_stream(of.tokenizer, self.prompt, how.stop)
        return "".join(map(stream.add, self.tokens)) + stream.finish()

    @functools.cached_property
    def receipt(self) -> dict[str, Any]:
        """What `verify` checks, ready for `json.dump`. It costs one pass, at a prompt's speed."""
        of, how = self._made_by("receipt")
        hashes = [own for own, _ in _receipts.replay(of, how, self.prompt, self.tokens)]
        return _receipts.receipt(of, how, self.prompt, self.tokens, hashes)

    def __getstate__(self) -> dict[str, Any]:
        """In place of the model, a pickle has the text, and the receipt if that has been read."""
        with contextlib.suppress(error):
            _ = self.text
        return {name: value for name, value in vars(self).items() if name != "_source"}
