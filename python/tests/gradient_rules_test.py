"""Each rule, against finite differences and against the oracle."""

import numpy as np
import pytest
import samebits as sb
from bits import assert_same
from gradient_cases import CASES, weighted

CPU = sb.cpu()


def gradients(loss, xs):
    return sb.grad(loss, range(len(xs)))(*xs)


def assert_slopes(loss, xs):
    """Along random directions of each argument. Without double, the step must be long."""
    step, tolerance = (2**-20, 1e-6) if xs[0].dtype == np.float64 else (2**-8, 1e-2)
    random = np.random.default_rng(0)
    for k, g in enumerate(CPU.eval(list(gradients(loss, xs)))):
        assert (g.shape, g.dtype) == (xs[k].shape, xs[k].dtype)
        for _ in range(3):
            way = random.uniform(-1, 1, g.shape).astype(g.dtype)
            ends = [[*xs[:k], xs[k] + sign * step * way, *xs[k + 1 :]] for sign in (1, -1)]
            high, low = (float(loss(*map(CPU.upload, end))) for end in ends)
            terms = np.asarray(g, np.float64) * way
            size = 1 + np.sqrt((terms**2).sum())
            assert abs((high - low) / (2 * step) - terms.sum()) <= tolerance * size, f"argument {k}"


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_finite_differences(case):
    assert_slopes(
        weighted(case.ours), case.arguments(np.float64 if case.has_double else np.float32)
    )


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_finite_differences_of_a_gradient(case):
    """The sine makes the incoming gradient depend on the arguments, as it does in a network."""

    def slopes(*xs):
        first = gradients(weighted(lambda *ys: sb.sin(case.ours(*ys) / 64) * 64), xs)
        return sb.concatenate([g.ravel() for g in first])

    assert_slopes(weighted(slopes), case.arguments(np.float64 if case.has_double else np.float32))


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_the_cpu_has_the_bits_of_the_oracle(case):
    all_of_them = list(gradients(weighted(case.ours), case.arguments(np.float32)))
    for ours, wanted in zip(CPU.eval(all_of_them), sb.oracle().eval(all_of_them)):
        assert_same(ours, wanted)


# Most maps and views take the kernels that other tests build.
@pytest.mark.parametrize("case", CASES[::7], ids=repr)
def test_a_device_has_them_too(case, device):
    all_of_them = list(gradients(weighted(case.ours), case.arguments(np.float32)))
    for ours, wanted in zip(device.eval(all_of_them), CPU.eval(all_of_them)):
        assert_same(ours, wanted)
