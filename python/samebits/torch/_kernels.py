"""Takes the place of PyTorch's kernels, for all threads.

Autograd, autocast, views and the operators that PyTorch composes of others all lie above the
kernels, and so stay as they are.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ._formulas import unsupported
from ._memory import current
from ._operators import leaves, operator_for
from ._patches import Shared, patched, switched_off, variable_set
from ._rules import RULES

Kernel = Callable[..., Any]
has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
_COMPOSITE = "CompositeImplicitAutograd", "CompositeExplicitAutograd"

#: They allocate, make views or look at shapes, and touch no value.
_LEFT_TO_PYTORCH = frozenset(
    """
    _efficientzerotensor _fused_sdp_choice _make_dep_token _reshape_alias as_strided empty
    empty_strided from_file is_set_to resize_ set_ unfold view view_as_complex view_as_real

    _coalesced_ _indices _nnz _sparse_coo_tensor_with_dims _sparse_coo_tensor_with_dims_and_tensors
    _values dense_dim is_coalesced sparse_dim detach
    """.split()
)

#: PyTorch composes them of other operators, but reads their lengths or places from memory.
_READERS_OF_INTEGERS = frozenset(
    f"aten::{name}"
    for name in """_pack_padded_sequence _pad_packed_sequence ctc_loss.Tensor gru.data lstm.data
    rnn_relu.data rnn_tanh.data tensor_split.tensor_indices_or_sections""".split()
)

#: The kinds of tensor that have kernels of their own.
_OTHER_KINDS = {
    "SparseCPU": "sparse tensors",
    "SparseCsrCPU": "sparse tensors",
    "QuantizedCPU": "quantized tensors",
    "MkldnnCPU": "oneDNN's tensors",
    "NestedTensorCPU": "nested tensors",
    "CUDA": "tensors that went to a GPU before it was enabled; leave them on the CPU until then",
}

#: The switches of the paths on which PyTorch fuses operators into kernels of its own.
_SHORTCUTS = [
    (torch._C._get_mkldnn_enabled, torch._C._set_mkldnn_enabled),
    (torch.backends.mha.get_fastpath_enabled, torch.backends.mha.set_fastpath_enabled),
    (torch._C._jit_can_fuse_on_cpu, torch._C._jit_override_can_fuse_on_cpu),
    (torch._C._jit_texpr_fuser_enabled, torch._C._jit_set_texpr_fuser_enabled),
]


@contextlib.contextmanager
def registered(namespace: str, kernels: list[tuple[str, str, Kernel]]) -> Iterator[None]:
    """Within it, each kernel serves the operator of that name, under that dispatch key."""
    library = torch._C._dispatch_library("IMPL", namespace, "")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for name, key, kernel in kernels:
                library.impl(name, torch._C._dispatch_key_parse(key), kernel, False)
        yield
    finally:
        library.reset()


def names_in(namespace: str) -> list[str]:
    return [x for x in torch._C._dispatch_get_all_op_names() if x.startswith(f"{namespace}::")]


def overload_named(name: str) -> Any:
    namespace, _, rest = name.partition("::")
    base, _, overload = rest.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), base), overload or "default")


def refusal(name: str, reason: str) -> Kernel:
    def refuse(*args: Any, **kwargs: Any) -> None:
        raise unsupported(f"{name}: {reason}")

    return refuse


def _lacking(name: str) -> Kernel:
    return refusal(name, "samebits lacks this operator, and PyTorch's bits depend on the machine")


def _keys_above(name: str) -> list[str]:
    """Where to stand in front of a kernel for all devices. Autograd may look inside of that."""
    return ["CPU", "AutogradCPU"] if has_kernel(name, _COMPOSITE[0]) else ["CPU"]


def _composite(name: str, args: Any, kwargs: Any) -> Any:
    """Calls the kernel for all devices, to which any key without one of its own leads."""
    keys = torch._C.DispatchKeySet(torch._C.DispatchKey.IPU)
    return overload_named(name).redispatch(keys, *args, **kwargs)


def _tensors_among(args: Any, kwargs: Any) -> list[torch.Tensor]:
    found = leaves([args, list(kwargs.values())])
    return [x for x in found if isinstance(x, torch.Tensor) and torch._C._has_storage(x)]


def _fetching(name: str) -> Kernel:
    def run(*args: Any, **kwargs: Any) -> Any:
        for x in _tensors_among(args, kwargs):
            if not x.is_floating_point() and x.dim() < 2:
                current.get().fetch(x)
        return _composite(name, args, kwargs)

    return run


def _on_host(name: str) -> Kernel:
    """Another library's kernel for all devices may read any memory, as a codec does."""

    def run(*args: Any, **kwargs: Any) -> Any:
        with current.get().on_host_with(_tensors_among(args, kwargs)):
            return _composite(name, args, kwargs)

    return run


