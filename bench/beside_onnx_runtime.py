"""Times public models on sb.cpu beside ONNX Runtime, in one process and on the same cores.

Usage: beside_onnx_runtime.py FOLDER [PATTERN]

Models are downloaded or exported into FOLDER. The rows warm/THREADS/MODEL repeat one shape. The
rows lengths/THREADS/MODEL meet each length once, and so do the rows tools/THREADS/MODEL, whose
files ONNX Runtime's tools write. PATTERN picks among them. Each result is first compared with ONNX
Runtime's. FOLDER also gets a chart of each kind of row.
"""

import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import public_models as models
import samebits as sb
from chart import Groups, draw
from seeded_models import Inputs, Model
from tool_models import TOOL_MODELS
from verdicts import verdict


def sessions(path: Path, threads: int) -> tuple[Any, Any]:
    """Ours and theirs. Theirs must not go on spinning while ours has its turn."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    ours = sb.onnx.InferenceSession(path, backend=sb.cpu(threads=threads))
    return ours, onnxruntime.InferenceSession(path, options)


def require_close(name: str, ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> None:
    error = np.linalg.norm(ours - theirs) / max(float(np.linalg.norm(theirs)), 1e-3)
    if not error < tolerance:
        sys.exit(f"{name}: the relative error is {error}")


def timed(session: Any, inputs: Inputs) -> tuple[float, list[np.ndarray]]:
    start = time.perf_counter()
    outputs = session.run(None, inputs)
    return time.perf_counter() - start, outputs


def warm_seconds(session: Any, inputs: Inputs) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.1:
        times.append(timed(session, inputs)[0])
    return statistics.median(times)


def report(row: str, ours: float, theirs: float, target: int, more: str = "") -> float:
    share = 100 * theirs / ours
    times = f"{1e3 * ours:9.3f} ms; ONNX Runtime {1e3 * theirs:.3f}"
    print(f"{row:38}{times}; {verdict(share, target)}{more}", flush=True)
    return share


def warm(row: str, model: models.Model, folder: Path, threads: int, target: int = 70) -> float:
    """Shared machines change speed, so the sides take turns, and the median ratio counts."""
    both = sessions(model.fetch(folder), threads)
    first, wanted = (session.run(None, model.inputs)[0] for session in both)
    require_close(row, first, wanted, model.tolerance)
    turns = [[warm_seconds(session, model.inputs) for session in both] for _ in range(7)]
    ours, theirs = sorted(turns, key=lambda turn: turn[1] / turn[0])[len(turns) // 2]
    return report(row, ours, theirs, target)


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def sentences(session: Any) -> Iterator[tuple[float, np.ndarray]]:
    for length in np.random.default_rng(0).permutation(np.arange(8, 130)):
        seconds, outputs = timed(session, models.sentence(length))
        yield seconds, outputs[0]


def tokens(session: Any) -> Iterator[tuple[float, np.ndarray]]:
    """A prompt of 16 tokens, and then 201 more, one by one."""
    caches = [x for x in session.get_inputs() if x.name.startswith("past")]
    names = {x.name for x in session.get_inputs()}
    past = [np.zeros((1, x.shape[1], 0, 64), np.float32) for x in caches]
    text = models.sentence(217)["input_ids"]
    for stop in range(16, text.size + 1):
        start = past[0].shape[2]
        inputs = {
            "input_ids": text[:, start:stop],
            "attention_mask": np.ones((1, stop), np.int64),
            "position_ids": np.arange(start, stop)[None],
        }
        inputs |= dict(zip((x.name for x in caches), past))
        seconds, (logits, *past) = timed(session, {name: inputs[name] for name in names})
        yield seconds, logits


def lines(session: Any) -> Iterator[tuple[float, np.ndarray]]:
    for length in np.random.default_rng(0).permutation(np.arange(8, 130)):
        seconds, outputs = timed(session, {"x": models.uniform(length, 1, 128)})
        yield seconds, outputs[0]


def pictures(session: Any) -> Iterator[tuple[float, np.ndarray]]:
    """36 sizes, from 256 to 416 pixels a side."""
    for size in np.random.default_rng(0).permutation(36):
        image = models.uniform(1, 3, 256 + 32 * (size // 6), 256 + 32 * (size % 6))
        seconds, outputs = timed(session, {"images": image})
        yield seconds, outputs[0]


def lengths(row: str, path: Path, threads: int, calls: Callable, tolerance: float) -> float:
    """The mean of all calls but the first two, which lay out the weights and take their memory."""
    seconds, first, grown = [], [], []
    for session in sessions(path, threads):
        series = calls(session)
        first.append(next(series)[1])
        next(series)
        before = resident_bytes()
        seconds.append(statistics.mean(taken for taken, _ in series))
        grown.append(resident_bytes() - before)
    require_close(row, first[0], first[1], tolerance)
    return report(row, seconds[0], seconds[1], 80, f"; {grown[0] / 1e6:.0f} MB more")


def of_tools(row: str, name: str, model: Model, folder: Path, threads: int) -> float:
    """A classifier takes one size alone. test/onnx/real_models.py judges what rounds to bytes."""
    path = folder / name / "model.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        model.fetch(path.parent).rename(path)
    tolerance = 0.6 if model.by_node or "qdq" in name else 1e-2
    series = {"minilm": sentences, "smollm2": tokens, "lstm": lines, "yolo": pictures}
    if calls := series.get(name.partition("_")[0]):
        return lengths(row, path, threads, calls, tolerance)
    fixed = models.Model(lambda _: path, model.inputs(path), tolerance)
    return warm(row, fixed, folder, threads, 80)


CHANGING = {
    "minilm": (models.minilm, sentences, 1e-3),
    "minilm-int8": (models.minilm_int8, sentences, models.QUANTIZED),
    "smollm2": (models.smollm2, tokens, 1e-3),
    "smollm2-int8": (models.smollm2_int8, tokens, 2 * models.QUANTIZED),
}


def main(folder: Path, pattern: str = "") -> None:
    kinds: dict[str, tuple[Any, Callable[[str, str, Any, int], float]]] = {
        "warm": (models.TEN, lambda row, _, model, threads: warm(row, model, folder, threads)),
        "lengths": (
            CHANGING,
            lambda row, _, x, threads: lengths(row, x[0](folder), threads, *x[1:]),
        ),
        "tools": (
            TOOL_MODELS,
            lambda row, name, x, threads: of_tools(row, name, x, folder, threads),
        ),
    }
    for kind, (table, measure) in kinds.items():
        groups: Groups = {}
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            label = f"{threads} thread{'s' * (threads > 1)}"
            for name, model in table.items():
                if re.search(pattern, row := f"{kind}/{threads}/{name}"):
                    groups.setdefault(name, {})[label] = measure(row, name, model, threads)
            shares = [bars[label] for bars in groups.values() if label in bars]
            if kind == "warm" and len(shares) == len(table):
                print(f"{'The geometric mean':38}{verdict(statistics.geometric_mean(shares), 100)}")
        if groups:
            chart = draw("Speed on sb::cpu as a share of ONNX Runtime's", groups)
            (folder / f"onnx_{kind}.svg").write_text(chart)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
