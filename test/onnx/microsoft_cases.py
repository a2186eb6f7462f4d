"""Seeded cases of com.microsoft's operators.

The outputs of kinds named requantized_* may be a step apart, and those of rounded_* go through bytes.
"""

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
from ml_dtypes import float8_e4m3fn, int4, uint4


def node(operator, inputs, attributes=None, outputs=1, **more):
    return Case(f"com.microsoft.{operator}", 21, inputs, attributes or {}, outputs, **more)


def some(**attributes):
    """Each attribute or none."""
    return {name: x for name, x in attributes.items() if pick(True, False)}


def int32(x):
    return np.asarray(x, np.int32)


def gelus():
    x, bias = floats(2, 3, 8) * 2, floats(8)
    return pick(
        node("Gelu", [x]),
        node("BiasGelu", [x, bias]),
        node("FastGelu", [x, maybe(bias)]),
        node("QuickGelu", [x], some(alpha=pick(1.0, 0.5))),
    )


def fused_conv():
    x, w, attributes = convolution()
    name, parameters = pick(
        ("Relu", []),
        ("Tanh", []),
        ("Sigmoid", []),
        ("LeakyRelu", [0.25]),
        ("Clip", [-1.0, 2.0]),
        ("HardSigmoid", [0.25, 0.75]),
    )
    attributes |= {"activation": name} | ({"activation_params": parameters} if parameters else {})
    residual = None
    if pick(True, False):
        attributes |= {"strides": [1] * (len(x) - 2), "auto_pad": "SAME_UPPER"}
        attributes = {k: v for k, v in attributes.items() if k not in ("pads", "dilations")}
        residual = floats(x[0], w[0], *x[2:])
    return node("FusedConv", [floats(*x), floats(*w), maybe(floats(w[0])), residual], attributes)


def fused_gemm():
    activation = pick(
        *({"activation": name} for name in ("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign")),
        *(
            {"activation": name, "activation_alpha": 0.5}
            for name in ("LeakyRelu", "Elu", "ThresholdedRelu")
        ),
        {"activation": "HardSigmoid", "activation_alpha": 0.25, "activation_beta": 0.75},
        {"activation": "Selu", "activation_alpha": 0.5, "activation_gamma": 1.5},
    )
    attributes = activation | some(transA=1, transB=1, alpha=0.5, beta=2.0)
    return node("FusedGemm", [floats(4, 4), floats(4, 4), maybe(floats(4))], attributes)


def fused_matmul():
    attributes = some(transA=1, transB=1, alpha=0.5)
    if pick(True, False):
        return node("FusedMatMul", [floats(2, 3, 3), floats(3, 3)], attributes)
    attributes |= some(transBatchA=1, transBatchB=1)
    return node("FusedMatMul", [floats(3, 3, 3, 3), floats(3, 3, 3, 3)], attributes)


def skip_norm():
    inputs = [floats(2, 3, 8), floats(*pick((2, 3), (1, 3), (3,)), 8), floats(8), maybe(floats(8))]
    if pick(True, False):
        operator, inputs = "SkipLayerNormalization", [*inputs, maybe(floats(8))]
    else:
        operator = "SkipSimplifiedLayerNormalization"
    return node(operator, inputs, some(epsilon=0.25), pick(1, 4))


def simplified_norm():
    axis = pick(-1, 1)
    inputs = [floats(2, 3, 8), floats(*(2, 3, 8)[axis:])]
    return Case(
        "SimplifiedLayerNormalization",
        21,
        inputs,
        {"axis": axis} | some(epsilon=0.25),
        number(1, 2),
    )


def embedding():
    def ids(count):
        return int32(rng.integers(0, count, (2, 5)))

    segments, mask = maybe(ids(2)), maybe(int32(np.arange(5) < [[3], [5]]))
    shapes = [(9, 8), (7, 8), None if segments is None else (2, 8), (8,), (8,)]

    def each(make):
        return [shape and make(shape) for shape in shapes]

    if pick(True, False):
        inputs = [ids(9), segments, *each(lambda shape: floats(*shape)), mask, maybe(ids(7))]
        return node("EmbedLayerNormalization", inputs, some(epsilon=0.25), number(2, 3))
    inputs = [ids(9), segments, *each(lambda shape: octets(np.uint8, *shape)), mask]
    inputs += each(lambda _: scales() / 8) + each(lambda _: octets(np.uint8))
    return node("QEmbedLayerNormalization", inputs, some(epsilon=0.25), 2)


