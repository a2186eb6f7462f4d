"""Weights in the quantized formats of GGUF and ONNX, and products with them."""

from __future__ import annotations

import enum
import operator
from typing import Any

import numpy as np

from . import _backends, _core, _guards, _host
from ._arrays import expr
from ._calls import Dims, Operand, call, choice, dims, if_given
from ._errors import bad_type

__all__ = ["quantized_matmul", "quantized_weights"]


def _dense(who: str, x: Any) -> _core.Tensor:
    return _host.borrow(who, np.ascontiguousarray(_host.numpy_array(x)))


def _native_of(who: str, backend: _backends.backend) -> _core.Backend:
    if not isinstance(backend, _backends.backend):
        raise bad_type(f"{who}: the backend is such as sb.cpu() or sb.opencl(), not {backend!r}")
    return backend._native


class quantized_weights(_guards.Inert):
    """A matrix of (outputs, inputs) quantized weights on a backend. It never changes."""

    def __init__(self, native: _core.QuantizedWeights, on: _backends.backend) -> None:
        self._native = native
        self._backend = on

    @staticmethod
    def from_gguf(
        backend: _backends.backend, type: str | enum.Enum, data: Any, shape: Dims
    ) -> quantized_weights:
        """From the bytes of a GGUF tensor, whose type is such as "Q4_K".

        The shape is (outputs, inputs). The file, and the gguf package, list it the other way round.
        """
        given = _host.numpy_array(data)
        if given.dtype != np.uint8:
            raise bad_type(f"from_gguf: the data is bytes or an array of uint8, not {given.dtype}")
        kind = choice(_core.gguf_type, type.name if isinstance(type, enum.Enum) else type)
        made = _core.weights_from_gguf(
            _native_of("from_gguf", backend), kind, _dense("from_gguf", given), dims(shape)
        )
        return quantized_weights(made, backend)

    @staticmethod
    def from_onnx(
        backend: _backends.backend,
        shape: Dims,
        levels: Any,
        scales: Any,
        zero_points: Any = None,
        *,
        bits: int = 4,
        block_size: int = 32,
    ) -> quantized_weights:
        """From the inputs of ONNX's MatMulNBits. `levels` and `zero_points` are packed in uint8."""
        who = "from_onnx"
        made = _core.weights_from_onnx(
            _native_of(who, backend),
            operator.index(bits),
            operator.index(block_size),
            dims(shape),
            _dense(who, levels),
            _dense(who, scales),
            None if zero_points is None else _dense(who, zero_points),
        )
        return quantized_weights(made, backend)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._native.shape

    @property
    def nbytes(self) -> int:
        return self._native.nbytes

    def dequantize(self, indices: Operand | None = None) -> expr:
        """The weights as float32: all rows, or those that `indices` name, as by `take`."""
        rows = call("dequantized_weights", [if_given(indices)], self._native)
        return expr(rows._value, self._backend)


def quantized_matmul(x: Operand, w: quantized_weights) -> expr:
    """x @ w.T, of (..., inputs) floats. It rounds x to bytes in blocks of 32 terms."""
    if not isinstance(w, quantized_weights):
        raise bad_type(f"quantized_matmul: w is a {type(w).__name__}, and no quantized_weights")
    return expr(call("quantized_matmul", [x], w._native)._value, w._backend)
