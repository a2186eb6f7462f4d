"""Random operators. Each makes one draw: Philox with the generator's seed, and its count of draws.

Element i of a result depends on that key and on its row-major index alone, not on any strides.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ... import _operators as sb
from ..._dtypes import is_floating
from ..._errors import error
from .arithmetic import elementary
from .table import Call, elementwise, own_rule, procedure
from .values import Ints, Value, cast, like

random_rule = functools.partial(own_rule, is_random=True)


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise error(what)


def _words(c: Call, shape: Ints) -> Value:
    """64 bits from each pair of words, of which the first is the high one."""
    pairs = cast(sb.random_bits((math.prod(shape), 2), *c.key), np.uint64)
    return ((pairs[:, 0] << 32) | pairs[:, 1]).reshape(shape)


def _uniform(c: Call, shape: Ints, dtype: Any) -> Value:
    """From 0 up to 1."""
    if dtype == np.float64:
        return cast(_words(c, shape) >> 11, dtype) * 2.0**-53
    return sb.random_uniform(shape, *c.key)


def _normal(c: Call, shape: Ints, dtype: Any) -> Value:
    _require(is_floating(dtype), f"it is for floats, not {dtype}")
    if dtype != np.float64:
        return sb.random_normal(shape, *c.key)
    u = _uniform(c, (math.prod(shape), 2), dtype)
    return (sb.sqrt(-2 * sb.log(1 - u[:, 0])) * sb.cos(u[:, 1] * math.tau)).reshape(shape)


def _exponential(c: Call, x: Value) -> Value:
    """It is never 0, since samplers divide by it."""
    u = _uniform(c, x.shape, x.dtype)
    return -sb.log1p(-sb.maximum(u, 2.0**-54 if u.dtype == np.float64 else 2.0**-25))


@random_rule("uniform")
def uniform(c: Call, x: Value, low: float, high: float) -> Value:
    _require(is_floating(x.dtype) and low <= high, f"there is no {x.dtype} from {low} to {high}")
    y = c.like(x, _uniform(c, x.shape, x.dtype) * (high - low) + low)
    return sb.where(y == like(y, high), like(y, low), y)


@random_rule("normal_.default")
def normal_in_place(c: Call, x: Value, mean: float, deviation: float) -> Value:
    _require(deviation >= 0, f"the deviation is {deviation}, but must not be negative")
    return c.like(x, _normal(c, x.shape, x.dtype) * deviation + mean)


@procedure("normal")
def normal(mean: Any, deviation: Any, generator: Any) -> Tensor:
    _require(not (torch.as_tensor(deviation) < 0).any(), "no deviation may be negative")
    return torch.empty_like(mean + deviation).normal_(generator=generator) * deviation + mean


@random_rule("log_normal")
def log_normal(c: Call, x: Value, mean: float, deviation: float) -> Value:
    _require(deviation > 0, f"the deviation is {deviation}, but must be positive")
    return c.like(x, sb.exp(_normal(c, x.shape, x.dtype) * deviation + mean))


@random_rule("exponential")
def exponential(c: Call, x: Value, rate: float) -> Value:
    _require(rate > 0, f"the rate is {rate}, but must be positive")
    return c.like(x, _exponential(c, x) / rate)


@random_rule("cauchy")
def cauchy(c: Call, x: Value, median: float, width: float) -> Value:
    _require(width > 0, f"sigma is {width}, but must be positive")
    angle = (_uniform(c, x.shape, x.dtype) - 0.5) * math.pi
    return c.like(x, elementary("tan")(angle) * width + median)


@random_rule("geometric")
def geometric(c: Call, x: Value, p: float) -> Value:
    _require(0 < p < 1, f"p is {p}, but must lie between 0 and 1")
    e = _exponential(c, x)
    return c.like(x, sb.ceil(e / -sb.log1p(like(e, -p))))


@random_rule("bernoulli")
def bernoulli(c: Call, x: Value, p: Any = None) -> Value:
    """Without `p`, `x` has the probabilities."""
    p = x if p is None else p
    if isinstance(p, float):
        _require(0 <= p <= 1, f"p is {p}, but must be from 0 to 1")
    u = _uniform(c, x.shape, getattr(p, "dtype", np.float32))
    return c.like(x, u < like(u, p))


@random_rule("native_dropout")
def dropout(c: Call, x: Value, p: float, is_training: bool | None) -> Any:
    if is_training is False:
        return c.like(x, x), sb.ones(x.shape, bool)
    is_kept = _uniform(c, x.shape, np.float32) < 1 - p
    return c.like(x, x * (cast(is_kept, x.dtype) / (1 - p) if p < 1 else 0)), is_kept


@elementwise("native_dropout_backward", to_float=True)
def dropout_backward(g: Value, is_kept: Value, /, scale: float) -> Value:
    return g * (is_kept * scale)


@random_rule("rrelu_with_noise")
def rrelu(c: Call, x: Value, noise: Value, low: float, high: float, is_training: bool) -> Value:
    if not is_training:
        return c.like(x, sb.where(x < 0, x * ((low + high) / 2), x))
    slopes = sb.where(x <= 0, _uniform(c, x.shape, x.dtype) * (high - low) + low, 1)
    c.update(noise, slopes)
    return c.like(x, x * slopes)


@random_rule("random", keeps_dtypes=True)
def integers(c: Call, x: Value, *ends: Any) -> Value:
    low, stop = ends if len(ends) == 2 else (0, *ends, None)[:2]
    if is_floating(x.dtype):
        most = int(2 / torch.finfo(c.results[0].dtype).eps)
    else:
        most = 1 if x.dtype == bool else int(np.iinfo(x.dtype).max)
    stop = most + 1 if stop is None else stop
    _require(
        low < stop and (is_floating(x.dtype) or stop <= most + 1),
        f"there is no {x.dtype} from {low} up to {stop}",
    )
    words = _words(c, x.shape)
    return cast(
        cast(words % (stop - low) if stop - low < 2**64 else words, np.int64) + low, x.dtype
    )


@random_rule("randperm")
def permutation(c: Call, count: int) -> Value:
    _require(count >= 0, f"n is {count}, but must not be negative")
    return cast(sb.argsort(_words(c, [count])), c.dtype)


@procedure("multinomial")
def multinomial(weights: Tensor, count: int, replaces: bool, generator: Any) -> Tensor:
    _require(weights.dim() in (1, 2) and weights.is_floating_point(), "it takes rows of floats")
    _require(0 < count and (replaces or count <= weights.shape[-1]), f"it cannot draw {count}")
    weights = weights.to(torch.promote_types(weights.dtype, torch.float32))
    ends = weights.cumsum(-1)
    total = ends[..., -1:]
    is_sound = (weights >= 0).all() & ((total > 0) & (total < math.inf)).all()
    _require(bool(is_sound), "the weights have inf, nan or an element < 0, or a row of only zeros")
    if count > 1 and not replaces:
        times = torch.empty_like(weights).exponential_(generator=generator)
        return (weights / times).topk(count).indices
    u = weights.new_empty(*weights.shape[:-1], count).uniform_(generator=generator)
    return torch.searchsorted(ends / total, u, right=True)


def _by_rejection(attempt: Any) -> Tensor:
    """attempt() gives candidates, and which of them are accepted. Each element keeps its first."""
    y, is_done = attempt()
    while not is_done.all():
        other, is_accepted = attempt()
        y, is_done = torch.where(is_done, y, other), is_done | is_accepted
    return y


@procedure("_standard_gamma")
def gamma(shape: Tensor, generator: Any) -> Tensor:
    """By Marsaglia and Tsang's method."""
    a = shape.to(torch.promote_types(shape.dtype, torch.float32))
    d = torch.where(a < 1, a + 1, a) - 1 / 3

    def attempt() -> tuple[Tensor, Tensor]:
        x = torch.empty_like(a).normal_(generator=generator)
        e = torch.empty_like(a).exponential_(generator=generator)
        v = (1 + x * (9 * d).rsqrt()) ** 3
        return d * v, (-e < 0.5 * x * x + d * (1 - v + v.log())) | ~(a > 0) | a.isinf()

    y = _by_rejection(attempt)
    boost = (-torch.empty_like(a).exponential_(generator=generator) / a).exp()
    return torch.where(a < 1, y * boost, y).clamp(min=torch.finfo(shape.dtype).tiny).to(shape.dtype)


