"""PyTorch eager, torch.compile and cuDNN on the work of samebits-bench, timed in the same way.

Usage: gpu_peers.py ROW... Prints one JSON object a line. `differ` is the percentage of a peer's
outputs whose bits are not those of PyTorch on the CPU.
"""

import ctypes
import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from operator_peers import OPERATORS
from product_peers import as_graph, product
from torch_modes import allow_tf32

Tensor = Any
Work = Callable[..., Any]
Input = tuple[Any, tuple[int, ...]]
U8, F16, F32 = torch.uint8, torch.float16, torch.float32

# These products are also timed in the coarser formats of tensor cores.
ON_TENSOR_CORES = ("matmul/4096x4096x4096/nn", "conv/64x256x28x28/256x3x3/channels_last")


def large(dtype: Any, *inner: int) -> Input:
    return dtype, (math.ceil(2**28 / (math.prod(inner) * dtype.itemsize)), *inner)


def random(dtype: Any, shape: tuple[int, ...]) -> Tensor:
    if dtype.is_floating_point:
        return (torch.rand(shape, device="cuda") * 8 - 4).to(dtype)
    return torch.randint(0, 256**dtype.itemsize, shape, device="cuda").to(dtype)


def lrn(x: Tensor, beta: float = 0.75) -> Tensor:
    return F.local_response_norm(x, 5, 1e-4, beta, 1.0)


