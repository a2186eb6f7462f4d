"""The processes that a program forks or spawns, such as the workers of a `DataLoader`."""

from __future__ import annotations

import contextlib
import multiprocessing.forkserver
import multiprocessing.spawn
import os
from collections.abc import Callable, Iterator
from typing import Any

from .. import _backends
from ._memory import current
from ._patches import patched, set_to

os.register_at_fork(
    before=lambda: current.get().before_fork(),
    after_in_parent=lambda: current.get().after_fork(is_child=False),
    after_in_child=lambda: current.get().after_fork(is_child=True),
)


class _CallInChild:
    """Unpickling it makes the call."""

    def __init__(self, f: Callable[..., None], *args: Any) -> None:
        self._call = f, args

    def __reduce__(self) -> Any:
        return self._call


@contextlib.contextmanager
def followed(enable: Callable[[str], None]) -> Iterator[None]:
    """A spawned process calls enable(the name of the device) before any of the program's code."""

    def preparation(original: Any, name: str) -> Any:
        on = current.get().on
        device = on.device if isinstance(on, _backends.opencl) else "cpu"
        return original(name) | {"samebits": _CallInChild(enable, device)}

    # The fork server gets no such call, so it must not import the program ahead of its children.
    server = vars(multiprocessing.forkserver)["_forkserver"]
    with patched(multiprocessing.spawn, "get_preparation_data", preparation):
        with set_to(server, "_preload_modules", []):
            yield
