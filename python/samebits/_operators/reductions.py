"""Reductions, norms and windows.

A sum of n > 1 elements is that of the first p plus that of the rest, where p is the largest power
of two below n. So it depends on its values alone. NumPy's keyword `axis` may stand for `axes`.
"""

from __future__ import annotations

import numpy as np

from .._arrays import expr
from .._calls import Dims, Operand, backend_of, call, dims, native, operand_of, or_scalar, values_of
from .._errors import bad_type
from .arrangement import reshape

__all__ = [
    "all", "any", "argmax", "argmin", "avg_pool", "batch_norm", "l2_normalize", "layer_norm", "lrn",
    "max", "max_pool", "mean", "min", "prod", "rms_norm", "std", "stddev", "sum", "top_k", "variance",
]  # fmt: skip


def _reduce(name: str, x: Operand, axes: Dims | None, axis: Dims | None, keepdims: bool) -> expr:
    if axes is not None and axis is not None:
        raise bad_type(f"{name}: give axes or axis, not both")
    if not isinstance(keepdims, (int, np.bool_)):
        raise bad_type(f"{name}: keepdims is True or False, not {keepdims!r}")
    x = operand_of(name, x)
    listed = axis if axes is None else axes
    return call(name, (x,), dims(range(x.ndim) if listed is None else listed), bool(keepdims))


def sum(
    x: Operand, axes: Dims | None = None, keepdims: bool = False, *, axis: Dims | None = None
) -> expr:
    """sum(x[:p]) + sum(x[p:]), where p is the largest power of two below the number of elements.

    Integers and bool wrap in 64 bits, and 16-bit floats work in float32.
    """
    return _reduce("sum", x, axes, axis, keepdims)


def prod(
    x: Operand, axes: Dims | None = None, keepdims: bool = False, *, axis: Dims | None = None
) -> expr:
    """The product, in the order and the dtype of `sum`."""
    return _reduce("prod", x, axes, axis, keepdims)


def mean(
    x: Operand, axes: Dims | None = None, keepdims: bool = False, *, axis: Dims | None = None
) -> expr:
    """sum(x) / n. Of integers it is a float32: the exact sum over n, rounded once."""
    return _reduce("mean", x, axes, axis, keepdims)


def variance(
    x: Operand,
    axes: Dims | None = None,
    keepdims: bool = False,
    *,
    axis: Dims | None = None,
    ddof: int = 0,
) -> expr:
    """mean(d * d), with d = x - mean(x). With `ddof`, it is that times n / (n - ddof)."""
    x = operand_of("variance", x)
    result = _reduce("variance", x, axes, axis, keepdims)
    if ddof == 0 or result.size == 0:
        return result
    count = x.size // result.size
    return result * (count / (count - ddof) if count > ddof else np.inf)


def stddev(
    x: Operand,
    axes: Dims | None = None,
    keepdims: bool = False,
    *,
    axis: Dims | None = None,
    ddof: int = 0,
) -> expr:
    """sqrt(variance(x)). `std` is its name in NumPy, and here too."""
    if ddof == 0:
        return _reduce("stddev", x, axes, axis, keepdims)
    return call("sqrt", (variance(x, axes, keepdims, axis=axis, ddof=ddof),))


std = stddev


def min(
    x: Operand, axes: Dims | None = None, keepdims: bool = False, *, axis: Dims | None = None
) -> expr:
    """The least element. NaN propagates, and -0 < +0."""
    return _reduce("min", x, axes, axis, keepdims)


def max(
    x: Operand, axes: Dims | None = None, keepdims: bool = False, *, axis: Dims | None = None
) -> expr:
    """The greatest element. NaN propagates, and -0 < +0."""
    return _reduce("max", x, axes, axis, keepdims)


def any(
    x: Operand, axes: Dims | None = None, keepdims: bool = False, *, axis: Dims | None = None
) -> expr:
    """Whether any element of the bool x is true."""
    return _reduce("any", x, axes, axis, keepdims)


def all(
    x: Operand, axes: Dims | None = None, keepdims: bool = False, *, axis: Dims | None = None
) -> expr:
    """Whether every element of the bool x is true."""
    return _reduce("all", x, axes, axis, keepdims)


def _search(name: str, x: Operand, axis: int | None, keepdims: bool) -> expr:
    if axis is not None:
        return call(name, (x,), axis, bool(keepdims))
    x = operand_of(name, x)
    found = call(name, (x.ravel(),), 0, False)
    return reshape(found, [1] * x.ndim) if keepdims else found


