"""PyTorch's own samples of its operators, forward and backward, against its own results."""

import re

import opinfo
import pytest
import samebits as sb
import torch

pytestmark = pytest.mark.filterwarnings("ignore")

DTYPES = "float32 float64 bfloat16 float16 int64 uint8 bool".split()

#: The operators that pass, for each of those dtypes, in the oldest and the newest release.
COUNTS = {
    "2.6": [627, 625, 515, 510, 429, 419, 314],
    "2.16": [632, 630, 521, 516, 430, 421, 316],
}

#: Why the rest do not: the dtypes, and the names. These are refused.
REFUSED = {
    "sparse tensors": (".*", r".*sparse.*"),
    "complex numbers of two halves": (".*", "chalf|view_as_complex|complex|polar"),
    "rare factorizations": (".*", r"linalg\.(eig(vals)?|ldl_.*|polar|matrix_sqrth)"),
    "rare special functions": (".*", r"special\.(zeta|airy_ai|.*bessel_[jyk].|.*polynomial_.*)"),
    "other rare operators": (".*", r"hash_tensor|_segment_reduce.*|.*inter-area"),
}

#: And these give another answer.
DIFFERENT = {
    "PyTorch leaves the order of ties open, and ours is stable": (
        "b?float16|u?int.*|bool",
        "(arg|m)?sort|topk|kthvalue|mode",
    ),
    "it saves other things for its backward operator": (".*", ".*flash_attention_for_cpu"),
    "it saves statistics in float, as on CUDA": (
        "b?float16",
        "_?native_.*norm.*|_batch_norm_with.*",
    ),
    "PyTorch takes steps in 16 bits": ("b?float16", "histc|.*grid_sample.*|div.trunc.*|matrix_exp"),
    "PyTorch gives NaN if the quotient overflows": ("bfloat16", "fmod|remainder"),
    "an older PyTorch truncates the end": ("int64", "arange"),
    "PyTorch has weights in fixed point": ("uint8", r".*interpolate\.bi.*|_upsample_bi.*"),
    "PyTorch has a constant in float": ("float64", r".*\.hardsigmoid"),
    "a sample's gradient is ill-conditioned": (
        "float(32|64)",
        r"logcumsumexp|.*\.instance_norm|.*singular",
    ),
}


def is_listed(reasons, name, dtype):
    return any(re.fullmatch(x, dtype) and re.fullmatch(y, name) for x, y in reasons.values())


def count_of_passing(operators, dtype, way=None):
    passed, unexplained = 0, {}
    for op in operators:
        name = opinfo.name_of(op)
        try:
            samples = opinfo.check(op, getattr(torch, dtype), sb.cpu(), way)
            passed += samples > 0 and not is_listed(DIFFERENT, name, dtype)  # Some pass by luck.
        except (sb.torch.unsupported, AssertionError) as fault:
            reasons = DIFFERENT if isinstance(fault, AssertionError) else REFUSED
            if not is_listed(reasons, name, dtype):
                unexplained[name] = repr(fault)
    assert unexplained == {}
    return passed


@pytest.mark.parametrize("dtype", DTYPES)
def test_samples_are_within_rounding(dtype, monkeypatch):
    monkeypatch.setattr(sb.torch, "memory_for", opinfo.HiddenMemory)
    passed = count_of_passing(opinfo.operators(getattr(torch, dtype)), dtype)
    if counts := COUNTS.get(".".join(torch.__version__.split(".")[:2])):
        assert passed == counts[DTYPES.index(dtype)]


def test_in_place_and_into_out(monkeypatch):
    """PyTorch's `addbmm_` alone may grow its operand."""
    monkeypatch.setattr(sb.torch, "memory_for", opinfo.HiddenMemory)
    operators = opinfo.operators(torch.float32)
    in_place = [op for op in operators if op.inplace_variant and op.name != "addbmm"]
    assert count_of_passing(in_place, "float32", opinfo.in_place) > 120
    with_out = [op for op in operators if op.supports_out]
    assert count_of_passing(with_out, "float32", opinfo.into_out) > 250


def test_the_device_has_the_host_s_bits(device):
    """On one sample of each operator, since each needs kernels of its own."""
    differing = [
        opinfo.name_of(op)
        for op in opinfo.operators(torch.float32)
        if len({opinfo.digest_of(op, torch.float32, on) for on in (sb.cpu(), device)}) > 1
    ]
    assert differing == []
