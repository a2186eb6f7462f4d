"""GPT-2 in samebits' operators. A sequence gives the same logits whole as token by token."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import samebits as sb

#: Attends with one layer's queries, keys and values, each (batch, heads, tokens, 64).
Attend = Callable[[int, sb.operand, sb.operand, sb.operand], sb.expr]

HEAD_WIDTH = 64


def _uploaded(on: sb.backend, values: np.ndarray, by_columns: bool) -> sb.operand:
    """A row times a matrix is quickest if that lies column by column. No bit depends on it."""
    return on.upload(values.T).T if by_columns else on.upload(values)


class Gpt2:
    """`weights` are named as in the checkpoints on the Hugging Face hub."""

    def __init__(self, on: sb.backend, weights: Mapping[str, np.ndarray]) -> None:
        self.on = on
        self.weights = {
            name.removeprefix("transformer."): _uploaded(on, values, ".c_" in name)
            for name, values in weights.items()
            if not name.endswith((".attn.bias", ".attn.masked_bias"))  # These are causal masks.
        }
        self.layers = sum(name.endswith("ln_1.weight") for name in self.weights)
        self.context, width = self.weights["wpe.weight"].shape
        self.heads = width // HEAD_WIDTH

    @sb.configure
    def logits(self, tokens: sb.operand) -> sb.expr:
        """For (batch, length) tokens, the logits of the token after each."""
        positions = sb.arange(tokens.shape[1])
        return self._forward(tokens, positions, lambda _, *qkv: sb.attention(*qkv, causal=True))

    @sb.configure
    def step(self, tokens: sb.operand, at: sb.operand, cache: sb.operand) -> tuple[sb.expr, ...]:
        """For (batch, 1) tokens at one position, the logits, and the cache's entries for there."""
        slots = sb.arange(cache.shape[-2])
        is_new = (slots == at)[:, None]
        entries: list[sb.operand] = []

        def attend(layer: int, q: sb.operand, k: sb.operand, v: sb.operand) -> sb.expr:
            entries.extend((k, v))
            keys, values = (
                sb.where(is_new, k, cache[layer, 0]),
                sb.where(is_new, v, cache[layer, 1]),
            )
            return sb.attention(q, keys, values, slots <= at)

        logits = self._forward(tokens, at, attend)
        return logits, sb.reshape(sb.stack(entries), (*cache.shape[:-2], HEAD_WIDTH))

    def _forward(self, tokens: sb.operand, positions: sb.operand, attend: Attend) -> sb.expr:
        embeddings = self.weights["wte.weight"]
        x = embeddings[tokens] + self.weights["wpe.weight"][positions]
        for layer in range(self.layers):
            at = f"h.{layer}."
            mixed = self._linear(self._norm(x, at + "ln_1"), at + "attn.c_attn")
            q, k, v = mixed.reshape(*tokens.shape, 3, self.heads, -1).transpose(2, 0, 3, 1, 4)
            seen = attend(layer, q, k, v).swapaxes(1, 2).reshape(x.shape)
            x += self._linear(seen, at + "attn.c_proj")
            hidden = gelu_by_tanh(self._linear(self._norm(x, at + "ln_2"), at + "mlp.c_fc"))
            x += self._linear(hidden, at + "mlp.c_proj")
        return self._norm(x, "ln_f") @ embeddings.T

    def _linear(self, x: sb.operand, name: str) -> sb.expr:
        return x @ self.weights[name + ".weight"] + self.weights[name + ".bias"]

    def _norm(self, x: sb.operand, name: str) -> sb.expr:
        gamma, beta = self.weights[name + ".weight"], self.weights[name + ".bias"]
        return sb.layer_norm(x, -1, 1e-5, gamma, beta)


def gelu_by_tanh(x: sb.expr) -> sb.expr:
    """The approximation that GPT-2 was trained with."""
    return 0.5 * x * (1 + sb.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


class Decoder:
    """Feeds a model one token of each of `batch` sequences at a time, and keeps their keys."""

    def __init__(self, model: Gpt2, batch: int = 1) -> None:
        self.model = model
        self.position = 0
        shape = (model.layers, 2, batch, model.heads, HEAD_WIDTH, model.context)
        self.cache = model.on.eval(sb.full(shape, 0, np.float32)).mT

    def feed(self, tokens: np.ndarray) -> sb.tensor:
        """The (batch, 1, vocabulary) logits of the tokens that follow these."""
        # A step is planned for a few lengths of the cache. The masked slots change no bit.
        slots = max(128, 1 << self.position.bit_length())
        at = np.array(self.position)
        logits, entries = self.model.step(tokens[:, None], at, self.cache[..., :slots, :])
        self.model.on.assign(self.cache[..., self.position, :], entries)
        self.position += 1
        return logits


def seeded_weights(
    layers: int = 6, width: int = 768, context: int = 1024, vocabulary: int = 50257
) -> dict[str, np.ndarray]:
    """Random weights, which are the same on every machine. The default sizes are distilgpt2's."""
    shapes: dict[str, tuple[int, ...]]
    shapes = {"wte.weight": (vocabulary, width), "wpe.weight": (context, width)}
    parts: dict[str, tuple[int, ...]] = {"ln_f": (width,)}
    for at in (f"h.{layer}." for layer in range(layers)):
        parts |= {at + "ln_1": (width,), at + "ln_2": (width,)}
        parts |= {at + "attn.c_attn": (width, 3 * width), at + "attn.c_proj": (width, width)}
        parts |= {at + "mlp.c_fc": (width, 4 * width), at + "mlp.c_proj": (4 * width, width)}
    for part, shape in parts.items():
        shapes |= {part + ".weight": shape, part + ".bias": shape[-1:]}
    weights = {}
    for stream, (name, shape) in enumerate(shapes.items()):
        is_gain = name.endswith("weight") and len(shape) == 1
        weights[name] = np.asarray(sb.random_normal(shape, 0, stream) * 0.05 + float(is_gain))
    return weights
