"""Fourier transforms. Those of float are the library's, and those of double are formulas."""

from __future__ import annotations

import math

import numpy as np

from ... import _operators as sb
from .arithmetic import polar
from .table import Call, own_rule
from .values import Complex, Ints, Value, cast


def _turns(k: Value, n: int) -> Complex:
    """exp(-2 pi i k / n)."""
    return polar(sb.full((), 1.0, np.float64), cast(k % n, np.float64) * (-math.tau / n))


def _swapped(z: Complex) -> Complex:
    """The inverse transform is the forward one between two of these, with no factor."""
    return Complex(z.imag, z.real)


def _stockham(z: Complex) -> Complex:
    """Of each row, whose length is a power of two."""
    rows, n = z.shape
    for size in (1 << bit for bit in range(n.bit_length() - 1)):
        halves = z.pairs().reshape(rows, size, 2, n // (2 * size), 2)
        even, odd = (Complex.of_pairs(halves[:, :, i]) for i in (0, 1))
        odd = odd * _turns(sb.arange(size)[:, None], 2 * size)
        both = sb.stack([(even + odd).pairs(), (even - odd).pairs()], 1)
        z = Complex.of_pairs(both.reshape(rows, n, 2))
    return z


def _bluestein(z: Complex) -> Complex:
    """Of rows of any length, as a convolution with a chirp."""
    n = z.shape[1]
    size = 1 << (2 * n - 2).bit_length()
    chirp = _turns(sb.arange(n) * sb.arange(n), 2 * n)
    distance = sb.minimum(sb.arange(size), size - sb.arange(size))[None]
    signal = _stockham(Complex.of_pairs(sb.pad((z * chirp).pairs(), 1, 0, size - n)))
    product = signal * _stockham(_turns(distance * distance, 2 * n).conjugate())
    return (
        Complex.of_pairs(_swapped(_stockham(_swapped(product))).pairs()[:, :n]) * chirp * (1 / size)
    )


def _fft(pairs: Value, dim: int) -> Value:
    if pairs.dtype != np.float64:
        return sb.fft(pairs, dim)
    moved, n = pairs.swapaxes(dim, -2), pairs.shape[dim]
    z = (_bluestein if n & (n - 1) else _stockham)(Complex.of_pairs(moved.reshape(-1, n, 2)))
    return z.pairs().reshape(moved.shape).swapaxes(dim, -2)


def _transformed(z: Complex, dims: Ints, is_forward: bool) -> Complex:
    pairs = (z if is_forward else _swapped(z)).pairs()
    for dim in reversed(dims):
        pairs = _fft(pairs, dim)
    return Complex.of_pairs(pairs) if is_forward else _swapped(Complex.of_pairs(pairs))


def _rfft(x: Value, dim: int) -> Value:
    if x.dtype != np.float64:
        return sb.rfft(x, dim)
    return sb.slice(_fft(Complex.of(x).pairs(), dim), dim, 0, x.shape[dim] // 2 + 1)


def _irfft(pairs: Value, dim: int, length: int) -> Value:
    """It divides by the length."""
    if pairs.dtype != np.float64:
        return sb.irfft(pairs, dim, length)
    half = sb.slice(pairs, dim, 0, length // 2 + 1)
    mirrored = Complex.of_pairs(sb.flip(sb.slice(half, dim, 1, (length + 1) // 2), [dim]))
    whole = sb.concatenate([half, mirrored.conjugate().pairs()], dim)
    return _transformed(Complex.of_pairs(whole), [dim], False).real / length


def _normalized(y: Value, normalization: int, count: int) -> Value:
    return y * (1, 1 / math.sqrt(count), 1 / count)[normalization] if normalization else y


@own_rule("_fft_c2c", takes_complex=True)
def complex_to_complex(c: Call, z: Complex, dims: Ints, normalization: int, forward: bool) -> Value:
    count = math.prod(z.shape[dim] for dim in dims)
    return _normalized(_transformed(z, dims, forward), normalization, count)


@own_rule("_fft_r2c", takes_complex=True)
def real_to_complex(c: Call, x: Value, dims: Ints, normalization: int, is_half: bool) -> Value:
    z = Complex.of_pairs(_rfft(x, dims[-1])) if is_half else Complex.of(x)
    y = _transformed(z, dims[:-1] if is_half else dims, True)
    return _normalized(y, normalization, math.prod(x.shape[dim] for dim in dims))


@own_rule("_fft_c2r", takes_complex=True)
def complex_to_real(c: Call, z: Complex, dims: Ints, normalization: int, length: int) -> Value:
    y = _irfft(_transformed(z, dims[:-1], False).pairs(), dims[-1], length)
    count = math.prod(y.shape[dim] for dim in dims)
    factor = length / (1, math.sqrt(count), count)[normalization]
    return y if factor == 1 else y * factor
