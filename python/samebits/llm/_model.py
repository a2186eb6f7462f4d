"""A loaded model, its sequences and its replies."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import json
import operator
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import _backends, _core, _host
from .._errors import bad_type, bad_value, error
from . import _text
from ._chat import ChatTemplate, Message
from ._files import Fingerprints
from ._reply import reply
from ._settings import Settings, count_of
from ._text_stream import text_stream

#: Text, or the ids of tokens.
Prompt = str | Iterable[int]


def sample(
    logits: Any,
    position: int,
    *,
    temperature: float = 0,
    top_k: int = 0,
    top_p: float = 1,
    seed: int = 0,
) -> int:
    """The token that `generate` would draw from a row of logits, for this place in its sequence."""
    row = np.ascontiguousarray(_host.numpy_array(logits), np.float32)
    if row.ndim != 1:
        raise bad_value(f"sample: the logits have shape {row.shape}, and are not one row")
    how = Settings.checked("sample", temperature, top_k, top_p, seed).sampling()
    return _core.sample(_host.borrow("sample", row), how, count_of("sample", "position", position))


@dataclasses.dataclass(frozen=True)
class model_info:
    family: str
    layers: int
    width: int
    vocabulary: int
    context: int
    weight_bytes: int
    cache_bytes_per_token: int
    cache_tokens: int
    end_tokens: list[int]
    files: list[Path]


class sequence:
    """Some tokens, and their keys in one model's cache. It starts empty."""

    def __init__(self) -> None:
        self._native = _core.TokenSequence()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def _alone(self) -> Iterator[_core.TokenSequence]:
        if not self._lock.acquire(blocking=False):
            raise error("sequence: it stands twice in a batch, or another thread is using it")
        try:
            yield self._native
        finally:
            self._lock.release()

    @property
    def tokens(self) -> list[int]:
        with self._alone() as own:
            return own.tokens

    def __len__(self) -> int:
        with self._alone() as own:
            return own.size

    def copy(self) -> sequence:
        """It is cheap, shares the keys so far, and then goes its own way."""
        other = sequence()
        with self._alone() as own:
            other._native = _core.TokenSequence(own)
        return other

    __copy__ = copy

    def __deepcopy__(self, _: object) -> sequence:
        return self.copy()

    def truncate(self, count: int) -> None:
        """Forgets all but the first `count` tokens."""
        with self._alone() as own:
            own.truncate(count_of("truncate", "count", count))


