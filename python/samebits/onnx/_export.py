"""From PyTorch, by way of its exporter."""

import os
import tempfile
from typing import Any

from .. import _backends, _core
from ._runtime import InferenceSession


def from_torch(
    module: Any,
    args: Any,
    *,
    backend: _backends.backend | None = None,
    precision: _core.precision | str = "full",
    **options: Any,
) -> InferenceSession:
    """A session that computes what a PyTorch module does in evaluation mode.

    `args` are example inputs. They and the `options`, such as `input_names` and `dynamic_shapes`,
    go to `torch.onnx.export`. Its versions may write other graphs, and so give other bits: to keep
    those, export once and keep the file.
    """
    import torch

    modes = [(part, part.training) for part in module.modules()]
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.onnx")
        try:
            examples = tuple(args) if isinstance(args, (tuple, list)) else (args,)
            torch.onnx.export(module.eval(), examples, path, **{"verbose": False, **options})
        finally:
            for part, was_training in modes:
                part.training = was_training
        return InferenceSession(path, backend=backend, precision=precision)
