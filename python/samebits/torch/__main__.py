"""Runs a PyTorch program with the same bits on every machine."""

from __future__ import annotations

import argparse
import os
import runpy
import sys

from .._errors import error
from . import _enable_for_good


def main() -> None:
    parser = argparse.ArgumentParser("python -m samebits.torch", description=__doc__)
    parser.add_argument(
        "--device",
        metavar="NAME",
        help='"cpu", or a part of the name of an OpenCL device; by default, the best',
    )
    parser.add_argument("-m", action="store_true", help="the program is a module, as for python")
    parser.add_argument("program", help="the script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="its own arguments")
    options = parser.parse_args()
    program = options.program

    if options.m and program in ("torch.distributed.run", "torch.distributed.launch"):
        parser.error("the launcher goes first: torchrun OPTIONS -m samebits.torch script.py")
    if not options.m and not os.path.exists(program):
        parser.error(f"there is no file {program}")
    try:
        _enable_for_good(options.device)
    except error as fault:
        parser.error(str(fault))

    # argparse drops a "--" that follows the program.
    count = len(options.arguments)
    count += sys.argv[-count - 2 :][:2] == [program, "--"]
    sys.argv = [program, *sys.argv[len(sys.argv) - count :]]
    if options.m:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(program))
        runpy.run_path(program, run_name="__main__")


if __name__ == "__main__":
    main()
