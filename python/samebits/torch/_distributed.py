"""`torch.distributed`. Gloo moves the bits, and we do the arithmetic.

A reduction is ours over an axis of the ranks, so it does not depend on buckets, rings or machines.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from . import _synced_norm
from ._formulas import unsupported
from ._kernels import Kernel, has_kernel, names_in, overload_named, refusal, registered
from ._memory import current
from ._operators import leaves
from ._patches import Original, patched, replaced_by
from ._placement import is_cuda


_REDUCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "SUM": lambda rows: rows.sum(0, dtype=rows.dtype),
    "AVG": lambda rows: rows.mean(0),
    "PRODUCT": lambda rows: rows.prod(0, dtype=rows.dtype),
    "MIN": lambda rows: rows.amin(0),
    "MAX": lambda rows: rows.amax(0),
    "BAND": lambda rows: functools.reduce(torch.bitwise_and, rows),
    "BOR": lambda rows: functools.reduce(torch.bitwise_or, rows),
    "BXOR": lambda rows: functools.reduce(torch.bitwise_xor, rows),
}


def _kind_of(op: Any, group: Any) -> str:
    """An older PyTorch hides it from Python, but it shows in what gloo makes of known integers."""
    if op._has_method("op"):
        return dist.ReduceOp.RedOpType(op.op()).name
    members = dist.ProcessGroup.unbox(group)
    rows = torch.tensor([[6, 5], [3, 9]] + [[1, 1]] * members.size())[: members.size()]
    found = rows[members.rank()].clone()
    _moving("c10d::allreduce_")([found], group, op, None, -1)
    return next(kind for kind, f in _REDUCTIONS.items() if kind != "AVG" and f(rows).equal(found))


def _own_share(x: Tensor, group: Any, op: Any) -> Tensor:
    """`x` has a row for each rank. Rank r gets the reduction of everybody's row r."""
    kind = _kind_of(op, group)
    if kind not in _REDUCTIONS:
        raise unsupported(f"samebits lacks the reduction {kind} among processes")
    sent = x.contiguous()
    rows = torch.empty_like(sent)
    group = dist.ProcessGroup.unbox(group)
    group.alltoall_base(rows.view(torch.uint8), sent.view(torch.uint8), [], []).wait()
    return _REDUCTIONS[kind](rows)


def _reduced(x: Tensor, group: Any, op: Any) -> Tensor:
    members, count = dist.ProcessGroup.unbox(group), x.numel()
    if count == 0:
        return x
    padded = torch.nn.functional.pad(x.reshape(-1), (0, -count % members.size()))
    share = _own_share(padded.view(members.size(), -1), group, op)
    rows = share.new_empty(members.size(), len(share))
    members.allgather([list(rows.view(torch.uint8))], [share.view(torch.uint8)]).wait()
    return rows.view(-1)[:count].view(x.shape)


def _done(tensors: list[Tensor]) -> Any:
    future = torch.futures.Future[list[Tensor]]()
    future.set_result(tensors)
    return torch._C._distributed_c10d._create_work_from_future(future).boxed()


def _all_reduce(xs: list[Tensor], group: Any, op: Any, *_: Any) -> Any:
    return xs, _done([x.copy_(_reduced(x, group, op)) for x in xs])


def _reduce(xs: list[Tensor], group: Any, op: Any, root: int, *_: Any) -> Any:
    for x in xs:
        y = _reduced(x, group, op)
        if dist.ProcessGroup.unbox(group).rank() == root:
            x.copy_(y)
    return _done(xs)


def _scatter_whole(outs: list[Tensor], xs: list[Tensor], group: Any, op: Any, *_: Any) -> Any:
    for y, x in zip(outs, xs):
        y.copy_(_own_share(x.reshape(-1, y.numel()), group, op).view(y.shape))
    return _done(outs)


_COMPUTING: dict[str, Kernel] = {
    "allreduce_": _all_reduce,
    "allreduce_coalesced_": lambda *args: _all_reduce(*args)[1],
    "reduce_": _reduce,
    "reduce_scatter_": lambda ys, xs, *rest: (
        ys,
        _scatter_whole(ys, [*map(torch.stack, xs)], *rest),
    ),
    "_reduce_scatter_base_": lambda y, x, *rest: (y, _scatter_whole([y], [x], *rest)),
    "reduce_scatter_tensor_coalesced_": _scatter_whole,
}


def _moving(name: str) -> Kernel:
    """Gloo's threads mix operators with their own reads and writes, so the host does those."""
    to_gloo = functools.partial(
        overload_named(name).redispatch, torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
    )
    is_between_two = name in ("c10d::send", "c10d::recv_", "c10d::recv_any_source_")

    def move(*args: Any) -> Any:
        memory, tensors = current.get(), [x for x in leaves(args) if isinstance(x, Tensor)]
        if is_between_two:  # To wait here could deadlock.
            for x in tensors:
                memory.share(x)
            return to_gloo(*args)
        with memory.on_host_with(tensors):
            returned = to_gloo(*args)
            work = returned[-1] if isinstance(returned, tuple) else returned
            if work is not None:
                torch._C._distributed_c10d.Work.unbox(work).wait()
        return returned

    return move


def _kernel(name: str) -> Kernel:
    base = name.removeprefix("c10d::")
    if base in _COMPUTING:
        return torch.no_grad()(_COMPUTING[base])
    if "reduce" not in base:
        return _moving(name)
    return refusal(name, "samebits lacks this reduction among processes")


def _with_gloo(original: Original, backend: Any = None, *args: Any, **kwargs: Any) -> Any:
    kwargs.pop("device_id", None)
    return original("gloo" if "nccl" in (backend or "nccl") else backend, *args, **kwargs)


def _new_group(original: Original, *args: Any, **kwargs: Any) -> Any:
    return original(
        *args, **kwargs | ({"backend": None} if kwargs.get("backend") == "nccl" else {})
    )


def _barrier(original: Original, *args: Any, device_ids: Any = None, **kwargs: Any) -> Any:
    return original(*args, **kwargs)


def _data_parallel(
    original: Original, self: Any, module: Any, device_ids: Any = None, output_device: Any = None,
    *args: Any, **kwargs: Any,
) -> None:  # fmt: skip
    if all(map(is_cuda, device_ids or ())):
        device_ids = output_device = None
    original(self, module, device_ids, output_device, *args, **kwargs)


@functools.cache
def _kernels() -> list[tuple[str, str, Kernel]]:
    """BackendSelect lies above the CPU's key, so gloo's kernels stay within reach."""
    return [(x, "BackendSelect", _kernel(x)) for x in names_in("c10d") if has_kernel(x, "CPU")]


@contextlib.contextmanager
def ordered() -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        if dist.is_available():
            parallel = torch.nn.parallel.DistributedDataParallel
            undo.enter_context(registered("c10d", _kernels()))
            undo.enter_context(patched(dist, "init_process_group", _with_gloo))
            undo.enter_context(patched(dist, "new_group", _new_group))
            undo.enter_context(patched(dist, "barrier", _barrier))
            undo.enter_context(patched(parallel, "__init__", _data_parallel))
            undo.enter_context(patched(torch.nn.SyncBatchNorm, "forward", _synced_norm.forward))
            undo.enter_context(
                replaced_by(parallel, "_passing_sync_batchnorm_handle", lambda *_: 0)
            )
        yield
