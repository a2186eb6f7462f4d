"""Gradients of functions whose arguments hold arrays within tuples, lists, dicts and dataclasses."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _core, _tracing, _trees
from ._arrays import expr, operand, value_of
from ._calls import backend_of, is_scalar, operand_of
from ._dtypes import is_floating, name_of
from ._errors import bad_type, bad_value

Function = Callable[..., Any]


def _is_number(x: object) -> bool:
    return _trees.is_array(x) or is_scalar(x)


def _may_vary(x: Any) -> bool:
    """NumPy's indices and masks stay what they are."""
    return _trees.is_array(x) and not (isinstance(x, np.ndarray) and x.dtype.kind in "biu")


def _marked(
    who: str,
    tree: Any,
    mark: Callable[[_core.Expr], _core.Expr],
    is_leaf: Callable[[Any], bool] = _trees.is_array,
) -> tuple[Any, list[expr]]:
    """`tree` with an expression of its own for each leaf, and those in order."""
    leaves: list[expr] = []

    def add(x: Any) -> expr:
        given = operand_of(who, x)
        leaves.append(expr(mark(_core.Expr(value_of(given))), given._backend))
        return leaves[-1]

    return _trees.replaced(tree, add, is_leaf), leaves


def _with_leaves(tree: Any, leaves: Sequence[Any]) -> Any:
    rest = iter(leaves)
    return _trees.replaced(tree, lambda _: next(rest), _trees.is_array)


def _with_typed_floats(tree: Any, beside: Any) -> Any:
    """A Python float has no dtype of its own, and takes that of the first floats in `beside`."""
    dtypes: list[Any] = []
    _trees.replaced(
        beside, lambda x: dtypes.append(x.dtype), lambda x: isinstance(x, (operand, np.ndarray))
    )
    dtype = next(filter(is_floating, dtypes), np.dtype(np.float64))
    return _trees.replaced(tree, dtype.type, lambda x: type(x) is float)


def _places(argnums: int | Sequence[int], count: int) -> list[int]:
    given = [operator.index(i) for i in (argnums if isinstance(argnums, Sequence) else [argnums])]
    if not all(-count <= i < count for i in given):
        raise bad_value(f"grad: argnums is {argnums}, but there are {count} positional arguments")
    places = [i % count for i in given]
    if len(set(places)) < len(places):
        raise bad_value(f"grad: argnums {argnums} names an argument twice")
    return places


def _loss_in(result: Any, has_aux: bool) -> operand:
    if has_aux and not (isinstance(result, (tuple, list)) and len(result) == 2):
        raise bad_type("grad: with has_aux, the function must return a pair, (loss, anything)")
    loss = result[0] if has_aux else result
    if not _is_number(loss):
        raise bad_type(
            f"grad: the loss is a {type(loss).__name__}, but must be a scalar; to return more, "
            "return (loss, anything) and pass has_aux=True"
        )
    loss = operand_of("grad", loss)
    if not is_floating(loss.dtype):
        raise bad_type(f"grad: the loss is of {name_of(loss.dtype)}, but must be of floats")
    return loss


