"""Gathers and scatters. Updates of one element are applied in the order of their indices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from ... import _operators as sb
from ..._dtypes import is_floating
from ..._errors import bad_index, error
from .._layouts import DTYPES
from .arithmetic import scaled
from .table import Call, moving_rule, own_rule, procedure, rule
from .values import (
    INFINITY, Ints, Value, along, axis_of, cast, from_zero, like, with_an_axis, working_dtype,
)  # fmt: skip

_COMBINE = {"sum": "add", "add": "add", "mean": "add", "prod": "multiply", "multiply": "multiply",
            "amax": "maximum", "amin": "minimum"}  # fmt: skip


def _cropped(x: Value, shape: Ints, but: int | None = None) -> Value:
    for axis, extent in enumerate(shape):
        x = x if axis == but else sb.slice(x, axis, 0, extent)
    return x


@moving_rule("index_select", asks_pytorch=False)
def index_select(c: Call, x: Value, dim: int, index: Value) -> Value:
    if index.ndim > 1 or index.dtype.kind != "i":
        raise bad_index(f"the index must be a vector of integers, not {index.dtype} {index.shape}")
    rows, axis = with_an_axis(x), axis_of(x, dim)
    y = sb.take(rows, from_zero(index).ravel(), axis)
    return y if x.shape else y.reshape(())


@moving_rule("gather")
def gather(c: Call, x: Value, dim: int, index: Value, sparse_grad: bool) -> Value:
    x, index, axis = with_an_axis(x), with_an_axis(index), axis_of(x, dim)
    return sb.take_along_axis(_cropped(x, index.shape, axis), from_zero(index), axis)


moving_rule("take")(lambda c, x, index: sb.take(x.ravel(), index, 0))


def _identity(x: Value, combine: str) -> Value:
    if combine in ("add", "multiply"):
        return like(x, int(combine == "multiply"))
    low, high = (
        (-INFINITY, INFINITY)
        if is_floating(x.dtype)
        else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    )
    return like(x, low if combine == "maximum" else high)


def _scattered(
    x: Value, index: Value, updates: Value, axis: int, reduce: str | None, includes_x: bool = True
) -> Value:
    """`index` has x's rank, and broadcasts to the updates."""
    if updates.size == 0:
        return x
    if reduce is None:
        return sb.scatter(x, index, cast(updates, x.dtype), axis)
    if reduce not in _COMBINE:
        raise error(f"reduce is one of {', '.join(_COMBINE)}, not {reduce!r}")
    x, updates = (cast(y, working_dtype(x.dtype)) for y in (x, updates))
    if not includes_x:
        x = sb.scatter(
            x, index, sb.broadcast_to(_identity(x, _COMBINE[reduce]), updates.shape), axis
        )
    y = sb.scatter(x, index, updates, axis, _COMBINE[reduce])
    if reduce != "mean":
        return y
    ones = sb.ones(updates.shape, np.int64)
    counts = sb.scatter(sb.full(x.shape, int(includes_x)), index, ones, axis, "add")
    counts = cast(sb.maximum(counts, 1), x.dtype)
    return y / counts if is_floating(x.dtype) else y // counts


@moving_rule("scatter scatter_reduce")
def scatter(
    c: Call, x: Value, dim: int, index: Value, source: Any, reduce: str | None = None,
    include_self: bool = True,
) -> Value:  # fmt: skip
    x, index, axis = with_an_axis(x), with_an_axis(index), axis_of(x, dim)
    if index.size == 0:
        return x
    if isinstance(source, (int, float)):
        source = sb.broadcast_to(like(x, source), index.shape)
    updates = _cropped(with_an_axis(source), index.shape)
    return _scattered(x, from_zero(index), updates, axis, reduce, include_self)


moving_rule("scatter_add")(
    lambda c, x, dim, index, source: scatter(c, x, dim, index, source, "add")
)


@moving_rule("index_copy index_reduce")
def index_reduce(
    c: Call, x: Value, dim: int, index: Value, source: Value, reduce: str | None = None,
    include_self: bool = True,
) -> Value:  # fmt: skip
    x, axis = with_an_axis(x), axis_of(x, dim)
    shape = [index.size if i == axis else extent for i, extent in enumerate(x.shape)]
    if with_an_axis(source).shape != tuple(shape):
        raise error(f"the source has shape {source.shape}, but must have {tuple(shape)}")
    index = along(from_zero(index), axis, x.ndim)
    return _scattered(x, index, with_an_axis(source), axis, reduce, include_self)


@moving_rule("index_add")
def index_add(c: Call, x: Value, dim: int, index: Value, source: Value, alpha: Any) -> Value:
    updates = scaled(cast(source, working_dtype(source.dtype)), alpha)
    return index_reduce(c, x, dim, index, updates, "add")


