"""Tensors, which can be written, and expressions, which keep their values.

Operators build on these classes. So the methods that call operators are in _methods.py, which
attaches them to `operand`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _tracing
from ._dtypes import NUMPY_DTYPES, as_numbers, core_dtype, name_of
from ._errors import bad_type

_DLPACK_HOST = (1, 0)
_DLPACK_OPENCL = (4, 0)
_NATIVE = (_core.Tensor, _core.Expr)


class Shaped:
    """A value of the extension module, and the backend that its data is on."""

    __slots__ = ("_value", "_backend", "__weakref__")

    def __init__(self, value: Any, on: backend | None = None) -> None:
        if type(value) not in _NATIVE:
            raise bad_type("tensor: a backend's upload() makes one from data, and so does view()")
        self._value = value
        self._backend = on

    def _require_readable(self, who: str) -> None:
        if _tracing.current.get() and self._reads_tensors():
            _tracing.refuse_reading(who)

    def _reads_tensors(self) -> bool:
        return isinstance(self, tensor) or self._value.reads_tensors()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._value.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return NUMPY_DTYPES[self._value.dtype]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise bad_type("len: shape () has no first axis")
        return self.shape[0]


if TYPE_CHECKING:
    from ._backends import backend
    from ._calls import Operand
    from ._methods import Methods as _Base
else:
    _Base = Shaped


class operand(_Base):
    """What a `tensor` and an `expr` share.

    Each remembers the backend that its data is on. That computes it when Python asks for a value,
    as `np.asarray(x)`, `float(x)` and `if x:` do.
    """

    __slots__ = ()


def value_of(x: Shaped) -> _core.Tensor | _core.Expr:
    """What an operator reads: x's values as they are now, or in a plan as they are at each call."""
    return x._value if isinstance(x, expr) or _tracing.is_tracing() else x._value.reading()


def _in_place(infix: str) -> Callable[[Any, Operand], Any]:
    """The method for `x += y`, given the name of that for `x + y`."""

    def method(self: Writable, other: Operand) -> Any:
        # The result is written at once, so it need not keep the old values.
        result = getattr(expr(_core.Expr(self._value), self._backend), infix)(other)
        if result is NotImplemented:
            return result
        _tracing.note_effect("writes to an array with an operator such as +=")
        self._overwrite(result)
        return self

    return method


class expr(operand):
    """A lazy result of operators. Later writes to its tensors do not change it."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<expr of shape {self.shape} and dtype {name_of(self.dtype)}, not yet evaluated>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_HOST

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        """Computes it, and lends the result from the host."""
        if copy is False:
            raise BufferError("to_dlpack: an expression has no memory to lend; eval() it first")
        self._require_readable("asarray")
        _tracing.refuse_losing_gradient("to_dlpack", self._value)
        on = self._evaluator._native
        [result] = on.eval([self._value])
        capsule = tensor(on.download(result) if result.on_device else result).__dlpack__(**options)
        _core.add_dlpack_flags(capsule, False, True)
        return capsule


class Element(expr):
    """One element of a tensor. Like NumPy's scalar it keeps its value, but it can be assigned."""

    __slots__ = ("place",)

    def __init__(self, place: tensor) -> None:
        super().__init__(_core.Expr(value_of(place)), place._backend)
        self.place = place

    def __getitem__(self, key: Any) -> operand:
        """`element[...]` is its place, so that `element[...] += y` reads where it writes."""
        return self.place if key is ... else super().__getitem__(key)

    def __setitem__(self, key: Any, value: Operand) -> None:
        self.place[key] = value
        self._read_again()

    def _read_again(self) -> None:
        """After it has been assigned, it has the new value."""
        self._value = self.place._value.reading()


class Writable(operand):
    """What `x += y` and its kin write to, as in NumPy."""

    __slots__ = ()

    __iadd__ = _in_place("__add__")
    __isub__ = _in_place("__sub__")
    __imul__ = _in_place("__mul__")
    __imatmul__ = _in_place("__matmul__")
    __itruediv__ = _in_place("__truediv__")
    __ifloordiv__ = _in_place("__floordiv__")
    __imod__ = _in_place("__mod__")
    __ipow__ = _in_place("__pow__")
    __iand__ = _in_place("__and__")
    __ior__ = _in_place("__or__")
    __ixor__ = _in_place("__xor__")
    __ilshift__ = _in_place("__lshift__")
    __irshift__ = _in_place("__rshift__")

    def _overwrite(self, result: expr) -> None:
        raise NotImplementedError


class tensor(Writable):
    """A strided view of host or device memory. A backend's `upload` and `eval` make one."""

    __slots__ = ()

    def _overwrite(self, result: expr) -> None:
        self._evaluator._write([self], [result])

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        return self._value.strides

    @property
    def on_device(self) -> bool:
        return self._value.on_device

    @property
    def is_read_only(self) -> bool:
        return self._value.is_read_only

    def __repr__(self) -> str:
        numbers = as_numbers(self._evaluator._downloaded(self))
        values = np.array2string(numbers, separator=", ", prefix="tensor(")
        shape = f", shape={self.shape}" if "..." in values or self.size == 0 else ""
        place = f", on={self._backend!r}" if self.on_device else ""
        return f"tensor({values}{shape}, dtype={name_of(self.dtype)}{place})"

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_OPENCL if self.on_device else _DLPACK_HOST

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: Sequence[int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Lends host memory. A device's is downloaded, if the consumer asks for it on the host.

        A flipped view is copied too, since PyTorch aborts at a negative stride.
        """
        self._require_readable("to_dlpack")
        if self.dtype.names:
            raise BufferError("to_dlpack: DLPack has no fixed point; cast it to float32")
        if tuple(dl_device or self.__dlpack_device__()) != _DLPACK_HOST or (
            self.on_device and copy is False
        ):
            raise BufferError("to_dlpack: only host memory is lent; download() the tensor first")
        is_flipped = not self.on_device and any(stride < 0 for stride in self.strides)
        if is_flipped and copy is False:
            raise BufferError("to_dlpack: a flipped view cannot be lent without a copy")
        is_copy = bool(copy or self.on_device or is_flipped)
        value = self._evaluator._native.download(self._value) if is_copy else self._value
        if value.is_read_only and (max_version or (0, 0)) < (1, 0):
            raise BufferError("to_dlpack: this consumer cannot be told that a tensor is read-only")
        lent = value.to_dlpack(core_dtype("to_dlpack", self.dtype), True)
        capsule = lent.__dlpack__(max_version=max_version)
        # A write to a copy that nobody asked for would be lost.
        _core.add_dlpack_flags(capsule, is_flipped and not copy, is_copy)
        return capsule


def wrapped(value: _core.Tensor | _core.Expr, on: backend | None) -> operand:
    return (tensor if isinstance(value, _core.Tensor) else expr)(value, on)
