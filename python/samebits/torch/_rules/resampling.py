"""`interpolate` and `grid_sample`. Positions are rounded as in PyTorch, so the same pixels meet."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _operators as sb
from ..._dtypes import is_floating
from .table import Call, own_rule, rule
from .values import Ints, Value, cast, constant, gradients, masked

#: f(x, axis, the new extent, the scale that was asked for, whether the corners align)
Resize = Callable[[Value, int, int, Any, bool], Value]


def _step(extent: int, count: int, scale: float | None, aligns: bool = False) -> float:
    if aligns:
        return (extent - 1) / (count - 1) if count > 1 else 0
    return 1 / scale if scale and scale > 0 else extent / count


def _nearest(offset: float) -> Resize:
    def resize(x: Value, axis: int, count: int, scale: Any, _: bool) -> Value:
        extent = x.shape[axis]
        times = count // extent
        if count == times * extent and (times in (1, 2) and not offset or scale in (None, times)):
            return sb.repeat(x, times, axis)
        position = (sb.arange(count, np.float32) + offset) * _step(extent, count, scale)
        return sb.take(x, sb.minimum(cast(position, np.int64), extent - 1), axis)

    return resize


def _triangle(d: Value) -> Value:
    return sb.maximum(1 - d, 0)


def _cubic(a: float, d: Value) -> Value:
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a
    return sb.where(d < 1, near, sb.where(d < 2, far, 0))


def _lanczos(d: Value) -> Value:
    angle = d * math.pi
    y = 3 * sb.sin(angle) * sb.sin(angle / 3) / (angle * angle)
    return sb.where(d < 2.0**-30, 1, sb.where(d < 3, y, 0))


def _blended(x: Value, axis: int, taps: Value, weights: Value) -> Value:
    """The taps and their weights have a row for each result."""
    taken = sb.take(x, sb.clamp(cast(taps, np.int64), 0, x.shape[axis] - 1), axis)
    return sb.sum(taken * weights.reshape(weights.shape + (1,) * (x.ndim - axis - 1)), axis + 1)


def _interpolating(weigh: Callable[[Value], Value], reach: int) -> Resize:
    def resize(x: Value, axis: int, count: int, scale: Any, aligns: bool) -> Value:
        if count == x.shape[axis] and (reach == 1 or scale in (None, 1)):
            return x
        i, step = sb.arange(count, x.dtype)[:, None], _step(x.shape[axis], count, scale, aligns)
        position = i * step if aligns else (i + 0.5) * step - 0.5
        position = sb.maximum(position, 0) if reach == 1 else position
        taps = sb.floor(position) + (sb.arange(2 * reach, x.dtype) + (1 - reach))
        return _blended(x, axis, taps, weigh(abs(taps - position)))

    return resize


def _antialiasing(weigh: Callable[[Value], Value], reach: int) -> Resize:
    def resize(x: Value, axis: int, count: int, scale: Any, aligns: bool) -> Value:
        extent = x.shape[axis]
        if count == extent:
            return x
        step = _step(extent, count, scale, aligns)
        width = max(step, 1)
        centre = (sb.arange(count, x.dtype)[:, None] + 0.5) * step
        first = sb.maximum(sb.trunc(centre - reach * width + 0.5), 0)
        taps = first + sb.arange(2 * math.ceil(reach * width) + 1, x.dtype)
        weights = sb.where(taps < extent, weigh(abs(taps - centre + 0.5) / width), 0)
        return _blended(x, axis, taps, weights / sb.sum(weights, 1, True))

    return resize


def _upsampling(names: str, resize: Resize, *, blends: bool = True) -> None:
    def resized(x: Value, size: Ints, options: Any) -> Value:
        aligns, scales = (options[0], options[1:]) if blends else (False, options)
        is_rounded = blends and not is_floating(x.dtype)
        for axis in reversed(range(2, x.ndim)):
            x = cast(x, np.float32) if is_rounded else x
            x = resize(x, axis, size[axis - 2], scales[axis - 2], aligns)
            x = sb.cast(x, np.uint8, "nearest_up") if is_rounded else x
        return x

    rule(names, keeps_dtypes=not blends)(lambda c, x, size, *options: resized(x, size, options))

    @own_rule(" ".join(f"{name}_backward" for name in names.split()))
    def backward(c: Call, g: Value, size: Ints, shape: Ints, *options: Any) -> Value:
        zeros = constant(0, g.dtype, shape)
        return cast(gradients(lambda x: resized(x, size, options), g, zeros)[0], c.dtype)


_upsampling(" ".join(f"upsample_nearest{n}d" for n in (1, 2, 3)), _nearest(0), blends=False)
_upsampling(
    " ".join(f"_upsample_nearest_exact{n}d" for n in (1, 2, 3)), _nearest(0.5), blends=False
)
_upsampling(
    "upsample_linear1d upsample_bilinear2d upsample_trilinear3d", _interpolating(_triangle, 1)
)
_upsampling("upsample_bicubic2d", _interpolating(functools.partial(_cubic, -0.75), 2))
_upsampling("_upsample_bilinear2d_aa", _antialiasing(_triangle, 1))
_upsampling("_upsample_bicubic2d_aa", _antialiasing(functools.partial(_cubic, -0.5), 2))
_upsampling("_upsample_lanczos2d_aa", _antialiasing(_lanczos, 3))


def _sampled(x: Value, grid: Value, mode: int, padding: int, aligns: bool) -> Value:
    return sb.grid_sample(
        x,
        grid,
        mode=("linear", "nearest", "cubic")[mode],
        padding=("zeros", "border", "reflection")[padding],
        align_corners=aligns,
    )


rule("grid_sampler_2d grid_sampler_3d")(lambda c, *arguments: _sampled(*arguments))


@own_rule("grid_sampler_2d_backward grid_sampler_3d_backward")
def grid_sampler_backward(c: Call, g: Value, x: Value, grid: Value, *options: Any) -> Any:
    dx, dgrid = gradients(lambda x, grid: _sampled(x, grid, *options[:3]), g, x, grid)
    return masked([c.like(x, dx), c.like(grid, dgrid)], options[3])
