"""Sums of tensors that are split among MPI's ranks, with the bits that one machine would give.

The whole tensor is the ranks' pieces, joined in the order of the ranks. Every rank of an mpi4py
communicator must make the same calls in the same order, and gets each result on its own backend.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from . import _core, _tracing, _trees
from ._arrays import tensor
from ._backends import backend
from ._calls import Operand, operand_of
from ._dtypes import named_dtype
from ._errors import bad_type, bad_value, error

__all__ = ["matmul", "mean", "sum"]

#: Some bytes, and the count and the start of each rank's.
_Message = tuple[memoryview, list[int], list[int]]


class _Group:
    """The collective calls that the extension module needs."""

    def __init__(self, who: str, communicator: Any) -> None:
        from mpi4py import MPI

        if _tracing.current.get() or _tracing.variables.get():
            raise error(f"{who}: call it outside of configured and differentiated functions")
        if not isinstance(communicator, MPI.Intracomm):
            kind = type(communicator).__name__
            raise bad_type(
                f"{who}: it needs an Intracomm of mpi4py, such as COMM_WORLD, not {kind}"
            )
        if communicator == MPI.COMM_NULL or MPI.Is_finalized() or not MPI.Is_initialized():
            raise bad_value(f"{who}: the communicator has been freed, or MPI is not running")
        self._mpi = MPI
        self._communicator = communicator
        self.rank = communicator.rank
        self.size = communicator.size

    def complete(self, message: _Message) -> None:
        self._communicator.Allgatherv(self._mpi.IN_PLACE, (*message, self._mpi.BYTE))

    def exchange(self, sent: _Message, received: _Message) -> None:
        self._communicator.Alltoallv((*sent, self._mpi.BYTE), (*received, self._mpi.BYTE))


def _reduced(
    who: str, native: Callable[..., _core.Tensor], on: backend, local: Any, *options: Any
) -> Any:
    axis, communicator, keepdims = options
    group = _Group(who, communicator)

    def reduce(x: Operand) -> tensor:
        piece = operand_of(who, x)._value
        return tensor(native(on._native, group, piece, operator.index(axis), bool(keepdims)), on)

    result = _trees.replaced(local, reduce, _trees.is_array)
    if result is local:
        raise bad_type(f"{who}: a {type(local).__name__} with no array in it has nothing to add")
    return result


def sum(on: backend, local: Any, axis: int, communicator: Any, keepdims: bool = False) -> Any:
    """`samebits.sum(whole, axis)`, where the pieces are joined along `axis`.

    `local` may also hold arrays in containers, as gradients do, and the result then has the same.
    """
    return _reduced("mpi.sum", _core.mpi_sum, on, local, axis, communicator, keepdims)


def mean(on: backend, local: Any, axis: int, communicator: Any, keepdims: bool = False) -> Any:
    """Likewise `samebits.mean(whole, axis)`."""
    return _reduced("mpi.mean", _core.mpi_mean, on, local, axis, communicator, keepdims)


def matmul(
    on: backend, a: Operand, b: Operand, communicator: Any, dtype: DTypeLike | None = None
) -> tensor:
    """`samebits.matmul` of the pieces of `a` and of `b`, each joined along the terms.

    With floats, each piece that has terms must start at a multiple of 512.
    """
    who = "mpi.matmul"
    first, second = (operand_of(who, x)._value for x in (a, b))
    out = named_dtype(who, dtype)
    return tensor(_core.mpi_matmul(on._native, _Group(who, communicator), first, second, out), on)
