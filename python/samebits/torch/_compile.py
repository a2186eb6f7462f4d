"""`torch.compile`. Dynamo finds the graphs, and we plan each of them whole.

A graph that cannot be planned runs an operator at a time, with the same bits.
"""

from __future__ import annotations

import contextlib
import functools
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from .. import _backends
from . import _kernels, _placement
from ._formulas import unsupported
from ._graphs import PlannedGraph, modes, overlap
from ._layouts import Layout
from ._memory import Memory, current, memory_for
from ._patches import patched, set_to
from ._recording import NeedsValues
from ._rules.products import precision


#: So many signatures of a graph are planned at first sight, and any others at the second.
_FIRST_SIGNATURES = 8
_MOST_SIGNATURES = 64

_log = logging.getLogger("samebits.torch")


def _signature(x: Any) -> Any:
    if not isinstance(x, Tensor):
        return type(x), repr(x)
    is_plain = type(x) in (Tensor, torch.nn.Parameter) and x.is_cpu and torch._C._has_storage(x)
    return is_plain and not (x.is_conj() or x.is_neg()) and (*Layout.of(x), x.requires_grad)


def _is_opaque(target: Any) -> bool:
    """A custom operator may keep state or leave PyTorch, and `torch.func` wraps the tensors."""
    if isinstance(target, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
        return not str(target).startswith("aten.")
    return "_functorch" in str(getattr(target, "__module__", ""))


def _checkpointed(f: Any, *args: Any, preserve_rng_state: bool = True, **_: Any) -> Any:
    """Dynamo's own node counts on a compiler to repeat the random numbers."""
    watched = [x for x in args if getattr(x, "requires_grad", False)]  # Buffers may change.
    options = {"use_reentrant": False, "preserve_rng_state": preserve_rng_state}
    return checkpoint(lambda *_: f(*args), *watched, **options)


class CompiledGraph:
    def __init__(self, module: torch.fx.GraphModule) -> None:
        self._module = module
        self._plans: dict[Any, PlannedGraph | str | None] = {}
        self._is_opaque = False
        for part in (x for x in module.modules() if isinstance(x, torch.fx.GraphModule)):
            for node in part.graph.nodes:
                self._is_opaque |= _is_opaque(node.target)
                if str(node.target) == "tag_activation_checkpoint":
                    node.target = _checkpointed
                    part.recompile()

    def __call__(self, *args: Any) -> Any:
        memory = current.shared or memory_for(_backends.best_backend())
        held = dict(self._module.named_parameters()) | dict(self._module.named_buffers())
        inputs = [*held.values(), *(x for x in args if isinstance(x, Tensor))]
        plan = self._plan_for(memory, args, held, inputs)
        if isinstance(plan, PlannedGraph):
            if not (plan.written and overlap(inputs, plan.written)):
                return plan(memory, inputs)
            plan = "it changes an input that shares memory with another"

        with _kernels.replaced:
            outputs = self._module(*args)
        if not current.shared and any(getattr(y, "grad_fn", None) for y in outputs):
            raise unsupported(f"this graph has gradients only within enabled(), since {plan}")
        return outputs

    def _plan_for(
        self, memory: Memory, args: Sequence[Any], held: dict[str, Any], inputs: Sequence[Tensor]
    ) -> PlannedGraph | str:
        """The plan, or why there is none."""
        layouts = tuple(map(_signature, (*held.values(), *args)))
        if self._is_opaque or not all(layouts) or memory.is_away:
            return "it has a custom operator, a transform, or a tensor that is not a plain one"
        key = memory.on, layouts, modes(), precision(), torch.get_default_dtype()
        is_due = key in self._plans or len(self._plans) < _FIRST_SIGNATURES or not current.shared
        plan = self._plans.pop(key, None)
        if plan is None and is_due:
            plan = self._planned(memory, args, held, inputs)
        self._plans[key] = plan
        if len(self._plans) > _MOST_SIGNATURES:
            self._plans.pop(next(iter(self._plans)), None)
        return plan or "its shapes are new"

    def _planned(
        self, memory: Memory, args: Sequence[Any], held: dict[str, Any], inputs: Sequence[Tensor]
    ) -> PlannedGraph | str:
        def run(tensors: Sequence[Tensor]) -> Any:
            rest = iter(tensors)
            state = dict(zip(held, rest))
            given = tuple(next(rest) if isinstance(x, Tensor) else x for x in args)
            return torch.func.functional_call(self._module, state, given)

        has_grad, has_autocast, dtype = modes()
        try:
            with _kernels.replaced:
                return PlannedGraph(run, inputs, memory.on)
        except (NeedsValues, RuntimeError) as reason:  # A real error is met again, with real data.
            _log.info("a graph runs an operator at a time: %s", reason)
            return str(reason)
        finally:
            torch.set_grad_enabled(has_grad)
            torch.set_autocast_enabled("cpu", has_autocast)
            torch.set_autocast_dtype("cpu", dtype)


@functools.cache
def _keep_dynamo_out() -> None:
    import torch._dynamo.trace_rules

    torch._dynamo.trace_rules.add("samebits")


def backend(module: torch.fx.GraphModule, examples: Any, **options: Any) -> Callable[..., Any]:
    """The package's entry point for `torch.compile(backend="samebits")`."""
    _keep_dynamo_out()
    return CompiledGraph(module)


@contextlib.contextmanager
def redirected() -> Iterator[None]:
    """Inductor writes kernels of its own, so we take its graphs, and drop those that it has."""

    @functools.cache
    def prepare() -> None:
        from torch._subclasses.fake_tensor import FakeTensor

        _keep_dynamo_out()
        undo.enter_context(patched(FakeTensor, "__new__", _placement.fake_tensor))

    def compile_(original: Any, *args: Any, **kwargs: Any) -> Any:
        prepare()
        return original(*args, **kwargs)

    def instead_of_inductor(_: Any, module: Any, examples: Any, **options: Any) -> Any:
        undo.callback(torch.compiler.reset)
        return backend(module, examples)

    if "torch._inductor.compile_fx" in sys.modules and _has_inductor_run():
        torch.compiler.reset()
    with contextlib.ExitStack() as undo:
        undo.enter_context(patched(torch, "compile", compile_))
        undo.enter_context(
            set_to(torch._TorchCompileInductorWrapper, "__call__", instead_of_inductor)
        )
        if "torch._dynamo" in sys.modules:
            prepare()
        _forget_functions()
        undo.callback(_forget_functions)
        yield


def _forget_functions() -> None:
    """Dynamo has tables of PyTorch's functions, and a block replaces some of those."""
    if rules := sys.modules.get("torch._dynamo.trace_rules"):
        rules.clear_lru_cache()


def _has_inductor_run() -> bool:
    return bool(torch._dynamo.utils.counters["inductor"])
