"""Changes to Python's objects that last as long as a block."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

#: What a wrapper is given first: the function whose place it takes.
Original = Callable[..., Any]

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

    vars(function)["__prepare_scriptable__"] = lambda: original  # TorchScript cannot read ours.
    return set_to(owner, name, function)


def replaced_by(
    owner: Any, name: str, f: Callable[..., Any]
) -> contextlib.AbstractContextManager[None]:
    """Each name gets a function of its own, since Dynamo tells them apart by identity."""
    return patched(owner, name, lambda _, *args, **kwargs: f(*args, **kwargs))


@contextlib.contextmanager
def switched_off(is_on: Callable[[], bool], turn: Callable[[bool], Any]) -> Iterator[None]:
    old = is_on()
    turn(False)
    try:
        yield
    finally:
        turn(old)


@contextlib.contextmanager
def variable_set(name: str, value: str) -> Iterator[None]:
    old, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        os.environ.pop(name, None) if old is None else os.environ.update({name: old})


class Shared:
    """Changes that the first block to enter makes, and that the last to leave undoes."""

    def __init__(self, *changes: Callable[[], contextlib.AbstractContextManager[None]]) -> None:
        self._changes = changes
        self._lock = threading.RLock()
        self._blocks = 0
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._blocks == 0:
                with contextlib.ExitStack() as undo:
                    for change in self._changes:
                        undo.enter_context(change())
                    self._undo = undo.pop_all()
            self._blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if self._blocks == 0:
                self._undo.close()
