"""What the cases of random_cases.py are made of."""

from dataclasses import dataclass, field

import numpy as np

rng = np.random.default_rng()


@dataclass
class Case:
    operator: str
    opset: int
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: int = 1
    compared: int | None = None  # so many of the first outputs, if the others are unspecified
    is_dequantized: bool = False  # afterwards, with the same scale, zero point and axis
    by_reference: bool = False  # The onnx package judges it, and not ONNX Runtime.


def pick(*choices):
    return choices[rng.integers(len(choices))]


def number(low, high):
    return int(rng.integers(low, high + 1))


def numbers(count, low, high):
    return [number(low, high) for _ in range(count)]


def floats(*shape):
    """Eighths, so that sums are exact and ties are common."""
    return (rng.integers(-16, 17, shape) / 8).astype(np.float32)


def scales(*shape):
    return np.exp2(rng.integers(-3, 1, shape)).astype(np.float32)


def octets(dtype, *shape):
    """Half of the range, in which ONNX Runtime's pairs of products do not saturate."""
    low = -64 if dtype == np.int8 else 0
    return rng.integers(low, low + 128, shape).astype(dtype)


def ints(values):
    return np.array(values, np.int64)


def maybe(x):
    return pick(x, None)


def padding(rank, most):
    automatic = {"auto_pad": pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    return pick(automatic, {"pads": numbers(2 * rank, 0, most)})


def convolution():
    rank, groups = number(1, 3), number(1, 3)
    attributes = {"group": groups, "strides": numbers(rank, 1, 3), **padding(rank, 2)}
    if "pads" in attributes:
        attributes["dilations"] = numbers(rank, 1, 2)
    channels, filters, taps = number(1, 3), groups * number(1, 3), numbers(rank, 1, 3)
    return (2, groups * channels, *numbers(rank, 5, 8)), (filters, channels, *taps), attributes
