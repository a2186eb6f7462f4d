"""Factorizations of real matrices, in other operators.

Each step works on whole matrices under a mask, so that all steps of a loop have one plan.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..._errors import error
from .._formulas import unsupported
from .table import procedure

_MOST_SWEEPS = 60


def _of_matrices(names: str, *, square: bool = True) -> Callable[[Any], Any]:
    def add(f: Any) -> Any:
        @functools.wraps(f)
        def checked(a: Tensor, *args: Any, **kwargs: Any) -> Any:
            if a.dtype not in (torch.float32, torch.float64):
                raise unsupported(f"samebits has it for float32 and float64, not {a.dtype}")
            if a.dim() < 2 or (square and a.shape[-1] != a.shape[-2]):
                raise error(f"it takes {'square ' * square}matrices, not shape {tuple(a.shape)}")
            return f(a, *args, **kwargs)

        procedure(names)(checked)
        return f

    return add


def _eye(a: Tensor, rows: int, columns: int) -> Tensor:
    return torch.eye(rows, columns, dtype=a.dtype).expand(*a.shape[:-2], rows, columns).clone()


def _first_failure(has_failed: Tensor) -> Tensor:
    """LAPACK's `info`: its place from 1, or else 0."""
    return torch.cat([~has_failed.any(-1, keepdim=True), has_failed], -1).int().argmax(-1).int()


def _reported(info: Tensor, checks: bool, name: str) -> Tensor:
    if checks:
        torch.ops.aten._linalg_check_errors(info, name, is_matrix=info.dim() == 0)
    return info


@_of_matrices("linalg_solve_triangular")
def solve_triangular(
    a: Tensor, b: Tensor, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    if not left:
        return solve_triangular(a.mT, b.mT, not upper, True, unitriangular).mT.contiguous()
    n = a.shape[-1]
    if b.shape[-2] != n:
        raise error(f"the shapes {tuple(a.shape)} and {tuple(b.shape)} do not fit")
    x = b.expand(*torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]).clone()
    others = a.triu(1) if upper else a.tril(-1)
    rows = torch.arange(n)[:, None]
    for k in reversed(range(n)) if upper else range(n):
        if not unitriangular:
            x[..., k, :] /= a[..., k, k, None]
        x -= torch.where(
            rows < k if upper else rows > k, others[..., k, None] * x[..., k, None, :], 0
        )
    return x


@procedure("triangular_solve")
def triangular_solve(b: Tensor, a: Tensor, upper: bool, transposes: bool, unit: bool) -> Any:
    x = solve_triangular(a.mT if transposes else a, b, upper != transposes, True, unit)
    return x, a.expand(*x.shape[:-2], -1, -1).clone()


@procedure("linalg_matrix_exp")
def exponential(a: Tensor) -> Tensor:
    """Taylor's series of a / 2 ** s, whose norm is at most 1, and then s squarings. In double."""
    if a.dim() < 2 or a.shape[-1] != a.shape[-2] or not a.is_floating_point():
        raise error(f"it takes square matrices of floats, not {a.dtype} {tuple(a.shape)}")
    x, one = a.double(), _eye(a, *a.shape[-2:]).double()
    size = torch.nn.functional.pad(x.abs().sum(-2, keepdim=True), (0, 1), value=1).amax(-1, True)
    halvings = size.nan_to_num(1, 1).log2().ceil()
    x, y = x / halvings.exp2(), one
    for k in range(18, 0, -1):
        y = one + x @ y / k
    for done in range(int(halvings.max()) if a.numel() else 0):
        y = torch.where(halvings > done, y @ y, y)
    return y.to(a.dtype)


@_of_matrices("linalg_cholesky_ex")
def cholesky(a: Tensor, upper: bool, check_errors: bool) -> Any:
    rest, lower = (a.mT if upper else a).clone(), torch.zeros_like(a)
    rows = torch.arange(a.shape[-1])
    for k in range(a.shape[-1]):
        column = torch.where(rows >= k, rest[..., k] / rest[..., k, k, None].sqrt(), 0)
        lower[..., k] = column
        rest -= column[..., None] * column[..., None, :]
    info = _first_failure(~(lower.diagonal(0, -2, -1) > 0))
    return lower.mT if upper else lower, _reported(info, check_errors, "linalg.cholesky_ex")


_of_matrices("cholesky")(lambda a, upper: cholesky(a, upper, True)[0])


