"""Quantiles. PyTorch composes them, but some releases select the elements by themselves."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor

from ..._errors import error
from .table import procedure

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
