"""Pools, and the other operators on sliding windows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from ... import _operators as sb
from .table import Call, own_rule, procedure, rule
from .values import (
    INFINITY, Ints, Value, along, cast, for_each_axis, from_zero, gradients, like, strided,
)  # fmt: skip

_MOST_UNROLLED_TAPS = 27


class Axis(NamedTuple):
    """The windows along one axis."""

    size: int
    stride: int
    padding: int
    dilation: int

    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def windows(self, extent: int) -> int:
        return (extent + 2 * self.padding - self.span()) // self.stride + 1


def _axes(rank: int, size: Ints, stride: Ints, padding: Ints, dilation: Ints = (1,)) -> list[Axis]:
    options = size, stride or size, padding, dilation
    return [Axis(*each) for each in zip(*(for_each_axis(option, rank) for option in options))]


def _windows(x: Value, axes: list[Axis], counts: Ints, filler: Any) -> Value:
    """A view of shape (planes, windows..., taps...)."""
    x = x.reshape(-1, *x.shape[-len(axes) :])
    for i, (axis, count) in enumerate(zip(axes, counts), 1):
        after = (count - 1) * axis.stride + axis.span() - axis.padding - x.shape[i]
        x = sb.pad(x, i, axis.padding, max(after, 0), filler)
    plane, *steps = (math.prod(x.shape[i + 1 :]) for i in range(x.ndim))
    strides = [step * axis.stride for step, axis in zip(steps, axes)]
    strides += [step * axis.dilation for step, axis in zip(steps, axes)]
    return strided(x, [len(x), *counts, *(axis.size for axis in axes)], [plane, *strides])


def _lowest(x: Value) -> Any:
    return np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -INFINITY


def _first_maximum(taps: Value, positions: Value, y: Value, rank: int) -> Value:
    """The least of the positions whose tap is the maximum `y`, or a NaN."""
    y = y.reshape(y.shape + (1,) * rank)
    candidates = sb.where((taps == y) | (taps != taps), positions, np.iinfo(positions.dtype).max)
    return sb.min(candidates, range(-rank, 0))


def _max_pool(rank: int) -> None:
    @rule(f"max_pool{rank}d_with_indices")
    def forward(c: Call, x: Value, *options: Any) -> Any:
        axes, counts, extents = _axes(rank, *options[:4]), c.shape[-rank:], x.shape[-rank:]
        size, stride, padding, dilation = zip(*axes)
        y = sb.max_pool(
            x.reshape(-1, *extents), axes=range(1, rank + 1), size=size, stride=stride,
            before=padding, after=padding, dilation=dilation, ceil_mode=options[4],
        )  # fmt: skip
        kind: Any = np.int32 if math.prod(extents) < 2**31 else np.int64
        places = sb.arange(math.prod(extents), kind).reshape(extents)
        positions = _windows(places, axes, counts, np.iinfo(kind).max)
        return y, _first_maximum(_windows(x, axes, counts, _lowest(x)), positions, y, rank)

    @own_rule(f"max_pool{rank}d_with_indices_backward")
    def backward(c: Call, g: Value, x: Value, *options: Any) -> Value:
        axes, indices = _axes(rank, *options[:4]), options[5]
        reaches = [-(-axis.span() // axis.stride) for axis in axes]
        if math.prod(reaches) > _MOST_UNROLLED_TAPS or x.size == 0:
            return c.like(x, _added_at(x, indices, g, rank))

        # Each element asks the few windows around it whether they chose it.
        extents = x.shape[-rank:]
        own = sb.arange(math.prod(extents)).reshape(extents)
        total = like(g, 0)
        for backs in itertools.product(*(reversed(range(reach)) for reach in reaches)):
            near = [g, indices]
            for i, axis, back in zip(range(-rank, 0), axes, backs):
                near = [_window_at(y, i, axis, back, extents[i], -1) for y in near]
            total = total + sb.where(near[1] == own, near[0], 0)
        return c.like(x, total)


def _window_at(y: Value, i: int, axis: Axis, back: int, extent: int, filler: int) -> Value:
    """For each element along axis `i`, the window `back` before the last that starts up to it."""
    count = (extent - 1 + axis.padding) // axis.stride + 1
    y = sb.pad(y, i, back, max(count - back - y.shape[i], 0), filler)
    y = sb.repeat(sb.slice(y, i, 0, count), axis.stride, i)
    return sb.slice(y, i, axis.padding, axis.padding + extent)


def _added_at(x: Value, indices: Value, g: Value, rank: int) -> Value:
    planes = math.prod(x.shape[:-rank])
    zeros = sb.zeros((planes, math.prod(x.shape[-rank:])), g.dtype)
    shape = planes, math.prod(g.shape[-rank:])
    return sb.scatter(zeros, indices.reshape(shape), g.reshape(shape), 1, "add")


@procedure("max_pool1d.default", is_above_autograd=True)
def max_pool1d(*arguments: Any) -> Any:
    return torch.max_pool1d_with_indices(*arguments)[0]


def _unpool(rank: int) -> None:
    @own_rule(f"max_unpool{rank}d", keeps_dtypes=True)
    def unpool(c: Call, x: Value, indices: Value, size: Ints, *_: Any) -> Value:
        shape = math.prod(x.shape[:-rank]), math.prod(x.shape[-rank:])
        zeros = sb.zeros((shape[0], math.prod(size)), x.dtype)
        index = from_zero(indices).reshape(shape)
        return sb.scatter(zeros, index, x.reshape(shape), 1).reshape(*x.shape[:-rank], *size)


def _average_pool(rank: int) -> None:
    def pooled(x: Value, counts: Ints, *options: Any) -> Value:
        axes = _axes(rank, *options[:3])
        is_ceil_mode, counts_padding, divisor = options[3:]
        if divisor is not None:
            return sb.divide(sb.sum(_windows(x, axes, counts, 0), range(-rank, 0)), divisor)
        size, stride, padding, _ = zip(*axes)
        return sb.avg_pool(
            x, axes=range(-rank, 0), size=size, stride=stride, before=padding, after=padding,
            ceil_mode=is_ceil_mode, count_padding=counts_padding,
        )  # fmt: skip

    rule(f"avg_pool{rank}d")(lambda c, x, *options: pooled(x, c.shape[-rank:], *options))

    @own_rule(f"avg_pool{rank}d_backward")
    def backward(c: Call, g: Value, x: Value, *options: Any) -> Value:
        return c.like(x, _gradient(lambda x: pooled(x, g.shape[-rank:], *options), g, x))


def _gradient(f: Callable[[Value], Value], g: Value, x: Value) -> Value:
    return gradients(f, g, x)[0] if g.size else sb.zeros(x.shape, x.dtype)


def _bins(x: Value, counts: Ints, filler: Any) -> tuple[Value, Value]:
    """The adaptive windows, as (planes, windows..., taps...), and how many elements each has."""
    rank = len(counts)
    x, sizes = x.reshape(-1, *x.shape[-rank:]), sb.full((), 1)
    for i, count in enumerate(counts):
        axis, extent = 1 + 2 * i, x.shape[1 + 2 * i]
        first = sb.arange(count) * extent // count
        stop = ((sb.arange(count) + 1) * extent + count - 1) // count
        sizes = sizes * along(stop - first, i, rank)
        if extent % count == 0:
            x = x.reshape(*x.shape[:axis], count, -1, *x.shape[axis + 1 :])
        else:
            taps = first[:, None] + sb.arange(-(-extent // count) + 1)
            index = sb.where(taps < stop[:, None], taps, extent)
            x = sb.take(sb.pad(x, axis, 0, 1, filler), index, axis)
    return x.transpose(0, *range(1, 2 * rank, 2), *range(2, 2 * rank + 1, 2)), sizes


def _adaptive_pools(rank: int) -> None:
    def averaged(x: Value, counts: Ints) -> Value:
        taps, sizes = _bins(x, counts, 0)
        return sb.sum(taps, range(-rank, 0)) / cast(sizes, x.dtype)

    name = f"adaptive_avg_pool{rank}d"
    rule(f"_{name}")(lambda c, x, _: averaged(x, c.shape[-rank:]))
    own_rule(f"_{name}_backward {name}_backward")(
        lambda c, g, x: c.like(x, _gradient(lambda x: averaged(x, g.shape[-rank:]), g, x))
    )
    procedure(name)(lambda x, size: getattr(torch.ops.aten, f"_{name}")(x, size))

    @rule(f"adaptive_max_pool{rank}d")
    def greatest(c: Call, x: Value, _: Ints) -> Any:
        extents, counts = x.shape[-rank:], c.shape[-rank:]
        taps, _ = _bins(x, counts, _lowest(x))
        places = sb.arange(math.prod(extents)).reshape(extents)
        y = sb.max(taps, range(-rank, 0))
        return y, _first_maximum(taps, _bins(places, counts, np.iinfo(np.int64).max)[0], y, rank)

    own_rule(f"adaptive_max_pool{rank}d_backward")(
        lambda c, g, x, indices: c.like(x, _added_at(x, indices, g, rank))
    )


def _fractional_pool(rank: int) -> None:
    @rule(f"fractional_max_pool{rank}d")
    def greatest(c: Call, x: Value, size: Ints, _: Ints, samples: Value) -> Any:
        extents, counts = x.shape[-rank:], c.shape[-rank:]
        planes = x.reshape(-1, math.prod(extents))
        samples = samples.reshape(-1, rank)[: len(planes), :: -1 if rank == 2 else 1]
        positions = sb.full((), 0)
        for i, (extent, count, taps) in enumerate(zip(extents, counts, for_each_axis(size, rank))):
            u, step = along(samples[:, i], 0, 1 + 2 * rank), (extent - taps) / max(count - 1, 1)
            window = along(sb.arange(count, u.dtype), 1 + i, u.ndim)
            first = cast((window + u) * step, np.int64) - cast(u * step, np.int64)
            first = sb.where(window == count - 1, extent - taps, first)
            positions = positions * extent + first + along(sb.arange(taps), 1 + rank + i, u.ndim)
        values = sb.take_along_axis(planes, positions.reshape(len(planes), -1), 1)
        y = sb.max(values.reshape(positions.shape), range(-rank, 0))
        return y, _first_maximum(values.reshape(positions.shape), positions, y, rank)

    own_rule(f"fractional_max_pool{rank}d_backward")(
        lambda c, g, x, _, __, indices: c.like(x, _added_at(x, indices, g, rank))
    )


for _rank in (2, 3):
    for _family in (_max_pool, _unpool, _average_pool, _adaptive_pools, _fractional_pool):
        _family(_rank)

# Patches.


def _patches(x: Value, size: Ints, dilation: Ints, padding: Ints, stride: Ints) -> Value:
    axes = _axes(2, size, stride, padding, dilation)
    counts = [axis.windows(extent) for axis, extent in zip(axes, x.shape[-2:])]
    return _windows(x, axes, counts, 0).transpose(0, 3, 4, 1, 2)


rule("im2col", keeps_dtypes=True)(lambda c, x, *options: _patches(x, *options))


def _overlap_added(f: Callable[[Value], Value], g: Value, shape: Ints) -> Value:
    """The transpose of the view `f`."""
    g = cast(g, np.float32) if g.dtype == bool else g
    return _gradient(f, g, sb.zeros(shape, g.dtype))


@rule("col2im", is_linear=True)
def col2im(c: Call, g: Value, _: Ints, *options: Any) -> Value:
    return _overlap_added(lambda x: _patches(x, *options), g, c.shape)


@rule("unfold_backward", is_linear=True)
def unfold_backward(c: Call, g: Value, shape: Ints, dim: int, size: int, step: int) -> Value:
    if not shape:
        return sb.sum(g)
    strides = [math.prod(shape[i + 1 :]) for i in range(len(shape))]
    strides.append(strides[dim])
    strides[dim % len(shape)] *= step
    return _overlap_added(lambda x: strided(x, g.shape, strides), g, shape)
