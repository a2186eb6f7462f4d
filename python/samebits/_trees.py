"""Arguments and results that hold arrays within tuples, lists, dicts and dataclasses."""

import copy
import dataclasses
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _arrays
from ._errors import bad_type


def is_array(x: object) -> bool:
    return hasattr(x, "__array__") and not isinstance(x, (np.generic, type))


def parts_of(tree: Any) -> dict[Any, Any] | None:
    """The items of a container, by key, place or name. Anything else has None."""
    if isinstance(tree, dict):
        return tree
    if isinstance(tree, (tuple, list)):
        return dict(enumerate(tree))
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        return {field.name: getattr(tree, field.name) for field in dataclasses.fields(tree)}
    return None


def replaced(tree: Any, replace: Callable[[Any], Any], is_leaf: Callable[[Any], bool]) -> Any:
    """The same containers, with `replace` of each leaf, in order. Those that change are copied."""
    if is_leaf(tree):
        return replace(tree)
    if (parts := parts_of(tree)) is None:
        return tree
    new_parts = {key: replaced(x, replace, is_leaf) for key, x in parts.items()}
    if all(map(operator.is_, new_parts.values(), parts.values())):
        return tree
    if isinstance(tree, tuple):
        return getattr(tree, "_make", tuple)(new_parts.values())
    result = copy.copy(tree)
    for key, x in new_parts.items():
        if isinstance(result, (dict, list)):
            result[key] = x
        else:
            object.__setattr__(result, key, x)  # It may be frozen.
    return result


def structure_of(tree: Any, arrays: list[Any], objects: list[Any]) -> object:
    """A key for all of `tree` but its arrays, which are added to `arrays` in order.

    `objects` gets what may change while the key stays equal.
    """
    if is_array(tree):
        arrays.append(tree)
        return type(tree) is _arrays.expr  # `+=` writes to any other.
    if (parts := parts_of(tree)) is not None:
        if type(tree) not in (tuple, list, dict):
            objects.append(type(tree))
        return type(tree), tuple(parts), *[structure_of(x, arrays, objects) for x in parts.values()]
    # By their bits, since 0.0 equals -0.0, and a NaN does not equal itself.
    if isinstance(tree, (float, np.generic)):
        return type(tree), np.asarray(tree).tobytes()
    if isinstance(tree, slice):
        return slice, tree.start, tree.stop, tree.step
    try:
        hash(tree)
    except TypeError:
        raise bad_type(
            f"configure: an argument of type {type(tree).__name__} is no array and cannot be "
            "hashed; pass arrays in tuples, lists, dicts or dataclasses"
        ) from None
    if not (tree is None or isinstance(tree, (int, str))):
        objects.append(tree)
    return type(tree), tree


class Snapshot:
    """What the containers in a tree hold now."""

    def __init__(self, tree: Any) -> None:
        self._held: dict[int, tuple[Any, dict[Any, Any]]] = {}
        pending = [tree]
        while pending:
            if not is_array(x := pending.pop()) and (parts := parts_of(x)) is not None:
                self._held[id(x)] = x, dict(parts)
                pending += parts.values()

    def changed(self) -> list[Any]:
        """Those that hold something else by now."""
        return [x for x, before in self._held.values() if not _holds(x, before)]

    def has_all(self, containers: list[Any]) -> bool:
        return all(id(x) in self._held for x in containers)


def _holds(container: Any, before: dict[Any, Any]) -> bool:
    parts = parts_of(container) or {}
    return list(parts) == list(before) and all(map(operator.is_, parts.values(), before.values()))
