"""NumPy's indexing, in terms of views, `take` and `scatter`."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from . import _operators as ops
from ._arrays import Element, expr, operand, tensor
from ._calls import backend_of, element, is_scalar, operand_of
from ._dtypes import is_integer
from ._errors import bad_index
from ._host import numpy_array, to_numpy


def selected(x: operand, key: Any) -> operand:
    """x[key]"""
    items = _items_of(key)
    y = _selected(x, items)
    is_element = isinstance(y, tensor) and not y.shape and not any(i is ... for i in items)
    return Element(y) if is_element else y  # type: ignore[arg-type]


def _selected(x: operand, items: list[Any]) -> operand:
    x, picks, first_place = _viewed(x, items)
    if not picks:
        return x
    # NumPy puts the indices' shape where they stood, or in front if something stood between them.
    picking = [i for i, item in enumerate(items) if isinstance(item, int) or _is_array(item)]
    return _gathered(x, picks, first_place if picking[-1] - picking[0] < len(picking) else 0)


def assign(x: tensor, key: Any, value: Any) -> None:
    """x[key] = value"""
    on = x._evaluator
    items = _items_of(key)
    if is_scalar(value):
        value = element("assign", value, x.dtype)
    if not any(map(_is_array, items)):
        part = _selected(x, items)
        # `x[key] += y` has written the view already, and ends by assigning it to itself.
        if isinstance(value, tensor) and value._value.is_same_view(part._value):
            return None
        return on.assign(part, _fitted(value, part.shape))
    mask = items[0]
    if len(items) == 1 and _is_mask(mask) and mask.shape == x.shape and is_scalar(value):
        return on.assign(x, ops.where(mask, value, x))
    everywhere = ops.arange(x.size).reshape(x.shape)
    places = _selected(everywhere, items)
    updates = _fitted(value, places.shape)
    if not is_scalar(updates):
        updates = ops.broadcast_to(updates, places.shape).ravel()
    # A bad index must be found before x is written.
    checked: Any = on._downloaded(places) if any(isinstance(i, operand) for i in items) else places
    on.assign(x, ops.scatter(x.ravel(), checked.ravel(), updates, 0).reshape(x.shape))


def _fitted(value: Any, shape: tuple[int, ...]) -> Any:
    """A value may have more axes than its place, if their extents are 1."""
    if is_scalar(value):
        return value
    value = operand_of("assign", value)
    extra = max(value.ndim - len(shape), 0)
    is_boxed = extra > 0 and math.prod(value.shape[:extra]) == 1
    return value.reshape(value.shape[extra:]) if is_boxed else value


def _is_array(item: object) -> bool:
    return isinstance(item, (np.ndarray, operand))


def _is_mask(item: Any) -> bool:
    return _is_array(item) and item.dtype == bool


def _items_of(key: Any) -> list[Any]:
    return [_item(given) for given in (key if isinstance(key, tuple) else (key,))]


def _item(given: Any) -> Any:
    """None, an ellipsis, a slice, an int, or an array of integers or of bool."""
    if given is None or given is ... or type(given) in (slice, int):
        return given
    array: Any = given if isinstance(given, operand) else numpy_array(given)
    if isinstance(given, (list, tuple, range)) and array.size == 0:
        return array.astype(np.int64)
    if not (is_integer(array.dtype) or array.dtype == bool):
        raise bad_index(
            f"index: an index is an integer, a slice, ..., None, or an array of integers or bool, "
            f"not {array.dtype if _is_array(given) else type(given).__name__}"
        )
    return operator.index(given) if isinstance(given, np.integer) else array


def _axes_taken(item: Any) -> int:
    return 0 if item is None or item is ... else item.ndim if _is_mask(item) else 1


def _viewed(x: operand, items: list[Any]) -> tuple[operand, dict[int, Any], int]:
    """x after all items but the arrays; those, by axis; and the first axis that is picked from."""
    spare_axes = x.ndim - sum(map(_axes_taken, items))
    if spare_axes < 0:
        raise bad_index(f"index: {x.ndim - spare_axes} indices are too many for shape {x.shape}")
    if sum(item is ... for item in items) > 1:
        raise bad_index("index: there is more than one ellipsis")
    axis = 0
    picks: dict[int, Any] = {}
    places = []
    for item in items:
        if item is ...:
            axis += spare_axes
        elif item is None or isinstance(item, slice):
            x = ops.expand_dims(x, axis) if item is None else _sliced(x, axis, item)
            axis += 1
        elif isinstance(item, int):
            places.append(axis)
            _require_within(item, x.shape[axis])
            x = ops.squeeze(ops.slice(x, axis, item, item + 1 or ops.end), axis)
        else:
            places.append(axis)
            if _is_mask(item) and item.ndim == 0:
                x, item = ops.expand_dims(x, axis), item[None]
            for indices in _where_true(item, x, axis) if _is_mask(item) else [item]:
                picks[axis] = indices
                axis += 1
    return x, picks, places[0] if places else 0


def _sliced(x: operand, axis: int, item: slice) -> operand:
    extent = x.shape[axis]
    start, stop, step = item.indices(extent)
    if (start, stop, step) == (0, extent, 1):
        return x
    if step < 0:
        x, start, stop = ops.flip(x, axis), extent - 1 - start, extent - 1 - stop
    return ops.slice(x, axis, start, stop, min(abs(step), ops.end))


def _where_true(mask: Any, x: operand, axis: int) -> list[Any]:
    if mask.shape != x.shape[axis : axis + mask.ndim]:
        raise bad_index(
            f"index: a mask of shape {mask.shape} does not fit shape {x.shape} from axis {axis} on"
        )
    if isinstance(mask, np.ndarray):
        return list(mask.nonzero())
    mask._require_readable("index")
    on = backend_of((mask, x))
    indices = (on or x._evaluator).nonzero(mask)
    return list(indices) if on else list(to_numpy(indices._value))


def _require_within(index: int, extent: int) -> None:
    if not -extent <= index < extent:
        allowed = f"it must be from {-extent} to {extent - 1}" if extent else "the axis is empty"
        raise bad_index(f"index: index {index} is out of range; {allowed}")


def _counts_up(indices: Any, count: int) -> bool:
    if isinstance(indices, np.ndarray):
        return np.array_equal(indices, np.arange(count))
    return isinstance(indices, expr) and indices.shape == (count,) and indices._value.is_arange()


def _gathered(x: operand, picks: dict[int, Any], at: int) -> expr:
    """One `take`, from the picked axes as a single one at place `at`."""
    try:
        np.broadcast_shapes(*(indices.shape for indices in picks.values()))
    except ValueError:
        shapes = " and ".join(str(indices.shape) for indices in picks.values())
        raise bad_index(f"index: indices of shapes {shapes} do not broadcast") from None
    for axis, indices in picks.items():
        if isinstance(indices, np.ndarray) and indices.size > 0:
            _require_within(int(indices.min()), x.shape[axis])
            _require_within(int(indices.max()), x.shape[axis])
    if x.ndim == len(picks) == 2 and picks[1].shape == x.shape[:1] and _counts_up(picks[0], len(x)):
        # One element of each row, as a loss takes its targets. Its gradient then scatters nothing.
        return +ops.take_along_axis(x, picks[1][:, None], 1)[:, 0]
    others = [axis for axis in range(x.ndim) if axis not in picks]
    y = ops.transpose(x, [*others[:at], *picks, *others[at:]])
    if len(picks) == 1:
        [only] = picks.values()
        return ops.take(y, only, at)
    position: Any = 0
    for axis, indices in picks.items():
        # Taking from a range checks each index, and counts the negative ones from the end.
        along = ops.take(ops.arange(x.shape[axis]), indices, 0)
        position = position * x.shape[axis] + along
    stop = at + len(picks)
    merged = (*y.shape[:at], math.prod(y.shape[at:stop]), *y.shape[stop:])
    return ops.take(y.reshape(merged), position, at)
