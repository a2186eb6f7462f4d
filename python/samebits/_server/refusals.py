"""Errors as OpenAI's protocol has them."""

from __future__ import annotations

from typing import Any


class Refusal(Exception):
    def __init__(
        self, status: int, message: str, code: str | None = None, field: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        kind = "invalid_request_error" if status < 500 else "server_error"
        self.body: dict[str, Any] = {
            "error": {"message": message, "type": kind, "param": field, "code": code}
        }
