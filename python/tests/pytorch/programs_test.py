"""Real programs, unchanged. They download 600 MB of models."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

PROGRAMS = Path(__file__).parent / "programs"
OURS = "-m", "samebits.torch", "--device"

#: Each program, and the package that it needs.
NEEDS = {
    "digits": "torch",
    "generating": "transformers",
    "trainer": "accelerate",
    "sentences": "sentence_transformers",
    "speech": "transformers",
    "images": "timm",
    "codec": "compressai",
}


def run(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def hash_of(*arguments, **variables):
    done = run(*arguments, **variables)
    assert done.returncode == 0, done.stderr
    return re.search(r"^hash (\w+)$", done.stdout, re.M)[1]


@pytest.mark.parametrize("name", NEEDS)
def test_one_hash_and_pytorch_s_results(name, device, tmp_path):
    if not importlib.util.find_spec(NEEDS[name]):
        pytest.skip(f"it needs {NEEDS[name]}")
    program, ours, theirs = PROGRAMS / f"{name}.py", tmp_path / "ours", tmp_path / "theirs"
    # The first run of the codec compresses, and the others decompress its archive.
    arguments = program, ours, tmp_path / "archive"
    settings = [("cpu", "default", "1"), (device.device, "avx2", "2")]
    if torch.backends.cpu.get_cpu_capability() == "AVX512":
        settings += [("cpu", "avx512", "3")]
    hashes = {
        hash_of(*OURS, on, *arguments, ATEN_CPU_CAPABILITY=vectors, OMP_NUM_THREADS=threads)
        for on, vectors, threads in settings
    }
    assert len(hashes) == 1

    assert hash_of(program, theirs, tmp_path / "their archive") not in hashes
    for found, wanted in zip(torch.load(ours), torch.load(theirs), strict=True):
        bound = 1e-4 * float(wanted.abs().max()) * wanted.is_floating_point()
        torch.testing.assert_close(found, wanted, rtol=0, atol=bound)


def test_ranks_add_in_one_order_on_any_backend_and_with_any_buckets(device, tmp_path):
    launcher = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    hashes = {
        hash_of(
            *launcher, "--nproc-per-node=3", *OURS, on, PROGRAMS / "ranks.py", tmp_path / "x", size
        )
        for on, size in (("cpu", 25), (device.device, 0.001))
    }
    assert len(hashes) == 1


def test_a_script_is_run_as_python_runs_it(tmp_path):
    (tmp_path / "beside.py").write_text("STATUS = 3")
    script = tmp_path / "script.py"
    script.write_text("import sys, beside; print(__name__, sys.argv[1:]); sys.exit(beside.STATUS)")
    done = run(*OURS, "cpu", script, "--", "--device", "-m")
    assert (done.returncode, done.stdout) == (3, "__main__ ['--', '--device', '-m']\n")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["cpu", "absent.py"], "there is no file absent.py"),
        (["abacus", __file__], "abacus"),
        (["cpu", "-m", "torch.distributed.run"], "the launcher goes first"),
    ],
)
def test_bad_commands(arguments, message):
    done = run(*OURS, *arguments)
    assert done.returncode == 2 and message in done.stderr
