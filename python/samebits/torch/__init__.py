"""PyTorch with our arithmetic, and so with the same bits on every machine.

    with samebits.torch.enabled(sb.opencl()):
        loss = model(x)
        loss.backward()

`python -m samebits.torch script.py` does that for a whole program. docs/pytorch.md is the manual.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

try:
    import torch
except ModuleNotFoundError as fault:
    advice = "samebits.torch needs PyTorch; run pip install 'samebits[torch]'"
    raise ModuleNotFoundError(advice, name=fault.name) from fault

from .. import _backends
from .._errors import bad_type
from . import _access, _compile, _cuda, _distributed, _kernels, _optimizers, _placement, _processes
from ._formulas import unsupported
from ._memory import current, memory_for
from ._patches import Shared

__all__ = ["enabled", "unsupported"]

if torch.__version__ < (2, 6):
    raise ImportError(f"samebits.torch needs PyTorch 2.6 or later, not {torch.__version__}")

_changes = Shared(
    lambda: _kernels.replaced,
    _access.watched,
    _placement.followed,
    _cuda.redirected,
    _distributed.ordered,
    _optimizers.fused,
    _compile.redirected,
    lambda: _processes.followed(_enable_for_good),
)


@contextlib.contextmanager
def enabled(backend: _backends.backend | None = None) -> Iterator[None]:
    """Within it, every operator of PyTorch is computed by `backend`, or raises `unsupported`.

    That holds for all threads, and for the processes that `multiprocessing` starts. Blocks nest.
    The default is `samebits.best_backend()`.
    """
    if not isinstance(backend, _backends.backend | None):
        raise bad_type(f"enabled: it takes a backend such as samebits.cpu(), not {backend!r}")
    with _changes, current.using(memory_for(backend or _backends.best_backend())):
        _access.note_extensions()
        yield


def _enable_for_good(device: str | None) -> None:
    """Threads and exit handlers may outlive a program's main code."""
    backend = _backends.backend_named(device) if device else _backends.best_backend()
    _changes.__enter__()
    current.push(memory_for(backend))
    _access.note_extensions()
