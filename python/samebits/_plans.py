"""One function on one set of shapes: its trace, and the program that is planned from that."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from . import _core, _host, _tracing, _trees
from ._arrays import expr, operand, tensor
from ._calls import Dims, backend_of, dims
from ._dtypes import core_dtype
from ._errors import bad_type, bad_value, error

if TYPE_CHECKING:
    from ._backends import backend


@dataclasses.dataclass(frozen=True)
class info:
    """Stands for a tensor. Without strides, which are in elements, it is row-major."""

    shape: Dims
    dtype: DTypeLike
    strides: Dims = ()


@dataclasses.dataclass(frozen=True)
class status:
    """What `validate` found: true if the call is fine. Then it has the shape of each result."""

    message: str = ""
    shapes: tuple[tuple[int, ...], ...] = ()

    def __bool__(self) -> bool:
        return not self.message


_RESULT = object()  # It stands for each array in a pattern.


class Trace:
    """What a function made of parameters that have shapes but no values.

    If it is given no backend, it takes that of the tensors which the function captures.
    """

    def __init__(self, on: backend | None, infos: Sequence[info], f: Callable[..., Any]) -> None:
        self.native = _core.Trace(
            [(core_dtype("configure", x.dtype), dims(x.shape), dims(x.strides)) for x in infos]
        )
        with _tracing.within(is_traced=True) as call:
            returned = f(*[expr(x, on) for x in self.native.parameters()])
        self.uploaded_bytes = call.uploaded_bytes
        self._operands: list[operand] = []
        self.pattern = _trees.replaced(returned, self._add, _is_operand)
        self.on = _backend_for(on, self._operands)
        self.results = [x._value for x in self._operands]

    def _add(self, result: operand) -> object:
        self._operands.append(result)
        return _RESULT


class Plan:
    def __init__(self, trace: Trace, *, runs_at_once: bool) -> None:
        self.on = trace.on
        self._pattern = trace.pattern
        self._is_flat = type(trace.pattern) is tuple and all(x is _RESULT for x in trace.pattern)
        self._program = trace.native.plan(self.on._native, trace.results, runs_at_once)
        #: About how much memory it keeps.
        self.bytes = _core.bytes_of_program(trace.results) + trace.uploaded_bytes

    def run(self, inputs: list[_core.Tensor]) -> Any:
        outputs = self._program.run(inputs)
        if self._pattern is _RESULT:
            return tensor(outputs[0], self.on)
        results = [tensor(x, self.on) for x in outputs]
        if self._is_flat:
            return tuple(results)
        rest = iter(results)
        return _trees.replaced(self._pattern, lambda _: next(rest), lambda x: x is _RESULT)

    def run_into(self, out: Any, inputs: list[_core.Tensor], start: Dims, stop: Dims) -> None:
        places = list(_places(self._pattern, out))
        for place in places:
            self.on._native.before_writing(place)
        self._program.run_into(places, inputs, dims(start), dims(stop))


class Results:
    """What a function returned for real arguments, with the interface of a plan."""

    def __init__(self, on: backend | None, returned: Any) -> None:
        self._returned = returned
        self._results: list[operand] = []
        _trees.replaced(returned, self._add, _is_operand)
        self.on = _backend_for(on, self._results)

    def _add(self, result: operand) -> operand:
        self._results.append(result)
        return result

    def _in_containers(self, *values: operand) -> Any:
        """What the function returned, with these in place of its results."""
        rest = iter(values)
        return _trees.replaced(self._returned, lambda _: next(rest), _is_operand)

    def run(self, inputs: object) -> Any:
        return self._in_containers(*self.on.eval(self._results))

    def run_into(self, out: Any, inputs: object, start: Dims, stop: Dims) -> None:
        values = self.on.eval(self._results)
        infos = [info(x.shape, x.dtype) for x in values]
        plan = Plan(Trace(self.on, infos, self._in_containers), runs_at_once=True)
        plan.run_into(out, [x._value for x in values], start, stop)


def _backend_for(on: backend | None, results: list[operand]) -> backend:
    if not results:
        raise bad_type("configure: the function returns no tensor and no expression")
    return on or backend_of(results) or results[0]._evaluator


def _is_operand(x: object) -> bool:
    return isinstance(x, operand)


def _places(pattern: Any, out: Any) -> Iterator[_core.Tensor]:
    """The tensors of `out` that stand where the results stand in `pattern`."""
    if pattern is _RESULT:
        yield _host.destination("run", out)._value
    elif (wanted := _trees.parts_of(pattern)) is not None:
        given = _trees.parts_of(out) or {}
        if given.keys() != wanted.keys():
            raise bad_value(
                f"run: the results are at {list(wanted)}, and the outputs {list(given)}"
            )
        for key, part in wanted.items():
            yield from _places(part, given[key])


def validate(on: backend, f: Callable[..., Any], infos: Sequence[info]) -> status:
    try:
        trace = Trace(on, infos, f)
        trace.native.validate(on._native, trace.results)
    except error as fault:
        return status(str(fault))
    return status(shapes=tuple(x.shape for x in trace.results))
