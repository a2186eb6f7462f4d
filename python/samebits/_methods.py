"""The methods and infix operators of tensors and expressions. Importing this attaches them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _backends, _core, _gradients, _host, _infix, _numpy, _subscripts, _tracing
from . import _operators as ops
from ._arrays import Shaped, expr, operand, tensor, value_of
from ._calls import Dims, Operand, axes_from_zero, is_scalar, with_dtype_of
from ._dtypes import as_numbers
from ._errors import bad_type, bad_value

Infix: TypeAlias = Callable[[Any, Operand], expr]


def _binary(f: Callable[[Any, Any], expr], *, reflected: bool = False) -> Infix:
    def method(self: Any, other: Operand) -> expr:
        is_array = hasattr(other, "__array__") or isinstance(other, (list, tuple))
        if not (is_array or is_scalar(other)):
            return NotImplemented
        other = with_dtype_of(self, other)
        return f(other, self) if reflected else f(self, other)

    return method


def _both_ways(f: Callable[[Any, Any], expr]) -> tuple[Infix, ...]:
    return _binary(f), _binary(f, reflected=True)


def _reduction(name: str) -> Callable[..., expr]:
    """A method with the parameters of NumPy's."""

    def method(
        self: Any,
        axis: Dims | None = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        keepdims: bool = False,
    ) -> expr:
        if out is not None:
            raise bad_type(f"{name}: there is no out; assign() the result")
        result = getattr(ops, name)(self if dtype is None else self.astype(dtype), axis, keepdims)
        return result if dtype is None else result.astype(dtype)

    method.__name__, method.__qualname__ = name, f"operand.{name}"
    method.__doc__ = f"`samebits.{name}` of this."
    return method


