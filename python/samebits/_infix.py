"""Python's infix operators. Where Python and C++ differ, these have Python's meaning."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import samebits as sb

from ._calls import elementwise, is_scalar, operand_of
from ._dtypes import is_floating, is_integer
from ._errors import bad_type, bad_value


def named(name: str) -> Callable[[Any, Any], sb.expr]:
    return lambda a, b: getattr(sb, name)(a, b)


def comparison(name: str) -> Callable[[Any, Any], sb.expr]:
    return lambda a, b: elementwise(name, (a, b))


def _dtype_of(a: Any, b: Any) -> np.dtype[Any]:
    return (a if isinstance(a, sb.operand) else b).dtype


def true_quotient(a: Any, b: Any) -> sb.expr:
    if is_integer(_dtype_of(a, b)):
        raise bad_type(
            "/: the quotient of integers is no integer, and nothing is promoted silently; use //, "
            "or divide(a, b, rounding), or astype(np.float32) first"
        )
    return sb.divide(a, b)


def floored_quotient(a: Any, b: Any) -> sb.expr:
    """Of floats it is NumPy's, which goes with `remainder`: 1 // 0.1 is 9."""
    dtype = _dtype_of(a, b)
    rounded = sb.divide(a, b, sb.downward)  # For floats too, this checks the dtypes and shapes.
    if not is_floating(dtype):
        return rounded
    wide = np.float64 if dtype == np.float64 else np.float32
    x, y = (
        sb.full((), v, wide) if is_scalar(v) else operand_of("//", v).astype(wide) for v in (a, b)
    )
    # Less its exact remainder, x is a multiple of y, so that this is within rounding of whole.
    rest = sb.fmod(x, y)
    nearly_whole = (x - rest) / y - ((rest != 0) & ((rest < 0) != (y < 0))).astype(wide)
    below = sb.floor(nearly_whole)
    whole = sb.where(nearly_whole - below > 0.5, below + 1, below)
    # A zero takes the sign of the true quotient, and a division by zero is that quotient.
    quotient = x / y
    signed = sb.where(nearly_whole == 0, quotient * 0, whole)
    return sb.where(y == 0, quotient, signed).astype(dtype)


def power(x: Any, n: Any) -> sb.expr:
    """`pow`, but for a square, which is the same product, and a whole power of integers."""
    dtype = _dtype_of(x, n)
    if is_floating(dtype) and is_scalar(n) and n == 2:
        return x * x
    if not (is_integer(dtype) and isinstance(n, (int, np.integer))):
        return sb.pow(x, n)
    if n < 0:
        raise bad_value("**: integers have no negative powers; astype(np.float32) first")
    result = x * 0 + 1
    for bit in f"{n:b}":
        result = result * result * x if bit == "1" else result * result
    return result
