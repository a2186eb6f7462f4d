"""PyTorch's modules and tensors."""

import numpy as np
import pytest
import samebits as sb
from bits import assert_close, floats

torch = pytest.importorskip("torch", reason="it needs PyTorch; `./dev matrix torch` has that")


def test_one_call_takes_a_module_there(device):
    torch.manual_seed(0)
    nn = torch.nn
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.GELU(), nn.Dropout(), nn.Flatten()
    module = nn.Sequential(*layers, nn.Linear(8 * 36, 5))
    x = floats(4, 3, 8, 8)
    options = {"input_names": ["x"], "dynamic_shapes": [{0: torch.export.Dim("batch")}]}
    nets = [
        sb.onnx.from_torch(module, torch.from_numpy(x), backend=on, **options)
        for on in (sb.cpu(), device)
    ]
    assert all(part.training for part in module.modules())
    [y], [first] = nets[0].run(None, {"x": x}), nets[1].run(None, {"x": torch.from_numpy(x[:1])})
    assert sb.digest(y[:1]) == sb.digest(first)
    assert_close(y, module.eval()(torch.from_numpy(x)).detach().numpy())


@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "bfloat16", "float32"])
def test_tensors_cross_without_a_copy(dtype):
    theirs = torch.arange(6).reshape(2, 3).to(getattr(torch, dtype)).T
    ours = sb.from_dlpack(theirs)
    assert ours.dtype == np.dtype(dtype) and ours.tolist() == theirs.tolist()
    back = torch.from_dlpack(ours[1:])
    assert back.data_ptr() == theirs[1:].data_ptr() and torch.equal(back, theirs[1:])
    assert sb.cpu().upload(theirs).tolist() == theirs.tolist()


def test_a_parameter_says_what_to_do():
    with pytest.raises(BufferError, match="detach"):
        sb.cpu().upload(torch.nn.Parameter(torch.ones(2)))


def test_a_lazy_sign_is_kept():
    x = torch.tensor([1 + 2j]).conj().imag
    assert sb.cpu().upload(x).tolist() == sb.view(x).tolist() == sb.add(x, 0).tolist() == [-2]
    assert sb.view(x).is_read_only


def test_a_flipped_view_crosses_as_a_copy():
    assert torch.from_dlpack(sb.cpu().upload([1, 2, 3])[::-1]).tolist() == [3, 2, 1]


def test_unbind_has_pytorchs_shapes():
    class Rows(torch.nn.Module):
        def forward(self, x):
            first, second = x.unbind()
            return first * second

    x = torch.arange(6.0).reshape(2, 3)
    [y] = sb.onnx.from_torch(Rows(), x, input_names=["x"]).run(None, {"x": x})
    assert y.tolist() == [0, 4, 10]
