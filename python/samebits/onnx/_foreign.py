"""ONNX Runtime's own objects, as they reach us when a program has replaced only its session class."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._errors import bad_value
from ._values import IOBinding

# A model of one Identity node.
_ANY_MODEL = bytes.fromhex(
    "08073a2f0a100a017812017922084964656e746974791201675a0b0a017812060a0408011200620b0a017912060a04"
    "080112004202100d"
)


def is_session_options(x: object) -> bool:
    return isinstance(x, getattr(sys.modules.get("onnxruntime"), "SessionOptions", ()))


def refuse_initializers(options: Any, names: Iterable[str]) -> None:
    """Its SessionOptions do not give back their initializers, and only refuse a name twice.

    So each name is tried on a copy, which a session that is never started makes.
    """
    runtime: Any = sys.modules["onnxruntime"]
    value = runtime.OrtValue.ortvalue_from_numpy(np.zeros(1, np.float32))
    holder = runtime.capi._pybind_state.InferenceSession(options, _ANY_MODEL, False, False)
    for name in dict.fromkeys(names):
        try:
            holder.session_options.add_initializer(name, value)
            holder.session_options.add_external_initializers([name], [value])
        except RuntimeError:
            raise bad_value(
                f'onnx: the options replace the initializer "{name}", but ONNX Runtime keeps its '
                "values to itself; add it to an sb.onnx.SessionOptions"
            ) from None


def lend_io_binding(our_sessions: type) -> None:
    """Lets `onnxruntime.IOBinding(session)` give ours for one of our sessions. Its own would fail."""
    theirs: Any = getattr(sys.modules.get("onnxruntime"), "IOBinding", IOBinding)

    def new(kind: type, session: object) -> object:
        return IOBinding(session) if isinstance(session, our_sessions) else object.__new__(kind)

    if theirs is not IOBinding:
        theirs.__new__ = new
