"""Losses, and their gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _operators as sb
from ..._errors import error
from .._layouts import DTYPES
from .table import Call, own_rule, promoted
from .values import Value, cast, from_zero, gradients, like, places, widened

_NONE, _MEAN = 0, 1  # The third reduction is the sum.


def _reduced(losses: Value, reduction: int) -> Value:
    return losses if reduction == _NONE else (sb.mean if reduction == _MEAN else sb.sum)(losses)


def _shared(g: Value, slopes: Value, reduction: int) -> Value:
    return slopes * (g / slopes.size if reduction == _MEAN else g)


def _of_differences(name: str, loss: Callable[..., Value], slope: Callable[..., Value]) -> None:
    def difference(x: Value, target: Value) -> tuple[Value, Any]:
        dtype = DTYPES[promoted(x, target)]
        return widened(cast(x, dtype)) - widened(cast(target, dtype)), dtype

    @own_rule(name, keeps_dtypes=True)
    def forward(c: Call, x: Value, target: Value, reduction: int, *width: float) -> Value:
        if width and width[0] < 0:
            raise error(f"the width of the quadratic part is {width[0]}, but must not be negative")
        d, dtype = difference(x, target)
        return cast(_reduced(loss(d, *width), reduction), dtype)

    @own_rule(f"{name}_backward {name}_backward.default", keeps_dtypes=True)
    def backward(
        c: Call, g: Value, x: Value, target: Value, reduction: int, *width: float
    ) -> Value:
        d, _ = difference(x, target)
        return cast(_shared(cast(g, d.dtype), slope(d, *width), reduction), x.dtype)


_of_differences("mse_loss", lambda d: d * d, lambda d: d * 2)
_of_differences(
    "smooth_l1_loss",
    lambda d, beta: sb.where(abs(d) < beta, 0.5 * d * d / beta, abs(d) - 0.5 * beta),
    lambda d, beta: sb.where(abs(d) < beta, d / beta, sb.sign(d)),
)
_of_differences(
    "huber_loss",
    lambda d, delta: sb.where(abs(d) < delta, 0.5 * d * d, delta * (abs(d) - 0.5 * delta)),
    lambda d, delta: sb.clamp(d, -delta, delta),
)


@own_rule("binary_cross_entropy")
def binary_cross_entropy(c: Call, p: Value, target: Value, weight: Value, reduction: int) -> Value:
    c.require_one_dtype(p, target)
    losses = (target - 1) * sb.maximum(sb.log1p(-p), -100) - target * sb.maximum(sb.log(p), -100)
    return cast(_reduced(losses if weight is None else losses * weight, reduction), c.dtype)


@own_rule("binary_cross_entropy_backward")
def binary_cross_entropy_backward(
    c: Call, g: Value, p: Value, target: Value, weight: Value, reduction: int
) -> Value:
    slopes = (p - target) / sb.maximum((1 - p) * p, 1e-12)
    return c.like(p, _shared(g, slopes if weight is None else slopes * weight, reduction))


def _targets(
    x: Value, target: Value, weight: Value, ignored: int
) -> tuple[int, Value, Value, Value]:
    """The axis of the classes; and along it the targets, whether each counts, and its weight."""
    axis = min(x.ndim - 1, 1)
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    if target.dtype not in (np.int64, np.uint8):
        raise error(f"the targets must be of int64, not {target.dtype}")
    if x.ndim > 1 and target.shape != shape[:1] + shape[2:]:
        raise error(f"the input has shape {x.shape}, and the targets {target.shape}")
    target = cast(target, np.int64).reshape(shape)
    counts = target != ignored
    index = sb.where(counts, from_zero(target), 0)
    if weight is not None and weight.size != x.shape[axis]:
        raise error(f"there are {x.shape[axis]} classes, and {weight.size} weights")
    weights = like(x, 1) if weight is None else sb.take(weight.ravel(), index, 0)
    return axis, index, counts, sb.where(counts, weights, 0)


@own_rule("nll_loss_forward nll_loss2d_forward")
def nll_loss(c: Call, x: Value, target: Value, weight: Value, reduction: int, ignored: int) -> Any:
    c.require_one_dtype(x, weight)
    axis, index, counts, weights = _targets(x, target, weight, ignored)
    losses = sb.where(counts, -sb.take_along_axis(x, index, axis) * weights, 0)
    total = sb.sum(weights)
    if reduction == _NONE:
        y, total = losses.reshape(target.shape), total if x.ndim == 1 else like(x, 0)
    else:
        y = sb.sum(losses) / total if reduction == _MEAN else sb.sum(losses)
    return cast(y, c.dtype), cast(total, c.dtype)


@own_rule("nll_loss_backward nll_loss2d_backward")
def nll_loss_backward(
    c: Call,
    g: Value,
    x: Value,
    target: Value,
    weight: Value,
    reduction: int,
    ignored: int,
    _: Value,
) -> Value:
    axis, index, counts, weights = _targets(x, target, weight, ignored)
    g = g.reshape(index.shape) if reduction == _NONE else g
    # The saved total of the weights may have been rounded to 16 bits.
    share = weights * -(g / sb.sum(weights) if reduction == _MEAN else g)
    return c.like(x, sb.where(places(x, axis) == sb.where(counts, index, -1), share, 0))


def _backward_of(name: str, loss: Callable[..., Value], extra: int = 0) -> None:
    """That operator has `extra` more arguments than the loss, which we have no use for."""

    @own_rule(f"{name}_backward")
    def backward(c: Call, g: Value, x: Value, *rest: Any) -> Value:
        return c.like(x, gradients(lambda x: loss(x, *rest[: len(rest) - extra]), g, x)[0])


def _margin_loss(x: Value, target: Value, p: int, margin: float, weight: Value, how: int) -> Value:
    if p not in (1, 2):
        raise error(f"p is 1 or 2, not {p}")
    rows = x.reshape(target.size, x.shape[-1] if x.shape else 1)
    index = from_zero(target).reshape(len(rows), 1)
    excess = sb.relu(margin - sb.take_along_axis(rows, index, 1) + rows)
    excess = excess * excess if p == 2 else excess
    excess = excess if weight is None else excess * sb.take(weight.ravel(), index, 0)
    losses = sb.mean(sb.where(places(rows, 1) == index, 0, excess), 1)
    return _reduced(losses.reshape(target.shape), how)


own_rule("multi_margin_loss")(lambda c, *arguments: cast(_margin_loss(*arguments), c.dtype))
_backward_of("multi_margin_loss", _margin_loss)


def _labels(target: Value) -> tuple[Value, Value, Value]:
    """Each row's labels, which of them stand before its first -1, and the classes so named."""
    rows = target.reshape(-1, target.shape[-1] if target.shape else 1)
    is_listed = sb.cumsum(rows < 0, 1) == 0
    index = sb.where(is_listed, rows, 0)
    named = sb.scatter(sb.zeros(rows.shape, np.int32), index, cast(is_listed, np.int32), 1, "add")
    return index, is_listed, named > 0


def _multilabel_loss(x: Value, target: Value, how: int) -> Value:
    index, is_listed, is_named = _labels(target)
    rows = x.reshape(index.shape)
    excess = sb.relu(1 - sb.take_along_axis(rows, index, 1)[:, :, None] + rows[:, None])
    losses = sb.sum(sb.where(is_listed[:, :, None] & ~is_named[:, None], excess, 0), (1, 2))
    return _reduced((losses / rows.shape[1]).reshape(x.shape[:-1]), how)


@own_rule("multilabel_margin_loss_forward")
def multilabel_margin_loss(c: Call, x: Value, target: Value, how: int) -> Any:
    return cast(_multilabel_loss(x, target, how), c.dtype), c.like(x, _labels(target)[2])


_backward_of("multilabel_margin_loss", _multilabel_loss, extra=1)
