"""The Python state that a function can see, and a quick check that it has not changed.

A plan holds what its function made of globals, closures, attributes and arguments when it was
traced. A guard follows all of those from the function, through containers, objects, classes, modules
and the other functions among them. Of attributes it takes those that any of that code names.

It holds no container and no object, but only a way to each from its roots. So it keeps no object
alive, and an equal one may take another's place.
"""

from __future__ import annotations

import collections
import enum
import functools
import logging
import operator
import re
import sys
import threading
import types
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from . import _code, _core, _host
from ._arrays import expr, tensor
from ._core import Fetch, Test

_MOST_STEPS = 50_000
_ABSENT = object()

# These never change, or not in a way that a result could depend on.
_INERT = (
    types.NoneType, types.EllipsisType, types.NotImplementedType, int, float, complex, str, bytes,
    range, slice, frozenset, enum.Enum, re.Pattern, np.dtype, np.generic, np.ufunc, np.finfo,
    np.iinfo, logging.Logger, types.CodeType, types.GenericAlias, types.UnionType,
    types.GetSetDescriptorType, types.MemberDescriptorType, types.MethodDescriptorType,
    types.WrapperDescriptorType, type(collections.namedtuple("any", "field").field),  # type: ignore
    type(threading.Lock()), type(threading.RLock()),
)  # fmt: skip

# The attributes that hold the state of built-in types.
_PARTS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    types.CellType: ("cell_contents",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset"),
    functools.partial: ("func", "args", "keywords"),
    type(functools.cache(len)): ("__wrapped__",),
    collections.defaultdict: ("default_factory",),
}
_CONTAINERS = (dict, types.MappingProxyType, list, tuple, collections.deque, set, bytearray)
_UNDERSTOOD = {
    *_PARTS, *_CONTAINERS, object, collections.OrderedDict, types.SimpleNamespace, np.ndarray,
    weakref.ref,
}  # fmt: skip

# A function calls these on an object that it finds only if it makes another, or prints it.
_UNUSED_METHODS = {"__init__", "__post_init__", "__new__", "__repr__", "__str__", "__del__"}


class Unguardable(Exception):
    """The function can see something whose changes cannot be noticed."""


class Guard:
    """`roots` are a function, and then its arguments that are neither arrays nor containers."""

    def __init__(self, roots: tuple[Any, ...]) -> None:
        names: set[str] = set()
        # Each function that is found adds names, and those may lead to more functions.
        while (walk := _Walk(roots, frozenset(names))).names != names:
            names = walk.names
        self._walk = walk
        #: Of the NumPy arrays that each check compares.
        self.copied_bytes = walk.copied_bytes
        self.bytes = walk.copied_bytes + 200 * len(walk.steps)
        #: Of the same or of equal roots: the number of the first thing that differs, or -1.
        self.first_change = _core.Guard(walk.steps).first_change

    def name_of(self, change: int) -> str:
        return self._walk.paths[change]


def _contents(x: np.ndarray) -> tuple[object, ...]:
    return x.dtype, x.shape, np.ndarray.tobytes(x)


class Inert:
    """The base of backends and quantized weights, of which only the identity matters to a plan."""


class Wrapper:
    """The base of `configured`, of which only the function matters to a plan."""

    _f: Callable[..., Any]


def _formula(x: expr) -> tuple[object, int]:
    return x._value, x._value.copies_read()


