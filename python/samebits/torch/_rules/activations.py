"""Activations, and their gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import _operators as sb
from ..._errors import error
from .._layouts import DTYPES
from .table import Call, elementwise, own_rule, rule
from .values import (
    INFINITY,
    NAN,
    Value,
    axes_of,
    axis_of,
    cast,
    gradients,
    like,
    widened,
    with_an_axis,
)


def _with_gradient(name: str, f: Callable[[Value], Value], **traits: Any) -> None:
    """The gradient is by the library's own rule."""
    elementwise(name, **traits)(lambda x, /: f(x))
    elementwise(f"{name}_backward")(lambda g, x, /: _gradient(f, g, x))


def _gradient(f: Callable[[Value], Value], g: Value, x: Value) -> Value:
    shape = (g * x).shape
    return gradients(f, sb.broadcast_to(g, shape), sb.broadcast_to(x, shape))[0]


_with_gradient("silu", sb.silu)
_with_gradient("hardswish", sb.hard_swish)
_with_gradient("mish", lambda x: x * sb.tanh(sb.softplus(x)))

elementwise("relu")(lambda x, /: sb.relu(x))
elementwise("threshold")(lambda x, /, low, value: sb.where(x <= like(x, low), like(x, value), x))
elementwise("threshold_backward")(lambda g, x, /, low: sb.where(x <= like(x, low), 0, g))
elementwise("sigmoid", to_float=True)(lambda x, /: sb.sigmoid(x))
elementwise("sigmoid_backward")(lambda g, y, /: g * (y * (1 - y)))
elementwise("tanh_backward")(lambda g, y, /: g * (1 - y * y))
elementwise("hardsigmoid")(lambda x, /: sb.clamp(x + 3, 0, 6) / 6)
elementwise("hardsigmoid_backward")(lambda g, x, /: sb.where(abs(x) < 3, g / 6, 0))
elementwise("hardtanh")(lambda x, /, low, high: sb.clamp(x, like(x, low), like(x, high)))
elementwise("hardtanh_backward")(
    lambda g, x, /, low, high: sb.where((x <= low) | (x >= high), 0, g)
)
elementwise("hardshrink")(lambda x, /, width: sb.where(abs(x) <= width, 0, x))
elementwise("softshrink")(lambda x, /, width: x - sb.clamp(x, -width, width))
elementwise("hardshrink_backward softshrink_backward")(
    lambda g, x, /, width: sb.where(abs(x) <= width, 0, g)
)
elementwise("leaky_relu _prelu_kernel")(lambda x, slope, /: sb.where(x < 0, x * slope, x))
elementwise("leaky_relu_backward")(lambda g, x, slope, /, _: sb.where(x > 0, g, g * slope))
elementwise("log_sigmoid_backward")(lambda g, x, /, _: g * sb.sigmoid(-x))


@own_rule("_prelu_kernel_backward")
def prelu_backward(c: Call, g: Value, x: Value, slope: Value) -> Any:
    return c.like(x, sb.where(x > 0, g, g * slope)), c.like(x, sb.where(x > 0, 0, g * x))


@own_rule("log_sigmoid_forward")
def log_sigmoid(c: Call, x: Value) -> Any:
    return c.like(x, -sb.softplus(-x)), sb.zeros(0, c.dtype)


def _gelu(approximate: str) -> Callable[[Value], Value]:
    if approximate not in ("none", "tanh"):
        raise error(f"approximate is 'none' or 'tanh', not {approximate!r}")
    return sb.gelu if approximate == "none" else sb.gelu_tanh


elementwise("gelu")(lambda x, /, approximate: _gelu(approximate)(x))
elementwise("gelu_backward")(lambda g, x, /, approximate: _gradient(_gelu(approximate), g, x))


@elementwise("elu")
def elu(x: Value, /, alpha: float, scale: float, input_scale: float) -> Value:
    return sb.where(x < 0, (alpha * scale) * sb.expm1(x * input_scale), x * scale)


@own_rule("elu_backward")
def elu_backward(
    c: Call, g: Value, alpha: float, scale: float, input_scale: float, is_result: bool, x: Value
) -> Value:
    slope = x + alpha * scale if is_result else sb.exp(x * input_scale) * (alpha * scale)
    return c.like(g, sb.where(x > 0, g * scale, g * (slope * input_scale)))


@elementwise("softplus")
def softplus(x: Value, /, beta: float, threshold: float) -> Value:
    return sb.where(x * beta > threshold, x, sb.softplus(x * beta) / beta)


@elementwise("softplus_backward")
def softplus_backward(g: Value, x: Value, /, beta: float, threshold: float) -> Value:
    return sb.where(x * beta > threshold, g, g * sb.sigmoid(x * beta))


@elementwise("logit", to_float=True)
def logit(x: Value, /, eps: float | None) -> Value:
    x = x if eps is None else sb.where(x < eps, eps, sb.minimum(x, 1 - eps))
    return sb.log(x / (1 - x))


@elementwise("logit_backward")
def logit_backward(g: Value, x: Value, /, eps: float | None) -> Value:
    is_outside = (x < (eps or 0)) | (x > 1 - (eps or 0))
    return sb.where(is_outside, NAN if eps is None else 0, g / (x * (1 - x)))


@rule("glu")
def glu(c: Call, x: Value, dim: int) -> Value:
    a, b = sb.split(x, 2, dim)
    return a * sb.sigmoid(b)


@own_rule("glu_backward")
def glu_backward(c: Call, g: Value, x: Value, dim: int) -> Value:
    return c.like(x, gradients(lambda x: glu(c, x, dim), g, x)[0])


# These work along an axis.


def _along_an_axis(name: str, f: Callable[[Value, int], Value]) -> None:
    @own_rule(name)
    def forward(c: Call, x: Value, dim: int, half_to_float: bool) -> Value:
        y = f(with_an_axis(x), axis_of(x, dim)).reshape(x.shape)
        return y if half_to_float else c.like(x, y)


_along_an_axis("_softmax", sb.softmax)
_along_an_axis("_log_softmax", sb.log_softmax)


@own_rule("_safe_softmax.default")
def safe_softmax(c: Call, x: Value, dim: int, dtype: Any) -> Value:
    """A row of nothing but -inf gives zeros."""
    kind = DTYPES[dtype or c.layout_of(x).dtype]
    rows = with_an_axis(widened(cast(x, kind)))
    is_empty = sb.all(rows == -INFINITY, dim, True)
    return cast(sb.where(is_empty, 0, sb.softmax(rows, dim)), kind).reshape(x.shape)


@own_rule("_softmax_backward_data")
def softmax_backward(c: Call, g: Value, y: Value, dim: int, dtype: Any) -> Value:
    return cast(y * (g - sb.sum(g * y, axes_of(y, dim), True)), DTYPES[dtype])


@own_rule("_log_softmax_backward_data")
def log_softmax_backward(c: Call, g: Value, y: Value, dim: int, dtype: Any) -> Value:
    return cast(g - sb.exp(y) * sb.sum(g, axes_of(y, dim), True), DTYPES[dtype])
