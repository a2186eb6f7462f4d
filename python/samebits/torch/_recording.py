"""A memory that computes nothing: each storage holds an expression.

PyTorch runs a graph on it just as it would run it eagerly, with its own views and autograd. So
the expressions that come out have the bits of the eager run.
"""

from __future__ import annotations

import dataclasses
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _backends
from .. import _operators as sb
from ._formulas import Formula, parameter
from ._layouts import DTYPES, Layout
from ._memory import Memory, Tensors, storage_of
from ._rules.values import Value, along, strided


class NeedsValues(Exception):
    """This graph can only run an operator at a time. The message says why."""


@dataclasses.dataclass(eq=False)
class Content:
    """All of a storage, as a dense tensor of real numbers."""

    value: Value
    layout: Layout

    def flat(self) -> Value:
        return self.value.transpose(self.layout.order()).ravel()


def place_of(x: Tensor) -> tuple[Layout, int]:
    """Its layout and its offset, in real numbers."""
    return Layout.of(x).as_real(), x.storage_offset() * (1 + x.is_complex())


class Recording(Memory):
    def __init__(self, on: _backends.backend) -> None:
        super().__init__(on)
        self.contents = weakref.WeakKeyDictionary[torch.UntypedStorage, Content]()
        self.parameters: list[tuple[Value, Layout]] = []
        #: The tensors that no operator made, such as `torch.tensor([1, 2])`, by parameter.
        self.constants: dict[int, Tensor] = {}
        #: What to read in place of a content. The backward pass reads what the forward one saved.
        self.substitute: Callable[[Content], Content] = lambda content: content
        self.draws = 0
        self._seed, self._first_draw = (self.declare(Layout(torch.int64, (), ())) for _ in "12")

    def declare(self, layout: Layout) -> Value:
        """A new parameter. The first two are the generator's seed and its count of draws."""
        self.parameters.append((parameter(layout), layout))
        return self.parameters[-1][0]

    def placeholder(self, layout: Layout) -> Tensor:
        """A tensor that stands for a new parameter. Its memory is never touched."""
        x, real = layout.empty(), layout.as_real()
        whole = real if real.is_dense() else Layout.dense(real.dtype, [real.span()])
        self.contents[storage_of(x)] = Content(self.declare(whole), whole)
        return x

    def read(self, x: Tensor) -> Value:
        layout, offset = place_of(x)
        if layout.count() == 0:
            return sb.zeros(layout.shape, DTYPES[layout.dtype])
        content = self.content_of(x)
        if (layout, offset) == (content.layout, 0):
            return content.value
        return strided(self._flat(content, layout.dtype), layout.shape, layout.strides, offset)

    def content_of(self, x: Tensor) -> Content:
        storage = storage_of(x)
        if storage not in self.contents:
            dtype = place_of(x)[0].dtype
            whole = Layout.dense(dtype, [storage.nbytes() // dtype.itemsize])
            self.constants[len(self.parameters)] = torch.empty(0, dtype=dtype).set_(storage)
            self.contents[storage] = Content(self.declare(whole), whole)
        return self.substitute(self.contents[storage])

    def run(self, formula: Formula, outs: Tensors, inputs: Tensors) -> None:
        for x, y in zip(outs, formula.applied([*map(self.read, inputs)])):
            (layout, offset), storage = place_of(x), storage_of(x)
            if layout.is_dense() and layout.count() * layout.dtype.itemsize == storage.nbytes():
                self.contents[storage] = Content(y, layout)
            else:
                flat = _updated(self._flat(self.content_of(x), layout.dtype), y, layout, offset)
                self.contents[storage] = Content(flat, Layout.dense(layout.dtype, flat.shape))

    def fetch(self, x: Tensor) -> None:
        raise NeedsValues("it reads a tensor's values")

    hand_over = share = lend = fetch  # type: ignore[assignment]

    def next_draw(self, generator: torch.Generator) -> Tensors:
        if generator._cdata != torch.default_generator._cdata:
            raise NeedsValues("it has a generator of its own")
        layout, key = Layout(torch.int64, (), ()), []
        for value in (self._seed, self._first_draw + self.draws):
            key.append(layout.empty())
            self.contents[storage_of(key[-1])] = Content(value, layout)
        self.draws += 1
        return key

    def formula(self, results: Sequence[tuple[Value, Layout]]) -> Formula | None:
        """It writes those of the results that have elements."""
        written = [(y, layout) for y, layout in results if layout.count()]
        return Formula(self.parameters, written) if written else None

    @staticmethod
    def _flat(content: Content, dtype: torch.dtype) -> Value:
        if dtype != content.layout.dtype:
            raise NeedsValues(f"it views {content.layout.dtype} as {dtype}")
        return content.flat()


def _updated(flat: Value, y: Value, layout: Layout, offset: int) -> Value:
    """`flat` with `y` in the view of that layout and offset."""
    axes = [axis for axis in layout.order() if layout.shape[axis] > 1]
    steps = [flat.size, *(layout.strides[axis] for axis in axes), 1]
    extents = [*(layout.shape[axis] for axis in axes), 1]
    # Most views are a box within the storage, once that has the right shape.
    if all(b and a % b == 0 for a, b in zip(steps, steps[1:])):
        shape = [a // b for a, b in zip(steps, steps[1:])]
        starts = [offset % a // b for a, b in zip(steps, steps[1:])]
        if all(start + n <= whole for start, n, whole in zip(starts, extents, shape)):
            box = y.transpose(layout.order()).reshape(extents)
            is_inside: Any = True
            for axis, (start, n, whole) in enumerate(zip(starts, extents, shape)):
                if n < whole:
                    box = sb.pad(box, axis, start, whole - start - n)
                    i = along(
                        sb.arange(whole, "int32" if whole < 2**31 else "int64"), axis, len(shape)
                    )
                    is_inside = (i >= start) & (i < start + n) & is_inside
            return sb.where(is_inside, box, flat.reshape(shape)).ravel()
    places = strided(sb.arange(flat.size), layout.shape, layout.strides, offset)
    return sb.scatter(flat, places.ravel(), y.reshape(math.prod(layout.shape)), 0)
