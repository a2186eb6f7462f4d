"""The elementary functions, for float32, float16 and bfloat16.

Each gives the float32 nearest to the exact value, and for a 16-bit float that, rounded.
"""

from __future__ import annotations

from .._arrays import expr
from .._calls import Operand, elementwise

__all__ = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cos", "cosh", "erf", "erfc", "exp",
    "exp2", "expm1", "log", "log1p", "log2", "pow", "rsqrt", "sin", "sinh", "tan", "tanh",
]  # fmt: skip


def exp(x: Operand) -> expr:
    """e^x, correctly rounded."""
    return elementwise("exp", (x,))


def exp2(x: Operand) -> expr:
    """2^x, correctly rounded."""
    return elementwise("exp2", (x,))


def expm1(x: Operand) -> expr:
    """e^x - 1, correctly rounded."""
    return elementwise("expm1", (x,))


def pow(x: Operand, y: Operand) -> expr:
    """x^y, with C's special cases, correctly rounded."""
    return elementwise("pow", (x, y))


def rsqrt(x: Operand) -> expr:
    """1 / sqrt(x), correctly rounded."""
    return elementwise("rsqrt", (x,))


def log(x: Operand) -> expr:
    """The natural logarithm, correctly rounded."""
    return elementwise("log", (x,))


def log2(x: Operand) -> expr:
    """The logarithm to base 2, correctly rounded."""
    return elementwise("log2", (x,))


def log1p(x: Operand) -> expr:
    """log(1 + x), correctly rounded."""
    return elementwise("log1p", (x,))


def sin(x: Operand) -> expr:
    """The sine of x radians, correctly rounded."""
    return elementwise("sin", (x,))


def cos(x: Operand) -> expr:
    """The cosine of x radians, correctly rounded."""
    return elementwise("cos", (x,))


def tan(x: Operand) -> expr:
    """The tangent of x radians, correctly rounded."""
    return elementwise("tan", (x,))


def asin(x: Operand) -> expr:
    """The angle from -pi/2 to pi/2 whose sine is x, correctly rounded."""
    return elementwise("asin", (x,))


def acos(x: Operand) -> expr:
    """The angle from 0 to pi whose cosine is x, correctly rounded."""
    return elementwise("acos", (x,))


def atan(x: Operand) -> expr:
    """The angle from -pi/2 to pi/2 whose tangent is x, correctly rounded."""
    return elementwise("atan", (x,))


def atan2(y: Operand, x: Operand) -> expr:
    """The angle of the point (x, y), from -pi to pi, correctly rounded."""
    return elementwise("atan2", (y, x))


def sinh(x: Operand) -> expr:
    """(e^x - e^-x) / 2, correctly rounded."""
    return elementwise("sinh", (x,))


def cosh(x: Operand) -> expr:
    """(e^x + e^-x) / 2, correctly rounded."""
    return elementwise("cosh", (x,))


def tanh(x: Operand) -> expr:
    """sinh(x) / cosh(x), correctly rounded."""
    return elementwise("tanh", (x,))


def asinh(x: Operand) -> expr:
    """log(x + sqrt(x^2 + 1)), correctly rounded."""
    return elementwise("asinh", (x,))


def acosh(x: Operand) -> expr:
    """log(x + sqrt(x^2 - 1)), correctly rounded."""
    return elementwise("acosh", (x,))


def atanh(x: Operand) -> expr:
    """log((1 + x) / (1 - x)) / 2, correctly rounded."""
    return elementwise("atanh", (x,))


def erf(x: Operand) -> expr:
    """2 / sqrt(pi) times the integral of e^(-t^2) from 0 to x, correctly rounded."""
    return elementwise("erf", (x,))


def erfc(x: Operand) -> expr:
    """1 - erf(x), correctly rounded."""
    return elementwise("erfc", (x,))