class _Walk:
    """The steps of a guard, given the names of the attributes that matter."""

    def __init__(self, roots: tuple[Any, ...], wanted: frozenset[str]) -> None:
        self.steps: list[tuple[Fetch, int, Any, Test, Any]] = []
        self.paths: list[str] = []
        self.names = set(wanted)
        self.copied_bytes = 0
        self._wanted = wanted
        self._takes_all = not wanted.isdisjoint(_code.REFLECTION)
        self._seen: dict[int, tuple[int, object]] = {}  # By id: its step, and the object.
        self._seen_classes: set[tuple[type, bool]] = set()
        self._seen_functions: set[types.FunctionType] = set()
        self._pending: collections.deque[Callable[[], None]] = collections.deque()
        for i, root in enumerate(roots):
            if i == 0 and isinstance(root, types.FunctionType):
                self._function(None, root)
            else:
                self._visit(Fetch.root, i, None, root, "an argument" if i else "self")
        while self._pending:
            self._pending.popleft()()
        self._seen.clear()
        self._seen_functions.clear()

    # Steps.

    def _step(self, how: Fetch, source: int, key: Any, test: Test, expected: Any, path: str) -> int:
        if len(self.steps) == _MOST_STEPS:
            raise Unguardable(f"can see more than {_MOST_STEPS} Python objects, such as {path}")
        self.steps.append((how, source, key, test, expected))
        self.paths.append(path)
        return len(self.steps) - 1

    def _constant(self, x: object, path: str) -> int:
        if id(x) not in self._seen:
            self._seen[id(x)] = self._step(Fetch.constant, 0, x, Test.same, x, path), x
        return self._seen[id(x)][0]

    def _summary(self, at: int, x: object, summarize: Callable[[Any], object]) -> None:
        self._step(Fetch.call, at, summarize, Test.equal, summarize(x), self.paths[at])

    def _part(self, at: int, x: object, get: Callable[[Any], object], label: str = "") -> None:
        try:
            value = get(x)
        except (AttributeError, ValueError):  # A slot or a cell is empty.
            value = _ABSENT
        self._visit(Fetch.call, at, get, value, self.paths[at] + label)

    def _entries(self, at: int, x: Mapping[str, Any], names: Iterable[str], prefix: str) -> None:
        for name in names:
            self._visit(Fetch.item, at, name, x.get(name, _ABSENT), f"{prefix}{name}")

    def _named(self, attributes: Iterable[str]) -> list[str]:
        return [
            name
            for name in attributes
            if name in self._wanted or (self._takes_all and not name.startswith("__"))
        ]

    # Values.

    def _visit(self, how: Fetch, source: int, key: Any, x: Any, path: str) -> None:
        """Adds the step that gets `x`. Those for what it holds come later."""
        if x is _ABSENT:
            self._step(how, source, key, Test.absent, None, path)
        elif self._is_fixed(x):
            self._step(how, source, key, Test.same, x, path)
            self._pending.append(lambda: self._within_fixed(x, path))
        elif id(x) in self._seen:
            self._step(how, source, key, Test.as_earlier, self._seen[id(x)][0], path)
        else:
            at = self._step(how, source, key, Test.of_type, type(x), path)
            self._seen[id(x)] = at, x
            self._pending.append(lambda: self._within(at, x))

    @staticmethod
    def _is_fixed(x: object) -> bool:
        """Whether it must stay the very object, which the guard then holds."""
        if isinstance(x, types.FunctionType):
            return not x.__closure__ or _code.is_library(x.__globals__.get("__name__"))
        if isinstance(x, types.BuiltinFunctionType):
            return isinstance(x.__self__, (types.ModuleType, type, types.NoneType))
        if isinstance(x, np.ndarray):
            return not _host.can_change(x)
        if isinstance(x, (*_INERT, type, types.ModuleType, tensor, Inert)):
            return True
        module = type(x).__module__
        return module == "typing" or (module.startswith("numpy") and callable(x))

    def _within_fixed(self, x: Any, path: str) -> None:
        if isinstance(x, types.ModuleType):
            if _code.reaches_outside(x.__name__, self._wanted):
                raise Unguardable(f"uses {path}, which may give other values each time")
            if not _code.is_library(x.__name__):
                self._namespace(self._constant(vars(x), path), vars(x), self._named(vars(x)), path)
        elif isinstance(x, logging.Logger):
            self._summary(self._constant(x, path), x, logging.Logger.getEffectiveLevel)
        elif callable(x):
            module, name = getattr(x, "__module__", None), getattr(x, "__name__", "")
            if isinstance(module, str) and _code.reaches_outside(module, {name}):
                raise Unguardable(f"uses {path}, which may give other values each time")
            if isinstance(x, type):
                self._class(x, is_called=True)
            elif isinstance(x, types.FunctionType):
                self._function(None, x)

    def _within(self, at: int, x: Any) -> None:
        if isinstance(x, expr):
            self._summary(at, x, _formula)
        elif isinstance(x, Wrapper):
            self._part(at, x, operator.attrgetter("_f"))
        elif isinstance(x, types.FunctionType):
            self._function(at, x)
        elif isinstance(x, types.BuiltinFunctionType):
            self._summary(at, x, operator.attrgetter("__name__"))
            self._part(at, x, operator.attrgetter("__self__"))
        else:
            self._built_in_state(at, x)
            self._attributes(at, x)

    def _built_in_state(self, at: int, x: Any) -> None:
        path = self.paths[at]
        for kind in type(x).__mro__:
            if kind not in _UNDERSTOOD and _code.has_hidden_state(kind):
                raise Unguardable(f"uses {path}, a {type(x).__name__}, whose state is hidden")
            for name in _PARTS.get(kind, ()):
                self._part(at, x, operator.attrgetter(name))
        if isinstance(x, (dict, types.MappingProxyType)):
            self._summary(at, x, tuple)
            for key, value in list(x.items()):
                self._visit(Fetch.item, at, key, value, f"{path}[{key!r:.40}]")
        elif isinstance(x, (list, tuple, collections.deque)):
            self._summary(at, x, len)
            for i, value in enumerate(list(x)):
                self._visit(Fetch.item, at, i, value, f"{path}[{i}]")
        elif isinstance(x, set):
            self._part(at, x, tuple)
        elif isinstance(x, bytearray):
            self._summary(at, x, bytes)
        elif isinstance(x, weakref.ref):
            self._part(at, x, weakref.ref.__call__, "()")
        elif isinstance(x, np.ndarray):
            if x.dtype.hasobject:
                raise Unguardable(f"uses {path}, an array of Python objects")
            self._summary(at, x, _contents)
            self.copied_bytes += x.nbytes

    def _attributes(self, at: int, x: Any) -> None:
        path = self.paths[at]
        # The code of a library's class is not read, and may use any attribute.
        takes_all = any(map(_code.has_unread_methods, type(x).__mro__))
        self._class(type(x), is_called=False)
        for kind in filter(_code.is_defined_in_python, type(x).__mro__):
            slots = [k for k, v in vars(kind).items() if type(v) is types.MemberDescriptorType]
            for name in slots if takes_all else self._named(slots):
                self._part(at, x, vars(kind)[name].__get__, f".{name}")
        if type(x).__dictoffset__ != 0:
            own = self._step(Fetch.call, at, vars, Test.of_type, type(vars(x)), path)
            names = list(vars(x)) if takes_all else self._named(vars(x))
            self._namespace(own, vars(x), names, path)

    def _namespace(self, at: int, x: Mapping[str, Any], names: list[str], path: str) -> None:
        """Its size is checked too, since a new entry may be one that the function asks for."""
        self._summary(at, x, len)
        self._entries(at, x, names, f"{path}.")

    def _class(self, kind: type, *, is_called: bool) -> None:
        for base in kind.__mro__:
            if _code.is_library(base.__module__) or (base, is_called) in self._seen_classes:
                continue
            self._seen_classes.add((base, is_called))
            members = vars(base)
            implicit = [
                name
                for name, member in members.items()
                if name.startswith("__")
                and isinstance(member, (types.FunctionType, staticmethod, classmethod, Wrapper))
                and (is_called or name not in _UNUSED_METHODS)
            ]
            at = self._constant(members, base.__name__)
            self._namespace(at, members, [*self._named(members), *implicit], base.__name__)

    def _function(self, at: int | None, f: types.FunctionType) -> None:
        """Without a step of its own, it is a function that the guard holds."""
        if at is None:
            if f in self._seen_functions:
                return
            self._seen_functions.add(f)
        if _code.is_library(f.__globals__.get("__name__")):
            for inner in (getattr(f, name, None) for name in ("__wrapped__", "gradient_rule")):
                if inner is not None:
                    self._visit(Fetch.constant, 0, inner, inner, f.__name__)
            return
        uses = _code.uses_of(f.__code__)
        self.names |= uses.names
        if outside := sorted((uses.globals - f.__globals__.keys()) & _code.OUTSIDE_BUILTINS):
            raise Unguardable(f"calls {outside[0]}(), which may give other values each time")
        for name in uses.globals:
            self._entries(self._constant(f.__globals__, ""), f.__globals__, [name], "")
        for name in uses.imports:
            self._entries(self._constant(sys.modules, ""), sys.modules, [name], "")
        if at is not None:
            self._summary(at, f, operator.attrgetter("__code__"))
        for i, name in enumerate(f.__code__.co_freevars):
            cell = f.__closure__[i]  # type: ignore[index]
            if at is None:
                self._part(self._constant(cell, name), cell, operator.attrgetter("cell_contents"))
            else:
                self._part(at, f, functools.partial(_free_variable, i), f" ({name})")
        for name in ("__defaults__", "__kwdefaults__", "__dict__"):
            value = getattr(f, name)
            if value and (name != "__dict__" or self._named(value)):
                source = self._constant(f, f.__name__) if at is None else at
                self._visit(Fetch.call, source, operator.attrgetter(name), value, f.__name__)


def _free_variable(i: int, f: types.FunctionType) -> object:
    return f.__closure__[i].cell_contents  # type: ignore[index]
