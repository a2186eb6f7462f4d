"""Has a GPU build its kernels before the first client comes."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator

from .. import _core
from ..llm import model
from ..llm._settings import Settings


def _batches(replies: int) -> Iterator[list[int]]:
    """The lengths of prompts that run together. Products choose their tiles by the rows."""
    yield from ([1] * count for count in range(1, min(replies, 64) + 1))
    yield from ([length] for length in [*range(2, 70, 5), *range(70, 600, 13), 1100, 3000])
    for prompts in range(1, 5):
        yield from ([1] * singles + [129] * prompts for singles in (0, 9))


def warm_up(of: model, replies: int, cache_tokens: int) -> None:
    """A build stalls every reply for about a second. Rare sizes are still built when needed."""
    batch = _core.make_scheduler(of._native, replies, cache_tokens)
    how = Settings.checked("serve", 0, 0, 1, 0, max_tokens=2)
    longest = min(of.info.context, cache_tokens) - 2
    tell_at = time.monotonic() + 10
    for number, lengths in enumerate(_batches(replies)):
        # Each has an owner of its own, so that none shares a prefix.
        running = [
            batch.add(how.request([0] * length), f"{number} {i}", None)
            for i, length in enumerate(lengths)
            if length <= longest
        ]
        while running:
            for reply, _, _, has_ended, _ in batch.step():
                if has_ended:
                    running.remove(reply)
        if time.monotonic() > tell_at:
            print("Building kernels. That can take a minute, the first time.", file=sys.stderr)
            tell_at = float("inf")
