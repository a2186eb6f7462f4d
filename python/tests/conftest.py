"""The tests are of the installed package. They need an OpenCL device, and fail without one."""

import os
import tempfile

import hypothesis
import pytest
import samebits as sb

_KERNELS = tempfile.TemporaryDirectory()
os.environ.setdefault("SAMEBITS_CACHE_DIR", _KERNELS.name)

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=300
)
hypothesis.settings.register_profile("long", database=None, deadline=None, max_examples=3000)
hypothesis.settings.load_profile("seeded")


def pytest_unconfigure():
    _KERNELS.cleanup()


@pytest.fixture
def plans(monkeypatch):
    """The plans that configured functions make."""
    made, make = [], sb._configured.Plan
    monkeypatch.setattr(sb._configured, "Plan", lambda *a, **k: made.append(1) or make(*a, **k))
    return made


@pytest.fixture(scope="session")
def chat_folder(tmp_path_factory):
    import small_models  # Not every leg has its packages.

    return small_models.save_chat_model(tmp_path_factory.mktemp("chat") / "small")


@pytest.fixture(scope="session")
def chat_model(chat_folder):
    return sb.llm.load(chat_folder, sb.cpu())


@pytest.fixture(scope="session")
def device():
    return sb.opencl()


@pytest.fixture(scope="session", params=["cpu", "oracle", "device"])
def on(request):
    """Each backend."""
    if request.param == "device":
        return request.getfixturevalue("device")
    return getattr(sb, request.param)()
