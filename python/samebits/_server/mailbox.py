"""Carries the pieces of one request from the engine's threads to the event loop."""

from __future__ import annotations

import asyncio
import collections

from .choices import Piece


class Mailbox:
    """Waking the loop would cost the engine a system call for each token. So only the end of a
    choice does, or a piece that the loop is waiting for.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._pieces: collections.deque[Piece] = collections.deque()
        self._news = asyncio.Event()
        self._wants_any = False

    def put(self, piece: Piece) -> None:
        self._pieces.append(piece)
        if self._wants_any or piece.finish_reason or piece.fault:
            self._wants_any = False
            if not self._loop.is_closed():
                self._loop.call_soon_threadsafe(self._news.set)

    async def take(self, within: float | None) -> list[Piece]:
        """What has come when a choice ends, or else as soon as so many seconds are over."""
        timer = None if within is None else self._loop.call_later(within, self._want_any)
        try:
            await self._news.wait()
        finally:
            if timer:
                timer.cancel()
        self._news.clear()
        return [self._pieces.popleft() for _ in range(len(self._pieces))]

    def _want_any(self) -> None:
        self._wants_any = True
        if self._pieces:
            self._wants_any = False
            self._news.set()
