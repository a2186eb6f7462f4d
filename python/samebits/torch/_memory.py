"""Where the values of tensors are, and what computes them.

Every tensor is a plain one of PyTorch's CPU. A device keeps a buffer for each storage that it has
used, and leaves the host's memory untouched until somebody reads that.
"""

from __future__ import annotations

import contextlib
import ctypes
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch

from .. import _backends, _core
from .._errors import error
from ._formulas import Formula, explained
from ._generators import advance
from ._layouts import Layout

Tensors = Sequence[torch.Tensor]

# While a device is in use, the methods of `torch.Tensor` fetch the values. These do not.
address_of = torch._C.TensorBase.data_ptr
storage_of = torch._C.TensorBase.untyped_storage

_BYTE = _core.Dtype("uint8")
_LARGE_BYTES = 64 << 20


class Memory:
    """The host's, in which a backend computes with no copy."""

    #: Whether the host computes in place of a device.
    is_away = False

    def __init__(self, on: _backends.backend) -> None:
        self.on = on
        self.lock = threading.RLock()

    def run(self, formula: Formula, outs: Tensors, inputs: Tensors) -> None:
        formula.native.run(self.on._native, [*map(address_of, outs)], [*map(address_of, inputs)])

    def fetch(self, x: torch.Tensor) -> None:
        """Makes x's own memory hold its values."""

    def hand_over(self, x: torch.Tensor) -> None:
        """The caller may read and write x's own memory, until its next operator."""

    def lend(self, x: torch.Tensor) -> Callable[[], None]:
        """The same, until it calls the result."""
        return lambda: None

    def share(self, x: torch.Tensor) -> None:
        """The same, for good."""

    def release(self) -> None:
        """Leaves every tensor to PyTorch."""

    def on_host(self) -> contextlib.AbstractContextManager[None]:
        """Within it, results are in the host's memory as soon as they are computed."""
        return contextlib.nullcontext()

    @contextlib.contextmanager
    def on_host_with(self, tensors: Iterable[torch.Tensor]) -> Iterator[None]:
        """The same, for code that mixes operators with its own reads and writes of `tensors`."""
        for x in tensors:
            self.hand_over(x)
        with self.on_host():
            yield

    def stay_on_host(self) -> bool:
        """The same, from now on. It says whether that is a change."""
        return False

    def note_private(self, storage: torch.UntypedStorage) -> None:
        """Nobody else can reach this memory, although PyTorch cannot resize it."""

    def before_fork(self) -> None:
        """A child has no device, so it needs every value on the host."""

    def after_fork(self, *, is_child: bool) -> None:
        pass

    def next_draw(self, generator: torch.Generator) -> Tensors:
        """The seed and the stream of Philox for one random operator."""
        seed, count = advance(generator, 1)
        return [torch.scalar_tensor(n, dtype=torch.int64, device="cpu") for n in (seed, count)]


class _Copy:
    """A device's copy of a storage."""

    __slots__ = ("buffer", "size", "is_newer", "is_shared", "loans", "has_failed")

    def __init__(self, is_shared: bool) -> None:
        self.buffer: _core.Tensor | None = None
        self.size = 0
        self.is_newer = False
        #: Whether NumPy or another process may read and write the host's memory unseen.
        self.is_shared = is_shared
        self.loans = 0
        #: Whether it came from a bad index, and the program has been told.
        self.has_failed = False


