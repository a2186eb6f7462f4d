"""From a path or a name on the hub to a model."""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from .. import _backends, _core
from .._calls import choice
from .._dtypes import core_dtype
from .._errors import bad_type, error
from ._extras import extra
from ._model import model
from ._settings import count_of

_NAME_ON_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?<!\.gguf)(?:/((?:\w[\w.-]*/)*\w[\w.-]*\.gguf))?")


def _located(name: str | os.PathLike[str]) -> Path:
    """A text that is no path here may be `owner/model`, or `owner/model/file.gguf`."""
    on_hub = isinstance(name, str) and _NAME_ON_HUB.fullmatch(name)
    if not on_hub or os.path.exists(Path(name).parts[0]):
        return Path(name).expanduser()
    repository, file = on_hub.groups()
    if file:
        wanted = [re.sub(r"-\d{5}(-of-\d{5}\.gguf)$", r"-*\1", glob.escape(file))]
    else:
        wanted = ["config.json", "generation_config.json", "model*.safetensors*"]
        wanted += ["tokenizer.json", "tokenizer_config.json", "chat_template.*"]
    hub = extra("huggingface_hub", f"{name} is no path here, and a download")
    try:
        return Path(hub.snapshot_download(repository, allow_patterns=wanted), file or "")
    except Exception as fault:  # Its errors have no common class.
        raise error(f"llm: {name} is no path here, nor could it be downloaded: {fault}") from fault


class _ProgressLine:
    def __init__(self, name: object) -> None:
        self._name = name
        self._percent = -1

    def __call__(self, done: int, total: int) -> None:
        if 100 * done // total > self._percent:
            self._percent = 100 * done // total
            line = f"\rLoading {self._name}: {self._percent}% of {total / 1e6:,.0f} MB"
            print(line, end="\n" if done == total else "", file=sys.stderr, flush=True)


def load(
    name: str | os.PathLike[str],
    backend: _backends.backend | None = None,
    *,
    precision: _core.precision | str = "full",
    cache_dtype: DTypeLike = np.float16,
    context: int | None = None,
    chunk: int = 512,
    memory: int | None = None,
    progress: bool | Callable[[int, int], object] | None = None,
) -> model:
    """A GGUF file, a Hugging Face folder or a name on the hub, by default on the best backend.

    Only `precision`, which is for weights that are floats, and `cache_dtype` bear on the logits.
    `context` limits a sequence's tokens, `chunk` those that run at once, and `memory` the bytes of
    the weights and the cache of keys. `progress` is shown on a terminal by default, and may be a
    function of the bytes that are loaded and of their total.
    """
    if not isinstance(name, (str, os.PathLike)):
        raise bad_type(f"load: the model is a path or a name, not {type(name).__name__}")
    on = _backends.best_backend() if backend is None else backend
    if not isinstance(on, _backends.backend):
        raise bad_type(f"load: the backend is such as sb.cpu() or sb.opencl(), not {on!r}")
    limits = {"context": context or 0, "chunk": chunk, "memory": memory or 0}
    sizes = [count_of("load", *limit) for limit in limits.items()]
    dtypes = choice(_core.precision, precision), core_dtype("load", cache_dtype)
    if progress is None:
        progress = bool(sys.stderr) and sys.stderr.isatty()
    show = _ProgressLine(name) if progress is True else progress

    def tell(done: int, total: int) -> None:
        if show:
            show(done, total)

    native = _core.load_language_model(
        on._native, _located(name), *dtypes, sizes[0], sizes[1], sizes[2], tell
    )
    bits = {"precision": dtypes[0].name, "cache_dtype": np.dtype(cache_dtype).name}
    return model(native, on, bits)
