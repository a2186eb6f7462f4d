"""The plans of one function, and when it is worth making another."""

from __future__ import annotations

import dataclasses

from ._guards import Guard
from ._plans import Plan

_MOST_BYTES = 64 << 20
_FEWEST_PLANS = 4  # So many are kept whatever they take.
_RUNS_THAT_REPAY = 8
_PATIENCE = 4  # So many setbacks in a row may be a function's warming up.
_MOST_DOUBLINGS = 10


@dataclasses.dataclass(slots=True)
class Entry:
    plan: Plan
    guard: Guard
    runs: int = 0


class PlanCache:
    """A *setback* is a function that could not be planned, or a plan that soon went stale.

    After a few in a row, the function waits twice as many calls each time before it tries again.
    """

    def __init__(self) -> None:
        self.entries: dict[object, Entry] = {}
        self._setbacks = 0
        self._calls_to_wait = 0

    def add(self, key: object, entry: Entry) -> None:
        self.entries[key] = entry
        newest_first = list(self.entries.items())[::-1]
        total = 0
        for count, (old_key, old) in enumerate(newest_first):
            total += old.plan.bytes + old.guard.bytes
            if total > _MOST_BYTES and count >= _FEWEST_PLANS:
                self.entries.pop(old_key, None)

    def drop_stale(self, stale: Entry) -> bool:
        """The others go too, since they keep the same old state alive. Returns as `set_back`."""
        self.entries.clear()
        if stale.runs < _RUNS_THAT_REPAY:
            return self.set_back()
        self._setbacks = 0
        return False

    def set_back(self) -> bool:
        """Returns whether the function now starts to wait."""
        self._setbacks += 1
        if self._setbacks >= _PATIENCE:
            self._calls_to_wait = 2 ** min(self._setbacks, _MOST_DOUBLINGS)
        return self._setbacks == _PATIENCE

    def may_try(self) -> bool:
        self._calls_to_wait = max(self._calls_to_wait - 1, 0)
        return self._calls_to_wait == 0
