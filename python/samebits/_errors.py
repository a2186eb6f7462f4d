"""The exceptions. The extension module raises `error` for each of C++'s."""

import re

from . import _core

_DTYPES = {"half": "float16", "float": "float32", "double": "float64"}


def _dtype_names(words: re.Match[str]) -> str:
    return re.sub(r"\w+", lambda word: _DTYPES.get(word[0], word[0]), words[0])


def _template_call(call: re.Match[str]) -> str:
    name, dtype, operands = call.groups()
    spelled = "" if dtype == "T" else f"np.{_DTYPES.get(dtype, dtype)}"
    return f"astype({spelled})" if name == "cast" else f"{name}({operands}, dtype={spelled})"


def _in_python(message: str) -> str:
    """The library's message, with its advice as Python spells it."""
    message = re.sub(r"(\w+)<(?:std::)?(\w+?)(?:_t)?>\(([^()]*)\)", _template_call, message)
    message = re.sub(r"\b(?:is|are) for [^;:\"]*|\(given [^()]*\)$", _dtype_names, message)
    return message.replace("sb::cpu", "sb.cpu()")


class error(RuntimeError):
    """Whatever samebits refuses. The message names the operator, the values and the remedy."""

    __module__ = "samebits"

    def __init__(self, *args: object) -> None:
        super().__init__(*(_in_python(x) if isinstance(x, str) else x for x in args))


_core.raise_errors_as(error)


# Where Python or NumPy would raise a built-in exception, ours is that one too.


class bad_index(error, IndexError):
    pass


class bad_type(error, TypeError):
    pass


class bad_value(error, ValueError):
    pass
