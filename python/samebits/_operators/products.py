"""Matrix products, convolutions and attention.

A float result is a sum of terms in runs of 512. A run takes s = fma(a[k], b[k], s) from +0, and the
runs are added as by `sum`. So it does not depend on the batch. Integers are exact, and wrap.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from .._arrays import expr
from .._calls import Dims, Operand, call, dims, if_given
from .._dtypes import named_dtype
from .._operand import operand

__all__ = ["attention", "conv", "conv_transpose", "matmul"]


def matmul(a: Operand, b: Operand, dtype: DTypeLike | None = None) -> expr:
    """a @ b, with NumPy's shapes: the sum over k of a[..., i, k] * b[..., k, j], in runs of 512.

    If `dtype` names the result's, any integers mix, and so do the floats up to float32.
    """
    return call("matmul", (a, b), named_dtype("matmul", dtype))


def _for_each_axis(w: Operand, *options: Dims) -> list[list[int]]:
    spatial_axes = (w.ndim if isinstance(w, operand) else np.ndim(w)) - 2
    return [dims(option, spatial_axes) for option in options]


def conv(
    x: Operand,
    w: Operand,
    dtype: DTypeLike | None = None,
    *,
    stride: Dims = 1,
    before: Dims = 0,
    after: Dims = 0,
    dilation: Dims = 1,
    groups: int = 1,
) -> expr:
    """Filters (O, C / groups, taps) over images (N, C, one to three axes), with no flip.

    Tap t of result i lies at i * stride - before + t * dilation, and is 0 outside x. The terms are
    the taps in row-major order, and within a tap the channels. One number stands for all axes.
    """
    geometry = _for_each_axis(w, stride, before, after, dilation)
    return call("conv", (x, w), named_dtype("conv", dtype), *geometry, groups)


def conv_transpose(
    x: Operand,
    w: Operand,
    dtype: DTypeLike | None = None,
    *,
    stride: Dims = 1,
    before: Dims = 0,
    after: Dims = 0,
    dilation: Dims = 1,
    groups: int = 1,
    output_padding: Dims = 0,
) -> expr:
    """The transpose of `conv`, with filters (C, O / groups, taps).

    Tap t of result i lies at (i + before - t * dilation) / stride, if that is whole.
    """
    geometry = _for_each_axis(w, stride, before, after, dilation)
    [added] = _for_each_axis(w, output_padding)
    out = named_dtype("conv_transpose", dtype)
    return call("conv_transpose", (x, w), out, *geometry, groups, added)


def attention(
    q: Operand,
    k: Operand,
    v: Operand,
    mask: Operand | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
) -> expr:
    """(e @ v) / sum(e), with e = exp(s - max(s)) and s = (q @ k.mT) * scale.

    `scale` is 1 / sqrt(q.shape[-1]) by default. A float mask is added to s, and s is -inf where a
    bool mask is false. With `causal`, query i of Lq has the keys up to i + Lk - Lq, so a sequence
    gives the same bits token by token as all at once. A query with no key gives 0.
    """
    return call("attention", (q, k, v, if_given(mask)), scale, bool(causal))
