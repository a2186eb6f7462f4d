"""Makes receipts. docs/receipts.md has their format, which later releases must go on reading."""

from __future__ import annotations

import concurrent.futures
import dataclasses
import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _backends, _core, _host
from .._errors import error
from ._settings import Settings
from ._text_stream import text_stream

if TYPE_CHECKING:
    from ._model import model

FORMAT = "samebits receipt"
VERSION = 1


def row_hash(logits: np.ndarray) -> bytes:
    """Each row has a hash of its own, so that a check can use all cores."""
    return hashlib.sha256(np.ascontiguousarray(logits, "<f4").data).digest()


def replay(
    of: model, how: Settings, prompt: list[int], tokens: list[int]
) -> Iterator[tuple[bytes, int]]:
    """For each token of a reply: the hash of the logits before it, and what those draw.

    It is a single pass. Other threads work on one chunk's rows while the next chunk runs.
    """
    if not tokens:
        return
    sampling, positions = how.sampling(), itertools.count(len(prompt))
    batch = _core.make_scheduler(of._native, 1, 0)
    no_reply = dataclasses.replace(how, max_tokens=0)
    batch.add(no_reply.request(prompt + tokens[:-1]), "", len(prompt) - 1)

    def read(row: np.ndarray, position: int) -> tuple[bytes, int]:
        return row_hash(row), _core.sample(_host.borrow("verify", row), sampling, position)

    earlier: Iterable[tuple[bytes, int]] = ()
    has_ended = False
    with concurrent.futures.ThreadPoolExecutor(_backends.host().threads) as helpers:
        while not has_ended:
            for _, logits, _, has_ended, _ in batch.step():
                assert logits is not None
                yield from earlier
                earlier = helpers.map(read, _host.to_numpy(logits), positions)
        yield from earlier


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
    of: model, how: Settings, prompt: list[int], tokens: list[int], row_hashes: list[bytes]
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
        "logits_sha256": hashlib.sha256(b"".join(row_hashes)).hexdigest(),
    }
    return document | {"checksum": checksum_of(document)}
