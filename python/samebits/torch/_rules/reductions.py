"""Reductions, scans and sorts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _operators as sb
from ..._dtypes import is_floating
from ..._errors import error
from .._layouts import DTYPES
from .arithmetic import logaddexp
from .table import Call, own_rule, procedure, promoted, rule
from .values import (
    INFINITY, NAN, Complex, Ints, Value, axes_of, axis_of, cast, constant, count_of, like, places,
    strided, with_an_axis, without_signed_zeros, working_dtype,
)  # fmt: skip

Dim = int | Ints | None


def _as_result(c: Call, x: Value) -> Value:
    """PyTorch casts the operand to the dtype of the result."""
    return cast(cast(x, c.dtype), working_dtype(c.dtype))


def _reduction(names: str, f: Callable[[Value, Ints], Value], **traits: Any) -> None:
    @rule(names, **traits)
    def reduce(c: Call, x: Value, dim: Dim = None, keepdim: bool = False, dtype: Any = None) -> Any:
        return f(_as_result(c, x), axes_of(x, dim))


_reduction("sum", sb.sum, is_linear=True)
_reduction("mean", sb.mean, is_linear=True)
_reduction("prod", sb.prod)
_reduction("nansum", lambda x, axes: sb.sum(sb.where(x != x, 0, x), axes))
_reduction("amax max", sb.max)
_reduction("amin min", sb.min)

# Some releases call their own kernel of `nansum` here.
procedure("nanmean.out")(lambda x, dim, keepdim, dtype: x.nanmean(dim, keepdim, dtype=dtype))


def _test(name: str, f: Callable[[Value, Ints], Value]) -> None:
    @rule(name, takes_complex=True)
    def test(c: Call, x: Value, dim: Dim = None, keepdim: bool = False) -> Value:
        return f(cast(x, bool), [] if dim == [] else axes_of(x, dim))


_test("any", sb.any)
_test("all", sb.all)


@own_rule("count_nonzero", takes_complex=True)
def count_nonzero(c: Call, x: Value, dim: Dim) -> Value:
    return cast(sb.sum(cast(x, bool), axes_of(x, dim)), np.int64)


@rule("aminmax")
def aminmax(c: Call, x: Value, dim: Dim, keepdim: bool) -> Any:
    return [f(_as_result(c, x), axes_of(x, dim)) for f in (sb.min, sb.max)]


def _search(name: str, find: Callable[..., Value]) -> None:
    def index_of(x: Value, dim: int | None) -> Value:
        return find(without_signed_zeros(with_an_axis(x)), dim, True)

    rule(f"arg{name}")(lambda c, x, dim, keepdim: index_of(x, dim))

    @rule(f"{name}.dim {name}.dim_{name}")
    def with_index(c: Call, x: Value, dim: int, keepdim: bool) -> Any:
        return getattr(sb, name)(with_an_axis(_as_result(c, x)), dim), index_of(x, dim)


_search("max", sb.argmax)
_search("min", sb.argmin)


def _variance(x: Value, dim: Dim, correction: float | None) -> Value:
    axes = axes_of(x, dim)
    count, correction = count_of(x, axes), 1 if correction is None else correction
    y = sb.variance(x, axes)
    return (
        y * (count / (count - correction) if count > correction else INFINITY) if correction else y
    )


def _spread(name: str, f: Callable[[Value], Value]) -> None:
    def alone(c: Call, x: Value, dim: Dim, correction: Any, keepdim: bool) -> Value:
        return f(_variance(x, dim, correction))

    def with_mean(c: Call, x: Value, dim: Dim, correction: Any, keepdim: bool) -> Any:
        return f(_variance(x, dim, correction)), sb.mean(x, axes_of(x, dim))

    rule(name)(alone)
    rule(f"{name}_mean")(with_mean)


_spread("var", lambda y: y)
_spread("std", sb.sqrt)


def _sum_of_powers(x: Value, p: float, axes: Ints, keepdims: bool = False) -> Value:
    return sb.sum(x * x if p == 2 else abs(x) if p == 1 else sb.pow(abs(x), p), axes, keepdims)


def norm(x: Value, p: float, axes: Ints, keepdims: bool = False) -> Value:
    if p == 0:
        return cast(sb.sum(x != 0, axes, keepdims), x.dtype)
    if abs(p) == INFINITY:
        return (sb.max if p > 0 else sb.min)(abs(x), axes, keepdims)
    total = _sum_of_powers(x, p, axes, keepdims)
    return total if p == 1 else sb.sqrt(total) if p == 2 else sb.pow(total, 1 / p)


def _norm(names: str, f: Callable[[Value, float, Ints], Value]) -> None:
    @rule(names, takes_complex=True)
    def reduce(c: Call, x: Value, p: Any, dim: Dim, keepdim: bool, dtype: Any = None) -> Value:
        x = _as_result(c, abs(x) if isinstance(x, Complex) else x)
        return f(x, 2 if p is None else p, axes_of(x, dim))


_norm("linalg_vector_norm norm", norm)
_norm("linalg__powsum", _sum_of_powers)


@rule("renorm")
def renorm(c: Call, x: Value, p: float, dim: int, most: float) -> Value:
    size = norm(x, p, [axis for axis in range(x.ndim) if axis != axis_of(x, dim)], True)
    return sb.where(size > most, x * (most / (size + 1e-7)), x)


@rule("trace")
def trace(c: Call, x: Value) -> Value:
    return sb.sum(strided(x, [min(x.shape)], [x.shape[1] + 1]))


# Scans.


def _scan(name: str, f: Callable[[Value, int], Value], **traits: Any) -> None:
    rule(name, **traits)(lambda c, x, dim, dtype: f(with_an_axis(_as_result(c, x)), dim))


_scan("cumsum", sb.cumsum, is_linear=True)
_scan("cumprod", sb.cumprod)


def _doubling_scan(join: Callable[..., Any], xs: list[Value], axis: int) -> list[Value]:
    """For s = 1, 2, 4 and so on, element i becomes join(element i - s, element i)."""
    step, extent = 1, xs[0].shape[axis]
    while step < extent:
        earlier = [sb.slice(x, axis, 0, extent - step) for x in xs]
        joined = join(*earlier, *(sb.slice(x, axis, step) for x in xs))
        xs = [sb.concatenate([sb.slice(x, axis, 0, step), y], axis) for x, y in zip(xs, joined)]
        step *= 2
    return xs


@own_rule("_logcumsumexp")
def logcumsumexp(c: Call, x: Value, dim: int) -> Value:
    [y] = _doubling_scan(lambda a, b: [logaddexp(a, b)], [with_an_axis(x)], axis_of(x, dim))
    return c.like(x, y)


def _running_extreme(name: str, wins: Callable[[Value, Value], Value]) -> None:
    def join(a: Value, i: Value, b: Value, j: Value) -> list[Value]:
        is_later = (b != b) | wins(b, a)
        return [sb.where(is_later, b, a), sb.where(is_later, j, i)]

    @own_rule(name)
    def scan(c: Call, x: Value, values: Value, indices: Value, dim: int) -> None:
        x, axis = with_an_axis(x), axis_of(x, dim)
        y, at = _doubling_scan(join, [x, sb.broadcast_to(places(x, axis), x.shape)], axis)
        c.update(values, y)
        c.update(indices, at)


_running_extreme("_cummax_helper", lambda a, b: a >= b)
_running_extreme("_cummin_helper", lambda a, b: a <= b)

# Sorts. They are all stable.


def _sorted(x: Value, dim: int, is_descending: bool, choose: Callable[[Value], Value]) -> Any:
    x = with_an_axis(x)
    order = sb.argsort(without_signed_zeros(x), dim, "descending" if is_descending else "ascending")
    indices = choose(order)
    return sb.take_along_axis(x, indices, dim), indices


@rule("sort", keeps_dtypes=True)
def sort(c: Call, x: Value, stable: Any, dim: int, descending: bool) -> Any:
    return _sorted(x, dim, descending, lambda order: order)


@rule("topk", keeps_dtypes=True)
def topk(c: Call, x: Value, k: int, dim: int, largest: bool, is_sorted: bool) -> Any:
    if not largest:
        return _sorted(x, dim, False, lambda order: sb.slice(order, dim, 0, k))
    _, indices = sb.top_k(without_signed_zeros(with_an_axis(x)), k, dim)
    return sb.take_along_axis(with_an_axis(x), indices, dim), indices


def _picked(x: Value, dim: int, keepdim: bool, rank_of: Callable[[Value], Value]) -> Any:
    """The element of each row that has that rank."""
    axis = axis_of(x, dim)
    if with_an_axis(x).shape[axis] == 0:
        raise error("the axis is empty")
    rank = rank_of(with_an_axis(x))
    picked = _sorted(x, axis, False, lambda order: sb.take_along_axis(order, rank, axis))
    return [y if keepdim and x.shape else sb.squeeze(y, axis) for y in picked]


@own_rule("kthvalue", keeps_dtypes=True)
def kthvalue(c: Call, x: Value, k: int, dim: int, keepdim: bool) -> Any:
    if not 1 <= k <= with_an_axis(x).shape[axis_of(x, dim)]:
        raise error(f"k is {k}, but the shape is {x.shape}")
    return _picked(x, dim, keepdim, lambda x: sb.full([1] * x.ndim, k - 1))


def _median(name: str, skips_nans: bool) -> None:
    @own_rule(name, keeps_dtypes=True)
    def median(c: Call, x: Value, dim: int | None = None, keepdim: bool = False) -> Any:
        def rank_of(x: Value) -> Value:
            numbers = cast(sb.sum(x == x, dim or 0, True), np.int64)
            middle = sb.maximum(numbers - 1, 0) // 2
            return middle if skips_nans else sb.where(numbers < x.shape[dim or 0], numbers, middle)

        if dim is not None:
            return _picked(x, dim, keepdim, rank_of)
        if x.size == 0 and is_floating(x.dtype):
            return sb.full((), NAN, x.dtype)
        return _picked(x.ravel(), 0, False, rank_of)[0]


_median("median", False)
_median("nanmedian", True)


@own_rule("mode mode.values", keeps_dtypes=True)
def mode(c: Call, x: Value, dim: int, keepdim: bool) -> Any:
    """The least of the commonest values, at its last place."""

    def rank_of(x: Value) -> Value:
        rows = sb.sort(without_signed_zeros(cast(x, working_dtype(x.dtype))).swapaxes(dim, -1))
        run = sb.arange(rows.shape[-1]) - sb.searchsorted(rows, rows)
        return sb.argmax(run, -1, True).swapaxes(dim, -1)

    return _picked(x, dim, keepdim, rank_of)


@own_rule("searchsorted")
def searchsorted(
    c: Call, rows: Value, x: Any, out_int32: bool, right: bool, side: Any = None, sorter: Any = None
) -> Value:
    if side not in (None, "left", "right") or (right and side == "left"):
        raise error(f"side is {side!r}, and right is {right}")
    rows = rows if sorter is None else sb.take_along_axis(rows, sorter, -1)
    kind = constant(0, working_dtype(DTYPES[promoted(rows, x)]))
    side = side or ("right" if right else "left")
    found = sb.searchsorted(like(kind, rows), like(kind, x), side)
    return cast(found, np.int32 if out_int32 else np.int64)


own_rule("bucketize")(lambda c, x, rows, **options: searchsorted(c, rows, x, **options))


@own_rule("isin")
def isin(c: Call, x: Any, among: Any, assume_unique: bool, invert: bool) -> Value:
    kind = constant(0, working_dtype(DTYPES[promoted(x, among)]))
    x, among = like(kind, x), like(kind, among).ravel()
    if among.size <= 32:
        found = sb.any(x[..., None] == among, -1)
    else:
        among = sb.sort(among)
        found = sb.take(among, sb.minimum(sb.searchsorted(among, x), among.size - 1), 0) == x
    return ~found if invert else found
