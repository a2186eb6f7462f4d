"""NumPy's dtypes, and the library's for them."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._errors import bad_type, bad_value

half: np.dtype[Any] = np.dtype(np.float16)
bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)


def _fixed_point(width: int, fraction_bits: int) -> np.dtype[Any]:
    if fraction_bits not in range(1, width - 1):
        raise bad_value(f"qs{width}: it has 1 to {width - 2} fraction bits, not {fraction_bits}")
    return np.dtype([(f"qs{width}<{fraction_bits:d}>", f"int{width}")])


def qs8(fraction_bits: int) -> np.dtype[Any]:
    """The dtype of the numbers raw / 2^fraction_bits, which NumPy sees as a record of one int8."""
    return _fixed_point(8, fraction_bits)


def qs16(fraction_bits: int) -> np.dtype[Any]:
    """The same with an int16."""
    return _fixed_point(16, fraction_bits)


NUMPY_DTYPES: dict[str, np.dtype[Any]] = {
    "bool": np.dtype(bool),
    **{f"{u}int{n}": np.dtype(f"{u}int{n}") for u in ("", "u") for n in (8, 16, 32, 64)},
    "half": half,
    "bfloat16": bfloat16,
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
    **{f"qs{n}<{p}>": _fixed_point(n, p) for n in (8, 16) for p in range(1, n - 1)},
}
_CORE_DTYPES = {dtype: _core.Dtype(name) for name, dtype in NUMPY_DTYPES.items()}


def core_dtype(who: str, dtype: DTypeLike) -> _core.Dtype:
    given = np.dtype(dtype)
    found = _CORE_DTYPES.get(given if given.isnative else given.newbyteorder("="))
    if found is not None:
        return found
    remedy = "; complex numbers are a last axis of 2" if given.kind == "c" else ""
    raise bad_type(
        f"{who}: {given} is none of bool, the integers, float16, bfloat16, float32, float64, qs8 "
        f"and qs16{remedy}"
    )


def named_dtype(who: str, dtype: DTypeLike | None) -> _core.Dtype | None:
    """The dtype of a result, if the caller names it."""
    return None if dtype is None else core_dtype(who, dtype)


def name_of(dtype: np.dtype[Any]) -> str:
    return dtype.names[0] if dtype.names else dtype.name


def is_integer(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "iu"


def is_floating(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype == bfloat16


def as_numbers(x: np.ndarray) -> np.ndarray:
    """`x`, or for fixed point the floats that it stands for."""
    if not x.dtype.names:
        return x
    name = x.dtype.names[0]
    return np.asarray(x[name] * np.float32(0.5 ** int(name[name.index("<") + 1 : -1])))