@procedure("_cholesky_solve_helper")
def cholesky_solve(b: Tensor, factor: Tensor, upper: bool) -> Tensor:
    lower = factor.mT if upper else factor
    return solve_triangular(lower.mT, solve_triangular(lower, b, False), True)


_of_matrices("cholesky_inverse")(lambda a, upper: cholesky_solve(_eye(a, *a.shape[-2:]), a, upper))


# Householder's reflections, as LAPACK stores them.


def _reflect(x: Tensor, packed: Tensor, weights: Tensor, k: int) -> None:
    rows = torch.arange(packed.shape[-2])[:, None]
    v = torch.where(rows > k, packed[..., k, None], rows == k)
    x -= (v * weights[..., k, None, None]) * (v * x).sum(-2, keepdim=True)


@_of_matrices("geqrf", square=False)
def packed_qr(a: Tensor) -> tuple[Tensor, Tensor]:
    r, packed, rows = a.clone(), torch.zeros_like(a), torch.arange(a.shape[-2])[:, None]
    weights = a.new_empty(*a.shape[:-2], min(a.shape[-2:]))
    for k in range(weights.shape[-1]):
        head, tail = r[..., k, k, None, None], torch.where(rows > k, r[..., k, None], 0)
        below = (tail * tail).sum(-2, keepdim=True)
        size = (head * head + below).sqrt().copysign(head)
        packed[..., k, None] = (tail / (head + size)).masked_fill(below == 0, 0)
        weights[..., k, None, None] = ((head + size) / size).masked_fill(below == 0, 0)
        _reflect(r, packed, weights, k)
    return r.triu() + packed, weights


@_of_matrices("ormqr", square=False)
def times_q(packed: Tensor, weights: Tensor, x: Tensor, left: bool, transposes: bool) -> Tensor:
    if not left:
        return times_q(packed, weights, x.mT, True, not transposes).mT.contiguous()
    y, count = x.clone(), weights.shape[-1]
    for k in range(count) if transposes else reversed(range(count)):
        _reflect(y, packed, weights, k)
    return y


_of_matrices("linalg_householder_product", square=False)(
    lambda packed, weights: times_q(packed, weights, _eye(packed, *packed.shape[-2:]), True, False)
)


@_of_matrices("linalg_qr", square=False)
def qr(a: Tensor, mode: str) -> Any:
    if mode not in ("reduced", "complete", "r"):
        raise error(f"mode is 'reduced', 'complete' or 'r', not {mode!r}")
    packed, weights = packed_qr(a)
    width = a.shape[-2] if mode == "complete" else weights.shape[-1]
    r = packed[..., :width, :].triu()
    if mode == "r":
        return a.new_empty(0), r
    return times_q(packed, weights, _eye(a, a.shape[-2], width), True, False), r


# Gaussian elimination, with partial pivoting.


def _swapped(x: Tensor, k: int, other: Tensor) -> Tensor:
    """Row `k` changes places with the `other`, of which each matrix has its own."""
    rows, other = torch.arange(x.shape[-2]), other[..., None]
    order = torch.where(rows == k, other, torch.where(rows == other, k, rows))
    return x.gather(-2, order[..., None].expand(x.shape))


@_of_matrices("linalg_lu_factor_ex", square=False)
def lu_factor(a: Tensor, pivot: bool = True, check_errors: bool = False) -> Any:
    m, n = a.shape[-2:]
    lu, rows, columns = a.clone(), torch.arange(m)[:, None], torch.arange(n)
    pivots = torch.empty(*a.shape[:-2], min(m, n), dtype=torch.int32)
    for k in range(min(m, n)):
        best = torch.where(rows[:, 0] >= k, lu[..., k].abs() * pivot, -1).argmax(-1)
        pivots[..., k], lu = best + 1, _swapped(lu, k, best)
        head = lu[..., k, k, None, None]
        factors = lu[..., k, None] / head.masked_fill(head == 0, 1)
        reduced = torch.where(columns == k, factors, lu - factors * lu[..., k, None, :])
        lu = torch.where((rows > k) & (columns >= k), reduced, lu)
    info = _first_failure(lu.diagonal(0, -2, -1) == 0)
    return lu, pivots, _reported(info, check_errors, "linalg.lu_factor_ex")


def _permuted(x: Tensor, pivots: Tensor, *, backward: bool = False) -> Tensor:
    count = pivots.shape[-1]
    for k in reversed(range(count)) if backward else range(count):
        x = _swapped(x, k, pivots[..., k].long().expand(x.shape[:-2]) - 1)
    return x


