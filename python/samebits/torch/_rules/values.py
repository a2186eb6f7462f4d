"""What the rules compute with."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ... import _core
from ... import _operators as sb
from ..._arrays import expr
from ..._dtypes import is_floating, is_integer
from ..._errors import bad_index
from .._formulas import FAR_BELOW

#: An expression, or a `Complex` of two. Where a schema allows it, it may be None or a number.
Value: TypeAlias = Any
Ints: TypeAlias = Sequence[int]

INFINITY = math.inf
NAN = math.nan


@dataclasses.dataclass(frozen=True, eq=False)
class Complex:
    real: Value
    imag: Value

    @staticmethod
    def of(x: Value) -> Complex:
        return x if isinstance(x, Complex) else Complex(x, sb.zeros(x.shape, x.dtype))

    @staticmethod
    def of_pairs(x: Value) -> Complex:
        return Complex(x[..., 0], x[..., 1])

    @staticmethod
    def part_of(x: Any, name: str) -> Any:
        """Arguments with that part in place of each complex one."""
        if isinstance(x, list):
            return [Complex.part_of(item, name) for item in x]
        return getattr(x, name) if isinstance(x, Complex) else x

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.real.shape, self.imag.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.real.dtype

    def pairs(self) -> Value:
        return sb.stack([sb.broadcast_to(x, self.shape) for x in (self.real, self.imag)], -1)

    def conjugate(self) -> Complex:
        return Complex(self.real, -self.imag)

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def __add__(self, z: Complex) -> Complex:
        return Complex(self.real + z.real, self.imag + z.imag)

    def __sub__(self, z: Complex) -> Complex:
        return Complex(self.real - z.real, self.imag - z.imag)

    def __mul__(self, z: Any) -> Complex:
        if not isinstance(z, (Complex, complex)):
            return Complex(self.real * z, self.imag * z)
        a, b = self.real, self.imag
        return Complex(a * z.real - b * z.imag, a * z.imag + b * z.real)

    def __matmul__(self, z: Complex) -> Complex:
        a, b = self.real, self.imag
        return Complex(a @ z.real - b @ z.imag, a @ z.imag + b @ z.real)

    def __truediv__(self, z: Complex) -> Complex:
        scale = sb.maximum(abs(z.real), abs(z.imag))
        c, d = z.real / scale, z.imag / scale
        y, size = self * Complex(c, -d), (c * c + d * d) * scale
        return Complex(y.real / size, y.imag / size)

    def __abs__(self) -> Value:
        return hypot(self.real, self.imag)


def hypot(a: Value, b: Value) -> Value:
    large, small = sb.maximum(abs(a), abs(b)), sb.minimum(abs(a), abs(b))
    ratio = small / sb.where(large == 0, 1, large)
    return sb.where(sb.isinf(a) | sb.isinf(b), INFINITY, large * sb.sqrt(1 + ratio * ratio))


# Dtypes.


def working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if is_floating(dtype) and dtype.itemsize == 2:
        return np.dtype(np.float32)
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype


def widened(x: Value) -> Value:
    return cast(x, working_dtype(x.dtype)) if is_floating(x.dtype) else x


def cast(x: Value, dtype: Any) -> Value:
    """As in PyTorch, a float wraps on its way to a narrow integer, and reaches 16 bits by 32."""
    dtype = np.dtype(dtype)
    if isinstance(x, Complex):
        if is_floating(dtype):
            return Complex(cast(x.real, dtype), cast(x.imag, dtype))
        return (x.real != 0) | (x.imag != 0) if dtype.kind == "b" else cast(x.real, dtype)
    if x.dtype == dtype:
        return x
    if is_floating(x.dtype) and is_integer(dtype) and dtype.itemsize < 4:
        x = x.astype(np.int64)
    elif x.dtype == np.float64 and dtype.itemsize == 2:
        x = x.astype(np.float32)
    return x.astype(dtype)


def constant(number: Any, dtype: Any, shape: Ints = ()) -> Value:
    """An integer wraps."""
    dtype = np.dtype(dtype)
    if isinstance(number, complex):
        return Complex(constant(number.real, dtype, shape), constant(number.imag, dtype, shape))
    if is_integer(dtype):
        low = int(np.iinfo(dtype).min)
        return sb.full(shape, (int(number) - low) % 256**dtype.itemsize + low, dtype)
    return sb.full(shape, bool(number) if dtype.kind == "b" else float(number), dtype)


def like(x: Value, number: Any) -> Value:
    """A number, or a tensor without axes, in x's dtype."""
    is_number = isinstance(number, (int, float, complex))
    return constant(number, x.dtype) if is_number else cast(number, x.dtype)


def without_signed_zeros(x: Value) -> Value:
    """Our sorts and searches put -0 before +0, and PyTorch's take them for equal."""
    return x + 0 if is_floating(x.dtype) else x


# Axes.


def axis_of(x: Value, dim: int) -> int:
    """A tensor without axes counts as having one."""
    rank = max(len(x.shape), 1)
    if not -rank <= dim < rank:
        raise bad_index(f"dimension {dim} is out of range; it must be from {-rank} to {rank - 1}")
    return dim % rank


def axes_of(x: Value, dim: int | Ints | None) -> list[int]:
    """None and an empty list are all axes."""
    dims = [dim] if isinstance(dim, int) else dim or range(len(x.shape))
    return sorted(axis_of(x, each) for each in dims) if x.shape else []


def count_of(x: Value, axes: Ints) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def with_an_axis(x: Value) -> Value:
    return x if x.shape else x.reshape(1)


def along(x: Value, axis: int, rank: int) -> Value:
    """A vector, shaped to lie along that axis."""
    return x.reshape([x.size if i == axis % rank else 1 for i in range(rank)])


def places(x: Value, axis: int) -> Value:
    """The index of each element along an axis."""
    return along(sb.arange(x.shape[axis]), axis, len(x.shape))


def for_each_axis(option: int | Ints, count: int) -> list[int]:
    listed = [option] if isinstance(option, int) else list(option)
    return listed * count if len(listed) == 1 else listed


def strided(x: Value, shape: Ints, strides: Ints, offset: int = 0) -> Value:
    """A view of x's elements in row-major order."""
    return expr(_core.strided(x._value, shape, strides, offset))


def from_zero(index: Value) -> Value:
    """Our gathers count a negative index from the end. This one is out of range instead."""
    index = cast(index, np.int64)
    return sb.where(index < 0, index - FAR_BELOW, index)


# Gradients.


def gradients(f: Callable[..., Value], g: Value, *xs: Value, saved: Value = None) -> list[Value]:
    """Those of `xs` by our own rules. `g` is that of f(xs...), which may have been `saved`."""
    variables = [_core.variable(x._value) for x in xs]
    y = f(*map(expr, variables))._value
    if saved is not None:
        y = _core.known_as(y, saved._value)
    given = sb.reshape(g, y.shape)._value
    loss = _core.with_rule(sb.zeros((), g.dtype)._value, [y], lambda _: [given])
    return [expr(x) for x in _core.value_and_grad(loss, variables)[1]]


def masked(values: Sequence[Value], mask: Sequence[bool]) -> list[Value]:
    return [x if is_wanted else None for x, is_wanted in zip(values, mask)]
