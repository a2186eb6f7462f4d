"""Matrix products, convolutions and `einsum`.

A float result is a sum of terms in runs of 512. A run takes s = fma(a[k], b[k], s) from +0, and the
runs are added as by `sum`. So it does not depend on the batch. Integers are exact, and wrap.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._arrays import expr, operand
from .._calls import Dims, Operand, backend_of, call, choice, dims, native, values_of
from .._dtypes import named_dtype
from .._errors import bad_type

__all__ = ["conv", "conv_transpose", "einsum", "matmul"]


def matmul(
    a: Operand,
    b: Operand,
    dtype: DTypeLike | _core.precision | None = None,
    precision: _core.precision | str = "full",
) -> expr:
    """a @ b, with NumPy's shapes: the sum over k of a[..., i, k] * b[..., k, j], in runs of 512.

    If `dtype` names the result's, any integers mix, and so do the floats up to float32.

    `matmul(a, b, sb.fixed16)` first rounds each run to integers of 16 bits, and so can use tensor
    cores. Its error follows the greatest element of a run, and not each term.
    """
    if isinstance(dtype, _core.precision):
        return matmul(a, b, None, dtype)
    return call("matmul", (a, b), named_dtype("matmul", dtype), choice(_core.precision, precision))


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


def einsum(equation: str, *operands: Operand) -> expr:
    """NumPy's, for operands of one dtype. They are multiplied from the left, as by `matmul`."""
    if not isinstance(equation, str):
        raise bad_type(f"einsum: the equation is text, not {type(equation).__name__}")
    values = values_of("einsum", operands)
    return expr(native("einsum", [values], equation), backend_of(operands))
