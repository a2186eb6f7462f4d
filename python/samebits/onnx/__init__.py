"""ONNX models: `InferenceSession` has ONNX Runtime's interface, and `session` has C++'s."""

from ._export import from_torch
from ._runtime import InferenceSession, ModelMetadata, NodeArg
from ._session import inspect, kernel_time, model_info, session, value_info
from ._settings import (
    ExecutionMode, ExecutionOrder, GraphOptimizationLevel, RunOptions, SessionOptions,
    disable_telemetry_events, enable_telemetry_events, get_all_providers, get_available_providers,
    get_device, preload_dlls, set_default_logger_severity, set_default_logger_verbosity, set_seed,
)  # fmt: skip
from ._values import IOBinding, OrtValue

#: The release of ONNX Runtime whose interface this has. Ours is `samebits.__version__`.
__version__ = "1.32.0"

__all__ = [
    "ExecutionMode", "ExecutionOrder", "GraphOptimizationLevel", "IOBinding", "InferenceSession",
    "ModelMetadata", "NodeArg", "OrtValue", "RunOptions", "SessionOptions", "__version__",
    "disable_telemetry_events", "enable_telemetry_events", "from_torch", "get_all_providers",
    "get_available_providers", "get_device", "inspect", "kernel_time", "model_info", "preload_dlls",
    "session", "set_default_logger_severity", "set_default_logger_verbosity", "set_seed",
    "value_info",
]  # fmt: skip
