"""A program that asks for `cuda` gets tensors of PyTorch's CPU, which our backend computes.

CUDA counts as absent on every machine, so that no library takes another path where there is one.
"""

from __future__ import annotations

import contextlib
import functools
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Generator as _Generator
from torch import Tensor

from ._kernels import Kernel, overload_named, registered
from ._memory import current, storage_of
from ._patches import patched, replaced_by, set_to

Original = Callable[..., Any]

_CPU = torch.device("cpu")
_FACTORIES = "empty.memory_format empty_strided tril_indices triu_indices _efficientzerotensor"

#: What the program has put on `cuda`. Results of operators are not listed.
_placed = weakref.WeakSet[torch.UntypedStorage]()


def is_cuda(device: Any) -> bool:
    return type(device) is int or str(device).partition(":")[0] == "cuda"


def _place(x: Tensor) -> Tensor:
    if torch._C._has_storage(x):
        _placed.add(storage_of(x))
    return x


def _factory(name: str) -> Kernel:
    overload = overload_named(f"aten::{name}")
    return lambda *args, **kwargs: _place(overload(*args, **kwargs | {"device": _CPU}))


def _conversion(name: str) -> Kernel:
    """`x.to("cuda")` is a copy, unless x is there already."""
    overload = overload_named(f"aten::{name}")
    names = [argument.name for argument in overload._schema.arguments]

    def convert(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        options = dict(zip(names[1:], args)) | kwargs
        if not is_cuda(options.get("device")):
            return overload.decompose(x, **options)
        is_there = torch._C._has_storage(x) and storage_of(x) in _placed
        options |= {"device": _CPU, "copy": options.get("copy", False) or not is_there}
        return _place(overload.decompose(x, **options))

    return convert


def _to_cpu(original: Original, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """A program that uses `cuda` counts on a copy, as when it keeps its best weights."""
    y = original(x, *args, **kwargs)
    return x.clone() if y is x and _placed else y


def _to(original: Original, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """The word "cpu" means the host. A `torch.device` may have come from a tensor on `cuda`."""
    device = args[0] if args else kwargs.get("device")
    if isinstance(device, str) and device == "cpu":
        return _to_cpu(original, x, *args, **kwargs)
    return _with_named_device(functools.partial(original, x), *args, **kwargs)


def _with_named_device(original: Original, *args: Any, **kwargs: Any) -> Any:
    """A build of PyTorch without CUDA takes no number for a device."""
    if args and type(args[0]) is int:
        args = "cuda", *args[1:]
    if type(kwargs.get("device")) is int:
        kwargs["device"] = "cuda"
    return original(*args, **kwargs)


def _autocast(
    original: Original, self: Any, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any
) -> None:
    if device_type == "cuda":
        device_type, dtype = "cpu", dtype or torch.get_autocast_dtype("cuda")
    original(self, device_type, dtype, *args, **kwargs)


def _scaler(original: Original, self: Any, device: str = "cuda", *args: Any, **kwargs: Any) -> None:
    original(self, "cpu" if is_cuda(device) else device, *args, **kwargs)


def _restore(original: Original, storage: Any, location: str) -> Any:
    return original(storage, "cpu" if is_cuda(location) else location)


def fake_tensor(
    original: Original, cls: Any, mode: Any, x: Any, device: Any, *args: Any, **kwargs: Any
) -> Any:
    """Dynamo's stand-ins must be where the real tensors will be."""
    return original(cls, mode, x, _CPU if is_cuda(device) else device, *args, **kwargs)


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
    "get_device_name": lambda device=None: repr(current.get().on),
    "manual_seed manual_seed_all": _seed,
    "get_rng_state": lambda device=None: torch.get_rng_state(),
    "get_rng_state_all": lambda: [torch.get_rng_state()],
    "set_rng_state": lambda new_state, device=None: torch.set_rng_state(new_state),
    "set_rng_state_all": lambda new_states: torch.set_rng_state(new_states[0]),
    "current_stream default_stream": lambda device=None: Stream(),
    "stream": lambda stream: contextlib.nullcontext(),
}


@contextlib.contextmanager
def redirected() -> Iterator[None]:
    kernels = [(name, "CUDA", _factory(name)) for name in _FACTORIES.split()]
    for name in ("to.device", "to.dtype_layout"):
        kernels += [(name, key, _conversion(name)) for key in ("CPU", "AutogradCPU")]
    changes = [
        registered("aten", kernels),
        patched(Tensor, "cpu", _to_cpu),
        patched(Tensor, "to", _to),
        patched(torch._C._nn, "_parse_to", _with_named_device),
        patched(torch.autocast, "__init__", _autocast),
        patched(torch.GradScaler, "__init__", _scaler),
        patched(torch.serialization, "default_restore_location", _restore),
        replaced_by(Tensor, "pin_memory", lambda x, device=None: x.clone()),
        replaced_by(Tensor, "record_stream", _nothing),
        replaced_by(torch.accelerator, "is_available", lambda: False),
        replaced_by(torch.accelerator, "current_accelerator", _nothing),
        set_to(torch, "Generator", Generator),
        set_to(torch.cuda, "Event", Event),
        set_to(torch.cuda, "Stream", Stream),
    ]
    for names, f in _OF_TORCH_CUDA.items():
        changes += [replaced_by(torch.cuda, name, f) for name in names.split()]
    with contextlib.ExitStack() as undo:
        undo.callback(_placed.clear)
        for change in changes:
            undo.enter_context(change)
        yield
