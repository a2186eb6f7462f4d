"""A small use of each operator that has a gradient, in samebits and in PyTorch.

PyTorch's side takes the module `torch` as its first argument, so that CI need not import it.
"""

import dataclasses
from collections.abc import Callable

import numpy as np
import samebits as sb


@dataclasses.dataclass
class Case:
    name: str
    ours: Callable
    theirs: Callable | None
    shapes: list
    low: float = -2
    high: float = 2
    has_double: bool = True

    def arguments(self, dtype):
        """The elements of all are well apart, so that a small step crosses no tie."""
        counts = [int(np.prod(shape)) for shape in self.shapes]
        places = np.random.default_rng(len(self.name)).permutation(sum(counts))
        values = self.low + (places + 0.37) / max(sum(counts), 1) * (self.high - self.low)
        pieces = np.split(values.astype(np.float32).astype(dtype), np.cumsum(counts)[:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, self.shapes)]

    def __repr__(self):
        return self.name


def weights_for(shape, dtype):
    return np.random.default_rng(1).standard_normal(shape, np.float32).astype(dtype)


def weighted(f):
    """A loss in which each of f's results counts differently."""

    def loss(*xs):
        y = f(*xs)
        return sb.sum(y * weights_for(y.shape, y.dtype))

    return loss


CASES = []


def case(name, ours, theirs, *shapes, **options):
    CASES.append(Case(name, ours, theirs, list(shapes), **options))


def both(name, f, *shapes, **options):
    """For what is written alike in both libraries."""
    case(name, f, lambda _, *xs: f(*xs), *shapes, **options)


def F(torch):
    return torch.nn.functional


def named(name, *shapes, as_theirs=None, **options):
    def theirs(torch, *xs):
        wanted = as_theirs or name
        return (getattr(torch, wanted, None) or getattr(F(torch), wanted))(*xs)

    case(name, getattr(sb, name), theirs, *(shapes or [(3, 5)]), **options)


# Element by element.

for _name in "add subtract multiply minimum maximum".split():
    named(_name, (3, 1, 4), (2, 1))
for _name in "divide pow fmod remainder".split():
    named(_name, (3, 1, 4), (2, 1), low=0.3, high=3.1)
for _name in "abs exp expm1 sin cos tanh erf erfc sign floor ceil trunc round".split():
    named(_name)
for _name in "relu sigmoid silu gelu softplus".split():
    named(_name)
for _name in "sqrt rsqrt log log1p".split():
    named(_name, low=0.2)
for _name in "exp2 tan asin acos atan sinh cosh asinh atanh".split():
    named(_name, low=-0.9, high=0.9, has_double=False)
for _name in "log2 acosh".split():
    named(_name, low=1.2, has_double=False)
