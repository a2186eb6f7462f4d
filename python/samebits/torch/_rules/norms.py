"""Layer, group, batch and weight norm."""

from __future__ import annotations

from typing import Any

from ... import _operators as sb
from ..._errors import error
from .reductions import norm
from .table import Call, own_rule
from .values import Ints, Value, along, cast, count_of, masked


def _statistics(x: Value, axes: Ints, eps: float) -> tuple[Value, Value]:
    """The mean, and the reciprocal of the deviation."""
    return sb.mean(x, axes, True), 1 / sb.sqrt(sb.variance(x, axes, True) + eps)


def _input_gradient(g: Value, normal: Value, scale: Value, axes: Ints) -> Value:
    return (g - sb.mean(g, axes, True) - normal * sb.mean(g * normal, axes, True)) * scale


def _times(x: Value, weight: Value) -> Value:
    return x if weight is None else x * weight


def _like_weight(c: Call, weight: Value, x: Value, y: Value) -> Value:
    return cast(y, x.dtype).ravel() if weight is None else c.like(weight, y)


@own_rule("native_layer_norm")
def layer_norm(c: Call, x: Value, shape: Ints, weight: Value, bias: Value, eps: float) -> Any:
    given = [y.shape for y in (weight, bias) if y is not None]
    if not shape or any(each != tuple(shape) for each in (x.shape[-len(shape) :], *given)):
        raise error(f"the shapes {x.shape} and {given} do not end in {tuple(shape)}")
    axes = range(x.ndim - len(shape), x.ndim)
    return c.like(x, sb.layer_norm(x, axes, eps, weight, bias)), *_statistics(x, axes, eps)


@own_rule("native_layer_norm_backward")
def layer_norm_backward(
    c: Call, g: Value, x: Value, shape: Ints, mean: Value, scale: Value, weight: Value, bias: Value,
    mask: Any,
) -> Any:  # fmt: skip
    first = x.ndim - len(shape)
    normal = (x - mean) * scale
    dx = c.like(x, _input_gradient(_times(g, weight), normal, scale, range(first, x.ndim)))
    sums = sb.sum(g * normal, range(first)), sb.sum(g, range(first))
    return masked(
        [dx, *(w if w is None else c.like(w, y) for w, y in zip((weight, bias), sums))], mask
    )


@own_rule("native_group_norm")
def group_norm(
    c: Call, x: Value, weight: Value, bias: Value, n: int, channels: int, size: int, groups: int,
    eps: float,
) -> Any:  # fmt: skip
    shape = groups, channels // groups, 1
    rows = x.reshape(n, *shape[:2], size)
    weight, bias = (w if w is None else w.reshape(shape) for w in (weight, bias))
    y = c.like(x, sb.layer_norm(rows, (2, 3), eps, weight, bias))
    return y, *(each.reshape(n, groups) for each in _statistics(rows, (2, 3), eps))


@own_rule("native_group_norm_backward")
def group_norm_backward(
    c: Call, g: Value, x: Value, mean: Value, scale: Value, weight: Value, n: int, channels: int,
    size: int, groups: int, mask: Any,
) -> Any:  # fmt: skip
    shape = n, groups, channels // groups, size
    g, scale = g.reshape(shape), scale.reshape(n, groups, 1, 1)
    normal = (x.reshape(shape) - mean.reshape(scale.shape)) * scale
    weighted = g if weight is None else g * weight.reshape(*shape[1:3], 1)
    dx = c.like(x, _input_gradient(weighted, normal, scale, (2, 3)))
    sums = (_like_weight(c, weight, x, sb.sum(y, (0, 3))) for y in (g * normal, g))
    return masked([dx, *sums], mask)


def _by_channel(x: Value, *vectors: Value) -> list[Value]:
    if any(y is not None and y.size != x.shape[1] for y in vectors):
        raise error(f"the weights and the statistics must have {x.shape[1]} elements")
    return [y if y is None else along(y, 1, x.ndim) for y in vectors]


@own_rule("native_batch_norm _native_batch_norm_legit")
def batch_norm(
    c: Call, x: Value, weight: Value, bias: Value, running_mean: Value, running_variance: Value,
    is_training: bool, momentum: float, eps: float,
) -> Any:  # fmt: skip
    weight, bias, mean, variance = _by_channel(x, weight, bias, running_mean, running_variance)
    saved = [sb.zeros(0, x.dtype)] * 2
    if is_training:
        axes = [0, *range(2, x.ndim)]
        mean, variance = sb.mean(x, axes, True), sb.variance(x, axes, True)
        saved = [mean.ravel(), 1 / sb.sqrt(variance.ravel() + eps)]
        count = count_of(x, axes)
        unbiased = variance * (count / max(count - 1, 1))
        for running, now in ((running_mean, mean), (running_variance, unbiased)):
            if running is not None:
                c.update(
                    running, running * (1 - momentum) + cast(now, running.dtype).ravel() * momentum
                )
    return c.like(x, sb.batch_norm(x, mean, variance, eps, weight, bias)), *saved


@own_rule("_native_batch_norm_legit.no_stats _native_batch_norm_legit.no_stats_out")
def batch_norm_without_statistics(c: Call, x: Value, weight: Value, bias: Value, *rest: Any) -> Any:
    return batch_norm(c, x, weight, bias, None, None, *rest)


@own_rule("_batch_norm_with_update")
def batch_norm_with_update(c: Call, *arguments: Any) -> Any:
    in_training = *arguments[:5], True, *arguments[5:]
    return *batch_norm(c, *in_training), sb.zeros(0, "uint8")


@own_rule("batch_norm_backward")
def batch_norm_with_update_backward(c: Call, *arguments: Any) -> Any:
    return batch_norm_backward(c, *arguments[:-1])


@own_rule("native_batch_norm_backward")
def batch_norm_backward(
    c: Call, g: Value, x: Value, weight: Value, running_mean: Value, running_variance: Value,
    mean: Value, scale: Value, is_training: bool, eps: float, mask: Any,
) -> Any:  # fmt: skip
    if not is_training:
        mean, scale = running_mean, 1 / sb.sqrt(running_variance + eps)
    gain, mean, scale = _by_channel(x, weight, mean, scale)
    axes = [0, *range(2, x.ndim)]
    centred = x - mean
    of_bias, of_weight = sb.sum(g, axes, True), sb.sum(g * centred, axes, True) * scale
    if is_training:
        count = count_of(x, axes)
        g = g - of_bias / count - centred * (of_weight * scale / count)
    sums = (_like_weight(c, weight, x, y) for y in (of_weight, of_bias))
    return masked([c.like(x, g * _times(scale, gain)), *sums], mask)


@own_rule("_weight_norm_interface")
def weight_norm(c: Call, v: Value, gain: Value, dim: int) -> Any:
    size = norm(v, 2, [axis for axis in range(v.ndim) if axis != dim], True)
    return c.like(v, v * (gain.reshape(size.shape) / size)), size.reshape(gain.shape)


@own_rule("_weight_norm_interface_backward")
def weight_norm_backward(c: Call, g: Value, v: Value, gain: Value, size: Value, dim: int) -> Any:
    size, scale = along(size, dim, v.ndim), along(gain / size, dim, v.ndim)
    of_gain = sb.sum(g * v, [axis for axis in range(v.ndim) if axis != dim], True) / size
    return c.like(v, (g - v * (of_gain / size)) * scale), c.like(gain, of_gain)
