"""Views, and the operators that make elements or move them about. They keep every bit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._arrays import expr, operand, tensor, wrapped
from .._calls import (
    Dims,
    Operand,
    backend_of,
    call,
    choice,
    dims,
    element,
    filled,
    native,
    operand_of,
    values_of,
)
from .._dtypes import core_dtype
from .._errors import bad_type, error

__all__ = [
    "arange", "broadcast_to", "concatenate", "constant", "end", "expand_dims", "eye", "flip",
    "full", "linspace", "ones", "pad", "reshape", "slice", "split", "squeeze", "stack", "transpose",
    "zeros",
]  # fmt: skip

#: The open stop of a `slice`.
end = 2**63 - 1


def _view(name: str, x: Operand, *options: object) -> operand:
    """A view of a tensor is a tensor, which can be written."""
    x = operand_of(name, x)
    return wrapped(native(name, [x._value], *options), x._backend)


def slice(x: Operand, axis: int, start: int, stop: int = end, step: int = 1) -> operand:
    """The view x[start:stop:step] along `axis`. `step` is positive."""
    return _view("slice", x, axis, start, stop, step)


def flip(x: Operand, axis: Dims) -> operand:
    """The view x[::-1] along an axis, or each of several."""
    x = operand_of("flip", x)
    for each in dims(axis):
        x = _view("flip", x, each)
    return x


def transpose(x: Operand, axes: Dims | None = None) -> operand:
    """The view whose axis i is axis axes[i] of x. By default their order is reversed."""
    x = operand_of("transpose", x)
    return _view("transpose", x, dims(reversed(range(x.ndim)) if axes is None else axes))


def broadcast_to(x: Operand, shape: Dims) -> operand:
    """The view that repeats x along its axes of extent 1, and along new ones in front."""
    return _view("broadcast_to", x, dims(shape))


def expand_dims(x: Operand, axis: int) -> operand:
    """The view with a new extent of 1, which is its axis `axis`."""
    return _view("expand_dims", x, axis)


def squeeze(x: Operand, axes: Dims | None = None, *, axis: Dims | None = None) -> operand:
    """The view without these axes, whose extents are 1, or without all such."""
    x = operand_of("squeeze", x)
    listed = axis if axes is None else axes
    ones = (i for i, extent in enumerate(x.shape) if extent == 1)
    return _view("squeeze", x, dims(ones if listed is None else listed))


@overload
def reshape(x: expr, shape: Dims) -> expr: ...
@overload
def reshape(x: Operand, shape: Dims) -> operand: ...


def reshape(x: Operand, shape: Dims) -> operand:
    """The same elements in row-major order. One extent may be -1.

    It is a view where a tensor's strides allow that, and otherwise an expression.
    """
    x, extents = operand_of("reshape", x), dims(shape)
    if isinstance(x, tensor):
        try:
            return _view("reshape", x, extents)
        except error:
            x = x._lazy()
    return _view("reshape", x, extents)


def split(x: Operand, places: Dims, axis: int = 0) -> list[operand]:
    """Views along `axis`: so many equal ones, or those before, between and after these places."""
    x = operand_of("split", x)
    cuts = dims(places) if np.iterable(places) else places
    return [wrapped(y, x._backend) for y in native("split", [x._value], cuts, axis)]


def full(shape: Dims, value: Any, dtype: DTypeLike | None = None) -> expr:
    """`value` everywhere, by default with the dtype that NumPy gives it. It takes no memory."""
    kind = np.dtype(getattr(value, "dtype", type(value)) if dtype is None else dtype)
    return filled("full", dims(shape), value, kind)


def constant(value: Any, shape: Dims = ()) -> expr:
    """`full` with the value's own dtype."""
    return full(shape, value)


def zeros(shape: Dims, dtype: DTypeLike = np.float64) -> expr:
    """0 everywhere. It takes no memory."""
    return full(shape, 0, dtype)


def ones(shape: Dims, dtype: DTypeLike = np.float64) -> expr:
    """1 everywhere. It takes no memory."""
    return full(shape, 1, dtype)


def eye(rows: int, columns: int | None = None, k: int = 0, dtype: DTypeLike = np.float64) -> expr:
    """Ones where column - row is k, and zeros elsewhere. By default it is square."""
    return call("eye", (), rows, rows if columns is None else columns, k, core_dtype("eye", dtype))


def linspace(
    start: float, stop: float, num: int = 50, endpoint: bool = True, dtype: DTypeLike = np.float64
) -> expr:
    """`num` floats i * step + start. The last is `stop`, or without `endpoint` the next would be."""
    ends = float(start), float(stop)
    return call("linspace", (), *ends, num, bool(endpoint), core_dtype("linspace", dtype))


def arange(count: int, dtype: DTypeLike = np.int64) -> expr:
    """0, 1, ... count - 1, cast to `dtype`."""
    if isinstance(dtype, (int, float)):
        raise bad_type("arange: it takes a count and a dtype; write start + arange(count) * step")
    return call("arange", (), count, core_dtype("arange", dtype))


def _join(name: str, arguments: tuple[Any, ...], axis: int) -> expr:
    match arguments:
        case [int() | np.integer() as first, pieces] if not hasattr(pieces, "shape"):
            axis = int(first)
        case [int() | np.integer() as first, *pieces]:
            axis = int(first)
        case [pieces, int() | np.integer() as last]:
            axis = int(last)
        case [pieces]:
            pass
        case _:
            raise bad_type(
                f"{name}: it takes an axis and the operands, or a list of them and an axis"
            )
    pieces = list(pieces)
    return expr(native(name, [values_of(name, pieces)], axis), backend_of(pieces))


def concatenate(*arguments: Operand | Sequence[Operand], axis: int = 0) -> expr:
    """The operands one after the other along an axis.

    It is `concatenate(axis, a, b, ...)` as in C++, or `concatenate([a, b, ...], axis)` as in NumPy.
    """
    return _join("concatenate", arguments, axis)


def stack(*arguments: Operand | Sequence[Operand], axis: int = 0) -> expr:
    """Operands of one shape along a new axis. The arguments are those of `concatenate`."""
    return _join("stack", arguments, axis)


def pad(
    x: Operand, axis: int, before: int, after: int, value: Any | _core.border | str = 0
) -> expr:
    """x with so many elements more at the ends of `axis`: a scalar, or as a `border` says.

    Of abcd, `edge` makes aa|abcd|dd, `reflect` cb|abcd|cb, `symmetric` ba|abcd|dc and `wrap`
    cd|abcd|ab.
    """
    if isinstance(value, (_core.border, str)):
        return call("pad_with_border", (x,), axis, before, after, choice(_core.border, value))
    x = operand_of("pad", x)
    return call("pad_with_value", (x,), axis, before, after, element("pad", value, x.dtype))
