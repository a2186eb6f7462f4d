"""`grad` and its kin, as Python has them. gradient_rules_test.py has the rules."""

import collections
import dataclasses
import warnings

import numpy as np
import pytest
import samebits as sb
from bits import assert_close, assert_same, floats

X = np.array([1, 2, 3], np.float32)


def test_gradients_come_in_the_containers_of_their_arguments(on):
    Pair = collections.namedtuple("Pair", "first second")

    @dataclasses.dataclass(frozen=True)
    class Layer:
        weights: Pair
        name: str = "layer"

    def loss(tree, scale, *, shift):
        a, b = tree["layers"][0].weights
        tree["layers"].clear()
        return (a * b * scale + shift).sum()

    tree = {"layers": [Layer(Pair(on.upload(X), 2 * X))], "unused": X[:2], "nothing": None}
    value, (of_scale, g) = sb.value_and_grad(loss, (-1, 0))(tree, X, shift=1)
    assert (float(value), value._backend, len(tree["layers"])) == (75, on, 1)
    assert_same(of_scale, 2 * X * X)
    assert (g["nothing"], g["layers"][0].name) == (None, "layer")
    assert_same(g["layers"][0].weights.first, 2 * X * X)
    assert_same(g["layers"][0].weights.second, X * X)
    assert_same(g["unused"], np.zeros(2, np.float32))


def test_has_aux_passes_the_second_result_on():
    def f(x):
        return (x * x).sum(), {"largest": x.max(), "note": "text"}

    g, aux = sb.grad(f, has_aux=True)(X)
    (value, _), again = sb.value_and_grad(f, has_aux=True)(X)
    assert (float(value), float(aux["largest"]), aux["note"]) == (14, 3, "text")
    assert_same(g, 2 * X)
    assert_same(again, 2 * X)


def test_a_number_has_derivatives_of_any_order():
    third = sb.grad(sb.grad(sb.grad(sb.sin)))(0.5)
    assert_same(third, -sb.cos(np.float64(0.5)))
    # The inner derivative is by y alone, though y has the value of x.
    assert float(sb.grad(lambda x: x * sb.grad(lambda y: x + y)(x))(3.0)) == 1


def test_a_float_takes_the_dtype_of_the_arrays_beside_it():
    g = sb.grad(lambda p: (p["w"] * p["scale"]).sum())({"scale": 0.5, "w": X})
    assert_same(g["scale"], np.float32(6))


def test_singular_points_of_numpys_functions():
    assert_same(sb.grad(lambda x: np.clip(x, 2, None).sum())(X), np.array([0, 1, 1], np.float32))
    assert_same(sb.grad(np.arccosh)(np.float32(1)), np.float32(np.inf))


def test_what_lies_past_a_sequences_length_does_not_matter():
    x, w, r = floats(5, 2, 3), floats(1, 8, 3), floats(1, 8, 2)
    gradients = sb.grad(lambda *xs: sb.lstm(*xs, lengths=[3, 5])[0].sum(), (0, 1, 2))
    wanted = gradients(x, w, r)
    x[3:, 0] = np.nan
    for g, of_clean in zip(gradients(x, w, r), wanted):
        assert_same(g, of_clean)


def test_a_captured_tensor_is_a_constant_even_if_it_is_the_argument():
    x = sb.cpu().upload(X)
    assert_same(sb.grad(lambda y: (x * y).sum())(x), X)
    of_first, of_second = sb.grad(lambda a, b: (a * a * b).sum(), (0, 1))(x, x)
    assert_same(of_first, 2 * X * X)
    assert_same(of_second, X * X)


def test_nothing_that_computes_early_loses_a_gradient(on):
    large = floats(300, 300)
    scaled = on.configure(lambda x: x * 3)
    for f in on.eval, lambda x: x.copy(), lambda x: scaled(x) / 3:
        assert_same(sb.grad(lambda x, f=f: f(x * 2).sum())(on.upload(X)), np.full(3, 2, np.float32))
    assert_same(sb.grad(lambda x: (sb.view(large) * x).sum())(large), large)


@pytest.mark.parametrize(
    "escape",
    [np.asarray, float, sb.view, sb.cpu().upload, sb.cpu().freeze, sb.cpu().download, np.from_dlpack,
     lambda y: sb.cpu().assign(sb.cpu().empty((), np.float32), y)],
)  # fmt: skip
def test_values_that_need_a_gradient_cannot_leave(escape):
    with pytest.raises(sb.error, match="its gradient would be lost"):
        sb.grad(lambda x: (escape(x.sum()), x.sum())[1])(X)
    assert_same(sb.grad(lambda x: (escape(sb.stop_gradient(x).sum()), x[0])[1])(X)[0], X[0])


