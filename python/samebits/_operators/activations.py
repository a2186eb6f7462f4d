"""Activations. 16-bit floats work in float32, and round once at the end."""

from __future__ import annotations

from .._arrays import expr
from .._calls import Operand, elementwise

__all__ = ["elu", "gelu", "hard_swish", "leaky_relu", "relu", "sigmoid", "silu", "softplus"]


def leaky_relu(x: Operand, a: float) -> expr:
    """where(x < 0, x * a, x)"""
    return elementwise("leaky_relu", (x,), a)


def elu(x: Operand, a: float) -> expr:
    """where(x < 0, a * expm1(x), x)"""
    return elementwise("elu", (x,), a)


def relu(x: Operand) -> expr:
    """maximum(x, 0)"""
    return elementwise("relu", (x,))


def hard_swish(x: Operand) -> expr:
    """x * (clamp(x + 3, 0, 6) / 6), and -0 for -inf."""
    return elementwise("hard_swish", (x,))


def sigmoid(x: Operand) -> expr:
    """1 / (1 + exp(-x))"""
    return elementwise("sigmoid", (x,))


def silu(x: Operand) -> expr:
    """x * sigmoid(x), and -0 for -inf."""
    return elementwise("silu", (x,))


def gelu(x: Operand) -> expr:
    """(x * 0.5) * erfc(x * -0.70710678), and -0 for -inf."""
    return elementwise("gelu", (x,))


def softplus(x: Operand) -> expr:
    """maximum(x, 0) + log1p(exp(-abs(x)))"""
    return elementwise("softplus", (x,))
