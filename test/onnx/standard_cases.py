"""Seeded cases of ONNX's own operators."""

import numpy as np
from case_parts import (
    Case,
    convolution,
    floats,
    ints,
    maybe,
    number,
    numbers,
    octets,
    padding,
    pick,
    rng,
    scales,
)
from ml_dtypes import (
    float4_e2m1fn,
    float8_e4m3fn,
    float8_e4m3fnuz,
    float8_e5m2,
    float8_e5m2fnuz,
    int2,
    int4,
    uint2,
    uint4,
)
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

NARROW = [int4, uint4, int2, uint2, float4_e2m1fn]
NARROW += [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz]


def conv():
    x, w, attributes = convolution()
    return Case("Conv", pick(7, 11, 22), [floats(*x), floats(*w), maybe(floats(w[0]))], attributes)


def conv_transpose():
    x, w, attributes = convolution()
    attributes["strides"] = [min(pair) for pair in zip(attributes["strides"], w[2:])]
    if "pads" in attributes:
        attributes["output_padding"] = [number(0, s - 1) for s in attributes["strides"]]
    if attributes.get("auto_pad") == "VALID" and pick(True, False):
        del attributes["auto_pad"]
        whole = [(n - 1) * s + k for n, s, k in zip(x[2:], attributes["strides"], w[2:])]
        attributes["output_shape"] = [n - number(0, 3) for n in whole]
    inputs = [floats(x[0], w[0], *x[2:]), floats(*w), maybe(floats(x[1]))]
    return Case("ConvTranspose", pick(11, 22), inputs, attributes)


def conv_integer():
    x, w, attributes = convolution()
    u8 = np.uint8
    inputs = [octets(u8, *x), octets(u8, *w), maybe(octets(u8)), maybe(octets(u8))]
    return Case("ConvInteger", 10, inputs, attributes)


def linear_conv():
    x, w, attributes = convolution()
    a, b = pick((np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8))
    bias = rng.integers(-999, 999, w[0]).astype(np.int32)
    inputs = [octets(a, *x), scales(), octets(a), octets(b, *w), pick(scales(), scales(w[0]))]
    inputs += [octets(b), scales() * 256, octets(a), maybe(bias)]
    return Case("QLinearConv", 10, inputs, attributes)


def matmul_integer():
    m, k, n = numbers(3, 1, 20)
    b = pick(np.uint8, np.int8)
    inputs = [octets(np.uint8, *pick([m], [2, m]), k), octets(b, k, n), maybe(octets(np.uint8))]
    return Case("MatMulInteger", 10, [*inputs, maybe(pick(octets(b), octets(b, n)))])


def pool():
    rank, operator = number(1, 3), pick("MaxPool", "AveragePool", "LpPool")
    attributes = {"kernel_shape": numbers(rank, 2, 3), "strides": numbers(rank, 1, 2)}
    attributes |= padding(rank, 1)
    if "pads" in attributes:
        attributes |= {"ceil_mode": number(0, 1), "dilations": numbers(rank, 1, 2)}
    own = {"MaxPool": "storage_order", "AveragePool": "count_include_pad", "LpPool": "p"}[operator]
    attributes[own] = number(1, 3) if operator == "LpPool" else number(0, 1)
    outputs = number(1, 2) if operator == "MaxPool" else 1
    return Case(operator, 22, [floats(2, 2, *numbers(rank, 5, 9))], attributes, outputs)


def resize():
    x, factors = floats(1, 2, *numbers(2, 4, 8)), [pick(0.5, 1, 1.5, 2, 4) for _ in range(2)]
    given = np.array([1, 1, *factors], np.float32)
    if number(0, 3) == 0:
        operator, opset = pick(("Resize", 10), ("Upsample", 9))
        return Case(operator, opset, [x, given], {"mode": pick("nearest", "linear")})
    modes = "half_pixel pytorch_half_pixel asymmetric align_corners half_pixel_symmetric"
    attributes = {
        "mode": pick("nearest", "linear", "cubic"),
        "coordinate_transformation_mode": pick(*modes.split()),
        "nearest_mode": pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    }
    sizes = ints([1, 2, *(pick(1, 2, 4, 8, 16) for _ in range(2))])
    if attributes["mode"] == "nearest":  # Only sizes whose ties are exact in floats too.
        x = floats(1, 2, 4, 8)
        attributes["coordinate_transformation_mode"] = pick(*modes.split()[:3])
        return Case("Resize", pick(11, 13, 19), [x, floats(0), floats(0), sizes], attributes)
    return Case("Resize", 19, pick([x, None, given], [x, None, None, sizes]), attributes)


def slicing():
    count = number(1, 3)
    bounds = [ints([pick(number(-7, 7), -(2**63), 2**62) for _ in range(count)]) for _ in range(2)]
    axes = ints(rng.permutation(3)[:count] - pick(0, 3))
    steps = ints([pick(1, 2, -1, -3) for _ in range(count)])
    return Case("Slice", 13, [floats(4, 5, 6), *bounds, maybe(axes), maybe(steps)])


