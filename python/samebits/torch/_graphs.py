"""A graph of Dynamo's with one signature, as a plan for each of its two passes."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _backends
from .. import _operators as sb
from .._errors import error
from ._formulas import Formula, explained
from ._generators import advance
from ._layouts import Layout
from ._memory import Memory, address_of, current, storage_of
from ._recording import Content, NeedsValues, Recording


@dataclasses.dataclass(frozen=True)
class _View:
    """A view of the tensor with that number. The offset is from that tensor's own."""

    of: int
    layout: Layout
    offset: int
    requires_grad: bool

    def taken_from(self, tensors: Sequence[Tensor]) -> Tensor:
        x, (_, shape, strides) = tensors[self.of], self.layout
        x = x if self.requires_grad or not x.requires_grad else x.detach()
        if self.offset == 0 and Layout.of(x) == self.layout:
            return x
        return x.as_strided(shape, strides, x.storage_offset() + self.offset)


def modes() -> Any:
    return (
        torch.is_grad_enabled(),
        torch.is_autocast_enabled("cpu"),
        torch.get_autocast_dtype("cpu"),
    )


def _like(x: Tensor) -> Layout:
    layout = Layout.of(x)
    return layout if layout.is_dense() else Layout.dense(x.dtype, x.shape)


def _unpacked(packed: tuple[Tensor, int]) -> Tensor:
    if packed[0]._version != packed[1]:
        raise NeedsValues("it changes a tensor that the backward pass needs")
    return packed[0]


