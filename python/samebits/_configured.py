"""Functions that are planned once, and run many times."""

from __future__ import annotations

import functools
import types
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _host, _tracing, _trees
from ._arrays import Writable, expr, operand, tensor
from ._calls import Dims, backend_of, dims, operand_of
from ._dtypes import NUMPY_DTYPES, name_of
from ._errors import bad_type, error
from ._guards import Guard, Unguardable, Wrapper
from ._plan_cache import Entry, PlanCache
from ._plans import Plan, Results, Trace, info

if TYPE_CHECKING:
    from ._backends import backend

_BYTES_THAT_SLOW_A_CALL = 1 << 20


class Foreign(expr, Writable):
    """Another library's array, as an argument of a configured function that is not planned."""

    __slots__ = ("_array",)

    def __init__(self, array: Any, on: backend | None) -> None:
        super().__init__(operand_of("configure", array)._value, on)
        self._array = array

    def _reads_tensors(self) -> bool:
        return True

    def _overwrite(self, result: expr) -> None:
        place = _host.view(self._array)
        place._evaluator._write([place], [_host.view(result._evaluator._downloaded(result))])
        self._value = operand_of("configure", self._array)._value


class configured(Wrapper):
    """A function that is planned once for each set of shapes and dtypes. Any thread may call it.

    Arrays among its arguments are its inputs, also within containers. Those of NumPy are uploaded.
    Any other argument, such as a number, is part of the plan, so each value gets its own.

    It gives what the plain function gives. A plan is made again if a global, an attribute or
    anything else that the function can see has changed. If the function changes such things
    itself, its Python runs at each call.
    """

    def __init__(
        self, f: Callable[..., Any], on: backend | None = None, infos: Sequence[info] = ()
    ) -> None:
        functools.update_wrapper(self, f, updated=())
        self._f = f
        self._on = on
        self._cache = PlanCache()
        self._caches_by_object: dict[int, PlanCache] = {}
        self._infos = infos
        self._advance = self._plan_in_advance() if infos else None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Computes into new tensors, which come in the containers that the function returned."""
        if _tracing.current.get() or _tracing.variables.get():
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
        _tracing.refuse_writing("run")
        if _tracing.variables.get():
            raise error(
                "run: a function that is being differentiated cannot write results; call it"
            )
        plan, inputs = self._plan_for(args, kwargs)
        plan.run_into(out, inputs, *window)

    def _plan_for(self, args: Any, kwargs: Any) -> tuple[Plan | Results, list[_core.Tensor]]:
        """The plan for a call, and the inputs on its backend."""
        inputs = [x._value for x in args if type(x) is tensor]
        roots: tuple[Any, ...] = (self._f,)
        if len(inputs) == len(args) and not kwargs:  # Such a call takes a microsecond here.
            on, structure = self._on or backend_of(args), None
        else:
            if self._infos and (kwargs or not all(map(_trees.is_array, args))):
                raise bad_type("run: it takes one array for each info, in their order")
            arrays: list[Any] = []
            objects: list[Any] = []
            structure = _trees.structure_of((args, kwargs), arrays, objects)
            roots += (*objects,)
            on = self._on or backend_of(arrays)
            inputs = [_tensor_for(on, x)._value for x in arrays]

        key = (on, structure, _core.signature_of(inputs))
        entry = self._cache.entries.get(key)
        if entry is None or entry.guard.first_change(roots) >= 0:
            found = self._new_plan(entry, roots, on, args, kwargs, inputs)
            if isinstance(found, Results):
                return found, inputs
            self._cache.add(key, entry := found)
        entry.runs += 1
        if on is None and entry.plan.on._is_device:
            inputs = [entry.plan.on._native.upload(x) for x in inputs]
        return entry.plan, inputs

    def _new_plan(
        self,
        stale: Entry | None,
        roots: tuple[Any, ...],
        on: backend | None,
        args: Any,
        kwargs: Any,
        inputs: list[_core.Tensor],
    ) -> Entry | Results:
        """The function first runs on its real arguments. That is the call, if it has effects."""
        if self._infos:
            _require_like(self._infos, inputs)
        if stale and self._cache.drop_stale(stale):
            self._warn_of_plain_calls(
                f"sees {stale.guard.name_of(max(stale.guard.first_change(roots), 0))} change"
            )
        if not self._cache.may_try():
            return self._plain_call(on, args, kwargs)[0]
        try:
            guard = Guard(roots)
        except Unguardable as cause:
            results, obstacle = self._plain_call(on, args, kwargs)[0], str(cause)
        else:
            results, obstacle = self._plain_call(on, args, kwargs)
            obstacle = obstacle or _change_seen_by(guard, roots)
        if obstacle:
            if self._cache.set_back():
                self._warn_of_plain_calls(obstacle)
            return results
        del results
        if guard.copied_bytes > _BYTES_THAT_SLOW_A_CALL:
            size = f"{guard.copied_bytes >> 20} MiB"
            self._warn(f"checks {size} of NumPy arrays at each call; upload() them")
        if self._advance and self._advance.guard.first_change(roots[:1]) < 0:
            return Entry(self._advance.plan, guard)

        def of_parameters(*parameters: expr) -> Any:
            rest = iter(parameters)
            return self._call_with(args, kwargs, lambda _: next(rest))

        self._advance = None
        infos = [info(x.shape, NUMPY_DTYPES[x.dtype], x.strides if on else ()) for x in inputs]
        return Entry(Plan(Trace(on, infos, of_parameters), runs_at_once=True), guard)

    def _plan_in_advance(self) -> Entry | None:
        roots = (self._f,)
        try:
            guard = Guard(roots)
        except Unguardable:
            return None
        trace = Trace(self._on, self._infos, self._f)
        if obstacle := _change_seen_by(guard, roots):
            raise error(
                f"configure: the function cannot be planned in advance, since it {obstacle}"
            )
        return Entry(Plan(trace, runs_at_once=False), guard)

    def _plain_call(self, on: backend | None, args: Any, kwargs: Any) -> tuple[Results, str]:
        """Its results, and any effect that it has had on tensors or on its arguments."""
        given = (args, kwargs)
        passed = _trees.replaced(
            given, lambda x: x if isinstance(x, operand) else Foreign(x, on), _trees.is_array
        )
        containers = _trees.Snapshot(passed)
        with _tracing.within(is_traced=False) as call:
            returned = self._f(*passed[0], **passed[1])
        changed = containers.changed()
        if changed and not _trees.Snapshot(given).has_all(changed):
            raise error(
                "configure: the function changes a container of another library's arrays, of which "
                "it has only a copy; upload() those, or return the new values"
            )
        return Results(on, returned), call.effect or ("changes an argument" if changed else "")

    def _call_with(self, args: Any, kwargs: Any, replace: Callable[[Any], Any]) -> Any:
        args, kwargs = _trees.replaced((args, kwargs), replace, _trees.is_array)
        return self._f(*args, **kwargs)

    def _warn(self, text: str, stacklevel: int = 5) -> None:
        name = getattr(self._f, "__qualname__", "the function")
        warnings.warn(f"configure: {name} {text}", RuntimeWarning, stacklevel)

    def _warn_of_plain_calls(self, obstacle: str) -> None:
        self._warn(f"runs its Python at each call, since it {obstacle}", stacklevel=6)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """As a method, it has plans for each object, which go when that does."""
        if instance is None:
            return self
        if id(instance) not in self._caches_by_object:
            try:
                weakref.finalize(instance, self._caches_by_object.pop, id(instance), None)
            except TypeError:  # Its end cannot be noticed, so it is an argument like any other.
                return types.MethodType(self, instance)
            self._caches_by_object.setdefault(id(instance), PlanCache())
        bound = object.__new__(configured)
        vars(bound).update(vars(self), _f=types.MethodType(self._f, instance))
        bound._cache = self._caches_by_object[id(instance)]
        return bound

    def __reduce__(self) -> Any:
        """By name, as functions and methods are. The other process plans it again."""
        if isinstance(self._f, types.MethodType):
            return self._f.__reduce__()
        return self._f.__qualname__


def _change_seen_by(guard: Guard, roots: tuple[Any, ...]) -> str:
    change = guard.first_change(roots)
    return f"changes {guard.name_of(change)}" if change >= 0 else ""


def _require_like(infos: Sequence[info], inputs: list[_core.Tensor]) -> None:
    if len(inputs) != len(infos):
        raise error(f"run: the number of inputs is {len(inputs)}, but {len(infos)} was configured")
    for i, (x, wanted) in enumerate(zip(inputs, infos)):
        shapes = (f"({', '.join(map(str, dims(y.shape)))})" for y in (x, wanted))
        dtypes = name_of(NUMPY_DTYPES[x.dtype]), name_of(np.dtype(wanted.dtype))
        for what, (given, configured) in ("dtype", dtypes), ("shape", shapes):
            if given != configured:
                raise error(f"run: input {i} has {what} {given}, but {configured} was configured")


def _tensor_for(on: backend | None, x: Any) -> tensor:
    if isinstance(x, tensor):
        return x
    if isinstance(x, expr):
        return (on or x._evaluator).eval(x)
    return on.upload(x) if on and on._is_device else _host.view(x)


def configure(f: Callable[..., Any]) -> configured:
    """A decorator that plans a function once, on the backend that its tensors are on."""
    return configured(f)