class model:
    """What `load` gives. The logits after a token depend on the tokens up to it, and nothing else.

    Threads that call it take turns, and none holds the GIL.
    """

    def __init__(
        self, native: _core.LanguageModel, on: _backends.backend, bits: dict[str, str]
    ) -> None:
        """`bits` are the options of `load` that bear on the logits."""
        self._native = native
        self._bits = bits
        self.backend = on
        self.info = model_info(**native.info())
        first = self.info.files[0].absolute()
        self._folder = first.parent if first.name == "config.json" else None
        beside = list(self._folder.glob("tokenizer.json")) if self._folder else []
        self._fingerprints = Fingerprints(self.info.files + beside)

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        """The settings of a GGUF file. A folder has none."""
        return json.loads(self._native.metadata())

    @functools.cached_property
    def tokenizer(self) -> _text.tokenizer:
        """From a GGUF file's own vocabulary, or from a folder's tokenizer.json."""
        if self._folder:
            return _text.tokenizer.from_file(self._folder / "tokenizer.json")
        return _text.tokenizer.from_gguf(self.metadata)

    def _chat_template(self, source: str | None = None) -> ChatTemplate:
        """The model's own, unless another's source is given."""
        if self._folder:
            return ChatTemplate.from_folder(self._folder, self.tokenizer, source)
        return ChatTemplate.from_gguf(self.metadata, self.tokenizer, source)

    _own_template = functools.cached_property(_chat_template)

    def chat_prompt(self, messages: Iterable[Message]) -> list[int]:
        """The tokens that ask for the next turn, by the model's chat template.

        A message has a `role` and a `content`. A marker such as <|im_end|> in it stays text.
        """
        return self._own_template.encode(messages)

    def _ids(self, who: str, given: Prompt, *, is_start: bool = True) -> list[int]:
        if isinstance(given, str):
            return self.tokenizer.encode(given, is_start=is_start)
        try:
            ids = [operator.index(token) for token in given]
        except TypeError:
            ids = None
        if ids is None or isinstance(given, (bytes, bytearray)):
            raise bad_type(f"{who}: a prompt is text, or one list of the ids of tokens")
        for token in ids:
            if not 0 <= token < self.info.vocabulary:
                size = self.info.vocabulary
                raise bad_value(f"{who}: there is no token {token} in a vocabulary of {size}")
        return ids

    def logits(self, tokens: Prompt) -> np.ndarray:
        """The logits after each token, as (tokens, vocabulary) float32."""
        return _host.to_numpy(self._native.logits(self._ids("logits", tokens)))

    def extend(self, of: sequence, tokens: Prompt, *, all_logits: bool = False) -> np.ndarray:
        """Appends to a sequence. It gives the logits after it, or a row for each new token."""
        return self.extend_all([(of, tokens)], all_logits=all_logits)[0]

    def extend_all(
        self, batch: Iterable[tuple[sequence, Prompt]], *, all_logits: bool = False
    ) -> list[np.ndarray]:
        """The same for several sequences in one batch. If it raises, none has changed."""
        with contextlib.ExitStack() as held:
            given = []
            for of, tokens in batch:
                if not isinstance(of, sequence):
                    raise bad_type(f"extend: a {type(of).__name__} is no sb.llm.sequence()")
                own = held.enter_context(of._alone())
                given.append((own, self._ids("extend", tokens, is_start=own.size == 0)))
            rows = _host.to_numpy(self._native.extend(given, bool(all_logits)))
        if not all_logits:
            return list(rows)
        return np.split(rows, np.cumsum([len(ids) for _, ids in given], dtype=int))[:-1]

    def generate(
        self,
        prompt: Prompt,
        max_tokens: int | None = None,
        *,
        temperature: float = 0,
        top_k: int = 0,
        top_p: float = 1,
        seed: int = 0,
        stop: str | Iterable[str] = (),
        stops_at_end_token: bool = True,
        on_text: Callable[[str], object] | None = None,
    ) -> reply:
        """Continues a prompt, until an end token, a `stop` text, `max_tokens` or a full context.

        A temperature of 0 takes the likeliest token. `on_text` gets the reply piece by piece, and
        may end it by returning False. The keys of what the prompt shares with the last call are
        used again.
        """
        how = Settings.checked(
            "generate", temperature, top_k, top_p, seed, max_tokens, stop, stops_at_end_token
        )
        return self._replies([self._ids("generate", prompt)], [how], on_text)[0]

    def generate_all(
        self,
        prompts: Iterable[Prompt],
        max_tokens: int | None = None,
        *,
        temperature: float = 0,
        top_k: int = 0,
        top_p: float = 1,
        seed: int | Iterable[int] = 0,
        stop: str | Iterable[str] = (),
        stops_at_end_token: bool = True,
    ) -> list[reply]:
        """What `generate` gives for each prompt, in one batch. Each may have a seed of its own."""
        if isinstance(prompts, str):
            raise bad_type("generate_all: it takes a list of prompts")
        ids = [self._ids("generate_all", prompt) for prompt in prompts]
        seeds = list(seed) if isinstance(seed, Iterable) else [seed] * len(ids)
        if len(seeds) != len(ids):
            raise bad_value(f"generate_all: there are {len(seeds)} seeds for {len(ids)} prompts")
        how = Settings.checked(
            "generate_all", temperature, top_k, top_p, 0, max_tokens, stop, stops_at_end_token
        )
        return self._replies(ids, [how.with_seed("generate_all", own) for own in seeds], None)

    def _replies(
        self,
        prompts: list[list[int]],
        settings: list[Settings],
        on_text: Callable[[str], object] | None,
    ) -> list[reply]:
        streams = []

        def request(prompt: list[int], how: Settings) -> _core.Request:
            if not how.stop and not on_text:  # It then needs no tokenizer.
                return how.request(prompt)
            stream = text_stream(self.tokenizer, prompt, how.stop)
            streams.append(stream)

            def goes_on(token: int) -> bool:
                piece = stream.add(token)
                return not (piece and on_text and on_text(piece) is False or stream.has_stopped)

            return how.request(prompt, goes_on)

        settings = [how.within(self.info.context - len(x)) for x, how in zip(prompts, settings)]
        made = self._native.generate(list(map(request, prompts, settings)))
        if on_text and (rest := streams[0].finish()):
            on_text(rest)
        return [reply(new, ids, self, how) for new, ids, how in zip(made, prompts, settings)]