def _kernels_for(name: str) -> Iterator[tuple[str, Kernel]]:
    """A rule that names an overload takes it even if PyTorch composes that of other operators."""
    base, _, overload = name.removeprefix("aten::").partition(".")
    if base in _LEFT_TO_PYTORCH:
        return
    if name in _READERS_OF_INTEGERS:
        yield from ((key, _fetching(name)) for key in _keys_above(name))
        return
    functional = base if base.endswith("__") else base.removesuffix("_")
    rule = RULES.get(f"{base}.{overload or 'default'}")
    if rule or has_kernel(name, "CPU"):
        rule = rule or RULES.get(functional)
        kernel: Any = operator_for(overload_named(name), rule) if rule else _lacking(name)
        yield "CPU", kernel
        if rule and rule.is_above_autograd:
            yield "AutogradCPU", kernel
    for key, kind in _OTHER_KINDS.items():
        if has_kernel(name, key):
            yield key, refusal(name, f"samebits does not compute with {kind}")


@functools.cache
def _aten_kernels() -> list[tuple[str, str, Kernel]]:
    return [(name, *found) for name in names_in("aten") for found in _kernels_for(name)]


def _foreign_kernels(name: str) -> Iterator[tuple[str, Kernel]]:
    """For another library's operator. One in Python calls other operators, which are ours."""
    namespace, _, rest = name.partition("::")

    def is_compiled(key: str) -> bool:
        return has_kernel(name, key) and f"{namespace}/{rest}/{key}" not in torch.library._impls

    if name in RULES:
        yield "CPU", operator_for(overload_named(name), RULES[name])
    elif is_compiled("CPU"):
        yield "CPU", _lacking(name)
    elif not has_kernel(name, "CPU") and any(map(is_compiled, _COMPOSITE)):
        yield from ((key, _on_host(name)) for key in _keys_above(name))


@contextlib.contextmanager
def _replaced() -> Iterator[None]:
    known: set[str] = set()

    def take_new_operators() -> None:
        names = set(torch._C._dispatch_get_all_op_names()) - known
        known.update(names)
        for namespace, group in itertools.groupby(sorted(names), lambda x: x.partition("::")[0]):
            if namespace not in ("aten", "prims", "c10d"):
                kernels = [(name, *found) for name in group for found in _foreign_kernels(name)]
                undo.enter_context(registered(namespace, kernels))

    # A library may bring operators at any time. Python asks for each by its name, once.
    def look_up(original: Any, namespace: Any, name: str) -> Any:
        found = original(namespace, name)
        if namespace.name not in ("aten", "prims") and f"{namespace.name}::{name}" not in known:
            take_new_operators()
        return found

    with contextlib.ExitStack() as undo:
        undo.enter_context(registered("aten", _aten_kernels()))
        take_new_operators()
        undo.enter_context(patched(torch._ops._OpNamespace, "__getattr__", look_up))
        for is_on, turn in _SHORTCUTS:
            undo.enter_context(switched_off(is_on, turn))
        # Otherwise transformers downloads compiled kernels for the device that it is told of.
        undo.enter_context(variable_set("USE_HUB_KERNELS", "NO"))
        yield


replaced = Shared(_replaced)