@procedure("lu_unpack")
def lu_unpack(lu: Tensor, pivots: Tensor, with_factors: bool, with_pivots: bool) -> Any:
    m, size, empty = lu.shape[-2], min(lu.shape[-2:]), lu.new_empty(0)
    p = _permuted(_eye(lu, m, m), pivots, backward=True) if with_pivots else empty
    if not with_factors:
        return p, empty.clone(), empty.clone()
    return p, lu[..., :size].tril(-1) + _eye(lu, m, size), lu[..., :size, :].triu()


@_of_matrices("linalg_lu", square=False)
def unpacked_lu(a: Tensor, pivot: bool) -> Any:
    lu, pivots, _ = lu_factor(a, pivot)
    return lu_unpack(lu, pivots, True, pivot)


@_of_matrices("linalg_lu_solve")
def lu_solve(lu: Tensor, pivots: Tensor, b: Tensor, left: bool, adjoint: bool) -> Tensor:
    if not left:
        return lu_solve(lu, pivots, b.mT, True, not adjoint).mT.contiguous()
    b = b.expand(*torch.broadcast_shapes(lu.shape[:-2], b.shape[:-2]), *b.shape[-2:])
    if adjoint:
        x = solve_triangular(lu.mT, solve_triangular(lu.mT, b, False), True, True, True)
        return _permuted(x, pivots, backward=True)
    return solve_triangular(lu, solve_triangular(lu, _permuted(b, pivots), False, True, True), True)


@_of_matrices("_linalg_solve_ex")
def solve(a: Tensor, b: Tensor, left: bool, check_errors: bool) -> Any:
    lu, pivots, info = lu_factor(a)
    is_vector = b.dim() == 1 or b.shape == a.shape[:-1]
    x = lu_solve(lu, pivots, b[..., None] if is_vector else b, left, False)
    return x[..., 0] if is_vector else x, lu, pivots, _reported(info, check_errors, "linalg.solve")


@_of_matrices("linalg_inv_ex")
def inverse(a: Tensor, check_errors: bool) -> Any:
    lu, pivots, info = lu_factor(a)
    x = lu_solve(lu, pivots, _eye(a, *a.shape[-2:]), True, False)
    return x, _reported(info, check_errors, "linalg.inv_ex")


