"""C++'s `sb::onnx`, whose results stay on their backend."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _host, _tracing
from .._arrays import expr, tensor
from .._backends import backend
from .._calls import choice, seed_of
from .._dtypes import NUMPY_DTYPES

Path = str | os.PathLike[str]


class value_info(NamedTuple):
    """An input or an output, as the model declares it."""

    name: str
    type: str  #: C++'s name of its dtype, or else one such as "sequence of float" or "map".
    #: An extent or a name for each axis of its tensors, if the rank is known.
    shape: list[int | str | None] | None
    has_default: bool

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """That of its tensors."""
        return NUMPY_DTYPES.get(self.type.rpartition(" ")[2])

    @property
    def is_sequence(self) -> bool:
        return "sequence of " in self.type

    @property
    def is_optional(self) -> bool:
        return self.type.startswith("optional ")


@dataclasses.dataclass
class model_info:
    """What a model says about itself, and in `obstacles` why samebits cannot run it."""

    inputs: list[value_info]
    outputs: list[value_info]
    operators: dict[str, int]
    obstacles: list[str]
    opset: int
    version: int
    producer: str
    domain: str
    graph_name: str
    graph_description: str
    description: str
    metadata: dict[str, str]
    initializers: list[str]


class kernel_time(NamedTuple):
    """One line of a profile."""

    nodes: list[str]
    shape: tuple[int, ...]
    seconds: float


def each_tensor(f: Callable[[Any], Any], value: Any) -> Any:
    """f of a tensor, or of each item of a sequence. An empty optional stays None."""
    if isinstance(value, list):
        return [f(x) for x in value]
    return None if value is None else f(value)


def _model_info(fields: dict[str, Any]) -> model_info:
    for side in ("inputs", "outputs"):
        fields[side] = [value_info(*x) for x in fields[side]]
    return model_info(**fields)


def inspect(path: Path) -> model_info:
    """Reads what a model declares, and whether samebits can run it. It loads no weights."""
    return _model_info(_core.inspect_model(os.fspath(path)))


class session:
    """A model on a backend, from a file or its contents. Any thread may run it.

    For contents, `folder` is where the external data is. `initializers` are arrays that take the
    place of those of their names. `precision` is that of each matrix product with weights.
    """

    def __init__(
        self,
        on: backend,
        model: Path | bytes,
        folder: Path | None = None,
        *,
        initializers: Mapping[str, Any] | None = None,
        precision: _core.precision | str = "full",
    ) -> None:
        chosen = choice(_core.precision, precision)
        self.backend = on
        given = {
            name: _host.borrow(f'onnx: initializer "{name}"', _host.numpy_array(x))
            for name, x in (initializers or {}).items()
        }
        if isinstance(model, (bytes, bytearray, memoryview)):
            self._native = _core.parse_model(on._native, bytes(model), folder, given, chosen)
        else:
            self._native = _core.load_model(on._native, os.fspath(model), given, chosen)
        self.info = _model_info(self._native.info())
        self._sequences = {x.name for x in self.info.inputs if x.is_sequence}

    @staticmethod
    def from_bytes(
        on: backend, contents: bytes, folder: Path | None = None, **options: Any
    ) -> session:
        """C++'s name for a session of a file's contents."""
        return session(on, bytes(contents), folder, **options)

    def run(self, inputs: Mapping[str, Any], *, seed: int = 0, number: int = 0) -> dict[str, Any]:
        """Every output by name, as a new tensor. A sequence is a list, and an empty optional None.

        `seed` is for random nodes that have none. The others draw anew for each `number`.
        """
        draws = seed_of("onnx", seed), seed_of("onnx", number)
        outputs = self._native.run(self._tensors(inputs), *draws)
        return {
            x.name: each_tensor(lambda native: tensor(native, self.backend), y)
            for x, y in zip(self.info.outputs, outputs)
        }

    def profile(self, inputs: Mapping[str, Any], *, seed: int = 0) -> list[kernel_time]:
        """Runs the model, and times its kernels in their order."""
        return [
            kernel_time(*line)
            for line in self._native.profile(self._tensors(inputs), seed_of("onnx", seed))
        ]

    def verify(
        self, reference: session, inputs: Mapping[str, Any], *, seed: int = 0
    ) -> _core.verification:
        """Compares with the same model on the host, and names the first node that differs."""
        return self._native.verify(reference._native, self._tensors(inputs), seed_of("onnx", seed))

    def plans_made(self) -> int:
        """How many times it has planned a part of the model. A shape seen before adds none."""
        return self._native.plans_made()

    def _tensors(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        _tracing.note_effect("runs an ONNX session")
        return {
            name: [self._tensor(name, item) for item in x]
            if name in self._sequences and isinstance(x, list | tuple)
            else self._tensor(name, x)
            for name, x in inputs.items()
            if x is not None
        }

    def _tensor(self, name: str, x: Any) -> _core.Tensor:
        if isinstance(x, (tensor, expr)):
            return (x if isinstance(x, tensor) else self.backend.eval(x))._value
        return _host.borrow(f'onnx: input "{name}"', _host.numpy_array(x))