class PlannedGraph:
    """The forward plan writes new `buffers`, which are the outputs' storages and the saved ones.

    An output is a view of an input or of a `root`. Autograd sees only the roots, and so it knows
    which outputs share memory.
    """

    def __init__(self, f: Callable[..., Any], inputs: Sequence[Tensor], on: _backends.backend):
        self._on = on
        self._buffers: list[Content] = []
        self._roots: list[_View] = []
        recording = Recording(on)
        # The program's own hooks must not see the placeholders.
        hooks = torch.autograd.graph.saved_tensors_hooks(
            lambda x: (x.detach(), x._version), _unpacked
        )
        with current.recording(recording), hooks:
            self._record(recording, f, inputs)

    def _record(
        self, recording: Recording, f: Callable[..., Any], inputs: Sequence[Tensor]
    ) -> None:
        xs = [recording.placeholder(Layout.of(x)).requires_grad_(x.requires_grad) for x in inputs]
        given = [recording.content_of(x) for x in xs]
        modes_before = modes()
        outputs = f(xs)
        if modes() != modes_before:
            raise NeedsValues("it leaves autograd or autocast switched")
        if any(Layout.of(x) != Layout.of(y) or x.storage_offset() for x, y in zip(xs, inputs)):
            raise NeedsValues("it reshapes an input in place")

        now = [recording.content_of(x) for x in xs]
        self.written = [i for i in range(len(xs)) if now[i] is not given[i]]
        self._versioned = [i for i in self.written if xs[i].is_inference() or xs[i]._version]
        updates = [(recording.read(xs[i]), Layout.of(xs[i])) for i in self.written]
        roots: list[Tensor] = []
        self._outputs = [self._output(y, outputs, xs, roots) for y in outputs]
        for y in roots:
            buffer = self._buffer_for(recording.content_of(y))
            self._roots.append(_View(buffer, Layout.of(y), y.storage_offset(), y.requires_grad))
        self._draws = recording.draws

        # For each parameter of a plan, its place among the tensors that the pass has at hand.
        self._sources: dict[int, tuple[str, Any]] = {0: ("key", 0), 1: ("key", 1)}
        self._sources |= {2 + i: ("inputs", i) for i in range(len(xs))}
        self.has_gradient = any(y.requires_grad for y in roots)
        if self.has_gradient:
            self._record_backward(recording, xs, roots)
        self._constants = recording.constants
        self._sources |= {number: ("constants", number) for number in self._constants}

        self._layouts = [content.layout for content in self._buffers]
        self._forward = recording.formula([(y.value, y.layout) for y in self._buffers] + updates)
        if self._forward:
            self._forward.plan(self._on)

    def _output(self, y: Any, outputs: Sequence[Any], xs: list[Tensor], roots: list[Tensor]) -> Any:
        if not isinstance(y, Tensor):
            return y
        storage = storage_of(y)
        number = next((i for i, x in enumerate(xs) if storage_of(x) is storage), None)
        if number is None:
            others = (x for x in outputs if isinstance(x, Tensor) and x is not y)
            is_shared = y._base is not None and any(storage_of(x) is storage for x in others)
            base = y._base if is_shared else y
            if all(base is not root for root in roots):
                roots.append(base)
            number = len(xs) + next(i for i, root in enumerate(roots) if root is base)
        base = (xs + roots)[number]
        if y.dtype != base.dtype or y.is_conj() or y.is_neg():
            raise NeedsValues("it returns a view with another dtype or sign")
        if y.requires_grad and y is not base and y._base is not base:
            raise NeedsValues("it returns an input with another gradient")
        return _View(
            number, Layout.of(y), y.storage_offset() - base.storage_offset(), y.requires_grad
        )

    def _buffer_for(self, content: Content) -> int:
        if content not in self._buffers:
            self._buffers.append(content)
        return self._buffers.index(content)

    def _record_backward(self, recording: Recording, xs: list[Tensor], roots: list[Tensor]) -> None:
        inputs = {recording.content_of(x): i for i, x in enumerate(xs)}
        earlier = set(recording.contents.values())

        @functools.cache
        def saved(content: Content) -> Content:
            if content not in earlier:
                return content
            where = ("inputs", inputs[content]) if content in inputs else ("saved", content)
            self._sources[len(recording.parameters)] = where
            return Content(recording.declare(content.layout), content.layout)

        recording.substitute = lambda content: saved(content) if content in earlier else content
        self._tangents = {i: _like(y) for i, y in enumerate(roots) if y.requires_grad}
        tangents = []
        for i, layout in self._tangents.items():
            self._sources[len(recording.parameters)] = "tangents", i
            tangents.append(recording.placeholder(layout))
        wanted = [i for i, x in enumerate(xs) if x.requires_grad]
        with torch.autocast("cpu", enabled=False):
            found = torch.autograd.grad(
                [roots[i] for i in self._tangents],
                [xs[i] for i in wanted],
                tangents,
                allow_unused=True,
            )
        if recording.draws != self._draws or any(
            recording.contents[storage_of(x)] not in inputs for x in xs
        ):
            raise NeedsValues("its backward pass draws random numbers, or changes an input")

        gradients = {
            i: g.resolve_conj().resolve_neg() for i, g in zip(wanted, found) if g is not None
        }
        self._gradients = {i: _like(xs[i]) for i in gradients}
        results = [(recording.read(g), self._gradients[i]) for i, g in gradients.items()]
        self._backward = recording.formula(results)
        self._backward_plans: dict[tuple[bool, ...], Formula] = {}
        self._parameters = recording.parameters
        self._kept = []
        for number in self._backward.reads if self._backward else ():
            kind, what = self._sources.get(number, ("constants", number))
            if kind == "saved":
                self._sources[number] = "buffers", self._buffer_for(what)
            if kind in ("saved", "inputs"):
                self._kept.append(self._sources[number])

    def __call__(self, memory: Memory, inputs: Sequence[Tensor]) -> list[Any]:
        if self.has_gradient:
            roots = _Function.apply(self, memory, *inputs)
        else:
            roots = self.forward(memory, inputs)[0]
        tensors = [*inputs, *roots]
        return [y.taken_from(tensors) if isinstance(y, _View) else y for y in self._outputs]

    def forward(self, memory: Memory, inputs: Sequence[Tensor]) -> tuple[list[Tensor], Any]:
        """The roots, and all the tensors of the pass."""
        buffers = [layout.empty() for layout in self._layouts]
        key = advance(torch.default_generator, self._draws) if self._draws else ()
        at_hand = {
            "key": [torch.tensor(n, device="cpu") for n in key],
            "inputs": inputs,
            "buffers": buffers,
        }
        self._run(memory, self._forward, buffers + [inputs[i] for i in self.written], at_hand)
        torch.autograd.graph.increment_version([inputs[i] for i in self._versioned])
        return [_alias(buffers[root.of], root) for root in self._roots], at_hand

    def kept(self, at_hand: Any) -> list[Tensor]:
        return [at_hand[kind][i] for kind, i in self._kept]

    def backward(self, memory: Memory, kept: Sequence[Tensor], given: Sequence[Any]) -> Any:
        """The gradients, by the numbers of the inputs."""
        at_hand: Any = {"inputs": {}, "buffers": {}, "tangents": {}}
        for (kind, i), x in zip(self._kept, kept):
            at_hand[kind][i] = x
        for i, layout in self._tangents.items():
            if (g := given[i]) is not None:
                is_fit = Layout.of(g) == layout and not (
                    g.is_conj() or g.is_neg() or g._is_zerotensor()
                )
                at_hand["tangents"][i] = g if is_fit else layout.empty().copy_(g)
        gradients = {i: layout.empty() for i, layout in self._gradients.items()}
        if self._backward:
            self._run(memory, self._backward_plan(given), list(gradients.values()), at_hand)
        return gradients

    def _backward_plan(self, given: Sequence[Any]) -> Formula:
        """The gradient of an output that the loss does not use is a constant zero."""
        assert self._backward
        key = tuple(g is None for g in given)
        if key not in self._backward_plans:
            values = []
            for number in self._backward.reads:
                (kind, i), x = self._sources[number], self._parameters[number][0]
                values.append(sb.zeros(x.shape, x.dtype) if kind == "tangents" and key[i] else x)
            results = zip(self._backward.applied(values), self._backward.outputs)
            plan = Formula(self._parameters, list(results))
            plan.plan(self._on)
            self._backward_plans[key] = plan
        return self._backward_plans[key]

    def _run(self, memory: Memory, plan: Formula | None, outs: list[Tensor], at_hand: Any) -> None:
        if plan:
            at_hand["constants"] = self._constants
            inputs = [at_hand[kind][i] for kind, i in map(self._sources.__getitem__, plan.reads)]
            try:
                with current.visiting(memory):
                    memory.run(plan, [y for y in outs if y.numel()], inputs)
            except error as fault:
                raise explained(fault, "a compiled graph") from None


