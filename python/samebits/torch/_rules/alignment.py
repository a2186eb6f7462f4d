"""The loss of connectionist temporal classification, in other operators."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..._errors import error
from .table import procedure

_IMPOSSIBLE = -torch.inf


class _Lattice:
    """The states of a row are its labels, with a blank before, between and after them."""

    def __init__(self, x: Tensor, targets: Tensor, times: Any, lengths: Any, blank: int) -> None:
        self.times, lengths = torch.as_tensor(times).long(), torch.as_tensor(lengths).long()
        if x.dim() != 3 or not 0 <= blank < x.shape[2]:
            raise error(f"the scores have shape {tuple(x.shape)}, and the blank is {blank}")
        if {len(self.times), len(lengths)} != {x.shape[1]} or self.times.max() > len(x):
            raise error("each row must have a length, which must not pass its end")
        place = torch.arange(int(lengths.max()))
        is_label = place < lengths[:, None]
        if targets.dim() == 1:
            labels = targets[(place + (lengths.cumsum(0) - lengths)[:, None]) * is_label]
        else:
            labels = targets[:, : len(place)]
        self.states = torch.full((len(lengths), 2 * len(place) + 1), blank)
        self.states[:, 1::2] = torch.where(is_label, labels, blank)
        self.scores = x.gather(2, self.states.expand(len(x), -1, -1))
        #: Each state's distance from the row's last.
        self.rest = 2 * lengths[:, None] - torch.arange(self.states.shape[1])

    def advanced(self, logs: Tensor, direction: int) -> Tensor:
        """A path stays, moves to the next state, or skips the blank between unequal labels."""

        def moved(x: Tensor, steps: int, filler: float) -> Tensor:
            wide = torch.nn.functional.pad(x, (2, 2), value=filler)
            return wide.narrow(1, 2 - steps * direction, x.shape[1])

        may_skip = moved(self.states, 2, -1) != self.states
        skipped = torch.where(may_skip, moved(logs, 2, _IMPOSSIBLE), _IMPOSSIBLE)
        return logs.logaddexp(moved(logs, 1, _IMPOSSIBLE)).logaddexp(skipped)

    def ends(self, logs: Any) -> Tensor:
        return torch.where((self.rest == 0) | (self.rest == 1), logs, _IMPOSSIBLE)


@procedure("_ctc_loss")
def ctc_loss(x: Tensor, targets: Tensor, times: Any, lengths: Any, blank: int, _: bool) -> Any:
    lattice = _Lattice(x, targets, times, lengths, blank)
    forward = torch.empty_like(lattice.scores)
    logs = torch.full(lattice.states.shape, _IMPOSSIBLE, dtype=x.dtype)
    logs[:, 0] = 0
    for t, is_open in enumerate(torch.arange(len(x))[:, None, None] < lattice.times[:, None]):
        forward[t] = logs = torch.where(
            is_open, lattice.advanced(logs, 1) + lattice.scores[t], logs
        )
    return -lattice.ends(logs).logsumexp(1), forward.transpose(0, 1).contiguous()


@procedure("_ctc_loss_backward")
def ctc_loss_backward(
    g: Tensor, x: Tensor, targets: Tensor, times: Any, lengths: Any, loss: Tensor, forward: Tensor,
    blank: int, zeroes_infinity: bool,
) -> Tensor:  # fmt: skip
    """As in PyTorch, it is the gradient by the logits that `log_softmax` made `x` of."""
    lattice = _Lattice(x, targets, times, lengths, blank)
    left = lattice.times[:, None] - torch.arange(len(x))[:, None, None]
    backward, last = torch.empty_like(lattice.scores), lattice.ends(x.new_zeros(()))
    logs = last
    for t in reversed(range(len(x))):
        backward[t] = torch.where(left[t] > 1, lattice.advanced(logs, -1), last)
        logs = backward[t] + lattice.scores[t]
    shares = (forward.transpose(0, 1) + backward + loss[:, None]).exp()
    by_class = torch.zeros_like(x).scatter_add_(2, lattice.states.expand_as(shares), shares)
    counts = (left > 0) & ~(loss.isinf() & zeroes_infinity)[:, None]
    return torch.where(counts, (x.exp() - by_class) * g[:, None], 0)
