"""Checks a receipt against its model."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .._errors import bad_type, bad_value, error
from . import _receipts
from ._fields import BadField, Fields, shown
from ._model import model
from ._settings import CACHE_DTYPES, PRECISIONS, Settings
from ._text_stream import text_stream

_GREATEST_FLOAT = float(np.finfo(np.float32).max)


class mismatch(error):
    """A receipt that its model does not bear out. `token` counts in the reply, if one differs."""

    def __init__(self, message: str, token: int | None = None) -> None:
        super().__init__()
        self.args = (message,)
        self.token = token


class Claim:
    """A receipt that is well formed."""

    def __init__(self, document: Any) -> None:
        self.document = document
        try:
            self._read(Fields(document))
        except BadField as fault:
            raise bad_value(f"verify: this is no receipt that we can read: {fault}") from None

    def _read(self, top: Fields) -> None:
        top.choice("format", [_receipts.FORMAT])
        if (version := top.get("version", int)) != _receipts.VERSION:
            top.refuse("version", f"is {shown(version)}, which may need a later samebits")
        self.files: dict[str, str] = top.get("model", dict)
        if not all(isinstance(digest, str) for digest in self.files.values()):
            top.refuse("model", "must hold the SHA-256 of each file")
        settings, prompt, reply = top.inner("settings"), top.inner("prompt"), top.inner("reply")
        self.bits = {
            "precision": settings.choice("precision", PRECISIONS),
            "cache_dtype": settings.choice("cache_dtype", CACHE_DTYPES),
        }
        self.settings = Settings.checked(
            "verify",
            settings.number("temperature", float, 0, _GREATEST_FLOAT),
            settings.get("top_k", int),
            settings.number("top_p", float, 0, 1),
            self._seed(settings),
            settings.get("max_tokens", int),
            settings.get("stop", list),
            settings.get("stops_at_end_token", bool),
        )
        self.prompt, self.tokens = self._tokens(prompt), self._tokens(reply)
        if not self.prompt:
            prompt.refuse("tokens", "is empty")
        self.prompt_text, self.text = (x.get("text", str, usual=None) for x in (prompt, reply))
        self.ending, self.logits = reply.get("ending", str), top.get("logits_sha256", str)
        self.checksum = top.get("checksum", str)
        for part in top, settings, prompt, reply:
            part.refuse_the_rest()

    @staticmethod
    def _seed(settings: Fields) -> int:
        seed = settings.get("seed", int, str)
        if isinstance(seed, str) and not re.fullmatch("[0-9]{1,20}", seed):
            settings.refuse("seed", f"is {shown(seed)}, which is no number")
        return int(seed)

    @staticmethod
    def _tokens(part: Fields) -> list[int]:
        tokens = part.get("tokens", list)
        if not all(type(token) is int for token in tokens):
            part.refuse("tokens", "must hold integers")
        return tokens


def _check_model(of: model, claim: Claim) -> None:
    """A file may have been renamed."""
    own = of._fingerprints.by_name
    if sorted(own.values()) != sorted(claim.files.values()):
        lacking = [name for name, digest in claim.files.items() if digest not in own.values()]
        others = [name for name, digest in own.items() if digest not in claim.files.values()]
        cause = (
            f"none of its files has the SHA-256 of the receipt's {shown(lacking[0])}"
            if lacking
            else f"the receipt's has no {shown((others or list(own))[0])} like this one's"
        )
        raise mismatch(f"the model is another: {cause}")
    if of._bits != claim.bits:
        options = ", ".join(f"{name}={value!r}" for name, value in claim.bits.items())
        raise mismatch(f"the receipt is of a model that was loaded with {options}")


def _named(of: model, token: int) -> str:
    try:
        return f"{token} ({shown(of.tokenizer.decode([token], control_tokens=True))})"
    except error:
        return shown(token)


def _check_tokens(of: model, claim: Claim) -> list[bytes]:
    """It gives the hashes of the rows of logits."""
    how, prompt, tokens = claim.settings, claim.prompt, claim.tokens
    known = range(of.info.vocabulary)
    if len(prompt) + len(tokens) > of.info.context or not all(x in known for x in prompt):
        raise mismatch("its tokens do not fit the model's context or vocabulary")
    stream = text_stream(of.tokenizer, prompt, how.stop) if how.stop else None
    runnable = [x if x in known else 0 for x in tokens]  # An unknown token differs anyway.
    hashes = []
    has_ended = False
    for at, (own, drawn) in enumerate(_receipts.replay(of, how, prompt, runnable)):
        hashes.append(own)
        has_ended |= at == how.max_tokens
        if has_ended or drawn != tokens[at]:
            found = "has ended" if has_ended else f"draws {_named(of, drawn)}"
            told = f"the receipt has {_named(of, tokens[at])}, and the model {found}"
            raise mismatch(f"token {at} of the reply differs, counting from 0: {told}", at)
        has_ended = how.stops_at_end_token and drawn in of.info.end_tokens
        if stream:
            stream.add(drawn)
            has_ended |= stream.has_stopped
    return hashes


def check(of: model, claim: Claim) -> None:
    _check_model(of, claim)
    if claim.prompt_text is not None or claim.text is not None:
        _ = of.tokenizer  # Its absence is no fault of the receipt.
    hashes = _check_tokens(of, claim)
    true = _receipts.receipt(of, claim.settings, claim.prompt, claim.tokens, hashes)
    for part, text in ("prompt", claim.prompt_text), ("reply", claim.text):
        if text not in (None, true[part]["text"]):
            raise mismatch(f"the text of the {part} is not that of its tokens")
    if claim.ending != true["reply"]["ending"]:
        found = shown(true["reply"]["ending"])
        raise mismatch(f"the reply's ending is {found}, and not {shown(claim.ending)}")
    if claim.logits != true["logits_sha256"]:
        raise mismatch("the logits differ, though they give the same tokens")
    if claim.checksum != _receipts.checksum_of(claim.document):
        raise mismatch("it was changed after it was made: its checksum is wrong")


def verify(of: model, receipt: dict[str, Any]) -> None:
    """Runs a receipt's tokens once, at a prompt's speed, and raises `mismatch` unless it holds.

    The model may be on any backend, but needs the receipt's `precision` and `cache_dtype`.
    """
    if not isinstance(of, model):
        raise bad_type(f"verify: it takes what load() gave, not {type(of).__name__}")
    check(of, Claim(receipt))