def _signed_diagonal(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    lu, pivots, _ = lu_factor(a)
    is_swapped = pivots != torch.arange(1, a.shape[-1] + 1)
    return lu.diagonal(0, -2, -1) * (1 - 2 * is_swapped), lu, pivots


@_of_matrices("_linalg_det")
def determinant(a: Tensor) -> Any:
    diagonal, lu, pivots = _signed_diagonal(a)
    return diagonal.prod(-1), lu, pivots


@_of_matrices("_linalg_slogdet")
def log_determinant(a: Tensor) -> Any:
    diagonal, lu, pivots = _signed_diagonal(a)
    return diagonal.sign().prod(-1), diagonal.abs().log().sum(-1), lu, pivots


def _with_column_major_matrix(name: str, results: Any) -> None:
    """Given a row-major one, some releases' gradients expect the factors of its transpose."""

    @procedure(f"{name}.default", is_above_autograd=True)
    def composed(a: Tensor, *args: Any, **kwargs: Any) -> Any:
        a = a.mT.contiguous().mT if a.dim() > 1 else a
        return results(getattr(torch.ops.aten, f"_{name}")(a, *args, **kwargs))


_with_column_major_matrix("linalg_det", operator.itemgetter(0))
_with_column_major_matrix("linalg_slogdet", operator.itemgetter(0, 1))
_with_column_major_matrix("linalg_solve_ex", operator.itemgetter(0, 3))

# Jacobi's method.


def _orthogonalized(a: Tensor) -> tuple[Tensor, Tensor]:
    """`a @ v` with orthogonal columns, the longest first, and that rotation `v`.

    The columns meet as in a round-robin tournament, and all the pairs of a round turn at once.
    """
    m, n = a.shape[-2:]
    half = (n + 1) // 2
    x = torch.nn.functional.pad(torch.cat([a, _eye(a, n, n)], -2), (0, 2 * half - n)).mT
    seats = torch.tensor([0, half, *range(1, half - 1), *range(half + 1, 2 * half), half - 1])
    tolerance = torch.finfo(a.dtype).eps
    floor = (a * a).sum((-2, -1))[..., None, None] * (tolerance * tolerance * tolerance)
    for _ in range(_MOST_SWEEPS if n > 1 else 0):
        has_turned = torch.zeros((), dtype=torch.bool)
        for _ in range(2 * half - 1):
            p, q = x[..., :half, :], x[..., half:, :]
            pp, qq, pq = ((i * j)[..., :m].sum(-1, True) for i, j in ((p, p), (q, q), (p, q)))
            turns = pq.abs() > torch.maximum(tolerance * pp.sqrt() * qq.sqrt(), floor)
            ratio = (qq - pp) / (2 * pq)
            t = torch.where(turns, 1 / (ratio + ratio.hypot(a.new_ones(())).copysign(ratio)), 0)
            x = torch.cat([p - t * q, t * p + q], -2) * (1 + t * t).rsqrt().tile(2, 1)
            x = x.index_select(-2, seats) if half > 1 else x
            has_turned |= turns.any()
        if not has_turned:
            break
    x = x[..., :n, :]
    order = (x[..., :m] ** 2).sum(-1, True).argsort(dim=-2, descending=True, stable=True)
    x = x.gather(-2, order.expand(x.shape)).mT
    return x[..., :m, :], x[..., m:, :]


def _unit_scale(a: Tensor) -> Tensor:
    """A power of two near each matrix's greatest magnitude, so that no square leaves the range."""
    if not a.isfinite().all():
        raise torch.linalg.LinAlgError("the matrix has values that are not finite")
    top = torch.nn.functional.pad(a.abs().flatten(-2), (0, 1)).amax(-1)
    return top.masked_fill(top == 0, 1).log2().floor().exp2()[..., None]


@_of_matrices("_linalg_svd", square=False)
def svd(a: Tensor, is_full: bool, with_vectors: bool, driver: Any = None) -> Any:
    if a.shape[-2] < a.shape[-1]:
        u, values, vh = svd(a.mT, is_full, with_vectors)
        return (vh.mT, values, u.mT) if with_vectors else (u, values, vh)
    scale = _unit_scale(a)
    columns, v = _orthogonalized(a / scale[..., None])
    values = (columns * columns).sum(-2).sqrt() * scale
    if not with_vectors:
        return a.new_empty(0), values, a.new_empty(0)
    # This also makes up the vectors of singular values that are 0.
    u, r = qr(columns, "complete" if is_full else "reduced")
    u[..., : a.shape[-1]] *= torch.where(r.diagonal(0, -2, -1) < 0, -1, 1)[..., None, :]
    return u, values, v.mT.contiguous()


@_of_matrices("_linalg_eigh")
def eigh(a: Tensor, part: str, with_vectors: bool) -> Any:
    """Once it is shifted to be positive definite, its singular vectors are its eigenvectors."""
    lower = a.tril() if part.upper() == "L" else a.triu().mT
    scale = _unit_scale(lower)
    a = (lower + lower.tril(-1).mT) / scale[..., None]
    shift = 1.5 * (a * a).sum((-2, -1), keepdim=True).sqrt()
    v = _orthogonalized(a + shift * _eye(a, *a.shape[-2:]))[1]
    rayleigh = ((a[..., None] * v[..., None, :, :]).sum(-2) * v).sum(-2) / (v * v).sum(-2)
    values, order = rayleigh.sort(stable=True)
    v = v.gather(-1, order[..., None, :].expand(v.shape)) if with_vectors else a.new_empty(0)
    return values * scale, v


@_of_matrices("linalg_lstsq.out", square=False)
def least_squares(a: Tensor, b: Tensor, rcond: float | None, driver: str | None) -> Any:
    """By the singular values. The driver only decides which other results there are."""
    (m, n), driver = a.shape[-2:], (driver or "gelsy").lower()
    is_vector = b.dim() == 1 or b.shape == a.shape[:-1]
    b = b[..., None] if is_vector else b
    u, values, vh = svd(a, False, True)
    share = torch.finfo(a.dtype).eps * max(m, n) if rcond is None or rcond < 0 else rcond
    counts = values > values[..., :1] * (0 if driver == "gels" else share)
    x = vh.mT @ (torch.where(counts, 1 / values, 0)[..., None] * (u.mT @ b))
    rank, nothing = counts.sum(-1), a.new_empty(0)
    has_residuals = m > n and driver != "gelsy" and bool((rank == n).all())
    return (
        x[..., 0] if is_vector else x,
        ((a @ x - b) ** 2).sum(-2) if has_residuals else nothing,
        nothing.long() if driver == "gels" else rank,
        values if driver in ("gelsd", "gelss") else nothing,
    )
