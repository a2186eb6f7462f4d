"""A configured function gives what the plain function gives, whatever Python state it uses."""

import logging
import collections
import dataclasses
import functools
import gc
import random
import time
import types
import weakref

import numpy as np
import pytest
import samebits as sb

pytestmark = pytest.mark.filterwarnings("ignore:configure.*runs its Python")

CPU = sb.cpu()
SCALE = None


def number(n):
    return CPU.upload([float(n)])


def helper(x):
    return x * SCALE


class Slotted:
    __slots__ = ("w",)


class Layer:
    shared = None

    def __init__(self, w=None):
        self.w = w

    @property
    def twice(self):
        return self.w * 2

    def __call__(self, x):
        return x * self.w


def set_global(n):
    global SCALE
    SCALE = number(n)


# Each of these gives a function of x, and one that changes what it multiplies x by.


def closure():
    w = None

    def change(n):
        nonlocal w
        w = number(n)

    return lambda x: x * w, change


def attribute(holder, read=lambda holder: holder.w, value=number, name="w"):
    return lambda x: x * read(holder), lambda n: setattr(holder, name, value(n))


def item(holder, key, value=number, read=None):
    f = (lambda x: x * read(holder)) if read else (lambda x: x * holder[key])
    return f, lambda n: holder.__setitem__(key, value(n))


def expression():
    w = number(0)
    state = [w * 1]

    def change(n):
        w[...] = n
        state[0] = w * 1
        w[...] = -1

    return lambda x: x * state[0], change


def default_argument():
    def f(x, box=[0]):
        return x * box[0]

    return f, lambda n: f.__defaults__[0].__setitem__(0, n)


def nested():
    layers = {"a": [Layer()]}
    inner = sb.configure(lambda x: layers["a"][0](x))
    return functools.partial(lambda f, x: f(x), inner), lambda n: setattr(layers["a"][0], "w", n)


def method_of_class():
    class Own:
        def get(self):
            pass

    own = Own()
    return lambda x: x * own.get(), lambda n: setattr(Own, "get", lambda self: n)


def eager(read):
    w = number(0)
    return lambda x: x * read(w), lambda n: w.__setitem__(..., n)


CHANGES = {
    "a global": lambda: (lambda x: x * SCALE, set_global),
    "a helper's global": lambda: (lambda x: helper(x), set_global),
    "a closure": closure,
    "an attribute": lambda: attribute(Layer()),
    "a number": lambda: attribute(Layer(), value=float),
    "a slot": lambda: attribute(Slotted()),
    "a namespace": lambda: attribute(types.SimpleNamespace()),
    "a module": lambda: attribute(types.ModuleType("settings")),
    "a class": lambda: attribute(Layer, lambda _: Layer().shared, name="shared"),
    "a property": lambda: attribute(Layer(), lambda layer: layer.twice / 2),
    "getattr": lambda: attribute(Layer(), lambda layer: getattr(layer, "W".lower())),
    "a method": method_of_class,
    "a list": lambda: item([0], 0),
    "a deque": lambda: item(collections.deque([0]), 0),
    "a dict": lambda: item({}, "w"),
    "a UserDict": lambda: item(collections.UserDict(), "w"),
    "an array": lambda: item(np.zeros(1), 0, float, lambda array: array),
    "an array's element": lambda: item(np.zeros(1), 0, float),
    "an upload": lambda: item(np.zeros(1), 0, float, CPU.upload),
    "an expression": expression,
    "a default": default_argument,
    "a nested function": nested,
    "item": lambda: eager(CPU.item),
    "download": lambda: eager(CPU.download),
    "copy": lambda: eager(lambda w: w.copy()),
    "eval": lambda: eager(lambda w: CPU.eval(w + 0)),
    "nonzero": lambda: eager(lambda w: CPU.nonzero(sb.arange(9, "f8") < w).shape[1]),
}


@pytest.mark.parametrize("make", CHANGES.values(), ids=CHANGES)
def test_it_sees_a_change(make):
    f, change = make()
    f, x = sb.configure(f), number(10)
    for n in 1, 2, 3:
        change(n)
        assert [f(x).item() for _ in range(3)] == [10 * n] * 3


@dataclasses.dataclass
class Model:
    w: object
    calls: int = 0
    unrelated: object = None

    @sb.configure
    def apply(self, x):
        return x * self.w

    @sb.configure
    def count(self, x):
        self.calls += 1
        return x * self.calls


def test_a_method_sees_new_weights_and_is_planned_once_for_each(on, plans):
    model, x = Model(None), on.upload([10])
    for n in 1, 2:
        model.w = on.upload([n])
        assert [model.apply(x).item() for _ in range(20)] == [10 * n] * 20
    assert len(plans) == 2


