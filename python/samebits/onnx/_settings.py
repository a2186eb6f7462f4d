"""ONNX Runtime's settings. One that bears on values is honoured or refused. The rest do nothing."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Sequence
from typing import Any

from .. import _backends
from .._calls import seed_of
from .._errors import bad_value


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclasses.dataclass(slots=True, eq=False, kw_only=True)
class _Options:
    """Like ONNX Runtime's, it has no place for an attribute that is misspelt."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = dataclasses.field(default_factory=dict, repr=False)

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise bad_value(f'onnx: the options have no entry "{key}"')
        return self._entries[key]


@dataclasses.dataclass(slots=True, eq=False, kw_only=True)
class SessionOptions(_Options):
    """A session honours its initializers, its folder of external data and its threads."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: Any = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: Any = ExecutionMode.ORT_SEQUENTIAL
    execution_order: Any = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    optimized_model_filepath: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _initializers: dict[str, Any] = dataclasses.field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entry(key)

    def add_initializer(self, name: str, value: Any) -> None:
        """An OrtValue or an array takes the place of the model's initializer of this name."""
        if name in self._initializers:
            raise bad_value(f'onnx: the initializer "{name}" has been added already')
        self._initializers[name] = value

    def add_external_initializers(self, names: Sequence[str], values: Sequence[Any]) -> None:
        """`add_initializer` for each. The model's files of external data are not needed for them."""
        for name, value in zip(names, values, strict=True):
            self.add_initializer(name, value)

    def add_free_dimension_override_by_name(self, name: str, extent: int) -> None:
        """It does nothing, since every run is planned for its own shapes."""

    def add_free_dimension_override_by_denotation(self, denotation: str, extent: int) -> None:
        """It does nothing, since every run is planned for its own shapes."""


@dataclasses.dataclass(slots=True, eq=False, kw_only=True)
class RunOptions(_Options):
    """A run does not start if `terminate` is set."""

    only_execute_path_to_fetches: bool = False
    terminate: bool = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self._entry(key)


#: Of the first run of each new session.
first_seed = 0


def set_seed(seed: int) -> None:
    """Sessions that are made from now on start their random numbers from this seed."""
    global first_seed
    first_seed = seed_of("set_seed", seed % 2**64)


def set_default_logger_severity(level: int) -> None:
    """It does nothing, since nothing is logged."""


def set_default_logger_verbosity(level: int) -> None:
    """It does nothing, since nothing is logged."""


def disable_telemetry_events() -> None:
    """It does nothing, since samebits has no telemetry."""


def enable_telemetry_events() -> None:
    """It does nothing, since samebits has no telemetry."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """It does nothing, since samebits needs none of those libraries."""


def get_available_providers() -> list[str]:
    """Ours, and the one that programs expect to find in every list."""
    return ["SamebitsExecutionProvider", "CPUExecutionProvider"]


get_all_providers = get_available_providers


def get_device() -> str:
    """Where a session runs by default: "GPU" for an OpenCL device, or else "CPU"."""
    return "GPU" if isinstance(_backends.best_backend(), _backends.opencl) else "CPU"
