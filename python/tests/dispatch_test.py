"""NumPy's functions of our tensors are our operators, or errors. NumPy's own are the judge."""

import numpy as np
import pytest
import samebits as sb
from bits import assert_close, assert_same, floats
from samebits import _numpy, _numpy_functions

X, W = floats(3, 4), floats(4, 5)
CUBE = floats(2, 3, 4)

CALLS = {
    "amax": lambda x: np.amax(x, 1), "amin": lambda x: np.amin(x), "around": lambda x: np.around(x * 9),
    "all": lambda x: np.all(x, 0), "any": lambda x: np.any(x > 1, axis=1, keepdims=True),
    "argmax": lambda x: np.argmax(x > 0, 1), "argmin": lambda x: np.argmin(x),
    "argsort": lambda x: np.argsort(x, axis=0, kind="stable"), "astype": lambda x: np.astype(x, "i4"),
    "atleast_1d": lambda x: np.atleast_1d(x.max()), "atleast_2d": lambda x: np.atleast_2d(x[0]),
    "broadcast_to": lambda x: np.broadcast_to(x, (2, 3, 4)), "clip": lambda x: np.clip(x, None, 0.5),
    "concatenate": lambda x: np.concatenate([X, x], axis=-1), "copy": lambda x: np.copy(x),
    "count_nonzero": lambda x: np.count_nonzero(x > 0, axis=0), "cumprod": lambda x: np.cumprod(x, 1),
    "cumsum": lambda x: np.cumsum(x), "diff": lambda x: np.diff(x, 2),
    "dot": lambda x: np.dot(CUBE, np.stack([x.T] * 2)), "empty_like": lambda x: np.empty_like(x[:0]),
    "expand_dims": lambda x: np.expand_dims(x, (0, -1)), "flip": lambda x: np.flip(x),
    "full_like": lambda x: np.full_like(x, 3), "hstack": lambda x: np.hstack((x[0], x[1])),
    "inner": lambda x: np.inner(x, CUBE), "linalg.norm": lambda x: np.linalg.norm(x, axis=1),
    "max": lambda x: np.max(x, axis=(0, 1)), "mean": lambda x: np.mean(x, 0, keepdims=True),
    "min": lambda x: np.min(x, 0), "moveaxis": lambda x: np.moveaxis(x * CUBE, [0, 1], [-1, 0]),
    "nonzero": lambda x: np.stack(np.nonzero(x > 0)), "ones_like": lambda x: np.ones_like(x, "i1"),
    "outer": lambda x: np.outer(x, W), "pad": lambda x: np.pad(np.pad(x, 1), ((1, 0), (2, 3)), "reflect"),
    "prod": lambda x: np.prod(x, 1), "ravel": lambda x: np.ravel(x.T), "repeat": lambda x: np.repeat(x, 2),
    "reshape": lambda x: np.reshape(x, (2, -1)), "roll": lambda x: np.roll(np.roll(x, 5), (1, 2), (0, 1)),
    "round": lambda x: np.round(x * 9), "sort": lambda x: np.sort(x, None),
    "einsum": lambda x: np.einsum("ij,kj", x, x),
    "searchsorted": lambda x: np.searchsorted(np.sort(x[0]), x),
    "split": lambda x: np.split(x, [1, 3], 1)[1], "squeeze": lambda x: np.squeeze(x[:1]),
    "stack": lambda x: np.stack((x, X), 1), "std": lambda x: np.std(x, axis=1, ddof=1),
    "sum": lambda x: np.sum(x, axis=1, dtype="f8"), "swapaxes": lambda x: np.swapaxes(x, 0, 1),
    "take": lambda x: np.take(x, [[7, -1]]), "take_along_axis": lambda x: np.take_along_axis(x, np.array([[1, 0, 2, 2]]), 0),
    "tensordot": lambda x: np.tensordot(CUBE, x), "tile": lambda x: np.tile(x, (2, 1, 2)),
    "transpose": lambda x: np.transpose(x), "tril": lambda x: np.tril(x, -1), "triu": lambda x: np.triu(x),
    "var": lambda x: np.var(x), "vdot": lambda x: np.vdot(x, X), "vstack": lambda x: np.vstack([x, x[0]]),
    "where": lambda x: np.where(x > 0, x, 0), "zeros_like": lambda x: np.zeros_like(x),
}  # fmt: skip


