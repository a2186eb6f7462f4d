"""Reads the command line, and turns errors into messages."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from .. import _core
from .._errors import error
from . import chat, check, serve, verify

_COMMANDS = {"chat": chat, "serve": serve, "verify": verify}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="samebits",
        description="Runs language models with the same bits on every machine, and checks devices.",
    )
    parser.add_argument("--version", action="version", version=f"samebits {_core.version}")
    words = parser.add_subparsers(dest="command", required=True)
    for word, command in _COMMANDS.items():
        summary = command.__doc__
        command.add_arguments(words.add_parser(word, help=summary, description=summary))
    words.add_parser("check", help=check.__doc__)
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] == "check":
        return check.run(arguments[1:])
    given = parser.parse_args(arguments)
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        return _COMMANDS[given.command].run(given)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # Python would complain of it again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (error, OSError, MemoryError) as fault:
        print(f"samebits: {fault}", file=sys.stderr)
        return 2