def key_mask(queries, keys):
    seen = rng.integers(0, 2, (2, queries, keys)) | (np.arange(keys) == 0)
    return pick(None, int32(seen), int32(seen[:, 0]), int32(numbers(2, 1, keys)))


def attention():
    past, attributes = (
        pick(0, 3),
        {"num_heads": 2} | some(scale=0.25, unidirectional=1, mask_filter_value=-3.0),
    )
    cache = floats(2, 2, 2, past, 4) if past else None
    mask = key_mask(5, 5 + past)
    if "unidirectional" not in attributes:
        mask = pick(mask, int32([5, 4, 1, 0]))
    if pick(True, False):
        dtype, columns = pick(np.uint8, np.int8), pick((), (24,))
        inputs = [
            octets(np.uint8, 2, 5, 6),
            octets(dtype, 6, 24),
            floats(24),
            scales() / 64,
            scales(*columns) / 32,
            mask,
        ]
        inputs += [maybe(octets(np.uint8)), maybe(octets(dtype, *columns)), cache]
        return node("QAttention", inputs, attributes, 2 if past else 1)
    width = 24 if past else pick(24, 22)
    if width == 22:
        attributes["qkv_hidden_sizes"] = [8, 8, 6]
    bias = None if past else maybe(floats(number(1, 2), number(1, 2), 5, 5))
    inputs = [floats(2, 5, 6), floats(6, width) / 2, floats(width), mask, cache, bias]
    return node("Attention", inputs, attributes, 2 if past else 1)


def multi_head_attention():
    queries, keys, past = pick((5, 5, 0), (1, 1, 3), (4, 4, 2), (3, 6, 0))
    attributes = {"num_heads": 2} | some(scale=0.25, mask_filter_value=-3.0)
    attributes |= some(unidirectional=1) if queries == keys else {}
    inputs = [floats(2, queries, 8), floats(2, keys, 8), floats(2, keys, 8), maybe(floats(24))]
    if queries != keys and pick(True, False):
        inputs[1:] = floats(2, 2, keys, 4), floats(2, 2, keys, 4), None
    inputs += [key_mask(queries, keys + past), maybe(floats(number(1, 2), 2, queries, keys + past))]
    inputs += [floats(2, 2, past, 4), floats(2, 2, past, 4)] if past else []
    return node("MultiHeadAttention", inputs, attributes, 3 if past else 1)


