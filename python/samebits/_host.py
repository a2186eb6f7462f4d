"""Host memory, as NumPy and DLPack hold it and as the library does."""

import mmap
from typing import Any

import numpy as np

from . import _arrays, _core
from ._dtypes import NUMPY_DTYPES, core_dtype
from ._errors import bad_type, bad_value

# Elements cross to and from NumPy as unsigned integers, since it exports none of the other dtypes.
_BITS = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_CORE_BITS = {size: core_dtype("", bits) for size, bits in _BITS.items()}


def numpy_array(x: Any) -> np.ndarray:
    """Like `np.asarray`, which by itself does not take other libraries' bfloat16.

    It is not for writing to a tensor's memory, of which expressions would not learn.
    """
    if type(x) is np.ndarray:
        return x
    if isinstance(x, _arrays.operand):
        return x._values()
    if isinstance(x, np.ndarray):
        if np.any(getattr(x, "_mask", False)):
            raise bad_value("array: a tensor has no mask; choose the values with filled()")
    elif hasattr(x, "__dlpack__"):
        return _through_dlpack(x)
    return np.frombuffer(x, np.uint8) if isinstance(x, bytes) else np.asarray(x)


def can_change(x: Any) -> bool:
    """False if the array's memory is read-only for everyone, as that of bytes is."""
    while isinstance(x, np.ndarray) and not x.flags.writeable and x.base is not None:
        x = x.base
    if isinstance(x, np.ndarray):
        return x.flags.writeable
    return not isinstance(x, bytes) and not (isinstance(x, mmap.mmap) and memoryview(x).readonly)


def borrow(who: str, x: np.ndarray) -> _core.Tensor:
    """x's memory, or a read-only copy if its elements are swapped or misaligned."""
    dtype = core_dtype(who, x.dtype)
    bits = x.view(_BITS[x.itemsize])
    if x.dtype.isnative and bits.flags.aligned:
        return _core.from_numpy(bits, dtype, not bits.flags.writeable, can_change(x))
    copy = x.astype(x.dtype.newbyteorder("="))
    return _core.from_numpy(copy.view(bits.dtype), dtype, True, False)


def to_numpy(x: _core.Tensor, *, may_write: bool = False) -> np.ndarray:
    dtype = NUMPY_DTYPES[x.dtype]
    bits: Any = x.to_numpy(_CORE_BITS[dtype.itemsize], may_write)
    return bits.view(dtype)


def _through_dlpack(x: Any) -> np.ndarray:
    # PyTorch may keep a minus sign apart from the values, and DLPack has no place for one.
    if getattr(x, "is_neg", bool)():
        values = _through_dlpack(x.resolve_neg())
        values.flags.writeable = False
        return values
    try:
        capsule = x.__dlpack__(max_version=(1, 0))
    except TypeError:  # The producer is older than that keyword.
        capsule = x.__dlpack__()
    return to_numpy(_core.from_dlpack(capsule))


def view(x: Any) -> _arrays.tensor:
    """A host tensor in the memory of a NumPy array, or of any other that has DLPack or a buffer.

    It is read-only if `x` is. A big-endian or misaligned array gives a read-only copy, and so does
    a PyTorch tensor that is lazily negated.
    """
    if isinstance(x, _arrays.tensor):
        return x
    return _arrays.tensor(borrow("view", numpy_array(x)))


def destination(who: str, out: object) -> _arrays.tensor:
    if isinstance(out, _arrays.tensor):
        return out
    if isinstance(out, _arrays.Element):
        return out.place
    if isinstance(out, _arrays.operand) or not hasattr(out, "__dlpack__"):
        raise bad_type(f"{who}: {type(out).__name__} has no memory to write; use a tensor")
    return view(out)


def from_dlpack(x: Any) -> _arrays.tensor:
    """A tensor in the host memory of another library's, with no copy."""
    if not hasattr(x, "__dlpack__"):
        raise bad_type(f"from_dlpack: a {type(x).__name__} has no __dlpack__; upload() copies it")
    return view(x)


def digest(x: Any) -> int:
    """The CRC-64/XZ of x's little-endian bytes in row-major order: the number that C++ gives."""
    return borrow("digest", numpy_array(x)).digest()
