"""Tensors and expressions, with NumPy's attributes and methods and Python's operators."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

import samebits as sb

from . import _core, _host, _infix, _subscripts
from ._calls import Dims, Operand, is_scalar, with_dtype_of
from ._dtypes import NUMPY_DTYPES, as_numbers, core_dtype, name_of
from ._errors import bad_type, bad_value
from ._tracing import is_tracing, refuse_reading

_Infix: TypeAlias = Callable[["operand", Operand], "expr"]

_NATIVE = (_core.Tensor, _core.Expr)
_DLPACK_HOST = (1, 0)
_DLPACK_OPENCL = (4, 0)


def _binary(f: Callable[[Any, Any], expr], *, reflected: bool = False) -> _Infix:
    def method(self: operand, other: Operand) -> expr:
        is_array = hasattr(other, "__array__") or isinstance(other, (list, tuple))
        if not (is_array or is_scalar(other)):
            return NotImplemented
        other = with_dtype_of(self, other)
        return f(other, self) if reflected else f(self, other)

    return method


def _both_ways(f: Callable[[Any, Any], expr]) -> tuple[_Infix, ...]:
    return _binary(f), _binary(f, reflected=True)


def _reduction(name: str) -> Callable[..., expr]:
    """A method with the parameters of NumPy's, which its functions such as `np.sum` pass."""

    def method(
        self: operand,
        axis: Dims | None = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        keepdims: bool = False,
    ) -> expr:
        if out is not None:
            raise bad_type(f"{name}: there is no out; assign() the result")
        result = getattr(sb, name)(self if dtype is None else self.astype(dtype), axis, keepdims)
        return result if dtype is None else result.astype(dtype)

    method.__name__, method.__qualname__ = name, f"operand.{name}"
    method.__doc__ = f"`samebits.{name}` of this."
    return method


