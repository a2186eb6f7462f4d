"""Operators on the bits of floats."""

from __future__ import annotations

import torch
from torch import Tensor

from .table import procedure


_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def bits_of(x: Tensor) -> Tensor:
    return x.view(_INTEGERS[x.element_size()])


@procedure("nextafter")
def next_after(x: Tensor, goal: Tensor) -> Tensor:
    dtype = torch.result_type(x, goal)
    x, goal = x.to(dtype), goal.to(dtype)
    start = torch.where(x == 0, x.copysign(goal), x)
    grows = (x == 0) | ((goal > x) == (x > 0))
    moved = torch.where(grows, bits_of(start) + 1, bits_of(start) - 1).view(dtype)
    return torch.where(x.isnan() | goal.isnan(), torch.nan, torch.where(x == goal, goal, moved))


@procedure("frexp")
def fraction_and_exponent(x: Tensor) -> tuple[Tensor, Tensor]:
    is_tiny = x.abs() < 1
    bits = bits_of(x.double() * torch.where(is_tiny, 2.0**64, 1))
    exponent = ((bits >> 52) & 0x7FF) - 1022
    fraction = (bits - (exponent << 52)).view(torch.float64).to(x.dtype)
    is_plain = x.isfinite() & (x != 0)
    return torch.where(is_plain, fraction, x), ((exponent - 64 * is_tiny) * is_plain).int()


@procedure("ldexp.Tensor ldexp_.default ldexp.out", is_above_autograd=True)
def times_power_of_two(x: Tensor, exponent: Tensor) -> Tensor:
    """An integer exponent goes in two halves, since its power alone may leave the range."""
    if exponent.is_floating_point() or not x.is_floating_point():
        return x.clone() * 2.0**exponent  # The gradient needs x, which ldexp_ overwrites.
    wide, half = torch.promote_types(x.dtype, torch.float32), exponent // 2
    return (x * half.to(wide).exp2() * (exponent - half).to(wide).exp2()).to(x.dtype)
