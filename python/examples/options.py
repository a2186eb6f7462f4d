"""The option that the examples share."""

import argparse

import samebits as sb


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        help="cpu, oracle, or a part of an OpenCL device's name; by default a GPU, or else cpu",
    )


def backend_named(name: str | None) -> sb.backend:
    if name is None:
        return sb.best_backend()
    return sb.cpu() if name == "cpu" else sb.oracle() if name == "oracle" else sb.opencl(name)