def _alias(buffer: Tensor, root: _View) -> Tensor:
    """It shares the buffer's memory and its count of changes, but is no view to autograd."""
    dtype, shape, strides = root.layout
    y = buffer.detach()
    y.data = torch.empty(0, dtype=dtype, device="cpu").set_(
        storage_of(buffer), root.offset, shape, strides
    )
    return y


def overlap(inputs: Sequence[Tensor], written: Sequence[int]) -> bool:
    """Whether one of the `written` inputs shares memory with another input."""
    starts = [address_of(x) for x in inputs]
    stops = [at + Layout.of(x).span() * x.element_size() for at, x in zip(starts, inputs)]
    changed, reach, changed_reach = set(written), 0, 0
    for i in sorted(range(len(inputs)), key=starts.__getitem__):
        if starts[i] < (reach if i in changed else changed_reach):
            return True
        reach = max(reach, stops[i])
        changed_reach = max(changed_reach, stops[i] * (i in changed))
    return False


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, graph: PlannedGraph, memory: Memory, *inputs: Tensor) -> Any:
        roots, at_hand = graph.forward(memory, inputs)
        context.graph, context.memory = graph, memory
        context.save_for_backward(*graph.kept(at_hand))
        context.set_materialize_grads(False)
        context.mark_non_differentiable(
            *(y for y, root in zip(roots, graph._roots) if not root.requires_grad)
        )
        return tuple(roots)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *given: Any) -> Any:
        gradients = context.graph.backward(context.memory, context.saved_tensors, given)
        return None, None, *map(gradients.get, range(len(context.needs_input_grad) - 2))
