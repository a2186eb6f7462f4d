"""Arithmetic, choices and casts, whose options may come in any order.

Nothing is promoted: operands have one dtype, unless `dtype` names the result's. A scalar takes the
dtype beside it. Shapes broadcast, and each operator rounds once, to the nearest with ties to even.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._arrays import expr, operand
from .._calls import Operand, call, choice, elementwise, is_scalar, operand_of, or_scalar
from .._dtypes import core_dtype, is_floating, named_dtype
from .._errors import bad_type

__all__ = ["add", "cast", "clamp", "multiply", "subtract", "where"]

Overflow = _core.overflow | str
Rounding = _core.rounding | str
#: What C++ tells apart by its type, and so may be given without its keyword.
Option = _core.overflow | _core.rounding | float | DTypeLike


def _names_a_dtype(word: str) -> bool:
    try:
        return np.dtype(word) is not None
    except TypeError:
        return False


def _sorted_out(who: str, options: tuple[Option, ...], **named: Any) -> list[Any]:
    """The values of `named`, with each of `options` in the place that its type says."""
    for option in options:
        if isinstance(option, (_core.overflow, _core.rounding)):
            name = type(option).__name__
        elif isinstance(option, str) and option in _core.overflow.__members__:
            name = "overflow"
        elif isinstance(option, str) and option in _core.rounding.__members__:
            name = "rounding"
        elif isinstance(option, str) and not _names_a_dtype(option):
            policies = ", ".join([*_core.overflow.__members__, *_core.rounding.__members__])
            raise bad_type(f"{who}: {option!r} is no dtype, and none of {policies}")
        else:
            name = "scale" if is_scalar(option) else "dtype"
        if name not in named or named[name] is not None:
            raise bad_type(f"{who}: it takes {'one' if name in named else 'no'} {name}")
        named[name] = option
    return list(named.values())


def _additive(who: str, a: Operand, b: Operand, options: Any, **named: Any) -> expr:
    dtype, overflow = _sorted_out(who, options, **named)
    policy = choice(_core.overflow, "wrap" if overflow is None else overflow)
    return elementwise(who, (a, b), named_dtype(who, dtype), policy)


def add(
    a: Operand,
    b: Operand,
    *options: Option,
    dtype: DTypeLike | None = None,
    overflow: Overflow | None = None,
) -> expr:
    """a + b. Of integers and fixed point it is the exact sum, which wraps or saturates."""
    return _additive("add", a, b, options, dtype=dtype, overflow=overflow)


def subtract(
    a: Operand,
    b: Operand,
    *options: Option,
    dtype: DTypeLike | None = None,
    overflow: Overflow | None = None,
) -> expr:
    """a - b. Of integers and fixed point it is the exact difference, which wraps or saturates."""
    return _additive("subtract", a, b, options, dtype=dtype, overflow=overflow)


def multiply(
    a: Operand,
    b: Operand,
    *options: Option,
    dtype: DTypeLike | None = None,
    scale: float | None = None,
    overflow: Overflow | None = None,
    rounding: Rounding | None = None,
) -> expr:
    """a * b. Of integers it is the exact product, which wraps or saturates.

    With a `scale`, it is (a * b) * scale. Integers of up to 16 bits are then multiplied exactly,
    scaled in float32, and rounded by `rounding`, which is `toward_zero` by default.
    """
    dtype, scale, overflow, rounding = _sorted_out(
        "multiply", options, dtype=dtype, scale=scale, overflow=overflow, rounding=rounding
    )
    if scale is None and rounding is not None:
        raise bad_type("multiply: a rounding needs a scale")
    policy = choice(_core.overflow, "wrap" if overflow is None else overflow)
    mode = choice(_core.rounding, "toward_zero" if rounding is None else rounding)
    return elementwise("multiply", (a, b), named_dtype("multiply", dtype), policy, scale, mode)


def where(condition: Operand, a: Operand, b: Operand) -> expr:
    """`a` where the bool `condition` holds, and `b` elsewhere. Two scalars give NumPy's dtype."""
    if is_scalar(a) and is_scalar(b):
        scalars: Any = (a, b)
        kinds = (getattr(x, "dtype", x) for x in scalars)  # NumPy 1 would go by their values.
        a = operand_of("where", np.asarray(a, np.result_type(*kinds)))
    return call("where", (condition, or_scalar(a), or_scalar(b)))


def cast(
    x: Operand,
    *options: Option,
    dtype: DTypeLike | None = None,
    overflow: Overflow | None = None,
    rounding: Rounding | None = None,
) -> expr:
    """x as another dtype, as in `cast(x, np.uint8, nearest_even)`.

    To a float it rounds once. From an integer to an integer it wraps by default. From a float it
    saturates, NaN gives 0, and it rounds `toward_zero`, or to fixed point `nearest_away`. To bool
    it is x != 0.
    """
    dtype, overflow, rounding = _sorted_out(
        "cast", options, dtype=dtype, overflow=overflow, rounding=rounding
    )
    if dtype is None:
        raise bad_type("cast: it needs a dtype")
    policy = None if overflow is None else choice(_core.overflow, overflow)
    mode = None if rounding is None else choice(_core.rounding, rounding)
    return call("cast", (x,), core_dtype("cast", dtype), policy, mode)


def clamp(x: Operand, low: Operand | None, high: Operand | None) -> expr:
    """minimum(maximum(x, low), high). One of the bounds may be None."""
    if (low is None) != (high is None) and isinstance(x, operand) and is_floating(x.dtype):
        # The same bits, with the gradient of `clamp` at the bound.
        low, high = (-math.inf if low is None else low), (math.inf if high is None else high)
    if low is None or high is None:
        name, bound = ("minimum", high) if low is None else ("maximum", low)
        return elementwise(name, (x, bound))
    return elementwise("clamp", (x, low, high))
