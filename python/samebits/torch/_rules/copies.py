"""Filling, copying, ranges, and the operators that rearrange elements."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import torch

from ... import _operators as sb
from ..._dtypes import is_floating
from ..._errors import error
from .._layouts import DTYPES
from .encodings import bits_of
from .table import Call, dtype_of, moving_rule, own_rule, procedure
from .values import (
    Complex, Ints, Value, axis_of, cast, constant, gradients, like, working_dtype,
)  # fmt: skip

_whole = {"is_elementwise": True, "takes_complex": True}


def _written(c: Call, x: Value, y: Value) -> Value:
    """`y` as the tensor `x` will hold it."""
    if isinstance(x, Complex):
        y = Complex.of(y)
        return Complex(_written(c, x.real, y.real), _written(c, x.real, y.imag))
    y = y.real if isinstance(y, Complex) and x.dtype != bool else y
    return sb.broadcast_to(cast(y, x.dtype), x.shape)


def _as_plain_copy(args: list[Any], kwargs: Any) -> Any:
    """`copy_` alone is given tensors that hold a sign or their zeros apart from their memory."""
    to, source = args[:2]
    if not isinstance(source, torch.Tensor):
        return [to, source], {}
    if source._is_zerotensor():
        return [to, 0], {}
    if to.dtype not in DTYPES and source.dtype == to.dtype:  # Such as float8, which only moves.
        return [bits_of(to), bits_of(source)], {}
    return [to, source, to.is_neg() != source.is_neg(), to.is_conj()], {}


@own_rule("copy_.default", prepare=_as_plain_copy, **_whole)
def copy(c: Call, x: Value, source: Any, negates: bool = False, conjugates: bool = False) -> Value:
    y = like(x, source) if isinstance(source, (int, float, complex)) else source
    y = -y if negates else y
    return _written(c, x, y.conjugate() if conjugates and isinstance(y, Complex) else y)


procedure("_lazy_clone.default")(lambda x: x.clone())


@own_rule("fill zero", **_whole)
def fill(c: Call, x: Value, value: Any = 0) -> Value:
    if getattr(value, "shape", ()):
        raise error(f"the value must have no axes, but has shape {value.shape}")
    if isinstance(value, (int, float)) and x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        if not (limits.min or -limits.max) <= value <= limits.max:
            raise error(f"{value} cannot be converted to {x.dtype} without overflow")
    return _written(c, x, like(x, value))


# Ranges. Their kernels are those that take `out`.


def _range(c: Call, start: Any, step: Any, count: int) -> Value:
    if not is_floating(c.dtype):
        return cast(sb.arange(count) * int(step) + int(start), c.dtype)
    dtype = working_dtype(c.dtype)
    return cast(
        sb.fma(sb.arange(count, dtype), constant(step, dtype), constant(start, dtype)), c.dtype
    )


def _require_range(start: Any, stop: Any, step: Any) -> None:
    if step == 0 or not math.isfinite(stop - start) or (stop - start) * step < 0:
        raise error(f"there is no range from {start} to {stop} in steps of {step}")


@own_rule("arange", is_elementwise=True)
def arange(c: Call, start: Any, stop: Any, step: Any) -> Value:
    _require_range(start, stop, step)
    is_whole = isinstance(start + stop + step, int)
    count = -((start - stop) // step) if is_whole else math.ceil((stop - start) / step)
    return _range(c, start, step, count)


@own_rule("range", is_elementwise=True)
def closed_range(c: Call, start: Any, stop: Any, step: Any) -> Value:
    _require_range(start, stop, step)
    return _range(c, start, step, int((stop - start) / step) + 1)


def _spaced(c: Call, start: Any, stop: Any, count: int) -> Value:
    """The second half counts back from the end, so that a range is as symmetric as its ends."""
    if count < 0:
        raise error(f"the number of steps must not be negative, but is {count}")
    dtype: Any = working_dtype(c.dtype)
    if not is_floating(dtype):
        dtype, start, stop = np.float64, int(start), int(stop)
    i, step = sb.arange(count, dtype), constant((stop - start) / max(count - 1, 1), dtype)
    rising, falling = (
        sb.fma(i, step, constant(start, dtype)),
        sb.fma(i - (count - 1), step, constant(stop, dtype)),
    )
    return sb.where(i < max(count // 2, 1), rising, falling)


@own_rule("linspace", is_elementwise=True)
def linspace(c: Call, start: Any, stop: Any, count: int) -> Value:
    return cast(_spaced(c, start, stop, count), c.dtype)


@own_rule("logspace", is_elementwise=True)
def logspace(c: Call, start: Any, stop: Any, count: int, base: float) -> Value:
    exponents = _spaced(c, start, stop, count)
    return cast(sb.pow(like(exponents, base), exponents), c.dtype)


@own_rule("eye", takes_complex=True)
def eye(c: Call, rows: int, columns: int | None = None) -> Value:
    return sb.eye(rows, columns, dtype=c.dtype)


# Rearranging.


@own_rule("cat", keeps_dtypes=True, takes_complex=True)
def cat(c: Call, xs: list[Value], dim: int) -> Value:
    if not xs:
        raise error("there are no tensors to join")
    dtype = functools.reduce(torch.promote_types, map(dtype_of, xs))
    # An empty vector goes with any shape.
    xs = [cast(x, DTYPES[dtype]) for x in xs if x.shape != (0,)] or [cast(xs[0], DTYPES[dtype])]
    axis = axis_of(xs[0], dim)
    if not dtype.is_complex:
        return sb.concatenate(xs, axis)
    return Complex.of_pairs(sb.concatenate([Complex.of(x).pairs() for x in xs], axis))


@moving_rule("_stack")
def stack(c: Call, xs: list[Value], dim: int) -> Value:
    return sb.stack([cast(x, c.dtype) for x in xs], dim)


@moving_rule("repeat.default")
def repeat(c: Call, x: Value, times: Ints) -> Value:
    x = x.reshape([1] * (len(times) - x.ndim) + list(x.shape))
    for axis, count in enumerate(times):
        before, after = x.shape[:axis], x.shape[axis + 1 :]
        rows = x.reshape(math.prod(before), 1, -1)
        x = sb.broadcast_to(rows, (len(rows), count, rows.shape[2])).reshape(*before, -1, *after)
    return x


moving_rule("flip")(lambda c, x, dims: sb.flip(x, dims) if x.shape else x)
moving_rule("tril")(lambda c, x, diagonal: sb.tril(x, diagonal))
moving_rule("triu")(lambda c, x, diagonal: sb.triu(x, diagonal))


@moving_rule("narrow_copy")
def narrow(c: Call, x: Value, dim: int, start: int, length: int) -> Value:
    return sb.slice(sb.slice(x, dim, start), dim, 0, length)


@moving_rule("roll")
def roll(c: Call, x: Value, shifts: Ints, dims: Ints) -> Value:
    x = x if dims and x.shape else x.ravel()
    for shift, dim in zip(shifts, dims or [0]):
        x = sb.roll(x, shift, dim)
    return x


@moving_rule("pixel_shuffle")
def pixel_shuffle(c: Call, x: Value, n: int) -> Value:
    return x.reshape(-1, n, n, *x.shape[-2:]).transpose(0, 3, 1, 4, 2)


@moving_rule("pixel_unshuffle")
def pixel_unshuffle(c: Call, x: Value, n: int) -> Value:
    return x.reshape(-1, c.shape[-2], n, c.shape[-1], n).transpose(0, 2, 4, 1, 3)


@moving_rule("channel_shuffle native_channel_shuffle", asks_pytorch=False)
def channel_shuffle(c: Call, x: Value, groups: int) -> Value:
    size = math.prod(x.shape[2:])
    return x.reshape(len(x), groups, x.shape[1] // groups, size).swapaxes(1, 2).reshape(x.shape)


def _padding(name: str, border: str) -> None:
    def padded(x: Value, widths: Ints) -> Value:
        for i in range(len(widths) // 2):
            axis, before, after = -1 - i, widths[2 * i], widths[2 * i + 1]
            x = sb.pad(x, axis, max(before, 0), max(after, 0), border)
            x = sb.slice(x, axis, max(-before, 0), x.shape[axis] + min(after, 0))
        return x

    names = [f"{name}_pad{rank}d" for rank in (1, 2, 3)]
    moving_rule(" ".join(names))(lambda c, x, widths: padded(x, widths))
    own_rule(" ".join(f"{each}_backward" for each in names))(
        lambda c, g, x, widths: c.like(x, gradients(lambda x: padded(x, widths), g, x)[0])
    )


_padding("reflection", "reflect")
_padding("replication", "edge")
