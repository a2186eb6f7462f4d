"""Resizing, sampling and boxes. These are ONNX's operators, with a fixed order of arithmetic."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import _core
from .._arrays import expr
from .._calls import Dims, Operand, call, choice, dims
from .arrangement import end

__all__ = ["non_max_suppression", "resize", "roi_align"]


def resize(
    x: Operand,
    *,
    axes: Dims = (),
    size: Dims = (),
    scales: float | Sequence[float] = (),
    mode: _core.interpolation | str = "linear",
    coordinates: _core.coordinates | str = "half_pixel",
    nearest: _core.nearest_mode | str = "round_prefer_floor",
    antialias: _core.antialiasing | str = "none",
    cubic_coefficient: float | None = None,
    exclude_outside: bool = False,
    keep_aspect_ratio: _core.aspect_ratio | str = "stretch",
    roi: Sequence[float] = (),
    extrapolation_value: float = 0.0,
    float_lengths: bool = False,
) -> expr:
    """Gives each of `axes`, by default the last few, a `size` or else a scale s.

    Result i lies at the exact fraction that `coordinates` says, by default (i + 1/2) / s - 1/2, and
    is the `sum` of the elements near it times their weights. The axes go one by one, in ascending
    order. Integers round to the nearest at the end, and saturate. With `antialias`, an axis that
    shrinks gets a wider filter, as in ONNX or as in Pillow.
    """
    return call(
        "resize",
        (x,),
        dims(axes),
        dims(size, len(dims(axes)) or 1),
        [scales] * (len(dims(axes)) or 1) if np.isscalar(scales) else np.ravel(scales).tolist(),
        choice(_core.interpolation, mode),
        choice(_core.coordinates, coordinates),
        choice(_core.nearest_mode, nearest),
        choice(_core.antialiasing, antialias),
        cubic_coefficient,
        bool(exclude_outside),
        choice(_core.aspect_ratio, keep_aspect_ratio),
        np.ravel(roi).tolist(),
        extrapolation_value,
        bool(float_lengths),
    )


def roi_align(
    x: Operand,
    regions: Operand,
    images: Operand,
    *,
    size: Dims = 1,
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    half_pixel: bool = True,
    maximum: bool = False,
) -> expr:
    """The mean of the linear samples in each of `size` bins of each region: (R, C, rows, columns).

    x is (N, C, H, W). Each of the R regions is x and y of two corners, in the image of that index.
    """
    options = (dims(size, 2), spatial_scale, sampling_ratio, bool(half_pixel), bool(maximum))
    return call("roi_align", (x, regions, images), *options)


def non_max_suppression(
    boxes: Operand,
    scores: Operand,
    *,
    max_boxes: int = end,
    iou_threshold: float = 0.0,
    score_threshold: float | None = None,
    centered: bool = False,
) -> expr:
    """The indices of each class's chosen boxes, best first, and then -1.

    Boxes are (batch, n, 4) and scores (batch, classes, n). In the order of descending scores, a box
    is chosen unless its intersection over union with a chosen one is above `iou_threshold`.
    """
    options = (max_boxes, iou_threshold, score_threshold, bool(centered))
    return call("non_max_suppression", (boxes, scores), *options)
