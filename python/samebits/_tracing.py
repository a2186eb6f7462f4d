"""What a function under `configure` may do, and a record of what it did."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
from collections.abc import Iterator

from ._errors import error


@dataclasses.dataclass
class Call:
    """One call of such a function, and of all those that it calls in turn."""

    is_traced: bool  #: Its arguments have shapes, but no values.
    effect: str = ""  #: What it did that a plan would not do again.
    uploaded_bytes: int = 0


#: None outside such a function.
current = contextvars.ContextVar[Call | None]("current", default=None)


@contextlib.contextmanager
def within(*, is_traced: bool) -> Iterator[Call]:
    outer = current.set(call := Call(is_traced))
    try:
        yield call
    finally:
        current.reset(outer)


def is_tracing() -> bool:
    call = current.get()
    return call is not None and call.is_traced


def refuse_reading(who: str) -> None:
    if current.get():
        raise error(
            f"{who}: a function that is being planned cannot use an array's values, since later "
            "calls would not see them change; use where() or take(), or pass a Python value"
        )


def refuse_writing(who: str) -> None:
    if current.get():
        raise error(
            f"{who}: a function that is being planned cannot write to a tensor, since later calls "
            "would not; return the new value, and assign() it or give run() its place"
        )


def note_effect(what: str) -> None:
    """Only a call with real arguments can go on after this."""
    if call := current.get():
        if call.is_traced:
            raise error(f"configure: the function cannot be planned, since it {what}")
        call.effect = call.effect or what