def test_it_may_branch_on_values_and_print_them():
    def f(x):
        assert (f"{x.sum():.1f}", str(x)) == ("6.0", "[1. 2. 3.]")
        return x[x > 1].sum() if x.sum() > 5 else x.prod()

    assert_same(sb.grad(f)(X), np.array([0, 1, 1], np.float32))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sb.grad(lambda x: x * 2)(X), r"the loss has shape \(3\), but must be a scalar"),
        (lambda: sb.grad(lambda x: (x.sum(), 1))(X), "the loss is a tuple.*has_aux"),
        (lambda: sb.grad(sb.sum, has_aux=True)(X), "must return a pair"),
        (lambda: sb.grad(sb.argmax)(X), "the loss is of int64"),
        (lambda: sb.grad(sb.sum)(np.arange(3)), "argument 0 holds int64"),
        (lambda: sb.grad(sb.sum)("text"), "holds no array"),
        (lambda: sb.grad(sb.sum, 1)(X), "argnums is 1, but there are 1"),
        (lambda: sb.grad(sb.sum, (0, -1))(X), "names an argument twice"),
        (lambda: sb.grad(lambda x: (x @ X[:2]).sum())(X), r"shapes \(3\) and \(2\) do not fit"),
        (
            lambda: sb.grad(
                lambda x: sb.roi_align(x.reshape(1, 1, 1, 3), x[[[0, 0, 1, 1]]], [0]).sum()
            )(X),
            "roi_align, by its regions, has no rule",
        ),
    ],
)
def test_an_error_says_what_is_wrong(call, message):
    with pytest.raises(sb.error, match=message):
        call()


def test_a_rule_of_ones_own_takes_containers_and_options():
    def rule(g, y, parts, power, *, scale):
        return {"a": g * y * power * scale, "b": None}, None

    f = sb.custom_gradient(lambda parts, power, *, scale: parts["a"] ** power + parts["b"], rule)
    g = sb.grad(lambda parts: f(parts, 2, scale=10).sum())({"a": X, "b": X})
    assert_same(g["a"], (X * X + X) * 20)
    assert_same(g["b"], X * 0)
    with pytest.raises(
        sb.error, match=r"arguments are at \[0, 1\], and the rule's gradients at \[\]"
    ):
        sb.grad(lambda x: sb.custom_gradient(sb.add, lambda g, *_: g)(x, x).sum())(X)
    with pytest.raises(ZeroDivisionError):
        sb.grad(lambda x: sb.custom_gradient(sb.exp, lambda *_: 1 / 0)(x).sum())(X)


def test_recompute_calls_its_function_once_and_changes_no_bit():
    def loss(w, wrap):
        streams = iter(range(3))

        def layer(x, weights):
            y = sb.tanh(x @ weights["up"]) * sb.random_uniform(x.shape, 1, next(streams))
            return {"sum": x + y, "side": (y * x).sum()}

        x, total = floats(5, 4), 0
        for _ in range(3):
            out = wrap(layer)(x, w)
            x, total = out["sum"], total + out["side"]
        return total + x.sum()

    w = {"up": floats(4, 4)}
    value, g = sb.value_and_grad(loss)(w, lambda f: f)
    again, g_again = sb.value_and_grad(loss)(w, sb.recompute)
    assert_same(again, value)
    assert_same(g_again["up"], g["up"])


