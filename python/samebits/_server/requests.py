"""From the JSON of a request to what it asks of the model."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import secrets
from typing import Any, NamedTuple

from .. import llm
from .._errors import error
from ..llm._chat import ROLES, ChatTemplate
from ..llm._fields import BadField, Fields, shown
from ..llm._settings import Settings
from .refusals import Refusal

MOST_CHOICES = 256
MOST_TOP_LOGPROBS = 20
MOST_LOGPROBS = 1 << 20
MOST_STOPS = 64
LONGEST_STOP = 1024
MOST_MESSAGES = 1 << 14

# Text has about 4 characters a token. Far longer text is refused without being encoded.
MOST_CHARACTERS_A_TOKEN = 32

# What we do not support, with the values that ask for nothing.
_HARMLESS: dict[str, list[object]] = {
    "best_of": [1],
    "frequency_penalty": [0],
    "function_call": ["none", "auto"],
    "functions": [[]],
    "logit_bias": [{}],
    "metadata": [{}],
    "min_p": [0],
    "modalities": [["text"]],
    "parallel_tool_calls": [True, False],
    "presence_penalty": [0],
    "repetition_penalty": [1],
    "response_format": [{"type": "text"}],
    "service_tier": ["auto", "default"],
    "store": [False],
    "suffix": [""],
    "tool_choice": ["none", "auto"],
    "tools": [[]],
}


@dataclasses.dataclass(frozen=True)
class ServedModel:
    model: llm.model
    names: list[str]  #: Responses have the first.
    context: int
    template: ChatTemplate | str  #: Or why there is none.
    fingerprint: str  #: Servers with the same one give the same replies.

    @staticmethod
    def of(
        own: llm.model, names: list[str], context: int, template: ChatTemplate | str
    ) -> ServedModel:
        """It hashes the files now, so that they may be replaced while the server runs."""
        source = template if isinstance(template, str) else template.source
        facts = json.dumps([sorted(own._fingerprints.by_name.values()), own._bits, source, context])
        fingerprint = "fp_" + hashlib.sha256(facts.encode()).hexdigest()[:16]
        return ServedModel(own, names, context, template, fingerprint)


class Prompt(NamedTuple):
    tokens: list[int]
    text: str | None = None  #: As the client wrote it, if it did.


@dataclasses.dataclass(frozen=True)
class Request:
    is_chat: bool
    choices: list[tuple[Prompt, Settings]]
    prompt_tokens: int
    seed: int
    owner: str  #: Requests of one owner share the keys of their prefixes.
    top_logprobs: int | None  #: None if it wants no logprobs at all.
    echoes: bool
    streams: bool
    streams_usage: bool
    wants_receipts: bool


def _too_long(field: str, size: str, context: int) -> Refusal:
    message = f"the maximum context length is {context} tokens, and this asks for {size}"
    return Refusal(400, message, "context_length_exceeded", field)


def _require_short(field: str, characters: int, context: int) -> None:
    if characters > MOST_CHARACTERS_A_TOKEN * context:
        raise _too_long(field, f"a prompt of {characters} characters", context)


def _message(fields: Fields) -> dict[str, str]:
    role = fields.choice("role", [*ROLES, "developer"])
    fields.skip("tool_calls", [])
    fields.skip("annotations", [])
    content = fields.get("content", str, list, usual=None)
    fields.refuse_the_rest()
    if content is None:
        fields.refuse("content", "is missing")
    if isinstance(content, list):
        texts = []
        for part in fields.each("content", content):
            part.choice("type", ["text"])
            texts.append(part.get("text", str))
            part.refuse_the_rest()
        content = "\n".join(texts)
    return {"role": "system" if role == "developer" else role, "content": content}


def _chat_prompt(fields: Fields, served: ServedModel) -> Prompt:
    given = fields.get("messages", list)
    if not 0 < len(given) <= MOST_MESSAGES:
        fields.refuse("messages", f"must hold from 1 to {MOST_MESSAGES} messages")
    messages = list(map(_message, fields.each("messages", given)))
    _require_short("messages", sum(len(x["content"]) for x in messages), served.context)
    if isinstance(served.template, str):
        raise Refusal(400, served.template, field="messages")
    return Prompt(served.template.encode(messages))


def _prompts(fields: Fields, served: ServedModel) -> list[Prompt]:
    given = fields.get("prompt", str, list)
    several = given if isinstance(given, list) and given and type(given[0]) is not int else [given]
    if len(several) > MOST_CHOICES:
        fields.refuse("prompt", f"may hold at most {MOST_CHOICES} prompts")
    prompts = []
    size = served.model.info.vocabulary
    for one in several:
        if isinstance(one, str):
            _require_short("prompt", len(one), served.context)
            prompts.append(Prompt(served.model.tokenizer.encode(one), one))
        elif isinstance(one, list) and all(type(x) is int and 0 <= x < size for x in one):
            prompts.append(Prompt(one))
        else:
            wanted = f"a string, a list of tokens from 0 to {size - 1}, or a list of those"
            fields.refuse("prompt", f"must be {wanted}")
        if len(prompts[-1].tokens) > served.context:  # The rest need not be encoded.
            break
    return prompts


def _settings(fields: Fields, is_chat: bool) -> Settings:
    most = fields.number("max_tokens", int, 0, 2**63 - 1, None if is_chat else 16)
    if is_chat:
        newer = fields.number("max_completion_tokens", int, 0, 2**63 - 1, most)
        if most not in (None, newer):
            fields.refuse("max_completion_tokens", "contradicts max_tokens")
        most = newer
    stop = fields.get("stop", str, list, usual=[])
    stops = [stop] if isinstance(stop, str) else stop
    if len(stops) > MOST_STOPS or not all(
        isinstance(x, str) and 0 < len(x) <= LONGEST_STOP for x in stops
    ):
        wanted = f"at most {MOST_STOPS} strings of 1 to {LONGEST_STOP} characters"
        fields.refuse("stop", f"must be {wanted}")
    return Settings(
        temperature=fields.number("temperature", float, 0, 2, 1),
        top_k=max(fields.number("top_k", int, -1, 2**31, 0), 0),
        top_p=fields.number("top_p", float, 0, 1, 1),
        seed=fields.number("seed", int, -(2**63), 2**64 - 1, secrets.randbits(31)),
        max_tokens=most,
        stop=tuple(stops),
        stops_at_end_token=not fields.get("ignore_eos", bool, usual=False),
    )


def _top_logprobs(fields: Fields, is_chat: bool) -> int | None:
    if not is_chat:
        fields.skip("logprobs", False)
        return fields.number("logprobs", int, 0, MOST_TOP_LOGPROBS, None)
    top = fields.number("top_logprobs", int, 0, MOST_TOP_LOGPROBS, 0)
    if fields.get("logprobs", bool, usual=False):
        return top
    return fields.refuse("top_logprobs", "needs logprobs to be true") if top else None


def _choices(
    prompts: list[Prompt], how: Settings, each: int, field: str, context: int, longest: int
) -> list[tuple[Prompt, Settings]]:
    """The choices of a prompt take the seed and those after it. `longest` bounds a default."""
    if len(prompts) * each > MOST_CHOICES:
        raise BadField("n", f"asks for more than {MOST_CHOICES} choices in all")
    choices = []
    for prompt in prompts:
        given = len(prompt.tokens)
        own = how.within(min(max(context - given, 1), longest))
        if not given:
            raise BadField(field, "has no tokens")
        if given + (own.max_tokens or 0) > context:
            raise _too_long(field, f"{given} in the prompt and {own.max_tokens} more", context)
        choices += [(prompt, own.with_seed("serve", (how.seed + i) % 2**64)) for i in range(each)]
    return choices


def _read(fields: Fields, is_chat: bool, key: int, served: ServedModel) -> Request:
    if (name := fields.get("model", str, usual=served.names[0])) not in served.names:
        message = f"there is no model {shown(name)} here, but only {shown(served.names[0])}"
        raise Refusal(404, message, "model_not_found", "model")
    for name, values in _HARMLESS.items():
        fields.skip(name, *values)
    how = _settings(fields, is_chat)
    each = fields.number("n", int, 1, MOST_CHOICES, 1)
    top = _top_logprobs(fields, is_chat)
    fields.skip("echo", False)
    echoes = not is_chat and fields.get("echo", bool, usual=False)
    streams = fields.get("stream", bool, usual=False)
    options = fields.inner("stream_options", usual={})
    streams_usage = options.get("include_usage", bool, usual=False)
    options.skip("include_obfuscation", False)
    options.refuse_the_rest()
    wants_receipts = fields.get("receipt", bool, usual=False)
    client = [fields.get(x, str, usual="") for x in ("user", "prompt_cache_key", "cache_salt")]
    owner = hashlib.sha256(json.dumps([key, *client]).encode()).hexdigest()

    field = "messages" if is_chat else "prompt"
    fields.refuse_the_rest(but=field)
    try:
        prompts = [_chat_prompt(fields, served)] if is_chat else _prompts(fields, served)
    except BadField:
        raise
    except error as fault:
        raise Refusal(400, str(fault), field=field) from None
    longest = served.context if top is None else MOST_LOGPROBS // (top + 1) // each
    choices = _choices(prompts, how, each, field, served.context, longest)
    scored = sum((own.max_tokens or 0) + echoes * len(x.tokens) for x, own in choices)
    if top is not None and scored * (top + 1) > MOST_LOGPROBS:
        fields.refuse("logprobs", f"would be more than {MOST_LOGPROBS}; ask for fewer tokens")
    return Request(
        is_chat=is_chat,
        choices=choices,
        prompt_tokens=sum(len(prompt.tokens) for prompt in prompts),
        seed=how.seed,
        owner=owner,
        top_logprobs=top,
        echoes=echoes,
        streams=streams,
        streams_usage=streams_usage,
        wants_receipts=wants_receipts,
    )


def read_request(body: bytes, is_chat: bool, key: int, served: ServedModel) -> Request:
    """`key` is the number of the client's API key."""
    try:
        given: Any = json.loads(body)
    except (ValueError, RecursionError) as fault:
        raise Refusal(400, f"the body is no JSON: {fault}") from None
    try:
        return _read(Fields(given), is_chat, key, served)
    except BadField as fault:
        raise Refusal(400, fault.args[0], field=fault.field) from None
