"""Where samebits has NumPy's meaning, it has NumPy's bits."""

import operator

import numpy as np
import pytest
import samebits as sb
from bits import assert_same
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(t) for t in (np.float16, sb.bfloat16, np.float32, np.float64)]
SHAPES = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)
FULL_SHAPES = arrays.array_shapes(max_dims=4, max_side=5)
HOSTS = st.sampled_from([sb.cpu(), sb.oracle()])

ON_ALL = "add sub mul floordiv mod eq ne lt le gt ge"
INFIX = [(getattr(operator, f), t) for f in ON_ALL.split() for t in INTEGERS + FLOATS]
INFIX += [(getattr(operator, f), t) for f in "and_ or_ xor lshift rshift".split() for t in INTEGERS]
INFIX += [(operator.truediv, t) for t in FLOATS]


def values(dtype, shape):
    if dtype != sb.bfloat16:
        return arrays.arrays(dtype, shape)
    return arrays.arrays(np.float32, shape).map(lambda x: x.astype(dtype))


def numbered(shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.int32).reshape(shape)


@pytest.mark.parametrize(("f", "dtype"), INFIX, ids=lambda x: getattr(x, "__name__", str(x)))
@settings(max_examples=settings().max_examples // 15)
@given(st.data(), HOSTS, arrays.mutually_broadcastable_shapes(num_shapes=2, max_side=6))
def test_infix_operators(f, dtype, data, on, shapes):
    a, b = (data.draw(values(dtype, shape)) for shape in shapes.input_shapes)
    assert_same(f(on.upload(a), on.upload(b)), f(a, b))
    assert_same(f(a, on.upload(b)), f(a, b))
    assert_same(f(a.flat[0], on.upload(b)), f(a.flat[0], b))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floored_quotients_of_awkward_floats(on, dtype):
    some = np.array([0, 0.1, 0.3, 1, 2.5, 7, 1e-7, 6e4, np.inf, np.nan]).astype(dtype)
    a = np.concatenate([some, -some])
    quotient, rest = divmod(on.upload(a)[:, None], on.upload(a))
    assert_same(quotient, a[:, None] // a)
    assert_same(rest, a[:, None] % a)


@given(st.data(), st.sampled_from(INTEGERS), st.integers(0, 70))
def test_whole_powers_of_integers(data, dtype, n):
    x = data.draw(values(dtype, 5))
    assert_same(sb.view(x) ** n, x**n)


@st.composite
def subscripts(draw, shape):
    """Any key at all: its items fit the axes that they are drawn for, or nearly."""
    picked_shape = draw(arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3))

    def items_for(n):
        index = st.integers(-n, n - 1) if n else st.just(0)
        return st.one_of(
            index,
            st.slices(n),
            arrays.arrays(np.int16, picked_shape, elements=index),
            st.lists(index, min_size=1, max_size=1),
            arrays.arrays(bool, n),
        )

    items = [draw(items_for(n)) for n in shape]
    start = draw(st.integers(0, len(shape)))
    stop = draw(st.integers(start, len(shape)))
    mask = arrays.arrays(bool, shape[start:stop])
    items[start:stop] = draw(st.just(items[start:stop]) | st.just([...]) | st.tuples(mask))
    for _ in range(draw(st.integers(0, 1))):
        items.insert(draw(st.integers(0, len(items))), None)
    return tuple(items[: draw(st.integers(0, len(items) + 2))])


def uploaded(key, on):
    return tuple(on.upload(item) if isinstance(item, np.ndarray) else item for item in key)


def check_subscript(data, on, shape):
    x, key = numbered(shape), data.draw(subscripts(shape))
    try:
        wanted = x[key]
    except (IndexError, DeprecationWarning):
        with pytest.raises(IndexError):
            on.upload(x)[key]
        return
    try:
        assert_same(on.upload(x)[key], wanted)
    except IndexError:
        assert wanted.size == 0  # NumPy checks no index of an empty result.
        return
    assert_same((on.upload(x) + 0)[uploaded(key, on)], wanted)

    new = data.draw(st.sampled_from([-1, -numbered(wanted.shape), -numbered(wanted.shape[1:])]))
    y = on.upload(x)
    y[data.draw(st.sampled_from([key, uploaded(key, on)]))] = new
    x[key] = new
    assert_same(y, x)


@settings(max_examples=5 * settings().max_examples)
@given(st.data(), HOSTS, SHAPES)
def test_subscripts(data, on, shape):
    check_subscript(data, on, shape)


@settings(max_examples=12)
@given(data=st.data(), shape=FULL_SHAPES)
def test_subscripts_on_a_device(device, data, shape):
    check_subscript(data, device, shape)


@given(st.data(), HOSTS, st.sampled_from(INTEGERS), FULL_SHAPES, st.booleans())
def test_reductions_of_integers(data, on, dtype, shape, keepdims):
    x = data.draw(values(dtype, shape))
    axes = data.draw(st.none() | arrays.valid_tuple_axes(x.ndim))
    axis = data.draw(st.none() | st.integers(-x.ndim, x.ndim - 1))
    for f in np.sum, np.prod, np.min, np.max:
        assert_same(f(on.upload(x), axes, keepdims=keepdims), f(x, axes, keepdims=keepdims))
    for name in "argmin", "argmax":
        wanted = getattr(x, name)(axis, keepdims=keepdims)
        assert_same(getattr(on.upload(x), name)(axis, keepdims=keepdims), wanted)
    assert_same(on.upload(x).sum(axes, np.int8), x.sum(axes, np.int8))


@given(st.data(), HOSTS, FULL_SHAPES, st.integers(0, 7), st.integers(-7, 7))
def test_moving_elements_about(data, on, shape, n, k):
    x = data.draw(values(np.dtype(np.int64), shape))
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    t, order = on.upload(x), data.draw(st.permutations(range(x.ndim)))
    for name, arguments in [
        ("flip", [axis]), ("expand_dims", [axis]), ("transpose", [order]), ("squeeze", []),
        ("tile", [(n, 2)]), ("repeat", [n, axis]), ("roll", [k, axis]), ("cumsum", [axis]),
        ("cumprod", [axis]), ("sort", [axis]), ("broadcast_to", [(n, *shape)]),
        ("take", [[0, -1], axis]), ("take_along_axis", [x % shape[axis], axis]),
    ]:  # fmt: skip
        assert_same(getattr(sb, name)(t, *arguments), getattr(np, name)(x, *arguments))
    assert_same(t.T.reshape(-1, 1), x.T.reshape(-1, 1))
    assert_same(t.swapaxes(0, axis), x.swapaxes(0, axis))
    assert_same(sb.argsort(t, axis), np.argsort(x, axis, kind="stable"))
    assert_same(sb.sort(t, axis, sb.descending), np.flip(np.sort(x, axis), axis))
    assert_same(sb.tril(t[None], k), np.tril(x[None], k))
    assert_same(sb.triu(t[None], k), np.triu(x[None], k))
    assert_same(on.nonzero(t), np.array(x.nonzero()))
    for ours, wanted in zip(sb.split(t, [1, n], axis), np.split(x, [1, n], axis), strict=True):
        assert_same(ours, wanted)
    for name in "concatenate", "stack":
        join, wanted = getattr(sb, name), getattr(np, name)([x, ~x], axis)
        for ours in join(axis, t, ~t), join(axis, [t, ~t]), join([t, ~x], axis):
            assert_same(ours, wanted)
        assert_same(join((t, ~t), axis=axis), wanted)
    widths = [(n, 2) if i == axis % x.ndim else (0, 0) for i in range(x.ndim)]
    for border in sb.border:
        assert_same(sb.pad(t, axis, n, 2, border), np.pad(x, widths, border.name))


@given(st.data(), HOSTS, arrays.mutually_broadcastable_shapes(signature=np.matmul.signature))
def test_matrix_products_of_integers(data, on, shapes):
    a, b = (data.draw(values(np.dtype(np.int32), shape)) for shape in shapes.input_shapes)
    assert_same(on.upload(a) @ on.upload(b), a @ b)
    assert_same(a @ on.upload(b), a @ b)


@given(
    st.data(), st.sampled_from(FLOATS[::2] + FLOATS[3:] + INTEGERS), st.sampled_from(FLOATS[::2])
)
def test_casts_to_floats(data, source, target):
    x = data.draw(values(source, 7))
    assert_same(sb.view(x).astype(target), x.astype(target))
