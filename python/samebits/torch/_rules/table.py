"""The table of rules, and the ways to write one.

A rule is listed under the names of operators. `add` stands for all the kernels of that name: each
overload, in place and into `out`. `add.Scalar` is one overload.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch

from ..._errors import error
from .._layouts import DTYPES, TORCH_DTYPES, Layout
from .values import Complex, Value, cast, constant, working_dtype

F = TypeVar("F", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True)
class Rule:
    function: Callable[..., Any]
    #: PyTorch checks the arguments and says what the results are like, and they are cast to that.
    asks_pytorch: bool = True
    #: Otherwise 16-bit floats arrive as float32.
    keeps_dtypes: bool = False
    takes_complex: bool = False
    #: It can be applied to the real and the imaginary parts by themselves.
    is_linear: bool = False
    is_random: bool = False
    is_elementwise: bool = False
    is_procedure: bool = False
    #: It replaces a composition that has a shortcut past the dispatcher.
    is_above_autograd: bool = False
    #: For each result, the tensor among the arguments whose order of axes it takes.
    results_follow: tuple[int, ...] = ()
    #: Changes the tensors among the arguments and the keywords, before each call.
    prepare: Callable[..., Any] | None = None
    #: What else the formula depends on.
    setting: Callable[[], Any] | None = None


RULES: dict[str, Rule] = {}


class Call:
    """What a rule knows beside its arguments."""

    def __init__(self) -> None:
        self.arguments: dict[int, tuple[int, Layout]] = {}  # by the `id` of the value
        #: If PyTorch was not asked, these are the given outputs, or else the first tensor.
        self.results: list[Layout] = []
        #: The seed and the stream of a random operator.
        self.key: list[Value] = []
        self.updates: list[tuple[Value, Value]] = []

    @property
    def shape(self) -> tuple[int, ...]:
        return self.results[0].shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.results[0].dtype]

    def number_of(self, x: Value) -> int:
        return self.arguments[id(x)][0]

    def layout_of(self, x: Value) -> Layout:
        return self.arguments[id(x)][1]

    def like(self, x: Value, y: Value) -> Value:
        """`y` with the shape and the dtype of the tensor that `x` stands for."""
        return cast(y, DTYPES[self.layout_of(x).dtype]).reshape(x.shape)

    def update(self, x: Value, y: Value) -> None:
        """Writes `y` to the argument `x`."""
        self.updates.append((x, y))

    def require_one_dtype(self, *xs: Value) -> None:
        dtypes = {str(self.layout_of(x).dtype) for x in xs if x is not None}
        if len(dtypes) > 1:
            raise error(f"the operands must have one dtype, not {' and '.join(sorted(dtypes))}")


def rule(names: str, **traits: Any) -> Callable[[F], F]:
    """f(call, arguments...) takes an expression for each tensor, and gives one for each result."""

    def add(f: F) -> F:
        RULES.update(dict.fromkeys(names.split(), Rule(f, **traits)))
        return f

    return add


#: Its results have the shapes and dtypes that it gives them.
own_rule = functools.partial(rule, asks_pytorch=False)
#: It keeps every bit of the elements that it moves.
moving_rule = functools.partial(rule, keeps_dtypes=True, is_linear=True)
#: f(arguments...) takes and gives PyTorch's tensors.
procedure = functools.partial(rule, is_procedure=True)


def dtype_of(x: Value) -> torch.dtype:
    dtype = TORCH_DTYPES[x.dtype]
    return dtype.to_complex() if isinstance(x, Complex) else dtype


def _category(dtype: torch.dtype) -> int:
    return 3 if dtype.is_complex else 2 if dtype.is_floating_point else int(dtype != torch.bool)


def promoted(*xs: Any) -> torch.dtype:
    """A tensor without axes, and then a number, counts only if it is of a higher category."""
    default = torch.get_default_dtype()
    numbers = {bool: torch.bool, int: torch.int64, float: default, complex: default.to_complex()}
    tensors = [x for x in xs if x is not None and type(x) not in numbers]
    result: Any = None
    for dtypes in (
        [dtype_of(x) for x in tensors if x.shape],
        [dtype_of(x) for x in tensors if not x.shape],
        [numbers[type(x)] for x in xs if type(x) in numbers],
    ):
        own = functools.reduce(torch.promote_types, dtypes) if dtypes else result
        if result is None or _category(own) > _category(result):
            keeps_width = result is not None and result.is_floating_point
            result = result.to_complex() if keeps_width else own
    return result


def elementwise(
    names: str, *, to_float: bool = False, exact: bool = False, gives: str = "", **traits: Any
) -> Callable[[F], F]:
    """f(operands..., /, options...) takes its operands promoted, in their working dtype.

    Integers become floats if `to_float`. If `exact`, a number is first rounded to a 16-bit
    operand's dtype, as for a comparison. The result has the promoted dtype, unless it `gives`
    "bool" or "real".
    """

    def add(f: F) -> F:
        count = f.__code__.co_posonlyargcount

        def promoting(call: Call, *args: Any, **kwargs: Any) -> Any:
            dtype = promoted(*args[:count])
            if to_float and _category(dtype) < 2:
                dtype = torch.get_default_dtype()
            stored = DTYPES[dtype]
            working = working_dtype(stored)

            def operand(x: Any) -> Any:
                if isinstance(x, (int, float, complex)):
                    x = constant(x, stored if exact else working)
                elif x is not None:
                    x = cast(x, stored)
                return x if x is None else cast(Complex.of(x) if dtype.is_complex else x, working)

            y = f(*map(operand, args[:count]), *args[count:], **kwargs)
            if gives == "bool":
                return y
            return cast(Complex.of(y) if dtype.is_complex and gives != "real" else y, stored)

        rule(names, asks_pytorch=False, is_elementwise=True, **traits)(promoting)
        return f

    return add
