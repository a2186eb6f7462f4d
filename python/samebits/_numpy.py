"""NumPy's functions of our tensors, by its two protocols.

NumPy's own arithmetic follows the processor, so none of it is ever reached from here. A function
is one of our operators, or it only inspects its arguments, or it is an error.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _numpy_functions, _trees
from . import _operators as ops
from ._arrays import operand
from ._calls import is_scalar, with_dtype_of
from ._errors import bad_type
from ._tracing import refuse_writing

# A ufunc that is one of Python's operators: its method, and that with the operands swapped.
_INFIX = {
    "add": "add radd", "subtract": "sub rsub", "multiply": "mul rmul", "matmul": "matmul rmatmul",
    "divide": "truediv rtruediv", "floor_divide": "floordiv rfloordiv", "remainder": "mod rmod",
    "divmod": "divmod rdivmod", "power": "pow rpow", "bitwise_and": "and rand",
    "bitwise_or": "or ror", "bitwise_xor": "xor rxor", "left_shift": "lshift rlshift",
    "right_shift": "rshift rrshift", "equal": "eq eq", "not_equal": "ne ne", "less": "lt gt",
    "less_equal": "le ge", "greater": "gt lt", "greater_equal": "ge le",
}  # fmt: skip

# A ufunc that is an operator of ours, and that operator's name.
_UFUNCS = {
    "absolute": "abs", "fabs": "abs", "negative": "negate", "invert": "bitwise_not", "rint": "round",
    "arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2", "arcsinh": "asinh",
    "arccosh": "acosh", "arctanh": "atanh",
} | {
    name: name
    for name in """ceil cos cosh exp exp2 expm1 floor fmod isinf isnan log log1p log2 maximum minimum
    sign sin sinh sqrt tan tanh trunc""".split()
}  # fmt: skip

_FORMULAS: dict[str, Callable[..., Any]] = {
    "positive": lambda x: +x,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "isfinite": lambda x: ~ops.logical_or(ops.isnan(x), ops.isinf(x)),
    "logical_not": lambda x: ~_truth(x),
    "logical_and": lambda a, b: _truth(a) & _truth(b),
    "logical_or": lambda a, b: _truth(a) | _truth(b),
    "logical_xor": lambda a, b: _truth(a) ^ _truth(b),
}

# A ufunc's method that works along an axis, and our function for it.
_FOLDS = {
    "add.reduce": np.sum, "multiply.reduce": np.prod, "maximum.reduce": np.max,
    "minimum.reduce": np.min, "logical_and.reduce": np.all, "logical_or.reduce": np.any,
    "add.accumulate": np.cumsum, "multiply.accumulate": np.cumprod,
}  # fmt: skip

# These give no array of numbers, and so may be NumPy's own. The first do not even need values.
_OF_METADATA = {"can_cast", "iscomplexobj", "isrealobj", "ndim", "result_type", "shape", "size"}
_OF_VALUES = {
    "allclose", "array2string", "array_equal", "array_equiv", "array_repr", "array_str", "isclose",
    "may_share_memory", "save", "savetxt", "savez", "savez_compressed", "shares_memory",
}  # fmt: skip


def _truth(x: Any) -> Any:
    return ops.cast(x, bool)


def _refusal(name: str, what: str = "samebits has no such operator") -> bad_type:
    return bad_type(
        f"np.{name}: {what}, and NumPy's own bits may differ between machines; to use those all "
        "the same, call np.asarray on the operands first"
    )


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    name = ufunc.__name__
    outs = options.pop("out", ())
    if method == "at" and isinstance(inputs[0], operand):
        raise bad_type(f"{name}.at: NumPy cannot write to a tensor; assign() a scatter() instead")
    if getattr(np, name, None) is not ufunc:
        raise _refusal(name)
    if fold := _FOLDS.get(f"{name}.{method}"):
        result = call_function(fold, inputs, {"axis": 0, **options})  # type: ignore[arg-type]
    elif method != "__call__":
        raise _refusal(f"{name}.{method}")
    elif options:
        raise _refusal(name, f"samebits takes no {', '.join(options)} here")
    else:
        result = _elementwise(name, inputs)
    if not outs:
        return result
    refuse_writing(name)
    for out, y in zip(outs, result if isinstance(result, tuple) else [result]):
        if isinstance(out, operand):
            out[...] = y
        else:
            np.copyto(out, np.asarray(y))
    return outs if len(outs) > 1 else outs[0]


def _elementwise(name: str, inputs: Sequence[Any]) -> Any:
    ours = next(x for x in inputs if isinstance(x, operand))
    if name in _INFIX:
        method, swapped = _INFIX[name].split()
        if inputs[0] is ours:
            return getattr(ours, f"__{method}__")(inputs[1])
        return getattr(ours, f"__{swapped}__")(inputs[0])
    f = getattr(ops, _UFUNCS[name]) if name in _UFUNCS else _FORMULAS.get(name)
    if f is None:
        raise _refusal(name)
    return f(*(x if is_scalar(x) else with_dtype_of(ours, x) for x in inputs))


def call_function(function: Callable[..., Any], args: Any, kwargs: Mapping[str, Any]) -> Any:
    name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    if name in _OF_METADATA or name in _OF_VALUES:
        stand_in: Any = np.asarray if name in _OF_VALUES else _without_values
        args, kwargs = _trees.replaced((args, kwargs), stand_in, lambda x: isinstance(x, operand))
        return function(*args, **kwargs)
    ours = _numpy_functions.BY_NAME.get(name)
    if ours is None:
        raise _refusal(name)
    given = {key: x for key, x in kwargs.items() if not (key == "out" and x is None)}
    try:
        _signature_of(ours).bind(*args, **given)
    except TypeError as fault:
        raise _refusal(name, f"samebits does not take these arguments ({fault})") from None
    result = ours(*args, **given)
    if result is NotImplemented:
        raise _refusal(name, "samebits does not take these arguments")
    return result


_signature_of = functools.cache(inspect.signature)


def _without_values(x: operand) -> np.ndarray:
    return np.broadcast_to(np.zeros((), x.dtype), x.shape)
