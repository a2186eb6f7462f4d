"""What a function under `configure` or `grad` may do, and a record of what it did."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
from collections.abc import Iterator

from . import _core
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


#: Those of each function that is being differentiated.
variables = contextvars.ContextVar[tuple[_core.Variables, ...]]("variables", default=())


def needs_gradient(x: _core.Tensor | _core.Expr) -> bool:
    return isinstance(x, _core.Expr) and any(of.reach(x) for of in variables.get())


def refuse_losing_gradient(who: str, x: _core.Tensor | _core.Expr) -> None:
    if needs_gradient(x):
        raise error(
            f"{who}: this value is being differentiated, and its gradient would be lost; use "
            "samebits' operators on it, and stack() for a list, or take its stop_gradient() first"
        )
