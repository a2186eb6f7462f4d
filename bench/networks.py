"""Times whole networks in samebits-run beside a peer, on the same files and in the same run.

Usage: networks.py RUN_PROGRAM DECODE_PROGRAM FOLDER [PATTERN]

The networks are exported from PyTorch into FOLDER. The row `digests` runs a trained one on each
device, in samebits and in PyTorch. The others have seeded weights. Their peer is PyTorch on an
NVIDIA GPU, where there is one, and otherwise ONNX Runtime on this machine's cores. The time to a first
result is measured too, and on the CPU memory. The row `decoder` meets a new length at each token on
the GPU, and the rows `in_fixed16` run beside TF32 and bfloat16. PATTERN picks
among rows such as memory/minilm/32.
"""

import copy
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from decoder_model import exported_decoder
from network_files import Network, exported, trained_resnet18
from torch_modes import allow_tf32
from verdicts import verdict

LARGEST_ERROR = 1e-4


def microseconds(run: Callable[[], object], seconds: float = 1) -> float:
    times = []
    for _ in range(3):
        run()
    for _ in range(1000):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
        if len(times) >= 3 and sum(times) > seconds:
            break
    return 1e6 * statistics.median(times)


def relative_error(y: torch.Tensor, wanted: torch.Tensor) -> float:
    return float((y.double() - wanted).norm() / wanted.norm())


def profiled(program: str, network: Network, device: str, precision: str) -> tuple[float, str, Any]:
    """The time of a run, its digest and its result."""
    out = network.file.parent / "out"
    command = [program, str(network.file), str(network.input_file), "--out", str(out), "--profile"]
    command += ["--device", device, "--precision", precision]
    environment = {"POCL_AFFINITY": "1", **os.environ}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    network.file.with_suffix(f".{device}.{precision}.profile").write_text(done.stdout)
    lines = done.stdout.splitlines()
    y = torch.from_numpy(np.load(out / "0.npy"))
    return float(lines[-1].split()[0]), lines[0].split()[-1], y


def ours(program: str, network: Network, device: str) -> tuple[float, str]:
    """The time of a run and its digest, once its result is checked against PyTorch's on the CPU."""
    us, digest, y = profiled(program, network, device, "full")
    error = relative_error(y, network.module(network.x))
    if not error < LARGEST_ERROR:
        sys.exit(f"{network.file.name} on {device}: the relative error is {error}")
    return us, digest


def on_cuda(network: Network, dtype: Any = torch.float32) -> tuple[float, float, torch.Tensor]:
    """PyTorch's times, eager and as a CUDA graph, and its result."""
    module = copy.deepcopy(network.module).to("cuda", dtype)
    x = network.x.to("cuda", dtype if network.x.is_floating_point() else None)
    eager = microseconds(lambda: (module(x), torch.cuda.synchronize()))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = module(x)
    return eager, microseconds(lambda: (graph.replay(), torch.cuda.synchronize())), y.cpu()


def beside_pytorch(program: str, network: Network) -> str:
    us, digest = ours(program, network, "NVIDIA")
    eager, replayed, y = on_cuda(network)
    differ = 100 * (y != network.module(network.x)).float().mean()
    allow_tf32(True)
    tf32 = min(on_cuda(network)[:2])
    allow_tf32(False)
    bfloat16 = min(on_cuda(network, torch.bfloat16)[:2])
    return (
        f"{us:8.0f} us, {digest}; eager {eager:.0f}, as a CUDA graph {replayed:.0f}, "
        f"{differ:.0f}% differ from its CPU's; {verdict(100 * min(eager, replayed) / us, 100)}; "
        f"at best {tf32:.0f} in TF32 and {bfloat16:.0f} in bfloat16"
    )


def in_fixed16(program: str, network: Network) -> str:
    """The errors are against PyTorch in double. Our digest must be that of sb::cpu."""
    us, digest, y = profiled(program, network, "NVIDIA", "fixed16")
    command = [program, str(network.file), str(network.input_file), "--precision", "fixed16"]
    on_cpu = subprocess.run([*command, "--device", "cpu"], capture_output=True, text=True).stdout
    if digest not in on_cpu:
        sys.exit(f"{network.file.name} has {digest} on the GPU, and on the CPU {on_cpu}")
    x = network.x.to("cuda", torch.double if network.x.is_floating_point() else None)
    exact = copy.deepcopy(network.module).to("cuda", torch.double)(x).cpu()
    allow_tf32(True)
    *tf32, in_tf32 = on_cuda(network)
    allow_tf32(False)
    *bfloat16, in_bfloat16 = on_cuda(network, torch.bfloat16)
    errors = [relative_error(z, exact) for z in (y, in_tf32, in_bfloat16)]
    if not errors[0] < errors[2]:
        sys.exit(f"{network.file.name}: fixed16's error is {errors[0]}, above bfloat16's")
    return (
        f"{us:8.0f} us in fixed16, {digest}; at best {min(tf32):.0f} in TF32 and "
        f"{min(bfloat16):.0f} in bfloat16; {verdict(100 * min(tf32) / us, 80)}; "
        "errors {:.1e}, {:.1e} and {:.1e}".format(*errors)
    )


def digest_of(program: str, y: torch.Tensor, folder: Path) -> str:
    """samebits-run prints it, for a model that does nothing."""
    model, values = folder / "identity.onnx", folder / "identity.npy"
    torch.onnx.export(torch.nn.Identity(), (y,), model, dynamo=False)
    np.save(values, y.numpy())
    command = [program, str(model), str(values), "--device", "cpu"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1]


