"""Names what is in photographs, with timm's ResNet-18 in samebits' operators.

The digest of an image's logits is the same on every backend, and in any batch.
"""

import argparse
import json
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import samebits as sb
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.numpy import load_file

from options import add_device_option, backend_named

MODEL = "timm/resnet18.a1_in1k"
MODEL_WITH_LABELS = "microsoft/resnet-50"  # It lists ImageNet's classes, which timm's does not.
PHOTOGRAPH = Path(__file__).parents[2] / "examples" / "photos" / "chelsea.png"

# How the model's card says to prepare an image.
SHORT_SIDE, CROP = 235, 224
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
BATCH = 32


class ResNet18:
    """`weights` are named as in timm and torchvision."""

    def __init__(self, on: sb.backend, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = {name: on.upload(values) for name, values in weights.items()}

    @sb.configure
    def logits(self, images: sb.operand) -> sb.expr:
        x = sb.relu(self._layer(images, "conv1", "bn1", stride=2))
        x = sb.max_pool(x, axes=(2, 3), size=3, stride=2, before=1, after=1)
        for stage in range(1, 5):
            x = self._block(x, f"layer{stage}.0.", stride=1 if stage == 1 else 2)
            x = self._block(x, f"layer{stage}.1.", stride=1)
        return x.mean((2, 3)) @ self.weights["fc.weight"].T + self.weights["fc.bias"]

    def _block(self, x: sb.expr, at: str, stride: int) -> sb.expr:
        y = sb.relu(self._layer(x, at + "conv1", at + "bn1", stride))
        y = self._layer(y, at + "conv2", at + "bn2", stride=1)
        if stride > 1:
            x = self._layer(x, at + "downsample.0", at + "downsample.1", stride)
        return sb.relu(x + y)

    def _layer(self, x: sb.operand, conv: str, norm: str, stride: int) -> sb.expr:
        filters = self.weights[conv + ".weight"]
        margin = filters.shape[-1] // 2
        mean, var, gamma, beta = (
            self.weights[f"{norm}.{part}"][:, None, None]
            for part in ("running_mean", "running_var", "weight", "bias")
        )
        y = sb.conv(x, filters, stride=stride, before=margin, after=margin)
        return sb.batch_norm(y, mean, var, 1e-5, gamma, beta)


def read_image(path: Path) -> np.ndarray:
    """Its (height, width, 3) bytes, upright."""
    with Image.open(path) as stored:
        image = ImageOps.exif_transpose(stored) or stored
        if image.mode.startswith("I;16"):  # Pillow would clip these, and not scale them.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGB"))


def prepared(picture: sb.tensor) -> sb.operand:
    """The model's (3, 224, 224) input. The resizing is ours, since libraries differ in theirs."""
    size = [side * SHORT_SIDE // min(picture.shape[:2]) for side in picture.shape[:2]]
    small = sb.resize(picture, axes=(0, 1), size=size, mode="cubic", antialias="pillow")
    top, left = ((side - CROP) // 2 for side in size)
    middle = small[top : top + CROP, left : left + CROP].astype(np.float32)
    return ((middle / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="*", type=Path, default=[PHOTOGRAPH])
    add_device_option(parser)
    given = parser.parse_args()

    on = backend_named(given.device)
    inputs = [on.eval(prepared(on.upload(read_image(path)))) for path in given.images]
    model = ResNet18(on, load_file(hf_hub_download(MODEL, "model.safetensors")))
    config = Path(hf_hub_download(MODEL_WITH_LABELS, "config.json"))
    labels = json.loads(config.read_bytes())["id2label"]
    for first in range(0, len(inputs), BATCH):
        logits = model.logits(sb.stack(inputs[first : first + BATCH]))
        shares = np.asarray(sb.softmax(logits, -1))
        for path, row, share in zip(given.images[first:], np.asarray(logits), shares):
            label = labels[str(share.argmax())]
            print(f"{path.name}: {label} ({share.max():.0%}), digest {sb.digest(row):#018x}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, sb.error, Image.DecompressionBombError) as fault:
        sys.exit(f"classify: {fault}")
