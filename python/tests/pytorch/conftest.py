import importlib.util

import pytest
import samebits as sb

if not importlib.util.find_spec("torch"):
    pytest.skip("it needs PyTorch; `./dev matrix torch_newest` has that", allow_module_level=True)


@pytest.fixture(params=["cpu", "device"])
def backend(request):
    return sb.cpu() if request.param == "cpu" else request.getfixturevalue("device")


@pytest.fixture
def enabled(backend):
    with sb.torch.enabled(backend):
        yield backend
