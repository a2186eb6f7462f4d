"""Serve a model by OpenAI's protocol."""

from __future__ import annotations

import argparse
import concurrent.futures
import contextlib
import os
import sys
from pathlib import Path

from .. import _backends, llm
from .._errors import bad_value, error
from .._server.engine import Engine
from .._server.requests import ServedModel
from .._server.warm_up import warm_up
from ..llm._chat import ChatTemplate
from ..llm._extras import extra
from . import options

_USUAL_CACHE_TOKENS = 1 << 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "--host", default="127.0.0.1", help="127.0.0.1 by default; others need an API key"
    )
    parser.add_argument("--port", type=int, default=8000, help="8000 by default; 0 is any")
    parser.add_argument(
        "--api-key",
        action="append",
        metavar="KEY",
        help="it may repeat; by default those in SAMEBITS_API_KEY, between commas",
    )
    parser.add_argument("--name", help="what clients call the model")
    for name, usual, meaning in [
        ("--batch", 64, "the most replies that run at once: 64"),
        ("--queue", 1024, "the most replies that wait for them: 1024"),
        ("--cache-tokens", None, "the most tokens whose keys are kept: 65536, or the context"),
    ]:
        parser.add_argument(name, type=options.positive, default=usual, metavar="N", help=meaning)
    options.add_model_settings(parser)


def _api_keys(given: argparse.Namespace) -> list[str]:
    named = os.environ.get("SAMEBITS_API_KEY")
    keys = [key.strip() for key in given.api_key or (named.split(",") if named else [])]
    if not all(key and key.isascii() and key.isprintable() for key in keys):
        raise bad_value("serve: an API key must be printable ASCII, and not empty")
    return keys


def _cache_tokens(given: argparse.Namespace, info: llm.model_info) -> int:
    """By default at most half of what the weights leave. The cache grows in powers of two."""
    if given.cache_tokens is None:
        half = 1 << max(info.cache_tokens.bit_length() - 2, 6)
        return max(min(max(info.context, _USUAL_CACHE_TOKENS), half), given.context or 0)
    if given.cache_tokens > info.cache_tokens:
        raise bad_value(f"serve: there is memory for the keys of only {info.cache_tokens} tokens")
    if given.cache_tokens < (given.context or 0):
        raise bad_value("serve: --cache-tokens must be at least --context")
    return given.cache_tokens


def _served(given: argparse.Namespace, model: llm.model, cache_tokens: int) -> ServedModel:
    _ = model.tokenizer
    template: ChatTemplate | str
    try:
        template = options.chat_template(given, model)
    except error as fault:
        if given.chat_template:
            raise
        print(f"samebits: only /v1/completions will answer: {fault}", file=sys.stderr)
        template = "this model has no chat template that runs; use /v1/completions"
    # Clients are not told where the files lie.
    path = Path(os.path.abspath(given.model))
    names = [path.name, path.stem, given.model] if path.exists() else [given.model]
    context = min(model.info.context, cache_tokens)
    return ServedModel.of(model, [given.name] if given.name else names, context, template)


def run(given: argparse.Namespace) -> int:
    for package in "uvicorn", "anyio", "starlette":
        extra(package, "the server")
    from .._server import app, listening

    keys = _api_keys(given)
    listener = listening.bound_socket(given.host, given.port, bool(keys))
    model = options.load_model(given, given.precision, given.cache_dtype, given.context)
    cache_tokens = _cache_tokens(given, model.info)
    with concurrent.futures.ThreadPoolExecutor() as helper:
        preparing = helper.submit(_served, given, model, cache_tokens)
        if isinstance(model.backend, _backends.opencl) and model.backend._native.is_quick_gpu:
            warm_up(model, given.batch, cache_tokens)
        served = preparing.result()
    with contextlib.closing(Engine(model, given.batch, cache_tokens)) as engine:
        url = listening.listen(listener)
        device = model.backend.device if isinstance(model.backend, _backends.opencl) else "the CPU"
        sizes = f"a context of {served.context} tokens and a cache of {cache_tokens}"
        print(f"Serving {served.names[0]} at {url} on {device}, with {sizes}", flush=True)
        listening.serve(app.App(served, engine, keys, given.batch + given.queue), listener)
    return 0
