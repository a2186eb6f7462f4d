"""A decoder of Llama's kind, as exporters write one: it computes its shapes, and grows its caches."""

from pathlib import Path

import torch
from torch import Tensor, nn

LAYERS, WIDTH, HEADS, GROUPS, HEAD = 8, 512, 8, 2, 64


def normalized(x: Tensor, gain: Tensor) -> Tensor:
    return gain * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5))


def rotated(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    return x * cos + torch.cat((-x[..., HEAD // 2 :], x[..., : HEAD // 2]), -1) * sin


def for_each_head(x: Tensor) -> Tensor:
    batch, _, length, _ = x.shape
    repeated = x[:, :, None].expand(batch, GROUPS, HEADS // GROUPS, length, HEAD)
    return repeated.reshape(batch, HEADS, length, HEAD)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gains = nn.ParameterList(torch.rand(WIDTH) for _ in range(2))
        self.q, self.o = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(2))
        self.k, self.v = (nn.Linear(WIDTH, GROUPS * HEAD, bias=False) for _ in range(2))
        self.gate, self.up = (nn.Linear(WIDTH, 3 * WIDTH, bias=False) for _ in range(2))
        self.down = nn.Linear(3 * WIDTH, WIDTH, bias=False)

    def forward(
        self, x: Tensor, keys: Tensor, values: Tensor, cos: Tensor, sin: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        batch, length, _ = x.shape
        y = normalized(x, self.gains[0])
        q, k, v = (
            f(y).view(batch, length, -1, HEAD).transpose(1, 2) for f in (self.q, self.k, self.v)
        )
        keys = torch.cat((keys, rotated(k, cos, sin)), 2)
        values = torch.cat((values, v), 2)
        scores = rotated(q, cos, sin) @ for_each_head(keys).transpose(2, 3) * HEAD**-0.5 + mask
        y = scores.softmax(-1) @ for_each_head(values)
        x = x + self.o(y.transpose(1, 2).reshape(batch, length, WIDTH))
        y = normalized(x, self.gains[1])
        return x + self.down(nn.functional.silu(self.gate(y)) * self.up(y)), keys, values


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(8192, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.head = nn.Linear(WIDTH, 8192, bias=False)
        self.frequencies = nn.Parameter((1e4 ** -torch.linspace(0, 1, HEAD // 2)).repeat(2))

    def forward(self, tokens: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        places = torch.arange(past[0].shape[2] + tokens.shape[1])
        own = places[past[0].shape[2] :, None]
        angles = own * self.frequencies
        shared = angles.cos(), angles.sin(), torch.where(places <= own, 0.0, -torch.inf)
        x, present = self.embedding(tokens), []
        for i, layer in enumerate(self.layers):
            x, *caches = layer(x, past[2 * i], past[2 * i + 1], *shared)
            present += caches
        return self.head(x), *present


def exported_decoder(folder: Path) -> Path:
    path = folder / "decoder.onnx"
    if not path.exists():
        torch.manual_seed(0)
        caches = {f"past.{i}": torch.zeros(1, GROUPS, 3, HEAD) for i in range(2 * LAYERS)}
        torch.onnx.export(
            Decoder().eval(),
            (torch.zeros(1, 2, dtype=torch.int64), *caches.values()),
            path,
            input_names=["tokens", *caches],
            dynamic_axes={"tokens": {1: "length"}, **{name: {2: "past"} for name in caches}},
            dynamo=False,
        )
    return path
