"""NumPy's functions in our operators, with the names and the order of its parameters.

One that returns NotImplemented has been given what samebits has no formula for.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core
from . import _operators as ops
from ._arrays import operand
from ._calls import Dims, axes_from_zero, dims, is_scalar, operand_of, with_dtype_of
from ._dtypes import is_floating
from ._errors import bad_value


def _array(x: Any) -> operand:
    return operand_of("numpy", x)


def _both(a: Any, b: Any) -> tuple[operand, operand]:
    """A list takes the other operand's dtype."""
    ours = a if isinstance(a, operand) else b
    return _array(with_dtype_of(ours, a)), _array(with_dtype_of(ours, b))


def _along(a: Any, axis: int | None) -> tuple[operand, int]:
    """With no axis, NumPy works along all elements."""
    return (_array(a).ravel(), 0) if axis is None else (_array(a), axis)


def _as(a: operand, dtype: Any) -> operand:
    return a if dtype is None else a.astype(dtype)


# Reductions and scans.


def _total(name: str) -> Callable[..., Any]:
    def f(a: Any, axis: Dims | None = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
        return getattr(a, name)(axis, dtype, keepdims=keepdims)

    return f


def _extreme(name: str, dtype: Any = None) -> Callable[..., Any]:
    def f(a: Any, axis: Dims | None = None, *, keepdims: bool = False) -> Any:
        return getattr(_as(a, dtype), name)(axis, keepdims=keepdims)

    return f


def _dispersion(name: str) -> Callable[..., Any]:
    def f(
        a: Any,
        axis: Dims | None = None,
        dtype: Any = None,
        *,
        ddof: int = 0,
        keepdims: bool = False,
    ) -> Any:
        return getattr(_as(a, dtype), name)(axis, ddof=ddof, keepdims=keepdims)

    return f


def _scan(name: str) -> Callable[..., Any]:
    def f(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
        return _as(getattr(ops, name)(*_along(_as(a, dtype), axis)), dtype)

    return f


def _norm(x: Any, ord: Any = None, axis: Dims | None = None, keepdims: bool = False) -> Any:
    of_vectors = (x.ndim if axis is None else len(dims(axis))) == 1
    if ord is None or ord == (2 if of_vectors else "fro"):
        return ops.sqrt((x * x).sum(axis, keepdims=keepdims))
    if of_vectors and ord in (1, math.inf):
        return (ops.sum if ord == 1 else ops.max)(abs(x), axis, keepdims)
    return NotImplemented


def _diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    for _ in range(n):
        later, earlier = ops.slice(a, axis, 1), ops.slice(a, axis, 0, -1)
        a = later != earlier if a.dtype == bool else later - earlier
    return a


# Products.


def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = _both(a, b)
    listed = (range(-axes, 0), range(axes)) if is_scalar(axes) else axes
    of_a, of_b = (axes_from_zero(n, x.ndim) for n, x in zip(listed, (a, b)))
    terms = [a.shape[i] for i in of_a]
    if terms != [b.shape[i] for i in of_b]:
        raise bad_value(f"dot: the summed axes of {a.shape} and {b.shape} differ")
    rows, columns = ([i for i in range(x.ndim) if i not in n] for n, x in ((of_a, a), (of_b, b)))
    left, right = [a.shape[i] for i in rows], [b.shape[i] for i in columns]
    a = a.transpose([*rows, *of_a]).reshape(math.prod(left), math.prod(terms))
    b = b.transpose([*of_b, *columns]).reshape(math.prod(terms), math.prod(right))
    return (a @ b).reshape([*left, *right])


def _dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return a * b
    return _tensordot(a, b, (-1, max(np.ndim(b) - 2, 0)))


def _inner(a: Any, b: Any) -> Any:
    return a * b if np.ndim(a) == 0 or np.ndim(b) == 0 else _tensordot(a, b, (-1, -1))


def _outer(a: Any, b: Any) -> Any:
    a, b = _both(a, b)
    return a.reshape(-1, 1) * b.ravel()


# Moving elements.


def _moveaxis(a: Any, source: Dims, destination: Dims) -> Any:
    moved, places = (axes_from_zero(n, a.ndim) for n in (source, destination))
    order = [axis for axis in range(a.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return a.transpose(order)


def _expand_dims(a: Any, axis: Dims) -> Any:
    for each in sorted(axes_from_zero(axis, a.ndim + len(dims(axis)))):
        a = ops.expand_dims(a, each)
    return a


def _at_least(rank: int, x: Any) -> operand:
    x = _array(x)
    return x.reshape((1,) * (rank - x.ndim) + x.shape) if x.ndim < rank else x


def _concatenate(arrays: Sequence[Any], axis: int | None = 0) -> Any:
    return ops.concatenate([_along(x, axis)[0] for x in arrays], axis or 0)


def _hstack(tup: Sequence[Any]) -> Any:
    pieces = [_at_least(1, x) for x in tup]
    return ops.concatenate(pieces, min(pieces[0].ndim - 1, 1))


def _roll(a: Any, shift: Dims, axis: Dims | None = None) -> Any:
    if axis is None:
        return ops.roll(a.ravel(), sum(dims(shift)), 0).reshape(a.shape)
    for by, along in np.broadcast(dims(shift), dims(axis)):
        a = ops.roll(a, int(by), int(along))
    return a


def _repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, axis = _along(a, axis)
    return ops.repeat(a, int(repeats), axis) if is_scalar(repeats) else NotImplemented


def _take(a: Any, indices: Any, axis: int | None = None) -> Any:
    a, axis = _along(a, axis)
    return ops.take(a, indices, axis)


def _take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    arr, axis = _along(arr, axis)
    return ops.take_along_axis(arr, indices, axis)


def _pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Any:
    if mode not in ("constant", *_core.border.__members__) or not is_scalar(constant_values):
        return NotImplemented
    for axis, (before, after) in enumerate(np.broadcast_to(pad_width, (array.ndim, 2)).tolist()):
        array = ops.pad(array, axis, before, after, constant_values if mode == "constant" else mode)
    return array


def _sorting(name: str) -> Callable[..., Any]:
    def f(a: Any, axis: int | None = -1, kind: object = None, *, stable: object = None) -> Any:
        return getattr(ops, name)(*_along(a, axis))

    return f


def _nonzero(a: Any) -> tuple[operand, ...]:
    return tuple(a._evaluator.nonzero(a))


def _where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return _nonzero(condition)
    return ops.where(_array(condition).astype(bool), *choices)


def _round(a: Any, decimals: int = 0) -> Any:
    if decimals != 0:
        return NotImplemented
    return ops.round(a) if is_floating(a.dtype) else +a


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    return +a if low is None and high is None else ops.clamp(a, low, high)


def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    """It is a tensor, since callers go on to write to it."""
    return a._evaluator.eval(ops.full(a.shape, fill_value, a.dtype if dtype is None else dtype))


BY_NAME: dict[str, Callable[..., Any]] = {
    **{name: _total(name) for name in ("sum", "prod", "mean")},
    **{name: _extreme(name) for name in ("min", "max", "argmin", "argmax")},
    **{name: _extreme(name, bool) for name in ("any", "all")},
    **{name: _dispersion(name) for name in ("var", "std")},
    **{name: _scan(name) for name in ("cumsum", "cumprod")},
    **{name: _sorting(name) for name in ("sort", "argsort")},
    "amax": _extreme("max"),
    "amin": _extreme("min"),
    "around": _round,
    "astype": lambda x, dtype: x.astype(dtype),
    "atleast_1d": lambda x: _at_least(1, x),
    "atleast_2d": lambda x: _at_least(2, x),
    "broadcast_to": lambda array, shape: ops.broadcast_to(array, shape),
    "clip": _clip,
    "concatenate": _concatenate,
    "copy": lambda a: a.copy(),
    "count_nonzero": lambda a, axis=None, *, keepdims=False: ops.sum(
        a.astype(bool), axis, keepdims
    ).astype(np.int64),
    "diff": _diff,
    "dot": _dot,
    "einsum": lambda subscripts, *operands, optimize=False: ops.einsum(subscripts, *operands),
    "empty_like": lambda prototype, dtype=None: _full_like(prototype, 0, dtype),
    "expand_dims": _expand_dims,
    "flip": lambda m, axis=None: ops.flip(m, range(m.ndim) if axis is None else axis),
    "full_like": _full_like,
    "hstack": _hstack,
    "inner": _inner,
    "linalg.norm": _norm,
    "moveaxis": _moveaxis,
    "nonzero": _nonzero,
    "ones_like": lambda a, dtype=None: _full_like(a, 1, dtype),
    "outer": _outer,
    "pad": _pad,
    "ravel": lambda a: a.ravel(),
    "repeat": _repeat,
    "reshape": lambda a, shape, order="C": a.reshape(shape, order=order),
    "roll": _roll,
    "round": _round,
    "searchsorted": lambda a, v, side="left": ops.searchsorted(
        a, with_dtype_of(a, v) if isinstance(a, operand) else v, side
    ),
    "split": lambda ary, indices_or_sections, axis=0: ops.split(ary, indices_or_sections, axis),
    "squeeze": lambda a, axis=None: a.squeeze(axis),
    "stack": lambda arrays, axis=0: ops.stack(list(arrays), axis),
    "swapaxes": lambda a, axis1, axis2: a.swapaxes(axis1, axis2),
    "take": _take,
    "take_along_axis": _take_along_axis,
    "tensordot": _tensordot,
    "tile": lambda A, reps: ops.tile(_at_least(len(dims(reps)), A), reps),
    "transpose": lambda a, axes=None: ops.transpose(a, axes),
    "tril": lambda m, k=0: ops.tril(m, k),
    "triu": lambda m, k=0: ops.triu(m, k),
    "vdot": lambda a, b: _dot(*(x.ravel() for x in _both(a, b))),
    "vstack": lambda tup: ops.concatenate([_at_least(2, x) for x in tup], 0),
    "where": _where,
    "zeros_like": lambda a, dtype=None: _full_like(a, 0, dtype),
}
