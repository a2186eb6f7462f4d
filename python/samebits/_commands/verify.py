"""Check receipts. It exits with 0 if all hold, 1 if one does not, and 2 if it cannot tell."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import llm
from .._errors import bad_value, error
from ..llm._verify import Claim, check
from . import options

_ENDINGS = {
    "end_token": "an end token",
    "stop": "a stop text",
    "max_tokens": "max_tokens",
    "cut_short": "where its maker cut it short",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "receipts",
        metavar="RECEIPT",
        nargs="+",
        help="a JSON file with a receipt, or with a response of the server; - is what is piped in",
    )


def _claims_in(document: Any) -> Iterator[tuple[Claim, Any]]:
    """Each receipt, with the choice of a response that it came in, if any."""
    choices = document.get("choices") if isinstance(document, dict) else None
    if not isinstance(choices, list) or not choices:
        yield Claim(document), {}
        return
    for choice in choices:
        if not isinstance(choice, dict) or "receipt" not in choice:
            raise bad_value('this response has no receipt; ask for one with "receipt": true')
        yield Claim(choice["receipt"]), choice


def _read(name: str) -> list[tuple[str, Claim, Any]]:
    try:
        contents = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        found = list(_claims_in(json.loads(contents)))
    except error as fault:
        raise bad_value(f"{name}: {fault}") from None
    except (ValueError, RecursionError) as fault:
        raise bad_value(f"{name} is no JSON: {fault}") from None
    return [(f"{name}, choice {i}" if len(found) > 1 else name, *x) for i, x in enumerate(found)]


def _check_choice(of: llm.model, claim: Claim, choice: dict[str, Any]) -> None:
    """A reader of a response sees the choice's text. It may echo the prompt before the reply."""
    message = choice.get("message")
    text = message.get("content") if isinstance(message, dict) else choice.get("text", claim.text)
    if text == claim.text:
        return
    if message is None and isinstance(text, str) and text.endswith(claim.text or ""):
        echo = text.removesuffix(claim.text or "")
        if echo == claim.prompt_text or of.tokenizer.encode(echo) == claim.prompt:
            return
    raise llm.mismatch("the text of the response is not that of its receipt")


def run(given: argparse.Namespace) -> int:
    claims = [claim for name in given.receipts for claim in _read(name)]
    model = None
    status = 0
    for name, claim, choice in claims:
        if not model or model._bits != claim.bits:
            model = None  # Two might not fit in memory.
            model = options.load_model(given, claim.bits["precision"], claim.bits["cache_dtype"])
        try:
            check(model, claim)
            _check_choice(model, claim, choice)
        except llm.mismatch as fault:
            print(f"{name}: FAILED: {fault}", flush=True)
            status = 1
        else:
            sizes = f"a prompt of {len(claim.prompt)} tokens, and a reply of {len(claim.tokens)}"
            print(f"{name}: verified: {sizes} up to {_ENDINGS[claim.ending]}", flush=True)
    return status
