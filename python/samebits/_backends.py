"""The three backends."""

from __future__ import annotations

import functools
import itertools
import operator
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import DTypeLike

from . import _configured, _core, _guards, _host, _plans, _tracing
from ._arrays import Element, expr, operand, tensor
from ._calls import Dims, Operand, choice, dims, filled, is_scalar, operand_of
from ._dtypes import as_numbers, core_dtype, is_integer
from ._errors import bad_index, bad_type, bad_value, error


class backend(_guards.Inert):
    """What `opencl`, `cpu` and `oracle` share. Any thread may call one, and none holds the GIL."""

    _native: _core.Backend
    _is_device = False

    def empty(self, shape: Dims, dtype: DTypeLike) -> tensor:
        """A new row-major tensor, not initialised."""
        return tensor(self._native.empty(core_dtype("empty", dtype), dims(shape)), self)

    def upload(self, x: Any, dtype: DTypeLike | None = None) -> tensor:
        """A copy of an array of any library, or of a list, whose floats are by default float64."""
        if dtype is None:
            host = _host.numpy_array(x)
        elif isinstance(x, (list, tuple)) and not np.dtype(dtype).names:
            host = np.asarray(x, dtype)
        else:
            host = _converted(_host.numpy_array(x), np.dtype(dtype))
        if call := _tracing.current.get():
            call.uploaded_bytes += host.nbytes
        return tensor(self._native.upload(_host.borrow("upload", host)), self)

    def freeze(self, x: Any) -> tensor:
        """A read-only copy of an array or an expression, as for the weights of a network.

        A configured function does the work that depends on such tensors alone once, and may keep
        them in the layout that this backend reads best.
        """
        source = x if isinstance(x, operand) else _host.view(x)
        _tracing.refuse_losing_gradient("freeze", source._value)
        if call := _tracing.current.get():
            call.uploaded_bytes += source.nbytes
            if source is x and source._reads_tensors():
                _tracing.note_effect("freezes a tensor's values")
        return tensor(self._native.freeze(source._value), self)

    def download(self, x: Operand, host: Any = None) -> np.ndarray:
        """The values of a tensor or an expression, in a new NumPy array or in `host`. It waits."""
        source = operand_of("download", x)
        if _tracing.current.get() and (host is not None or source._reads_tensors()):
            _tracing.note_effect("reads a tensor's values")
        _tracing.refuse_losing_gradient("download", source._value)
        if host is None:
            return self._downloaded(source)
        out = _host.destination("download", host)
        if out.dtype != source.dtype or out.is_read_only:
            raise bad_type("download: it needs a writable destination of the tensor's dtype")
        own = source if isinstance(source, tensor) else self.eval(source)
        self._native.before_writing(out._value)
        self._native.download_into(own._value, out._value)
        return np.asarray(out) if host is out else host

    def _downloaded(self, x: operand) -> np.ndarray:
        if isinstance(x, tensor):
            return _host.to_numpy(self._native.download(x._value))
        _tracing.refuse_losing_gradient("asarray", x._value)
        return self._handed_over(self._native.eval([x._value])[0])

    def _handed_over(self, x: _core.Tensor) -> np.ndarray:
        """A result that nobody else holds needs no copy, if it is on the host already."""
        return _host.to_numpy(self._native.download(x) if x.on_device else x)

    def item(self, x: Operand, index: Dims | None = None) -> Any:
        """The only element of `x`, or the one at `index`, as a Python number. It waits."""
        source = operand_of("item", x)
        if index is not None:
            at = tuple(dims(index))
            if len(at) != source.ndim:
                raise bad_index(f"item: index {at} is not an element of shape {source.shape}")
            source = source[(*at, ...)]
        if source.size != 1:
            raise bad_value(f"item: shape {source.shape} is not one element")
        _tracing.refuse_losing_gradient("item", source._value)
        return as_numbers(self.download(source)).item()

    @overload
    def eval(self, xs: list[Any], /) -> list[tensor]: ...  # type: ignore[overload-overlap]
    @overload
    def eval(self, x: Operand, /) -> tensor: ...
    @overload
    def eval(self, x: Operand, y: Operand, /, *more: Operand) -> tuple[tensor, ...]: ...

    def eval(self, x: Any, /, *more: Any) -> Any:
        """Computes into a new tensor. Several expressions, or a list of them, share common work."""
        if more:
            return tuple(self.eval([x, *more]))
        if not isinstance(x, (list, tuple)):
            return self.eval([x])[0]
        roots = [operand_of("eval", y) for y in x]
        results: list[Any]
        # A plan computes them at each call, and a tensor would have no gradient.
        if _tracing.is_tracing() or any(_tracing.needs_gradient(y._value) for y in roots):
            results = [expr(_core.Expr(y._value), self) for y in roots]
        else:
            results = [tensor(y, self) for y in self._native.eval([y._value for y in roots])]
        return results if isinstance(x, list) else tuple(results)

    def assign(self, out: Any, x: Operand | Sequence[Operand]) -> None:
        """Computes `x` into the tensor `out`, as if every input were read first.

        `x` broadcasts, and may be a scalar. With a sequence of outputs, it is one of values.
        """
        _tracing.refuse_writing("assign")
        several = isinstance(out, (list, tuple))
        given = out if several else [out]
        outs = [_host.destination("assign", y) for y in given]
        xs: Any = x if several else [x]
        if len(outs) != len(xs):
            raise bad_value(f"assign: there are {len(outs)} outputs, and {len(xs)} values")
        values = [
            (
                filled("assign", [], value, y.dtype)
                if is_scalar(value)
                else operand_of("assign", value)
            )
            for y, value in zip(outs, xs)
        ]
        self._write(outs, values)
        for element in given:
            if isinstance(element, Element):
                element._read_again()

    def _write(self, outs: list[tensor], values: list[operand]) -> None:
        """Other expressions keep the values that they have read of `outs`, in a copy.

        Those that are assigned need none, as in `t[...] = t + 1`: they will be in `outs`.
        """
        for x in values:
            _tracing.refuse_losing_gradient("assign", x._value)
        places = [y._value for y in outs]
        stored = []
        if any(y.is_being_read() for y in places) and len({y.storage for y in places}) == len(outs):
            stored = [
                (x, y)
                for x, y in zip(values, places)
                if isinstance(x, expr) and x._backend and x.shape == y.shape and not y.shared_bytes
            ]
        for x, _ in stored:
            x._value = x._value.resolved()
        try:
            for y in places:
                self._native.before_writing(y)
            self._native.assign(places, [x._value for x in values])
        except BaseException:
            for x, _ in stored:
                x._value = x._value.tracked()
            raise
        for x, y in stored:
            x._value = y.reading()

    def nonzero(self, x: Operand) -> tensor:
        """The (rank, count) indices of the elements that are not zero, row-major. It waits."""
        source = operand_of("nonzero", x)
        if _tracing.current.get() and source._reads_tensors():
            _tracing.note_effect("reads a tensor's values")
        return tensor(self._native.nonzero(source._value), self)

    def finish(self) -> None:
        """Waits for all work."""
        self._native.finish()

    def configure(self, f: Callable[..., Any], *infos: _plans.info) -> _configured.configured:
        """Plans `f` once, to run it many times on this backend. It is also a decorator.

        With an `info` for each argument it is planned now, for those alone. Otherwise it is planned
        at its first call with each set of shapes and dtypes.
        """
        return _configured.configured(f, self, infos)

    def validate(self, f: Callable[..., Any], *infos: _plans.info) -> _plans.status:
        """Whether `f` would run on tensors like `infos`. It builds nothing."""
        return _plans.validate(self, f, infos)

    def __deepcopy__(self, memo: object) -> backend:
        return self


