"""Whether this thread is within a function that is being planned."""

import contextvars

from ._errors import error

is_tracing = contextvars.ContextVar("is_tracing", default=False)


def refuse_reading(who: str) -> None:
    if is_tracing.get():
        raise error(
            f"{who}: a function that is being planned cannot use an array's values, since later "
            "calls would not see them change; use where() or take(), or pass a Python value"
        )


def refuse_writing(who: str) -> None:
    if is_tracing.get():
        raise error(
            f"{who}: a function that is being planned cannot write to a tensor, since later calls "
            "would not; return the new value, and assign() it or give run() its place"
        )
