"""Runs real models with samebits-run, and checks their digests and ONNX Runtime's results.

Usage: real_models.py RUN_PROGRAM DEVICES [MODEL...]

DEVICES is a list with commas, such as cpu,NVIDIA. All models run unless some are named.
"""

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from seeded_models import MODELS, Inputs, Model

DIGESTS = dict(map(str.split, Path(__file__).with_name("digests.txt").read_text().splitlines()))


def ours(program: str, path: Path, inputs: Inputs, device: str, folder: Path):
    """The first output, and its digest."""
    files = []
    for i, (name, x) in enumerate(inputs.items()):
        np.save(folder / f"input_{i}.npy", x)
        files.append(f"{name}={folder}/input_{i}.npy")
    command = [program, path, *files, "--device", device, "--out", folder]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return np.load(folder / "0.npy"), lines.splitlines()[0].split()[-1]


def error_of(y: np.ndarray, model: onnx.ModelProto, inputs: Inputs) -> float:
    """ONNX Runtime's fused products of bytes saturate on some processors, so nothing is fused."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.log_severity_level = 3
    wanted = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)[0]
    if y.shape != wanted.shape:
        return np.inf
    return float(np.linalg.norm(y - wanted) / np.linalg.norm(wanted))


def errors_around(program: str, path: Path, inputs: Inputs, y, operator: str, folder: Path):
    """The error of that operator's output, and that of `y` if ONNX Runtime goes on from ours."""
    model = onnx.load(path)
    (node,) = (n for n in model.graph.node if n.op_type == operator)
    middle = onnx.helper.make_tensor_value_info(node.output[0], onnx.TensorProto.FLOAT, None)
    model.graph.output.insert(0, middle)
    onnx.save(model, folder / "opened.onnx")
    between, _ = ours(program, folder / "opened.onnx", inputs, "cpu", folder)
    before = error_of(between, model, inputs)
    model.graph.output.pop(0)
    model.graph.node.remove(node)
    model.graph.input.append(middle)
    return [before, error_of(y, model, {**inputs, middle.name: between})]


def passes(program: str, devices: list[str], name: str, model: Model, folder: Path) -> bool:
    path = model.fetch(folder)
    inputs = model.inputs(path)
    fine = True
    for device in devices:
        y, digest = ours(program, path, inputs, device, folder)
        is_right = digest == DIGESTS.get(name) and bool(np.isfinite(y).all())
        print(f"{name} on {device}: {digest}", "" if is_right else "WRONG", flush=True)
        fine &= is_right
    if model.tolerance is None or importlib.util.find_spec("onnxruntime") is None:
        print(f"{name}: skipping the comparison with ONNX Runtime")
        return fine
    if model.unstable_after:
        errors = errors_around(program, path, inputs, y, model.unstable_after, folder)
    else:
        errors = [error_of(y, onnx.load(path), inputs)]
    for error in errors:
        is_close = error < model.tolerance
        print(f"{name}: {error:.1e} from ONNX Runtime", "" if is_close else "WRONG", flush=True)
        fine &= is_close
    return fine


def main(program: str, devices: str, *names: str) -> int:
    results = []
    for name in names or MODELS:
        with tempfile.TemporaryDirectory() as folder:
            results.append(passes(program, devices.split(","), name, MODELS[name], Path(folder)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
