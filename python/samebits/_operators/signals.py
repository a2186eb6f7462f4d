"""Fourier transforms, random numbers and recurrent layers.

Complex numbers are a last axis of 2, which counts among the axes. A random element depends on its
row-major index, the seed and the stream alone. Either may be a tensor or an expression of one
integer, so that a configured function draws new numbers at each call.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._arrays import expr, operand, value_of
from .._calls import (
    Dims,
    Operand,
    backend_of,
    call,
    choice,
    dims,
    if_given,
    native,
    operand_of,
    seed_of,
    values_of,
)

__all__ = ["gru", "lstm", "random_bits", "random_normal", "random_uniform", "rnn"]

Activation = Callable[[expr], expr]


def _random(name: str, shape: Dims, *keys: int | operand) -> expr:
    given = [x if isinstance(x, operand) else np.uint64(seed_of(name, x)) for x in keys]
    return call(name, given, dims(shape))


def random_bits(shape: Dims, seed: int | operand, stream: int | operand = 0) -> expr:
    """Element i is the uint32 word i % 4 of Philox4x32-10 of (i // 4, stream), with key `seed`."""
    return _random("random_bits", shape, seed, stream)


def random_uniform(shape: Dims, seed: int | operand, stream: int | operand = 0) -> expr:
    """float32(random_bits >> 8) * 2^-24, from 0 up to 1."""
    return _random("random_uniform", shape, seed, stream)


def random_normal(shape: Dims, seed: int | operand, stream: int | operand = 0) -> expr:
    """float32 of mean 0 and variance 1, by Box and Muller's transform of pairs of `random_bits`."""
    return _random("random_normal", shape, seed, stream)


def _recurrent(
    name: str,
    x: Operand,
    w: Operand,
    r: Operand,
    *,
    bias: Operand | None,
    initial_h: Operand | None,
    initial_c: Operand | None = None,
    peepholes: Operand | None = None,
    lengths: Operand | None,
    direction: _core.direction | str,
    batch_first: bool,
    activations: Sequence[Activation],
    clip: float | None,
    linear_before_reset: bool = False,
    input_forget: bool = False,
) -> tuple[expr, expr, expr]:
    """Each layer passes all its arguments on, by name."""
    operands = (x, w, r, *map(if_given, (bias, initial_h, initial_c, peepholes, lengths)))
    on = backend_of(operands)

    def untyped(f: Activation) -> Callable[[Any], Any]:
        return lambda x: _core.Expr(value_of(operand_of(name, f(expr(x, on)))))

    y, h, c = native(
        name,
        values_of(name, operands),
        choice(_core.direction, direction),
        bool(batch_first),
        [untyped(f) for f in activations],
        clip,
        bool(linear_before_reset),
        bool(input_forget),
    )
    return expr(y, on), expr(h, on), expr(c, on)


def rnn(
    x: Operand,
    w: Operand,
    r: Operand,
    *,
    bias: Operand | None = None,
    initial_h: Operand | None = None,
    lengths: Operand | None = None,
    direction: _core.direction | str = "forward",
    batch_first: bool = False,
    activations: Sequence[Activation] = (),
    clip: float | None = None,
) -> tuple[expr, expr]:
    """ONNX's RNN: h = tanh(X + R(h)), where X = x @ w.T + its bias and R(h) = h @ r.T + its bias.

    With D directions, H hidden units and G gates, x is (steps, batch, inputs), w is
    (D, G H, inputs), r is (D, G H, H) and `bias` (D, 2 G H). It gives all outputs,
    (steps, D, batch, H), and the last h.
    """
    return _recurrent("rnn", **locals())[:2]


def gru(
    x: Operand,
    w: Operand,
    r: Operand,
    *,
    bias: Operand | None = None,
    initial_h: Operand | None = None,
    lengths: Operand | None = None,
    direction: _core.direction | str = "forward",
    batch_first: bool = False,
    activations: Sequence[Activation] = (),
    clip: float | None = None,
    linear_before_reset: bool = False,
) -> tuple[expr, expr]:
    """ONNX's GRU, with the gates z, r and n, and otherwise as `rnn`.

    z, r = sigmoid(X + R(h)); n = tanh(X + R(r * h)), or with `linear_before_reset`
    tanh(X + r * R(h)); h = (1 - z) * n + z * h.
    """
    return _recurrent("gru", **locals())[:2]


def lstm(
    x: Operand,
    w: Operand,
    r: Operand,
    *,
    bias: Operand | None = None,
    initial_h: Operand | None = None,
    initial_c: Operand | None = None,
    peepholes: Operand | None = None,
    lengths: Operand | None = None,
    direction: _core.direction | str = "forward",
    batch_first: bool = False,
    activations: Sequence[Activation] = (),
    clip: float | None = None,
    input_forget: bool = False,
) -> tuple[expr, expr, expr]:
    """ONNX's LSTM, with the gates i, o, f and c, and otherwise as `rnn`. It gives the last c too.

    i, f = sigmoid(X + R(h) + peephole * c); c = f * c + i * tanh(X + R(h)); o is like i, with the
    new c; h = o * tanh(c).
    """
    return _recurrent("lstm", **locals())