def test_a_step_is_planned_once_and_learns(on, plans):
    x, wanted = floats(40, 3), floats(3)
    inputs, targets = on.upload(x), on.upload(x @ wanted)

    @on.configure
    def step(w, count):
        noise = sb.random_normal(w.shape, 1, count) / 1e6
        g = sb.grad(lambda v: ((inputs @ v - targets) ** 2).mean())(w)
        return w - 0.25 * g + noise, count + 1

    state = on.upload(X), on.upload(0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for _ in range(60):
            step.run(state, *state)
    assert (len(plans), int(state[1])) == (1, 60)
    assert_close(np.asarray(state[0]), wanted, 1e-4)


def test_a_plan_sees_changes_in_what_functions_and_rules_use():
    settings = {"of_function": 1, "of_rule": 1}
    f = sb.custom_gradient(
        lambda x: x * settings["of_function"], lambda g, *_: g * settings["of_rule"]
    )
    planned = sb.cpu().configure(sb.value_and_grad(sb.recompute(lambda x: f(x).sum())))
    for name, wanted in ("of_function", (12, 1)), ("of_rule", (12, 2)):
        planned(X)
        settings[name] = 2
        value, g = planned(X)
        assert (float(value), float(g[0])) == wanted


@pytest.mark.parametrize("arange", [np.arange, sb.arange])
def test_a_loss_that_indexes_its_targets_keeps_few_logits(device, arange):
    rows, words = 8192, 66_000
    h, w = device.empty((rows, 8), np.float32), device.empty((8, words), np.float32)
    targets = device.empty(rows, np.int64)
    g = sb.grad(lambda w: sb.log_softmax(h @ w, -1)[arange(rows), targets].mean())(w)
    assert device.explain(g).temporary_bytes < rows * words * 4 / 3
    assert_same(sb.view(floats(3, 4))[arange(3), [3, -1, 0]], floats(3, 4)[range(3), [3, -1, 0]])


WORDS = 66_000


def _loss_of(z):
    targets = np.arange(z.size // z.shape[-1]).reshape(*z.shape[:-1], 1) * 59 % z.shape[-1]
    return sb.take_along_axis(sb.log_softmax(z, -1), targets, -1).mean()


@pytest.mark.parametrize(
    "choose",
    [
        lambda z: z[:, :-1],
        lambda z: z[:, 1:].reshape(-1, z.shape[-1]),
        lambda z: z[::-1, -1],
        lambda z: z.transpose(1, 0, 2),
    ],
)
def test_a_loss_may_choose_rows_of_the_logits_as_if_of_the_operand(device, choose):
    def gradients(on, length, loss):
        shapes = (2, length, 4), (4, WORDS), (WORDS,), (2, length, 1)
        arguments = [on.upload(floats(*shape)) for shape in shapes]
        return sb.value_and_grad(loss, (0, 1, 2, 3))(*arguments)

    def late(h, w, bias, heat):
        return _loss_of(choose((h @ w + bias) * heat))

    def early(h, w, bias, heat):
        return _loss_of((choose(h) @ w + bias) * choose(heat))

    (value, got), (same, wanted) = (gradients(sb.cpu(), 530, f) for f in (late, early))
    for x, y in zip(sb.cpu().eval(value, *got), sb.cpu().eval(same, *wanted)):
        assert_same(x, y)
    assert device.explain(*gradients(device, 4096, late)[1]).temporary_bytes < 8192 * WORDS * 4 / 3


def test_a_loss_may_leave_out_the_padding_of_a_vocabulary(device):
    def of_weights(on, rows, loss):
        return sb.grad(loss)(on.upload(floats(4, WORDS)), on.upload(floats(rows, 4)))

    def late(w, h):
        return _loss_of((h @ w)[1:, 3:-40])

    wanted = of_weights(sb.cpu(), 1100, lambda w, h: _loss_of(h[1:] @ w[:, 3:-40]))
    assert np.array_equal(of_weights(sb.cpu(), 1100, late), wanted)
    assert device.explain(of_weights(device, 8192, late)).temporary_bytes < 8192 * WORDS * 4 / 3


@pytest.mark.parametrize(
    "loss",
    [
        lambda z: _loss_of(z[:-1]) + z.max(-1).mean(),
        lambda z: _loss_of(z[:-1]) + _loss_of(z[1:]),
        lambda z: _loss_of(z[:-1] - z[1:]),
        lambda z: _loss_of((z[1:] * 2)[1:]),
    ],
)
def test_a_loss_that_needs_several_choices_of_rows_gets_them(loss):
    h, w = sb.cpu().upload(floats(1100, 4)), floats(4, WORDS)
    value, got = sb.value_and_grad(lambda h: loss(h @ w))(h)
    assert_same(value, loss(h @ w))
    assert_same(got, sb.grad(loss)(h @ w) @ w.T)


def test_many_slices_cost_no_more_than_the_whole(device):
    def bytes_moved(steps):
        x = device.empty((steps, 4096), np.float32)
        return device.explain(sb.grad(lambda y: sum((row * row).sum() for row in y))(x)).bytes_moved

    assert bytes_moved(256) < 8 * bytes_moved(64)


def _uses_in_a_loop(w):
    h = w[:2]
    for _ in range(100):
        h = sb.tanh(h @ w)
    return h.sum()


@pytest.mark.parametrize(
    "loss",
    [
        _uses_in_a_loop,
        lambda w: sum(sb.tanh(w[np.array([i, i + 7])]).sum() for i in range(100)),
        lambda w: sum(sb.tanh(w[i : i + 3]).sum() for i in range(500)),
        lambda w: sum(sb.tanh(w[:i]).sum() for i in range(1, 100)),
    ],
)
def test_many_uses_of_a_weight_need_few_copies_of_its_gradient(device, loss):
    w = device.empty((512, 512), np.float32)
    assert device.explain(sb.grad(loss)(w)).temporary_bytes < 16 * w.nbytes


def test_slices_contribute_as_if_they_were_padded_and_added_in_turn():
    random = np.random.default_rng(0)
    for count in 2, 5, 200:
        spans = [sorted(random.integers(0, 300, 2)) for _ in range(count)] + [
            (0, 300),
            (5, 9),
            (7, 20),
        ]
        weights = [
            random.choice(np.float32([-0.0, -0.0, 1e8, -1e8, 0.3]), (2, b - a)) for a, b in spans
        ]
        pairs = [(a, b, g) for (a, b), g in zip(spans, weights) if a < b]
        ours = sb.grad(lambda x, pairs=pairs: sum((x[:, a:b] * g).sum() for a, b, g in pairs))
        padded = [np.pad(g, ((0, 0), (a, 300 - b))) for a, b, g in reversed(pairs)]
        assert_same(ours(floats(2, 300)), sum(padded[1:], padded[0]))
