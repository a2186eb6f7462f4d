"""Check receipts. It exits with 0 if all hold, 1 if one does not, and 2 if it cannot tell."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from .. import llm
from .._errors import bad_value, error
from .._server.choices import finish_reason_of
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


def _read(name: str) -> Any:
    try:
        return json.loads(sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes())
    except (ValueError, RecursionError) as fault:
        raise bad_value(f"it is no JSON: {fault}") from None


def _is_text_of(of: llm.model, claim: Claim, choice: dict[str, Any]) -> bool:
    """A completion may echo the prompt before the reply."""
    if isinstance(message := choice.get("message"), dict):
        return message.get("content") == claim.text
    text, reply = choice.get("text"), claim.text or ""
    if not isinstance(text, str) or not text.endswith(reply):
        return False
    echo = text.removesuffix(reply)
    return echo in ("", claim.prompt_text) or of.tokenizer.encode(echo) == claim.prompt


def _check_choice(of: llm.model, claim: Claim, response: dict[str, Any], number: int) -> None:
    """What a reader of the response sees must be what the receipt says."""
    choice, seed = response["choices"][number], response.get("seed")
    for name, is_right in {
        "text": _is_text_of(of, claim, choice),
        "finish_reason": choice.get("finish_reason") == finish_reason_of(claim.ending),
        "seed": type(seed) is int and (claim.settings.seed - seed) % 2**64 <= number,
    }.items():
        if not is_right:
            raise llm.mismatch(f"the {name} of the response is not that of its receipt")


class _Judge:
    def __init__(self, given: argparse.Namespace) -> None:
        self.has_failed = self.has_unreadable = False
        self._given = given
        self._model: llm.model | None = None

    def check_file(self, name: str) -> None:
        try:
            document = _read(name)
        except (error, OSError) as fault:
            return self._cannot_read(name, fault)
        choices = document.get("choices") if isinstance(document, dict) else None
        if not isinstance(choices, list) or not choices:
            return self._check(name, document)
        for i, choice in enumerate(choices):
            own = f"{name}, choice {i}" if len(choices) > 1 else name
            if isinstance(choice, dict) and "receipt" in choice:
                self._check(own, choice["receipt"], document, i)
            else:
                self._cannot_read(own, 'it has no receipt; ask the server with "receipt": true')

    def _cannot_read(self, name: str, cause: object) -> None:
        print(f"samebits: {name}: {cause}", file=sys.stderr)
        self.has_unreadable = True

    def _check(self, name: str, receipt: Any, response: Any = None, number: int = 0) -> None:
        try:
            claim = Claim(receipt)
        except error as fault:
            return self._cannot_read(name, fault)
        if not self._model or self._model._bits != claim.bits:
            self._model = None  # Two might not fit in memory.
            bits = claim.bits["precision"], claim.bits["cache_dtype"]
            self._model = options.load_model(self._given, *bits)
        try:
            check(self._model, claim)
            if response:
                _check_choice(self._model, claim, response, number)
        except llm.mismatch as fault:
            self.has_failed = True
            return print(f"{name}: FAILED: {fault}", flush=True)
        sizes = f"a prompt of {len(claim.prompt)} tokens, and a reply of {len(claim.tokens)}"
        has_logprobs = response and response["choices"][number].get("logprobs")
        rest = "; its logprobs are not checked" if has_logprobs else ""
        print(f"{name}: verified: {sizes} up to {_ENDINGS[claim.ending]}{rest}", flush=True)


def run(given: argparse.Namespace) -> int:
    judge = _Judge(given)
    for name in given.receipts:
        judge.check_file(name)
    return 1 if judge.has_failed else 2 if judge.has_unreadable else 0
