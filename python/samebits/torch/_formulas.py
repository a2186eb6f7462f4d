"""Traced functions from PyTorch's tensors to PyTorch's tensors."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import torch

from .. import _core
from .._arrays import expr, operand
from .._dtypes import core_dtype
from .._errors import bad_index, error
from ._layouts import DTYPES, Layout

#: Where an index must not count from the end, a negative one is moved down by this.
FAR_BELOW = 1 << 48

#: So many integers are indices, lengths or a generator's state, which C++ code may read directly.
_MOST_SMALL_INTEGERS = 1 << 16


class unsupported(error, NotImplementedError):
    """PyTorch would compute this, and samebits cannot."""


def explained(fault: error, culprit: str) -> error:
    """It names the operator, and is an IndexError where PyTorch's is."""
    text = str(fault)
    if text.startswith("aten::"):
        return fault
    kind: Any = bad_index if "is out of range" in text else type(fault)
    if (found := re.search(r"(-\d+) (is out.* from) -\d+", text)) and int(found[1]) < -FAR_BELOW:
        text = text.replace(found[0], f"{int(found[1]) + FAR_BELOW} {found[2]} 0")
    return kind(f"{culprit}: {text}")


def parameter(layout: Layout) -> expr:
    """It stands for a tensor. A complex one has a last axis of 2."""
    if layout.dtype not in DTYPES:
        raise unsupported(f"samebits has no arithmetic on {layout.dtype}")
    real = layout.as_real()
    return expr(_core.parameter(core_dtype("", DTYPES[real.dtype]), real.shape, real.strides))


def is_small(layout: Layout) -> bool:
    is_integral = not (layout.dtype.is_floating_point or layout.dtype.is_complex)
    return layout.count() <= (_MOST_SMALL_INTEGERS if is_integral else 1)


class Formula:
    """It takes the parameters that it `reads`, in that order, and writes its `outputs`."""

    def __init__(
        self,
        parameters: Sequence[tuple[expr, Layout]],
        results: Sequence[tuple[operand, Layout]],
    ) -> None:
        self.native = _core.Formula(
            [x._value for x, _ in parameters],
            [y._value for y, _ in results],
            [layout.as_real().strides for _, layout in results],
        )
        self.reads: list[int] = self.native.reads
        self.inputs = [parameters[i][1] for i in self.reads]
        self.outputs = [layout for _, layout in results]
        self.is_planned = False
        #: Whether the host does it sooner than a device could be told to.
        self.is_small = all(map(is_small, self.inputs + self.outputs))
        #: The bytes of each output, or 0 if it has gaps.
        self.dense_bytes = [x.is_dense() * x.count() * x.dtype.itemsize for x in self.outputs]
        #: The outputs that look like lengths or places to split at.
        self.lists = [
            i
            for i, x in enumerate(self.outputs)
            if x.dtype in (torch.int32, torch.int64) and len(x.shape) == 1 and is_small(x)
        ]

    def applied(self, inputs: Sequence[operand]) -> list[expr]:
        return [expr(y) for y in self.native.applied([x._value for x in inputs])]

    def plan(self, on: Any) -> None:
        self.native.plan(on._native, on._is_device)
        self.is_planned = True
