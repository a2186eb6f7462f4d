"""What each rank does for mpi_test.py. Rank 0 prints the digest of a short training run."""

import numpy as np
import pytest
import samebits as sb
from bits import assert_same, floats
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
ON = sb.opencl() if WORLD.rank == 1 else sb.cpu()


def own_part(count):
    return slice(count * WORLD.rank // WORLD.size, count * (WORLD.rank + 1) // WORLD.size)


def check_operators():
    for whole in (
        floats(7, 3),
        floats(3, 5000),
        (floats(9, 2) * 99).astype(np.int16),
        floats(5).astype(sb.half),
    ):
        local = ON.upload(whole[own_part(len(whole))])
        assert_same(sb.mpi.sum(ON, local, 0, WORLD), sb.sum(whole, 0))
        assert_same(sb.mpi.mean(ON, local, 0, WORLD, keepdims=True), sb.mean(whole, 0, True))
    a, b, runs = floats(4, 1300), floats(1300, 3), own_part(3)
    terms = slice(512 * runs.start, 512 * runs.stop)
    assert_same(sb.mpi.matmul(ON, a[:, terms], b[terms], WORLD), sb.matmul(a, b))
    a, b = (a * 30).astype(np.int8), (b * 30).astype(np.int8)
    assert_same(sb.mpi.matmul(ON, a[:, terms], b[terms], WORLD, np.int32), a.astype(np.int32) @ b)


def check_errors():
    with pytest.raises(sb.error, match="needs an Intracomm"):
        sb.mpi.sum(ON, floats(2), 0, None)
    with pytest.raises(sb.error, match="on rank 0: .*axis 3"):
        sb.mpi.sum(ON, floats(2), 0 if WORLD.rank else 3, WORLD)
    if WORLD.size > 1:
        with pytest.raises(sb.error, match="the ranks disagree"):
            sb.mpi.sum(ON, floats(2, 1 + WORLD.rank), 0, WORLD)


def trained(micro_batches):
    """With 3 micro-batches and 4 ranks, one rank has none."""
    w = {"up": ON.upload(floats(6, 900)), "down": ON.upload(floats(900) / 30)}
    gradient = ON.configure(
        sb.grad(lambda w, x: ((sb.tanh(x @ w["up"]) @ w["down"] - x[:, 0]) ** 2).mean())
    )
    for step in range(3):
        own = [
            gradient(w, floats(5, 6, seed=9 * step + i))
            for i in range(micro_batches)[own_part(micro_batches)]
        ]
        local = {k: sb.stack([g[k] for g in own]) if own else x[None][:0] for k, x in w.items()}
        total = sb.mpi.sum(ON, local, 0, WORLD)
        w = {k: ON.eval(x - 0.001 * total[k]) for k, x in w.items()}
    return [sb.digest(x) for x in w.values()]


if __name__ == "__main__":
    check_operators()
    check_errors()
    digests = WORLD.allgather(trained(3) + trained(7))
    assert all(of_rank == digests[0] for of_rank in digests)
    if WORLD.rank == 0:
        print(digests[0])