def _converted(x: np.ndarray, dtype: np.dtype[Any]) -> np.ndarray:
    """NumPy has no fixed point, and leaves a float that no integer holds to the processor."""
    if dtype.names or x.dtype.names or (x.dtype.kind in "fV" and is_integer(dtype)):
        return host()._downloaded(operand_of("upload", x).astype(dtype))
    return np.asarray(x, dtype)


class cpu(backend):
    """The host's processors. `threads=0` is one for each core that the process may keep busy."""

    _native: _core.Cpu

    def __init__(self, *, threads: int = 0, vectors: _core.vectors | str = "wide") -> None:
        widest = choice(_core.vectors, vectors)
        self._native = _core.open_cpu(operator.index(threads), widest)
        self._options: dict[str, Any] = {"threads": threads, "vectors": widest.name}

    @property
    def threads(self) -> int:
        return self._native.threads

    def __repr__(self) -> str:
        return f"cpu(threads={self.threads})"

    def __reduce__(self) -> Any:
        return functools.partial(cpu, **self._options), ()


class oracle(backend):
    """The backend that the others are checked against: plain, slow and independent."""

    def __init__(self) -> None:
        self._native = _core.Oracle()

    def __repr__(self) -> str:
        return "oracle()"

    def __reduce__(self) -> Any:
        return oracle, ()


