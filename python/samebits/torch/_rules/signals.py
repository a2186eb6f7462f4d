"""Fourier transforms."""

from __future__ import annotations

import math

import numpy as np

from ... import _operators as sb
from .._formulas import unsupported
from .table import Call, own_rule
from .values import Complex, Ints, Value


def _transformed(z: Complex, dims: Ints, is_forward: bool) -> Complex:
    """The inverse is `fft` between two swaps of the parts, with no factor."""
    z = z if is_forward else Complex(z.imag, z.real)
    pairs = z.pairs()
    for dim in reversed(dims):
        pairs = sb.fft(pairs, dim)
    z = Complex.of_pairs(pairs)
    return z if is_forward else Complex(z.imag, z.real)


def _normalized(y: Value, normalization: int, count: int) -> Value:
    return y * (1, 1 / math.sqrt(count), 1 / count)[normalization] if normalization else y


def _require_float(x: Value) -> None:
    if x.dtype != np.float32:
        raise unsupported("samebits has Fourier transforms of float32 and complex64 alone")


@own_rule("_fft_c2c", takes_complex=True)
def complex_to_complex(c: Call, z: Complex, dims: Ints, normalization: int, forward: bool) -> Value:
    _require_float(z)
    count = math.prod(z.shape[dim] for dim in dims)
    return _normalized(_transformed(z, dims, forward), normalization, count)


@own_rule("_fft_r2c", takes_complex=True)
def real_to_complex(c: Call, x: Value, dims: Ints, normalization: int, is_half: bool) -> Value:
    _require_float(x)
    z = Complex.of_pairs(sb.rfft(x, dims[-1])) if is_half else Complex.of(x)
    y = _transformed(z, dims[:-1] if is_half else dims, True)
    return _normalized(y, normalization, math.prod(x.shape[dim] for dim in dims))


@own_rule("_fft_c2r", takes_complex=True)
def complex_to_real(c: Call, z: Complex, dims: Ints, normalization: int, length: int) -> Value:
    """`irfft` divides by its own length already."""
    _require_float(z)
    y = sb.irfft(_transformed(z, dims[:-1], False).pairs(), dims[-1], length)
    count = math.prod(y.shape[dim] for dim in dims)
    factor = length / (1, math.sqrt(count), count)[normalization]
    return y if factor == 1 else y * factor
