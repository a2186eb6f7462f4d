"""cuBLAS, cuDNN and PyTorch's attention on the products of samebits-bench, whose names say what
they are. They work in plain float, or beside fixed16 in TF32, and are replayed as CUDA graphs."""

import re
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch_modes import allow_tf32

Tensor = Any
Work = Callable[..., Any]


def floats(*shape: int) -> Tensor:
    return torch.rand(shape, device="cuda") * 8 - 4


def bytes_of(*shape: int) -> Tensor:
    return torch.randint(-128, 128, shape, device="cuda", dtype=torch.int8)


def integer_product(a: Tensor, b: Tensor) -> Tensor:
    return torch._int_mm(a, b) if a.is_cuda else (a.double() @ b.double()).int()


def product(name: str) -> tuple[str, Work, list[Tensor]] | None:
    """The peer's name, its work and its inputs, if the row is a product that has a peer."""
    allow_tf32("fixed16" in name)
    matrices = r"matmul/(int8/|fixed16/)?(\d+)x(\d+)x(\d+)/([nt])([nt])(?:/frozen)?"
    if found := re.fullmatch(matrices, name):
        draw, work = (bytes_of, integer_product) if found[1] == "int8/" else (floats, torch.matmul)
        m, k, n = map(int, found.group(2, 3, 4))
        a = draw(k, m).T if found[5] == "t" else draw(m, k)
        peer = "cuBLAS in TF32" if found[1] == "fixed16/" else "cuBLAS"
        return peer, work, [a, draw(n, k).T if found[6] == "t" else draw(k, n)]
    layer = r"(conv|depthwise)/(\d+)x(\d+)x(\d+)x\d+/(\d+)x(\d+)x\d+(?:s(\d+))?(/channels_last)?"
    if found := re.fullmatch(layer, name):
        images, channels, side, filters, taps = map(int, found.group(2, 3, 4, 5, 6))
        stride, groups = int(found[7] or 1), channels if found[1] == "depthwise" else 1
        layout = torch.channels_last if found[8] else torch.contiguous_format
        x, w = floats(images, channels, side, side), floats(filters, channels // groups, taps, taps)
        return (
            "cuDNN",
            lambda x, w: F.conv2d(x, w, None, stride, (taps - 1) // 2, 1, groups),
            [x.contiguous(memory_format=layout), w.contiguous(memory_format=layout)],
        )
    if found := re.fullmatch(r"attention/([\dx]+)", name):
        heads = [floats(*map(int, found[1].split("x"))) for _ in range(3)]
        return "PyTorch", lambda *x: F.scaled_dot_product_attention(*x, is_causal=True), heads
    return None


def as_graph(work: Work, inputs: list[Tensor], runs: int) -> Work:
    """Replays `runs` calls, with no Python between them."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(runs):
            work(*inputs)
    return graph.replay