def preprocess(x: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    planes = (x.permute(0, 3, 1, 2) / 255 - mean) / deviation
    return planes.to(F16, memory_format=torch.contiguous_format)


def motion(frame: Tensor, background: Tensor) -> Any:
    moving = (frame.short() - background).abs() > 25
    blend = background * 0.875 + frame * 0.125
    return moving.to(U8) * 255, moving.view(18, 120, 32, 120).sum((1, 3)), blend.round().to(U8)


def flat_field(raw: Tensor, darks: Tensor, flats: Tensor) -> Tensor:
    dark, flat = darks.float().mean(0).round(), flats.float().mean(0).round()
    signal, gain = (raw.float() - dark).relu(), (flat - dark).relu()
    ratio = torch.where(gain == 0, 0.0, signal / gain)
    return (ratio * 10000).round().clamp(0, 65535).to(torch.uint16)


def classifier(bgr: Tensor, mean: Tensor, deviation: Tensor, logits: Tensor) -> Any:
    probabilities = ((logits.float() - 3) * 0.125).softmax(1)
    image = preprocess(bgr[None, 428:652, 848:1072].flip(3), mean, deviation)
    return image, probabilities, probabilities.argmax(1)


def alexnet(x: Tensor, x_bias: Tensor, y: Tensor, y_bias: Tensor) -> Any:
    return tuple(F.max_pool2d(lrn(z.relu()), 3, 2) for z in (x + x_bias, y + y_bias))


CHANNELS: Input = (F32, (3, 1, 1))
ROWS: dict[str, tuple[Work, list[Input]]] = {
    "bitwise_not/u8": (lambda x: ~x, [large(U8)]),
    "subtract/u8": (lambda a, b: a - torch.minimum(a, b), [large(U8)] * 2),
    "multiply/u8": (lambda a, b: (a.float() * b * (1 / 255)).round().to(U8), [large(U8)] * 2),
    "subtract/f32": (lambda a, b: a - b, [large(F32)] * 2),
    "crop/f32": (lambda x: -x[1:, 3:-2], [large(F32, 8192)]),
    "transpose/f32": (lambda x: (-x.T).contiguous(), [large(F32, 8192)]),
    "preprocess/1080p": (preprocess, [large(U8, 1080, 1920, 3), CHANNELS, CHANNELS]),
    "elementary/exp": (lambda x: x.exp(), [large(F32)]),
    "elementary/gelu": (lambda x: F.gelu(x), [large(F32)]),
    "lrn/56x56": (lrn, [large(F32, 96, 56, 56)]),
    "lrn/55x55": (lrn, [large(F32, 96, 55, 55)]),
    "lrn/any_beta": (lambda x: lrn(x, 0.6), [large(F32, 96, 56, 56)]),
    "max_pool/112x112": (lambda x: F.max_pool2d(x, 3, 2), [large(F32, 64, 112, 112)]),
    "sum/rows": (lambda x: x.sum(1), [large(F32, 4096)]),
    "sum/columns": (lambda x: x.sum(0), [large(F32, 4096)]),
    "softmax/4096": (lambda x: x.softmax(1), [large(F32, 4096)]),
    "layer_norm/4096": (lambda x: F.layer_norm(x, (4096,)), [large(F32, 4096)]),
    "job/motion": (motion, [(U8, (2160, 3840))] * 2),
    "job/flat_field": (flat_field, [(torch.uint16, (8, 2048, 2048))] * 3),
    "job/classifier": (
        classifier,
        [(U8, (1080, 1920, 3)), CHANNELS, CHANNELS, (torch.int8, (32, 1000))],
    ),
    "job/alexnet": (
        alexnet,
        [(F32, (32, 96, 55, 55)), (F32, (96, 1, 1)), (F32, (32, 256, 27, 27)), (F32, (256, 1, 1))],
    ),
}


def cudnn_lrn(shape: tuple[int, ...], beta: float) -> Work:
    """PyTorch does not call cuDNN's LRN, but it loads the library."""
    cudnn = ctypes.CDLL(f"libcudnn.so.{torch.backends.cudnn.version() // 10000}")

    def call(name: str, *arguments: Any) -> None:
        if status := getattr(cudnn, "cudnn" + name)(*arguments):
            raise RuntimeError(f"cudnn{name} returned {status}")

    handle, layout, window = (ctypes.c_void_p() for _ in range(3))
    call("Create", ctypes.byref(handle))
    call("CreateTensorDescriptor", ctypes.byref(layout))
    call("SetTensor4dDescriptor", layout, 0, 0, *shape)
    call("CreateLRNDescriptor", ctypes.byref(window))
    call("SetLRNDescriptor", window, 5, *map(ctypes.c_double, (1e-4, beta, 1.0)))
    one, zero = ctypes.byref(ctypes.c_float(1)), ctypes.byref(ctypes.c_float(0))

    def run(x: Tensor) -> Tensor:
        y = torch.empty_like(x)
        source, target = ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(y.data_ptr())
        call("LRNCrossChannelForward", handle, window, 0, one, layout, source, zero, layout, target)
        return y

    return run


def microseconds(work: Work, inputs: list[Tensor]) -> float:
    def batch(runs: int) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(runs):
            work(*inputs)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / runs

    runs = math.ceil(0.006 / batch(4))
    return statistics.median(batch(runs) for _ in range(9)) * 1e6


def percent_differing(got: Any, wanted: Any) -> float:
    def elements(x: Tensor) -> Tensor:
        return x.cuda().contiguous().view(-1).view(U8).view(-1, x.element_size())

    pairs = list(zip(got, wanted)) if isinstance(got, tuple) else [(got, wanted)]
    differing = sum(int((elements(a) != elements(b)).any(1).sum()) for a, b in pairs)
    return 100 * differing / sum(a.numel() for a, _ in pairs)


def report(name: str, peer: str, us: float, differ: float) -> None:
    print(json.dumps({"row": name, "peer": peer, "us": us, "differ": differ}), flush=True)


def report_product(name: str, peer: str, work: Work, inputs: list[Tensor]) -> None:
    def measure(peer: str, inputs: list[Tensor], on_cpu: Tensor) -> None:
        differ = percent_differing(work(*inputs).to(on_cpu.dtype), on_cpu)
        runs = math.ceil(1000 / microseconds(work, inputs))
        report(name, peer, microseconds(as_graph(work, inputs, runs), []) / runs, differ)

    on_cpu = work(*(x.cpu() for x in inputs))
    measure(peer, inputs, on_cpu)
    if name in ON_TENSOR_CORES:
        allow_tf32(True)
        measure(f"{peer} in TF32", inputs, on_cpu)
        allow_tf32(False)
        measure(f"{peer} in bfloat16", [x.bfloat16() for x in inputs], on_cpu)


def main(*names: str) -> None:
    torch.manual_seed(0)
    for name in names:
        if found := product(name):
            report_product(name, *found)
        if name in OPERATORS:
            work, make = OPERATORS[name]
            inputs = make()
            differ = percent_differing(work(*(x.cpu() for x in inputs)), work(*inputs))
            report(name, "PyTorch", microseconds(work, inputs), differ)
        if name not in ROWS:
            continue
        work, specs = ROWS[name]
        inputs = [random(*spec) for spec in specs]
        on_cpu = work(*(x.cpu() for x in inputs))
        peers = {"eager": work, "torch.compile": torch.compile(work, dynamic=False)}
        if name.startswith("lrn/"):
            peers["cuDNN"] = cudnn_lrn(specs[0][1], 0.6 if name == "lrn/any_beta" else 0.75)
        for peer, run in peers.items():
            differ = percent_differing(run(*inputs), on_cpu)
            report(name, peer, microseconds(run, inputs), differ)


if __name__ == "__main__":
    main(*sys.argv[1:])