class Methods(Shaped):
    """Each of these becomes a member of `operand`."""

    @property
    def _evaluator(self) -> _backends.backend:
        return self._backend or _backends.host()

    # Views.

    @property
    def T(self) -> operand:
        """With the axes in reverse order."""
        return ops.transpose(self)

    @property
    def mT(self) -> operand:
        """With the last two axes swapped."""
        return self.swapaxes(-1, -2)

    def transpose(self, *axes: Any) -> operand:
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1: int, axis2: int) -> operand:
        order = list(range(self.ndim))
        a, b = (axes_from_zero(axis, self.ndim)[0] for axis in (axis1, axis2))
        order[a], order[b] = b, a
        return ops.transpose(self, order)

    def reshape(self, *shape: Any, order: str = "C") -> operand:
        if order != "C":
            raise bad_value("reshape: the order is row-major; transpose first for another")
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape)

    def ravel(self) -> operand:
        return ops.reshape(self, -1)

    def flatten(self) -> operand:
        """As `ravel`, but never a view."""
        return self._lazy().ravel()

    def _lazy(self) -> expr:
        return expr(_core.Expr(value_of(self)), self._backend)

    def squeeze(self, axis: Dims | None = None) -> operand:
        return ops.squeeze(self, axis)

    def __getitem__(self: Any, key: Any) -> operand:
        """NumPy's indexing. It gives a view where NumPy does, and otherwise an expression."""
        return _subscripts.selected(self, key)

    def __setitem__(self: Any, key: Any, value: Operand) -> None:
        """Writes the elements of a tensor that `key` selects. The last of equal indices wins."""
        if not isinstance(self, tensor):
            raise bad_type("assign: an expression has no memory; eval() it, or use where()")
        _subscripts.assign(self, key, with_dtype_of(self, value))

    def __iter__(self) -> Iterator[operand]:
        return (self[i] for i in range(len(self)))

    # Operators as methods.

    def astype(self, dtype: DTypeLike) -> expr:
        """`samebits.cast` of this."""
        return ops.cast(self, dtype=dtype)

    sum = _reduction("sum")
    prod = _reduction("prod")
    mean = _reduction("mean")
    min = _reduction("min")
    max = _reduction("max")
    any = _reduction("any")
    all = _reduction("all")

    argmin = _reduction("argmin")
    argmax = _reduction("argmax")

    def var(self, axis: Dims | None = None, *, ddof: int = 0, keepdims: bool = False) -> expr:
        """`samebits.variance` of this."""
        return ops.variance(self, axis, keepdims, ddof=ddof)

    def std(self, axis: Dims | None = None, *, ddof: int = 0, keepdims: bool = False) -> expr:
        """`samebits.std` of this."""
        return ops.std(self, axis, keepdims, ddof=ddof)

    # Python's operators. Of an expression, `x += y` makes the name `x` stand for `x + y`.

    __add__, __radd__ = _both_ways(ops.add)
    __sub__, __rsub__ = _both_ways(ops.subtract)
    __mul__, __rmul__ = _both_ways(ops.multiply)
    __matmul__, __rmatmul__ = _both_ways(ops.matmul)
    __truediv__, __rtruediv__ = _both_ways(_infix.true_quotient)
    __floordiv__, __rfloordiv__ = _both_ways(ops.floor_divide)
    __mod__, __rmod__ = _both_ways(ops.remainder)
    __pow__, __rpow__ = _both_ways(_infix.power)
    __and__, __rand__ = _both_ways(ops.bitwise_and)
    __or__, __ror__ = _both_ways(ops.bitwise_or)
    __xor__, __rxor__ = _both_ways(ops.bitwise_xor)
    __lshift__, __rlshift__ = _both_ways(ops.shift_left)
    __rshift__, __rrshift__ = _both_ways(ops.shift_right)
    __eq__: ClassVar[Infix] = _binary(_infix.comparison("equal"))  # type: ignore[assignment]
    __ne__: ClassVar[Infix] = _binary(_infix.comparison("not_equal"))  # type: ignore[assignment]
    __lt__ = _binary(_infix.comparison("less"))
    __le__ = _binary(_infix.comparison("less_equal"))
    __gt__ = _binary(_infix.comparison("greater"))
    __ge__ = _binary(_infix.comparison("greater_equal"))

    def __divmod__(self, other: Operand) -> tuple[expr, expr]:
        return self // other, self % other

    def __rdivmod__(self, other: Operand) -> tuple[expr, expr]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _numpy.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self, function: Any, types: object, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        return _numpy.call_function(function, args, kwargs)

    def __neg__(self) -> expr:
        return ops.negate(self)

    def __pos__(self) -> expr:
        return self._lazy()

    def __abs__(self) -> expr:
        return ops.abs(self)

    def __invert__(self) -> expr:
        return ops.bitwise_not(self)

    # Values. Each of these waits.

    def _values(self: Any) -> np.ndarray:
        """To be read at once, since they may be a host tensor's own."""
        self._require_readable("asarray")
        if isinstance(self, tensor) and not self.on_device:
            return _host.to_numpy(self._value)
        return self._evaluator._downloaded(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        is_converted = dtype is not None and np.dtype(dtype) != self.dtype
        if not isinstance(self, tensor) or self.on_device:
            if copy is False:
                raise bad_value("asarray: only a host tensor can be seen without a copy")
            copy = None
        elif not (copy or is_converted):
            self._require_readable("asarray")
            return _host.to_numpy(self._value, may_write=True)
        values = self._values()
        if copy is False and is_converted:
            raise bad_value(f"asarray: {self.dtype} cannot be seen as {dtype} without a copy")
        values = as_numbers(values) if is_converted else values
        return np.array(values, dtype) if copy else np.asarray(values, dtype)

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
        return as_numbers(self._values()).tolist()

    def __contains__(self, value: Operand) -> bool:
        return bool(ops.any(self == value))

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

    def _printed(self) -> Any:
        """Text has no gradient, so printing loses none."""
        return _gradients.stop_gradient(self) if _tracing.needs_gradient(self._value) else self

    def __format__(self, spec: str) -> str:
        return format(self._printed().item(), spec) if spec else str(self)

    def __str__(self) -> str:
        if _tracing.current.get():
            return repr(self)
        return str(as_numbers(self._printed()._values()))

    def __reduce__(self) -> Any:
        """The values arrive as a host tensor."""
        return _host.view, (np.array(self),)


for _name, _member in vars(Methods).items():
    if callable(_member) or isinstance(_member, property) or _name == "__hash__":
        setattr(operand, _name, _member)
