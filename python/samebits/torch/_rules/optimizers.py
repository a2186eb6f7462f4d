"""The fused steps of optimizers, and the scaling of gradients."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from ... import _operators as sb
from .arithmetic import lerp
from .table import Call, own_rule
from .values import Value, cast, like

Values = list[Value]


def _with_rate_as_tensor(args: list[Any], kwargs: Any) -> Any:
    """A schedule then does not make a new formula of all the parameters at each step."""
    rate, is_double = kwargs["lr"], args[0][0].dtype == torch.float64
    dtype = torch.float64 if is_double else torch.float32
    return args, kwargs | {"lr": torch.as_tensor(rate, dtype=dtype, device="cpu")}


class _Step:
    """What all of them do: unscale the gradient, and change nothing if one was not finite."""

    def __init__(self, c: Call, maximize: bool, grad_scale: Value, found_inf: Value) -> None:
        self._call, self._maximize, self._scale, self._found = c, maximize, grad_scale, found_inf

    def gradient(self, g: Value) -> Value:
        if self._scale is not None:
            g = self.update(g, g / like(g, self._scale).reshape(()))
        return -g if self._maximize else g

    def update(self, x: Value, y: Value) -> Value:
        may_skip = self._found is not None
        self._call.update(x, sb.where(self._found.reshape(()) != 0, x, y) if may_skip else y)
        return y


def _adam(name: str, decays_weights: bool) -> None:
    @own_rule(name, prepare=_with_rate_as_tensor)
    def step(
        c: Call, ws: Values, gs: Values, means: Values, squares: Values, tops: Values,
        counts: Values, lr: Value, beta1: float, beta2: float, weight_decay: float, eps: float,
        amsgrad: bool, **options: Any,
    ) -> None:  # fmt: skip
        shared = _Step(c, **options)
        for i, (w, g, m, v, count) in enumerate(zip(ws, gs, means, squares, counts)):
            g, rate = shared.gradient(g), like(w, lr).reshape(())
            decayed = w * (1 - rate * weight_decay) if decays_weights else w
            g = g + w * weight_decay if weight_decay and not decays_weights else g
            m = shared.update(m, lerp(m, g, like(w, 1 - beta1)))
            v = shared.update(v, v * beta2 + (g * (1 - beta2)) * g)
            v = shared.update(tops[i], sb.maximum(tops[i], v)) if amsgrad else v
            first, second = (
                -sb.expm1(like(w, count).reshape(()) * sb.log1p(like(w, beta - 1)))
                for beta in (beta1, beta2)
            )
            shared.update(w, decayed - (rate / first) * m / (sb.sqrt(v) / sb.sqrt(second) + eps))


_adam("_fused_adam", False)
_adam("_fused_adamw", True)


@own_rule("_fused_sgd", prepare=_with_rate_as_tensor)
def sgd(
    c: Call, ws: Values, gs: Values, speeds: Values, weight_decay: float, momentum: float,
    lr: Value, dampening: float, nesterov: bool, is_first_step: bool, **options: Any,
) -> None:  # fmt: skip
    shared = _Step(c, **options)
    for i, (w, g) in enumerate(zip(ws, gs)):
        g = shared.gradient(g)
        g = g + w * weight_decay if weight_decay else g
        if momentum:
            speed = g if is_first_step else speeds[i] * momentum + g * (1 - dampening)
            shared.update(speeds[i], speed)
            g = g + speed * momentum if nesterov else speed
        shared.update(w, w - g * like(w, lr).reshape(()))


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
