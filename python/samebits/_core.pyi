# The extension module, which python/src defines. The tests check this against it.

import enum
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Path: TypeAlias = str | os.PathLike[str]
_Value: TypeAlias = Tensor | Expr
_Named: TypeAlias = dict[str, Tensor]

version: str
# The operators, with positional arguments. Those of the package have their names and types.
operators: Any

class overflow(enum.Enum):
    wrap = 0
    saturate = 1

class rounding(enum.Enum):
    toward_zero = 0
    downward = 1
    nearest_even = 2
    nearest_up = 3
    nearest_away = 4

class border(enum.Enum):
    edge = 0
    reflect = 1
    symmetric = 2
    wrap = 3

class combine(enum.Enum):
    replace = 0
    add = 1
    multiply = 2
    minimum = 3
    maximum = 4

class sort_order(enum.Enum):
    ascending = 0
    descending = 1

class interpolation(enum.Enum):
    nearest = 0
    linear = 1
    cubic = 2

class coordinates(enum.Enum):
    half_pixel = 0
    half_pixel_symmetric = 1
    pytorch_half_pixel = 2
    align_corners = 3
    asymmetric = 4
    tf_half_pixel_for_nn = 5
    tf_crop_and_resize = 6

class nearest_mode(enum.Enum):
    round_prefer_floor = 0
    round_prefer_ceil = 1
    floor = 2
    ceil = 3

class antialiasing(enum.Enum):
    none = 0
    onnx = 1
    pillow = 2

class aspect_ratio(enum.Enum):
    stretch = 0
    not_larger = 1
    not_smaller = 2

class grid_padding(enum.Enum):
    zeros = 0
    border = 1
    reflection = 2

class direction(enum.Enum):
    forward = 0
    reverse = 1
    bidirectional = 2

class vectors(enum.Enum):
    none = 0
    narrow = 1
    wide = 2

class Dtype:
    def __new__(cls, name: str, /) -> Dtype: ...

class Tensor:
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def on_device(self) -> bool: ...
    @property
    def is_read_only(self) -> bool: ...
    def to_numpy(self, dtype: Dtype, /) -> NDArray[Any]: ...
    def to_dlpack(self, dtype: Dtype, /) -> Any: ...
    def digest(self) -> int: ...

class Expr:
    def __init__(self, x: Tensor, /) -> None: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> tuple[int, ...]: ...

class Argument:
    def __init__(self, x: _Value | float, /) -> None: ...

def from_numpy(bits: NDArray[Any], dtype: Dtype, is_read_only: bool, /) -> Tensor: ...
def from_dlpack(capsule: object, /) -> Tensor: ...
def constant_copy(x: Tensor, /) -> Expr: ...

class explanation:
    @property
    def kernel_count(self) -> int: ...
    @property
    def program_count(self) -> int: ...
    @property
    def bytes_read(self) -> int: ...
    @property
    def bytes_written(self) -> int: ...
    @property
    def bytes_moved(self) -> int: ...
    @property
    def temporary_bytes(self) -> int: ...
    @property
    def source(self) -> str: ...

class verification:
    @property
    def op(self) -> str: ...
    @property
    def index(self) -> tuple[int, ...]: ...
    @property
    def device_bits(self) -> int: ...
    @property
    def reference_bits(self) -> int: ...
    @property
    def message(self) -> str: ...
    def __bool__(self) -> bool: ...

class Backend:
    def empty(self, dtype: Dtype, shape: Sequence[int], /) -> Tensor: ...
    def upload(self, x: Tensor, /) -> Tensor: ...
    def download(self, x: Tensor, /) -> Tensor: ...
    def download_into(self, x: Tensor, host: Tensor, /) -> None: ...
    def eval(self, xs: Sequence[_Value], /) -> list[Tensor]: ...
    def assign(self, outs: Sequence[Tensor], xs: Sequence[_Value], /) -> None: ...
    def nonzero(self, x: _Value, /) -> Tensor: ...
    def finish(self) -> None: ...

class Oracle(Backend): ...

class Cpu(Backend):
    @property
    def threads(self) -> int: ...

class Device(Backend):
    @property
    def name(self) -> str: ...
    @property
    def is_quick_gpu(self) -> bool: ...
    def programs(self) -> tuple[int, int]: ...
    def page_locked(self, dtype: Dtype, shape: Sequence[int], /) -> Tensor: ...
    def explain(self, xs: Sequence[_Value], /) -> explanation: ...
    def verify(self, x: _Value, /) -> verification: ...

def open_cpu(threads: int, widest: vectors, /) -> Cpu: ...
def open_device(
    name: str | None,
    use_double: bool,
    double_functions: bool | None,
    native_divide: bool,
    gpu_style: bool | None,
    work_group_size: int,
    flush_subnormals: bool | None,
    cache_dir: _Path | None,
    cache_bytes: int,
    on_build: Callable[[int, int], object] | None,
    /,
) -> Device: ...
def device_names() -> list[str]: ...

class Program:
    def run(self, inputs: Sequence[Tensor], /) -> list[Tensor]: ...
    def run_into(
        self, outs: list[Tensor], inputs: list[Tensor], start: list[int], stop: list[int], /
    ) -> None: ...

class Trace:
    def __new__(cls, inputs: list[tuple[Dtype, list[int], list[int]]], /) -> Trace: ...
    def parameters(self) -> list[Expr]: ...
    def validate(self, on: Backend, results: list[_Value], /) -> None: ...
    def plan(self, on: Backend, results: list[_Value], runs_at_once: bool, /) -> Program: ...

def signature_of(tensors: list[Tensor], /) -> bytes: ...

class Session:
    def info(self) -> dict[str, Any]: ...
    def run(self, inputs: _Named, seed: int, /) -> list[Tensor]: ...
    def profile(self, inputs: _Named, seed: int, /) -> list[Any]: ...
    def verify(self, reference: Session, inputs: _Named, seed: int, /) -> verification: ...
    def plans_made(self) -> int: ...

def load_model(on: Backend, file: _Path, /) -> Session: ...
def parse_model(on: Backend, contents: bytes, folder: _Path | None, /) -> Session: ...
def inspect_model(file: _Path, /) -> dict[str, Any]: ...
