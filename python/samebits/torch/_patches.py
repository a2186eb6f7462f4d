"""Changes to Python's objects that last as long as a block."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

_INHERITED = object()


@contextlib.contextmanager
def set_to(owner: Any, name: str, value: Any) -> Iterator[None]:
    old = vars(owner).get(name, _INHERITED)
    setattr(owner, name, value)
    try:
        yield
    finally:
        delattr(owner, name) if old is _INHERITED else setattr(owner, name, old)


def patched(
    owner: Any, name: str, wrapper: Callable[..., Any]
) -> contextlib.AbstractContextManager[None]:
    """`wrapper` takes the original function, and then the arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def function(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    return set_to(owner, name, function)


@contextlib.contextmanager
def switched_off(is_on: Callable[[], bool], turn: Callable[[bool], Any]) -> Iterator[None]:
    old = is_on()
    turn(False)
    try:
        yield
    finally:
        turn(old)
