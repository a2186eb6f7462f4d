"""The ASGI application: routes, bodies, streams, and clients that leave."""

from __future__ import annotations

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Sequence

import anyio
import anyio.to_thread
from starlette.requests import ClientDisconnect
from starlette.requests import Request as Http
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from ..llm._fields import shown
from .access import Quota, number_of_key
from .choices import Choice, Piece
from .engine import Engine
from .mailbox import Mailbox
from .refusals import Refusal
from .requests import Request, ServedModel, read_request
from .responses import Json, ResponseWriter

LARGEST_BODY = 8 << 20
ALL_BODIES = 128 << 20
PATIENCE = 60  # The seconds in which a client must send its body, or take what we send.

_STREAM_PERIOD = 0.02  # Tokens that come quicker share a write, but not an event.
_LARGE_BODY = 1 << 14  # From here on, the event loop leaves the reading to a thread.
_LARGE_RESPONSE = 1 << 12  # Likewise the writing, in logprobs.
_IS_CHAT = {"/v1/chat/completions": True, "/v1/completions": False}


def _encoded(body: Json) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()


def _event(body: Json) -> bytes:
    return b"data: " + _encoded(body) + b"\n\n"


def _json_response(body: Json, status: int = 200) -> Response:
    advice = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}
    return Response(_encoded(body), status, advice.get(status), "application/json")


async def _pieces(mailbox: Mailbox, asked: Request) -> AsyncIterator[list[Piece]]:
    running = len(asked.choices)
    period = 0.0
    while running:
        pieces = await mailbox.take(period if asked.streams else None)
        period = _STREAM_PERIOD
        for piece in pieces:
            if piece.fault:
                raise piece.fault
            running -= piece.finish_reason is not None
        yield pieces


class App:
    def __init__(
        self, served: ServedModel, engine: Engine, keys: Sequence[str], most_choices: int
    ) -> None:
        self._served, self._engine, self._keys = served, engine, keys
        self._most_choices = most_choices
        self._choices = Quota(most_choices, "replies that run or wait")
        self._bytes = Quota(ALL_BODIES, "bytes of requests")
        self._threads = anyio.CapacityLimiter(2)
        self._open: set[Mailbox] = set()
        self._card = {"object": "model", "created": int(time.time()), "owned_by": "samebits"}
        self._card |= {"id": served.names[0], "max_model_len": served.context}

    def give_up_replies(self) -> None:
        for mailbox in self._open:
            mailbox.put(Piece(0, fault=Refusal(503, "the server is stopping")))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            with anyio.fail_after(PATIENCE):
                await send(message)

        with contextlib.suppress(ClientDisconnect, TimeoutError, asyncio.CancelledError):
            try:
                await self._route(Http(scope, receive), send_in_time)
            except Refusal as refusal:
                await _json_response(refusal.body, refusal.status)(scope, receive, send_in_time)

    async def _route(self, http: Http, send: Send) -> None:
        key = number_of_key(http.headers, self._keys)
        path = http.scope["path"]
        pages: dict[str, Json] = {f"/v1/models/{name}": self._card for name in self._served.names}
        pages["/v1/models"] = {"object": "list", "data": [self._card]}
        if path not in pages and path not in _IS_CHAT:
            known = ", ".join(["/v1/models", *_IS_CHAT])
            raise Refusal(404, f"{shown(path)} is not supported, but only {known}")
        if http.method != (method := "GET" if path in pages else "POST"):
            raise Refusal(405, f"{shown(path)} takes only {method}")
        if path in pages:
            return await _json_response(pages[path])(http.scope, http.receive, send)
        with contextlib.ExitStack() as held:
            asked = await self._read(http, _IS_CHAT[path], key, held)
            await self._answer(http, asked, send, held)

    async def _read(
        self, http: Http, is_chat: bool, key: int, held: contextlib.ExitStack
    ) -> Request:
        too_large = Refusal(413, f"a body may have at most {LARGEST_BODY} bytes")
        if int(http.headers.get("content-length", 0)) > LARGEST_BODY:
            raise too_large
        body = bytearray()
        with anyio.move_on_after(PATIENCE) as waiting:
            async for part in http.stream():
                if len(body) + len(part) > LARGEST_BODY:
                    raise too_large
                self._bytes.take(len(part), held)
                body += part
        if waiting.cancelled_caught:
            raise Refusal(408, f"the body did not arrive within {PATIENCE} seconds")
        given = bytes(body), is_chat, key, self._served
        if len(body) < _LARGE_BODY:
            return read_request(*given)
        return await anyio.to_thread.run_sync(read_request, *given, limiter=self._threads)

    async def _answer(
        self, http: Http, asked: Request, send: Send, held: contextlib.ExitStack
    ) -> None:
        count = len(asked.choices)
        if count > self._most_choices:
            raise Refusal(
                400, f"a request may have at most {self._most_choices} choices", field="n"
            )
        self._choices.take(count, held)
        mailbox = Mailbox()
        self._open.add(mailbox)
        held.callback(self._open.remove, mailbox)
        choices = [Choice(self._served.model, asked, i, mailbox.put) for i in range(count)]
        respond = self._stream if asked.streams else self._send_whole

        async def cancel_on_disconnect() -> None:
            await http.receive()
            tasks.cancel_scope.cancel()

        self._engine.add(choices)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(cancel_on_disconnect)
                with contextlib.suppress(TimeoutError):
                    await respond(http, asked, choices, mailbox, send)
                tasks.cancel_scope.cancel()
        finally:
            for choice in choices:
                choice.has_ended = True

    async def _send_whole(
        self, http: Http, asked: Request, choices: list[Choice], mailbox: Mailbox, send: Send
    ) -> None:
        def write() -> Response:
            return _json_response(ResponseWriter(asked, self._served).whole(pieces, choices))

        try:
            pieces = [piece async for some in _pieces(mailbox, asked) for piece in some]
        except Refusal as refusal:
            response = _json_response(refusal.body, refusal.status)
        else:
            logprobs = sum(len(x.scores) for x in pieces) * ((asked.top_logprobs or 0) + 1)
            is_large = logprobs >= _LARGE_RESPONSE
            response = await anyio.to_thread.run_sync(write) if is_large else write()
        await response(http.scope, http.receive, send)

    async def _stream(
        self, http: Http, asked: Request, choices: list[Choice], mailbox: Mailbox, send: Send
    ) -> None:
        headers = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        writer = ResponseWriter(asked, self._served)
        try:
            async for pieces in _pieces(mailbox, asked):
                events = b"".join(_event(writer.chunk(piece)) for piece in pieces)
                await send({"type": "http.response.body", "body": events, "more_body": True})
            last = _event(writer.usage(choices)) if asked.streams_usage else b""
        except Refusal as refusal:
            last = _event(refusal.body)
        await send({"type": "http.response.body", "body": last + b"data: [DONE]\n\n"})
