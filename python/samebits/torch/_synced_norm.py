"""`SyncBatchNorm`, for which PyTorch has kernels on CUDA alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor


class _SumOfRanks(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, group: Any) -> Tensor:
        context.group = group
        dist.all_reduce(y := x.clone(), group=group)
        return y

    @staticmethod
    def backward(context: Any, g: Tensor) -> Any:
        return _SumOfRanks.apply(g, context.group), None


def forward(original: Callable[..., Tensor], layer: Any, x: Tensor) -> Tensor:
    if not (layer.training and dist.is_initialized()):
        return original(layer, x)
    axes, group = [0, *range(2, x.dim())], layer.process_group
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    count = _SumOfRanks.apply(wide.new_full((1,), x.numel() // x.shape[1]), group)
    mean = _SumOfRanks.apply(wide.sum(axes, keepdim=True), group) / count
    centred = wide - mean
    variance = _SumOfRanks.apply(centred.square().sum(axes, keepdim=True), group) / count
    if layer.track_running_stats:
        with torch.no_grad():
            batches = layer.num_batches_tracked.add_(1)
            share = 1 / int(batches) if layer.momentum is None else layer.momentum
            unbiased = variance * (count / (count - 1))
            for running, now in ((layer.running_mean, mean), (layer.running_var, unbiased)):
                running.mul_(1 - share).add_(now.flatten(), alpha=share)
    y = centred * (variance + layer.eps).rsqrt()
    y = y if layer.weight is None else y * layer.weight.view(mean.shape)
    return (y if layer.bias is None else y + layer.bias.view(mean.shape)).to(x.dtype)
