"""Tensors and ONNX models with the same bits on every OpenCL device and on the CPU.

    gpu = sb.opencl()  # or sb.cpu(), or sb.oracle()
    y = gpu.download(sb.softmax(gpu.upload(x) @ gpu.upload(w), -1))
    sb.digest(y)       # one number, wherever this runs

An operator builds an expression, and a backend computes it.
"""

# ruff: noqa: F401, F403, F405

import typing as _typing

from . import _core, _methods, llm, mpi, onnx
from ._arrays import expr, operand, tensor
from ._backends import backend, best_backend, cpu, devices, opencl, oracle, program_counts
from ._configured import configure, configured
from ._core import (
    antialiasing, aspect_ratio, border, combine, coordinates, direction, explanation, grid_padding,
    interpolation, multipliers, nearest_mode, overflow, precision, rounding, side, sort_order,
    vectors, verification,
)  # fmt: skip
from ._dtypes import bfloat16, half, qs8, qs16
from ._errors import error
from ._gradients import custom_gradient, grad, recompute, stop_gradient, value_and_grad
from ._host import digest, from_dlpack, view
from ._operators.arrangement import *
from ._operators.elementwise import *
from ._operators.plain import *
from ._operators.products import *
from ._operators.reductions import *
from ._operators.sampling import *
from ._operators.signals import *
from ._plans import info, status
from ._quantized import quantized_matmul, quantized_weights

__version__: str = _core.version

wrap = overflow.wrap
saturate = overflow.saturate
toward_zero = rounding.toward_zero
downward = rounding.downward
nearest_even = rounding.nearest_even
nearest_up = rounding.nearest_up
nearest_away = rounding.nearest_away
ascending = sort_order.ascending
descending = sort_order.descending
fixed16 = precision.fixed16
keepdims = True

if _typing.TYPE_CHECKING:
    from . import torch as torch
else:

    def __getattr__(name: str) -> object:
        """`samebits.torch` imports PyTorch, and so waits until it is asked for."""
        if name == "torch":
            return __import__("samebits.torch").torch
        raise AttributeError(f"module 'samebits' has no attribute {name!r}")


# The operators are named in their modules.
__all__ = [
    "antialiasing", "ascending", "aspect_ratio", "backend", "best_backend", "bfloat16", "border",
    "combine", "configure", "configured", "coordinates", "cpu", "custom_gradient", "descending",
    "devices", "digest", "direction", "downward", "error", "explanation", "expr", "fixed16",
    "from_dlpack", "grad", "grid_padding", "half", "info", "interpolation", "keepdims", "llm",
    "mpi", "multipliers", "nearest_away", "nearest_even", "nearest_mode", "nearest_up", "onnx",
    "opencl", "operand", "oracle", "overflow", "precision", "program_counts", "qs16", "qs8",
    "quantized_weights", "recompute", "rounding", "saturate", "side", "sort_order", "status",
    "stop_gradient", "tensor", "toward_zero", "value_and_grad", "vectors", "verification", "view",
    "wrap",
]  # fmt: skip
__all__ += [name for name in dir() if name[0] != "_" and name not in __all__]
