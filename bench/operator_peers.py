"""PyTorch on the rows of indexing_rows.cpp."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from product_peers import floats

Tensor = Any
Work = Callable[..., Any]
LARGE = 2**26


def below(n: int, *shape: int, dtype: Any = torch.int64) -> Tensor:
    return torch.randint(0, n, shape, device="cuda", dtype=dtype)


def complexes(*shape: int) -> Tensor:
    return torch.view_as_complex(floats(*shape, 2))


def scattered(places: int) -> list[Tensor]:
    return [floats(LARGE // 4), below(places, LARGE // 4), floats(LARGE // 4)]


def sort(x: Tensor) -> Any:
    return tuple(x.sort(stable=True))


def scatter_add(x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    return x.scatter_add(0, indices, updates)


# The work of each row, and what makes its inputs.
OPERATORS: dict[str, tuple[Work, Callable[[], list[Tensor]]]] = {
    "take/rows_of_768": (
        lambda x, i: x.index_select(0, i),
        lambda: [floats(87382, 768), below(87382, 87382)],
    ),
    "cumsum/whole": (lambda x: x.cumsum(0), lambda: [floats(LARGE)]),
    "cumsum/4096": (lambda x: x.cumsum(1), lambda: [floats(LARGE // 4096, 4096)]),
    "cumsum/columns": (lambda x: x.cumsum(0), lambda: [floats(LARGE // 4096, 4096)]),
    "scatter/replace": (lambda x, i, u: x.scatter(0, i, u), lambda: scattered(LARGE // 4)),
    "scatter/add": (scatter_add, lambda: scattered(LARGE // 4)),
    "scatter/add_to_one_place": (scatter_add, lambda: scattered(1)),
    "bincount/u8": (torch.bincount, lambda: [below(256, 4 * LARGE, dtype=torch.uint8)]),
    "sort/whole": (sort, lambda: [floats(LARGE // 4)]),
    "sort/equal_values": (sort, lambda: [floats(LARGE // 4) * 0 + 1]),
    "sort/1024": (sort, lambda: [floats(LARGE // 1024, 1024)]),
    "top_k/50_of_64x50257": (lambda x: tuple(x.topk(50)), lambda: [floats(64, 50257)]),
    "resize/1080p_to_720p": (
        lambda x: F.interpolate(x, (720, 1280), mode="bilinear"),
        lambda: [floats(32, 3, 1080, 1920)],
    ),
    "fft/1024": (torch.fft.fft, lambda: [complexes(LARGE // 2048, 1024)]),
    "fft/4096x4096": (torch.fft.fft2, lambda: [complexes(4096, 4096)]),
    "fft/1000": (torch.fft.fft, lambda: [complexes(33555, 1000)]),
    "fft/1009": (torch.fft.fft, lambda: [complexes(1024, 1009)]),
    "random/uniform": (lambda x: x.uniform_(), lambda: [floats(LARGE)]),
    "random/normal": (lambda x: x.normal_(), lambda: [floats(LARGE)]),
}
