"""A GPT over bytes, and one step of its training with AdamW and dropout."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import samebits as sb

BYTES = 256
HEAD_WIDTH = 32

#: The weights, AdamW's two moments of each, and the count of steps so far.
State = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Settings:
    """With the text, these fix every bit of a run."""

    layers: int = 4
    width: int = 160
    context: int = 128
    batch: int = 32
    dropout: float = 0.1
    rate: float = 0.002
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.layers, self.width, self.context, self.batch) < 1 or self.width % HEAD_WIDTH:
            raise ValueError(
                f"the sizes must be positive, and the width a multiple of {HEAD_WIDTH}"
            )
        if not (0 <= self.dropout < 1 and 0 < self.rate < 1 and 0 <= self.seed < 2**64):
            raise ValueError(
                "dropout and rate must lie between 0 and 1, and seed from 0 to 2^64 - 1"
            )


def first_state(settings: Settings, on: sb.backend) -> State:
    n = settings.width
    shapes = {"bytes": (BYTES, n), "places": (settings.context, n)}
    for i in range(settings.layers):
        shapes |= {f"{i}.qkv": (n, 3 * n), f"{i}.mix": (n, n)}
        shapes |= {f"{i}.up": (n, 4 * n), f"{i}.down": (4 * n, n)}
    weights = {
        name: on.eval(0.02 * sb.random_normal(shape, settings.seed, stream))
        for stream, (name, shape) in enumerate(shapes.items())
    }
    first, second = (
        {k: on.eval(sb.zeros(x.shape, x.dtype)) for k, x in weights.items()} for _ in range(2)
    )
    return {"weights": weights, "first": first, "second": second, "steps": on.upload(np.uint64(0))}


def logits_of(
    w: dict[str, Any], tokens: Any, settings: Settings, drop: Callable[[Any], Any]
) -> Any:
    batch, length = tokens.shape
    x = drop(w["bytes"][tokens] + w["places"][:length])
    for i in range(settings.layers):
        qkv = sb.rms_norm(x, -1, 1e-5) @ w[f"{i}.qkv"]
        q, k, v = qkv.reshape(batch, length, 3, -1, HEAD_WIDTH).transpose(2, 0, 3, 1, 4)
        mixed = sb.attention(q, k, v, causal=True).swapaxes(1, 2).reshape(x.shape)
        x = x + drop(mixed @ w[f"{i}.mix"])
        x = x + drop(sb.gelu(sb.rms_norm(x, -1, 1e-5) @ w[f"{i}.up"]) @ w[f"{i}.down"])
    return sb.rms_norm(x, -1, 1e-5) @ w["bytes"].T


def step(state: State, text: Any, settings: Settings) -> tuple[State, Any]:
    """The next state, and the loss. Its random numbers follow from the seed and the count of steps."""
    steps = state["steps"] + 1
    streams = ((steps << 32) + i for i in itertools.count())
    starts = sb.random_bits((settings.batch, 1), settings.seed, next(streams))
    rows = text[
        starts.astype(np.int64) % (len(text) - settings.context) + sb.arange(settings.context + 1)
    ]

    def drop(x: Any) -> Any:
        is_kept = sb.random_uniform(x.shape, settings.seed, next(streams)) >= settings.dropout
        return sb.where(is_kept, x / (1 - settings.dropout), 0)

    def loss_of(w: dict[str, Any]) -> Any:
        likelihoods = sb.log_softmax(logits_of(w, rows[:, :-1], settings, drop), -1)
        return -sb.take_along_axis(likelihoods, rows[:, 1:, None], -1).mean()

    loss, gradients = sb.value_and_grad(loss_of)(state["weights"])
    return _adamw(state, gradients, steps, settings.rate), loss


def _adamw(state: State, gradients: dict[str, Any], steps: Any, top_rate: float) -> State:
    """The gradients are clipped to a norm of 1. The rate rises for 100 steps, and then falls."""
    t = steps.astype(np.float32)
    rate = top_rate * sb.minimum(t / 100, sb.rsqrt(t / 100))
    norm = sb.sqrt(sb.stack([(g * g).sum() for g in gradients.values()]).sum())
    weights, first, second = {}, {}, {}
    for name, w in state["weights"].items():
        g = gradients[name] / sb.maximum(norm, 1)
        m = first[name] = 0.9 * state["first"][name] + 0.1 * g
        v = second[name] = 0.99 * state["second"][name] + 0.01 * (g * g)
        change = m / (1 - 0.9**t) / (sb.sqrt(v / (1 - 0.99**t)) + 1e-8)
        weights[name] = w - rate * (change + 0.1 * w)
    return {"weights": weights, "first": first, "second": second, "steps": steps}


@sb.configure
def _likeliest_byte(w: dict[str, Any], window: Any, settings: Settings) -> Any:
    return logits_of(w, window[None], settings, lambda x: x)[0, -1].argmax()


def continuation(state: State, start: bytes, count: int, settings: Settings) -> bytes:
    """The likeliest next byte, `count` times. `start` has the length of the context."""
    text = bytearray(start)
    for _ in range(count):
        window = np.array(text[-settings.context :], np.uint8)
        text.append(int(_likeliest_byte(state["weights"], window, settings)))
    return bytes(text[len(start) :])
