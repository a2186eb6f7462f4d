"""Runs PyTorch's own samples of its operators through us, and through PyTorch.

Usage: opinfo.py DTYPE [PATTERN], which prints what does not pass.
"""

import contextlib
import copy
import ctypes
import itertools
import re
import sys
import warnings
from unittest import mock

import samebits as sb
import torch
from samebits.torch import _memory
from samebits.torch._generators import advance
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

#: The greatest error, as a share of a result's greatest magnitude, or of 1.
TOLERANCES = {torch.float64: 1e-9, torch.float32: 2e-4, torch.float16: 2e-2, torch.bfloat16: 8e-2}

#: Their values are not set. As for a sample that draws, only shapes and dtypes are compared.
UNSET = re.compile(r"(new_)?empty.*|resize_(as_)?")


def name_of(op):
    return ".".join(filter(None, (op.name, op.variant_test_name)))


def _copied(x):
    """With its strides. On a device, an operator that escaped us would not see the values."""
    if not isinstance(x, torch.Tensor) or x.layout != torch.strided or x.is_quantized:
        return x
    whole = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())
    y = whole.clone().as_strided(x.shape, x.stride(), x.storage_offset()).detach()
    return (y.conj() if x.is_conj() else y).requires_grad_(x.requires_grad)


def _weights(y):
    return torch.arange(y.numel()).mul(7).remainder(11).sub(5).div(4).view(y.shape).to(y.dtype)


def in_place(op, x, *args, **kwargs):
    return op.inplace_variant(x.clone(), *args, **kwargs)


def into_out(op, *args, **kwargs):
    with torch.no_grad():
        y = op(*args, **kwargs)
        out = tree_map(lambda x: x.new_empty(0), tuple(y) if isinstance(y, tuple) else y)
        op(*args, **kwargs, out=out)
    return out


def results_of(op, sample, way=None):
    """The results, and then the gradients."""
    first, args, kwargs = tree_map(_copied, (sample.input, sample.args, sample.kwargs))
    xs = [x for x in tree_leaves((first, args, kwargs)) if getattr(x, "requires_grad", False)]
    results = way(op, first, *args, **kwargs) if way else op(first, *args, **kwargs)
    if xs:
        results = sample.output_process_fn_grad(results)
    ys = [y for y in tree_leaves(results) if getattr(y, "requires_grad", False)]
    found = ys and torch.autograd.grad(ys, xs, [*map(_weights, ys)], allow_unused=True)
    return [*tree_leaves(results), *found]


def _require_close(ours, theirs, dtype, has_values):
    if not isinstance(theirs, torch.Tensor):
        assert ours == theirs or not has_values, f"{ours} is not {theirs}"
        return
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), "the shape or dtype differs"
    if has_values and theirs.numel():
        share = 0
        if theirs.is_floating_point() or theirs.is_complex():
            share = max(TOLERANCES.get(dtype, 0), TOLERANCES.get(theirs.dtype.to_real(), 0))
            share *= max(1, float(theirs.detach().abs().nan_to_num(0, 0).max()))
        torch.testing.assert_close(ours, theirs, rtol=0, atol=share, equal_nan=True)


def samples_of(op, dtype):
    torch.manual_seed(0)
    has_gradient = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
    for sample in op.sample_inputs("cpu", dtype, has_gradient and dtype.is_floating_point):
        sample.input = tree_map(_copied, sample.input)  # A few change theirs for the next sample.
        yield sample


def check(op, dtype, backend, way=None):
    """The count of its samples. It raises what is wrong with the first that does not pass."""
    samples, wanted = [], []
    for sample in samples_of(op, dtype):
        with contextlib.suppress(Exception):  # PyTorch itself fails on a few.
            wanted.append(results_of(op, sample, way))
            samples.append(sample)
    found = []
    with sb.torch.enabled(backend), mock.patch.object(_memory, "advance", wraps=advance) as draws:
        for sample in samples:
            draws.reset_mock()
            found.append(
                (results_of(op, sample, way), not draws.called and not UNSET.fullmatch(op.name))
            )
    for sample, (ours, has_values), theirs in zip(samples, found, wanted):
        try:
            for pair in itertools.zip_longest(ours, theirs):
                _require_close(*pair, dtype, has_values)
        except AssertionError as fault:
            raise AssertionError(f"{sample.summary()[12:200]}: {fault}") from None
    return len(samples)


def digest_of(op, dtype, backend):
    """Of the results of its first sample that is not tiny, or of why it is refused."""
    samples = list(itertools.islice(samples_of(op, dtype), 20))
    sizes = [x.input.numel() if torch.is_tensor(x.input) else 0 for x in samples]
    sample = samples[max(range(len(sizes)), key=lambda i: min(sizes[i], 16))]
    with sb.torch.enabled(backend):
        torch.manual_seed(0)
        try:
            ys = [] if UNSET.fullmatch(op.name) else results_of(op, sample)
        except sb.torch.unsupported as fault:
            return str(fault)
    ys = (y.detach().resolve_conj().flatten().clone() for y in ys if torch.is_tensor(y))
    return tuple(sb.digest(y.view(torch.uint8).numpy()) for y in ys if y.numel())


class HiddenMemory(_memory.DeviceMemory):
    """A device's memory at the host's speed. Whatever reads a tensor past us finds zeros."""

    def run(self, formula, outs, inputs):
        formula = copy.copy(formula)
        formula.is_small = False
        super().run(formula, outs, inputs)
        for storage, hidden in map(self._find, outs):
            ctypes.memset(storage.data_ptr(), 0, storage.nbytes() * hidden.is_newer)


def operators(dtype, pattern=""):
    return [
        op
        for op in op_db
        if op.supports_dtype(dtype, "cpu")
        and "jiterator" not in op.name
        and re.search(pattern, name_of(op))
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    dtype, counts = getattr(torch, sys.argv[1]), []
    for op in operators(dtype, *sys.argv[2:]):
        try:
            counts.append(check(op, dtype, sb.cpu()))
        except Exception as fault:
            print(name_of(op), type(fault).__name__, " ".join(str(fault).split())[:400], flush=True)
    print(f"{len(counts)} operators pass, with {sum(counts)} samples")
