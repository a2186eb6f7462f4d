"""It compresses a picture into a second file. If that exists, it only decompresses it."""

import pickle
import sys
from pathlib import Path

import torch
from compressai.models import JointAutoregressiveHierarchicalPriors, MeanScaleHyperprior
from report import report

torch.manual_seed(0)
models = [
    kind(N=16, M=24).eval() for kind in (MeanScaleHyperprior, JointAutoregressiveHierarchicalPriors)
]
picture = (torch.arange(3 * 64 * 128) ** 2 % 1013 / 1013).view(1, 3, 64, 128)
archive = Path(sys.argv[2])
with torch.no_grad():
    for model in models:
        # Untrained layers shrink their inputs, and then every symbol would be 0.
        for part in (model.g_a[-1], model.h_a[-1], model.h_s[-1]):
            part.weight *= 30
        model.update()
    if not archive.exists():
        archive.write_bytes(pickle.dumps([model.compress(picture) for model in models]))
    packed = pickle.loads(archive.read_bytes())
    pictures = [m.decompress(p["strings"], p["shape"])["x_hat"] for m, p in zip(models, packed)]
    assert torch.allclose(pictures[0], models[0](picture)["x_hat"].clamp(0, 1), atol=1e-2)
report([], [*pictures, *(model.gaussian_conditional.quantized_cdf for model in models)])
