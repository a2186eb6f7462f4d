"""ONNX Runtime's interface, so that a program which uses that changes one line."""

from __future__ import annotations

import dataclasses
import itertools
import os
import pathlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .. import _backends, _core
from .._errors import bad_type, bad_value, error
from . import _foreign, _settings
from ._session import Path, each_tensor, session, value_info
from ._settings import SessionOptions, get_available_providers
from ._values import IOBinding, OrtValue, array_in

# With these, ONNX Runtime computes other values than the model's.
_REFUSED_ENTRIES = "session.set_denormal_as_zero", "optimization.enable_gelu_approximation"
_FOLDER_ENTRY = "session.model_external_initializers_file_folder_path"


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


def _type_of(x: value_info) -> str:
    name = f"tensor({x.type.rpartition(' ')[2].replace('half', 'float16')})"
    name = f"seq({name})" if x.is_sequence else name
    return f"optional({name})" if x.is_optional else name


def _node_args(values: Iterable[value_info]) -> list[NodeArg]:
    return [
        NodeArg(x.name, _type_of(x), [] if x.is_sequence else [*(x.shape or ())]) for x in values
    ]


def _entry(options: Any, key: str) -> str | None:
    try:
        return options.get_session_config_entry(key)
    except RuntimeError:
        return None


def _backend_for(options: Any) -> _backends.backend:
    best, threads = _backends.best_backend(), options.intra_op_num_threads
    return _backends.cpu(threads=threads) if threads and isinstance(best, _backends.cpu) else best


def _load(on: _backends.backend, model: Path | bytes, options: Any, precision: Any) -> session:
    for key in _REFUSED_ENTRIES:
        if _entry(options, key) not in (None, "0"):
            raise bad_value(f'onnx: "{key}" would change the bits of results; leave it out')
    folder = _entry(options, _FOLDER_ENTRY) or None
    if folder and isinstance(model, (str, os.PathLike)):
        model = pathlib.Path(model).read_bytes()
    if isinstance(options, SessionOptions):
        given = {name: array_in(x) for name, x in options._initializers.items()}
        return session(on, model, folder, initializers=given, precision=precision)
    loaded = session(on, model, folder, precision=precision)
    _foreign.refuse_initializers(options, loaded.info.initializers)
    return loaded


class InferenceSession:
    """Stands in for `onnxruntime.InferenceSession`, and gives the same bits on every backend.

    `backend` is by default `best_backend()`, with the options' threads if that is the CPU.
    `precision=sb.fixed16` makes matrix products with weights quicker, and changes their bits.
    Providers, and the keywords that steer ONNX Runtime's optimizer, change nothing.
    """

    def __init__(
        self,
        path_or_bytes: Path | bytes,
        sess_options: Any = None,
        providers: object = None,
        provider_options: object = None,
        *,
        backend: _backends.backend | None = None,
        precision: _core.precision | str = "full",
        disabled_optimizers: object = None,
        enable_fallback: object = None,
        read_config_from_model: object = None,
    ) -> None:
        if isinstance(sess_options, _backends.backend):
            raise bad_type("onnx: a backend is given by its keyword, as in backend=sb.cpu()")
        if not isinstance(backend, _backends.backend | None):
            raise bad_type(f"onnx: {backend!r} is no backend, as sb.cpu() and sb.opencl() are")
        options = SessionOptions() if sess_options is None else sess_options
        if not (isinstance(options, SessionOptions) or _foreign.is_session_options(options)):
            raise bad_type(f"onnx: sess_options is a {type(options).__name__}, not SessionOptions")
        #: The model with C++'s interface.
        self.session = _load(backend or _backend_for(options), path_or_bytes, options, precision)
        self._inputs = {x.name: x for x in self.session.info.inputs}
        self._output_names = [x.name for x in self.session.info.outputs]
        self._first_seed = _settings.first_seed
        self._run_numbers = itertools.count()
        _foreign.lend_io_binding(InferenceSession)

        # Libraries read these of ONNX Runtime's sessions.
        is_path = isinstance(path_or_bytes, (str, os.PathLike))
        self._model_path = os.fspath(path_or_bytes) if is_path else None
        self._sess_options = options

    @property
    def backend(self) -> _backends.backend:
        return self.session.backend

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
        *,
        seed: int | None = None,
    ) -> list[Any]:
        """These outputs, or with none all in the model's order. A list takes its input's dtype.

        A sequence is a list of arrays, and an empty optional is None.

        Random nodes draw anew in each run, in a sequence that every new session repeats. `seed=n`
        gives the draws of run n, from 0, and does not count as a run.
        """
        if isinstance(output_names, str):
            raise bad_type(f"onnx: the outputs' names are a list, as in [{output_names!r}]")
        if getattr(run_options, "terminate", False):
            raise error("onnx: the run's options say to terminate")
        wanted = list(() if output_names is None else output_names)
        for name in set(wanted).difference(self._output_names) if wanted else ():
            known = ", ".join(f'"{x}"' for x in self._output_names)
            raise bad_value(f'onnx: the model has no output "{name}"; it gives {known}')
        inputs = {
            name: self._as_declared(name, array_in(x))
            for name, x in input_feed.items()
            if x is not None
        }
        number = next(self._run_numbers) if seed is None else seed
        outputs = self.session.run(inputs, seed=(self._first_seed + number) % 2**64, number=number)
        return [
            each_tensor(lambda y: self.backend._handed_over(y._value), outputs[name])
            for name in wanted or self._output_names
        ]

    def run_with_ort_values(
        self,
        output_names: Iterable[str] | None,
        input_dict_ort_values: Mapping[str, Any],
        run_options: object = None,
    ) -> list[OrtValue]:
        return [OrtValue(y) for y in self.run(output_names, input_dict_ort_values, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: object = None) -> None:
        if not iobinding._outputs:
            raise bad_value("onnx: no output is bound")
        iobinding._receive(self.run(iobinding._outputs, iobinding._inputs, run_options))

    def _as_declared(self, name: str, x: Any) -> Any:
        declared = self._inputs.get(name)
        if declared is None:
            return x
        if declared.is_sequence and isinstance(x, list | tuple):
            return [self._as_tensor(declared, array_in(item)) for item in x]
        return self._as_tensor(declared, x)

    @staticmethod
    def _as_tensor(declared: value_info, x: Any) -> Any:
        if type(x) in (list, tuple, bool, int, float):
            try:
                x = np.asarray(x, declared.dtype)
            except (ValueError, TypeError, OverflowError) as fault:
                raise bad_value(
                    f'onnx: input "{declared.name}" is not {declared.type}: {fault}'
                ) from None
        # Programs pass a scalar with axes of extent 1, since ONNX Runtime does not check its shape.
        is_scalar = declared.shape == [] and not declared.is_sequence
        is_boxed = is_scalar and isinstance(x, np.ndarray) and x.size == 1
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
        return self._sess_options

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