def print_digests(program: str, folder: Path) -> None:
    network = trained_resnet18(folder)
    gpu = torch.cuda.is_available()
    for device in "NVIDIA" if gpu else "Portable", "cpu":
        us, digest = ours(program, network, device)
        print(f"samebits on {device:10}{digest} {us:8.0f} us")
    theirs = {"cpu": (microseconds(lambda: network.module(network.x)), network.module(network.x))}
    if gpu:
        eager, replayed, y = on_cuda(network)
        theirs["NVIDIA"] = min(eager, replayed), y
    for device, (us, y) in theirs.items():
        digest = digest_of(program, y, folder)
        print(f"PyTorch on {device:11}{digest} {us:8.0f} us, class {y.argmax()}", flush=True)


def onnxruntime_session(model: Path | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    return onnxruntime.InferenceSession(model, options)


def beside_onnx_runtime(program: str, network: Network) -> str:
    """Shared machines change speed, so the sides take turns, and the median ratio counts."""
    session = onnxruntime_session(network.file)
    lines = []
    for device, target in ("cpu", 80), ("Portable", 60):
        turns = []
        for _ in range(7):
            us, digest = ours(program, network, device)
            peer = microseconds(lambda: session.run(None, {"x": network.x.numpy()}))
            turns.append((100 * peer / us, us, peer))
        share, us, peer = statistics.median_low(turns)
        lines.append(
            f"{us:8.0f} us on {device}, {digest}; ONNX Runtime {peer:.0f}; {verdict(share, target)}"
        )
    return f"\n{'':12}".join(lines)


def peak_bytes(program: str, file: Path) -> int:
    """GNU time measures it, since a child of this process would count this one's memory."""
    command = ["/usr/bin/time", "-f", "%M", program, str(file), "--device", "cpu"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return 1024 * int(report.split()[-1])


def most_live_bytes(network: Network) -> int:
    """Of the values that the file's nodes compute from its input, if those run one by one."""
    model = onnx.load(network.file)
    names = [name for node in model.graph.node for name in node.output]
    model.graph.ClearField("output")
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    x = network.x.numpy()
    values = onnxruntime_session(model.SerializeToString()).run(None, {"x": x})
    sizes = {"x": x.nbytes, **{name: value.nbytes for name, value in zip(names, values)}}
    last_use = {name: i for i, node in enumerate(model.graph.node) for name in node.input}
    live, most = {"x"}, 0
    for i, node in enumerate(model.graph.node):
        if live.intersection(node.input):
            live.update(node.output)
            most = max(most, sum(sizes[name] for name in live))
            live = {name for name in live if last_use.get(name, 0) > i}
    return most


def memory(program: str, network: Network) -> str:
    """The peak of the whole process, less the file and less what it takes for a single node."""
    single = network.file.with_name("single.onnx")
    torch.onnx.export(torch.nn.ReLU(), (torch.ones(1),), single, dynamo=False)
    beyond = peak_bytes(program, network.file) - peak_bytes(program, single)
    beyond -= network.file.stat().st_size
    live = most_live_bytes(network)
    met = "met" if beyond <= 1.5 * live else "MISSED"
    return f"{beyond / 1e6:8.1f} MB beyond its weights, {beyond / live:.2f}x of live; 1.5x {met}"


def first_result(program: str, network: Network) -> str:
    """The whole process, with the driver's own cache empty both times."""
    device = "NVIDIA" if torch.cuda.is_available() else "Portable"
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for turn in "cold", "warm":
            caches = dict.fromkeys(("POCL_CACHE_DIR", "CUDA_CACHE_PATH"), f"{folder}/{turn}")
            environment = {**os.environ, **caches, "SAMEBITS_CACHE_DIR": folder}
            command = [program, str(network.file), str(network.input_file), "--device", device]
            start = time.perf_counter()
            subprocess.run(command, env=environment, capture_output=True, check=True)
            seconds.append(time.perf_counter() - start)
    return "{:8.1f} s to a first result, and {:.1f} s with the disk cache".format(*seconds)


def decoding(program: str, folder: Path) -> str:
    command = [program, str(exported_decoder(folder))]
    report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    new, seen, stalls = map(float, report.split())
    return (
        f"{new:8.2f} ms a token, {new / seen:.2f}x of {seen:.2f} once seen; "
        f"1.5x {'met' if new <= 1.5 * seen else 'MISSED'}; "
        f"{stalls:.0f} stalls to build; 3 {'met' if stalls <= 3 else 'MISSED'}"
    )


def main(program: str, decode_program: str, folder: str, pattern: str = "") -> None:
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    allow_tf32(False)
    Path(folder).mkdir(parents=True, exist_ok=True)
    if re.search(pattern, "digests"):
        print_digests(program, Path(folder))
    if torch.cuda.is_available() and re.search(pattern, "decoder"):
        print(f"{'decoder':12}{decoding(decode_program, Path(folder))}", flush=True)
    usual = ["resnet18", "resnet50", "minilm"]
    varied = ["mobilenet_v3_large", "vit_b_16", "whisper"]
    encoders = ["minilm", "vit_b_16"]
    on_gpu = [(beside_pytorch, 1, usual), (beside_pytorch, 32, usual), (first_result, 1, varied)]
    on_gpu += [(in_fixed16, 32, encoders)]
    on_cpu = [(beside_onnx_runtime, 1, usual), (first_result, 1, usual)]
    on_cpu += [(memory, 1, usual), (memory, 32, usual)]
    for measure, batch, names in on_gpu if torch.cuda.is_available() else on_cpu:
        for name in names:
            if re.search(pattern, f"{measure.__name__}/{name}/{batch}"):
                figures = measure(program, exported(name, batch, Path(folder)))
                print(f"{f'{name}/{batch}':12}{figures}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
