"""Functions that are planned once."""

import collections
import copy
import dataclasses
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samebits as sb
from bits import assert_same, floats


def test_it_is_planned_once_for_each_shape_dtype_and_other_argument(on, plans):
    @on.configure
    def scaled(x, by=2):
        """Its documentation."""
        return x * by

    x = floats(3, 4)
    for y in x, x + 1, np.asfortranarray(x):
        assert_same(scaled(on.upload(y)), y * 2)
    assert_same(scaled(on.upload(x.T).T), x * 2)
    assert len(plans) == 1
    assert_same(scaled(on.upload(x[1:])), x[1:] * 2)
    assert_same(scaled(on.upload(x, np.float64)), x.astype(np.float64) * 2)
    for _ in range(2):
        for by in 0.0, -0.0, np.nan:
            assert_same(scaled(x, by=by), x * by)
    assert len(plans) == 6
    assert (scaled.__name__, scaled.__doc__) == ("scaled", "Its documentation.")


def test_arrays_come_and_go_in_containers(on):
    Pair = collections.namedtuple("Pair", "total label")

    @on.configure
    def f(layers, x):
        return {"all": [x + layer["w"] for layer in layers], "pair": Pair(x.sum(), "text")}

    for n in 1, 2:
        y = f([{"w": on.upload([n, 2])}, {"w": np.array([3, 4])}], on.upload([5, 10]) * 2)
        assert [t.tolist() for t in y["all"]] == [[10 + n, 22], [13, 24]]
        assert (y["pair"].total.item(), y["pair"].label) == (30, "text")


def test_it_reads_the_tensors_that_it_captured_at_each_call(on):
    w = on.upload([1, 2])
    inner = sb.configure(lambda x: x + np.array([100, 200]))
    outer = sb.configure(lambda x: inner(x) + inner(w))
    assert outer(np.array([0, 10])).tolist() == [201, 412]
    w[0] = 5
    assert outer(np.array([0, 10])).tolist() == [205, 412]
    assert outer(np.array([0, 10])).on_device == w.on_device


def test_one_function_serves_every_backend(device):
    f = sb.configure(lambda x: x + 1)
    assert [f(on.upload([1])).on_device for on in (sb.cpu(), device)] == [False, True]


def test_a_method_has_plans_for_each_object_and_lets_it_go():
    class Layer:
        def __init__(self, bias):
            self.bias = bias

        @sb.configure
        def __call__(self, x):
            return x + self.bias

    a, b = Layer(1), Layer(2)
    assert [layer(np.array([0])).item() for layer in (a, b, a)] == [1, 2, 1]
    watch = weakref.ref(a)
    del a
    gc.collect()
    assert watch() is None


@sb.configure
def product(a, b):
    return a @ b


def test_a_function_within_another_has_our_bits_for_numpys_arrays_too():
    a, b = floats(4, 900), floats(900, 4)
    assert_same(sb.configure(lambda x: x + product(a, b))(np.zeros(4, "f4")), product(a, b))
    assert pickle.loads(pickle.dumps(product)) is product


def test_methods_can_be_overridden_and_their_objects_copied():
    @dataclasses.dataclass
    class Base:
        on: sb.backend
        k: int = 1

        @sb.configure
        def f(self, x):
            return x + self.k

    class Doubled(Base):
        def f(self, x):
            return super().f(x) * 2

    model, x = Doubled(sb.cpu()), np.array([10])
    assert [model.f(x).item() for _ in range(2)] == [22, 22]
    other = copy.deepcopy(model)
    other.k = 5
    assert (other.f(x).item(), model.f(x).item()) == (30, 22)


def test_outputs_are_matched_by_name():
    @dataclasses.dataclass(frozen=True)
    class Sides:
        left: object
        right: object

    f = sb.configure(lambda s, part: {"a": s.left[part], "b": Sides(s.right, None)})
    a, b = np.zeros(1, int), np.zeros(1, int)
    f.run({"b": Sides(b, None), "a": a}, Sides(np.array([1, 2]), np.array([3])), slice(1, 2))
    assert (a, b) == (2, 3)


def test_it_writes_in_place_and_in_a_window(on):
    a, b = on.upload([1, 2, 3]), on.upload([4, 5, 6])
    swap = on.configure(lambda x, y: (y, x), *[sb.info(3, np.int64)] * 2)
    swap.run((a, b), a, b, window=([1], [3]))
    assert (a.tolist(), b.tolist()) == ([1, 5, 6], [4, 2, 3])
    with pytest.raises(sb.error, match=r"input 0 has shape \(2\), but \(3\) was configured"):
        swap(a[1:], b)
    with pytest.raises(sb.error, match="one array for each info"):
        swap(y=a, x=b)
    with pytest.raises(sb.error, match="input 1 has dtype int8, but int64 was configured"):
        swap(a, on.upload(b, np.int8))


def test_validate_says_whether_it_would_run(on):
    fine = on.validate(lambda x: (x.T, x.sum(0)), sb.info((2, 3), np.float32))
    assert fine and fine.shapes == ((3, 2), (3,))
    bad = on.validate(lambda x: x @ x, sb.info((2, 3), np.float32))
    assert not bad and bad.message.startswith("matmul: ")


def test_what_cannot_be_planned_is_an_error(on):
    x = on.upload([1, 2])
    for use in lambda x: x if x[0] > 0 else -x, lambda x: x[x > 1], np.asarray, lambda x: x[: x[0]]:
        for f in use, lambda y: use(x) + y:
            with pytest.raises(sb.error, match="cannot use an array's values"):
                on.configure(f)(x)
    with pytest.raises(sb.error, match="cannot write to a tensor"):
        on.configure(lambda y: on.assign(x, 0) or y)(x)
    with pytest.raises(TypeError, match="returns no tensor"):
        on.configure(lambda x: None)(x)
    with pytest.raises(TypeError, match="type set is no array and cannot be hashed"):
        on.configure(lambda x, _: x)(x, set())
    with pytest.raises(ZeroDivisionError):
        on.configure(lambda x: x + 1 // 0)(x)
    assert isinstance(on.configure(lambda x: x + 1)(x), sb.tensor)


def test_threads_share_a_function(on):
    f = on.configure(lambda x: x * x)
    with ThreadPoolExecutor(4) as pool:
        squares = pool.map(lambda n: f(np.full(1 + n % 3, n)).tolist()[0], range(200))
        assert list(squares) == [n * n for n in range(200)]
