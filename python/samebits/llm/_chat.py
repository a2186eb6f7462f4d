"""From messages to tokens, by a model's chat template.

The template's markers become control tokens, and those in a message stay text. While the template
runs, each character that could start a marker is hidden in the messages. What markers it then
writes are its own, and get secret aliases, which are all that the encoder takes for control tokens.
"""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .._errors import bad_value, error
from ._files import read_json
from ._sandbox import compile_template
from ._text import require_unicode, tokenizer

Message = Mapping[str, str]

ROLES = ("system", "user", "assistant")
_FIRST_SURROGATE = 0xD800  # No proper text has one.

# A model writes these as text, and its template looks for them in its earlier turns.
_REASONING = ("<think>", "</think>")


def read_template(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as fault:
        raise error(f"chat: the template {path} cannot be read: {fault}") from None


class ChatTemplate:
    def __init__(self, source: object, vocabulary: tokenizer, names: dict[str, str]) -> None:
        """`names` has the spellings that a template may ask for, such as `bos_token`."""
        if not isinstance(source, str) or not source:
            raise error(
                "chat: the model has no chat template; a command takes --chat-template FILE"
            )
        self.source = source
        self._render = compile_template(source)
        self._names = names
        markers = [
            marker
            for marker, token in vocabulary._markers.items()
            if token["special"] or marker in source or marker in names.values()
        ]
        secret = secrets.token_hex(16)
        self._aliases = {marker: f"{secret}-{i}-" for i, marker in enumerate(markers)}
        self._encode = vocabulary._encoder_without(self._aliases, self._aliases)
        longest_first = sorted(map(re.escape, markers), key=len, reverse=True)
        self._marker = re.compile("|".join(longest_first) or "(?!)")
        starts = sorted({ord(marker.lstrip()[0]) for marker in markers})
        self._hide = {start: _FIRST_SURROGATE + i for i, start in enumerate(starts)}
        self._show = {hidden: start for start, hidden in self._hide.items()}

    @staticmethod
    def from_gguf(
        metadata: dict[str, Any], vocabulary: tokenizer, source: str | None
    ) -> ChatTemplate:
        tokens = metadata["tokenizer.ggml.tokens"]
        names = {
            f"{name}_token": tokens[token]
            for name, key in {
                "bos": "bos",
                "eos": "eos",
                "unk": "unknown",
                "pad": "padding",
            }.items()
            if type(token := metadata.get(f"tokenizer.ggml.{key}_token_id")) is int
            and 0 <= token < len(tokens)
        }
        return ChatTemplate(source or metadata.get("tokenizer.chat_template"), vocabulary, names)

    @staticmethod
    def from_folder(folder: Path, vocabulary: tokenizer, source: str | None) -> ChatTemplate:
        config: dict[str, Any] = {}
        for path in folder / "tokenizer_config.json", folder / "chat_template.json":
            config |= read_json(path, "a chat") if path.exists() else {}
        if not source and (folder / "chat_template.jinja").exists():
            source = read_template(folder / "chat_template.jinja")
        found = source or config.get("chat_template")
        if isinstance(found, list):
            named = (x for x in found if isinstance(x, dict) and x.get("name") == "default")
            found = next(named, {}).get("template")
        spellings = {
            name: value.get("content") if isinstance(value, dict) else value
            for name, value in config.items()
            if name.endswith("_token")
        }
        names = {name: value for name, value in spellings.items() if isinstance(value, str)}
        return ChatTemplate(found, vocabulary, names)

    def encode(self, messages: Iterable[Message]) -> list[int]:
        hidden = [self._hidden(message) for message in messages]
        if not hidden:
            raise bad_value("chat: there are no messages")
        try:
            text = self._render(self._names | {"messages": hidden, "add_generation_prompt": True})
        except Exception as fault:  # A template can raise whatever Python's operators do.
            cause = str(fault)[:500].translate(self._show)
            raise bad_value(f"chat: the model's template refuses these messages: {cause}") from None
        text = self._marker.sub(lambda found: self._aliases[found[0]], text).translate(self._show)
        require_unicode("chat", text)
        return self._encode(text, False)

    def _hidden(self, message: Message) -> dict[str, str]:
        fields = dict(message) if isinstance(message, Mapping) else {}
        if (
            fields.get("role") not in ROLES
            or fields.keys() != {"role", "content"}
            or not isinstance(fields["content"], str)
        ):
            wanted = f"a role, which is one of {', '.join(ROLES)}, and a text as its content"
            raise bad_value(f"chat: a message has just {wanted}")
        require_unicode("chat", fields["content"])
        content = fields["content"].translate(self._hide)
        for marker in _REASONING if fields["role"] == "assistant" else ():
            content = content.replace(marker.translate(self._hide), marker)
        return fields | {"content": content}
