"""Operators that must look at values: to give a number, or to know the shape of their result."""

from __future__ import annotations

import functools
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


@procedure("bincount")
def bincount(x: Tensor, weights: Tensor | None, least: int) -> Tensor:
    if x.dim() != 1 or x.is_floating_point() or (x < 0).any():
        raise error("it takes a vector of integers, of which none is negative")
    count = max(int(x.max()) + 1 if len(x) else 0, least)
    if weights is None or not len(x):
        weights = torch.ones(len(x), dtype=torch.int64)
    elif weights.dtype != torch.float32:
        weights = weights.double()
    return weights.new_zeros(count).index_add_(0, x.long(), weights)


@procedure("histc")
def histc(x: Tensor, bins: int, low: float, high: float) -> Tensor:
    if low == high and x.numel():
        low, high = x.min().item(), x.max().item()
    if low == high:
        low, high = low - 1, high + 1
    if bins <= 0 or not 0 < high - low < torch.inf:
        raise error(f"there are no {bins} bins from {low} to {high}")
    values = x.reshape(-1).to(torch.promote_types(x.dtype, torch.float32))
    index = ((values - low) * bins / (high - low)).long().clamp(0, bins - 1)
    is_inside = (values >= low) & (values <= high)
    return torch.zeros(bins, dtype=torch.int64).index_add_(0, index, is_inside.long()).to(x.dtype)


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


# Histograms with a list of edges for each axis.


@procedure("_histogramdd_bin_edges")
def bin_edges(x: Tensor, counts: list[int], range: Any, **_: Any) -> list[Tensor]:
    edges = []
    for axis, (column, count) in enumerate(zip(x.unbind(-1), counts)):
        if range:
            low, high = range[2 * axis : 2 * axis + 2]
        else:
            low, high = map(float, column.aminmax()) if column.numel() else (0, 1)
        low, high = (low - 0.5, high + 0.5) if low == high else (low, high)
        if count <= 0 or not 0 < high - low < torch.inf:
            raise error(f"there are no {count} bins from {low} to {high}")
        edges.append(torch.linspace(low, high, count + 1, dtype=x.dtype))
    return edges


@procedure("_histogramdd_from_bin_tensors")
def histogram_between(x: Tensor, edges: list[Tensor], weight: Any, density: bool) -> Tensor:
    points = x.reshape(-1, len(edges))
    weights = x.new_ones(len(points)) if weight is None else weight.reshape(-1)
    index, volumes = torch.zeros(len(points), dtype=torch.int64), x.new_ones(())
    for column, own in zip(points.unbind(1), edges):
        found = torch.searchsorted(own[1:-1].contiguous(), column.contiguous(), right=True)
        weights = torch.where((column >= own[0]) & (column <= own[-1]), weights, 0)
        index, volumes = index * (len(own) - 1) + found, volumes[..., None] * own.diff()
    y = x.new_zeros(volumes.numel()).index_add_(0, index, weights).view(volumes.shape)
    return y / y.sum() / volumes if density else y


@procedure("_histogramdd_from_bin_cts")
def histogram_of_counts(x: Tensor, counts: list[int], range: Any, **options: Any) -> Tensor:
    return histogram_between(x, bin_edges(x, counts, range), **options)


@procedure("histogram")
def histogram(x: Tensor, bins: Any, range: Any = None, **options: Any) -> Any:
    points = x.reshape(-1, 1)
    edges = [bins.clone()] if isinstance(bins, Tensor) else bin_edges(points, [bins], range)
    return histogram_between(points, edges, **options), edges[0]


# Quantiles. PyTorch composes them, but some releases select the elements by themselves.

_RANKS = {"lower": torch.floor, "higher": torch.ceil, "nearest": torch.round}


def _quantile(
    skips_nans: bool, x: Tensor, q: Any, dim: int | None, keepdim: bool, interpolation: str
) -> Tensor:
    if interpolation not in ("linear", "midpoint", *_RANKS):
        raise error(f"there is no interpolation {interpolation!r}")
    q = torch.as_tensor(q, dtype=x.dtype)
    if not (x.is_floating_point() and x.numel() and q.dim() < 2 and ((q >= 0) & (q <= 1)).all()):
        raise error("it takes floats, and a number or a vector q from 0 to 1")
    if dim is None or x.dim() == 0:
        rows = x.reshape(*[1] * (x.dim() * keepdim), -1)
    else:
        rows = x[..., None].transpose(dim % x.dim(), -1)
        rows = rows if keepdim else rows.squeeze(dim % x.dim())
    rows, last = rows.sort().values, rows.shape[-1] - 1
    nans = rows.isnan().sum(-1, keepdim=True)
    ranks = q * (last - nans).clamp(min=0) if skips_nans else torch.where(nans > 0, last, q * last)
    ranks = _RANKS.get(interpolation, torch.positive)(ranks)
    y, above = (rows.gather(-1, i.long().clamp(max=last)) for i in (ranks, ranks.ceil()))
    if interpolation not in _RANKS:
        y = y.lerp(above, ranks.frac() if interpolation == "linear" else 0.5)
    return y.movedim(-1, 0) if q.dim() else y.squeeze(-1)


for _name in ("quantile", "nanquantile"):
    _names = " ".join(f"{_name}.{each}" for each in ("default", "scalar", "out", "scalar_out"))
    procedure(_names, is_above_autograd=True)(functools.partial(_quantile, _name == "nanquantile"))


# Some releases call their own kernel of `nansum` here.
procedure("nanmean.out")(lambda x, dim, keepdim, dtype: x.nanmean(dim, keepdim, dtype=dtype))
