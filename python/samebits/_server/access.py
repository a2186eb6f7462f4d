"""Who may ask, and how much at once."""

from __future__ import annotations

import contextlib
import hmac
import ipaddress
import urllib.parse
from collections.abc import Mapping, Sequence

from .refusals import Refusal


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_local_url(url: str) -> bool:
    try:
        return is_loopback(urllib.parse.urlsplit(url).hostname or "")
    except ValueError:
        return False


def number_of_key(headers: Mapping[str, str], keys: Sequence[str]) -> int:
    """Which of the API keys a request has.

    With no keys, all may ask who reach the loopback address, but for web pages. A browser would
    carry their requests there, and it names the page in one of these two headers.
    """
    if not keys:
        host = f"//{headers.get('host', 'localhost')}"
        if not _is_local_url(host) or not _is_local_url(headers.get("origin", host)):
            raise Refusal(403, "without an API key, the Host and the Origin must be localhost")
        return 0
    scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
    matches = [hmac.compare_digest(given.strip(), key.encode()) for key in keys]
    if scheme.lower() != b"bearer" or not any(matches):
        raise Refusal(401, "it needs the header Authorization: Bearer KEY", "invalid_api_key")
    return matches.index(True)


class Quota:
    """Something that all requests share. It is for the event loop's thread."""

    def __init__(self, size: int, unit: str) -> None:
        self._size = size
        self._unit = unit
        self._taken = 0

    def take(self, amount: int, until: contextlib.ExitStack) -> None:
        if self._taken + amount > self._size:
            message = f"the server holds at most {self._size} {self._unit}; try again soon"
            raise Refusal(503, message, "overloaded")
        self._taken += amount
        until.callback(self._give_back, amount)

    def _give_back(self, amount: int) -> None:
        self._taken -= amount
