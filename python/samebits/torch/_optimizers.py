"""A step of Adam, AdamW or SGD is one operator for all parameters, as with `fused=True`."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ._memory import address_of
from ._patches import patched

Step = Callable[..., None]


def _can_fuse(lists: Any, options: dict[str, Any]) -> bool:
    """The lists have the parameters, their gradients, and each part of the state."""
    weights = lists[0]
    return (
        not any(map(options.get, ("differentiable", "has_complex", "has_sparse_grad")))
        and all(len({type(x) for x in each}) <= 1 for each in lists[1:])
        and all(type(x) in (torch.nn.Parameter, torch.Tensor) and x.is_cpu for x in weights)
        and len(set(map(address_of, weights))) == len(weights)
    )


def _preferring(fused: Step) -> Step:
    @torch._disable_dynamo
    def step(original: Step, *lists: Any, **options: Any) -> None:
        if not _can_fuse(lists, options):
            return original(*lists, **options)
        fused(*lists, **options)
        torch.autograd.graph.increment_version(lists[0])

    return step


@contextlib.contextmanager
def fused() -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for name in ("adam", "adamw", "sgd"):
            module = importlib.import_module(f"torch.optim.{name}")
            if step := getattr(module, f"_fused_{name}", None):  # Later, AdamW is a kind of Adam.
                for way in ("single", "multi"):
                    undo.enter_context(patched(module, f"_{way}_tensor_{name}", _preferring(step)))
        yield