def value_and_grad(
    f: Function, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Function:
    """A function that gives what `f` gives, and then what `grad(f, argnums)` gives."""

    @functools.wraps(f, updated=())
    def with_gradients(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        places = _places(argnums, len(args))
        typed = _with_typed_floats([args[i] for i in places], (args, kwargs))
        chosen, variables = _marked("grad", typed, _core.variable, _is_number)
        if not variables:
            raise bad_type(f"grad: argument {argnums} holds no array and no number")
        for x in variables:
            if not is_floating(x.dtype):
                raise bad_type(
                    f"grad: argument {argnums} holds {name_of(x.dtype)} of shape {x.shape}, and "
                    "only floats have gradients; pass it as another argument, or cast it"
                )
        given = dict(enumerate(args)) | dict(zip(places, chosen))
        pattern = _with_leaves(chosen, [+x for x in variables])  # `f` may change its containers.
        marks = [x._value for x in variables]
        outer = _tracing.variables.set((*_tracing.variables.get(), _core.Variables(marks)))
        try:
            result = f(*given.values(), **kwargs)
            loss = _loss_in(result, has_aux)
            value, gradients = _core.value_and_grad(_core.Expr(value_of(loss)), marks)
        finally:
            _tracing.variables.reset(outer)

        on = backend_of([loss, *variables])
        trees = _with_leaves(pattern, [expr(g, on) for g in gradients])
        return (
            (expr(value, on), result[1]) if has_aux else expr(value, on),
            tuple(trees) if isinstance(argnums, Sequence) else trees[0],
        )

    return with_gradients


def grad(f: Function, argnums: int | Sequence[int] = 0, *, has_aux: bool = False) -> Function:
    """A function that gives the gradient of f's scalar result by the argument at `argnums`.

    That argument holds floats, also within containers. The gradient is expressions in the same
    containers, and with several `argnums` there is a tuple of those. With `has_aux`, `f` returns
    (loss, anything), and the new function (gradient, anything).
    """
    both = value_and_grad(f, argnums, has_aux=has_aux)

    @functools.wraps(f, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, gradients = both(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return gradient


def stop_gradient(x: Any) -> Any:
    """The values of `x`, or of the arrays in it, which `grad` takes for constants."""
    return _marked("stop_gradient", x, _core.stop_gradient)[0]


def recompute(f: Function) -> Function:
    """`f`, whose backward pass computes its values again from its arguments. No bit changes.

    That trades time for memory, since none of those values is kept. It is also a decorator.
    """

    @functools.wraps(f, updated=())
    def recomputing(*args: Any, **kwargs: Any) -> Any:
        (args, kwargs), barriers = _marked("recompute", (args, kwargs), _core.barrier, _may_vary)
        returned, results = _marked("recompute", f(*args, **kwargs), lambda y: y)
        marked = _core.recomputed([y._value for y in results], [x._value for x in barriers])
        return _with_leaves(returned, [expr(y, x._backend) for x, y in zip(results, marked)])

    return recomputing


def custom_gradient(f: Function, rule: Function) -> Function:
    """`f`, which returns one array, with a rule of its own for its gradient.

    rule(g, y, *args) is given the gradient of the result, the result and the arguments. It returns
    the argument's gradient, in the same containers, or for several arguments a tuple. None stands
    for no gradient.
    """

    @functools.wraps(f, updated=())
    def with_rule(*args: Any, **options: Any) -> expr:
        args, inputs = _marked("custom_gradient", args, lambda x: x)
        result = f(*stop_gradient(args), **options)
        if not _trees.is_array(result):
            raise bad_type(
                f"custom_gradient: the function returns a {type(result).__name__}, not one array"
            )
        y = operand_of("custom_gradient", result)
        on = backend_of([y, *inputs])
        pattern = _with_leaves(args, [_PLACE] * len(inputs))  # It keeps no expression alive.

        def call(values: Sequence[_core.Expr]) -> list[Any]:
            g, y, *xs = (expr(x, on) for x in values)
            gradients = rule(g, y, *_with_leaves(pattern, xs), **options)
            return _matched(pattern, (gradients,) if len(pattern) == 1 else gradients)

        ruled = _core.with_rule(_core.Expr(value_of(y)), [x._value for x in inputs], call)
        return expr(ruled, on)

    with_rule.gradient_rule = rule  # type: ignore[attr-defined]  # `configure` watches both.
    return with_rule


_PLACE = np.zeros(())  # It stands for each array in a pattern.


def _matched(pattern: Any, gradients: Any) -> list[Any]:
    """What `gradients` has where `pattern` has its arrays."""
    if pattern is _PLACE:
        if gradients is not None and not _trees.is_array(gradients):
            kind = type(gradients).__name__
            raise bad_type(f"custom_gradient: the rule gives a {kind} for an array")
        return [None if gradients is None else value_of(operand_of("custom_gradient", gradients))]
    wanted = _trees.parts_of(pattern) or {}
    given = dict.fromkeys(wanted) if gradients is None else _trees.parts_of(gradients) or {}
    if wanted and given.keys() != wanted.keys():
        raise bad_value(
            f"custom_gradient: the arguments are at {list(wanted)}, and the rule's gradients at "
            f"{list(given)}"
        )
    return [x for key, part in wanted.items() for x in _matched(part, given[key])]
