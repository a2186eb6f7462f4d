"""ONNX models: `InferenceSession` has ONNX Runtime's interface, and `session` has C++'s."""

from .._core import version as __version__
from ._export import from_torch
from ._runtime import InferenceSession, ModelMetadata, NodeArg
from ._session import inspect, kernel_time, model_info, session, value_info
from ._settings import (
    ExecutionMode, GraphOptimizationLevel, RunOptions, SessionOptions, get_all_providers,
    get_available_providers, get_device, set_default_logger_severity,
)  # fmt: skip

__all__ = [
    "ExecutionMode", "GraphOptimizationLevel", "InferenceSession", "ModelMetadata", "NodeArg",
    "RunOptions", "SessionOptions", "__version__", "from_torch", "get_all_providers",
    "get_available_providers", "get_device", "inspect", "kernel_time", "model_info", "session",
    "set_default_logger_severity", "value_info",
]  # fmt: skip