class program_counts(NamedTuple):
    """Where a device's programs came from."""

    compiled: int
    loaded: int  #: From the disk cache.


class opencl(backend):
    """An OpenCL device: the best, or the one whose name or platform's name has `device` in it.

    No option changes a result. Built kernels are kept in `cache_dir`, which is by default
    SAMEBITS_CACHE_DIR or else the user's cache directory; "" is nowhere. `on_build` is told the
    steps done and the steps so far, from any thread, as kernels are built.
    """

    _native: _core.Device
    _is_device = True

    def __init__(
        self,
        device: str | None = None,
        *,
        use_double: bool = True,
        double_functions: bool | None = None,
        native_divide: bool = True,
        gpu_style: bool | None = None,
        work_group_size: int = 0,
        flush_subnormals: bool | None = None,
        multipliers: _core.multipliers | str | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_bytes: int = 256 << 20,
        on_build: Callable[[int, int], Any] | None = None,
    ) -> None:
        if not isinstance(device, str | None):
            raise bad_type(f"opencl: the device is a part of one of these names: {devices()}")
        paths = (use_double, double_functions, native_divide, gpu_style, work_group_size)
        best = None if multipliers is None else choice(_core.multipliers, multipliers)
        self._native = _core.open_device(
            device, *paths, flush_subnormals, best, cache_dir, cache_bytes, on_build
        )
        self._name = self._native.name
        if device is None and "SAMEBITS_DEVICE" not in os.environ:
            _warn_of_a_missing_gpu()

    @property
    def device(self) -> str:
        """Its name."""
        return self._name

    def explain(self, x: Operand, *more: Operand) -> _core.explanation:
        """The plan that `eval` would run, with the source of its kernels."""
        return self._native.explain([operand_of("explain", y)._value for y in (x, *more)])

    def verify(self, x: Operand) -> _core.verification:
        """Compares this device with the oracle, and names the first operator that differs."""
        return self._native.verify(operand_of("verify", x)._value)

    def programs(self) -> program_counts:
        return program_counts(*self._native.programs())

    def page_locked(self, shape: Dims, dtype: DTypeLike) -> tensor:
        """A host tensor that copies to and from the device at the link's full rate."""
        return tensor(self._native.page_locked(core_dtype("page_locked", dtype), dims(shape)))

    def __repr__(self) -> str:
        return f"opencl({self.device!r})"

    def __reduce__(self) -> Any:
        raise bad_type("pickle: a device stays in its process; make an opencl() in the other one")


def devices() -> list[str]:
    """The names of the OpenCL devices. There are none without a loader and a driver."""
    return _core.device_names()


def _warn_of_a_missing_gpu() -> None:
    try:
        advice = _core.missing_gpu_advice()
    except error:  # A forked child cannot ask.
        return
    if advice:
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        ours = itertools.takewhile(lambda file: file.startswith(os.path.dirname(__file__)), files)
        warnings.warn(f"samebits: {advice}", RuntimeWarning, stacklevel=1 + len([*ours]))


@functools.cache
def host() -> cpu:
    """Computes what is on no backend of its own."""
    return cpu()


def best_backend() -> backend:
    """What SAMEBITS_DEVICE names, or else a GPU with quick floats, or else `cpu()`.

    That variable is "cpu", "oracle" or a part of a device's name. A process has one such backend,
    which all callers share.
    """
    return _best_backend(os.getpid(), os.environ.get("SAMEBITS_DEVICE"))


def backend_named(name: str) -> backend:
    """The name is "cpu", "oracle", or a part of a device's name."""
    return host() if name == "cpu" else oracle() if name == "oracle" else opencl(name)


@functools.cache
def _best_backend(process: int, name: str | None) -> backend:
    if name:
        return host() if name == "cpu" else oracle() if name == "oracle" else opencl()
    try:
        device = opencl()
    except error:
        _warn_of_a_missing_gpu()
        return host()
    return device if device._native.is_quick_gpu else host()
