"""GPT-2 and ResNet-18 with seeded weights, written alike for samebits and for PyTorch."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import samebits as sb
import torch
import torch.nn.functional as F

Weights = dict[str, Any]


@dataclasses.dataclass
class Job:
    """Each loss takes the weights, the inputs and the targets."""

    weights: Weights
    inputs: np.ndarray
    targets: np.ndarray
    ours: Callable[..., Any]
    theirs: Callable[..., Any]


def _normal(*shape: int, seed: int, deviation: float) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32) * np.float32(deviation)


def cross_entropy(logits: Any, targets: Any) -> Any:
    return -sb.take_along_axis(sb.log_softmax(logits, -1), targets[..., None], -1).mean()


def gpt2(batch: int, length: int, precision: str, layers: int = 12) -> Job:
    width, heads, vocabulary = 768, 12, 50257
    weights = {
        "tokens": _normal(vocabulary, width, seed=0, deviation=0.02),
        "places": _normal(length, width, seed=1, deviation=0.02),
    }

    def add(name: str, outputs: int, inputs: int = 0) -> None:
        if inputs:
            weights[name] = _normal(outputs, inputs, seed=len(weights), deviation=0.02)
        else:
            weights[name] = np.ones(outputs, np.float32)
        weights[f"{name}.bias"] = np.zeros(outputs, np.float32)

    for i in range(layers):
        add(f"{i}.first", width)
        add(f"{i}.qkv", 3 * width, width)
        add(f"{i}.mix", width, width)
        add(f"{i}.second", width)
        add(f"{i}.up", 4 * width, width)
        add(f"{i}.down", width, 4 * width)
    add("last", width)

    def logits(w: Weights, x: Any, norm: Any, linear: Any, attend: Any, gelu: Any) -> Any:
        def layer(f: Any, name: str, x: Any) -> Any:
            return f(x, w[name], w[f"{name}.bias"])

        for i in range(layers):
            qkv = layer(linear, f"{i}.qkv", layer(norm, f"{i}.first", x))
            qkv = qkv.reshape(batch, length, 3, heads, -1)
            mixed = attend(*(qkv[:, :, k].swapaxes(1, 2) for k in range(3)))
            x = x + layer(linear, f"{i}.mix", mixed.swapaxes(1, 2).reshape(batch, length, width))
            hidden = gelu(layer(linear, f"{i}.up", layer(norm, f"{i}.second", x)))
            x = x + layer(linear, f"{i}.down", hidden)
        return linear(layer(norm, "last", x), w["tokens"], None)

    def our_linear(x: Any, w: Any, bias: Any) -> Any:
        y = sb.matmul(x, w.T, precision=precision)
        return y if bias is None else y + bias

    def ours(w: Weights, tokens: Any, targets: Any) -> Any:
        z = logits(
            w,
            w["tokens"][tokens] + w["places"],
            lambda x, gain, bias: sb.layer_norm(x, -1, 1e-5, gain, bias),
            our_linear,
            lambda q, k, v: sb.attention(q, k, v, causal=True),
            sb.gelu_tanh,
        )
        return cross_entropy(z, targets)

    def theirs(w: Weights, tokens: Any, targets: Any) -> Any:
        z = logits(
            w,
            F.embedding(tokens, w["tokens"]) + w["places"],
            lambda x, gain, bias: F.layer_norm(x, (width,), gain, bias),
            F.linear,
            lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
            lambda x: F.gelu(x, approximate="tanh"),
        )
        return F.cross_entropy(z.flatten(0, 1), targets.flatten())

    # As in a text, a few tokens make up most of it.
    text = np.random.default_rng(2).zipf(1.2, (batch, length + 1)) % vocabulary
    return Job(weights, text[:, :-1].copy(), text[:, 1:].copy(), ours, theirs)


def resnet18(batch: int) -> Job:
    weights: Weights = {}
    blocks = [(max(c // s, 64), c, s) for c in (64, 128, 256, 512) for s in (1 + (c > 64), 1)]

    def add(name: str, outputs: int, inputs: int, size: int) -> None:
        deviation = (2 / (outputs * size * size)) ** 0.5
        weights[name] = _normal(outputs, inputs, size, size, seed=len(weights), deviation=deviation)
        weights[f"{name}.gain"] = np.ones(outputs, np.float32)
        weights[f"{name}.bias"] = np.zeros(outputs, np.float32)

    add("stem", 64, 3, 7)
    for i, (inputs, outputs, stride) in enumerate(blocks):
        add(f"{i}.a", outputs, inputs, 3)
        add(f"{i}.b", outputs, outputs, 3)
        if stride > 1:
            add(f"{i}.skip", outputs, inputs, 1)
    weights["classes"] = _normal(1000, 512, seed=0, deviation=0.02)
    weights["classes.bias"] = np.zeros(1000, np.float32)

    def logits(w: Weights, x: Any, conv_and_norm: Any, relu: Any, pool: Any) -> Any:
        def layer(name: str, x: Any, stride: int = 1) -> Any:
            padding = w[name].shape[-1] // 2
            return conv_and_norm(x, w[name], stride, padding, w[f"{name}.gain"], w[f"{name}.bias"])

        x = pool(relu(layer("stem", x, 2)))
        for i, (_, _, stride) in enumerate(blocks):
            y = layer(f"{i}.b", relu(layer(f"{i}.a", x, stride)))
            x = relu(y + (layer(f"{i}.skip", x, stride) if stride > 1 else x))
        return x.mean((2, 3)) @ w["classes"].T + w["classes.bias"]

    def our_layer(x: Any, w: Any, stride: int, padding: int, gain: Any, bias: Any) -> Any:
        y = sb.conv(x, w, stride=stride, before=padding, after=padding)
        mean, variance = y.mean((0, 2, 3), keepdims=True), y.var((0, 2, 3), keepdims=True)
        return sb.batch_norm(y, mean, variance, 1e-5, gain[:, None, None], bias[:, None, None])

    def their_layer(x: Any, w: Any, stride: int, padding: int, gain: Any, bias: Any) -> Any:
        return F.batch_norm(F.conv2d(x, w, None, stride, padding), None, None, gain, bias, True)

    def ours(w: Weights, x: Any, targets: Any) -> Any:
        def pool(x: Any) -> Any:
            return sb.max_pool(x, axes=(2, 3), size=3, stride=2, before=1, after=1)

        return cross_entropy(logits(w, x, our_layer, sb.relu, pool), targets)

    def theirs(w: Weights, x: Any, targets: Any) -> Any:
        z = logits(w, x, their_layer, torch.relu, lambda x: F.max_pool2d(x, 3, 2, 1))
        return F.cross_entropy(z, targets)

    images = _normal(batch, 3, 224, 224, seed=1, deviation=1)
    return Job(weights, images, np.random.default_rng(2).integers(0, 1000, batch), ours, theirs)
