"""What a program that asks for `cuda` finds of `torch.cuda` and of mixed precision.

Its answers are the same on every machine, so that no library takes another path where there is a
GPU.
"""

from __future__ import annotations

import contextlib
import time
import types
from collections.abc import Iterator
from typing import Any

import torch
from torch import Generator as _Generator
from torch import Tensor

from ._memory import current
from ._patches import Original, patched, replaced_by, set_to
from ._placement import is_cuda


_MEMORY_BYTES = 80 << 30
_KINDS = "Bool Byte Char Short Int Long Half BFloat16 Float Double"


def _autocast(
    original: Original, self: Any, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any
) -> None:
    self.is_for_cuda = device_type == "cuda"
    if self.is_for_cuda:
        device_type, dtype = "cpu", dtype or torch.get_autocast_dtype("cuda")
    original(self, device_type, dtype, *args, **kwargs)


def _enter_autocast(original: Original, self: Any) -> Any:
    """CUDA's own switches change no tensor of the CPU, but programs read them."""
    if getattr(self, "is_for_cuda", False):
        self.of_cuda = torch.is_autocast_enabled("cuda"), torch.get_autocast_dtype("cuda")
        _set_autocast(self._enabled, self.fast_dtype)
    return original(self)


def _exit_autocast(original: Original, self: Any, *fault: Any) -> Any:
    if getattr(self, "is_for_cuda", False):
        _set_autocast(*self.of_cuda)
    return original(self, *fault)


def _set_autocast(is_on: bool, dtype: torch.dtype) -> None:
    torch.set_autocast_enabled("cuda", is_on)
    torch.set_autocast_dtype("cuda", dtype)


def _cast(original: Original, x: Any, device_type: str, dtype: torch.dtype) -> Any:
    """For `custom_fwd`."""
    return original(x, "cpu" if device_type == "cuda" else device_type, dtype)


def _scaler(original: Original, self: Any, device: str = "cuda", *args: Any, **kwargs: Any) -> None:
    original(self, "cpu" if is_cuda(device) else device, *args, **kwargs)


class _AnyGenerator(type(_Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, x: Any) -> bool:
        return isinstance(x, _Generator)


class Generator(_Generator, metaclass=_AnyGenerator):
    def __new__(cls, device: Any = "cpu") -> Any:
        return _Generator("cpu" if is_cuda(device) else device)


def _synchronize(*_: Any, **__: Any) -> None:
    current.get().on.finish()


def _nothing(*_: Any, **__: Any) -> None:
    pass


class Event:
    def __init__(self, *_: Any, **__: Any) -> None:
        self._seconds = 0.0

    def record(self, stream: Any = None) -> None:
        _synchronize()
        self._seconds = time.perf_counter()

    def elapsed_time(self, end_event: Event) -> float:
        return 1e3 * (end_event._seconds - self._seconds)

    def query(self) -> bool:
        return True

    synchronize = wait = _nothing


class Stream:
    """All work is in one queue."""

    __init__ = wait_stream = wait_event = _nothing
    synchronize = _synchronize


def _seed(seed: int) -> None:
    torch.default_generator.manual_seed(int(seed))


_OF_TORCH_CUDA: dict[str, Any] = {
    "is_available": lambda: False,
    "device_count": lambda: 1,
    "current_device _exchange_device _maybe_exchange_device": lambda *_: 0,
    "_lazy_init init set_device reset_peak_memory_stats": _nothing,
    "synchronize": _synchronize,
    "is_bf16_supported": lambda *_, **__: True,
    "get_device_name": lambda device=None: "samebits",
    "get_device_capability": lambda device=None: (8, 0),
    "get_device_properties": lambda device=None: types.SimpleNamespace(
        name="samebits", major=8, minor=0, total_memory=_MEMORY_BYTES, multi_processor_count=1
    ),
    "mem_get_info": lambda device=None: (_MEMORY_BYTES, _MEMORY_BYTES),
    "memory_summary": lambda *_, **__: "",
    "initial_seed": torch.initial_seed,
    "manual_seed manual_seed_all": _seed,
    "get_rng_state": lambda device=None: torch.get_rng_state(),
    "get_rng_state_all": lambda: [torch.get_rng_state()],
    "set_rng_state": lambda new_state, device=None: torch.set_rng_state(new_state),
    "set_rng_state_all": lambda new_states: [*map(torch.set_rng_state, new_states[:1])],
    "current_stream default_stream": lambda device=None: Stream(),
    "stream": lambda stream: contextlib.nullcontext(),
}


@contextlib.contextmanager
def redirected() -> Iterator[None]:
    changes = [
        patched(torch.autocast, "__init__", _autocast),
        patched(torch.autocast, "__enter__", _enter_autocast),
        patched(torch.autocast, "__exit__", _exit_autocast),
        patched(torch.amp.autocast_mode, "_cast", _cast),
        patched(torch.GradScaler, "__init__", _scaler),
        replaced_by(Tensor, "pin_memory", lambda x, device=None: x.clone()),
        replaced_by(Tensor, "record_stream", _nothing),
        replaced_by(torch.accelerator, "is_available", lambda: False),
        replaced_by(torch.accelerator, "current_accelerator", _nothing),
        replaced_by(torch.accelerator, "synchronize", _synchronize),
        set_to(torch.cuda, "default_generators", (torch.default_generator,)),
        set_to(torch, "Generator", Generator),
        set_to(torch.cuda, "Event", Event),
        set_to(torch.cuda, "Stream", Stream),
    ]
    for names, f in _OF_TORCH_CUDA.items():
        changes += [replaced_by(torch.cuda, name, f) for name in names.split()]
    for name in ("range_push", "range_pop", "mark"):
        changes += [replaced_by(torch.cuda.nvtx, name, _nothing)]
    for name in (f"{kind}Tensor" for kind in _KINDS.split()):
        changes += [set_to(torch.cuda, name, getattr(torch, name))]
    with contextlib.ExitStack() as undo:
        for change in changes:
            undo.enter_context(change)
        yield
