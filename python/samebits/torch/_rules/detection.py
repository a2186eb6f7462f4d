"""torchvision's operators for detectors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from ... import _operators as sb
from .table import Call, own_rule, procedure
from .values import Value, cast, gradients


@procedure("torchvision::nms")
def suppressed(boxes: Any, scores: Any, threshold: float) -> Any:
    chosen = torch.ops.samebits.padded_nms(boxes, scores, threshold)
    return chosen[chosen >= 0]


@own_rule("samebits::padded_nms")
def padded_nms(c: Call, boxes: Value, scores: Value, threshold: float) -> Value:
    return sb.non_max_suppression(boxes[None], scores[None, None], iou_threshold=threshold)[0, 0]


def _aligned(
    x: Value, rois: Value, scale: float, rows: int, columns: int, ratio: int, half_pixel: bool
) -> Value:
    return sb.roi_align(
        x, rois[:, 1:], cast(rois[:, 0], np.int64), size=(rows, columns), spatial_scale=scale,
        sampling_ratio=max(ratio, 0), half_pixel=half_pixel,
    )  # fmt: skip


own_rule("torchvision::roi_align")(lambda c, *arguments: cast(_aligned(*arguments), c.dtype))


@own_rule("torchvision::_roi_align_backward")
def roi_align_backward(c: Call, g: Value, rois: Value, *options: Any) -> Value:
    def forward(x: Value) -> Value:
        return _aligned(x, rois, *options[:3], *options[7:])

    return cast(gradients(forward, g, sb.zeros(options[3:7], g.dtype))[0], c.dtype)


_library = torch.library.Library("samebits", "DEF")
_library.define("padded_nms(Tensor boxes, Tensor scores, float threshold) -> Tensor")
