"""Writes single nodes with seeded attributes, and ONNX Runtime's results, as ONNX's backend tests.

Usage: random_cases.py FOLDER [CASES_OF_EACH_KIND [SEED]]

ONNX's own tests try few combinations of attributes, and few opsets.
"""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

rng = np.random.default_rng()


@dataclass
class Case:
    operator: str
    opset: int
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: int = 1


def pick(*choices):
    return choices[rng.integers(len(choices))]


def number(low, high):
    return int(rng.integers(low, high + 1))


def numbers(count, low, high):
    return [number(low, high) for _ in range(count)]


def floats(*shape):
    """Eighths, so that sums are exact and ties are common."""
    return (rng.integers(-16, 17, shape) / 8).astype(np.float32)


def scales(*shape):
    return np.exp2(rng.integers(-3, 1, shape)).astype(np.float32)


def octets(dtype, *shape):
    """Half of the range, in which ONNX Runtime's pairs of products do not saturate."""
    low = -64 if dtype == np.int8 else 0
    return rng.integers(low, low + 128, shape).astype(dtype)


def ints(values):
    return np.array(values, np.int64)


def maybe(x):
    return pick(x, None)


def padding(rank, most):
    automatic = {"auto_pad": pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    return pick(automatic, {"pads": numbers(2 * rank, 0, most)})


def convolution():
    rank, groups = number(1, 3), number(1, 3)
    attributes = {"group": groups, "strides": numbers(rank, 1, 3), **padding(rank, 2)}
    if "pads" in attributes:
        attributes["dilations"] = numbers(rank, 1, 2)
    channels, filters, taps = number(1, 3), groups * number(1, 3), numbers(rank, 1, 3)
    return (2, groups * channels, *numbers(rank, 5, 8)), (filters, channels, *taps), attributes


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


KINDS = [conv, conv_transpose, conv_integer, linear_conv, matmul_integer, pool, resize, slicing]
KINDS += [pad, reduction, along_an_axis, named_slices, recurrent, einsum, image_operator]
KINDS += [integer_arithmetic, short_time_transform]


def model_of(case):
    """All but the first input are weights, or else none is."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(case.inputs)]
    given = {name: np.asarray(x) for name, x in zip(names, case.inputs) if name}
    fed = pick(given, {"x0": given["x0"]})
    results = [f"y{i}" for i in range(case.outputs)]
    while not names[-1]:
        names.pop()
    graph = helper.make_graph(
        [helper.make_node(case.operator, names, results, **case.attributes)],
        "case",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in fed.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in results],
        [numpy_helper.from_array(x, name) for name, x in given.items() if name not in fed],
    )
    opsets = [helper.make_opsetid("", case.opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), fed


def write(case, folder):
    """Returns whether ONNX Runtime took the case."""
    model, fed = model_of(case)
    try:
        results = onnxruntime.InferenceSession(model.SerializeToString()).run(None, fed)
    except Exception:  # Its exceptions have no common base but this one.
        return False
    (folder / "test_data_set_0").mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for kind, tensors in ("input", fed.values()), ("output", results):
        for i, x in enumerate(tensors):
            file = folder / "test_data_set_0" / f"{kind}_{i}.pb"
            onnx.save_tensor(numpy_helper.from_array(x), file)
    return True


def main(folder, count="40", seed="0"):
    global rng
    onnxruntime.set_default_logger_severity(4)
    for k, kind in enumerate(KINDS):
        rng = np.random.default_rng([int(seed), k])
        taken = sum(
            write(kind(), Path(folder, f"random_{kind.__name__}_{i}")) for i in range(int(count))
        )
        if 2 * taken < int(count):
            sys.exit(f"ONNX Runtime took only {taken} of the {count} cases of {kind.__name__}")


if __name__ == "__main__":
    main(*sys.argv[1:])