def check(ours, wanted):
    assert isinstance(ours, sb.operand) and ours.dtype == wanted.dtype
    assert_close(np.asarray(ours), np.asarray(wanted))


@pytest.mark.parametrize("name", _numpy_functions.BY_NAME)
def test_a_function_is_ours_with_numpys_meaning(name):
    check(CALLS[name](sb.cpu().upload(X)), CALLS[name](X))


@pytest.mark.parametrize("name", [*_numpy._INFIX, *_numpy._UFUNCS, *_numpy._FORMULAS])
def test_so_is_a_ufunc(name):
    f = getattr(np, name)
    is_bitwise = not any(types.startswith("f") for types in f.types)
    a, b = (
        (np.int32([[5, 1], [2, 3]]), np.int32([[1, 3], [2, 0]]))
        if is_bitwise
        else (X[:2, :2], abs(W[:2, :2]))
    )
    if name in ("arccosh", "log", "log1p", "log2", "power", "sqrt"):
        a = abs(a) + 1
    elif name.startswith("arc"):
        a = a / 4
    for ours in range(f.nin):
        operands = [a, b][: f.nin]
        wanted = f(*operands)
        operands[ours] = sb.cpu().upload(operands[ours])
        got = f(*operands)
        for pair in zip(got, wanted) if f.nout > 1 else [(got, wanted)]:
            check(*pair)


def test_the_bits_are_ours(on):
    x, w = on.upload(floats(8, 900)), on.upload(floats(900, 3))
    assert_same(np.exp(x) * x, sb.exp(x) * x)
    assert_same(np.dot(x, w), x @ w)
    assert_same(np.var(x), sb.variance(x))
    assert_same(np.add.reduce(x), x.sum(0))
    total = alias = np.ones((8, 900), "f")
    total += x
    assert total is alias
    assert_same(total, x + 1)
    assert_same(np.tanh(x, out=total), sb.tanh(x))


REFUSED = [
    np.cbrt, np.median, np.linalg.svd, np.fft.fft, np.add.outer, np.trace,
    lambda x: np.exp(x, dtype="f8"), lambda x: np.sum(x, where=X > 0), lambda x: np.round(x, 2),
    lambda x: np.hypot(X, x), lambda x: np.linalg.norm(x, 2), lambda x: np.add.at(X.copy(), 0, x[0]),
]  # fmt: skip


@pytest.mark.parametrize("f", REFUSED)
def test_anything_else_names_the_way_out(f):
    x = sb.cpu().upload(X)
    with pytest.raises(TypeError, match=r"np\.asarray"):
        f(x, x) if f == np.add.outer else f(x)


def test_numpy_may_inspect(on):
    t = on.upload(X)
    assert np.allclose(t, X) and np.array_equal(t * 1, X) and np.shape(sb.arange(2**40)) == (2**40,)
    np.testing.assert_allclose(t, X)
    np.testing.assert_array_equal(t * 1, X)


def test_makers_are_numpys():
    for name, arguments in [
        ("zeros", [(2, 3)]), ("ones", [2, bool]), ("eye", [3]), ("eye", [2, 4, 1, "i1"]),
        ("linspace", [-1, 2.3, 7]), ("linspace", [0, 1, 3, False]), ("linspace", [3, 4, 1]),
    ]:  # fmt: skip
        assert_same(getattr(sb, name)(*arguments), getattr(np, name)(*arguments))
    assert_same(sb.linspace(0, 1, 5, dtype="f2"), np.float16([0, 0.25, 0.5, 0.75, 1]))
    assert_same(sb.std(np.float32([1, 5])), np.float32(2))


def test_a_norm_takes_a_gain_or_a_bias_alone():
    gain, unit = floats(4), sb.rms_norm(X, -1, 1e-6)
    assert_same(sb.rms_norm(X, -1, 1e-6, gain), unit * gain)
    assert_same(sb.rms_norm(X, -1, 1e-6, beta=gain), unit + gain)


def test_a_tensor_may_be_the_out(on):
    t = on.upload([1.0, 4.0])
    assert np.sqrt(t, out=t) is t
    assert t.tolist() == [1, 2]