def test_what_it_does_not_name_makes_no_plan(plans):
    layer = Layer(number(2))
    f = sb.configure(lambda x: layer(x))
    for layer.steps in range(10):
        layer.generator = np.random.default_rng()
        assert f(number(3)).item() == 6
    assert len(plans) == 1


def test_an_object_as_an_argument_is_watched_too():
    f, layer = sb.configure(lambda layer, x: layer(x)), Layer()
    assert [f(layer, number(10)).item() for layer.w in (1, 2)] == [10, 20]


def test_weights_that_always_change_are_seldom_planned(plans):
    model = Model(None)
    with pytest.warns(RuntimeWarning, match=r"Model.apply runs its Python .* self.w change"):
        assert [model.apply(number(1)).item() for model.w in range(200)] == list(range(200))
    assert len(plans) < 10


def test_effects_happen_at_each_call(on):
    model, kept, x = Model(None), [], on.upload([10])
    with pytest.warns(RuntimeWarning, match="since it changes self.calls"):
        assert [model.count(x).item() for _ in range(40)] == list(range(10, 410, 10))
    keep = sb.configure(lambda x: kept.append(x + 1) or x)
    extend = sb.configure(lambda cache, x: cache.append(x) or sb.concatenate(cache))
    for n in 1, 2:
        keep(on.upload([n]))
    assert [extend(kept, on.upload([n])).tolist() for n in (7, 8)] == [[2, 3, 7], [2, 3, 7, 8]]
    with pytest.raises(sb.error, match="changes a container"):
        extend([np.array([1])], x)
    out = on.upload([0, 0])
    model.count.run(out, on.upload([1, 1]), window=(1, 2))
    assert out.tolist() == [0, 41]


def test_compound_assignment_writes_as_in_the_plain_function(on):
    w = on.upload([0])

    @sb.configure
    def step(x):
        x += 1
        own = w
        own += x
        return x * 2

    for x in on.upload([1]), np.array([1]):
        assert [step(x).item() for _ in range(3)] == [4, 6, 8] and x.item() == 4
    assert w.item() == 18
    e = on.upload([1]) * 1
    assert [step(e).item() for _ in range(2)] == [4, 4] and e.item() == 1


def test_a_function_that_warms_up_is_then_planned(plans):
    table = {}
    f = sb.configure(lambda x: x * table.setdefault("w", 3))
    assert [f(number(2)).item() for _ in range(5)] == [6] * 5 and len(plans) == 1


def test_hidden_state_is_never_planned():
    rng, counter = np.random.default_rng(0), iter(range(9))
    sources = (
        lambda: rng.random(), lambda: np.random.rand(), lambda: random.random(),
        lambda: next(counter), lambda: time.perf_counter_ns() % 2**24,
    )  # fmt: skip
    for source in sources:
        f = sb.configure(lambda x: x * source())
        assert len({f(number(1)).item() for _ in range(3)}) == 3


def test_a_plan_made_in_advance_does_not_go_stale(on):
    layer, x = Layer(2), on.upload([1])
    f = on.configure(layer, sb.info(1, np.int64))
    assert [f(x).item() for layer.w in (2, 3, 3)] == [2, 3, 3]
    with pytest.raises(sb.error, match="in advance, since it changes self.calls"):
        on.configure(Model(None).count, sb.info(1, np.int64))


def test_a_view_of_numpys_memory_has_no_values_to_plan_with():
    w = sb.view(np.ones(1))
    with pytest.raises(sb.error, match="cannot use an array's values"):
        sb.configure(lambda x: x * float(w.sum()))(number(1))


def test_a_guard_keeps_nothing_alive():
    model, layer = Model(number(1)), Layer(2)
    model.unrelated = [model]
    layer.f = sb.configure(functools.partial(lambda own, x: own(x), layer))
    layer.g = (lambda own: sb.configure(lambda x: own(x)))(layer)
    assert model.apply(number(2)).item() == layer.f(number(1)).item() == layer.g(number(1)).item()
    watches = weakref.ref(model), weakref.ref(layer)
    del model, layer
    gc.collect()
    assert [watch() for watch in watches] == [None, None]


def test_a_loggers_level_is_seen():
    log = logging.Logger("test", logging.INFO)
    f = sb.configure(lambda x: x * log.level)
    assert f(np.ones(1)).item() == logging.INFO
    log.setLevel(logging.DEBUG)
    assert f(np.ones(1)).item() == logging.DEBUG


def test_a_large_array_that_must_be_checked_is_named():
    table = np.ones(2**20)
    with pytest.warns(RuntimeWarning, match="checks 8 MiB of NumPy arrays"):
        sb.configure(lambda x: x * table[:2])(np.ones(2))
