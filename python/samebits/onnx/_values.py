"""ONNX Runtime's OrtValue and IOBinding, for host memory."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _host
from .._dtypes import bfloat16, name_of
from .._errors import bad_value

# By ONNX's numbers of element types.
_DTYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype(code)
    for number, code in enumerate("- f4 u1 i1 u2 i2 i4 i8 - ? f2 f8 u4 u8".split())
    if code != "-"
} | {16: bfloat16}


def _dtype_of(element_type: Any) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if element_type not in _DTYPES:
        raise bad_value(f"onnx: samebits has no tensors of ONNX's element type {element_type}")
    return _DTYPES[element_type]


def _require_host(device_type: str) -> None:
    if device_type != "cpu":
        raise bad_value(f'onnx: only memory on "cpu" can be bound, not on "{device_type}"')


def _array_at(address: int, shape: Sequence[int], element_type: Any) -> np.ndarray:
    dtype = _dtype_of(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size > 0 and not address:
        raise bad_value("onnx: the buffer's address is null")
    memory: Any = (ctypes.c_byte * size).from_address(address) if size > 0 else bytearray()
    return np.frombuffer(memory, dtype).reshape(shape)


def array_in(x: Any) -> Any:
    """The memory of an OrtValue, ours or ONNX Runtime's. Anything else stays as it is."""
    if isinstance(x, OrtValue):
        return x.numpy()
    if type(x).__name__ != "OrtValue":
        return x
    _require_host(x.device_name())
    return _array_at(x.data_ptr(), x.shape(), x.element_type())


class OrtValue:
    """A tensor in host memory, which it shares with the array that it was made from."""

    def __init__(self, values: np.ndarray) -> None:
        self._values = values

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: np.ndarray, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        _require_host(device_type)
        return OrtValue(np.asarray(numpy_obj, order="C"))

    @staticmethod
    def ortvalue_from_numpy_with_onnx_type(data: np.ndarray, onnx_element_type: int) -> OrtValue:
        return OrtValue(np.asarray(data, order="C").view(_dtype_of(onnx_element_type)))

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        _require_host(device_type)
        return OrtValue(np.zeros(shape, _dtype_of(element_type)))

    def numpy(self) -> np.ndarray:
        return self._values

    def shape(self) -> list[int]:
        return list(self._values.shape)

    def data_type(self) -> str:
        name = name_of(self._values.dtype)
        in_onnx = {"float32": "float", "float64": "double"}.get(name, name)
        return f"tensor({in_onnx})"

    def element_type(self) -> int:
        return {dtype: number for number, dtype in _DTYPES.items()}[self._values.dtype]

    def data_ptr(self) -> int:
        return self._values.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self._values.nbytes

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return True

    def has_value(self) -> bool:
        return True

    def update_inplace(self, data: Any) -> None:
        values = _host.numpy_array(array_in(data))
        _require_like("the OrtValue", self._values, values)
        np.copyto(self._values, values)


def _require_like(what: str, out: np.ndarray, values: np.ndarray) -> None:
    if (out.dtype, out.shape) != (values.dtype, values.shape):
        raise bad_value(
            f"onnx: {what} is {out.dtype} of shape {out.shape}, and its values are {values.dtype} "
            f"of shape {values.shape}"
        )


class IOBinding:
    """The inputs and the outputs for `run_with_iobinding`. Their memory is read at each run."""

    def __init__(self, session: object) -> None:
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, Any] = {}  # None where each run makes a new one.
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: np.ndarray) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: Any) -> None:
        self._inputs[name] = ortvalue

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_host(device_type)
        self._inputs[name] = _array_at(buffer_ptr, shape, element_type)

    def bind_ortvalue_output(self, name: str, ortvalue: Any) -> None:
        self._outputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_host(device_type)
        if buffer_ptr is None:
            self._outputs[name] = None
        elif shape is None or element_type is None:
            raise bad_value(f'onnx: output "{name}" has a buffer, and so needs a shape and a type')
        else:
            self._outputs[name] = _array_at(buffer_ptr, shape, element_type)

    def get_outputs(self) -> list[OrtValue]:
        """Those of the last run, in the order in which they were bound."""
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[np.ndarray]:
        return [x.numpy().copy() for x in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """It does nothing, since a run returns when it is complete."""

    def synchronize_outputs(self) -> None:
        """It does nothing, since a run returns when it is complete."""

    def _receive(self, results: list[np.ndarray]) -> None:
        """No buffer is written unless all fit."""
        outs = [y if x is None else array_in(x) for x, y in zip(self._outputs.values(), results)]
        for name, out, y in zip(self._outputs, outs, results):
            _require_like(f'output "{name}"', out, y)
        for out, y in zip(outs, results):
            np.copyto(out, y)
        self._results = [OrtValue(out) for out in outs]
