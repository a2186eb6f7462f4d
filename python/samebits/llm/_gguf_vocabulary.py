"""From the vocabulary in a GGUF file to what its tokenizer.json would hold."""

from __future__ import annotations

from typing import Any

from .._errors import error

_NORMAL, _UNKNOWN, _CONTROL, _USER_DEFINED = 1, 2, 3, 4
SPACE = "\N{LOWER ONE EIGHTH BLOCK}"

# A file only names the pattern by which its text is first cut into words.
_SUFFIXES = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
_BLANKS = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CASED = rf"{_LEAD}{_UPPER}*{_LOWER}+|{_LEAD}{_UPPER}+{_LOWER}*"
_PATTERNS = {
    "llama-bpe": rf"{_SUFFIXES}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SIGNS}[\r\n]*|{_BLANKS}",
    "qwen2": rf"{_SUFFIXES}|{_LEAD}\p{{L}}+|\p{{N}}|{_SIGNS}[\r\n]*|{_BLANKS}",
    "tekken": rf"{_CASED}|\p{{N}}|{_SIGNS}[\r\n/]*|{_BLANKS}",
}
_ALIASES = {"llama3": "llama-bpe", "llama-v3": "llama-bpe", "deepseek-r1-qwen": "qwen2"}


class _Entries:
    def __init__(self, metadata: dict[str, Any]) -> None:
        self._metadata = metadata

    def get(self, key: str, kind: type, usual: Any = None) -> Any:
        found = self._metadata.get(f"tokenizer.ggml.{key}", usual)
        if not isinstance(found, kind):
            raise error(f"llm: text needs tokenizer.ggml.{key}, which the file lacks or garbles")
        return found

    def list_of(self, key: str, kind: type, length: int | None = None) -> list[Any]:
        found = self.get(key, list)
        if not all(isinstance(x, kind) for x in found) or length not in (None, len(found)):
            raise error(f"llm: the file's tokenizer.ggml.{key} does not fit its tokens")
        return found

    def token(self, name: str, tokens: list[str]) -> int:
        found = self.get(f"{name}_token_id", int)
        if not 0 <= found < len(tokens):
            raise error(f"llm: the file's tokenizer.ggml.{name}_token_id is no token")
        return found


def _byte_pairs(entries: _Entries) -> tuple[dict[str, Any], bool]:
    """The parts of GPT-2's kind of tokenizer, and whether a text usually gets a first token."""
    name = entries.get("pre", str)
    name = _ALIASES.get(name, name)
    to_letters = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    steps: list[dict[str, Any]]
    if name in _PATTERNS:
        pattern = {"Regex": _PATTERNS[name]}
        steps = [{"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": False}]
    elif name in ("smollm", "gpt-2"):
        steps = [{"type": "Digits", "individual_digits": True}] if name == "smollm" else []
    else:
        known = ", ".join([*_PATTERNS, "smollm", "gpt-2"])
        raise error(f"llm: the file cuts text as {name[:100]!r}, and we know only {known}")
    steps.append(to_letters | {"use_regex": name not in _PATTERNS})
    takes_whole_words = name in ("llama-bpe", "tekken")
    merges = [merge.split(" ", 1) for merge in entries.list_of("merges", str)]
    parts = {
        "normalizer": {"type": "NFC"} if name == "qwen2" else None,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "decoder": steps[-1],
        "model": {"merges": merges, "ignore_merges": takes_whole_words},
    }
    return parts, takes_whole_words


def _sentence_pieces(entries: _Entries, tokens: list[str], kinds: list[int]) -> dict[str, Any]:
    """SentencePiece joins first the two neighbours that make the token with the best score."""
    longest = 256
    scores = entries.list_of("scores", float, len(tokens))
    pieces = {t: score for t, score, kind in zip(tokens, scores, kinds) if kind == _NORMAL}
    merges = [
        [token[:cut], token[cut:]]
        for token in sorted(pieces, key=lambda token: -pieces[token])
        for cut in range(1, min(len(token), longest))
        if token[:cut] in pieces and token[cut:] in pieces
    ]
    encoding: list[dict[str, Any]] = [
        {"type": "Replace", "pattern": {"String": " "}, "content": SPACE}
    ]
    decoding: list[dict[str, Any]] = [
        {"type": "Replace", "pattern": {"String": SPACE}, "content": " "},
        {"type": "ByteFallback"},
        {"type": "Fuse"},
    ]
    if entries.get("add_space_prefix", bool, True):
        encoding.insert(0, {"type": "Prepend", "prepend": SPACE})
        decoding.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    unknown = tokens[kinds.index(_UNKNOWN)] if _UNKNOWN in kinds else None
    return {
        "normalizer": {"type": "Sequence", "normalizers": encoding},
        "pre_tokenizer": None,
        "decoder": {"type": "Sequence", "decoders": decoding},
        "model": {"merges": merges, "byte_fallback": True, "unk_token": unknown},
    }


def _starting_with(token: int, spelling: str) -> dict[str, Any]:
    first = {"SpecialToken": {"id": spelling, "type_id": 0}}
    a, b = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "type": "TemplateProcessing",
        "single": [first, a],
        "pair": [first, a, b],
        "special_tokens": {spelling: {"id": spelling, "ids": [token], "tokens": [spelling]}},
    }


def description_of(metadata: dict[str, Any]) -> dict[str, Any]:
    entries = _Entries(metadata)
    style = entries.get("model", str)
    if style not in ("gpt2", "llama"):
        raise error(f"llm: the file's tokenizer is {style[:100]!r}; we know gpt2 and llama")
    tokens = entries.list_of("tokens", str)
    kinds = entries.list_of("token_type", int, len(tokens))
    if style == "gpt2":
        parts, starts = _byte_pairs(entries)
    else:
        parts, starts = _sentence_pieces(entries, tokens, kinds), True
    parts["model"] |= {"type": "BPE", "vocab": {token: i for i, token in enumerate(tokens)}}
    if entries.get("add_bos_token", bool, starts):
        first = entries.token("bos", tokens)
        parts["post_processor"] = _starting_with(first, tokens[first])
    as_written = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    added = [
        {"id": i, "content": token, "special": kind != _USER_DEFINED} | as_written
        for i, (token, kind) in enumerate(zip(tokens, kinds))
        if token and kind in (_UNKNOWN, _CONTROL, _USER_DEFINED)
    ]
    return {"version": "1.0", "added_tokens": added, "post_processor": None} | parts