@rule("index_fill", keeps_dtypes=True)
def index_fill(c: Call, x: Value, dim: int, index: Value, value: Any) -> Value:
    x, axis = with_an_axis(x), axis_of(x, dim)
    is_named = _scattered(
        sb.zeros(x.shape[axis], bool), index.ravel(), sb.ones(index.size, bool), 0, None
    )
    return sb.where(along(is_named, axis, x.ndim), like(x, value), x)


@moving_rule("put", asks_pytorch=False)
def put(c: Call, x: Value, index: Value, source: Value, accumulate: bool) -> Value:
    y = _scattered(x.ravel(), index.ravel(), source.ravel(), 0, "add" if accumulate else None)
    return cast(y, x.dtype).reshape(x.shape)


# Subscripts, as in x[i, :, j].


def _is_mask(x: Any) -> bool:
    return x is not None and x.dtype in (torch.bool, torch.uint8)


def _without_masks(args: list[Any], kwargs: Any) -> Any:
    x, indices = args[0], []
    for index in args[1]:
        if not _is_mask(index):
            indices.append(index)
        elif index.shape != x.shape[len(indices) : len(indices) + index.dim()]:
            raise bad_index(f"a mask of shape {tuple(index.shape)} does not fit {tuple(x.shape)}")
        else:
            indices += index.nonzero().unbind(1)
    return [x, indices, *args[2:]], kwargs


def _subscripted(x: Value, indices: list[Value]) -> Value:
    return x[tuple(slice(None) if index is None else index for index in indices)]


moving_rule("index", asks_pytorch=False, prepare=_without_masks)(
    lambda c, x, indices: _subscripted(x, indices)
)


def _without_masks_but_one(args: list[Any], kwargs: Any) -> Any:
    """One value under one mask needs no count of the elements."""
    x, indices, values = args[:3]
    is_simple = len(indices) == 1 and _is_mask(indices[0]) and torch.as_tensor(values).numel() == 1
    if is_simple and indices[0].shape == x.shape[: indices[0].dim()]:
        return args, kwargs
    return _without_masks(args, kwargs)


@moving_rule("_index_put_impl", asks_pytorch=False, prepare=_without_masks_but_one)
def index_put(c: Call, x: Value, indices: list[Value], values: Any, adds: bool, _: bool) -> Value:
    if not isinstance(values, (int, float)) and values.dtype != x.dtype:
        raise error(f"the destination is of {x.dtype}, and the values are of {values.dtype}")
    values = like(x, values)
    if indices[0] is not None and indices[0].dtype in (bool, np.uint8):
        mask = cast(indices[0], bool).reshape(indices[0].shape + (1,) * (x.ndim - indices[0].ndim))
        wide, value = (cast(y, working_dtype(x.dtype)) for y in (x, values.reshape(())))
        return sb.where(mask, cast(wide + value if adds else value, x.dtype), x)

    # The axes after the last index go whole, so that each position stands for a row.
    while indices and indices[-1] is None:
        indices = indices[:-1]
    outer, inner = x.shape[: len(indices)], x.shape[len(indices) :]
    positions = _subscripted(sb.arange(math.prod(outer)).reshape(outer), indices)
    shape = positions.shape + inner
    values = values.reshape(values.shape[max(values.ndim - len(shape), 0) :])
    updates = sb.broadcast_to(values, shape).reshape(positions.size, math.prod(inner))
    rows = x.reshape(math.prod(outer), math.prod(inner))
    y = _scattered(rows, positions.reshape(positions.size, 1), updates, 0, "add" if adds else None)
    return cast(y, x.dtype).reshape(x.shape)


@moving_rule("masked_scatter", asks_pytorch=False)
def masked_scatter(c: Call, x: Value, mask: Value, source: Value) -> Value:
    mask = sb.broadcast_to(mask, x.shape).ravel()
    index = sb.where(mask, cast(sb.cumsum(mask, 0), np.int64), 0)
    taken = sb.take(sb.pad(source.ravel(), 0, 1, 0), index, 0)
    return sb.where(mask, taken, x.ravel()).reshape(x.shape)


# Embeddings.


@own_rule("embedding_dense_backward")
def embedding_backward(
    c: Call, g: Value, index: Value, count: int, padding: int, scales_by_frequency: bool
) -> Value:
    index = cast(index, np.int64).reshape(index.size, 1)
    rows = g.reshape(index.size, g.shape[-1])
    rows = rows if padding < 0 else sb.where(index == padding, 0, rows)
    if scales_by_frequency:
        rows = rows / cast(sb.take(sb.bincount(index, count), index, 0), g.dtype)
    return cast(_scattered(sb.zeros((count, g.shape[-1]), g.dtype), index, rows, 0, "add"), c.dtype)


