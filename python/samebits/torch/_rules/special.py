"""Special functions, as formulas of the elementary ones."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ... import _operators as sb
from ..._errors import error
from .arithmetic import copysign, elementary
from .table import RULES, Call, elementwise, own_rule, procedure
from .values import INFINITY, NAN, Value, cast, like

ROOT_2 = 1.4142135623730951
HALF_ROOT_PI = 0.886226925452758
LN_PI = 1.1447298858494002
HALF_LN_2_PI = 0.9189385332046728

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B2, B4 and so on


def _polynomial(x: Value, coefficients: list[float]) -> Value:
    """By Horner's rule. The constant term comes first."""
    y = like(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        y = y * x + coefficient
    return y


def _inverse_of_erf(x: Value, rest: Value) -> Value:
    """For x from 0 to 1, where `rest` is 1 - x. Winitzki's estimate, and Halley's method."""
    w = -sb.where(x < 0.5, sb.log1p(-(x * x)), sb.log(rest * (1 + x)))
    t, u = 2 / (math.pi * 0.147) - w * 0.5, w / 0.147
    root = sb.sqrt(t * t + u)
    y = sb.sqrt(sb.where(t > 0, u / (root + t), root - t))
    for _ in range(3):
        half = sb.exp(y * y * 0.5)
        step = sb.where(x < 0.5, sb.erf(y) - x, rest - sb.erfc(y)) * half * half * HALF_ROOT_PI
        y = y - step / (1 + y * step)
    return sb.where(rest == 0, INFINITY, y)


@elementwise("erfinv", to_float=True)
def erfinv(x: Value, /) -> Value:
    return copysign(_inverse_of_erf(abs(x), 1 - abs(x)), x)


@elementwise("special_ndtri", to_float=True)
def ndtri(p: Value, /) -> Value:
    rest = 2 * sb.minimum(p, 1 - p)
    return copysign(_inverse_of_erf(abs(2 * p - 1), rest) * ROOT_2, p - 0.5)


@elementwise("special_erfcx", to_float=True)
def erfcx(x: Value, /) -> Value:
    """From 4 on it is Laplace's continued fraction."""
    fraction = x
    for k in range(24, 0, -1):
        fraction = x + (k / 2) / fraction
    return sb.where(x < 4, sb.exp(x * x) * sb.erfc(x), 0.5 / HALF_ROOT_PI / fraction)


@elementwise("special_log_ndtr", to_float=True)
def log_ndtr(x: Value, /) -> Value:
    t = x / ROOT_2
    return sb.where(x < -1, sb.log(erfcx(-t) * 0.5) - t * t, sb.log1p(sb.erfc(t) * -0.5))


# The gamma function and its kin move their argument up by a few steps, and take Stirling's series.


def _steps(x: Value) -> int:
    return 10 if x.dtype == np.float64 else 4


def _is_pole(x: Value) -> Value:
    return (x <= 0) & (x == sb.floor(x))


def _angle(x: Value) -> Value:
    """pi * x, less whole multiples of pi."""
    return math.pi * (x - sb.round(x))


@elementwise("lgamma", to_float=True)
def lgamma(x: Value, /) -> Value:
    a = sb.where(x < 0, 1 - x, x)
    product = a
    for k in range(1, _steps(x)):
        product = product * (a + k)
    z = sb.where(a < _steps(x), a + _steps(x), a)
    series = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]
    y = (z - 0.5) * sb.log(z) - z + HALF_LN_2_PI + _polynomial(1 / (z * z), series) / z
    y = sb.where((a == 1) | (a == 2), 0, sb.where(a < _steps(x), y - sb.log(product), y))
    y = sb.where(x < 0, LN_PI - sb.log(abs(sb.sin(_angle(x)))) - y, y)
    return sb.where(sb.isinf(x) | _is_pole(x), INFINITY, y)


@elementwise("digamma", to_float=True)
def digamma(x: Value, /) -> Value:
    a = sb.where(x < 0, 1 - x, x)
    z = a + _steps(x)
    series = [0, *(b / (2 * k) for k, b in enumerate(_BERNOULLI, 1))]
    y = sb.log(z) - 0.5 / z - _polynomial(1 / (z * z), series)
    for k in reversed(range(_steps(x))):
        y = y - 1 / (a + k if k else a)
    reflected = sb.where(_is_pole(x), NAN, y - math.pi / elementary("tan")(_angle(x)))
    return sb.where(x < 0, reflected, y)


def _zeta(s: int, x: Value) -> Value:
    """Hurwitz's, of a positive x."""
    z = x + 10
    series = [b * math.comb(s + 2 * k - 2, s - 1) / (2 * k) for k, b in enumerate(_BERNOULLI, 1)]
    y = (z / (s - 1) + 0.5 + _polynomial(1 / (z * z), series) / z) * sb.pow(z, -s)
    for k in reversed(range(10)):
        y = y + sb.pow(x + k, -s)
    return y