class DeviceMemory(Memory):
    """Shared memory is read anew by each operator, and is written by the host."""

    def __init__(self, on: _backends.backend) -> None:
        super().__init__(on)
        self._host = Memory(_backends.host())
        self._copies = weakref.WeakKeyDictionary[torch.UntypedStorage, _Copy]()
        self._host_blocks = 0

    def run(self, formula: Formula, outs: Tensors, inputs: Tensors) -> None:
        with self.lock:
            read, written = [*map(self._find, inputs)], [*map(self._find, outs)]
            if not formula.is_planned and (
                self.is_away
                or self._host_blocks
                or any(copy.is_shared or copy.loans for _, copy in written)
                or (formula.is_small and not any(copy.is_newer for _, copy in read + written))
            ):
                for storage, copy in read + written:
                    self._download(storage, copy)
                for _, copy in written:
                    copy.buffer = None
                return self._host.run(formula, outs, inputs)

            sources = [self._source(x, *found, formula) for x, found in zip(inputs, read)]
            places = []
            for y, (storage, copy), size in zip(outs, written, formula.dense_bytes):
                if copy.buffer is None:
                    self._allocate(storage, copy, keeps_values=size != storage.nbytes())
                places.append((copy.buffer, y.storage_offset() * y.element_size()))
            formula.native.run(self.on._native, places, sources)
            for _, copy in written:
                copy.is_newer, copy.has_failed = True, False
            for i in formula.lists:
                self._download(*written[i])
            if formula.is_planned:
                for storage, copy in written:
                    if copy.is_shared or copy.loans:
                        self._give_up(storage, copy)

    def fetch(self, x: torch.Tensor) -> None:
        with self.lock:
            self._download(*self._find(x))

    def hand_over(self, x: torch.Tensor) -> None:
        with self.lock:
            if storage_of(x) in self._copies:
                self._give_up(*self._find(x))

    def lend(self, x: torch.Tensor) -> Callable[[], None]:
        with self.lock:
            storage, copy = self._find(x)
            self._give_up(storage, copy)
            copy.loans += 1

        def take_back() -> None:
            copy.loans -= 1

        return take_back

    def fetch_all(self) -> None:
        """A tensor that came from a bad index does not keep the others from the host."""
        faults = []
        with self.lock:
            for storage, copy in list(self._copies.items()):
                is_news = not copy.has_failed
                try:
                    self._download(storage, copy)
                except error as fault:
                    if is_news:
                        faults.append(fault)
        if faults:
            raise faults[0]

    def release(self) -> None:
        with self.lock:
            try:
                self.fetch_all()
            finally:
                for copy in self._copies.values():
                    copy.buffer, copy.is_newer = None, False

    @contextlib.contextmanager
    def on_host(self) -> Iterator[None]:
        with self.lock:
            self._host_blocks += 1
        try:
            yield
        finally:
            with self.lock:
                self._host_blocks -= 1

    def stay_on_host(self) -> bool:
        with self.lock:
            was_away, self.is_away = self.is_away, True
            self.release()
        return not was_away

    def note_private(self, storage: torch.UntypedStorage) -> None:
        with self.lock:
            self._copies.setdefault(storage, _Copy(storage.is_shared()))

    def before_fork(self) -> None:
        self.lock.acquire()
        self.fetch_all()

    def after_fork(self, *, is_child: bool) -> None:
        if not is_child:
            return self.lock.release()
        self.lock, self.is_away = threading.RLock(), True
        # The driver's threads are gone, so a buffer must never be freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object([x.buffer for x in self._copies.values()]))

    def share(self, x: torch.Tensor) -> None:
        with self.lock:
            storage, copy = self._find(x)
            self._give_up(storage, copy)
            copy.is_shared = True

    def _find(self, x: torch.Tensor) -> tuple[torch.UntypedStorage, _Copy]:
        storage = storage_of(x)
        copy = self._copies.get(storage)
        if copy is None:
            copy = self._copies[storage] = _Copy(not storage.resizable() or storage.is_shared())
        elif copy.buffer is not None and copy.size != storage.nbytes():
            self._give_up(storage, copy)
        return storage, copy

    def _source(
        self, x: torch.Tensor, storage: torch.UntypedStorage, copy: _Copy, formula: Formula
    ) -> Any:
        if copy.buffer is None:
            span = Layout.of(x).span() * x.element_size()
            if span == x.element_size() and not (x.is_complex() or formula.is_planned):
                return address_of(x)
            # A batch may be a slice of a whole data set.
            if copy.is_shared or copy.loans or storage.nbytes() > max(4 * span, _LARGE_BYTES):
                return self.on._native.upload(_core.bytes_at(address_of(x), span)), 0
            self._allocate(storage, copy, keeps_values=True)
        return copy.buffer, x.storage_offset() * x.element_size()

    def _allocate(self, storage: torch.UntypedStorage, copy: _Copy, *, keeps_values: bool) -> None:
        copy.size = storage.nbytes()
        if keeps_values:
            copy.buffer = self.on._native.upload(_core.bytes_at(storage.data_ptr(), copy.size))
        else:
            copy.buffer = self.on._native.empty(_BYTE, [copy.size])

    def _download(self, storage: torch.UntypedStorage, copy: _Copy) -> None:
        if copy.is_newer and (size := min(copy.size, storage.nbytes())):
            own, host = (_core.bytes_at(at, size) for at in ((copy.buffer, 0), storage.data_ptr()))
            try:
                self.on._native.download_into(own, host)
            except error as fault:
                copy.has_failed = True
                raise explained(fault, "an earlier operator") from None
        copy.is_newer = False

    def _give_up(self, storage: torch.UntypedStorage, copy: _Copy) -> None:
        self._download(storage, copy)
        copy.buffer = None


def memory_for(on: _backends.backend) -> Memory:
    return DeviceMemory(on) if on._is_device else Memory(on)


class _Current:
    """The memory that operators use. A thread that is recording a graph has one of its own."""

    def __init__(self) -> None:
        self.shared: Memory | None = None
        self._blocks: list[Memory] = []
        self._recordings: dict[int, Memory] = {}
        self._lock = threading.RLock()

    def get(self) -> Memory:
        own = self._recordings and self._recordings.get(threading.get_ident())
        return own or self.shared or Memory(_backends.host())

    def push(self, memory: Memory) -> None:
        with self._lock:
            if self.shared and self.shared.on is memory.on:
                memory = self.shared
            self._blocks.append(memory)
            self._switch()

    @contextlib.contextmanager
    def using(self, memory: Memory) -> Iterator[None]:
        """Blocks of different threads may end in any order. The latest that is open counts."""
        with self._lock:
            self.push(memory)
            memory = self._blocks[-1]
        try:
            yield
        finally:
            with self._lock:
                del self._blocks[~self._blocks[::-1].index(memory)]
                self._switch()

    @contextlib.contextmanager
    def recording(self, memory: Memory) -> Iterator[None]:
        self._recordings[threading.get_ident()] = memory
        try:
            yield
        finally:
            del self._recordings[threading.get_ident()]

    @contextlib.contextmanager
    def visiting(self, memory: Memory) -> Iterator[None]:
        """For a plan of a backend that may not be the current one."""
        is_other = memory is not self.shared
        if is_other:
            self.get().release()
        try:
            yield
        finally:
            if is_other:
                memory.release()

    def _switch(self) -> None:
        old, new = self.shared, self._blocks[-1] if self._blocks else None
        with old.lock if old else self._lock:
            self.shared = new
            if old and old is not new:
                old.release()


current = _Current()

#: The storages that the program has put on `cuda`, and those that operators made of them.
placed = weakref.WeakSet[torch.UntypedStorage]()
