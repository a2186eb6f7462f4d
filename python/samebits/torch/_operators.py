"""A rule as a kernel of PyTorch's dispatcher.

The rule is traced once for each signature: the layouts of the tensors, and the other arguments.
Later calls only find that formula, allocate its results and run it.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _operators as sb
from .._errors import error
from ._formulas import Formula, explained, parameter, unsupported
from ._layouts import DTYPES, Layout, elementwise_order, image_order
from ._memory import current, placed, storage_of
from ._rules.table import Call, Rule, dtype_of
from ._rules.values import Complex, cast, widened

Arguments = dict[str, Any]

_MOST_AXES = 8  # of an expression
_MOST_SIGNATURES = 1024  # of one operator
_MOST_VARIANTS = 8  # of one signature, which differ in their scalars

_set_frame_evaluator = torch._C._dynamo.eval_frame.set_eval_frame
_no_torch_function = torch._C.DisableTorchFunction


def leaves(x: Any) -> Iterator[Any]:
    if isinstance(x, (list, tuple)):
        for item in x:
            yield from leaves(item)
    else:
        yield x


def _mapped(f: Callable[[Tensor], Any], x: Any) -> Any:
    if isinstance(x, dict):
        return {name: _mapped(f, item) for name, item in x.items()}
    if isinstance(x, (list, tuple)):
        return [_mapped(f, item) for item in x]
    return f(x) if isinstance(x, Tensor) else x


class Operator:
    """One overload of an operator. It may work in place, or into tensors that it is given."""

    def __init__(self, overload: Any, rule: Rule) -> None:
        schema = overload._schema
        self.overload, self.rule, self.name = overload, rule, overload.name()
        self.outs = [a.name for a in schema.arguments if a.is_out]
        self.is_in_place = not self.outs and any(y.alias_info for y in schema.returns)
        self.returns = len(schema.returns)
        self._positional = [a.name for a in schema.arguments if not a.kwarg_only]
        self._defaults = {a.name: a.default_value for a in schema.arguments}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Neither Dynamo nor a subclass of tensors has any business with what a kernel does.
        evaluator = _set_frame_evaluator(None)
        try:
            with _no_torch_function():
                return self.call(args, kwargs)
        except error as fault:
            raise explained(fault, self.name) from None
        finally:
            _set_frame_evaluator(evaluator)

    def call(self, args: Sequence[Any], kwargs: Arguments) -> Any:
        raise NotImplementedError

    def bound(self, args: Sequence[Any], kwargs: Arguments) -> tuple[list[Any], Arguments]:
        """All the arguments, with their defaults, but for those that take the results."""
        named = self._defaults | dict(zip(self._positional, args)) | kwargs
        for name in self.outs:
            del named[name]
        return [named.pop(name) for name in self._positional if name != "generator"], named

    def destinations(self, args: Sequence[Any], kwargs: Arguments) -> list[Any]:
        return [args[0]] if self.is_in_place else [kwargs[name] for name in self.outs]

    def require_fit(self, result: Layout, given: Layout) -> None:
        if not torch.can_cast(result.dtype, given.dtype):
            raise error(f"result type {result.dtype} can't be cast to the output's {given.dtype}")
        if self.is_in_place and result.shape != given.shape:
            raise error(f"the output has shape {given.shape}, and the result {result.shape}")


class Procedure(Operator):
    """Its rule calls other operators, and may look at their values."""

    def call(self, args: Sequence[Any], kwargs: Arguments) -> Any:
        positional, keywords = self.bound(args, kwargs)
        with torch._C._DisableAutocast():
            returned = self.rule.function(*positional, **keywords)
            places = self.destinations(args, kwargs)
            if not places:
                return returned
            for place, y in zip(places, leaves(returned)):
                if y is not place:
                    self.require_fit(Layout.of(y), Layout.of(place))
                    (place if place.shape == y.shape else place.resize_(y.shape)).copy_(y)
        return places[0] if len(places) == 1 else tuple(places)


@dataclasses.dataclass(slots=True)
class _Step:
    """A formula, and its places among a call's tensors: the arguments, and then the new ones."""

    formula: Formula | None
    new: list[Layout]
    resized: list[tuple[int, Layout]]
    written: list[int]
    returned: list[int | None]