def _beta(a: Tensor, b: Tensor, generator: Any) -> Tensor:
    x = gamma(a, generator)
    return x / (x + gamma(b, generator))


@procedure("_sample_dirichlet")
def dirichlet(shapes: Tensor, generator: Any) -> Tensor:
    y, limits = gamma(shapes, generator), torch.finfo(shapes.dtype)
    return (y / y.sum(-1, keepdim=True)).clamp(limits.tiny, 1 - limits.eps / 2)


@procedure("binomial")
def binomial(count: Tensor, p: Tensor, generator: Any) -> Tensor:
    """The median of the trials' uniform numbers settles half of them at a time."""
    left, p = (x.double() for x in torch.broadcast_tensors(count.floor(), p))
    _require(bool(left.isfinite().all()), "the counts must be finite")
    y = torch.zeros_like(left)
    while (is_open := left > 0).any():
        rank = (left / 2).floor() + 1
        median = _beta(rank, (left + 1 - rank).clamp(min=1), generator)
        is_hit = is_open & (median <= p)
        y, left = y + rank * is_hit, torch.where(is_hit, left - rank, rank - 1)
        p = torch.where(is_hit, (p - median) / (1 - median), p / median)
    return y.to(count.dtype)


@procedure("poisson")
def poisson(rate: Tensor, generator: Any) -> Tensor:
    """It waits for most of the expected events at once, and counts those before the end."""
    _require(
        bool(((rate >= 0) & rate.isfinite()).all()), "the rates must be finite, and not negative"
    )
    left = rate.double()
    y = torch.zeros_like(left)
    while (is_open := left > 0).any():
        events = (left * 0.875).floor() + 1
        wait = gamma(events, generator)
        is_late = is_open & (wait > left)
        early = binomial((events - 1) * is_late, left / wait, generator)
        y, left = y + torch.where(is_late, early, events * is_open), (left - wait).clamp(min=0)
    return y.to(rate.dtype)