def pad():
    mode = pick("constant", "reflect", "edge", "wrap")
    widths = numbers(4, -1 if mode == "constant" else 0, 3)
    if mode != "wrap" and pick(True, False):
        return Case("Pad", 7, [floats(4, 5)], {"mode": mode, "pads": widths, "value": 1.5})
    return Case("Pad", 19, [floats(4, 5), ints(widths), maybe(floats())], {"mode": mode})


def reduction():
    operator = "Reduce" + pick(*"L1 L2 LogSumExp Max Mean Min Prod Sum SumSquare".split())
    x = floats(2, 3, 4)
    if operator[6:] in ("Max", "Mean", "Min", "Sum"):
        x = pick(x, (x * 8).astype(np.int32))
    axes = [int(axis) - pick(0, 3) for axis in rng.permutation(3)[: number(1, 3)]]
    attributes = {"keepdims": number(0, 1)}
    old = Case(operator, 11, [x], attributes | pick({"axes": axes}, {}))
    return pick(old, Case(operator, 18, [x, maybe(ints(axes))], attributes))


def along_an_axis():
    x, attributes = floats(3, 4, 5) * pick(1, -1), {"axis": number(-3, 2)}
    search = attributes | {"keepdims": number(0, 1), "select_last_index": number(0, 1)}
    return pick(
        Case(pick("Softmax", "LogSoftmax", "Hardmax"), pick(11, 13), [x], pick(attributes, {})),
        Case(pick("ArgMax", "ArgMin"), 13, [x], search),
        Case("TopK", 11, [x, ints([number(1, 3)])], attributes | {"largest": number(0, 1)}, 2),
        Case("Unique", 11, [np.sign(x) + 0], pick(attributes, {}) | {"sorted": number(0, 1)}, 4),
        Case("Compress", 11, [x, floats(3) > 0], pick(attributes, {})),
        Case("LpNormalization", 22, [x], attributes | {"p": number(1, 2)}),
        Case("Gather", 13, [x, ints(rng.integers(-3, 3, pick((), (1,), (2, 2))))], attributes),
        Case("GatherElements", 13, [x, ints(rng.integers(-3, 3, (2, 2, 2)))], attributes),
        Case("OneHot", 11, [ints(numbers(5, -6, 6)), ints(4), floats(2)], {"axis": number(-2, 1)}),
    )


def named_slices():
    x, depth, batch = floats(3, 4, 5, 3), number(1, 3), number(0, 1)
    indices = ints(rng.integers(-3, 3, (3, 2, depth)))
    updates = floats(3, 2, *x.shape[depth:])
    return pick(
        Case("GatherND", 13, [x, indices], {"batch_dims": batch}),
        Case("ScatterND", 18, [x, indices, updates], {"reduction": pick("add", "mul", "max")}),
    )


def recurrent():
    operator, gates = pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    way, steps = pick("forward", "reverse", "bidirectional"), pick(1, 7, 45)
    d = 2 if way == "bidirectional" else 1
    lengths = np.array(numbers(2, 1, steps), np.int32)
    inputs = [floats(steps, 2, 3), floats(d, gates * 4, 3) / 4, floats(d, gates * 4, 4) / 8]
    inputs += [maybe(floats(d, gates * 8)), maybe(lengths), maybe(floats(d, 2, 4))]
    attributes = {"direction": way, "hidden_size": 4}
    if operator == "GRU":
        attributes["linear_before_reset"] = number(0, 1)
    if operator == "LSTM":
        inputs += [maybe(floats(d, 2, 4)), maybe(floats(d, 12) / 4)]
        attributes |= pick({}, {"input_forget": 1}, {"clip": 0.75})
    if operator != "RNN" and pick(True, False):
        attributes["activations"] = ["HardSigmoid", "Softsign", "Tanh"][: gates - 1] * d
        attributes |= {"activation_alpha": [0.25] * d, "activation_beta": [0.5] * d}
    return Case(operator, pick(7, 14), inputs, attributes, 3 if operator == "LSTM" else 2)


def einsum():
    extents = dict(zip("abcdE", numbers(5, 1, 3)))
    terms = ["".join(rng.choice(list(extents), number(1, 3))) for _ in range(number(1, 3))]
    letters = sorted(set("".join(terms)))
    result = "".join(rng.permutation(letters)[: number(0, len(letters))])
    lead = pick("", "...")
    equation = ",".join(lead + term for term in terms) + pick("", f" -> {lead}{result}")
    inputs = [floats(*[2][: len(lead)], *(extents[x] for x in term)) for term in terms]
    return Case("Einsum", 12, inputs, {"equation": equation})


