"""Reads the JSON that others wrote, and names the field that is wrong."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from typing import Any, NoReturn

from .._errors import bad_value

_KINDS = {
    bool: "true or false",
    int: "an integer",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
}
_REQUIRED: Any = object()


def shown(value: object) -> str:
    """Enough of a value to know it by, with no control characters."""
    if isinstance(value, (list, dict)):
        return _KINDS[list if isinstance(value, list) else dict]
    text = json.dumps(value[:61] if isinstance(value, str) else value)
    return text if len(text) <= 62 else text[:58] + "..."


class BadField(bad_value):
    def __init__(self, field: str, complaint: str) -> None:
        super().__init__()
        self.args = (f"{field} {complaint}",)
        self.field = field


class Fields:
    """One object. A field that is null counts as absent."""

    def __init__(self, given: object, path: str = "") -> None:
        if not isinstance(given, dict):
            raise BadField(path or "the document", f"must be an object, not {shown(given)}")
        self._unread = {name: value for name, value in given.items() if value is not None}
        self._prefix = path and path + "."

    def refuse(self, name: str, complaint: str) -> NoReturn:
        raise BadField(self._prefix + name, complaint)

    def get(self, name: str, *kinds: type, usual: Any = _REQUIRED) -> Any:
        if name not in self._unread:
            return self.refuse(name, "is missing") if usual is _REQUIRED else usual
        value = self._unread.pop(name)
        if type(value) not in kinds and not (type(value) is int and float in kinds):
            wanted = " or ".join(_KINDS[kind] for kind in kinds)
            self.refuse(name, f"must be {wanted}, not {shown(value)}")
        return value

    def number(self, name: str, kind: type, low: float, high: float, usual: Any = _REQUIRED) -> Any:
        value = self.get(name, kind, usual=usual)
        if value is not None and not low <= value <= high:
            self.refuse(name, f"is {shown(value)}, but must be from {low} to {high}")
        return value if value is None else kind(value)

    def choice(self, name: str, among: Collection[str]) -> str:
        value = self.get(name, str)
        if value not in among:
            self.refuse(
                name, f"is {shown(value)}, but only these are supported: {', '.join(among)}"
            )
        return value

    def inner(self, name: str, usual: Any = _REQUIRED) -> Fields:
        return Fields(self.get(name, dict, usual=usual), self._prefix + name)

    def each(self, name: str, items: list[Any]) -> Iterator[Fields]:
        return (Fields(item, f"{self._prefix}{name}[{i}]") for i, item in enumerate(items))

    def skip(self, name: str, *harmless: object) -> None:
        """A field that we do not support may still ask for what happens anyway."""
        value = self._unread.get(name)
        if any(value == x and isinstance(value, bool) == isinstance(x, bool) for x in harmless):
            del self._unread[name]

    def refuse_the_rest(self, but: str | None = None) -> None:
        for name in self._unread:
            if name != but:
                self.refuse(shown(name).strip('"'), "is not supported")
