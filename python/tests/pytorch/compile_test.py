"""`torch.compile` plans whole graphs, and changes no bit."""

import copy
import logging

import pytest
import samebits as sb
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


@pytest.fixture(autouse=True)
def fallbacks(caplog):
    """The reasons why graphs ran an operator at a time."""
    caplog.set_level(logging.INFO, "samebits.torch")
    yield lambda: [x.message for x in caplog.records if x.name == "samebits.torch"]
    torch.compiler.reset()


def compiled(f, **options):
    return torch.compile(f, backend="samebits", **options)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.norm = nn.Embedding(20, 16), nn.LayerNorm(16)
        self.mix, self.drop = nn.Linear(16, 48), nn.Dropout(0.2)
        self.image = nn.Sequential(
            nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.ReLU(True), nn.MaxPool2d(2)
        )

    def forward(self, tokens):
        parts = self.mix(self.norm(self.tokens(tokens))).split(16, -1)
        q, k, v = (x.unflatten(-1, (2, 8)).transpose(1, 2) for x in parts)
        y = self.drop(nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True))
        return nn.functional.cross_entropy(self.image(y).flatten(1), tokens[:, 0])


def test_training_has_the_bits_of_the_eager_run(enabled, fallbacks):
    def trained(model, run):
        torch.manual_seed(1)
        optimizer, losses = torch.optim.SGD(model.parameters(), 0.1), []
        for _ in range(3):
            optimizer.zero_grad()
            losses.append(run(torch.randint(20, (4, 8))))
            losses[-1].backward()
            optimizer.step()
        return [x.tolist() for x in (*losses, *model.state_dict().values(), torch.rand(1))]

    model = Block()
    twin = copy.deepcopy(model)
    assert trained(twin, compiled(twin, fullgraph=True)) == trained(model, model)
    assert fallbacks() == []


def test_it_needs_no_block(fallbacks):
    model, tokens = Block().eval(), torch.randint(20, (4, 8))
    loss = compiled(model)(tokens)
    found = torch.autograd.grad(loss, model.mix.weight)
    with sb.torch.enabled(sb.cpu()):
        assert torch.equal(loss, wanted := model(tokens))
        assert torch.equal(*found, *torch.autograd.grad(wanted, model.mix.weight))
    assert fallbacks() == []


def test_inputs_that_share_memory(enabled):
    def f(a, b):
        a.add_(10)
        return a + b

    f, t = compiled(f), torch.arange(4.0)
    assert f(t[:3].clone(), t[1:].clone()).tolist() == [11, 13, 15]
    assert f(t[:3], t[1:]).tolist() == [21, 23, 15]
    assert t.tolist() == [10, 11, 12, 3]


def test_outputs_share_memory_as_they_would(enabled, fallbacks):
    def f(x):
        y = x * 2
        y[1:, ::2] += 1
        return y, y.T, x[0]

    x = torch.ones(2, 3)
    y, transposed, row = compiled(f)(x)
    transposed[0] += 10
    row += 1
    assert (y.tolist(), x.tolist()) == ([[12, 2, 2], [13, 2, 3]], [[2, 2, 2], [1, 1, 1]])
    assert fallbacks() == []


def test_changing_shapes_and_breaks_in_the_graph(enabled):
    def f(x):
        y = x.softmax(-1)
        return y[y > 0.1].sum() if y.max() > 0.5 else y.cumsum(0).sum()

    fast = compiled(f)
    for length in range(2, 7):
        x = torch.randn(3, length, requires_grad=True)
        assert torch.equal(fast(x), f(x))
        assert torch.equal(*torch.autograd.grad(fast(x), x), *torch.autograd.grad(f(x), x))


def test_the_default_compiler_is_ours_too(enabled, fallbacks):
    def f(x):
        with torch.autocast("cuda", torch.bfloat16):
            return (x @ x).float().exp() + torch.ones(9, device="cuda")

    x = torch.randn(9, 9)
    assert torch.equal(torch.compile(f, mode="max-autotune", fullgraph=True)(x), f(x))
    assert fallbacks() == []


def test_a_repeated_call_plans_nothing(enabled, monkeypatch):
    model, tokens = compiled(Block()), torch.randint(20, (4, 8))
    model(tokens).backward()
    monkeypatch.setattr("samebits.torch._formulas.Formula.plan", None)
    model(tokens).backward()


@pytest.mark.parametrize("layer", [nn.Tanh(), nn.Dropout(), nn.BatchNorm1d(30)], ids=repr)
def test_checkpoints_have_the_eager_gradients(enabled, layer):
    def f(x):
        return checkpoint(lambda y: layer(y).sin(), x, use_reentrant=False).sum()

    def gradient(run):
        torch.manual_seed(0)
        x = torch.randn(4, 30, requires_grad=True)
        return torch.autograd.grad(run(x), x)[0].tolist(), torch.rand(1)

    assert gradient(compiled(f)) == gradient(f)


def test_transforms_and_optimizers(enabled):
    f, x = torch.func.vmap(torch.func.grad(lambda x: x.sin().sum())), torch.randn(3, 2)
    assert torch.equal(compiled(f)(x), x.cos())
    w = nn.Parameter(torch.zeros(4))
    w.sum().backward()
    compiled(torch.optim.AdamW([w], 0.5).step)()
    assert w.tolist() == pytest.approx([-0.5] * 4)
