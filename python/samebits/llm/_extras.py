"""The packages that only text, chats, downloads and the server need."""

import importlib
from typing import Any

from .._errors import error


def extra(name: str, purpose: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as fault:
        raise error(f"llm: {purpose} needs {name}; run pip install 'samebits[llm]'") from fault
