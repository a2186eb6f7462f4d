"""ONNX Runtime's settings, for programs that import this in its place. None has an effect."""

import enum
from collections.abc import Callable
from typing import Any

from .. import _backends


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class _Ignored:
    """Takes any attribute, and any call of a method that adds a setting."""

    log_severity_level = -1

    def __getattr__(self, name: str) -> Callable[..., None]:
        if not name.startswith(("add_free_dimension_", "add_session_config", "add_run_config")):
            raise AttributeError(f"{type(self).__name__} has no {name}")
        return lambda *settings: None

    def __setattr__(self, name: str, value: Any) -> None:
        """As usual, but it tells a type checker that any name will do."""
        vars(self)[name] = value


class SessionOptions(_Ignored):
    """Ignored, since nothing may change a result."""

    intra_op_num_threads = 0
    inter_op_num_threads = 0
    graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena = True
    enable_mem_pattern = True
    enable_profiling = False


class RunOptions(_Ignored):
    """Ignored."""


def set_default_logger_severity(level: int) -> None:
    """Ignored, since nothing is logged."""


def get_available_providers() -> list[str]:
    """Ours, and the one that programs expect to find in every list."""
    return ["SamebitsExecutionProvider", "CPUExecutionProvider"]


get_all_providers = get_available_providers


def get_device() -> str:
    """Where a session runs by default: "GPU" for an OpenCL device, or else "CPU"."""
    return "GPU" if isinstance(_backends.best_backend(), _backends.opencl) else "CPU"
