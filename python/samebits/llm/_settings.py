"""All that a reply depends on, beside its model and its prompt."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Iterable

from .. import _core
from .._calls import seed_of
from .._errors import bad_type, bad_value

# The options of `load` that bear on the logits, as receipts and commands spell them.
PRECISIONS = ("full", "fixed16")
CACHE_DTYPES = ("float16", "bfloat16", "float32")


def count_of(who: str, name: str, given: int) -> int:
    if not hasattr(given, "__index__"):
        raise bad_type(f"{who}: {name} is an integer, not {type(given).__name__}")
    if not 0 <= given < 2**63:
        raise bad_value(f"{who}: {name} is {given}, but must be from 0 to 2^63 - 1")
    return operator.index(given)


@dataclasses.dataclass(frozen=True)
class Settings:
    temperature: float
    top_k: int
    top_p: float
    seed: int
    max_tokens: int | None
    stop: tuple[str, ...]
    stops_at_end_token: bool

    @staticmethod
    def checked(
        who: str,
        temperature: float,
        top_k: int,
        top_p: float,
        seed: int,
        max_tokens: int | None = None,
        stop: str | Iterable[str] = (),
        stops_at_end_token: bool = True,
    ) -> Settings:
        """The library checks the ranges of the two floats."""
        for name, x in ("temperature", temperature), ("top_p", top_p):
            if not hasattr(x, "__float__"):
                raise bad_type(f"{who}: {name} is a number, not {type(x).__name__}")
        stops = tuple(stop) if isinstance(stop, Iterable) and not isinstance(stop, str) else (stop,)
        if not all(isinstance(x, str) and x for x in stops):
            raise bad_value(f"{who}: stop is a text that is not empty, or a list of such")
        most = None if max_tokens is None else count_of(who, "max_tokens", max_tokens)
        sampling = float(temperature), count_of(who, "top_k", top_k), float(top_p)
        return Settings(*sampling, 0, most, stops, bool(stops_at_end_token)).with_seed(who, seed)

    def with_seed(self, who: str, seed: int) -> Settings:
        if not hasattr(seed, "__index__"):
            raise bad_type(f"{who}: seed is an integer, not {type(seed).__name__}")
        return dataclasses.replace(self, seed=int(seed_of(who, seed)))

    def within(self, room: int) -> Settings:
        """With a `max_tokens`, which by default is all the room that the prompt leaves."""
        if self.max_tokens is not None:
            return self
        return dataclasses.replace(self, max_tokens=max(room, 0))

    def sampling(self) -> _core.Sampling:
        return _core.Sampling(self.temperature, self.top_k, self.top_p, self.seed)

    def request(self, prompt: list[int], *on_token: Callable[[int], bool]) -> _core.Request:
        how = self.max_tokens, self.sampling(), self.stops_at_end_token
        return _core.Request(prompt, *how, *on_token)
