"""Times the installed Python package: a planned call beside C++'s, and a token of distilgpt2.

Usage: python_package.py PLANNED_CALLS_PROGRAM

The model is that of python/examples/gpt2.py, with seeded weights. On an NVIDIA GPU, PyTorch and
transformers run it too, if they are installed.
"""

import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import samebits as sb
from gpt2 import Decoder, Gpt2, seeded_weights

ROUNDS = 5
CALLS = 1000
POSITIONS = [(0, 128), (512, 1024)]


def difference(a: sb.operand, b: sb.operand) -> sb.expr:
    return a - b


def sum_and_product(total: sb.operand, *xs: sb.operand) -> tuple[sb.operand, sb.operand]:
    product = total
    for x in xs:
        total, product = total + x, product * x
    return total, product


def microseconds_of_a_call(on: sb.backend, f: Callable[..., Any], count: int) -> float:
    planned, xs = on.configure(f), [on.eval(sb.arange(256, np.float32))] * count
    if not np.array_equal(planned(*xs), f(*[np.asarray(x) for x in xs])):
        sys.exit(f"{f.__name__} is wrong on {on}")

    def calls() -> None:
        for _ in range(CALLS):
            planned(*xs)
        on.finish()

    return 1e6 * min(timeit.repeat(calls, number=1, repeat=20)) / CALLS


def compare_calls(program: str, device: sb.opencl) -> None:
    """The two languages take turns, and each figure is the least of the rounds."""
    environment = {**os.environ, "SAMEBITS_DEVICE": device.device}
    print("| A planned call | C++, us | Python, us | More, us |\n|---|---|---|---|")
    for kind, on in ("cpu", sb.cpu(threads=1)), ("opencl", device):
        for f, count in (difference, 2), (sum_and_product, 8):
            command = [program, f"--benchmark_filter={kind}/{count}", "--benchmark_format=json"]
            command += ["--benchmark_repetitions=20"]
            rounds = []
            for _ in range(ROUNDS):
                rows = json.loads(subprocess.check_output(command, env=environment))["benchmarks"]
                least = min(row["real_time"] for row in rows if row["run_type"] == "iteration")
                rounds.append((least / 1000, microseconds_of_a_call(on, f, count)))
            cpp, python = np.min(rounds, axis=0)
            print(f"| {on}, {count} inputs | {cpp:.1f} | {python:.1f} | {python - cpp:.1f} |")


def timed_tokens(
    feed: Callable[[np.ndarray], object], tokens: np.ndarray
) -> tuple[str, np.ndarray]:
    """A token comes from the host, and its logits go back there, before the next one starts."""
    seconds, logits = [], []
    for token in tokens:
        start = time.perf_counter()
        row = np.asarray(feed(token[None]))
        seconds.append(time.perf_counter() - start)
        logits.append(row.ravel().copy())
    medians = (1e6 * statistics.median(seconds[first:stop]) for first, stop in POSITIONS)
    return " | ".join(f"{us:.0f}" for us in medians), np.stack(logits)


def pytorch_row(weights: dict[str, np.ndarray], tokens: np.ndarray, ours: np.ndarray) -> str:
    import torch
    import transformers

    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6)).eval()
    model.transformer.load_state_dict({name: torch.from_numpy(x) for name, x in weights.items()})
    model.cuda()
    cache = None

    def feed(token: np.ndarray) -> object:
        nonlocal cache
        out = model(torch.from_numpy(token[None]).cuda(), past_key_values=cache, use_cache=True)
        cache = out.past_key_values
        return out.logits.cpu()

    with torch.inference_mode():
        whole = model(torch.from_numpy(tokens[None]).cuda()).logits[0].cpu().numpy()
        times, logits = timed_tokens(feed, tokens)
    if not np.linalg.norm(logits - ours) < 1e-4 * np.linalg.norm(ours):
        sys.exit("PyTorch's logits are not within rounding of ours")
    return f"| PyTorch {torch.__version__}, eager | {times} | {np.mean(logits != whole):.0%} |"


def time_tokens(device: sb.opencl) -> None:
    weights = seeded_weights()
    tokens = np.asarray(sb.random_bits(1024, 0) % 50257).astype(np.int64)
    whole = np.asarray(Gpt2(sb.cpu(), weights).logits(tokens[None]))[0]
    spans = " | ".join(f"At {first} to {stop - 1}, us" for first, stop in POSITIONS)
    print(f"\n| A token of distilgpt2 | {spans} | Unlike the whole sequence |\n|---|---|---|---|")
    for on in device, sb.cpu():
        times, logits = timed_tokens(Decoder(Gpt2(on, weights)).feed, tokens)
        print(f"| {on} | {times} | {np.mean(logits != whole):.0%} |", flush=True)
        if logits.tobytes() != whole.tobytes():
            sys.exit(f"the logits on {on} are not those of the whole sequence on the host")
    if "NVIDIA" in device.device and all(map(importlib.util.find_spec, ["torch", "transformers"])):
        print(pytorch_row(weights, tokens, whole))
    else:
        print("\nPyTorch is skipped: it needs an NVIDIA GPU, torch and transformers.")


if __name__ == "__main__":
    best = sb.opencl()
    compare_calls(sys.argv[1], best)
    time_tokens(best)
