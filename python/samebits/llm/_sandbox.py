"""Runs a template from a model's file in jinja2's sandbox, with transformers' conventions."""

from __future__ import annotations

import datetime
import json
import re
from collections.abc import Callable
from typing import Any, NoReturn

from .._errors import error
from ._extras import extra

# A reply depends on its request alone, so it is always the day that Llama 3's templates assume.
_TODAY = datetime.datetime(2024, 7, 26)
_MOST_CHARACTERS = 1 << 26


def _raise_exception(message: str) -> NoReturn:
    raise ValueError(message)


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def compile_template(source: str) -> Callable[[dict[str, Any]], str]:
    sandbox = extra("jinja2.sandbox", "a chat").ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    del sandbox.filters["random"], sandbox.globals["lipsum"]
    sandbox.filters["tojson"] = _to_json
    sandbox.globals |= {"raise_exception": _raise_exception, "strftime_now": _TODAY.strftime}
    # A `generation` block only marks the assistant's turns for training.
    source = re.sub(r"({%[-+]?\s*(?:end)?)generation\b", r"\1with", source)
    try:
        template = sandbox.from_string(source)
    except Exception as fault:  # Its compiler also lets Python's errors through.
        raise error(f"chat: the template cannot be compiled: {fault}") from None

    def render(variables: dict[str, Any]) -> str:
        pieces, size = [], 0
        for piece in template.generate(variables | {"tools": None, "documents": None}):
            pieces.append(piece)
            if (size := size + len(piece) + 1) > _MOST_CHARACTERS:
                raise ValueError(f"it writes more than {_MOST_CHARACTERS} characters")
        return "".join(pieces)

    return render
