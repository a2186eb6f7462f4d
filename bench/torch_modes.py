"""How PyTorch multiplies floats on a GPU, for all of the benchmarks."""

import torch


def allow_tf32(allowed: bool) -> None:
    """TF32 is the tensor cores' format, which keeps 10 of a float's 23 bits of fraction. Either
    way, cuDNN tries its algorithms and takes the quickest."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allowed
    torch.backends.cudnn.benchmark = True
