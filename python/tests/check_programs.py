"""The programs of samebits-check, in tools/check, as Python would write them."""

import math
from functools import partial

import numpy as np
import samebits as sb
from numpy import float16 as f16, float32 as f32, float64 as f64
from numpy import int8 as s8, int16 as s16, int32 as s32, int64 as s64
from numpy import uint8 as u8, uint16 as u16, uint32 as u32, uint64 as u64
from samebits import bfloat16 as bf16

FRACTION_BITS = {np.dtype(f16): 10, bf16: 7, np.dtype(f32): 23, np.dtype(f64): 52}
PROGRAMS = {}


def ones(count):
    return (1 << count) - 1


class Inputs:
    """The generator of tools/check/program.hpp."""

    def __init__(self, on):
        self.on = on
        self.state = 0

    def next(self):
        z = self.state = (self.state + 0x9E3779B97F4A7C15) & ones(64)
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & ones(64)
        z = (z ^ z >> 27) * 0x94D049BB133111EB & ones(64)
        return z ^ z >> 31

    def any(self, dtype, *shape):
        def field(bits):
            return (0, 0, 1, -1, -1, -2)[self.next() % 6] & ones(bits)

        def bits(width, low):
            if self.next() % 4 != 0:
                return self.next() & ones(width)
            return field(1) << (width - 1) | field(width - low - 1) << low | field(low)

        return self.draw(np.dtype(dtype), shape, bits)

    def moderate(self, dtype, *shape):
        def bits(width, low):
            exponent = ones(width - low - 2) - 8 + self.next() % 12
            return self.next() & (ones(low) | 1 << (width - 1)) | exponent << low

        return self.draw(np.dtype(dtype), shape, bits)

    def quantized(self, kind, row_bytes, *shape):
        data = bytes(self.next() & (0xFF, 0xBF)[i % 2] for i in range(shape[0] * row_bytes))
        return sb.quantized_weights.from_gguf(self.on, kind, data, shape)

    def mixture(self, dtype=f32):
        return sb.concatenate(0, self.moderate(dtype, 512), self.any(dtype, 509))

    def draw(self, dtype, shape, bits):
        shape, width = shape or (1021,), 8 * dtype.itemsize
        values = [
            bits(width, FRACTION_BITS.get(dtype, width // 2)) for _ in range(math.prod(shape))
        ]
        return self.on.upload(np.array(values, f"u{dtype.itemsize}").view(dtype).reshape(shape))


def program(name, **dtypes):
    """With dtypes, it is a program for each, whose name starts with that keyword."""

    def register(f):
        named = {f"{word} {name}": partial(f, t=dtype) for word, dtype in dtypes.items()}
        PROGRAMS.update(named or {name: f})

    return register


# Integers.


@program("arithmetic", uint8=u8, int16=s16, uint32=u32, int64=s64)
def _(draw, t):
    a, b = draw.any(t), draw.any(t)
    small = b >> (4 * a.dtype.itemsize + 1)
    yield from (-a, sb.abs(a, sb.saturate), a + b, sb.add(a, b, sb.saturate), a - b)
    yield from (sb.subtract(a, b, "saturate"), a * b, sb.multiply(a, small, sb.saturate))
    yield from (sb.divide(a, small), sb.divide(a, small, sb.nearest_even), sb.fmod(a, small))
    yield from (a % small, sb.absdiff(a, b), sb.sign(a), a << (b & 127), sb.clamp(a, small, b))


@program("bits and comparisons")
def _(draw):
    a, b = draw.any(u16), draw.any(u16)
    yield from (~a, a & b, a | b, a ^ b, a == b, a != b, a <= b, a >= b, sb.relu(draw.any(s8)))
    yield sb.where(sb.logical_and(a < b, sb.logical_not(a > 999)), a, b)
    yield sb.logical_or(a == 0, b == 0)


@program("mixed integers")
def _(draw):
    a, b, c, d = map(draw.any, (u8, s16, u32, s64))
    yield from (sb.subtract(a, b, dtype=s16), sb.subtract(a, b, sb.saturate, dtype=s16))
    yield from (sb.add(c, d, u64, sb.saturate), sb.multiply(b, c, dtype=s32, overflow="saturate"))
    yield from (c.astype(s8), sb.cast(d, u16, sb.saturate), b.astype(bool), (a > 9).astype(s32))


@program("arithmetic", qs8=sb.qs8(4), qs16=sb.qs16(9))
def _(draw, t):
    a, b = draw.any(t), draw.any(t)
    yield from (sb.negate(a, sb.saturate), abs(a), a + b, sb.subtract(a, b, sb.saturate), a * b)
    yield from (sb.multiply(a, b, sb.saturate), sb.minimum(a, b), a < b)


@program("scaled products")
def _(draw):
    a, b, c, d = map(draw.any, (u8, u8, s16, s16))
    yield sb.multiply(a, b, 1 / 255, sb.saturate, sb.nearest_even)
    yield sb.multiply(a, b, 0.5, dtype=s16)
    yield sb.multiply(c, d, scale=1 / 255, rounding=sb.nearest_up)
    yield sb.multiply(c, d, 2**-15, sb.saturate, sb.downward)
    yield sb.multiply(c, d, 1e-4, sb.saturate, sb.nearest_away)


@program("quantization")
def _(draw):
    x, scale = draw.moderate(f32, 3, 341), abs(draw.moderate(f32, 3, 1))
    zero = draw.any(s8, 3, 1)
    yield from (sb.quantize(x, scale, zero, s8), sb.quantize(x, 0.1, 128, dtype=u8))
    yield sb.dequantize(draw.any(s8, 3, 341), scale, zero)


@program("extremes of negated integers")
def _(draw):
    x, y = draw.any(s32, 64, 16), draw.any(s32, 64, 16)
    yield sb.minimum(sb.minimum(-x, y), draw.any(s32, 16))
    yield sb.max(-x, 1)


@program("views")
def _(draw):
    x = draw.any(u8, 37, 45, 3)
    yield x[1:-3, 5::2, ::-1].transpose(2, 0, 1)
    yield x.T.reshape(-1, 15) + sb.broadcast_to(draw.any(u8, 15), (333, 15))


@program("creation")
def _(draw):
    pieces = draw.any(s32, 5, 33), sb.arange(33, s32)[None], sb.full((2, 33), -7, s32)
    yield sb.pad(sb.concatenate(pieces), 1, 3, 4, 9)


# Floats.


@program("arithmetic", half=f16, bfloat16=bf16, float=f32, double=f64)
def _(draw, t):
    a, b, c, d = draw.any(t), draw.any(t), draw.moderate(t), draw.moderate(t)
    yield from (-a, a + b, a - b, a * b, a / b, c * d + c, c / d, sb.sqrt(abs(a)), a * f32(0.1))
    yield from (sb.minimum(a, b), sb.maximum(a, b), sb.where(a < b, c, a))


@program("rounding and fma", float=f32, double=f64)
def _(draw, t):
    a, b, c = draw.any(t), draw.any(t), draw.moderate(t)
    yield from (sb.floor(a), sb.ceil(a), sb.trunc(c), sb.round(c), sb.sign(a), sb.isnan(a))
    yield from (sb.isinf(a), a == b, sb.absdiff(a, b), sb.fma(a, b, c), sb.fma(c, c, -(c * c)))
    yield sb.multiply(a, c, 0.3)


@program("float casts")
def _(draw):
    a, b = draw.any(f32), draw.moderate(f32)
    yield from (a.astype(f16), a.astype(bf16), a.astype(s32), sb.cast(a, u64, sb.nearest_up))
    yield from (sb.cast(b * 20, sb.nearest_even, dtype=u8), sb.cast(b, s16, rounding="downward"))
    yield from (b.astype(sb.qs8(4)), a.astype(bool), draw.any(f16).astype(f32))
    yield b.astype(sb.qs16(9)).astype(f32)


@program("wide integer casts")
def _(draw):
    a = draw.any(s64)
    return a.astype(f32), a.astype(bf16), draw.any(u32).astype(f32)


@program("double casts")
def _(draw):
    a, b = draw.any(f64), draw.moderate(f64)
    return a.astype(f32), b.astype(f16), sb.cast(a, s64, sb.nearest_away), draw.any(u64).astype(f64)


def functions_of_one_input(name):
    @program(name)
    def _(draw):
        x = draw.mixture()
        for function in name.split(", "):
            yield sb.atan2(x, draw.mixture()) if function == "atan2" else getattr(sb, function)(x)


functions_of_one_input("exp, expm1, tanh")
functions_of_one_input("log, log1p, rsqrt")
functions_of_one_input("sin, cos")
functions_of_one_input("erf, erfc")
functions_of_one_input("tan, asin, acos, atan, atan2")
functions_of_one_input("sinh, cosh, asinh, acosh, atanh, exp2, log2")


@program("double exp, log, sin, erfc, pow")
def _(draw):
    x = draw.mixture(f64)
    exponent = sb.round(draw.moderate(f64) * 4) / 4
    return sb.exp(x), sb.log(x), sb.sin(x), sb.erfc(x), sb.pow(x, exponent)


@program("pow")
def _(draw):
    yield draw.mixture() ** (sb.round(draw.moderate(f32) * 4) / 4)


@program("remainders", float=f32, double=f64)
def _(draw, t):
    a, b = draw.mixture(t), draw.mixture(t)
    return sb.fmod(a, b), a % b


@program("float activations")
def _(draw):
    x = draw.moderate(f32)
    return sb.relu(x), sb.leaky_relu(x, 0.01), sb.hard_swish(x), sb.sigmoid(x), sb.elu(x, 1.5)


@program("half activations")
def _(draw):
    x = draw.any(f16)
    return sb.silu(x), sb.gelu(x), sb.softplus(x)


# Reductions, norms and windows.


@program("int16 reductions")
def _(draw):
    x = draw.any(s16, 7, 301)
    yield from (x.sum(1), (x | 1).prod(1), x.min(1), x.max(1), x.argmin(1))
    yield from ((x == 7 << 8).any(1), (x != 1).all(1))


@program("row reductions", half=f16, float=f32, double=f64)
def _(draw, t):
    x = draw.moderate(t, 7, 301)
    return sb.sum(x, [1]), sb.prod(1 + x / 64, 1), sb.mean(x, axis=1), sb.variance(x, axes=[1])


@program("float column sums")
def _(draw):
    yield draw.moderate(f32, 301, 19).sum(0)


@program("float whole sum")
def _(draw):
    yield draw.moderate(f32, 70_001).sum()


@program("extremes", float=f32, double=f64)
def _(draw, t):
    x = draw.any(t, 203, 5)
    return sb.min(x, 1), sb.max(x, 1), sb.argmin(x, 1), sb.argmax(x, 1)


@program("softmax, log_softmax")
def _(draw):
    x = draw.moderate(f32, 7, 130)
    return sb.softmax(x, 1), sb.log_softmax(x, 1)


@program("norms", half=f16, float=f32)
def _(draw, t):
    x, gamma, beta = draw.moderate(t, 7, 130), draw.moderate(t, 130), draw.moderate(f32, 130)
    yield from (sb.layer_norm(x, 1, 1e-5, gamma, beta), sb.rms_norm(x, 1, 1e-6))
    yield from (sb.l2_normalize(x, 1, 1e-12), sb.batch_norm(x, beta, abs(gamma), 1e-5))


@program("float lrn across channels")
def _(draw):
    yield sb.lrn(draw.moderate(f32, 2, 9, 5, 13), alpha=0.01)


@program("half lrn within maps")
def _(draw):
    yield sb.lrn(draw.moderate(f16, 3, 9, 13), axes=(1, 2), size=4, alpha=0.3, beta=0.6)


POOLING = {"axes": (1, 2), "size": 3, "stride": 2, "before": (1, 0), "ceil_mode": True}


@program("uint8 max_pool")
def _(draw):
    yield sb.max_pool(draw.any(u8, 3, 14, 22), **POOLING)


@program("float pooling")
def _(draw):
    yield sb.avg_pool(draw.moderate(f32, 3, 14, 22), **POOLING)
    yield sb.max_pool(draw.any(f32, 3, 14, 22), **POOLING)


# Products.


@program("matmul", float=f32, double=f64)
def _(draw, t):
    yield draw.moderate(t, 19, 1100) @ draw.moderate(t, 1100, 21)


@program("float matmul of edge cases")
def _(draw):
    yield draw.any(f32, 40, 2) @ draw.any(f32, 2, 40)


@program("float row times half and int8 weights")
def _(draw):
    row, scales = draw.moderate(f32, 560), draw.moderate(f32, 33)
    weights = sb.dequantize(draw.any(s8, 33, 560).T, scales, 0)
    yield row @ weights + sb.matmul(row, draw.moderate(f16, 560, 33), dtype=f32)


@program("int8 matmul")
def _(draw):
    yield sb.matmul(draw.any(u8, 35, 144), draw.any(s8, 37, 144).T, s32)


@program("float conv, bias, relu")
def _(draw):
    x, bias = draw.moderate(f32, 1, 60, 5, 8), draw.moderate(f32, 17, 1, 1)
    w = draw.moderate(f32, 17, 60, 3, 3)
    yield sb.relu(sb.conv(x, w, stride=(1, 2), before=1, after=1) + bias)


@program("half depthwise conv")
def _(draw):
    x, w = draw.moderate(f16, 2, 6, 14, 22), draw.moderate(f16, 6, 1, 3, 3)
    yield sb.conv(x, w, before=1, dilation=(2, 1), groups=6)


@program("float conv_transpose")
def _(draw):
    x, w = draw.moderate(f32, 1, 12, 40), draw.moderate(f32, 12, 18, 5)
    yield sb.conv_transpose(x, w, stride=2, before=1)


@program("float causal attention")
def _(draw):
    q, k, v = (draw.moderate(f32, 2, length, 16) for length in (20, 37, 37))
    yield sb.attention(q, k, v, scale=0.03, causal=True)


@program("half attention over a cache")
def _(draw):
    q, k, v = (draw.moderate(f16, 2, *axes, 24) for axes in ((4, 3), (2, 600), (2, 600)))
    yield sb.attention(q, k, v, None, s32([70, 570]), scale=0.03, causal=True, window=530)


@program("frozen weights")
def _(draw):
    x, halves = draw.moderate(f32, 11, 530), draw.moderate(f16, 530, 70)
    octets, codes = draw.any(s8, 530, 70), draw.any(u8, 11, 530)
    image, filters = draw.moderate(f32, 1, 6, 9, 20), draw.moderate(f32, 20, 1, 3, 3)
    floats, sums = sb.gelu(sb.matmul(x, halves, f32) * 0.01), sb.matmul(codes, octets, s32)
    yield floats + floats[:1]
    yield sums + sums[:1]
    yield sb.conv(image.transpose(0, 3, 1, 2), filters, before=1, groups=20)


@program("fixed16 matmul")
def _(draw):
    a, b = draw.moderate(f32, 70, 600), draw.moderate(f32, 600, 75)
    long_rows = draw.moderate(f16, 9, 4200)
    yield sb.relu(sb.matmul(a, b, sb.fixed16))
    yield sb.matmul(a[:1], b, sb.fixed16)
    yield sb.matmul(long_rows, long_rows.T, f32, sb.fixed16)


@program("fixed16 matmul of edge cases")
def _(draw):
    yield sb.matmul(draw.any(f32, 40, 3), draw.any(f32, 3, 40), sb.fixed16)


@program("quantized matmul")
def _(draw):
    x = draw.moderate(f32, 70, 768)
    row = sb.rms_norm(x[:1], -1, 1e-5, x[1:2])
    yield sb.quantized_matmul(row, draw.quantized("Q4_K", 144 * 3, 40, 768))
    yield sb.quantized_matmul(x[:3], draw.quantized("Q6_K", 210 * 3, 40, 768))
    yield sb.quantized_matmul(x, draw.quantized("Q8_0", 34 * 24, 33, 768))


# Indexing and signals.


@program("uint8 take and borders")
def _(draw):
    image = draw.any(u8, 256)[draw.any(u8, 9, 21)]
    yield sb.take(sb.pad(image, 1, 2, 3, sb.border.reflect), sb.fmod(draw.any(s8, 12), 9), 0)


@program("uint8 bincount and cumsum")
def _(draw):
    yield sb.cumsum(sb.bincount(draw.any(u8), 256), 0)


@program("float cumsum")
def _(draw):
    yield sb.cumsum(draw.moderate(f32, 2, 150), 1)


@program("float top_k of edge cases")
def _(draw):
    return sb.top_k(draw.any(f32, 3, 40), 30, 1)


@program("float scatter that adds")
def _(draw):
    x, indices = draw.moderate(f32, 7), sb.fmod(draw.any(s8, 60), 7)
    yield sb.scatter(x, indices, draw.moderate(f32, 60), 0, sb.combine.add)


@program("float cubic resize")
def _(draw):
    yield sb.resize(draw.moderate(f32, 14, 9), size=(5, 13), mode="cubic", antialias="onnx")


@program("float rfft")
def _(draw):
    yield sb.rfft(draw.moderate(f32, 2, 96), 1)


@program("float random_normal")
def _(draw):
    yield sb.random_normal(202, 0x0123456789ABCDEF, 5)


@program("gradients of a decoder")
def _(draw):
    weights = draw.moderate(f32, 11, 16), draw.moderate(f32, 16, 16)
    tokens = draw.any(u8, 2, 270) % 11

    def loss(table, mixing):
        x = sb.layer_norm(table[tokens], -1, 1e-5)
        h = sb.gelu(sb.matmul(sb.attention(x, x, x, causal=True), mixing, sb.fixed16) / 16)
        likelihoods = sb.log_softmax(h @ table.T / 16, -1)
        return sb.take_along_axis(likelihoods, tokens[..., None], -1).mean()

    return sb.grad(loss, (0, 1))(*weights)


@program("gradients of convolutions")
def _(draw):
    def loss(x, w, depthwise):
        y = sb.conv(x, w, before=1, after=1)
        z = sb.batch_norm(
            y, y.mean((0, 2, 3), keepdims=True), y.var((0, 2, 3), keepdims=True), 1e-5
        )
        return sb.conv(
            sb.max_pool(sb.relu(z), axes=(2, 3), size=3, stride=2), depthwise, groups=6
        ).std()

    shapes = (3, 16, 15, 15), (6, 16, 3, 3), (6, 1, 3, 3)
    return sb.grad(loss, (0, 1, 2))(*[draw.moderate(f32, *shape) for shape in shapes])
