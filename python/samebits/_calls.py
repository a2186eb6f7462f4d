"""From the arguments of an operator as Python has them to those of the extension module."""

from __future__ import annotations

import enum
import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _core, _host
from ._dtypes import as_numbers, core_dtype, is_floating, is_integer, name_of
from ._errors import bad_type, bad_value
from ._tracing import is_tracing, variables

if TYPE_CHECKING:
    from ._backends import backend

#: A tensor, an expression, a scalar, or host data, of which the expression keeps a copy.
Operand: TypeAlias = "_arrays.operand | ArrayLike"
#: One integer, or several.
Dims: TypeAlias = SupportsIndex | Iterable[SupportsIndex]

Choice = TypeVar("Choice", bound=enum.Enum)

#: Copying so few bytes costs less than deciding not to.
_SMALL_BYTES = 1 << 16

# Options.


def dims(given: Dims, count: int = 1) -> list[int]:
    """A list of integers. A single one stands for `count` of it."""
    if isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0:
        return [operator.index(n) for n in given]
    return [operator.index(given)] * count  # type: ignore[arg-type]


def axes_from_zero(given: Dims, rank: int) -> list[int]:
    """Distinct axes, of which negative ones count from the end. The errors are NumPy's."""
    for axis in (axes := dims(given)):
        if not -rank <= axis < rank:
            raise np.exceptions.AxisError(axis, rank)
    if len({axis % rank for axis in axes}) < len(axes):
        raise bad_value(f"the axes {axes} repeat one")
    return [axis % rank for axis in axes]


def choice(kind: type[Choice], given: Choice | str) -> Choice:
    """A member of an enumeration, which may be given by its name."""
    if isinstance(given, kind):
        return given
    if isinstance(given, str) and given in kind.__members__:
        return kind[given]
    raise bad_value(f"{kind.__name__}: {given!r} is none of {', '.join(kind.__members__)}")


def seed_of(who: str, seed: int) -> int:
    if not 0 <= operator.index(seed) < 2**64:
        raise bad_value(f"{who}: a seed or a stream is from 0 to 2^64 - 1, not {seed}")
    return seed


# Scalars.


def is_scalar(x: object) -> bool:
    return isinstance(x, (int, float, np.generic)) or (isinstance(x, np.ndarray) and x.ndim == 0)


def _number(who: str, x: Any, beside: Sequence[np.dtype[Any]]) -> bool | int | float:
    """The Python number for a scalar. The library gives it the dtype of the operands beside it."""
    if isinstance(x, (np.generic, np.ndarray)):
        core_dtype(who, x.dtype)
        return as_numbers(np.asarray(x)).item()
    if not isinstance(x, int) or -(2**63) <= x < 2**64:
        return x
    if not any(map(is_floating, beside)):
        raise bad_value(f"{who}: the scalar {x} does not fit in {name_of(beside[-1])}")
    return float(x)


def element(who: str, x: Any, dtype: np.dtype[Any]) -> bool | int | float:
    """The same for a scalar that fills places of this dtype. Those of bool take 0 and 1 too."""
    if not is_scalar(x):
        raise bad_type(f"{who}: the value must be a scalar, not {type(x).__name__}")
    number = _number(who, x, [dtype])
    return bool(number) if dtype.kind == "b" and number in (0, 1) else number


def filled(who: str, shape: list[int], x: Any, dtype: np.dtype[Any]) -> _arrays.expr:
    kind = core_dtype(who, dtype)
    number: Any = element(who, x, dtype)
    return _arrays.expr(_core.operators.full(who, shape, number, kind))


# Operands.


def operand_of(who: str, x: Any) -> _arrays.operand:
    """`x` if it is one already, and otherwise a constant that every backend can read."""
    if isinstance(x, _arrays.operand):
        return x
    if x is None:
        raise bad_type(f"{who}: None is no operand")
    host = _host.numpy_array(x)
    borrowed = _host.borrow(who, host)
    if host.ndim == 0 and host == host:  # A scalar would not keep the bits of a NaN.
        return filled(who, [], host, host.dtype)
    return _arrays.expr(_core.constant_copy(borrowed))


def backend_of(operands: Iterable[object]) -> backend | None:
    for x in operands:
        if isinstance(x, _arrays.operand) and x._backend is not None:
            return x._backend
    return None


def with_dtype_of(x: _arrays.operand, other: Any) -> Any:
    """A list of numbers takes x's dtype, as one number does, unless it is of a wider kind."""
    if not isinstance(other, (list, tuple)):
        return other
    given = np.asarray(other)
    if is_floating(x.dtype) and given.dtype.kind in "iuf":
        return given.astype(x.dtype)
    if not (is_integer(x.dtype) and is_integer(given.dtype)):
        return given
    if not np.array_equal(given.astype(x.dtype), given):
        raise bad_value(f"list: {given.min()} to {given.max()} do not all fit in {x.dtype}")
    return given.astype(x.dtype)


# Calls.


class _Bare(NamedTuple):
    """What stands in an operand's place, but is not made into one."""

    value: Any


def or_scalar(x: Operand) -> object:
    """Marks an operand that may be a scalar, which then has no dtype of its own."""
    return _Bare(x) if is_scalar(x) else x


def if_given(x: Operand | None) -> object:
    """Marks an operand that may be None."""
    return _Bare(None) if x is None else x


def native(name: str, values: Sequence[object], *options: object, **keywords: object) -> Any:
    """Calls the extension's operator. A wrong option gets a message that is about the caller's."""
    try:
        return getattr(_core.operators, name)(*values, *options, **keywords)
    except TypeError as fault:
        if "incompatible function arguments" not in str(fault):
            raise
    given = (*options, *keywords.values())
    shown = ", ".join(repr(x) for x in given if not isinstance(x, (_core.Dtype, enum.Enum)))
    raise bad_type(f"{name}: an option has the wrong type or is too large (given {shown})")


def values_of(who: str, operands: Sequence[Any], *, are_kept: bool = True) -> list[Any]:
    """What the extension takes for each operand. Unless they `are_kept`, a write changes them."""
    xs: list[Any] = [x if isinstance(x, _Bare) else operand_of(who, x) for x in operands]
    dtypes = [x.dtype for x in xs if not isinstance(x, _Bare)]
    return [
        _number(who, x.value, dtypes)
        if isinstance(x, _Bare)
        else (_arrays.value_of(x) if are_kept else x._value)
        for x in xs
    ]


def call(name: str, operands: Sequence[Any], *options: object, **keywords: object) -> _arrays.expr:
    on = backend_of(operands)
    # Another library may overwrite shared memory, so it cannot be read lazily. The result is
    # computed now if it is no larger than the shared inputs, and otherwise those are copied.
    shared = sum(x._value.shared_bytes for x in operands if type(x) is _arrays.tensor)
    if shared > _SMALL_BYTES and not (is_tracing() or variables.get() or (on and on._is_device)):
        values = values_of(name, operands, are_kept=False)
        result = _arrays.expr(native(name, values, *options, **keywords), on)
        if result.nbytes <= shared:
            return _arrays.expr(_core.Expr(result.copy()._value), on)
    return _arrays.expr(native(name, values_of(name, operands), *options, **keywords), on)


def elementwise(
    name: str, arguments: Sequence[Any], *options: object, **keywords: object
) -> _arrays.expr:
    """An operator whose arguments may be scalars. If all are, the first has its own dtype."""
    operands = [or_scalar(x) for x in arguments]
    if all(map(is_scalar, arguments)):
        operands[0] = arguments[0]
    return call(name, operands, *options, **keywords)
