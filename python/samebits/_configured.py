"""Functions that are planned once, and run many times."""

from __future__ import annotations

import collections
import functools
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import samebits as sb

from . import _core, _trees
from ._arrays import expr, tensor
from ._calls import Dims, backend_of, operand_of
from ._dtypes import NUMPY_DTYPES
from ._errors import bad_type
from ._plans import Plan, Trace, info
from ._tracing import is_tracing, refuse_writing

_MOST_PLANS = 256


class configured:
    """A function that is planned once for each set of shapes and dtypes. Any thread may call it.

    Arrays among its arguments are its inputs, also within containers. Those of NumPy are uploaded.
    Any other argument, such as a number, is part of the plan, so each value gets its own. The
    tensors that the function captures are read at each call, but its Python runs only to plan it.
    """

    def __init__(
        self, f: Callable[..., Any], on: sb.backend | None = None, infos: Sequence[info] = ()
    ) -> None:
        functools.update_wrapper(self, f, updated=())
        self._f = f
        self._on = on
        self._plans: collections.OrderedDict[object, Plan] = collections.OrderedDict()
        self._plans_by_object: dict[int, Any] = {}
        self._only_plan = Plan(Trace(on, infos, f), runs_at_once=False) if infos else None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Computes into new tensors, which come in the containers that the function returned."""
        if is_tracing.get():
            return self._call_with(args, kwargs, lambda x: operand_of("configure", x))
        plan, inputs = self._plan_for(args, kwargs)
        return plan.run(inputs)

    def run(
        self, out: Any, /, *args: Any, window: tuple[Dims, Dims] = ((), ()), **kwargs: Any
    ) -> None:
        """Computes into `out`, as if every input were read first.

        `out` has a tensor wherever the function's result has an array. `window` is the start and
        the stop of the part of each to compute, whose other axes are whole.
        """
        refuse_writing("run")
        plan, inputs = self._plan_for(args, kwargs)
        plan.run_into(out, inputs, *window)

    def _call_with(self, args: Any, kwargs: Any, replace: Callable[[Any], Any]) -> Any:
        args, kwargs = _trees.replaced((args, kwargs), replace, _trees.is_array)
        return self._f(*args, **kwargs)

    def _plan_for(self, args: Any, kwargs: Any) -> tuple[Plan, list[_core.Tensor]]:
        """The plan for a call, and the inputs on its backend."""
        inputs = [x._value for x in args if type(x) is tensor]
        if len(inputs) == len(args) and not kwargs:  # Such a call takes a microsecond here.
            on, structure = self._on or backend_of(args), None
        else:
            if self._only_plan and (kwargs or not all(map(_trees.is_array, args))):
                raise bad_type("run: it takes one array for each info, in their order")
            arrays: list[Any] = []
            structure = _trees.structure_of((args, kwargs), arrays)
            on = self._on or backend_of(arrays)
            inputs = [_tensor_for(on, x)._value for x in arrays]

        key = (on, structure, _core.signature_of(inputs))
        plan = self._only_plan or self._plans.get(key)
        if plan is None:
            plan = self._plans[key] = self._new_plan(on, args, kwargs, inputs)
            if len(self._plans) > _MOST_PLANS:
                self._plans.popitem(last=False)
        if on is None and isinstance(plan.on, sb.opencl):
            inputs = [plan.on._native.upload(x) for x in inputs]
        return plan, inputs

    def _new_plan(
        self, on: sb.backend | None, args: Any, kwargs: Any, inputs: list[_core.Tensor]
    ) -> Plan:
        def of_parameters(*parameters: expr) -> Any:
            rest = iter(parameters)
            return self._call_with(args, kwargs, lambda _: next(rest))

        infos = [info(x.shape, NUMPY_DTYPES[x.dtype], x.strides if on else ()) for x in inputs]
        return Plan(Trace(on, infos, of_parameters), runs_at_once=True)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """As a method, it has plans for each object, which go when that does."""
        if instance is None:
            return self
        if id(instance) not in self._plans_by_object:
            try:
                weakref.finalize(instance, self._plans_by_object.pop, id(instance), None)
            except TypeError:  # Its end cannot be noticed, so it is an argument like any other.
                return types.MethodType(self, instance)
        bound = object.__new__(configured)
        vars(bound).update(vars(self), _f=types.MethodType(self._f, instance))
        bound._plans = self._plans_by_object.setdefault(id(instance), collections.OrderedDict())
        return bound

    def __reduce__(self) -> Any:
        """By name, as functions and methods are. The other process plans it again."""
        if isinstance(self._f, types.MethodType):
            return self._f.__reduce__()
        return self._f.__qualname__


def _tensor_for(on: sb.backend | None, x: Any) -> tensor:
    if isinstance(x, tensor):
        return x
    if isinstance(x, expr):
        return (on or x._evaluator).eval(x)
    return on.upload(x) if isinstance(on, sb.opencl) else sb.view(x)


def configure(f: Callable[..., Any]) -> configured:
    """A decorator that plans a function once, on the backend that its tensors are on."""
    return configured(f)
