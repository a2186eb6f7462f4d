"""Runs real models with samebits-run, and checks their digests and ONNX Runtime's results.

Usage: real_models.py RUN_PROGRAM DEVICES [MODEL...]

DEVICES is a list with commas, such as cpu,NVIDIA. All models run unless some are named, which may be
by patterns such as minilm_*. PYTHONPATH must have tools/onnx.
"""

import fnmatch
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from seeded_models import MODELS, Inputs, Model
from tool_models import TOOL_MODELS

DIGESTS = dict(map(str.split, Path(__file__).with_name("digests.txt").read_text().splitlines()))


def ours(program: str, path: Path, inputs: Inputs, device: str, folder: Path):
    """The first output, and its digest."""
    folder.mkdir(exist_ok=True)
    files = []
    for i, (name, x) in enumerate(inputs.items()):
        np.save(folder / f"input_{i}.npy", x)
        files.append(f"{name}={folder}/input_{i}.npy")
    command = [program, path, *files, "--device", device, "--out", folder]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return np.load(folder / "0.npy"), lines.splitlines()[0].split()[-1]


def theirs(model: onnx.ModelProto, inputs: Inputs) -> list[np.ndarray]:
    """ONNX Runtime's fused products of bytes saturate on some processors, so nothing is fused."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def distance(y: np.ndarray, wanted: np.ndarray) -> float:
    if (y.shape, y.dtype) != (wanted.shape, wanted.dtype):
        return np.inf
    y, wanted = y.astype(float), wanted.astype(float)
    return float(np.linalg.norm(y - wanted) / max(np.linalg.norm(wanted), 1e-30))


def error_of(y: np.ndarray, model: onnx.ModelProto, inputs: Inputs) -> float:
    return distance(y, theirs(model, inputs)[0])


def worst_node(program: str, path: Path, inputs: Inputs, folder: Path) -> float:
    """The greatest error of a node, if each takes ONNX Runtime's values of the nodes before it."""
    model = onnx.load(path)
    varying = set(inputs)
    for node in model.graph.node:
        if varying.intersection(node.input):
            varying.update(name for name in node.output if name)
    names = sorted(varying.difference(inputs))
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    wanted = dict(zip(names, theirs(model, inputs)))

    given = {f"their {name}": x for name, x in wanted.items() if x.size > 16}
    for node in model.graph.node:
        node.input[:] = [f"their {x}" if f"their {x}" in given else x for x in node.input]
    for name, x in given.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, x.shape))
    onnx.save(model, folder / "by_node.onnx")
    ours(program, folder / "by_node.onnx", inputs | given, "cpu", folder / "nodes")
    errors = {
        name: distance(np.load(folder / f"nodes/{i}.npy"), wanted[name])
        for i, name in enumerate(names)
    }
    print(f"the worst of {len(names)} values is {max(errors, key=errors.get)}")
    return max(errors.values())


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


def reply(program: str, path: Path, inputs: Inputs, question: str, folder: Path) -> str:
    """Ten greedy tokens of a language model, which gives its cache in the order that it takes."""
    from tokenizers import Tokenizer

    words = Tokenizer.from_file(str(path.with_name("tokenizer.json")))
    chat = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    fresh, said = words.encode(chat).ids, []
    length = len(fresh)
    names = [x.name for x in onnx.load(path, load_external_data=False).graph.input[2:]]
    cache = {name: inputs[name][:, :, :0] for name in names}
    while len(said) < 10:
        mask = np.ones((1, length + len(said)), np.int64)
        feed = {"input_ids": np.array([fresh]), "attention_mask": mask} | cache
        logits, _ = ours(program, path, feed, "cpu", folder)
        cache = {name: np.load(folder / f"{k + 1}.npy") for k, name in enumerate(names)}
        said += (fresh := [int(logits[0, -1].argmax())])
    return words.decode(said)


def passes(program: str, devices: list[str], name: str, model: Model, folder: Path) -> bool:
    path = model.fetch(folder)
    inputs = model.inputs(path)
    fine, wanted = True, DIGESTS.get(name, "") if model.is_pinned else None
    for device in devices:
        y, digest = ours(program, path, inputs, device, folder)
        wanted = digest if wanted is None else wanted
        is_right = digest == wanted and bool(np.isfinite(y).all())
        print(f"{name} on {device}: {digest}", "" if is_right else "WRONG", flush=True)
        fine &= is_right
    if model.answers:
        question, word = model.answers
        text = reply(program, path, inputs, question, folder)
        print(f"{name} says {text!r}", "" if word in text else "WRONG", flush=True)
        fine &= word in text
    if model.tolerance is None or importlib.util.find_spec("onnxruntime") is None:
        print(f"{name}: skipping the comparison with ONNX Runtime")
        return fine
    if model.by_node:
        errors = [worst_node(program, path, inputs, folder)]
    elif model.unstable_after:
        errors = errors_around(program, path, inputs, y, model.unstable_after, folder)
    else:
        errors = [error_of(y, onnx.load(path), inputs)]
    for error in errors:
        is_close = error < model.tolerance
        print(f"{name}: {error:.1e} from ONNX Runtime", "" if is_close else "WRONG", flush=True)
        fine &= is_close
    return fine


def main(program: str, devices: str, *names: str) -> int:
    models = MODELS | TOOL_MODELS
    results = []
    for pattern in names or ["*"]:
        for name in fnmatch.filter(models, pattern) or [pattern]:
            with tempfile.TemporaryDirectory() as folder:
                results.append(
                    passes(program, devices.split(","), name, models[name], Path(folder))
                )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
