"""The ways to a tensor's memory that pass no operator. A device must hear of each."""

from __future__ import annotations

import contextlib
import importlib.machinery
import sys
import types
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.utils.dlpack

from ._memory import current
from ._patches import Original, patched


_SAVES = "save save_to_buffer _save_for_mobile _save_to_buffer_for_mobile"


def _unwrapped(x: Any) -> Any:
    """Within `torch.func`'s transforms, a tensor only wraps the one that has the memory."""
    while isinstance(x, torch.Tensor) and torch._C._functorch.is_functorch_wrapped_tensor(x):
        x = torch._C._functorch.get_unwrapped(x)
    return x


def _has_memory(x: Any) -> bool:
    with torch._C.DisableTorchFunction():
        return isinstance(x, torch.Tensor) and torch._C._has_storage(x) and x.is_cpu


def _after(action: str) -> Callable[..., Any]:
    """A wrapper that first applies that method of the memory to each tensor."""

    def wrapper(original: Original, *args: Any, **kwargs: Any) -> Any:
        with torch._C.DisableTorchFunction():
            for x in filter(_has_memory, map(_unwrapped, args)):
                getattr(current.get(), action)(x)
        return original(*args, **kwargs)

    return wrapper


def _to_list(original: Original, x: torch.Tensor) -> Any:
    return _after("fetch")(original, x.resolve_conj().resolve_neg())


def _to_numpy(original: Original, x: torch.Tensor, *, force: bool = False) -> Any:
    x = x.detach().resolve_conj().resolve_neg() if force else x
    if not _has_memory(x):
        return original(x, force=force)
    take_back = current.get().lend(x)
    try:
        array = original(x)
    except BaseException:
        take_back()
        raise
    weakref.finalize(array, take_back).atexit = False
    return array


def _from_storage(original: Original, *args: Any, **kwargs: Any) -> Any:
    """safetensors makes tensors of storages that nobody else holds."""
    if args and isinstance(args[0], torch.UntypedStorage):
        current.get().note_private(args[0])
    return original(*args, **kwargs)


def _loading(original: Original, map_location: Any) -> Any:
    """So does `torch.load`."""
    restore = original(map_location)
    return lambda storage, location: _from_storage(restore, storage, location)


def _on_host(original: Original, *args: Any, **kwargs: Any) -> Any:
    """For C++ code that reads whatever tensors it can reach."""
    memory = current.get()
    with memory.on_host():
        memory.release()
        return original(*args, **kwargs)


def _takes_tensors(module: Any) -> bool:
    """Whether it is a C++ extension of PyTorch. pybind11 puts its signatures in the docstrings."""
    names = getattr(module, "__dict__", {})
    return (
        isinstance(names.get("__loader__"), importlib.machinery.ExtensionFileLoader)
        and names["__name__"].partition(".")[0] not in ("torch", "functorch")
        and any(
            isinstance(f, types.BuiltinFunctionType) and ": torch.Tensor" in (f.__doc__ or "")
            for f in names.values()
        )
    )


def _note_extension(module: Any) -> None:
    if _takes_tensors(module) and current.get().stay_on_host():
        warnings.warn(f"{module.__name__} reads tensors' memory, so samebits computes on the host")


def _load_extension(original: Original, loader: Any, module: Any) -> None:
    original(loader, module)
    _note_extension(module)


def note_extensions() -> None:
    for module in list(sys.modules.values()):
        if type(module) is types.ModuleType:
            _note_extension(module)


@contextlib.contextmanager
def watched() -> Iterator[None]:
    wrappers: list[tuple[Any, str, Any]] = [
        (torch.Tensor, "tolist", _to_list),
        (torch.Tensor, "numpy", _to_numpy),
        (torch.Tensor, "data_ptr const_data_ptr untyped_storage", _after("hand_over")),
        (torch.Tensor, "apply_ map_ map2_", _after("hand_over")),
        (torch.Tensor, "__dlpack__ share_memory_", _after("share")),
        (torch, "to_dlpack", _after("share")),
        (torch.utils.dlpack, "to_dlpack", _after("share")),
        (torch, "asarray", _from_storage),
        (torch.serialization, "_get_restore_location", _loading),
        (getattr(torch._C, "ScriptModule", None), _SAVES, _on_host),
        (getattr(torch._C, "ScriptFunction", None), _SAVES, _on_host),
        (importlib.machinery.ExtensionFileLoader, "exec_module", _load_extension),
    ]
    with contextlib.ExitStack() as undo:
        for owner, names, wrapper in wrappers:
            for name in names.split():
                if hasattr(owner, name):
                    undo.enter_context(patched(owner, name, wrapper))
        yield
