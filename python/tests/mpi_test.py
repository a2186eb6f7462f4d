"""sb.mpi under mpiexec. Rank 1 uses OpenCL, and the others the CPU."""

import subprocess
import sys
from pathlib import Path

import pytest
from processes import PATIENCE

pytest.importorskip("mpi4py")


def output_on(ranks):
    program = [sys.executable, "-m", "mpi4py", Path(__file__).with_name("mpi_ranks.py")]
    done = subprocess.run(
        ["mpiexec", "-n", str(ranks), *program], capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_training_gives_the_same_weights_on_any_number_of_ranks():
    alone = output_on(1)
    assert alone.count(",") == 3
    assert [output_on(ranks) for ranks in (2, 3, 4)] == [alone] * 3