named("atan2", (3, 4), (4,), has_double=False)
named("negate", as_theirs="neg")
named("hard_swish", as_theirs="hardswish", low=-5, high=5)
named("clamp", (4, 5), (5,), (4, 1))
both("squares and cubes", lambda x: x**2 + x**3 + x**-2 + 1.5**x, (7,))
case("pow by 2", lambda x: sb.pow(x, 2), lambda t, x: x**2, (7,))
case("floor_divide", lambda a, b: a // b + a, None, (6,), (6,), low=0.3)
case("absdiff", sb.absdiff, lambda t, a, b: (a - b).abs(), (3, 4), (4,))
case("fma", sb.fma, lambda t, a, b, c: a * b + c, (3, 4), (4,), (3, 1))
case(
    "where", lambda a, b: sb.where(a > 0, a, b), lambda t, a, b: t.where(a > 0, a, b), (3, 4), (4,)
)
case("leaky_relu", lambda x: sb.leaky_relu(x, 0.25), lambda t, x: F(t).leaky_relu(x, 0.25), (9,))
case("elu", lambda x: sb.elu(x, 1.5), lambda t, x: F(t).elu(x, 1.5), (9,))
case("gelu_tanh", sb.gelu_tanh, lambda t, x: F(t).gelu(x, approximate="tanh"), (9,))
case("cast", lambda x: x.astype(np.float64) * 3, lambda t, x: x.double() * 3, (5,))
_BYTES = np.array([[3, 200, 7], [0, 9, 255]], np.uint8)
case(
    "dequantize",
    lambda scale: sb.dequantize(_BYTES, scale, 5),
    lambda t, scale: (t.tensor(_BYTES).float() - 5) * scale,
    (3,),
    has_double=False,
)

# Views, and moving elements about.

both("slices", lambda x: x[1:, ::2, 1:3] * x[:2, 1::2, :2], (3, 4, 5))
both("a stride that does not divide", lambda x: x[:, ::2], (4, 5))
both("overlapping slices", lambda x: x[:-2] * x[1:-1] + x[2:] * x[:-2], (9, 2))
both("a slice of a reshape", lambda x: x.reshape(-1)[3:18].reshape(3, 5)[:, 1:], (4, 5))
both("one element", lambda x: x[1, 2] * x[0, 0], (2, 3))
both("rows one by one", lambda x: sum(x[i] * x[i] * i for i in range(6)), (6, 3))
both("transposes", lambda x: x.swapaxes(0, 2).reshape(4, 6).T, (2, 3, 4))
both("an empty slice", lambda x: x[2:2].sum() + x, (4,))
both("fancy indices", lambda x: x[[0, 2, 2], [1, 0, 0]], (3, 4, 2))
case("flip", lambda x: sb.flip(x, 1)[:, 1:], lambda t, x: x.flip(1)[:, 1:], (3, 4))
case(
    "broadcast_to", lambda x: sb.broadcast_to(x, (2, 3, 4)), lambda t, x: x.expand(2, 3, 4), (3, 1)
)
case(
    "concatenate",
    lambda *xs: sb.concatenate(xs * 3, 1),
    lambda t, *xs: t.cat(xs * 3, 1),
    (2, 3),
    (2, 1),
)
case("stack", lambda *xs: sb.stack(xs, 1), lambda t, *xs: t.stack(xs, 1), (2, 3), (2, 3))
case("tile", lambda x: sb.tile(x, (2, 3)), lambda t, x: x.tile(2, 3), (2, 3))
case("repeat", lambda x: sb.repeat(x, 3, 1), lambda t, x: x.repeat_interleave(3, 1), (2, 3))
case("roll", lambda x: sb.roll(x, 2, 1), lambda t, x: x.roll(2, 1), (2, 5))
named("tril")
named("triu")
for _ours, _theirs in {"edge": "replicate", "reflect": "reflect", "wrap": "circular"}.items():
    case(
        f"pad with {_ours}",
        lambda x, mode=_ours: np.pad(x, ((0, 0), (0, 0), (2, 3)), mode),
        lambda t, x, mode=_theirs: F(t).pad(x, (2, 3), mode),
        (2, 3, 5),
    )

# Gathers, scatters and sorts.

_ROWS = np.array([[1, 1, 4], [0, -1, 1]])
_PLACES = np.array([[0, 0, 2, 0], [3, 1, 1, 1], [2, 2, 2, 0]])
case("take of rows", lambda x: sb.take(x, _ROWS, 0), lambda t, x: x[t.tensor(_ROWS)], (5, 37))
case(
    "take in the middle",
    lambda x: sb.take(x, _ROWS, 1),
    lambda t, x: x[:, t.tensor(_ROWS)],
    (2, 5, 3),
)
for _indices in _PLACES, _PLACES[:, :1], _PLACES[:1]:
    case(
        f"take_along_axis at {_indices.shape}",
        lambda x, at=_indices: sb.take_along_axis(x, at, 1),
        lambda t, x, at=_indices: t.take_along_dim(x, t.tensor(at), 1),
        (3, 5),
    )
for _ours, _theirs in {
    "add": "sum",
    "multiply": "prod",
    "minimum": "amin",
    "maximum": "amax",
}.items():
    case(
        f"scatter by {_ours}",
        lambda x, u, how=_ours: sb.scatter(x, _PLACES, u, 1, how),
        lambda t, x, u, how=_theirs: x.scatter_reduce(1, t.tensor(_PLACES), u, how),
        (3, 5),
        (3, 4),
    )
# PyTorch gives a gradient to the updates that are overwritten, too.
case("scatter with repeats", lambda x, u: sb.scatter(x, _PLACES, u, 1), None, (3, 5), (3, 4))
case(
    "scatter",
    lambda x, u: sb.scatter(x, _PLACES[:, :1], u, 1),
    lambda t, x, u: x.scatter(1, t.tensor(_PLACES[:, :1]), u),
    (3, 5),
    (3, 1),
)
case("max_unpool", lambda x: sb.max_unpool(x, np.array([5, 0, 2]), (2, 3)), None, (3,))
case("sort", lambda x: sb.sort(x, 0), lambda t, x: x.sort(0)[0], (5, 3))
case("top_k", lambda x: sb.top_k(x, 2, 1)[0], lambda t, x: x.topk(2, 1)[0], (3, 6))

# Reductions, scans, norms and windows.

for _ours, _theirs in {"sum": "sum", "mean": "mean", "min": "amin", "max": "amax"}.items():
    case(
        _ours,
        lambda x, f=getattr(sb, _ours): f(x, (0, 2)),
        lambda t, x, f=_theirs: getattr(x, f)((0, 2)),
        (2, 3, 4),
    )
case("prod", lambda x: sb.prod(x, (0, 2)), lambda t, x: x.prod(2).prod(0), (2, 3, 3))
case("variance", lambda x: sb.variance(x, 1), lambda t, x: x.var(1, correction=0), (3, 6))
case("stddev", lambda x: sb.stddev(x, 0), lambda t, x: x.std(0, correction=0), (6, 3))
case("norm", lambda x: np.linalg.norm(x, axis=1), lambda t, x: x.norm(dim=1), (3, 6))
for _name in "cumsum", "cumprod":
    _f = getattr(sb, _name)
    case(_name, lambda x, f=_f: f(x, 1), lambda t, x, f=_name: getattr(x, f)(1), (2, 7, 2))
    for _exclusive, _reverse in (True, False), (False, True), (True, True):
        _options = {"exclusive": _exclusive, "reverse": _reverse}
        case(f"{_name} {_options}", lambda x, f=_f, o=_options: f(x, 0, **o), None, (6, 2))
case("softmax", lambda x: sb.softmax(x, 1), lambda t, x: x.softmax(1), (2, 5, 3))
case("log_softmax", lambda x: sb.log_softmax(x, -1), lambda t, x: x.log_softmax(-1), (3, 5))
case(
    "layer_norm",
    lambda x, w, b: sb.layer_norm(x, (1, 2), 0.125, w, b),
    lambda t, x, w, b: F(t).layer_norm(x, (3, 4), w, b, 0.125),
    (2, 3, 4),
    (3, 4),
    (3, 4),
)
case(
    "rms_norm",
    lambda x, w: sb.rms_norm(x, -1, 0.125, w),
    lambda t, x, w: F(t).rms_norm(x, (5,), w, 0.125),
    (3, 5),
    (5,),
)
for _eps in 0.25, 64:
    case(
        f"l2_normalize with eps {_eps}",
        lambda x, eps=_eps: sb.l2_normalize(x, 0, eps),
        lambda t, x, eps=_eps: F(t).normalize(x, dim=0, eps=eps**0.5),
        (5, 3),
    )
case(
    "batch_norm",
    lambda x, w, b: sb.batch_norm(x, x.mean(0), x.var(0), 0.125, w, b),
    lambda t, x, w, b: F(t).batch_norm(x, None, None, w, b, True, eps=0.125),
    (6, 3),
    (3,),
    (3,),
)
case(
    "lrn",
    lambda x: sb.lrn(x, size=3, alpha=0.75, beta=0.5),
    lambda t, x: F(t).local_response_norm(x, 3, 0.75, 0.5),
    (2, 5, 3),
)
for _size, _stride, _padding, _dilation in (
    (2, 2, 0, 1), (3, 2, 1, 1), (3, 1, 1, 2), (2, 3, 0, 1), (7, 1, 2, 1), (2, 2, 1, 3), (3, 2, 1, 2),
):  # fmt: skip
    _geometry = dict(axes=(2, 3), size=_size, stride=_stride, before=_padding, after=_padding)
    case(
        f"max_pool {_size, _stride, _padding, _dilation}",
        lambda x, o=_geometry, d=_dilation: sb.max_pool(x, **o, dilation=d, ceil_mode=True),
        lambda t, x, o=(_size, _stride, _padding, _dilation): F(t).max_pool2d(x, *o, True),
        (1, 2, 7, 8),
    )
    case(
        f"avg_pool {_size, _stride, _padding, _dilation}",
        lambda x, o=_geometry, d=_dilation: sb.avg_pool(x, **o, dilation=d),
        (lambda t, x, o=(_size, _stride, _padding): F(t).avg_pool2d(x, *o, False, False))
        if _dilation == 1
        else None,
        (1, 2, 7, 8),
    )

# Products.

for _a, _b in (
    ((3, 4), (4, 5)), ((4,), (4,)), ((4,), (2, 4, 3)), ((2, 3, 4), (4,)), ((2, 3, 4), (4, 5)),
    ((2, 1, 3, 4), (3, 4, 2)), ((3, 1), (1, 2)),
):  # fmt: skip
    both(f"matmul of {_a} and {_b}", lambda a, b: a @ b, _a, _b)
both("matmul of transposes", lambda a, b: a.T @ b.T, (4, 3), (5, 4))
for _equation, _shapes in {
    "bij,bkj->kb": [(2, 3, 4), (2, 5, 4)],
    "ii,ij->j": [(3, 3), (3, 2)],
}.items():
    case(
        f"einsum {_equation}",
        lambda *xs, e=_equation: sb.einsum(e, *xs),
        lambda t, *xs, e=_equation: t.einsum(e, *xs),
        *_shapes,
    )
for _pixels, _taps, _stride, _padding, _dilation, _groups in (
    ((9,), (3,), 2, 1, 2, 1), ((6, 7), (3, 2), 1, 1, 1, 2), ((7, 8), (3, 3), 2, 1, 1, 1),
    ((5, 6), (1, 1), 2, 0, 1, 1), ((6, 5), (3, 3), 3, 2, 1, 4), ((3, 4, 3), (2, 2, 2), 2, 1, 1, 2),
):  # fmt: skip
    _ours = dict(
        stride=_stride, before=_padding, after=_padding, dilation=_dilation, groups=_groups
    )
    _theirs = dict(stride=_stride, padding=_padding, dilation=_dilation, groups=_groups)
    for _name in "conv", "conv_transpose":
        case(
            f"{_name} {_pixels} {_theirs}",
            lambda x, w, f=getattr(sb, _name), o=_ours: f(x, w, **o),
            lambda t, x, w, f=f"{_name}{len(_taps)}d", o=_theirs: getattr(F(t), f)(x, w, **o),
            (2, 4, *_pixels),
            (4, 4 // _groups, *_taps),
        )


def _attention(torch, q, k, v, mask=0, causal=False, window=0, softcap=0, key_counts=None):
    """The formula of the manual."""
    if q.ndim > 2 and q.shape[-3] > k.shape[-3] > 1:
        k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    s = q @ k.mT / q.shape[-1] ** 0.5
    s = torch.tanh(s / softcap) * softcap if softcap else s
    if isinstance(mask, np.ndarray):
        mask = torch.where(torch.tensor(mask), 0, -torch.inf)
    count = k.shape[-2] if key_counts is None else torch.tensor(key_counts)[:, None, None, None]
    key, own = torch.arange(k.shape[-2]), torch.arange(q.shape[-2])[:, None] + count - q.shape[-2]
    has = (key < count) & ((key <= own) | (not causal)) & ((key > own - window) | (window == 0))
    return torch.where(has, s + mask, -1e30).softmax(-1) * has @ v


def _attends(name, *shapes, **options):
    case(
        f"attention {name}",
        lambda *xs: sb.attention(*xs, **options),
        lambda t, *xs: _attention(t, *xs, **options),
        *shapes,
        has_double="window" not in options and "key_counts" not in options,
    )


_GROUPED = (2, 4, 3, 4), (2, 2, 5, 4), (2, 2, 5, 3)
_attends("of matrices", (3, 4), (5, 4), (5, 2))
_attends("with shared keys", (2, 3, 3, 4), (1, 5, 4), (3, 5, 2), causal=True)
_attends("with more queries than keys", (6, 2), (4, 2), (4, 2), causal=True)
_attends("with groups and a softcap", *_GROUPED, softcap=1.5)
_attends("with a mask that is added", *_GROUPED, (4, 1, 5))
_attends("with a mask of bool", *_GROUPED, mask=np.arange(15).reshape(3, 5) % 3 > 0)
_attends("with a window", *_GROUPED, window=2, causal=True)
_attends("with counts", *_GROUPED, key_counts=np.array([4, 2], np.int32), causal=True)
_attends("with counts and a window", *_GROUPED, key_counts=np.array([5, 3], np.int32), window=2)
_attends("in slices", (2, 1100, 3), (2, 1200, 3), (2, 1200, 2), (1200,), causal=True)
_attends("with a window, in slices", (1100, 3), (1100, 3), (1100, 2), causal=True, window=70)
case(
    "rotary_embedding",
    sb.rotary_embedding,
    lambda t, x, c, s: t.cat(
        [c * x[:, :2] - s * x[:, 2:4], s * x[:, :2] + c * x[:, 2:4], x[:, 4:]], 1
    ),
    (3, 5),
    (3, 2),
    (3, 2),
)

# Images and signals.

for _ours, _theirs in {
    "nearest": "nearest-exact",
    "linear": "bilinear",
    "cubic": "bicubic",
}.items():
    case(
        f"resize by {_ours}",
        lambda x, mode=_ours: sb.resize(x, size=(7, 3), mode=mode),
        lambda t, x, mode=_theirs: F(t).interpolate(x, (7, 3), mode=mode),
        (1, 2, 3, 5),
    )
    case(
        f"grid_sample by {_ours}",
        lambda x, grid, mode=_ours: sb.grid_sample(x, grid, mode=mode),
        lambda t, x, grid, mode=_theirs.removesuffix("-exact"): F(t).grid_sample(
            x, grid, mode, align_corners=False
        ),
        (2, 2, 4, 5),
        (2, 3, 2, 2),
        low=-1.1,
        high=1.1,
    )
case(
    "resize with antialiasing",
    lambda x: sb.resize(x, size=(3, 4), antialias="pillow"),
    lambda t, x: F(t).interpolate(x, (3, 4), mode="bilinear", antialias=True),
    (1, 2, 11, 9),
)
_REGIONS = np.array([[0.5, 1, 5, 4.2], [-2, -1.5, 3, 9], [2, 2, 2.5, 3]], np.float32)
for _ratio in 0, 2:
    case(
        f"roi_align with {_ratio} samples",
        lambda x, n=_ratio: sb.roi_align(x, _REGIONS, [1, 0, 1], size=(2, 3), sampling_ratio=n),
        None,
        (2, 2, 5, 6),
        has_double=False,
    )
for _n in 8, 15, 17:
    for _name in "fft", "ifft":
        case(
            f"{_name} of {_n}",
            lambda x, f=getattr(sb, _name): f(x, 1),
            lambda t, x, f=_name: t.view_as_real(getattr(t.fft, f)(t.view_as_complex(x), dim=1)),
            (2, _n, 3, 2),
            has_double=False,
        )
    case(
        f"rfft of {_n}",
        lambda x: sb.rfft(x, 0),
        lambda t, x: t.view_as_real(t.fft.rfft(x, dim=0)),
        (_n, 2),
        has_double=False,
    )
    case(
        f"irfft of {_n}",
        lambda x, n=_n: sb.irfft(x, 1, n),
        lambda t, x, n=_n: t.fft.irfft(t.view_as_complex(x), n),
        (2, _n // 2 + 1, 2),
        has_double=False,
    )
for _name, _gates in {"rnn": 1, "gru": 3, "lstm": 4}.items():
    case(
        _name,
        lambda x, w, r, b, f=getattr(sb, _name): f(x, w, r, bias=b, direction="bidirectional")[0],
        None,
        (4, 2, 3),
        (2, 2 * _gates, 3),
        (2, 2 * _gates, 2),
        (2, 4 * _gates),
        low=-1,
        high=1,
        has_double=False,
    )
