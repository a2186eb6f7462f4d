"""Times a step of training with AdamW, in samebits and in eager PyTorch, in the same run.

Usage: training.py [PATTERN]

It takes an NVIDIA GPU if PyTorch has one, and otherwise this machine's cores and a small batch.
PATTERN picks among the rows JOB/WAY. The jobs are gpt2/full, gpt2/fixed16 and resnet18. The ways
are grad, and PyTorch's program under samebits.torch: unchanged, compiled, and beside a GPU on its
host. Those three must end at the same weights. Each row checks its first gradients and its last
loss against PyTorch's in float. On a GPU, TF32 meets fixed16.
"""

import functools
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import samebits as sb
import torch
from numpy.linalg import norm
from torch_modes import allow_tf32
from training_models import Job, Weights, gpt2, resnet18

RATE, DECAY, FIRST_BETA, SECOND_BETA, EPS = 1e-4, 0.01, 0.9, 0.999, 1e-8
WARM_STEPS, TIMED_STEPS = 2, 5
HAS_GPU = torch.cuda.is_available()


def timed(step: Callable[[], float]) -> tuple[float, float]:
    """The milliseconds of a step, which waits for its loss, and the last loss."""
    times = []
    for _ in range(WARM_STEPS + TIMED_STEPS):
        start = time.perf_counter()
        loss = step()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[WARM_STEPS:]), loss


def digest_of(weights: Iterable[Any]) -> str:
    return f"digest {sb.digest(np.array([sb.digest(x) for x in weights], np.uint64)):016x}"


def adamw_step(loss_of: Callable[..., Any]) -> Callable[..., Any]:
    def step(w: Weights, m: Weights, v: Weights, count: Any, inputs: Any, targets: Any) -> Any:
        loss, g = sb.value_and_grad(loss_of)(w, inputs, targets)
        count = count + 1
        rate, scale = RATE / (1 - FIRST_BETA**count), sb.rsqrt(1 - SECOND_BETA**count)
        m = {k: FIRST_BETA * m[k] + (1 - FIRST_BETA) * g[k] for k in w}
        v = {k: SECOND_BETA * v[k] + (1 - SECOND_BETA) * (g[k] * g[k]) for k in w}
        w = {k: w[k] * (1 - RATE * DECAY) - rate * m[k] / (sb.sqrt(v[k]) * scale + EPS) for k in w}
        return w, m, v, count, loss

    return step


def in_samebits(job: Job, on: sb.backend) -> tuple[float, float, Weights, str]:
    w = {k: on.upload(x) for k, x in job.weights.items()}
    m, v = ({k: on.upload(np.zeros_like(x)) for k, x in job.weights.items()} for _ in "mv")
    count, loss = on.upload(np.float32(0)), on.upload(np.float32(0))
    batch = on.upload(job.inputs), on.upload(job.targets)
    step = on.configure(adamw_step(job.ours))
    gradients: Weights = {}

    def run() -> float:
        step.run((w, m, v, count, loss), w, m, v, count, *batch)
        if not gradients:
            gradients.update({k: np.asarray(x / (1 - FIRST_BETA)) for k, x in m.items()})
        return float(loss)

    before = torch.cuda.mem_get_info()[0] if HAS_GPU else 0
    milliseconds, last = timed(run)
    state = 3 * sum(x.nbytes for x in w.values())
    memory = f"{(state + before - torch.cuda.mem_get_info()[0]) / 1e9:.1f} GB, " if HAS_GPU else ""
    return milliseconds, last, gradients, memory + digest_of(w.values())


def in_torch(
    job: Job, uses_tf32: bool, compiles: bool = False
) -> tuple[float, float, Weights, str]:
    """The program that knows nothing of samebits."""
    place = "cuda" if HAS_GPU else "cpu"
    allow_tf32(uses_tf32)
    w = {k: torch.tensor(x, device=place, requires_grad=True) for k, x in job.weights.items()}
    batch = torch.tensor(job.inputs, device=place), torch.tensor(job.targets, device=place)
    optimizer = torch.optim.AdamW(w.values(), RATE, (FIRST_BETA, SECOND_BETA), EPS, DECAY)
    loss_of = torch.compile(job.theirs, backend="samebits") if compiles else job.theirs
    gradients: Weights = {}

    def run() -> float:
        optimizer.zero_grad()
        loss = loss_of(w, *batch)
        loss.backward()
        if not gradients:
            gradients.update({k: x.grad.cpu().numpy().copy() for k, x in w.items()})
        optimizer.step()
        return loss.item()

    milliseconds, last = timed(run)
    if not torch.cuda.is_available():
        return milliseconds, last, gradients, digest_of(x.detach().numpy() for x in w.values())
    torch.cuda.reset_peak_memory_stats()  # cuDNN's trials took more.
    run()
    return milliseconds, last, gradients, f"{torch.cuda.max_memory_allocated() / 1e9:.1f} GB"


def unchanged(job: Job, on: sb.backend, **options: bool) -> tuple[float, float, Weights, str]:
    with sb.torch.enabled(on):
        return in_torch(job, **options)


def main() -> None:
    tokens = (8, 1024) if HAS_GPU else (2, 256)
    jobs: dict[str, Callable[[], Job]] = {
        "gpt2/full": lambda: gpt2(*tokens, "full"),
        "gpt2/fixed16": lambda: gpt2(*tokens, "fixed16"),
        "resnet18": lambda: resnet18(64 if HAS_GPU else 8),
    }
    for name, make in jobs.items():
        is_rounded = name.endswith("fixed16")
        ways: dict[str, Callable[..., Any]] = {
            f"{name}/grad": in_samebits,
            f"{name}/unchanged": functools.partial(unchanged, uses_tf32=is_rounded),
            f"{name}/compiled": functools.partial(unchanged, uses_tf32=is_rounded, compiles=True),
        }
        if HAS_GPU:
            ways[f"{name}/host"] = lambda job, _: unchanged(job, sb.cpu(), uses_tf32=is_rounded)
        rows = [row for row in ways if re.search(sys.argv[1] if sys.argv[1:] else "", row)]
        if not rows:
            continue
        job = make()
        theirs, wanted_loss, wanted, their_note = in_torch(job, False)
        if is_rounded and HAS_GPU:
            theirs, _, _, their_note = in_torch(job, True)
        torch.cuda.empty_cache()
        digests = set()
        for row in rows:
            ours, loss, found, note = ways[row](job, sb.opencl() if HAS_GPU else sb.cpu())
            error = np.max([norm(found[k] - g) / norm(g) for k, g in wanted.items()])
            print(
                f"{row}: {ours:.1f} ms ({note}); PyTorch {theirs:.1f} ms ({their_note}); "
                f"{100 * theirs / ours:.0f}%; gradients within {error:.1e}; "
                f"loss {loss:.4f} beside {wanted_loss:.4f}",
                flush=True,
            )
            if error > 0.05 or abs(loss - wanted_loss) > 0.01 * wanted_loss:
                sys.exit(f"{row}: the results are not PyTorch's")
            digests |= set() if row.endswith("grad") else {note}
            if len(digests) > 1:
                sys.exit(f"{row}: the weights are not those of the rows before")


if __name__ == "__main__":
    main()