def rotary():
    width, attributes = pick(
        (8, {}), (8, {"num_heads": 2}), (4, {"num_heads": 2, "rotary_embedding_dim": 4})
    )
    inputs = [
        pick(floats(2, 3, 16), floats(2, 2, 3, 8)),
        pick(ints([2]), rng.integers(0, 9, (2, 3))),
    ]
    inputs += [floats(9, width // 2), floats(9, width // 2)]
    return node("RotaryEmbedding", inputs, attributes | some(interleaved=1))


def group_query_attention():
    """A prompt, a token of sequences that differ in length, or a later chunk."""
    tokens, before = pick((5, [0, 0]), (1, numbers(2, 1, 9)), (1, [6]), (3, numbers(1, 1, 9)))
    batch, total = len(before), max(before) + tokens
    attributes = {"num_heads": 4, "kv_num_heads": 2} | some(
        scale=0.5, softcap=2.0, local_window_size=3
    )
    held = pick(max(before), 14)
    slides = "local_window_size" in attributes and pick(True, False)
    if slides:
        held, attributes["sliding_window_cache"] = number(3, 5), 1
    rows = np.arange(held)[:, None] < np.reshape(before, (-1, 1, 1, 1))
    q, k, v = (floats(batch, tokens, heads * 16) / 2 for heads in (4, 2, 2))
    inputs = pick([q, k, v], [np.concatenate([q, k, v], 2), None, None])
    inputs += [floats(batch, 2, held, 16) * rows for _ in "kv"]
    inputs += [int32(before) + tokens - 1, int32(total), None, None, None]
    if pick(True, False):
        attributes |= {"do_rotary": 1} | some(rotary_interleaved=1)
        positions = number(0, 2) + np.reshape(before, (-1, 1)) + np.arange(tokens)
        inputs[-3:] = floats(16, 8) / 2, floats(16, 8) / 2, maybe(positions)
    inputs += [
        maybe(floats(pick(1, batch), pick(1, 4), tokens, total)),
        pick(None, None, floats(4)),
    ]
    attributes |= pick({}, {}, {}, {"smooth_softmax": 1}, {"causal": 0})
    is_unspecified = slides and (held > 3 or min(before) + tokens < 3)
    return node("GroupQueryAttention", inputs, attributes, 3, compared=1 if is_unspecified else 3)


def quantized(dtype, *shape):
    return [octets(dtype, *shape), scales() / 16, octets(dtype)]


def requantized_elements():
    dtype = pick(np.uint8, np.int8)
    x, y, result = (
        quantized(dtype, 2, 3, 4),
        quantized(dtype, *pick((2, 3, 4), (4,), ())),
        quantized(dtype)[1:],
    )
    shares = [np.float32(1 / 256), np.array(np.iinfo(dtype).min, dtype)]
    return pick(
        node("QLinearAdd", x + y + result),
        node("QLinearMul", x + y + result),
        node("QLinearSigmoid", x + shares),
        node("QLinearLeakyRelu", x + result, some(alpha=0.25)),
        node("QLinearSoftmax", x + shares, {"axis": pick(-1, 1), "opset": pick(12, 13)}),
        node("QLinearConcat", result + x + quantized(dtype, 2, 1, 4), {"axis": 1}),
        node("QLinearWhere", [floats(2, 3, 4) > 0, *x, *y, *result]),
    )


def requantized_pool():
    dtype = pick(np.uint8, np.int8)
    inputs = quantized(dtype, 2, 6, 7, 6) + quantized(dtype)[1:]
    window = {"kernel_shape": numbers(2, 2, 3), "strides": numbers(2, 1, 2), **padding(2, 1)}
    return pick(
        node("QLinearAveragePool", inputs, window | some(channels_last=1, count_include_pad=1)),
        node("QLinearGlobalAveragePool", inputs, some(channels_last=1)),
        node("NhwcMaxPool", inputs[:1], window),
    )


def requantized_product():
    dtype = pick(np.uint8, np.int8)
    result = [scales() * 2, octets(np.uint8)]
    if pick(True, False):
        x, w, attributes = convolution()
        inputs = quantized(np.uint8, x[0], *x[2:], x[1]) + quantized(dtype, *w) + result
        return node("QLinearConv", inputs, attributes | {"channels_last": 1})
    columns = pick((), (5,))
    inputs = [
        *quantized(np.uint8, 5, 5),
        octets(dtype, 5, 5),
        scales(*columns) / 16,
        octets(dtype, *columns),
    ]
    inputs += [maybe(int32(numbers(5, -999, 999))), *pick(result, [])]
    return node("QGemm", inputs, some(transA=1, transB=1, alpha=0.5))


def integer_matmul():
    dtype, columns = pick(np.uint8, np.int8), pick((), (5,))
    a, scale, zero = quantized(np.uint8, 2, 3, 7)
    b, of_b, zero_of_b = octets(dtype, 7, 5), scales(*columns) / 16, maybe(octets(dtype, *columns))
    if pick(True, False):
        return node(
            "MatMulIntegerToFloat", [a, b, scale, of_b, maybe(zero), zero_of_b, maybe(floats(5))]
        )
    x = rng.uniform(-1, 2, a.shape).astype(np.float32)
    return node("DynamicQuantizeMatMul", [x, b, of_b, zero_of_b, maybe(floats(5))])


def rounded_lstm():
    way, steps = pick("forward", "reverse", "bidirectional"), pick(1, 7, 45)
    d, dtype = 2 if way == "bidirectional" else 1, pick(np.uint8, np.int8)
    inputs = [
        rng.uniform(-1, 2, (steps, 2, 3)).astype(np.float32),
        octets(dtype, d, 3, 16),
        octets(dtype, d, 4, 16),
    ]
    inputs += [
        maybe(floats(d, 32)),
        None,
        maybe(floats(d, 2, 4) / 2),
        maybe(floats(d, 2, 4)),
        maybe(floats(d, 12) / 4),
    ]
    shape = pick((d,), (d, 16))
    for _ in "wr":
        inputs += [scales(*shape) / 128, np.full(shape, 0 if dtype == np.int8 else 64, dtype)]
    return node("DynamicQuantizeLSTM", inputs, {"direction": way, "hidden_size": 4}, 3)


def block_matmul(level=0):
    bits, size, terms = pick(2, 4, 4, 8), pick(16, 32, 64), pick(40, 64, 200)
    blocks = -(-terms // size)
    levels = rng.integers(0, 256, (5, blocks, size * bits // 8), np.uint8)
    packed = rng.integers(0, 256, (5, -(-blocks * bits // 8)), np.uint8)
    zero_points = pick(None, packed, floats(5, blocks) if bits == 4 else None)
    # With an order, ONNX Runtime ignores packed zero points that are not initializers.
    has_order = bits == 4 and terms == 64 and zero_points is not packed
    order = maybe(int32(rng.permutation(terms) // size)) if has_order else None
    inputs = [
        floats(2, 3, terms) / 4,
        levels,
        scales(5, blocks) / 2**bits / 4,
        zero_points,
        order,
        maybe(floats(5)),
    ]
    attributes = {"K": terms, "N": 5, "bits": bits, "block_size": size, "accuracy_level": level}
    return node("MatMulNBits", inputs, attributes)


def rounded_block_matmul():
    return block_matmul(4)


def bitsandbytes_matmul():
    inputs = [floats(2, 24), rng.integers(0, 256, 60, np.uint8), scales(8)]
    return node(
        "MatMulBnb4", inputs, {"K": 24, "N": 5, "block_size": 16, "quant_type": number(0, 1)}
    )


def gather_blocks():
    indices = rng.integers(-5, 5, pick((2, 3), (4,)))
    if pick(True, False):
        bits = pick(2, 4, 8)
        zero_points = rng.integers(0, 256, (5, -(-3 * bits // 8)), np.uint8)
        inputs = [
            rng.integers(0, 256, (5, 6 * bits), np.uint8),
            indices,
            scales(5, 3),
            maybe(zero_points),
        ]
        return node("GatherBlockQuantized", inputs, {"bits": bits, "block_size": 16})
    dtype, blocked = pick(int4, uint4, float8_e4m3fn), number(0, 1)
    of_scales = (2, 40) if blocked == 0 else (20, 3)
    zero_points = (
        None if dtype == float8_e4m3fn else maybe(rng.integers(0, 8, of_scales).astype(dtype))
    )
    inputs = [rng.integers(0, 8, (20, 40)).astype(dtype), indices, scales(*of_scales), zero_points]
    attributes = {"block_size": 16, "gather_axis": number(0, 1), "quantize_axis": blocked}
    return node("GatherBlockQuantized", inputs, attributes)


def hybrid_layers():
    x, gain = floats(2, 5, 8), floats(4)
    state = maybe(floats(2, 5, 2))
    return pick(
        node(
            "CausalConvWithState",
            [x, floats(5, 1, 3), maybe(floats(5)), state],
            some(activation=pick("silu", "none")),
            2,
        ),
        node("GatedAdd", [x, floats(2, 5, 8), floats(2, 5, 1)]),
        node("GatedRMSNorm", [x, gain, floats(2, 5, 8)], some(epsilon=0.5, activation="sigmoid")),
        node("LinearAttentionGate", [x, floats(8), floats(8), floats(2, 5, 8)], outputs=2),
    )


def state_attention():
    of_queries, of_keys, heads = pick((2, 2, 2), (4, 2, 2), (2, 2, 4), (4, 2, 4))
    tokens, rule = number(1, 7), pick("linear", "gated", "delta", "gated_delta")
    q, k, v = (floats(2, tokens, n) / 4 for n in (of_queries * 4, of_keys * 4, heads * 3))
    decay = -abs(floats(2, tokens, heads * pick(1, 4))) if "gated" in rule else None
    beta = abs(floats(2, tokens, pick(1, heads))) / 2 if "delta" in rule else None
    attributes = {"q_num_heads": of_queries, "kv_num_heads": heads, "update_rule": rule}
    inputs = [q, k, v, maybe(floats(2, heads, 4, 3)), decay, beta]
    return node("LinearAttention", inputs, attributes | some(scale=0.25), 2)


def rotary_in_sections():
    x, attributes = pick((floats(2, 3, 5, 16), {}), (floats(2, 5, 48), {"num_heads": 3}))
    sections = pick([4, 2, 2], [2, 3, 3], [8, 0, 0], [2, 1, 1])
    count = sum(sections)
    if count < 8:
        attributes |= {"rotary_embedding_dim": 2 * count, "num_heads": 3}
    attributes |= {"mrope_section": sections} | some(mrope_layout=1, interleaved=1)
    inputs = [x, rng.integers(0, 9, (3, 2, 5)), floats(9, count), floats(9, count)]
    return node("MRotaryEmbedding", inputs, attributes)


def mixture(tokens):
    """The input, the logits, the attributes, and the rows of the first layer."""
    activation = pick("swiglu", "swiglu", "relu", "gelu", "silu", "identity")
    attributes = {"activation_type": activation, "k": number(1, 3)}
    attributes |= some(normalize_routing_weights=1)
    if activation.endswith("glu"):
        attributes |= {"swiglu_fusion": 1}
        attributes |= some(activation_alpha=1.5, activation_beta=1.0, swiglu_limit=2.0)
    x = pick(floats(tokens, 32), floats(1, tokens, 32)) / 4
    logits = rng.normal(size=(tokens, 5)).astype(np.float32)
    return x, logits, attributes, 128 if activation.endswith("glu") else 64


def experts():
    x, logits, attributes, rows = mixture(number(1, 9))
    first = [floats(5, rows, 32), maybe(floats(5, rows))]
    return node("MoE", [x, logits, *first, floats(5, 32, 64) / 8, maybe(floats(5, 32))], attributes)


def quantized_experts():
    x, logits, attributes, rows = mixture(number(1, 9))
    # ONNX Runtime always normalizes these, and with blocks of 8 bits it rounds the activations.
    attributes |= {"normalize_routing_weights": 1}
    (bits, size), has_zeros = pick((4, 0), (4, 16), (4, 32), (2, 16), (8, 0)), pick(True, False)
    layers, zero_points = [], []
    for outputs, terms in (rows, 32), (32, 64):
        blocks = (5, outputs, terms // size) if size else (5, outputs)
        levels = rng.integers(0, 256, (5, outputs, terms * bits // 8), np.uint8)
        layers += [levels, scales(*blocks) / 2**bits, maybe(floats(5, outputs))]
        packed = (*blocks[:-1], -(-blocks[-1] * bits // 8))
        zero_points.append(rng.integers(0, 256, packed, np.uint8) if has_zeros else None)
    attributes |= {"expert_weight_bits": bits} | ({"block_size": size} if size else {})
    return node("QMoE", [x, logits, *layers, None, None, None, *zero_points], attributes)


KINDS = [gelus, fused_conv, fused_gemm, fused_matmul, skip_norm, simplified_norm, embedding]
KINDS += [attention, multi_head_attention, rotary, group_query_attention]
KINDS += [requantized_elements, requantized_pool, requantized_product, integer_matmul, rounded_lstm]
KINDS += [block_matmul, rounded_block_matmul, bitsandbytes_matmul, gather_blocks]
KINDS += [hybrid_layers, state_attention, rotary_in_sections, experts, quantized_experts]
