"""Element-wise arithmetic, comparisons, bits and the elementary functions."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ... import _operators as sb
from ..._dtypes import is_floating
from ..._errors import error
from .._layouts import DTYPES
from .table import RULES, Call, dtype_of, elementwise, own_rule, promoted
from .values import INFINITY, NAN, Complex, Value, cast, constant, hypot, like

LN2 = 0.6931471805599453
LN10 = 2.302585092994046


def _unary(names: str, f: Callable[[Value], Value], **traits: Any) -> None:
    elementwise(names, **traits)(lambda x, /: f(x))


def _binary(names: str, f: Callable[[Value, Value], Value], **traits: Any) -> None:
    elementwise(names, **traits)(lambda a, b, /: f(a, b))


def _of_floats(f: Callable[[Value], Value], otherwise: Any = None) -> Callable[[Value], Value]:
    """An integer stays as it is, or gives `otherwise`."""

    def function(x: Value) -> Value:
        if is_floating(x.dtype):
            return f(x)
        return x if otherwise is None else sb.full(x.shape, otherwise)

    return function


def scaled(x: Value, factor: Any) -> Value:
    if isinstance(factor, float) and not is_floating(x.dtype):
        raise error("a factor of integers must be an integer")
    return x if factor == 1 else x * like(x, factor)


# Arithmetic.

elementwise("add add.Scalar", takes_complex=True)(lambda a, b, /, alpha=1: a + scaled(b, alpha))
elementwise("sub sub.Scalar", takes_complex=True)(lambda a, b, /, alpha=1: a - scaled(b, alpha))
elementwise("rsub rsub.Scalar", takes_complex=True)(lambda a, b, /, alpha=1: b - scaled(a, alpha))
_binary("mul mul.Scalar", operator.mul, takes_complex=True)
_binary("floor_divide", sb.floor_divide)
_binary("remainder", sb.remainder)
_binary("fmod", sb.fmod)
_binary("hypot", hypot, to_float=True)
_unary("neg", operator.neg, takes_complex=True)
_unary("abs abs.default", abs, takes_complex=True, gives="real")
_unary("reciprocal", lambda x: 1 / x, to_float=True)
_unary("sqrt", sb.sqrt, to_float=True)
_binary("true_divide", operator.truediv, to_float=True, takes_complex=True)
_binary("trunc_divide", lambda a, b: _of_floats(sb.trunc)(sb.divide(a, b)))


@own_rule("div div.Scalar", is_elementwise=True, takes_complex=True)
def div(c: Call, a: Value, b: Value, rounding_mode: str | None = None) -> Value:
    if rounding_mode not in (None, "trunc", "floor"):
        raise error(f"rounding_mode is None, 'trunc' or 'floor', not {rounding_mode!r}")
    return RULES[f"{rounding_mode or 'true'}_divide"].function(c, a, b)


@elementwise("addcmul", takes_complex=True)
def addcmul(x: Value, a: Value, b: Value, /, value: Any) -> Value:
    return x + scaled(a, value) * b


@elementwise("addcdiv", takes_complex=True)
def addcdiv(x: Value, a: Value, b: Value, /, value: Any) -> Value:
    return x + scaled(a, value) / b


@elementwise("lerp")
def lerp(a: Value, b: Value, weight: Value, /) -> Value:
    return sb.where(abs(weight) < 0.5, a + weight * (b - a), b - (b - a) * (1 - weight))


def _integer_power(x: Value, n: Value) -> Value:
    y, square = like(x, 1), x
    for bit in range(7):  # Any higher power of a number past 1 overflows.
        y, square = sb.where((n >> bit) & 1 == 1, y * square, y), square * square
    y = sb.where((x == 0) & (n != 0), 0, y)
    return y if x.dtype.kind == "u" else sb.where((n < 0) & (abs(x) != 1), 0, y)


@elementwise("pow.Tensor_Tensor pow")
def power(x: Value, n: Value, /) -> Value:
    return sb.pow(x, n) if is_floating(x.dtype) else _integer_power(x, n)


_POWERS: dict[float, Callable[[Value], Value]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    -1: lambda x: 1 / x,
    0.5: sb.sqrt,
    -0.5: sb.rsqrt,
}


@own_rule("pow.Tensor_Scalar pow.Tensor_Scalar_out pow_.Scalar", is_elementwise=True)
def power_by_number(c: Call, x: Value, n: Any) -> Value:
    dtype = DTYPES[promoted(x, n)]
    if not is_floating(dtype) and n < 0:
        raise error("integers have no negative powers")
    if not is_floating(x.dtype) or n not in _POWERS:
        return RULES["pow"].function(c, x, n)
    return cast(_POWERS[n](x if x.dtype == np.float64 else cast(x, np.float32)), dtype)


def _greatest_common_divisor(a: Value, b: Value) -> Value:
    a, b = abs(a), abs(b)
    for _ in range(12 * a.dtype.itemsize):  # Euclid needs at most 1.45 steps a bit.
        a, b = sb.where(b == 0, a, b), sb.remainder(a, b)
    return a


_binary("gcd", _greatest_common_divisor)
_binary("lcm", lambda a, b: abs(sb.divide(a, _greatest_common_divisor(a, b)) * b))

# Signs and whole numbers.


def is_negative(x: Value) -> Value:
    """Whether the sign bit is set, but for a NaN."""
    return (x < 0) | (1 / x < 0) if is_floating(x.dtype) else x < 0


def copysign(x: Value, sign: Value) -> Value:
    return sb.where(is_negative(sign), -abs(x), abs(x))


def sign(x: Value) -> Value:
    if isinstance(x, Complex):
        size = sb.where(abs(x) == 0, 1, abs(x))
        return Complex(x.real / size, x.imag / size)
    return sb.where(x != x, 0, sb.sign(x))


_unary("sign sgn", sign, takes_complex=True)
_unary("signbit", is_negative, gives="bool")
_binary("copysign", copysign, to_float=True)
_binary("heaviside", lambda x, at_zero: sb.where(x == 0, at_zero, cast(x > 0, x.dtype)))
_unary("floor", _of_floats(sb.floor))
_unary("ceil", _of_floats(sb.ceil))
_unary("trunc", _of_floats(sb.trunc))
_unary("frac", lambda x: x - sb.trunc(x))


@elementwise("round")
def rounded(x: Value, /, decimals: int = 0) -> Value:
    if decimals == 0:
        return _of_floats(sb.round)(x)
    scale = float(10 ** abs(decimals))
    return sb.round(x * scale) / scale if decimals > 0 else sb.round(x / scale) * scale


# Comparing and choosing.


def _equal(a: Value, b: Value) -> Value:
    return (a.real == b.real) & (a.imag == b.imag) if isinstance(a, Complex) else a == b


_binary("eq", _equal, exact=True, gives="bool", takes_complex=True)
_binary("ne", lambda a, b: ~_equal(a, b), exact=True, gives="bool", takes_complex=True)
for _name in ("lt", "le", "gt", "ge"):
    _binary(_name, getattr(operator, _name), exact=True, gives="bool")
_unary("isnan", lambda x: ~_equal(x, x), gives="bool", takes_complex=True)
_unary("isposinf", _of_floats(lambda x: x == INFINITY, False), gives="bool")
_unary("isneginf", _of_floats(lambda x: x == -INFINITY, False), gives="bool")
_binary("maximum clamp_min", sb.maximum, exact=True)
_binary("minimum clamp_max", sb.minimum, exact=True)
_binary("fmax", lambda a, b: sb.where((b > a) | (a != a), b, a))
_binary("fmin", lambda a, b: sb.where((b < a) | (a != a), b, a))


@elementwise("clamp", exact=True)
def clamp(x: Value, low: Value, high: Value, /) -> Value:
    if low is None and high is None:
        raise error("at least one of min and max must be given")
    x = x if low is None else sb.maximum(x, low)
    return x if high is None else sb.minimum(x, high)


def _chosen(condition: Value, a: Value, b: Value) -> Value:
    if not (isinstance(a, Complex) or isinstance(b, Complex)):
        return sb.where(condition, a, b)
    a, b = Complex.of(a), Complex.of(b)
    return Complex(sb.where(condition, a.real, b.real), sb.where(condition, a.imag, b.imag))


@own_rule("where", is_elementwise=True, takes_complex=True)
def where(c: Call, condition: Value, a: Any, b: Any) -> Value:
    kind = constant(0, DTYPES[promoted(a, b)])
    condition = condition != 0 if condition.dtype == np.uint8 else condition
    return _chosen(condition, like(kind, a), like(kind, b))


@own_rule("masked_fill masked_fill.Scalar", is_elementwise=True, takes_complex=True)
def masked_fill(c: Call, x: Value, mask: Value, value: Any) -> Value:
    if getattr(value, "shape", ()):
        raise error(f"the value must have no axes, but has shape {value.shape}")
    return _chosen(mask, like(x, value), x)


@own_rule("nan_to_num nan_to_num.default", is_elementwise=True)
def nan_to_num(c: Call, x: Value, nan: Any, above: Any, below: Any) -> Value:
    if not is_floating(x.dtype):
        return x
    most = torch.finfo(dtype_of(x)).max
    y = sb.where(x == INFINITY, like(x, most if above is None else above), x)
    y = sb.where(x == -INFINITY, like(x, -most if below is None else below), y)
    return sb.where(sb.isnan(x), like(x, nan or 0), y)


# Bits.


def _logical(name: str, f: Callable[..., Value]) -> None:
    traits = {"is_elementwise": True, "takes_complex": True}
    own_rule(f"{name} {name}.default", **traits)(lambda c, *xs: f(*(cast(x, bool) for x in xs)))


_logical("logical_not", operator.invert)
_logical("logical_and", operator.and_)
_logical("logical_or", operator.or_)
_logical("logical_xor", operator.xor)
own_rule("bitwise_not", is_elementwise=True)(lambda c, x: ~x)
_binary("bitwise_and", operator.and_)
_binary("bitwise_or", operator.or_)
_binary("bitwise_xor", operator.xor)
_binary("bitwise_left_shift __lshift__ __ilshift__", operator.lshift)
_binary("bitwise_right_shift __rshift__ __irshift__", operator.rshift)

# Elementary functions. Those that the library lacks for double are formulas of those that it has.


def atan2(y: Value, x: Value) -> Value:
    """Of double, one step of Newton's method from the float's result."""
    if x.dtype != np.float64:
        return sb.atan2(y, x)
    size = sb.maximum(abs(x), abs(y))
    b, a = (sb.where(sb.isinf(v), sb.sign(v), v / sb.where(size == 0, 1, size)) for v in (y, x))
    a = sb.where(size == 0, copysign(like(x, 1), x), a)
    first = cast(sb.atan2(cast(b, np.float32), cast(a, np.float32)), np.float64)
    cos, sin = sb.cos(first), sb.sin(first)
    return copysign(first + (b * cos - a * sin) / (a * cos + b * sin), y)


def _logarithm(x: Value, base: float, ln_base: float) -> Value:
    """It is exact at the powers of the base."""
    y = sb.log(x) / ln_base
    return sb.where(sb.pow(like(x, base), sb.round(y)) == x, sb.round(y), y)


def _sinh(x: Value) -> Value:
    e, half = sb.expm1(abs(x)), sb.exp(abs(x) * 0.5)
    return copysign(sb.where(abs(x) < 20, (e + e / (e + 1)) * 0.5, half * 0.5 * half), x)


def _cosh(x: Value) -> Value:
    e, half = sb.exp(abs(x)), sb.exp(abs(x) * 0.5)
    return sb.where(abs(x) < 20, (e + 1 / e) * 0.5, half * 0.5 * half)


def _asinh(x: Value) -> Value:
    a = abs(x)
    near = sb.log1p(a + a * a / (1 + sb.sqrt(1 + a * a)))
    return copysign(sb.where(a > 2.0**28, sb.log(a) + LN2, near), x)


def _acosh(x: Value) -> Value:
    t = sb.where(x < 1, NAN, x - 1)
    return sb.where(x > 2.0**28, sb.log(x) + LN2, sb.log1p(t + sb.sqrt(t * (t + 2))))


_OF_DOUBLE: dict[str, Callable[[Value], Value]] = {
    "exp2": lambda x: sb.pow(like(x, 2), x),
    "log2": lambda x: _logarithm(x, 2, LN2),
    "tan": lambda x: sb.sin(x) / sb.cos(x),
    "asin": lambda x: atan2(x, sb.sqrt((1 - x) * (1 + x))),
    "acos": lambda x: atan2(sb.sqrt((1 - x) * (1 + x)), x),
    "atan": lambda x: atan2(x, like(x, 1)),
    "sinh": _sinh,
    "cosh": _cosh,
    "asinh": _asinh,
    "acosh": _acosh,
    "atanh": lambda x: copysign(sb.log1p(2 * abs(x) / (1 - abs(x))) * 0.5, x),
}


def elementary(name: str) -> Callable[[Value], Value]:
    ours = getattr(sb, name)
    return lambda x: (_OF_DOUBLE.get(name, ours) if x.dtype == np.float64 else ours)(x)


for _name in (*_OF_DOUBLE, *"expm1 log log1p sin cos tanh erf erfc rsqrt".split()):
    _unary(_name, elementary(_name), to_float=True)
_unary("log10", lambda x: _logarithm(x, 10, LN10), to_float=True)
_binary("atan2", atan2, to_float=True)


@elementwise("exp", to_float=True, takes_complex=True)
def exp(x: Value, /) -> Value:
    return polar(sb.exp(x.real), x.imag) if isinstance(x, Complex) else sb.exp(x)


def logaddexp(a: Value, b: Value) -> Value:
    return sb.where(sb.isinf(a) & (a == b), a, sb.maximum(a, b) + sb.log1p(sb.exp(-abs(a - b))))


_binary("logaddexp", logaddexp, to_float=True)
_binary("logaddexp2", lambda a, b: logaddexp(a * LN2, b * LN2) / LN2, to_float=True)

# Complex numbers.


def polar(size: Value, angle: Value) -> Complex:
    return Complex(size * sb.cos(angle), size * sb.sin(angle))


def _angle(x: Value) -> Value:
    if isinstance(x, Complex):
        return atan2(x.imag, x.real)
    return sb.where(x != x, x, sb.where(x < 0, like(x, math.pi), 0))


own_rule("polar", is_elementwise=True)(lambda c, size, angle: polar(size, angle))
own_rule("complex", is_elementwise=True)(lambda c, real, imag: Complex(real, imag))
_unary("angle", _angle, to_float=True, takes_complex=True, gives="real")
_unary(
    "conj_physical", lambda x: x.conjugate() if isinstance(x, Complex) else x, takes_complex=True
)
