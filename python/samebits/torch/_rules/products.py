"""Matrix products, convolutions and distances."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch

from ... import _operators as sb
from ..._dtypes import is_floating
from ..._errors import error
from .arithmetic import scaled
from .indexing import triangle
from .reductions import norm
from .table import Call, own_rule, rule
from .values import (
    INFINITY, Complex, Ints, Value, along, axis_of, cast, for_each_axis, gradients, masked,
    working_dtype,
)  # fmt: skip


def precision() -> str:
    try:
        is_full = torch.get_float32_matmul_precision() == "highest"
    except RuntimeError:  # The newer switches have been used, and then that function refuses.
        is_full = torch.backends.cuda.matmul.fp32_precision != "tf32"
    return "full" if is_full else "fixed16"


product_rule = functools.partial(rule, setting=precision, takes_complex=True)


def _product(c: Call, a: Value, b: Value) -> Value:
    c.require_one_dtype(a, b)
    if isinstance(a, Complex) or a.dtype != np.float32:
        return a @ b
    return sb.matmul(a, b, precision=precision())


def _added(x: Value, y: Value, beta: Any, alpha: Any) -> Value:
    beta, alpha = (beta, alpha) if is_floating(y.dtype) else (int(beta), int(alpha))
    return scaled(y, alpha) if beta == 0 else scaled(y, alpha) + scaled(x, beta)


product_rule("mm bmm dot")(_product)


@product_rule("vdot")
def vdot(c: Call, a: Value, b: Value) -> Value:
    return a.conjugate() @ b if isinstance(a, Complex) else _product(c, a, b)


@product_rule("addmm addmv baddbmm")
def addmm(c: Call, x: Value, a: Value, b: Value, beta: Any, alpha: Any) -> Value:
    c.require_one_dtype(x, a)
    return _added(x, _product(c, a, b), beta, alpha)


@rule("addbmm", setting=precision)
def addbmm(c: Call, x: Value, a: Value, b: Value, beta: Any, alpha: Any) -> Value:
    return _added(x, cast(sb.sum(_product(c, a, b), 0), x.dtype), beta, alpha)


@rule("addr")
def addr(c: Call, x: Value, a: Value, b: Value, beta: Any, alpha: Any) -> Value:
    x, a, b = (cast(y, working_dtype(c.dtype)) for y in (x, a, b))
    return _added(x, a[:, None] * b, beta, alpha)


own_rule("_int_mm")(lambda c, a, b: sb.matmul(a, b, np.int32))


@rule("linalg_cross")
def cross(c: Call, a: Value, b: Value, dim: int) -> Value:
    axis = axis_of(a, dim)
    return sb.roll(a * sb.roll(b, -1, axis) - sb.roll(a, -1, axis) * b, -1, axis)


# Convolutions.


def _convolved(
    x: Value, w: Value, stride: Ints, padding: Ints, dilation: Ints, is_transposed: bool,
    output_padding: Ints, groups: int,
) -> Value:  # fmt: skip
    stride, padding, dilation, output_padding = (
        for_each_axis(option, w.ndim - 2) for option in (stride, padding, dilation, output_padding)
    )
    options: Any = dict(stride=stride, before=padding, after=padding, dilation=dilation)
    if is_transposed:
        return sb.conv_transpose(x, w, groups=groups, output_padding=output_padding, **options)
    return sb.conv(x, w, groups=groups, **options)


@own_rule("convolution.default _convolution.default")
def convolution(c: Call, x: Value, w: Value, bias: Value, *options: Any) -> Value:
    c.require_one_dtype(x, w, bias)
    y = _convolved(x, w, *options[:6])
    if bias is not None and bias.shape != y.shape[1:2]:
        raise error(f"there are {y.shape[1]} filters, and the bias has shape {bias.shape}")
    return cast(y if bias is None else y + along(bias, 1, y.ndim), c.dtype)


@own_rule("convolution_backward.default")
def convolution_backward(c: Call, g: Value, x: Value, w: Value, _: Any, *options: Any) -> Any:
    dx, dw = gradients(lambda x, w: _convolved(x, w, *options[:6]), g, x, w)
    of_bias = cast(sb.sum(g, [0, *range(2, g.ndim)]), c.dtype)
    return masked([c.like(x, dx), c.like(w, dw), of_bias], options[6])


# Distances.


def _distances(a: Value, b: Value, p: float) -> Value:
    return norm(a[..., :, None, :] - b[..., None, :, :], p, [-1])


def _distance_gradient(g: Value, d: Value, distance: Value, p: float) -> Value:
    """By the differences `d`, whose norm is `distance`."""
    g, distance = g[..., None], distance[..., None]
    if p == 0:
        return sb.zeros(d.shape, d.dtype)
    if p == INFINITY:
        return sb.where(abs(d) == distance, g * sb.sign(d), 0)
    slope = d / distance if p == 2 else sb.sign(d) * sb.pow(abs(d) / distance, p - 1)
    return sb.where(d == 0, 0, g * slope)


@own_rule("_cdist_forward")
def cdist(c: Call, a: Value, b: Value, p: float, mode: Any) -> Value:
    if p < 0 or not is_floating(a.dtype) or a.shape[-1] != b.shape[-1]:
        raise error("it takes rows of floats of one length, and a p that is not negative")
    return cast(_distances(a, b, p if a.shape[-1] else 1), c.dtype)


@own_rule("_cdist_backward")
def cdist_backward(c: Call, g: Value, a: Value, b: Value, p: float, distance: Value) -> Value:
    d = a[..., :, None, :] - b[..., None, :, :]
    return cast(sb.sum(_distance_gradient(g, d, distance, p), -2), c.dtype)


def _differences(x: Value) -> Value:
    first, second = triangle(len(x), len(x), 1, is_upper=True)
    return sb.take(x, first, 0) - sb.take(x, second, 0)


@own_rule("_pdist_forward")
def pdist(c: Call, x: Value, p: float) -> Value:
    return cast(norm(_differences(x), p if x.shape[1] else 1, [-1]), c.dtype)


@own_rule("_pdist_backward")
def pdist_backward(c: Call, g: Value, x: Value, p: float, distance: Value) -> Value:
    by_difference = _distance_gradient(g, _differences(x), distance, p)
    return c.like(x, gradients(_differences, by_difference, x)[0])
