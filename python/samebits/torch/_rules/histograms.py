"""Histograms, in other operators."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..._errors import error
from .table import procedure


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
