"""Dtypes and strides, as PyTorch has them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from .._dtypes import bfloat16

Shape = tuple[int, ...]

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]

#: Ours for each of PyTorch's. A complex number is a pair of its parts.
DTYPES: dict[torch.dtype, np.dtype[Any]] = {
    torch.bool: np.dtype(bool),
    **{getattr(torch, name): np.dtype(name) for name in _INTEGERS},
    torch.float16: np.dtype(np.float16),
    torch.bfloat16: bfloat16,
    torch.float32: np.dtype(np.float32),
    torch.float64: np.dtype(np.float64),
}
TORCH_DTYPES = {ours: theirs for theirs, ours in DTYPES.items()}
DTYPES |= {torch.complex64: np.dtype(np.float32), torch.complex128: np.dtype(np.float64)}


class Layout(NamedTuple):
    """All of a tensor but its place and its values."""

    dtype: torch.dtype
    shape: Shape
    strides: Shape

    @staticmethod
    def of(x: torch.Tensor) -> Layout:
        return Layout(x.dtype, tuple(x.shape), x.stride())

    @staticmethod
    def dense(dtype: torch.dtype, shape: Sequence[int], order: Sequence[int] = ()) -> Layout:
        """`order` lists the axes from the slowest to the fastest. By default it is row-major."""
        strides, step = [0] * len(shape), 1
        for axis in reversed(order or range(len(shape))):
            strides[axis] = step
            step *= max(shape[axis], 1)
        return Layout(dtype, tuple(shape), tuple(strides))

    def empty(self, device: str = "cpu") -> torch.Tensor:
        return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device=device)

    def as_real(self) -> Layout:
        if not self.dtype.is_complex:
            return self
        return Layout(self.dtype.to_real(), (*self.shape, 2), (*(2 * s for s in self.strides), 1))

    def order(self) -> list[int]:
        return sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis])

    def count(self) -> int:  # type: ignore[override]
        return torch.Size(self.shape).numel()

    def span(self) -> int:
        """The elements from its first to its last, with the gaps."""
        return self.count() and 1 + sum((n - 1) * s for n, s in zip(self.shape, self.strides))

    def has_order(self, order: Sequence[int]) -> bool:
        wanted = Layout.dense(self.dtype, self.shape, order).strides
        return all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, wanted))

    def is_dense(self) -> bool:
        return self.has_order(self.order())


def elementwise_order(shape: Shape, operands: Sequence[Layout]) -> list[int]:
    """The order of the axes of an element-wise result. The first operand that can tell decides."""

    def is_slower(a: int, b: int) -> bool | None:
        for x in operands:
            i, j = a - len(shape), b - len(shape)
            if min(i, j) >= -len(x.shape) and x.shape[i] == shape[a] and x.shape[j] == shape[b]:
                if x.strides[i] and x.strides[j] and x.strides[i] != x.strides[j]:
                    return x.strides[i] > x.strides[j]
                if x.strides[i] and x.strides[j] and shape[a] > shape[b]:
                    return True
        return None

    order = list(range(len(shape)))[::-1]
    for last in range(1, len(order)):
        moving = last
        for other in reversed(range(last)):
            verdict = is_slower(order[other], order[moving])
            if verdict is False:
                break
            if verdict:
                order[other], order[moving] = order[moving], order[other]
                moving = other
    return order[::-1]


def channels_last(rank: int) -> list[int]:
    return [0, *range(2, rank), 1]


def image_order(shape: Shape, operands: Sequence[Layout]) -> list[int]:
    """Channels last if an operand has that order alone, and otherwise row-major."""
    last = channels_last(len(shape))
    alike = [x for x in operands if len(x.shape) == len(shape) in (4, 5)]
    return last if any(x.has_order(last) and not x.has_order(()) for x in alike) else []