@elementwise("polygamma_of", to_float=True)
def _polygamma(x: Value, /, n: int) -> Value:
    if n < 0:
        raise error(f"n must not be negative, but is {n}")
    if n == 0:
        return digamma(x)
    # The reflection has the derivatives of the cotangent, which are polynomials in it.
    cotangent = [0.0, 1.0]
    for _ in range(n):
        slopes = [k * a for k, a in enumerate(cotangent)][1:]
        cotangent = [-math.pi * (a + b) for a, b in zip([*slopes, 0, 0], [0, 0, *slopes])]
    y = _zeta(n + 1, sb.where(x < 0, 1 - x, x)) * float(math.factorial(n))
    pole = _polynomial(1 / elementary("tan")(_angle(x)), cotangent) * math.pi
    return sb.where(x < 0, -y - pole, y if n % 2 else -y)


@own_rule("polygamma", is_elementwise=True)
def polygamma(c: Call, n: int, x: Value) -> Value:
    return RULES["polygamma_of"].function(c, x, n)


@elementwise("mvlgamma", to_float=True)
def mvlgamma(x: Value, /, p: int) -> Value:
    halves = cast(sb.arange(p), x.dtype) * 0.5
    return sb.sum(lgamma(x[..., None] - halves), -1) + p * (p - 1) * LN_PI / 4


def _scaled_bessel(x: Value, order: int) -> Value:
    """I(|x|) / exp(|x|): the power series below 20, and from there on the asymptotic one."""
    a = abs(x)
    near: Any = like(x, 1)
    far: Any = near
    for k in range(40, 0, -1):
        near = 1 + near * (a * a * 0.25) / (k * (k + order))
    for k in range(24, 0, -1):
        far = 1 + far * (((2 * k - 1) ** 2 - 4 * order) / (8 * k)) / a
    near = near * (a * 0.5) if order else near
    y = sb.where(a < 20, near * sb.exp(-a), far * sb.rsqrt(a * math.tau))
    return copysign(y, x) if order else y


elementwise("special_i0e", to_float=True)(lambda x, /: _scaled_bessel(x, 0))
elementwise("special_i1e", to_float=True)(lambda x, /: _scaled_bessel(x, 1))
elementwise("i0 special_modified_bessel_i0", to_float=True)(
    lambda x, /: _scaled_bessel(x, 0) * sb.exp(abs(x))
)
elementwise("special_i1 special_modified_bessel_i1", to_float=True)(
    lambda x, /: _scaled_bessel(x, 1) * sb.exp(abs(x))
)
elementwise("sinc", to_float=True)(
    lambda x, /: sb.where(x == 0, 1, sb.sin(x * math.pi) / (x * math.pi))
)
elementwise("xlogy", to_float=True)(lambda x, y, /: sb.where((x == 0) & (y == y), 0, x * sb.log(y)))
elementwise("special_xlog1py", to_float=True)(
    lambda x, y, /: sb.where((x == 0) & (y == y), 0, x * sb.log1p(y))
)
elementwise("special_entr", to_float=True)(
    lambda x, /: sb.where(x < 0, -INFINITY, sb.where(x == 0, 0, -x * sb.log(x)))
)


def _incomplete_gamma(a: Tensor, x: Tensor, is_upper: bool) -> Tensor:
    """In double: the power series below a + 1, and from there on Legendre's continued fraction."""
    dtype = torch.result_type(a, x)
    a, x = torch.broadcast_tensors(a.double(), x.double())
    series, fraction = torch.ones_like(x), torch.zeros_like(x)
    terms = (80 + 9 * a.nan_to_num(0, 0, 0).clamp(0, 1e8).sqrt()).ceil()
    for k in range(int(terms.max()) if a.numel() else 0, 0, -1):
        series = torch.where(k <= terms, 1 + series * x / (a + k), 1)
        fraction = torch.where(k <= terms, k * (a - k) / (x - a + (2 * k + 1) + fraction), 0)
    factor, is_near = (a * x.log() - x - a.lgamma()).exp(), x < a + 1
    small = torch.where(is_near, factor * series / a, factor / (x - a + 1 + fraction))
    small = small.masked_fill(x.isinf() != a.isinf(), 0).masked_fill((a < 0) | (x < 0), NAN)
    return torch.where(is_near == is_upper, 1 - small, small).to(dtype)


procedure("igamma")(lambda a, x: _incomplete_gamma(a, x, False))
procedure("igammac")(lambda a, x: _incomplete_gamma(a, x, True))
