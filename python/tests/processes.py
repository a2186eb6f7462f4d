"""Programs that run in a Python of their own."""

import os
import subprocess
import sys
import textwrap

PRELUDE = "import os, sys, threading, time\nimport numpy as np\nimport samebits as sb\n"
PATIENCE = 120  # Seconds. On a CPU, each endless call of the tests would take longer.


def command(program):
    return [sys.executable, "-u", "-c", PRELUDE + textwrap.dedent(program)]


def output_of(program, **variables):
    """A variable of None is unset."""
    environment = {k: str(v) for k, v in {**os.environ, **variables}.items() if v is not None}
    done = subprocess.run(
        command(program), env=environment, capture_output=True, text=True, timeout=PATIENCE
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def growth_of(setup, work):
    """The bytes by which `work` raises the peak of a process's memory."""
    peak = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) * 1024"
    steps = setup, f"before = {peak}", work, f"print({peak} - before)"
    return int(output_of("\n".join(map(textwrap.dedent, steps))))
