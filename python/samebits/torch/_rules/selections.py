"""Operators that must look at values: to give a number, or to know the shape of their result."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..._errors import error
from .._memory import current
from .table import procedure


@procedure("_local_scalar_dense")
def item(x: Tensor) -> Any:
    if x.numel() == 0:
        raise error("a tensor with no elements has no value")
    current.get().fetch(x)
    return torch._C.TensorBase.tolist(x.as_strided((), ()) if x.dim() else x)


@procedure("equal")
def equal(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and bool((a == b).all())


@procedure("_assert_async")
def require(condition: Tensor, message: str = "the condition is false") -> None:
    if not condition:
        raise error(message)


@procedure("nonzero")
def nonzero(x: Tensor) -> Tensor:
    return torch.nonzero_static(x, size=int(torch.count_nonzero(x)))


@procedure("masked_select")
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype != torch.bool:
        raise error(f"the mask must be of bool, not {mask.dtype}")
    x, mask = torch.broadcast_tensors(x, mask)
    return x.reshape(-1)[mask.reshape(-1)]


@procedure("repeat_interleave")
def repeated_indices(times: Tensor, output_size: int | None) -> Tensor:
    if times.dim() != 1 or times.is_floating_point() or (times < 0).any():
        raise error("the repeats must be a vector of integers, of which none is negative")
    count = int(times.sum())
    if output_size not in (None, count):
        raise error(f"output_size is {output_size}, but the repeats add up to {count}")
    return torch.searchsorted(times.cumsum(0), torch.arange(count), right=True).to(times.dtype)


def _runs(x: Tensor, dim: int | None, sorts: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The first of each run of equal slices, each slice's run, and the lengths of the runs."""
    slices = x.reshape(-1) if dim is None else x.movedim(dim, 0)
    rows = slices.reshape(len(slices), slices.shape[1:].numel())
    order = torch.arange(len(rows))
    for column in reversed(range(rows.shape[1] if sorts else 0)):
        order = order[rows[order, column].argsort(stable=True)]
    rows = rows[order]
    is_first = torch.ones(len(rows), dtype=torch.bool)
    is_first[1:] = (rows[1:] != rows[:-1]).any(1)
    firsts = is_first.nonzero()[:, 0]
    runs = torch.empty_like(order).index_copy_(0, order, is_first.cumsum(0) - 1)
    counts = firsts.diff(append=torch.tensor([len(rows)]))
    values = slices[order[firsts]]
    if dim is None:
        return values, runs.view(x.shape), counts
    return values.movedim(0, dim).contiguous(), runs, counts


procedure("_unique")(lambda x, *_: _runs(x, None, True)[:2])
procedure("_unique2")(lambda x, *_: _runs(x, None, True))
procedure("unique_dim")(lambda x, dim, *_: _runs(x, dim, True))
procedure("unique_consecutive")(lambda x, _, __, dim: _runs(x, dim, False))
procedure("unique_dim_consecutive")(lambda x, dim, *_: _runs(x, dim, False))
