"""PyTorch's meaning: what a program sees of its tensors, on the host and on a device."""

import copy
import io
import pickle

import numpy as np
import pytest
import samebits as sb
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn


def gradient(f, values):
    x = torch.tensor(values, dtype=torch.float32, requires_grad=True)
    return torch.autograd.grad(f(x), x)[0].tolist()


def test_operators_are_the_library_s(enabled):
    x, w = torch.randn(9, 300), torch.randn(300, 7)
    wanted = sb.softmax(sb.exp(x.numpy()) @ w.numpy(), 1)
    assert sb.digest((x.exp() @ w).softmax(1).numpy()) == sb.digest(sb.cpu().eval(wanted))


def test_conventions_of_gradients(enabled):
    assert gradient(torch.max, [4, 1, 4]) == [0.5, 0, 0.5]
    assert gradient(lambda x: x.pow(torch.arange(3)).sum(), [0, 0, 0]) == [0, 1, 0]
    assert gradient(torch.linalg.vector_norm, [0, 0]) == [0, 0]
    weights = torch.tensor([2.0**24, 1, -(2.0**24), 7])
    assert gradient(lambda x: x[[1, 1, 1, 0]] @ weights, [0, 0]) == [7, 0]


@pytest.mark.parametrize("precision, bits", [("highest", 0x42000000), ("high", 0x42000008)])
def test_precision_of_products(enabled, precision, bits):
    torch.set_float32_matmul_precision(precision)
    try:
        y = torch.tensor([[1.0, 2, 3]]) @ torch.tensor([[4.0], [5], [6]])
    finally:
        torch.set_float32_matmul_precision("highest")
    assert y.view(torch.int32).item() == bits


def test_promotion(enabled):
    half, whole = torch.ones(2, dtype=torch.float16), torch.arange(2, dtype=torch.int8)
    assert (half * torch.tensor(3.0, dtype=torch.float64)).dtype == torch.float16
    assert (whole / 2).tolist() == [0, 0.5]
    assert (whole + torch.ones(2, dtype=torch.uint8)).dtype == torch.int16
    with pytest.raises(RuntimeError, match="can't be cast"):
        whole += 0.5


def test_views_see_writes(enabled):
    x = torch.arange(12.0).view(3, 4) * 1
    row, columns = x[1], x.T[::2]
    row += 100
    columns.mul_(2)
    x[x > 200] = -1
    assert x.tolist() == [[0, 1, 4, 3], [-1, 105, -1, 107], [16, 9, 20, 11]]
    x.resize_(4, 4)[3] = x[0].flip(0)
    assert x[2:].tolist() == [[16, 9, 20, 11], [3, 4, 1, 0]]


def test_many_axes_and_bytes_of_floats_move(enabled):
    x = torch.arange(1024.0).view([2] * 10)
    order = list(reversed(range(10)))
    assert np.array_equal(x.permute(order).contiguous().numpy(), x.numpy().transpose(order))
    assert (x + x).flatten()[-1] == 2046
    narrow = torch.arange(4, dtype=torch.uint8).view(torch.float8_e4m3fn)
    assert narrow.clone().view(torch.uint8).tolist() == [0, 1, 2, 3]


def test_numpy_shares_memory_both_ways(enabled):
    x = torch.ones(300) * 2
    seen, given = x.numpy(), np.ones(300, np.float32)
    x += 1
    assert seen[7] == 3
    seen[7] = 9
    assert (x * 2)[7] == 18
    y = torch.from_numpy(given)
    y += x
    given[0] = 0
    assert (given[7], (y + 1)[0]) == (10, 1)
    assert np.from_dlpack(x + 1)[7] == np.asarray(sb.view(x + 1))[7] == 10


def test_printing_and_numbers(enabled):
    x = torch.arange(3.0) / 2
    assert repr(x) == "tensor([0.0000, 0.5000, 1.0000])"
    assert (f"{x[1]:.2f}", float(x.sum()), int(x.argmax()), bool(x.any())) == ("0.50", 1.5, 2, True)
    assert torch.tensor([x[1], x[2]]).tolist() == [0.5, 1]


def test_files_and_copies_have_the_latest_values(enabled, tmp_path):
    model = nn.Linear(40, 30)
    with torch.no_grad():
        model.weight.copy_(torch.arange(1200).view(30, 40))
    torch.save(model.state_dict(), tmp_path / "a")
    torch.save(model.state_dict(), tmp_path / "b", _use_new_zipfile_serialization=False)
    save_file(model.state_dict(), tmp_path / "c")
    states = [torch.load(tmp_path / "a"), torch.load(tmp_path / "a", mmap=True)]
    states += [torch.load(tmp_path / "b", weights_only=False), load_file(tmp_path / "c")]
    states += [x.state_dict() for x in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)))]
    for state in states:
        state["weight"] += 1
        assert state["weight"].flatten().tolist() == list(range(1, 1201))


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript(enabled):
    model, x = nn.Sequential(nn.Linear(40, 30), nn.GELU(), nn.Tanh()), torch.randn(5, 40)
    for script in (torch.jit.script(model), torch.jit.trace(model, x)):
        nn.init.normal_(model[0].weight)
        torch.jit.save(script, file := io.BytesIO())
        loaded = torch.jit.load(io.BytesIO(file.getvalue()))
        assert all(torch.equal(loaded(x), model(x)) for _ in range(4))


