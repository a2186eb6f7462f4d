"""What Python code can reach, as far as its text and the origin of its classes tell."""

from __future__ import annotations

import dis
import functools
import sys
import sysconfig
import types
from collections.abc import Set
from typing import NamedTuple

#: With these, code can get an attribute that it does not name.
REFLECTION = {
    "getattr", "setattr", "hasattr", "vars", "__dict__", "asdict", "astuple", "attrgetter",
    "methodcaller", "getmembers",
}  # fmt: skip

# These reach the world outside the program, or state that no guard can follow.
OUTSIDE_BUILTINS = {"open", "input", "eval", "exec", "globals", "__import__"}
_OUTSIDE_MODULES = {
    "_io", "datetime", "importlib", "io", "os", "pathlib", "posix", "random", "secrets", "socket",
    "subprocess", "sys", "tempfile", "time", "uuid",
}  # fmt: skip
_OUTSIDE_NUMPY = {"random", "load", "loadtxt", "genfromtxt", "fromfile", "memmap", "save", "savez"}

_HEAP_TYPE = 1 << 9
_IMMUTABLE_TYPE = 1 << 8


class Uses(NamedTuple):
    """What a function and those defined within it name."""

    names: frozenset[str]  #: All of them, and the strings that could be one.
    globals: frozenset[str]
    imports: frozenset[str]


@functools.lru_cache(maxsize=4096)
def uses_of(code: types.CodeType) -> Uses:
    operands = [(x.opname, x.argval) for x in dis.get_instructions(code)]
    own = Uses(
        frozenset([*code.co_names, *(x for x in code.co_consts if isinstance(x, str))]),
        frozenset(name for what, name in operands if what.endswith(("_GLOBAL", "LOAD_NAME"))),
        frozenset(name for what, name in operands if what == "IMPORT_NAME"),
    )
    inner = [uses_of(x) for x in code.co_consts if isinstance(x, types.CodeType)]
    return Uses(*(frozenset().union(*sets) for sets in zip(own, *inner)))


def is_library(module: str | None) -> bool:
    """Whether it is Python's own or NumPy's or ours, and so has no state that a plan could hold."""
    top = (module or "").partition(".")[0]
    return top in ("numpy", "ml_dtypes", "samebits") or _is_standard(top)


@functools.cache
def _is_standard(module: str) -> bool:
    """A user's module may have the name of a standard one."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return module in sys.stdlib_module_names and (
        file is None or file.startswith((sysconfig.get_path("stdlib"), sys.base_prefix + "/lib"))
    )


def reaches_outside(module: str, names: Set[str]) -> bool:
    """Whether these names of a module may read a clock, a file or a hidden random state."""
    top, *below = module.split(".")
    if top == "numpy":
        return not _OUTSIDE_NUMPY.isdisjoint({*names, *below})
    return top in _OUTSIDE_MODULES and is_library(top)


def is_defined_in_python(kind: type) -> bool:
    is_mutable = kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE
    return is_mutable and (
        not {"__dict__", "__weakref__", "__slots__"}.isdisjoint(vars(kind))
        or any(kind.__basicsize__ == base.__basicsize__ for base in kind.__bases__)
    )


def has_hidden_state(kind: type) -> bool:
    """Whether the class gives its objects fields in C."""
    return kind.__basicsize__ > object.__basicsize__ and not is_defined_in_python(kind)


def has_unread_methods(kind: type) -> bool:
    """Whether it is a library's class whose methods may use its objects' attributes."""
    is_plain = kind.__module__ in ("abc", "argparse", "typing")
    return is_library(kind.__module__) and is_defined_in_python(kind) and not is_plain
