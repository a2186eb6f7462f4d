"""The arguments that the commands share."""

from __future__ import annotations

import argparse
from pathlib import Path

from .. import _backends, llm
from ..llm._chat import ChatTemplate, read_template
from ..llm._settings import CACHE_DTYPES, PRECISIONS


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**62:
        raise argparse.ArgumentTypeError(f"{text!r} is no positive integer")
    return int(text)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a GGUF file, a folder, or a name on the Hugging Face hub"
    )
    parser.add_argument(
        "--device",
        help="cpu, oracle, or a part of an OpenCL device's name; by default a GPU, or else cpu",
    )


def add_model_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--context", type=positive, metavar="TOKENS", help="of a prompt and its reply"
    )
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="full",
        help="of weights that are floats; fixed16 uses tensor cores, and changes the logits",
    )
    parser.add_argument(
        "--cache-dtype",
        choices=CACHE_DTYPES,
        default="float16",
        help="of the cached keys; it changes the logits",
    )
    parser.add_argument(
        "--chat-template", type=Path, metavar="FILE", help="a Jinja template, for the model's own"
    )


def load_model(
    given: argparse.Namespace, precision: str, cache_dtype: str, context: int | None = None
) -> llm.model:
    on = _backends.backend_named(given.device) if given.device else _backends.best_backend()
    return llm.load(given.model, on, precision=precision, cache_dtype=cache_dtype, context=context)


def chat_template(given: argparse.Namespace, of: llm.model) -> ChatTemplate:
    return of._chat_template(read_template(given.chat_template) if given.chat_template else None)
