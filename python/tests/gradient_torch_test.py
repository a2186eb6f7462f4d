"""Each rule, against PyTorch's."""

import numpy as np
import pytest
import samebits as sb
from gradient_cases import CASES, weighted, weights_for

torch = pytest.importorskip("torch")
F = torch.nn.functional


def of_torch(f, xs):
    leaves = [torch.tensor(x, requires_grad=True) for x in xs]
    y = f(*leaves)
    loss = (y * torch.tensor(weights_for(y.shape, y.detach().numpy().dtype))).sum()
    return [g.numpy() for g in torch.autograd.grad(loss, leaves)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", [case for case in CASES if case.theirs], ids=repr)
def test_the_rule_is_pytorchs(case, dtype):
    xs = case.arguments(dtype if case.has_double else np.float32)
    tolerance = 1e-11 if xs[0].dtype == np.float64 else 2e-5
    ours = sb.grad(weighted(case.ours), range(len(xs)))(*xs)
    for g, wanted in zip(ours, of_torch(lambda *ys: case.theirs(torch, *ys), xs)):
        assert g.dtype == wanted.dtype
        np.testing.assert_allclose(g, wanted, rtol=0, atol=tolerance * (1 + abs(wanted).max()))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (sb.relu, F.relu),
        (sb.abs, torch.abs),
        (lambda x: sb.leaky_relu(x, 0.25), lambda x: F.leaky_relu(x, 0.25)),
        (lambda x: sb.elu(x * 0, 2) + x, lambda x: F.elu(x * 0, 2) + x),
        (lambda x: sb.maximum(x, 0), lambda x: torch.maximum(x, x.new_zeros(()))),
        # PyTorch's own clamp gives g at the bounds up to 2.13, and 0 from 2.14 on.
        (lambda x: sb.clamp(x, 0, 3), lambda x: torch.where(x < 0, 0, torch.where(x > 3, 3, x))),
        (lambda x: sb.max(x), lambda x: x.max()),
        (lambda x: sb.min(x.reshape(2, 4), 1), lambda x: x.reshape(2, 4).amin(1)),
        (lambda x: sb.max_pool(x, axes=0, size=3), lambda x: F.max_pool1d(x[None], 3, 1)[0]),
        (lambda x: sb.prod(x[2:]), lambda x: x[2:].prod()),
        (lambda x: sb.cumprod(x[2:], 0), lambda x: x[2:].cumprod(0)),
        (lambda x: np.linalg.norm(x[:2]), lambda x: x[:2].norm()),
        (lambda x: sb.stddev(x[2:4]), lambda x: x[2:4].std(correction=0)),
        (lambda x: sb.pow(x[:2], x[1:3]), lambda x: x[:2] ** x[1:3]),
    ],
)
def test_where_there_is_no_derivative(ours, theirs):
    x = np.array([0, 0, 3, 3, -3, 0, -3, 2], np.float32)
    np.testing.assert_allclose(sb.grad(weighted(ours))(x), of_torch(theirs, [x])[0], rtol=1e-6)
