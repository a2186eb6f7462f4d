"""Sockets, and uvicorn on them."""

from __future__ import annotations

import asyncio
import contextlib
import resource
import socket
from typing import cast

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from .._errors import error
from .access import is_loopback
from .app import PATIENCE, App

_MOST_CONNECTIONS = 1 << 16
GRACE = 5  # The seconds that replies get when the server stops.


def bound_socket(host: str, port: int, has_keys: bool) -> socket.socket:
    """It listens only once the model is loaded, but a port that is taken is told before."""
    try:
        if not 0 <= port < 1 << 16:
            raise ValueError("there is no such port")
        found = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        family, kind, protocol, _, address = min(found)  # IPv4 first
        if not has_keys and not is_loopback(str(address[0])):
            raise ValueError("others could reach it, so it needs --api-key or SAMEBITS_API_KEY")
        made = socket.socket(family, kind, protocol)
        made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        made.bind(address)
    except (OSError, ValueError) as fault:
        raise error(f"serve: cannot listen on {host!r}, port {port}: {fault}") from None
    return made


def listen(listener: socket.socket) -> str:
    """From now on clients can connect, at the URL that it gives."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < _MOST_CONNECTIONS:
        wanted = most if 0 <= most < _MOST_CONNECTIONS else _MOST_CONNECTIONS
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    listener.listen(socket.SOMAXCONN)
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"


class _Connection(H11Protocol):
    """uvicorn would keep a connection for ever whose headers never end, or whose client never takes
    the end of a response.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._drop_if_still_idle(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def _drop_if_still_idle(self, before: object) -> None:
        is_idle = not self.cycle or self.cycle.response_complete or self.transport.is_closing()
        now = is_idle, self.cycle
        self._watch = self.loop.call_later(PATIENCE, self._drop_if_still_idle, now)
        if is_idle and now == before:
            self.transport.abort()


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        app = cast(App, self.config.app)
        asyncio.get_running_loop().call_later(GRACE, app.give_up_replies)
        await super().shutdown(sockets)


def serve(app: App, listener: socket.socket) -> None:
    """Until SIGINT or SIGTERM."""
    config = uvicorn.Config(
        app,
        http=_Connection,
        ws="none",
        lifespan="off",
        log_level="warning",
        server_header=False,
        timeout_keep_alive=PATIENCE,
        timeout_graceful_shutdown=GRACE + 2,
    )
    _Server(config).run([listener])
