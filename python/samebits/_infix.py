"""Python's infix operators. Where Python and C++ differ, these have Python's meaning."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _operators as ops
from ._arrays import expr, operand
from ._calls import elementwise, is_scalar
from ._dtypes import is_floating, is_integer
from ._errors import bad_type, bad_value


def comparison(name: str) -> Callable[[Any, Any], expr]:
    return lambda a, b: elementwise(name, (a, b))


def _dtype_of(a: Any, b: Any) -> np.dtype[Any]:
    return (a if isinstance(a, operand) else b).dtype


def true_quotient(a: Any, b: Any) -> expr:
    if is_integer(_dtype_of(a, b)):
        raise bad_type(
            "/: the quotient of integers is no integer, and nothing is promoted silently; use //, "
            "or divide(a, b, rounding), or astype(np.float32) first"
        )
    return ops.divide(a, b)


def power(x: Any, n: Any) -> expr:
    """`pow`, but for a square, which is the same product, and a whole power of integers."""
    dtype = _dtype_of(x, n)
    if is_floating(dtype) and is_scalar(n) and n == 2:
        return x * x
    if not (is_integer(dtype) and isinstance(n, (int, np.integer))):
        return ops.pow(x, n)
    if n < 0:
        raise bad_value("**: integers have no negative powers; astype(np.float32) first")
    result = x * 0 + 1
    for bit in f"{n:b}":
        result = result * result * x if bit == "1" else result * result
    return result
