"""Runs samebits-bench and the peers, prints a table, and writes results.json and charts.

Usage: compare.py BENCH_PROGRAM OUTPUT_FOLDER [BENCHMARK_ARGUMENT...]
"""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from figures import Row, write_charts

TIMED = "--benchmark_filter=^(device|cpu|reference|planner|runtime|peer)/"
COUNTERS = ("us", "GB/s", "share", "target", "operations", "differ", "peer_target", "rate_target")


def output_of(command: list[str]) -> str:
    # Unpinned, two of PoCL's threads often share a core.
    environment = {"OPENCV_OPENCL_DEVICE": ":CPU:", "POCL_AFFINITY": "1", **os.environ}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True).stdout


def gpu_peers(device: str, rows: list[str]) -> list[Row]:
    if "NVIDIA" not in device or importlib.util.find_spec("torch") is None:
        print("skipping PyTorch and cuDNN: they need torch and an NVIDIA GPU", file=sys.stderr)
        return []
    script = Path(__file__).with_name("gpu_peers.py")
    lines = output_of([sys.executable, "-B", str(script), *rows]).splitlines()
    return list(map(json.loads, lines))


def collect(report: dict[str, Any]) -> dict[str, Row]:
    """Our rows by name, each with its peers. A peer's share is of the same copy as ours."""
    rows: dict[str, Row] = {}
    peers = []
    for result in report["benchmarks"]:
        name = result["name"].partition("/iterations")[0].removeprefix("device/")
        if "error_message" in result:
            rows[name] = {"error": result["error_message"]}
        elif name.startswith("peer/"):
            _, peer, row = name.split("/", 2)
            peers.append({"row": row, "peer": peer, "us": result["us"]})
        elif "share" in result:
            rows[name] = {key: result[key] for key in COUNTERS if key in result}
            rows[name]["peers"] = []
    for peer in peers + gpu_peers(report["context"]["device"], list(rows)):
        name = peer.pop("row")
        for ours in rows.get(name, {}), rows.get(f"cpu/{name}", {}):
            if "us" in ours:
                ours["peers"].append({**peer, "share": ours["share"] * ours["us"] / peer["us"]})
    return rows


def verdict(row: Row) -> str:
    """Most targets are shares of the row's baseline. Some are of a peer, and some are rates."""
    figure, target, unit = row["share"], row["target"], "%"
    if "peer_target" in row:
        if not row["peers"]:
            return "no peer"
        figure, target = 100 * row["peers"][0]["us"] / row["us"], row["peer_target"]
        unit = f"% of {row['peers'][0]['peer']}"
    elif "rate_target" in row:
        figure, target, unit = row["operations"] / row["us"] / 1e6, row["rate_target"], " TFLOP/s"
    if not target:
        return ""
    met = "met" if round(figure) >= target else "MISSED"
    return f"{target:.0f}{unit} {met}" + ("" if unit == "%" else f" ({figure:.1f})")


def describe(name: str, row: Row) -> str:
    if "error" in row:
        return f"{name:52} FAILED: {row['error']}"
    notes = [verdict(row)]
    if "operations" in row:
        notes.append(f"{row['operations'] / row['us'] / 1e3:,.0f} GFLOP/s")
    if "differ" in row:
        notes.append(f"{row['differ']:.0f}% of the baseline's outputs differ from ours")
    figures = f"{row['us']:10.1f} {row['GB/s']:7.1f} {row['share']:5.0f}%"
    lines = [f"{name:52} {figures}  {'; '.join(filter(None, notes))}"]
    for peer in row["peers"]:
        differ = f"{peer['differ']:.3g}% differ from its CPU's" if "differ" in peer else ""
        lines.append(f"  {peer['peer']:50} {peer['us']:10.1f} {peer['share']:13.0f}%  {differ}")
    return "\n".join(lines)


def main(program: str, folder: str, *arguments: str) -> int:
    report = json.loads(output_of([program, "--benchmark_format=json", TIMED, *arguments]))
    device = report["context"]["device"]
    rows = collect(report)
    print(f"{device:52} {'us':>10} {'GB/s':>7}  share  target")
    print("\n".join(describe(name, row) for name, row in rows.items()))
    out = Path(folder)
    (out / "results.json").write_text(json.dumps({"device": device, "rows": rows}, indent=1))
    write_charts(out, device, rows)
    print(f"wrote results.json and the charts in {out}")
    return int(any("error" in row for row in rows.values()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