def argmin(x: Operand, axis: int | None = None, keepdims: bool = False) -> expr:
    """The int64 index of the first NaN, or else of the first least element. -0 < +0."""
    return _search("argmin", x, axis, keepdims)


def argmax(x: Operand, axis: int | None = None, keepdims: bool = False) -> expr:
    """The int64 index of the first NaN, or else of the first greatest element. -0 < +0."""
    return _search("argmax", x, axis, keepdims)


def top_k(x: Operand, k: int, axis: int = -1) -> tuple[expr, expr]:
    """The first k values and indices of the descending `sort`."""
    values, indices = native("top_k", values_of("top_k", [x]), k, axis)
    return expr(values, backend_of([x])), expr(indices, backend_of([x]))


def _weights(gamma: Operand | None, beta: Operand | None) -> tuple[object, ...]:
    """Multiplying by 1 and adding -0 change no bit."""
    if gamma is None and beta is None:
        return ()
    return or_scalar(1.0 if gamma is None else gamma), or_scalar(-0.0 if beta is None else beta)


def layer_norm(
    x: Operand, axes: Dims, eps: float, gamma: Operand | None = None, beta: Operand | None = None
) -> expr:
    """(x - mean(x)) / sqrt(variance(x) + eps), and then * gamma + beta."""
    return call("layer_norm", (x, *_weights(gamma, beta)), dims(axes), eps)


def rms_norm(
    x: Operand, axes: Dims, eps: float, gamma: Operand | None = None, beta: Operand | None = None
) -> expr:
    """x / sqrt(mean(x * x) + eps), and then * gamma + beta."""
    return call("rms_norm", (x, *_weights(gamma, beta)), dims(axes), eps)


def l2_normalize(
    x: Operand, axes: Dims, eps: float, gamma: Operand | None = None, beta: Operand | None = None
) -> expr:
    """x / sqrt(maximum(sum(x * x), eps)), and then * gamma + beta."""
    return call("l2_normalize", (x, *_weights(gamma, beta)), dims(axes), eps)


def batch_norm(
    x: Operand,
    mean: Operand,
    var: Operand,
    eps: float,
    gamma: Operand | None = None,
    beta: Operand | None = None,
) -> expr:
    """(x - mean) / sqrt(var + eps), and then * gamma + beta. All four broadcast."""
    weights = _weights(gamma, beta)
    return call("batch_norm", (x, or_scalar(mean), or_scalar(var), *weights), eps)


def lrn(
    x: Operand,
    *,
    axes: Dims = 1,
    size: int = 5,
    alpha: float = 1e-4,
    beta: float = 0.75,
    bias: float = 1.0,
    scaled: bool = True,
) -> expr:
    """x / pow(s * coeff + bias, beta), where s is a window's sum of x * x.

    The window reaches (size - 1) // 2 back and size // 2 ahead along one or two axes. coeff is
    alpha, and if `scaled` that over the elements of a full window.
    """
    return call("lrn", (x,), dims(axes), size, alpha, beta, bias, bool(scaled))


def _pool(name: str, x: Operand, axes: Dims, lists: tuple[Dims, ...], *flags: bool) -> expr:
    along = dims(axes)
    return call(name, (x,), along, *(dims(n, len(along)) for n in lists), *map(bool, flags))


def max_pool(
    x: Operand,
    *,
    axes: Dims,
    size: Dims,
    stride: Dims = 1,
    before: Dims = 0,
    after: Dims = 0,
    dilation: Dims = 1,
    ceil_mode: bool = False,
) -> expr:
    """The maximum of each window's elements that lie inside x.

    Tap t of window i is at i * stride + t * dilation - before. One number stands for all axes.
    """
    return _pool("max_pool", x, axes, (size, stride, before, after, dilation), ceil_mode, False)


def avg_pool(
    x: Operand,
    *,
    axes: Dims,
    size: Dims,
    stride: Dims = 1,
    before: Dims = 0,
    after: Dims = 0,
    dilation: Dims = 1,
    ceil_mode: bool = False,
    count_padding: bool = False,
) -> expr:
    """Each window's sum, from +0 in row-major order, over the count of its elements inside x.

    The windows are those of `max_pool`. With `count_padding`, the taps in the padding count too.
    """
    geometry = (size, stride, before, after, dilation)
    return _pool("avg_pool", x, axes, geometry, ceil_mode, count_padding)
