"""ONNX Runtime's interface, so that a program which uses that changes one line."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .. import _backends
from .._errors import bad_type, bad_value
from ._settings import SessionOptions, get_available_providers
from ._session import Path, session, value_info


@dataclasses.dataclass(frozen=True)
class NodeArg:
    """An input or an output. Its type is as in "tensor(float)"."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclasses.dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _node_args(values: Iterable[value_info]) -> list[NodeArg]:
    return [
        NodeArg(x.name, f"tensor({x.type.replace('half', 'float16')})", list(x.shape or ()))
        for x in values
    ]


class InferenceSession:
    """Stands in for `onnxruntime.InferenceSession`, and gives the same bits on every backend.

    `backend` is by default `best_backend()`. ONNX Runtime's options and providers are ignored.
    """

    def __init__(
        self,
        path_or_bytes: Path | bytes,
        sess_options: object = None,
        providers: object = None,
        provider_options: object = None,
        *,
        backend: _backends.backend | None = None,
        **ignored: object,
    ) -> None:
        if isinstance(sess_options, _backends.backend):
            raise bad_type("onnx: a backend is given by its keyword, as in backend=sb.cpu()")
        if not isinstance(backend, _backends.backend | None):
            raise bad_type(f"onnx: {backend!r} is no backend, as sb.cpu() and sb.opencl() are")
        #: The model with C++'s interface.
        self.session = session(backend or _backends.best_backend(), path_or_bytes)
        self._options = sess_options or SessionOptions()
        self._inputs = {x.name: x for x in self.session.info.inputs}
        self._output_names = [x.name for x in self.session.info.outputs]

    @property
    def backend(self) -> _backends.backend:
        return self.session.backend

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
        *,
        seed: int = 0,
    ) -> list[np.ndarray]:
        """These outputs, or with none all in the model's order. A list takes its input's dtype.

        `seed` is for the random nodes that have none of their own.
        """
        if isinstance(output_names, str):
            raise bad_type(f"onnx: the outputs' names are a list, as in [{output_names!r}]")
        wanted = list(() if output_names is None else output_names) or self._output_names
        for name in wanted:
            if name not in self._output_names:
                known = ", ".join(f'"{x}"' for x in self._output_names)
                raise bad_value(f'onnx: the model has no output "{name}"; it gives {known}')
        inputs = {
            name: self._as_declared(name, x) for name, x in input_feed.items() if x is not None
        }
        outputs = self.session.run(inputs, seed=seed)
        return [self.backend._handed_over(outputs[name]._value) for name in wanted]

    def _as_declared(self, name: str, x: Any) -> Any:
        declared = self._inputs.get(name)
        if declared is None:
            return x
        if type(x) in (list, tuple, bool, int, float):
            try:
                x = np.asarray(x, declared.dtype)
            except (ValueError, TypeError, OverflowError) as fault:
                raise bad_value(f'onnx: input "{name}" is not {declared.type}: {fault}') from None
        # Programs pass a scalar with axes of extent 1, since ONNX Runtime does not check its shape.
        is_boxed = declared.shape == [] and isinstance(x, np.ndarray) and x.size == 1
        return x.reshape(()) if is_boxed else x

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that must be given."""
        return _node_args(x for x in self.session.info.inputs if not x.has_default)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that may be left out."""
        return _node_args(x for x in self.session.info.inputs if x.has_default)

    def get_outputs(self) -> list[NodeArg]:
        return _node_args(self.session.info.outputs)

    def get_modelmeta(self) -> ModelMetadata:
        model = self.session.info
        return ModelMetadata(
            model.producer,
            model.graph_name,
            model.domain,
            model.description,
            model.graph_description,
            model.version,
            dict(model.metadata),
        )

    def get_session_options(self) -> object:
        return self._options

    def get_providers(self) -> list[str]:
        return get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: {} for name in self.get_providers()}

    def set_providers(self, providers: object = None, provider_options: object = None) -> None:
        """Ignored, as the constructor's are."""

    def disable_fallback(self) -> None:
        """Ignored, since a session has one backend."""

    def enable_fallback(self) -> None:
        """Ignored, since a session has one backend."""
