"""Host memory, as NumPy and DLPack hold it and as the library does."""

from typing import Any

import numpy as np

from . import _arrays, _core
from ._dtypes import NUMPY_DTYPES, core_dtype
from ._errors import bad_type

# Elements cross to and from NumPy as unsigned integers, since it exports none of the other dtypes.
_BITS = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_CORE_BITS = {size: core_dtype("", bits) for size, bits in _BITS.items()}


def numpy_array(x: Any) -> np.ndarray:
    """Like `np.asarray`, which by itself does not take other libraries' bfloat16."""
    if type(x) is np.ndarray:
        return x
    if hasattr(x, "__dlpack__") and not isinstance(x, (np.ndarray, _arrays.operand)):
        return to_numpy(_borrow_dlpack(x))
    return np.frombuffer(x, np.uint8) if isinstance(x, bytes) else np.asarray(x)


def borrow(who: str, x: np.ndarray) -> _core.Tensor:
    """x's memory, or a read-only copy if its elements are swapped or misaligned."""
    dtype = core_dtype(who, x.dtype)
    bits = x.view(_BITS[x.itemsize])
    if x.dtype.isnative and bits.flags.aligned:
        return _core.from_numpy(bits, dtype, not bits.flags.writeable)
    return _core.from_numpy(x.astype(x.dtype.newbyteorder("=")).view(bits.dtype), dtype, True)


def to_numpy(x: _core.Tensor) -> np.ndarray:
    dtype = NUMPY_DTYPES[x.dtype]
    return x.to_numpy(_CORE_BITS[dtype.itemsize]).view(dtype)


def _borrow_dlpack(x: Any) -> _core.Tensor:
    try:
        capsule = x.__dlpack__(max_version=(1, 0))
    except TypeError:  # The producer is older than that keyword.
        capsule = x.__dlpack__()
    return _core.from_dlpack(capsule)


def view(x: Any) -> "_arrays.tensor":
    """A host tensor in the memory of a NumPy array, or of any other that has DLPack or a buffer.

    It is read-only if `x` is. A big-endian or misaligned array gives a read-only copy.
    """
    if isinstance(x, _arrays.tensor):
        return x
    return _arrays.tensor(borrow("view", numpy_array(x)))


def from_dlpack(x: Any) -> "_arrays.tensor":
    """A tensor in the host memory of another library's, with no copy."""
    if not hasattr(x, "__dlpack__"):
        raise bad_type(f"from_dlpack: a {type(x).__name__} has no __dlpack__; upload() copies it")
    return view(x)


def digest(x: Any) -> int:
    """The CRC-64/XZ of x's little-endian bytes in row-major order: the number that C++ gives."""
    return borrow("digest", numpy_array(x)).digest()