class Traced(Operator):
    """Its rule builds expressions."""

    def __init__(self, overload: Any, rule: Rule) -> None:
        super().__init__(overload, rule)
        self._steps: dict[Any, dict[Any, _Step]] = {}
        # An element-wise operator's integers are values, and those of others may be axes.
        self._scalars = (float, complex, int, bool) if rule.is_elementwise else (float, complex)

    def call(self, args: Sequence[Any], kwargs: Arguments) -> Any:
        rule, memory = self.rule, current.get()
        if rule.prepare:
            args, kwargs = rule.prepare(list(args), kwargs)
        tensors: list[Tensor] = []
        scalars: list[Any] = []
        key: Any = self._signature(args, tensors, scalars), torch.get_default_dtype()
        if kwargs:
            key = key, *kwargs, self._signature(kwargs.values(), tensors, scalars)
        if rule.setting:
            key = key, rule.setting()

        variants = self._steps.get(key)
        step = variants and variants.get(tuple(scalars))
        if not step:
            if rule.is_elementwise and any(x.dim() > _MOST_AXES for x in tensors):
                return self._with_fewer_axes(args, kwargs, tensors)
            step = self._traced(args, kwargs)
            if variants is None or len(variants) >= _MOST_VARIANTS:
                if len(self._steps) >= _MOST_SIGNATURES:
                    self._steps.pop(next(iter(self._steps), None), None)
                variants = self._steps[key] = {}
            variants[tuple(scalars)] = step

        if rule.is_random:
            given = (x for x in (*args, *kwargs.values()) if isinstance(x, torch._C.Generator))
            tensors += memory.next_draw(next(given, torch.default_generator))
        for i, layout in step.resized:
            tensors[i].resize_(layout.shape).as_strided_(layout.shape, layout.strides)
        for layout in step.new:
            tensors.append(layout.empty())
        if placed and step.new and not placed.isdisjoint(map(storage_of, tensors[:2])):
            placed.update(map(storage_of, tensors[-len(step.new) :]))
        if formula := step.formula:
            outs, inputs = [tensors[i] for i in step.written], [tensors[i] for i in formula.reads]
            memory.run(formula, outs, inputs)
        results = [None if i is None else tensors[i] for i in step.returned]
        return results[0] if self.returns == 1 else tuple(results) or None

    def _with_fewer_axes(
        self, args: Sequence[Any], kwargs: Arguments, tensors: list[Tensor]
    ) -> Any:
        """A copy goes a slice at a time, and any other operator works on flat copies."""
        shape = torch.broadcast_shapes(*(x.shape for x in tensors))
        if self.name == "aten::copy_":
            axis = min(range(len(shape)), key=shape.__getitem__)
            for pair in zip(*(x.expand(shape).unbind(axis) for x in tensors)):
                self.overload(*pair)
            return args[0]
        places = self.destinations(args, kwargs)
        for place in places if self.outs else ():
            place.resize_(shape)
        flat = _mapped(lambda x: x.expand(shape).reshape(-1) if x.dim() else x, [args, kwargs])
        y = self.call(*flat).view(shape)
        return places[0].copy_(y) if places else y

    def _signature(self, values: Any, tensors: list[Tensor], scalars: list[Any]) -> Any:
        """Equal for calls with one formula but for its scalars. It lists those, and the tensors."""
        parts: list[Any] = []
        for x in values:
            kind = type(x)
            if isinstance(x, Tensor):
                tensors.append(x)
                dtype = x.dtype
                parts.append((dtype, x.shape, x.stride(), dtype.is_complex and x.is_conj()))
            elif kind in self._scalars:
                scalars.append(x if x and kind is not complex else repr(x))  # 0 equals -0.
                parts.append(kind)
            elif kind is list or kind is tuple:
                parts.append(self._signature(x, tensors, scalars))
            elif not isinstance(x, torch._C.Generator):
                parts.append((kind, x))
        return tuple(parts)

    def _traced(self, args: Sequence[Any], kwargs: Arguments) -> _Step:
        rule = self.rule
        layouts: list[Layout] = []
        parameters: list[Any] = []
        call = Call()

        def value_of(x: Tensor) -> Any:
            layout = Layout.of(x)
            layouts.append(layout)
            parameters.append(whole := parameter(layout))
            y: Any = whole if layout.count() else sb.zeros(whole.shape, whole.dtype)
            if x.is_complex():
                y = Complex.of_pairs(y).conjugate() if x.is_conj() else Complex.of_pairs(y)
            elif not (rule.is_elementwise or rule.keeps_dtypes):
                y = widened(y)
            call.arguments[id(y)] = len(layouts) - 1, layout
            return y

        values, named_values = _mapped(value_of, args), _mapped(value_of, kwargs)
        places = [call.number_of(x) for x in self.destinations(values, named_values)]
        operands = [x for i, x in enumerate(layouts) if self.is_in_place or i not in places]
        if rule.is_random:
            layouts += [Layout(torch.int64, (), ())] * 2
            parameters += [parameter(layout) for layout in layouts[-2:]]
            call.key = parameters[-2:]

        positional, keywords = self.bound(values, named_values)
        if rule.asks_pytorch:
            results = call.results = self._result_layouts(args, kwargs)
            has_elements = any(y and y.count() for y in results) or not results
            ys = self._applied(call, positional, keywords) if has_elements else results
        else:
            call.results = [layouts[i] for i in places] or operands[:1]
            ys = self._applied(call, positional, keywords)
            results = [self._layout_of(i, y, operands) for i, y in enumerate(ys)]

        step = _Step(None, [], [], [], [])
        outputs = []

        def write(place: int, y: Any, layout: Layout) -> None:
            if layout.count():
                step.written.append(place)
                outputs.append((_conformed(y, layout), layout))

        for i, (y, result) in enumerate(zip(ys, results)):
            if y is None or result is None:
                step.returned.append(None)
                continue
            if places:
                place, given = places[i], layouts[places[i]]
                self.require_fit(result, given)
                if given.shape != result.shape:
                    given = result._replace(dtype=given.dtype)
                    step.resized.append((place, given))
            else:
                place, given = len(layouts) + len(step.new), result
                step.new.append(result)
            step.returned.append(place)
            write(place, y, given)
        for x, y in call.updates:
            write(call.number_of(x), y, layouts[call.number_of(x)])
        if outputs:
            step.formula = Formula(list(zip(parameters, layouts)), outputs)
        return step

    def _applied(self, call: Call, args: Sequence[Any], kwargs: Arguments) -> list[Any]:
        kwargs.pop("generator", None)

        def results(args: Sequence[Any]) -> list[Any]:
            returned = self.rule.function(call, *args, **kwargs)
            return list(leaves(returned)) if self.returns else []

        if self.rule.takes_complex or not any(isinstance(x, Complex) for x in leaves(args)):
            return results(args)
        if not self.rule.is_linear:
            raise unsupported("samebits has this operator for real numbers alone")
        parts = (results(Complex.part_of(args, name)) for name in ("real", "imag"))
        return [Complex(*pair) for pair in zip(*parts)]

    def _result_layouts(self, args: Sequence[Any], kwargs: Arguments) -> list[Any]:
        """PyTorch's own checks and promotion, on tensors that have no values."""

        def empty(x: Tensor) -> Tensor:
            return Layout.of(x).empty("meta")

        with torch.no_grad(), torch.utils._python_dispatch._disable_current_modes():
            try:
                returned = self.overload(*_mapped(empty, args), **_mapped(empty, kwargs))
            except AssertionError as fault:
                raise error(str(fault) or "its arguments do not fit") from None
        return [y if y is None else Layout.of(y) for y in leaves(returned)][: self.returns]

    def _layout_of(self, i: int, y: Any, operands: Sequence[Layout]) -> Layout | None:
        if y is None:
            return None
        if i < len(self.rule.results_follow):
            model = operands[self.rule.results_follow[i]]
            return Layout.dense(dtype_of(y), y.shape, elementwise_order(model.shape, [model]))
        order = elementwise_order if self.rule.is_elementwise else image_order
        return Layout.dense(dtype_of(y), y.shape, order(y.shape, operands))


def _conformed(y: Any, layout: Layout) -> Any:
    """`y` with this shape and dtype."""
    if layout.dtype.is_complex:
        real = layout._replace(dtype=layout.dtype.to_real())
        z = Complex.of(y)
        return sb.stack([_conformed(z.real, real), _conformed(z.imag, real)], -1)
    y = cast(y, DTYPES[layout.dtype])
    return (sb.reshape if y.size == layout.count() else sb.broadcast_to)(y, layout.shape)


@functools.cache
def operator_for(overload: Any, rule: Rule) -> Operator:
    return (Procedure if rule.is_procedure else Traced)(overload, rule)
