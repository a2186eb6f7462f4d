"""Gathers, scatters, scans and sorts.

Indices have any integer dtype, and negative ones count from the end. One that is out of range is an
error when the result is computed, or on a device when it is next waited for.
"""

from __future__ import annotations

from .. import _core
from .._arrays import expr
from .._calls import Dims, Operand, backend_of, call, choice, dims, native, or_scalar, values_of

__all__ = [
    "argsort", "bincount", "cumprod", "cumsum", "max_unpool", "scatter", "sort", "take",
    "take_along_axis", "top_k",
]  # fmt: skip

Order = _core.sort_order | str


def take(x: Operand, indices: Operand, axis: int) -> expr:
    """The slices of x that the indices name. Their shape takes the place of `axis`."""
    return call("take", (x, indices), axis)


def take_along_axis(x: Operand, indices: Operand, axis: int) -> expr:
    """For each index, the element that is there along `axis`, and in its own place along others."""
    return call("take_along_axis", (x, indices), axis)


def scatter(
    x: Operand,
    indices: Operand,
    updates: Operand,
    axis: int,
    combine: _core.combine | str = "replace",
) -> expr:
    """A copy of x with e = combine(e, update) at each index, one at a time in row-major order.

    The indices are those of `take_along_axis`. With `replace` the last of equal ones wins.
    """
    how = choice(_core.combine, combine)
    return call("scatter", (x, indices, or_scalar(updates)), axis, how)


def max_unpool(x: Operand, indices: Operand, shape: Dims) -> expr:
    """Zeros of `shape`, but for the elements of x at their row-major `indices` in it."""
    return call("max_unpool", (x, indices), dims(shape))


def bincount(x: Operand, n: int) -> expr:
    """How often each of 0 to n - 1 occurs in x, as int64. Any other value is a bad index."""
    return call("bincount", (x,), n)


def cumsum(x: Operand, axis: int, *, exclusive: bool = False, reverse: bool = False) -> expr:
    """Element k is the `sum` of the first k + 1, with its order and its dtype.

    With `exclusive` it is that of the first k. With `reverse`, both count from the end.
    """
    return call("cumsum", (x,), axis, bool(exclusive), bool(reverse))


def cumprod(x: Operand, axis: int, *, exclusive: bool = False, reverse: bool = False) -> expr:
    """Element k is the `prod` of the first k + 1. The options are those of `cumsum`."""
    return call("cumprod", (x,), axis, bool(exclusive), bool(reverse))


def sort(x: Operand, axis: int = -1, order: Order = "ascending") -> expr:
    """The elements in order. It is stable, -0 < +0, and all NaNs are equal and the greatest."""
    return call("sort", (x,), axis, choice(_core.sort_order, order))


def argsort(x: Operand, axis: int = -1, order: Order = "ascending") -> expr:
    """The int64 indices of the elements that `sort` gives."""
    return call("argsort", (x,), axis, choice(_core.sort_order, order))


def top_k(x: Operand, k: int, axis: int = -1) -> tuple[expr, expr]:
    """The first k values and indices of the descending `sort`."""
    values, indices = native("top_k", values_of("top_k", [x]), k, axis)
    return expr(values, backend_of([x])), expr(indices, backend_of([x]))
