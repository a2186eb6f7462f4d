"""The rule for each of ATen's operators. docs/pytorch-operators.md has their formulas."""

# ruff: noqa: F401

from . import (
    activations, alignment, arithmetic, attention, copies, detection, encodings, histograms,
    indexing, linalg, losses, norms, optimizers, pooling, products, quantiles, random, reductions,
    resampling, selections, signals, special,
)  # fmt: skip
from .table import RULES

__all__ = ["RULES"]
