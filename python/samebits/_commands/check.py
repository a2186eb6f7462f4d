"""Check the CPU and each OpenCL device, and print a report to go with a bug report."""

from __future__ import annotations

import signal
from collections.abc import Sequence

from .. import _core


def run(arguments: Sequence[str]) -> int:
    """This is the program samebits-check, which reads its own options."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A driver that hangs is one thing that it finds.
    return _core.check(list(arguments))
