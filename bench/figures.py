"""Draws the charts of docs/performance.md from the results.json of compare.py.

Usage: figures.py RESULTS_FILE OUTPUT_FOLDER
"""

import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from chart import draw

Row = dict[str, Any]
Rows = dict[str, Row]
Bars = Callable[[str, Rows], dict[str, float]]


def own_share(name: str, rows: Rows) -> dict[str, float]:
    return {"samebits": rows[name]["share"]}


def beside_peers(name: str, rows: Rows) -> dict[str, float]:
    peers = {peer["peer"]: peer["share"] for peer in rows[name]["peers"]}
    return {"samebits": rows[name]["share"], **peers} if peers and "PyTorch" not in peers else {}


def both_beside_peers(name: str, rows: Rows) -> dict[str, float]:
    """All are shares of the same copy."""
    row, on_cpu = rows[name], rows.get(f"cpu/{name}", {})
    ours = {"sb::cpu": row["share"] * row["us"] / on_cpu["us"]} if "us" in on_cpu else {}
    peers = {peer["peer"]: peer["share"] for peer in row["peers"]}
    return {**ours, "PoCL": row["share"], **peers} if peers else {}


def share_of_peer(name: str, rows: Rows) -> dict[str, float]:
    return {"samebits": 100 * peer["us"] / rows[name]["us"] for peer in rows[name]["peers"][:1]}


def on_both_backends(name: str, rows: Rows) -> dict[str, float]:
    ways = {"sb::cpu": f"cpu/{name}", "PoCL": name, "sb::cpu, frozen": f"cpu/{name}/frozen"}
    found = {way: rows[row]["share"] for way, row in ways.items() if "share" in rows.get(row, {})}
    return found if "sb::cpu" in found else {}


ROUTINES = "take|cumsum|scatter|bincount|sort|top_k|resize|fft|random"

# A file, what its bars are shares of, the pattern of its rows, and each row's bars.
ON_A_GPU: list[tuple[str, str, str, Bars]] = [
    ("operators", "a copy", "(?!job/|matmul|conv|depthwise|attention)", beside_peers),
    ("products", "the vendor's", "(?!matmul/fixed16)(matmul|conv|depthwise|atten)", share_of_peer),
    ("fixed16", "cuBLAS's in TF32", "matmul/fixed16/", share_of_peer),
    ("elementary", "a copy", "(elementary|double)/[a-z0-9]+$", own_share),
    ("routines", "PyTorch's", f"({ROUTINES})/", share_of_peer),
    ("flushing", "a copy, or a product's usual speed", "flushing/", own_share),
]
ON_A_CPU: list[tuple[str, str, str, Bars]] = [
    ("cpu_operators", "a copy", "(?!matmul|conv)", both_beside_peers),
    ("cpu_matmul", "OpenBLAS's, or oneDNN's for int8", "matmul/(?!fixed16)", on_both_backends),
    ("cpu_conv", "oneDNN's", "conv/", on_both_backends),
    ("camera", "OpenCV's", "camera/", on_both_backends),
]


def write_charts(folder: Path, device: str, rows: Rows) -> None:
    is_gpu = "NVIDIA" in device
    timed = [name for name, row in rows.items() if "share" in row and not name.startswith("cpu/")]
    for file, baseline, pattern, bars_of in ON_A_GPU if is_gpu else ON_A_CPU:
        groups = {name: bars_of(name, rows) for name in timed if re.match(pattern, name)}
        if names := [name for name, bars in groups.items() if bars]:
            shared = re.sub("[^/]*$", "", os.path.commonprefix(names))
            title = f"Speed as a share of {baseline}, on {device if is_gpu else 'the CPU'}"
            chart = draw(title, {name.removeprefix(shared): groups[name] for name in names})
            (folder / f"{file}.svg").write_text(chart)


if __name__ == "__main__":
    write_charts(Path(sys.argv[2]), **json.loads(Path(sys.argv[1]).read_text()))
