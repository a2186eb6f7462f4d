"""Talk with a model, or get its reply to one prompt."""

from __future__ import annotations

import argparse
import contextlib
import io
import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from .. import llm
from .._errors import bad_value, error
from ..llm._receipts import FORMAT
from ..llm._settings import Settings
from . import options

# What a model writes must not command the terminal.
_CONTROLS = {x: "\N{REPLACEMENT CHARACTER}" for x in [*range(9), *range(11, 32), *range(127, 160)]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("-p", "--prompt", help="the only message, in place of a conversation")
    parser.add_argument(
        "-f", "--file", help="a text that comes before the prompt, or is all of it; - is a pipe"
    )
    parser.add_argument("--system", metavar="TEXT", help="the system's message")
    parser.add_argument("--max-tokens", type=options.positive, metavar="N", help="of each reply")
    parser.add_argument(
        "--temperature", type=float, default=0, metavar="T", help="0, the default, is greedy"
    )
    parser.add_argument("--top-k", type=int, default=0, metavar="K", help="0 keeps all tokens")
    parser.add_argument("--top-p", type=float, default=1, metavar="P", help="1 keeps all tokens")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="0 by default")
    parser.add_argument(
        "--stop", action="append", default=[], metavar="TEXT", help="ends a reply; it may repeat"
    )
    parser.add_argument(
        "--receipt",
        type=Path,
        metavar="FILE",
        help="where to save the receipt; a conversation numbers them, as FILE-1.json",
    )
    options.add_model_settings(parser)


class _Conversation:
    def __init__(self, given: argparse.Namespace) -> None:
        self._how = {x: getattr(given, x) for x in ("temperature", "top_k", "top_p", "seed")}
        llm.sample([0], 0, **self._how)  # A wrong option is told before a model is loaded.
        self._stop = Settings.checked("chat", **self._how, stop=given.stop).stop
        self._max_tokens = given.max_tokens
        self._model = options.load_model(given, given.precision, given.cache_dtype, given.context)
        self._template = options.chat_template(given, self._model)
        self._start = [] if given.system is None else [{"role": "system", "content": given.system}]
        self.clear()

    def clear(self) -> None:
        self._messages = self._start

    def answer(self, text: str) -> llm.reply:
        """Shows the reply as it comes. If that fails, the conversation is as it was."""
        messages = [*self._messages, {"role": "user", "content": text}]
        prompt = self._template.encode(messages)
        context = min(self._model.info.context, self._model.info.cache_tokens)
        if (room := context - len(prompt)) <= 0:
            raise error(f"chat: {len(prompt)} tokens leave no room in the context of {context}")
        most = min(room, self._max_tokens or room)
        reply = self._model.generate(prompt, most, **self._how, stop=self._stop, on_text=_show)
        print(flush=True)
        if len(reply.tokens) == room != self._max_tokens:
            print(f"samebits: the context of {context} tokens is full", file=sys.stderr)
        self._messages = [*messages, {"role": "assistant", "content": reply.text}]
        return reply


def _show(text: str) -> None:
    print(text.translate(_CONTROLS) if sys.stdout.isatty() else text, end="", flush=True)


def _require_place_for_receipt(path: Path) -> None:
    if str(path) == "-" or path.is_dir() or not path.parent.is_dir():
        raise bad_value(f"chat: the receipt needs a file in a folder that exists, not {path}")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if FORMAT.encode() not in file.read(1024):
                raise bad_value(f"chat: {path} is no receipt, and would be overwritten")


def _save_receipt(reply: llm.reply, path: Path) -> None:
    path.write_text(json.dumps(reply.receipt) + "\n")


def _unused_names(path: Path) -> Iterator[Path]:
    numbered = (path.with_name(f"{path.stem}-{n}{path.suffix}") for n in itertools.count(1))
    return (x for x in numbered if not x.exists())


def _converse(conversation: _Conversation, receipts: Path | None) -> None:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  With it, input() has editing and a history.
    print(
        "Ctrl-C takes back a turn, /clear starts anew, and /exit or Ctrl-D ends.", file=sys.stderr
    )
    while True:
        try:
            text = input("> ")
            if text.strip() == "/exit":
                return
            if text.strip() == "/clear":
                conversation.clear()
            elif text.strip():
                reply = conversation.answer(text)
                if receipts:
                    _save_receipt(reply, path := next(_unused_names(receipts)))
                    print(f"Its receipt is {path}.", file=sys.stderr)
        except KeyboardInterrupt:
            print()
        except EOFError:
            return print()
        except (error, UnicodeError) as fault:
            print(f"samebits: {fault}", file=sys.stderr)


def _text_of(name: str) -> str:
    contents = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    try:
        return contents.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n")
    except UnicodeError as fault:
        raise bad_value(f"chat: the prompt is not in UTF-8: {fault}") from None


def run(given: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    path = given.receipt
    if path:
        _require_place_for_receipt(path)
    if given.prompt is None and given.file is None:
        if sys.stdin.isatty():
            _converse(_Conversation(given), path)
            return 0
        given.file = "-"
    prompt = "\n\n".join(filter(None, [given.file and _text_of(given.file), given.prompt]))
    if not prompt:
        raise bad_value("chat: the prompt is empty")
    reply = _Conversation(given).answer(prompt)
    if path:
        _save_receipt(reply, path)
    return 0