@procedure("embedding_renorm")
def embedding_renorm(table: Any, index: Any, most: float, p: float) -> Any:
    index = index.flatten().long() % len(table)
    return table.index_copy_(0, index, table.index_select(0, index).renorm(p, 0, most))


def _bags(index: Any, offsets: Any) -> Any:
    places = torch.arange(index.numel(), dtype=offsets.dtype)
    return torch.searchsorted(offsets.contiguous(), places, right=True) - 1


@procedure("_embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    table: Any, index: Any, offsets: Any, _: bool, mode: int, __: bool, weights: Any,
    includes_last: bool, padding: int,
) -> Any:  # fmt: skip
    """`mode` is 0 for the sum, 1 for the mean and 2 for the maximum."""
    count = len(offsets) - includes_last
    bags = _bags(index, offsets[:count])
    # What is left out goes to one more bag.
    targets = bags.masked_fill(index == padding, count)
    sizes = torch.zeros(count + 1, dtype=index.dtype).index_add_(0, targets, torch.ones_like(index))
    rows = table.index_select(0, index)
    y = table.new_zeros(count + 1, table.shape[1])
    chosen = sizes[:count].clone()
    if mode == 2:
        y.index_reduce_(0, targets, rows, "amax", include_self=False)
        places = torch.where(rows == y[targets], torch.arange(len(index))[:, None], len(index))
        firsts = torch.full(y.shape, len(index)).index_reduce_(0, targets, places, "amin")
        chosen = torch.nn.functional.pad(index, (0, 1))[firsts[:count]]
    else:
        y.index_add_(0, targets, rows if weights is None else rows * weights[:, None])
        y = y / sizes.clamp(min=1)[:, None] if mode == 1 else y
    return y[:count].clone(), bags.to(index.dtype), sizes[:count].clone(), chosen


@procedure("_embedding_bag_backward")
def embedding_bag_backward(
    g: Any, index: Any, offsets: Any, bags: Any, sizes: Any, chosen: Any, count: int,
    scales_by_frequency: bool, mode: int, is_sparse: bool, weights: Any, padding: int,
) -> Any:  # fmt: skip
    if mode == 2:
        kept = g * (sizes > 0)[:, None]
        return g.new_zeros(count, g.shape[1]).scatter_add_(0, chosen.long(), kept)
    rows = (g / sizes.clamp(min=1)[:, None] if mode == 1 else g).index_select(0, bags)
    rows = rows if weights is None else rows * weights[:, None]
    options = count, padding, scales_by_frequency, is_sparse
    return torch.ops.aten.embedding_backward(rows, index, *options)


@procedure("_embedding_bag_per_sample_weights_backward")
def embedding_bag_weights_backward(
    g: Any, table: Any, index: Any, offsets: Any, bags: Any, mode: int, padding: int
) -> Any:
    return (g[bags] * table[index]).sum(1).masked_fill(index == padding, 0)


# Lists of indices.


def triangle(rows: int, columns: int, diagonal: int, *, is_upper: bool) -> tuple[Value, Value]:
    """The rows and the columns of its elements."""
    cut = diagonal + (not is_upper)
    count = sum(min(max(row + cut, 0), columns) for row in range(rows))
    count = rows * columns - count if is_upper else count
    if count == 0:
        return sb.zeros(0, np.int64), sb.zeros(0, np.int64)
    edges = sb.clamp(sb.arange(rows) + cut, 0, columns)
    ends = sb.cumsum(columns - edges if is_upper else edges, 0)
    row = sb.searchsorted(ends, sb.arange(count), "right")
    back = sb.take(ends, row, 0) - sb.arange(count)
    return row, columns - back if is_upper else sb.take(edges, row, 0) - back


def _triangle_indices(name: str, is_upper: bool) -> None:
    @own_rule(name)
    def indices(c: Call, rows: int, columns: int, diagonal: int, dtype: Any, **_: Any) -> Value:
        both = sb.stack(triangle(rows, columns, diagonal, is_upper=is_upper), 0)
        return cast(both, DTYPES.get(dtype, np.int64))


_triangle_indices("tril_indices", False)
_triangle_indices("triu_indices", True)


@own_rule("nonzero_static", takes_complex=True)
def nonzero_static(c: Call, x: Value, size: int, fill_value: int) -> Value:
    if 0 in (size, len(x.shape), *x.shape):
        return sb.full((size, len(x.shape)), fill_value)
    counts = cast(sb.cumsum(cast(x, bool).ravel(), 0), np.int64)
    position = sb.searchsorted(counts, sb.arange(size), "right")
    steps = [math.prod(x.shape[axis + 1 :]) for axis in range(len(x.shape))]
    index = sb.stack([position // step % extent for step, extent in zip(steps, x.shape)], 1)
    return sb.where(position[:, None] < counts.size, index, fill_value)
