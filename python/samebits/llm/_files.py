"""The files of a model: those that Python reads itself, and the hashes of all."""

from __future__ import annotations

import functools
import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._errors import error


def read_json(path: Path, purpose: str) -> dict[str, Any]:
    try:
        contents = path.read_bytes()
        if contents.startswith(b"version https://git-lfs"):
            raise ValueError("it is only a pointer of Git LFS; run git lfs pull")
        found = json.loads(contents)
    except (OSError, ValueError, RecursionError) as fault:
        raise error(f"llm: {purpose} needs {path}, which cannot be read: {fault}") from None
    if not isinstance(found, dict):
        raise error(f"llm: {purpose} needs {path}, which is no JSON object")
    return found


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns


class Fingerprints:
    """The SHA-256 of some files as they are now. They are read only if a receipt asks."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._stamps = {path.absolute(): _stamp(path) for path in paths}

    @functools.cached_property
    def by_name(self) -> dict[str, str]:
        return {path.name: self._sha256(path) for path in sorted(self._stamps)}

    def _sha256(self, path: Path) -> str:
        digest = hashlib.sha256()
        try:
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
        except OSError as fault:
            raise error(f"receipt: the model's file cannot be read again: {fault}") from None
        if _stamp(path) != self._stamps[path]:
            raise error(f"receipt: {path} has changed since the model was loaded; load it again")
        return digest.hexdigest()