def image_operator():
    x, corners = floats(2, 4, 6, 8), np.abs(floats(3, 2))
    regions = np.hstack([[[0], [1], [1]], corners, corners + 4 * np.abs(floats(3, 2))])
    columns = [floats(1, 8, 20), ints([4, 5]), ints([2, 2])]
    return pick(
        Case("MaxRoiPool", 7, [x, regions.astype(np.float32)], {"pooled_shape": [2, 4]}),
        Case("GlobalLpPool", 7, [x], {"p": number(1, 3)}),
        Case("Col2Im", 18, columns, {"pads": [1, 0, 0, 1]}),
        Case("DepthToSpace", 13, [x], {"blocksize": 2, "mode": pick("DCR", "CRD")}),
        Case("Det", 11, [floats(2, 5, 5) + 8 * np.eye(5, dtype=np.float32)[rng.permutation(5)]]),
        Case(
            "AffineGrid", 20, [floats(2, 2, 3), ints([2, 1, 3, 5])], {"align_corners": pick(0, 1)}
        ),
    )


def integer_arithmetic():
    dtype = pick(np.int32, np.int64)
    a, b = (rng.integers(-9, 10, 12).astype(dtype) for _ in range(2))
    divisor = np.where(b == 0, 1, b)
    return pick(
        Case("Pow", 15, [a, pick(np.abs(b), np.abs(b).astype(np.float32))]),
        Case("Div", 14, [a, divisor]),
        Case("Mod", 13, [a, divisor], {"fmod": number(0, 1)}),
        Case("Range", 11, [a[0], b[0], divisor[1]]),
    )


def short_time_transform():
    length = pick(16, 20, 128)
    inputs = [floats(2, 200, 1), ints(number(5, 40)), maybe(floats(length)), ints(length)]
    return Case("STFT", 17, inputs, {"onesided": number(0, 1)})


def narrow_parameters(dtype):
    """The shape of a scale, a zero point for it, and their attributes, for (3, 7) elements."""
    shape, attributes = pick(((), {}), ((7,), {}), ((3, 2), {"block_size": 4}), ((3,), {"axis": 0}))
    zero = rng.integers(0, 2 if "int" in dtype.__name__ else 1, shape).astype(dtype)
    return scales(*shape), zero, attributes


def narrow_weights():
    dtype = pick(*NARROW)
    bits = 8 if "float8" in dtype.__name__ else 2 if "int2" in dtype.__name__ else 4
    codes = rng.integers(0, 2**bits, (3, 7)).astype(np.uint8).view(dtype)
    scale, zero, attributes = narrow_parameters(dtype)
    return Case("DequantizeLinear", 25, [codes, scale, maybe(zero)], attributes, by_reference=True)


def narrow_activations():
    dtype = pick(*NARROW)
    scale, zero, attributes = narrow_parameters(dtype)
    x = floats(3, 7) * np.exp2(rng.integers(-18, 18, (3, 7)) // pick(1, 6)).astype(np.float32)
    attributes["saturate"] = number(0, 1)
    inputs = [x * np.float32(1.0625), scale, zero]
    return Case("QuantizeLinear", 25, inputs, attributes, is_dequantized=True, by_reference=True)


def gguf_blocks():
    """Bytes below 0x50 keep all scales finite."""
    name = pick(
        *(x for x in GGUF_FORMATS if not x.startswith(("gguf:iq1", "gguf:iq2", "gguf:iq3")))
    )
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    codes = rng.integers(0, pick(0x50, 0x100), 4 * size).astype(np.uint8)
    attributes = {"format": name, "shape": [2, 2 * elements]}
    return Case("DequantizePacked", 29, [codes], attributes, by_reference=True)


def linear_attention():
    rule, tokens = pick("linear", "gated", "delta", "gated_delta"), pick(1, 3, 23)
    queries, values = pick((2, 0), (4, 0), (2, 4))
    heads = values or 2
    inputs = [
        floats(2, tokens, queries * 3),
        floats(2, tokens, 6) / 4,
        floats(2, tokens, heads * 5),
    ]
    decay = -abs(floats(2, tokens, heads * pick(1, 3))) if "gated" in rule else None
    beta = scales(2, tokens, pick(1, heads)) if "delta" in rule else None
    attributes = {
        "update_rule": rule,
        "q_num_heads": queries,
        "kv_num_heads": 2,
        "v_num_heads": values,
    }
    inputs += [maybe(floats(2, heads, 3, 5)), decay, beta]
    return Case("LinearAttention", 29, inputs, attributes, number(2, 3), by_reference=True)


def scatter_mean():
    dtype = pick(np.float32, np.int8, np.int64, np.uint64)
    limits = np.iinfo(np.int16 if dtype == np.float32 else dtype)
    x, updates = (
        rng.integers(limits.min, limits.max, shape, limits.dtype).astype(dtype)
        for shape in ((3, 4), (2, 6))
    )
    attributes = {"axis": 1, "reduction": "mean"}
    inputs = [x, rng.integers(-4, 4, (2, 6)), updates]
    return Case("ScatterElements", 29, inputs, attributes, by_reference=True)


KINDS = [conv, conv_transpose, conv_integer, linear_conv, matmul_integer, pool, resize, slicing]
KINDS += [pad, reduction, along_an_axis, named_slices, recurrent, einsum, image_operator]
KINDS += [integer_arithmetic, short_time_transform]
KINDS += [narrow_weights, narrow_activations, gguf_blocks, linear_attention, scatter_mean]
