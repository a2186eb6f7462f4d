import pytest
import samebits as sb


@pytest.fixture(params=["cpu", "device"])
def backend(request):
    return sb.cpu() if request.param == "cpu" else request.getfixturevalue("device")


@pytest.fixture
def enabled(backend):
    with sb.torch.enabled(backend):
        yield backend
