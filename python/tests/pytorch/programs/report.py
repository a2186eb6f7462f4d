"""These programs know nothing of samebits. Each saves its results in the file that it is given."""

import hashlib
import sys

import torch


def report(close, random=()):
    """The tensors that are `close` to plain PyTorch's, and those that depend on random numbers."""
    torch.save([x.detach() for x in close], sys.argv[1])
    digest = hashlib.sha256()
    for x in (*close, *random):
        digest.update(x.detach().cpu().flatten().contiguous().view(torch.uint8).numpy())
    print("hash", digest.hexdigest()[:16])
