"""Which tensors a program takes to be on `cuda`.

All tensors are the CPU's. But a move between the host and `cuda` is a copy, and programs count on
that: to keep their best weights, or to change a batch and not the data set.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ._kernels import Kernel, overload_named, registered
from ._layouts import Layout, channels_last
from ._memory import placed, storage_of
from ._patches import Original, patched, set_to


CPU = torch.device("cpu")
_FACTORIES = "empty.memory_format empty_strided tril_indices triu_indices _efficientzerotensor"


def is_cuda(device: Any) -> bool:
    return type(device) is int or str(device).partition(":")[0] == "cuda"


def _is_placed(x: Tensor) -> bool:
    return torch._C._has_storage(x) and storage_of(x) in placed


def _place(x: Tensor) -> Tensor:
    if torch._C._has_storage(x):
        placed.add(storage_of(x))
    return x


def _factory(name: str) -> Kernel:
    overload = overload_named(f"aten::{name}")
    return lambda *args, **kwargs: _place(overload(*args, **kwargs | {"device": CPU}))


def _unpinned(shape: Any, *, memory_format: Any = None, dtype: Any = None, **_: Any) -> Tensor:
    """`empty`. Pinned memory would need CUDA's driver."""
    is_last = memory_format in (torch.channels_last, torch.channels_last_3d)
    order = channels_last(len(shape)) if is_last else []
    return Layout.dense(dtype or torch.get_default_dtype(), shape, order).empty()


def _conversion(name: str) -> Kernel:
    """`x.to("cuda")` is a copy, unless x is there already, or autograd would lose a leaf by it."""
    overload = overload_named(f"aten::{name}")
    names = [argument.name for argument in overload._schema.arguments]

    def convert(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        options = dict(zip(names[1:], args)) | kwargs
        if not is_cuda(options.get("device")):
            return overload.decompose(x, **options)
        copies = options.get("copy", False) or not (x.requires_grad or _is_placed(x))
        return _place(overload.decompose(x, **options | {"device": CPU, "copy": copies}))

    return convert


def _to_host(original: Original, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Not all that is on `cuda` is listed, so it copies whatever is not surely the host's."""
    y = original(x, *args, **kwargs)
    if not placed or not torch._C._has_storage(y):
        return y
    is_host_s = (x.requires_grad and x.is_leaf) or not storage_of(y).resizable()
    y = x.clone() if y is x and (_is_placed(x) or not is_host_s) else y
    placed.discard(storage_of(y))
    return y


def _to(original: Original, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """A tensor's own device is the object `CPU`. Any other "cpu" means the host."""
    device = args[0] if args else kwargs.get("device")
    if isinstance(device, (str, torch.device)) and device is not CPU and str(device) == "cpu":
        return _to_host(original, x, *args, **kwargs)
    return _moved(original, x, *args, **kwargs)


def _device_of(x: Tensor) -> torch.device:
    device = torch._C.TensorBase.device.__get__(x)
    return CPU if device == CPU else device


def _with_named_device(original: Original, *args: Any, **kwargs: Any) -> Any:
    """A build of PyTorch without CUDA takes no number for a device."""
    if args and type(args[0]) is int:
        args = "cuda", *args[1:]
    if type(kwargs.get("device")) is int:
        kwargs["device"] = "cuda"
    return original(*args, **kwargs)


def _moved(original: Original, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return _with_named_device(functools.partial(original, x), *args, **kwargs)


def _restore(original: Original, storage: Any, location: str) -> Any:
    return original(storage, "cpu" if is_cuda(location) else location)


def fake_tensor(
    original: Original, cls: Any, mode: Any, x: Any, device: Any, *args: Any, **kwargs: Any
) -> Any:
    """Dynamo's stand-ins must be where the real tensors will be."""
    return original(cls, mode, x, CPU if is_cuda(device) else device, *args, **kwargs)


@contextlib.contextmanager
def followed() -> Iterator[None]:
    kernels = [(name, "CUDA", _factory(name)) for name in _FACTORIES.split()]
    kernels += [("empty.memory_format", "CPU", _unpinned)]
    for name in ("to.device", "to.dtype_layout"):
        kernels += [(name, key, _conversion(name)) for key in ("CPU", "CUDA", "AutogradCPU")]
    with (
        registered("aten", kernels),
        patched(Tensor, "cpu", _to_host),
        patched(Tensor, "cuda", _moved),
        patched(Tensor, "to", _to),
        set_to(Tensor, "device", property(_device_of)),
        patched(torch._C._nn, "_parse_to", _with_named_device),
        patched(torch.serialization, "default_restore_location", _restore),
    ):
        try:
            yield
        finally:
            placed.clear()