class operand:
    """What a `tensor` and an `expr` share.

    Each remembers the backend that its data is on. That computes it when Python asks for a value,
    as `np.asarray(x)`, `float(x)` and `if x:` do.
    """

    __slots__ = ("_value", "_backend", "__weakref__")

    def __init__(self, value: Any, on: sb.backend | None = None) -> None:
        if type(value) not in _NATIVE:
            raise bad_type("tensor: a backend's upload() makes one from data, and so does view()")
        self._value = value
        self._backend = on

    @property
    def _evaluator(self) -> sb.backend:
        return self._backend or sb._backends.host()

    def _require_readable(self, who: str) -> None:
        if self._backend is not None or isinstance(self, tensor):
            refuse_reading(who)

    # Shape and dtype.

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

    # Views.

    @property
    def T(self) -> operand:
        """With the axes in reverse order."""
        return sb.transpose(self)

    @property
    def mT(self) -> operand:
        """With the last two axes swapped."""
        return self.swapaxes(-1, -2)

    def transpose(self, *axes: Any) -> operand:
        return sb.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1: int, axis2: int) -> operand:
        order = list(range(self.ndim))
        a, b = (normalize_axis_index(axis, self.ndim) for axis in (axis1, axis2))
        order[a], order[b] = b, a
        return sb.transpose(self, order)

    def reshape(self, *shape: Any, order: str = "C") -> operand:
        if order != "C":
            raise bad_value("reshape: the order is row-major; transpose first for another")
        return sb.reshape(self, shape[0] if len(shape) == 1 else shape)

    def ravel(self) -> operand:
        return sb.reshape(self, -1)

    def flatten(self) -> operand:
        """As `ravel`, but never a view."""
        return self._lazy().ravel()

    def _lazy(self) -> expr:
        return self if isinstance(self, expr) else expr(_core.Expr(self._value), self._backend)

    def squeeze(self, axis: Dims | None = None) -> operand:
        return sb.squeeze(self, axis)

    def __getitem__(self, key: Any) -> operand:
        """NumPy's indexing. Integers and slices give a view, and arrays and masks an expression."""
        return _subscripts.selected(self, key)

    def __setitem__(self, key: Any, value: Operand) -> None:
        """Writes the elements of a tensor that `key` selects. The last of equal indices wins."""
        if not isinstance(self, tensor):
            raise bad_type("assign: an expression has no memory; eval() it, or use where()")
        _subscripts.assign(self, key, with_dtype_of(self, value))

    def __iter__(self) -> Iterator[operand]:
        return (self[i] for i in range(len(self)))

    # Operators as methods.

    def astype(self, dtype: DTypeLike) -> expr:
        """`samebits.cast` of this."""
        return sb.cast(self, dtype=dtype)

    sum = _reduction("sum")
    prod = _reduction("prod")
    mean = _reduction("mean")
    min = _reduction("min")
    max = _reduction("max")
    any = _reduction("any")
    all = _reduction("all")

    argmin = _reduction("argmin")
    argmax = _reduction("argmax")

    # Python's operators. `x += y` makes the name `x` stand for `x + y`, and writes no memory.

    __add__, __radd__ = _both_ways(_infix.named("add"))
    __sub__, __rsub__ = _both_ways(_infix.named("subtract"))
    __mul__, __rmul__ = _both_ways(_infix.named("multiply"))
    __matmul__, __rmatmul__ = _both_ways(_infix.named("matmul"))
    __truediv__, __rtruediv__ = _both_ways(_infix.true_quotient)
    __floordiv__, __rfloordiv__ = _both_ways(_infix.floored_quotient)
    __mod__, __rmod__ = _both_ways(_infix.named("remainder"))
    __pow__, __rpow__ = _both_ways(_infix.power)
    __and__, __rand__ = _both_ways(_infix.named("bitwise_and"))
    __or__, __ror__ = _both_ways(_infix.named("bitwise_or"))
    __xor__, __rxor__ = _both_ways(_infix.named("bitwise_xor"))
    __lshift__, __rlshift__ = _both_ways(_infix.named("shift_left"))
    __rshift__, __rrshift__ = _both_ways(_infix.named("shift_right"))
    __eq__: ClassVar[_Infix] = _binary(_infix.comparison("equal"))  # type: ignore[assignment]
    __ne__: ClassVar[_Infix] = _binary(_infix.comparison("not_equal"))  # type: ignore[assignment]
    __lt__ = _binary(_infix.comparison("less"))
    __le__ = _binary(_infix.comparison("less_equal"))
    __gt__ = _binary(_infix.comparison("greater"))
    __ge__ = _binary(_infix.comparison("greater_equal"))

    def __divmod__(self, other: Operand) -> tuple[expr, expr]:
        return self // other, self % other

    def __rdivmod__(self, other: Operand) -> tuple[expr, expr]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _infix.through_numpy(ufunc, method, inputs, options)

    def __neg__(self) -> expr:
        return sb.negate(self)

    def __pos__(self) -> operand:
        return self

    def __abs__(self) -> expr:
        return sb.abs(self)

    def __invert__(self) -> expr:
        return sb.bitwise_not(self)

    # Values. Each of these waits.

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        self._require_readable("asarray")
        if isinstance(self, tensor) and not self.on_device:
            values = _host.to_numpy(self._value)
        elif copy is False:
            raise bad_value("asarray: only a host tensor can be seen without a copy")
        else:
            values, copy = self._evaluator.download(self), None
        is_converted = dtype is not None and np.dtype(dtype) != values.dtype
        return np.array(as_numbers(values) if is_converted else values, dtype, copy=copy)

    def copy(self) -> tensor:
        """The values in a new row-major tensor."""
        return self._evaluator.eval(self)

    def __copy__(self) -> tensor:
        return self.copy()

    def __deepcopy__(self, memo: object) -> tensor:
        return self.copy()

    def item(self, *index: int) -> Any:
        """The only element, or the one at this index, as a Python number."""
        self._require_readable("item")
        return self._evaluator.item(self, index or None)

    def tolist(self) -> Any:
        return as_numbers(np.asarray(self)).tolist()

    def __contains__(self, value: Operand) -> bool:
        return bool(sb.any(self == value))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise bad_value(f"bool: shape {self.shape} has no one truth; use any() or all()")
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __index__(self) -> int:
        if self.shape:
            raise bad_type(f"index: shape {self.shape} is not that of one integer")
        return operator.index(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __str__(self) -> str:
        return repr(self) if is_tracing.get() else str(as_numbers(np.asarray(self)))

    def __reduce__(self) -> Any:
        """The values arrive as a host tensor."""
        return sb.view, (np.array(self),)


class expr(operand):
    """A lazy result of operators. It reads its tensors only when a backend computes it."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<expr of shape {self.shape} and dtype {name_of(self.dtype)}, not yet evaluated>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_HOST

    def __dlpack__(self, **options: Any) -> Any:
        """Computes it, and lends the result from the host."""
        return sb.view(np.asarray(self, copy=options.pop("copy", None))).__dlpack__(**options)


class tensor(operand):
    """A strided view of host or device memory. A backend's `upload` and `eval` make one."""

    __slots__ = ()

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
        numbers = as_numbers(self._evaluator.download(self))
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
        """Lends host memory. A device's is downloaded, if the consumer asks for it on the host."""
        if self.dtype.names:
            raise BufferError("to_dlpack: DLPack has no fixed point; cast it to float32")
        if tuple(dl_device or self.__dlpack_device__()) != _DLPACK_HOST or (
            self.on_device and copy is False
        ):
            raise BufferError("to_dlpack: only host memory is lent; download() the tensor first")
        value = (
            self._evaluator._native.download(self._value) if copy or self.on_device else self._value
        )
        if value.is_read_only and (max_version or (0, 0)) < (1, 0):
            raise BufferError("to_dlpack: this consumer cannot be told that a tensor is read-only")
        lent = value.to_dlpack(core_dtype("to_dlpack", self.dtype))
        return lent.__dlpack__(max_version=max_version)


def wrapped(value: _core.Tensor | _core.Expr, on: sb.backend | None) -> operand:
    return (tensor if isinstance(value, _core.Tensor) else expr)(value, on)
