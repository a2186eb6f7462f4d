"""The fused steps of optimizers, and the scaling of gradients."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from ... import _operators as sb
from .arithmetic import lerp
from .table import Call, own_rule
from .values import Ints, Value, cast, like

Values = list[Value]


def _as_tensors(weights: list[torch.Tensor], *numbers: float) -> list[torch.Tensor]:
    """A schedule then does not make a new formula of all the parameters at each step."""
    dtype = torch.promote_types(weights[0].dtype, torch.float32)
    return list(torch.tensor(numbers, dtype=dtype, device="cpu").unbind())


def _power(base: float, count: float) -> float:
    """By squaring, since the C library's `pow` depends on the machine."""
    y = 1.0
    for bit in f"{int(count):b}":
        y = y * y * base if bit == "1" else y * y
    return y


class _Step:
    """What all of them do: unscale the gradient, and change nothing if one was not finite."""

    def __init__(self, c: Call, options: dict[str, Any]) -> None:
        self._call, self._maximize = c, options["maximize"]
        self._scale, self._found = options["grad_scale"], options["found_inf"]

    def gradient(self, g: Value) -> Value:
        if self._scale is not None:
            g = self.update(g, g / like(g, self._scale).reshape(()))
        return -g if self._maximize else g

    def update(self, x: Value, y: Value) -> Value:
        may_skip = self._found is not None
        self._call.update(x, sb.where(self._found.reshape(()) != 0, x, y) if may_skip else y)
        return y


def _with_adam_s_factors(args: list[Any], options: Any) -> Any:
    """Each count of steps gives way to the place of its two corrections in a list."""
    weights, counts = args[0], [x.tolist() for x in args[5]]
    lr, beta1, beta2 = (float(options[name]) for name in ("lr", "beta1", "beta2"))
    decay, places = options["weight_decay"], {n: i for i, n in enumerate(dict.fromkeys(counts))}
    factors = [1 - lr * decay, decay, 1 - beta1, beta2, 1 - beta2, options["eps"]]
    for count in places:
        factors += [-lr / (1 - _power(beta1, count)), math.sqrt(1 - _power(beta2, count))]
    fixed = dict(lr=None, beta1=None, beta2=None, eps=None, weight_decay=bool(decay))
    args = [*args[:5], [places[count] for count in counts]]
    return args, options | fixed | {"factors": _as_tensors(weights, *factors)}


def _adam(name: str, decays_weights: bool) -> None:
    @own_rule(name, prepare=_with_adam_s_factors)
    def step(
        c: Call, ws: Values, gs: Values, means: Values, squares: Values, tops: Values, places: Ints,
        factors: Values, weight_decay: bool, amsgrad: bool, **options: Any,
    ) -> None:  # fmt: skip
        shared = _Step(c, options)
        kept, decay, rest1, beta2, rest2, eps, *corrections = factors
        for i, (w, g, m, v, place) in enumerate(zip(ws, gs, means, squares, places)):
            g = shared.gradient(g)
            g = g + w * decay if weight_decay and not decays_weights else g
            m = shared.update(m, lerp(m, g, rest1))
            v = shared.update(v, v * beta2 + (g * rest2) * g)
            v = shared.update(tops[i], sb.maximum(tops[i], v)) if amsgrad else v
            rate, root = corrections[2 * place : 2 * place + 2]
            move = (m * rate) / (sb.sqrt(v) / root + eps)
            shared.update(w, (w * kept if decays_weights else w) + move)


_adam("_fused_adam", False)
_adam("_fused_adamw", True)


def _with_sgd_s_factors(args: list[Any], options: Any) -> Any:
    decay, momentum = options["weight_decay"], options["momentum"]
    factors = _as_tensors(args[0], float(options["lr"]), decay, momentum, 1 - options["dampening"])
    fixed = dict(lr=None, dampening=None, weight_decay=bool(decay), momentum=bool(momentum))
    return args, options | fixed | {"factors": factors}


@own_rule("_fused_sgd", prepare=_with_sgd_s_factors)
def sgd(
    c: Call, ws: Values, gs: Values, speeds: Values, factors: Values, weight_decay: bool,
    momentum: bool, nesterov: bool, is_first_step: bool, **options: Any,
) -> None:  # fmt: skip
    shared = _Step(c, options)
    rate, decay, inertia, share = factors
    for i, (w, g) in enumerate(zip(ws, gs)):
        g = shared.gradient(g)
        g = g + w * decay if weight_decay else g
        if momentum:
            speed = shared.update(
                speeds[i], g if is_first_step else speeds[i] * inertia + g * share
            )
            g = g + speed * inertia if nesterov else speed
        shared.update(w, w - g * rate)


@own_rule("_amp_foreach_non_finite_check_and_unscale")
def unscale(c: Call, gs: Values, found: Value, inverse: Value) -> None:
    is_bad = sb.any(sb.stack([sb.any(g - g != 0) for g in gs], 0))
    c.update(found, sb.where(is_bad, 1, found))
    for g in gs:
        c.update(g, g * like(g, inverse).reshape(()))


@own_rule("_amp_update_scale")
def update_scale(
    c: Call, scale: Value, good_steps: Value, found: Value, growth: float, backoff: float, wait: int
) -> Value:
    is_bad, count = found.reshape(()) != 0, cast(good_steps, np.int32) + 1
    c.update(good_steps, sb.where(is_bad | (count == wait), 0, count))
    grows = (count == wait).reshape(()) & ~sb.isinf(scale * growth)
    return sb.where(is_bad, scale * backoff, sb.where(grows, scale * growth, scale))