def test_pytorch_s_own_readers_of_memory_see_the_latest_values(enabled):
    odd = torch.arange(70000) * 2 + 1
    assert [len(x) for x in torch.ones(10).tensor_split(odd[:3])] == [1, 2, 2, 5]
    packed = nn.utils.rnn.pack_padded_sequence(torch.ones(3, 2), (odd.flip(0) + 0)[-2:])
    assert packed.batch_sizes.tolist() == [2, 1, 1]
    assert (torch.ones(2) * 2)._lazy_clone().tolist() == [2, 2]
    if torch.__version__ >= "2.16":
        slope = torch.func.grad(lambda x: x.sum() * (x * 2).tolist()[0])(torch.ones(2))
        assert slope.tolist() == [2, 2]


def test_loaded_weights_are_uploaded_once(device, tmp_path):
    save_file({"w": torch.ones(100)}, tmp_path / "a")
    torch.save(torch.ones(100), tmp_path / "b")
    with sb.torch.enabled(device), safe_open(tmp_path / "a", "pt") as file:
        for w in (file.get_slice("w")[...], torch.load(tmp_path / "b")):
            assert w.sum() == 100
            assert sb.torch.current.get()._find(w)[1].buffer is not None


def test_tensors_outlive_the_block(backend):
    before = torch.ones(300)
    with sb.torch.enabled(backend):
        before *= 3
        inside = before + 1
        with sb.torch.enabled(sb.cpu(threads=1)):
            inside += 1
        inside *= 2
    assert (before.sum(), inside.sum()) == (900, 3000)
    inside += 1
    with sb.torch.enabled(backend):
        assert inside.sum() == 3300


def test_hooks_and_gradients_of_gradients(enabled):
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x**3
    y.register_hook(lambda g: g * 2)
    [slope] = torch.autograd.grad(y.sum(), x, create_graph=True)
    slope.sum().backward()
    assert (slope.tolist(), x.grad.tolist()) == ([6, 24], [12, 24])
    assert torch.func.vmap(torch.func.grad(torch.square))(x.detach()).tolist() == [2, 4]


def test_a_saved_tensor_that_changes_is_an_error(enabled):
    y = torch.ones(3, requires_grad=True).exp()
    y.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        y.sum().backward()


def test_autocast(enabled):
    layer, x = nn.Linear(64, 8), torch.randn(4, 64)
    with torch.autocast("cpu"):
        y = layer(x)
    narrow = (each.bfloat16().float() for each in (x, layer.weight, layer.bias))
    assert torch.equal(y, nn.functional.linear(*narrow).bfloat16())
    y.sum().backward()
    assert layer.weight.grad.dtype == torch.float32


def test_bad_input_is_an_error_that_names_the_operator(enabled):
    x = torch.ones(3, 4)
    with pytest.raises(RuntimeError, match=r"aten::add.*\(3, 4\) and \(5"):
        x + torch.ones(5)
    with pytest.raises(IndexError, match="index -1 is out of range; it must be from 0 to 2"):
        nn.functional.embedding(torch.tensor([-1]), x).tolist()
    with pytest.raises(RuntimeError, match="overlaps itself"):
        x[:1].expand(3, 4).add_(1)
    assert x.sum() == 12


OPTIMIZERS = [
    *((name, {}) for name in "Adagrad RMSprop Adadelta Adamax NAdam RAdam ASGD Rprop".split()),
    ("RMSprop", {"foreach": True, "centered": True}),
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.1, "maximize": True}),
    ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1, "fused": True}),
    ("Adam", {"weight_decay": 0.1, "amsgrad": True, "betas": (0.5, 0.6)}),
    ("Adam", {"maximize": True, "foreach": True}),
    ("AdamW", {"weight_decay": 0.1}),
    ("AdamW", {"fused": True}),
]


@pytest.mark.parametrize("name, options", OPTIMIZERS)
def test_optimizers_are_within_rounding(name, options):
    def trained():
        w, rare = nn.Parameter(torch.linspace(-1, 1, 50)), nn.Parameter(torch.ones(()))
        optimizer = getattr(torch.optim, name)([w, rare], 0.01, **options)
        for step in range(4):
            optimizer.zero_grad()
            (w.sin() - (0.3 if step == 1 else rare * 0.3)).square().mean().backward()
            optimizer.step()
        return w, rare

    with sb.torch.enabled(sb.cpu()):
        ours = trained()
    torch.testing.assert_close(ours, trained())


def test_recurrent_and_transformer_layers_are_within_rounding(backend):
    x, lengths = torch.randn(5, 2, 8), torch.tensor([5, 3])
    lstm, gru = nn.LSTM(8, 4, bidirectional=True), nn.GRU(8, 8)
    encoder = nn.TransformerEncoderLayer(8, 2, 16).eval()

    def run():
        packed = lstm(nn.utils.rnn.pack_padded_sequence(x, lengths + 0))[0]
        with torch.no_grad():
            return encoder(gru(nn.utils.rnn.pad_packed_sequence(packed)[0])[0])

    with sb.torch.enabled(backend):
        ours = run()
    torch.testing.assert_close(ours, run())


@pytest.mark.skipif(not hasattr(torch.ops.aten, "_upsample_lanczos2d_aa"), reason="it is newer")
def test_lanczos_is_within_rounding():
    x, options = torch.rand(1, 2, 20, 9), {"mode": "lanczos", "antialias": True}
    with sb.torch.enabled(sb.cpu()):
        ours = nn.functional.interpolate(x, (7, 13), **options)
    torch.testing.assert_close(ours, nn.functional.interpolate(x, (7, 13), **options))
