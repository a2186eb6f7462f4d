"""Makes receipts. docs/receipts.md has their format, which later releases must go on reading."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core, _host
from .._errors import error
from ._settings import Settings
from ._text_stream import text_stream

if TYPE_CHECKING:
    from ._model import model

FORMAT = "samebits receipt"
VERSION = 1


class LogitsHash:
    def __init__(self) -> None:
        self._digest = hashlib.sha256()

    def add(self, rows: np.ndarray) -> None:
        self._digest.update(np.ascontiguousarray(rows, "<f4").data)

    def hexdigest(self) -> str:
        return self._digest.hexdigest()


def logits_of_reply(of: model, prompt: list[int], tokens: list[int]) -> Iterator[np.ndarray]:
    """The rows from which a reply's tokens are drawn, some at a time, in a single pass."""
    rows_at_once = min(max((1 << 25) // of.info.vocabulary, 1), 512)
    so_far = _core.TokenSequence()
    if tokens and len(prompt) > 1:
        of._native.extend([(so_far, prompt[:-1])], False)
    before = (prompt[-1:] + tokens)[:-1]
    for at in range(0, len(before), rows_at_once):
        yield _host.to_numpy(of._native.extend([(so_far, before[at : at + rows_at_once])], True))


def ending_of(of: model, how: Settings, tokens: list[int], has_stop_text: bool) -> str:
    if has_stop_text:
        return "stop"
    if how.stops_at_end_token and tokens and tokens[-1] in of.info.end_tokens:
        return "end_token"
    return "max_tokens" if len(tokens) == how.max_tokens else "cut_short"


def checksum_of(document: dict[str, Any]) -> str:
    """Programs that pass JSON on may write 1.0 as 1, so the two floats are made floats again."""
    rest = {name: value for name, value in document.items() if name != "checksum"}
    rest["settings"] = rest["settings"] | {
        name: float(rest["settings"][name]) + 0.0 for name in ("temperature", "top_p")
    }
    text = json.dumps(rest, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def spelled_seed(seed: int) -> int | str:
    """JavaScript and jq would round a large number."""
    return seed if seed < 2**53 else str(seed)


def receipt(
    of: model, how: Settings, prompt: list[int], tokens: list[int], logits: LogitsHash
) -> dict[str, Any]:
    try:
        vocabulary = of.tokenizer
    except error:  # A model that has no text still has tokens.
        prompt_text, text, has_stop_text = None, None, False
    else:
        prompt_text = vocabulary.decode(prompt, control_tokens=True)
        stream = text_stream(vocabulary, prompt, how.stop)
        text = "".join(map(stream.add, tokens)) + stream.finish()
        has_stop_text = stream.has_stopped
    ending = ending_of(of, how, tokens, has_stop_text)
    spelled = {"seed": spelled_seed(how.seed), "stop": list(how.stop)}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "model": dict(of._fingerprints.by_name),
        "settings": of._bits | dataclasses.asdict(how) | spelled,
        "prompt": {"text": prompt_text, "tokens": list(prompt)},
        "reply": {"text": text, "tokens": list(tokens), "ending": ending},
        "logits_sha256": logits.hexdigest(),
    }
    return document | {"checksum": checksum_of(document)}
