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
from .._calls import seed_of
from .._errors import bad_type, bad_value, error
from . import _text

#: Text, or the ids of tokens.
Prompt = str | Iterable[int]


def count_of(who: str, name: str, given: int) -> int:
    if not hasattr(given, "__index__"):
        raise bad_type(f"{who}: {name} is an integer, not {type(given).__name__}")
    if not 0 <= given < 2**63:
        raise bad_value(f"{who}: {name} is {given}, but must be from 0 to 2^63 - 1")
    return operator.index(given)


def _sampling(who: str, temperature: float, top_k: int, top_p: float, seed: int) -> _core.Sampling:
    for name, x in ("temperature", temperature), ("top_p", top_p), ("seed", seed):
        if not hasattr(x, "__float__"):
            raise bad_type(f"{who}: {name} is a number, not {type(x).__name__}")
    limit = count_of(who, "top_k", top_k)
    return _core.Sampling(float(temperature), limit, float(top_p), int(seed_of(who, seed)))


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
    how = _sampling("sample", temperature, top_k, top_p, seed)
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


@dataclasses.dataclass(frozen=True)
class reply:
    """The new tokens, of which the last may be an end token."""

    tokens: list[int]
    prompt: list[int] = dataclasses.field(repr=False)
    of: dataclasses.InitVar[model]

    def __post_init__(self, of: model) -> None:
        vars(self)["_of"] = of

    @functools.cached_property
    def text(self) -> str:
        """What they add to the prompt's text. Control tokens add nothing."""
        if "_of" not in vars(self):
            raise error("reply: it was saved with no text, since its model had no tokenizer")
        stream = _text.text_stream(vars(self)["_of"].tokenizer, self.prompt)
        return "".join(map(stream.add, self.tokens)) + stream.finish()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has the text in place of the model."""
        state: dict[str, Any] = {"tokens": self.tokens, "prompt": self.prompt}
        with contextlib.suppress(error):
            state["text"] = self.text
        return state


class model:
    """What `load` gives. The logits after a token depend on the tokens up to it, and nothing else.

    Threads that call it take turns, and none holds the GIL.
    """

    def __init__(self, native: _core.LanguageModel, on: _backends.backend) -> None:
        self._native = native
        self.backend = on
        self.info = model_info(**native.info())

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        """The settings of a GGUF file. A folder has none."""
        return json.loads(self._native.metadata())

    @functools.cached_property
    def tokenizer(self) -> _text.tokenizer:
        """From a GGUF file's own vocabulary, or from a folder's tokenizer.json."""
        if self.metadata:
            return _text.tokenizer.from_gguf(self.metadata)
        return _text.tokenizer.from_file(self.info.files[0].parent / "tokenizer.json")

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
        stops_at_end_token: bool = True,
        on_text: Callable[[str], object] | None = None,
    ) -> reply:
        """Continues a prompt, until an end token, `max_tokens` or the end of the context.

        A temperature of 0 takes the likeliest token. `on_text` gets the reply piece by piece, and
        may end it by returning False. The keys of what the prompt shares with the last call are
        used again.
        """
        ids = self._ids("generate", prompt)
        how = [_sampling("generate", temperature, top_k, top_p, seed)]
        if on_text is None:
            return self._replies([ids], max_tokens, how, stops_at_end_token, lambda _: True)[0]
        stream = _text.text_stream(self.tokenizer, ids)

        def show(token: int) -> bool:
            piece = stream.add(token)
            return not piece or on_text(piece) is not False

        [made] = self._replies([ids], max_tokens, how, stops_at_end_token, show)
        if rest := stream.finish():
            on_text(rest)
        return made

    def generate_all(
        self,
        prompts: Iterable[Prompt],
        max_tokens: int | None = None,
        *,
        temperature: float = 0,
        top_k: int = 0,
        top_p: float = 1,
        seed: int | Iterable[int] = 0,
        stops_at_end_token: bool = True,
    ) -> list[reply]:
        """What `generate` gives for each prompt, in one batch. Each may have a seed of its own."""
        if isinstance(prompts, str):
            raise bad_type("generate_all: it takes a list of prompts")
        ids = [self._ids("generate_all", prompt) for prompt in prompts]
        seeds = list(seed) if isinstance(seed, Iterable) else [seed] * len(ids)
        if len(seeds) != len(ids):
            raise bad_value(f"generate_all: there are {len(seeds)} seeds for {len(ids)} prompts")
        how = [_sampling("generate_all", temperature, top_k, top_p, own) for own in seeds]
        return self._replies(ids, max_tokens, how, stops_at_end_token, lambda _: True)

    def _replies(
        self,
        prompts: list[list[int]],
        max_tokens: int | None,
        how: list[_core.Sampling],
        stops: bool,
        on_token: Callable[[int], bool],
    ) -> list[reply]:
        most = None if max_tokens is None else count_of("generate", "max_tokens", max_tokens)
        asked = [
            _core.Request(ids, most, own, bool(stops), on_token) for ids, own in zip(prompts, how)
        ]
        return [reply(new, ids, self) for new, ids in zip(self._native.generate(asked), prompts)]
