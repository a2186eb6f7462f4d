"""Comparisons of every bit."""

import numpy as np


def assert_same(ours, wanted):
    """All NaNs count as one, since NumPy's have any bits."""
    ours, wanted = np.asarray(ours), np.asarray(wanted)
    assert (ours.dtype, ours.shape) == (wanted.dtype, wanted.shape)
    with np.errstate(invalid="ignore"):
        is_nan = (ours != ours) & (wanted != wanted)
    bits = f"u{ours.itemsize}"
    assert ((ours.view(bits) == wanted.view(bits)) | is_nan).all(), f"{ours!r} is not {wanted!r}"


def assert_close(ours, wanted, tolerance=1e-5):
    assert ours.shape == wanted.shape
    np.testing.assert_allclose(ours, wanted, rtol=tolerance, atol=tolerance)


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)
