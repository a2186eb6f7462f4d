"""Products in fixed16, beside the formula in NumPy."""

import numpy as np
import pytest
import samebits as sb
from bits import assert_same, floats
from onnx import numpy_helper, parser


def rounded(run):
    greatest = np.abs(run).max(1, keepdims=True)
    return np.rint(run / greatest * np.float32(32512)).astype(np.int64), greatest / np.float32(2032)


def formula(a, b):
    """A long double holds each fused product exactly, and its sum with the last few bits to spare."""
    s = np.zeros((len(a), b.shape[1]), np.float32)
    for k in range(0, len(b), 512):
        (p, of_a), (q, of_b) = rounded(a[:, k : k + 512]), rounded(b[k : k + 512].T)
        low_p, low_q = (x.astype(np.int8).astype(np.int64) for x in (p, q))
        total = ((p @ q.T - low_p @ low_q.T) // 256).astype(np.float32)
        s = (total.astype(np.longdouble) * (of_a * of_b.T) + s).astype(np.float32)
    return s


A, B = floats(9, 600), floats(600, 11, seed=1)


def test_each_spelling_gives_the_formula(on):
    a, b = on.upload(A), on.upload(B)
    for y in (
        sb.matmul(a, b, sb.fixed16),
        sb.matmul(a, b, precision="fixed16"),
        sb.matmul(a, b, np.float32, sb.fixed16),
    ):
        assert_same(on.download(on.eval(y)), formula(A, B))
    assert not np.array_equal(on.download(on.eval(sb.matmul(a, b))), formula(A, B))


def test_frozen_weights_give_the_same(on):
    w = on.freeze(B)
    layer = on.configure(lambda x: sb.matmul(x, w, sb.fixed16))
    assert_same(on.download(layer(on.upload(A))), formula(A, B))


def test_sessions_take_the_precision(on):
    model = parser.parse_model(
        '<ir_version: 9, opset_import: ["": 19]> g (float[9, 600] x) => (float[9, 11] y)'
        "{ y = MatMul(x, w) }"
    )
    model.graph.initializer.append(numpy_helper.from_array(B, "w"))
    file, feed = model.SerializeToString(), {"x": A}
    own = sb.onnx.session(on, file, precision="fixed16")
    assert_same(on.download(own.run(feed)["y"]), formula(A, B))
    chosen = sb.onnx.InferenceSession(file, backend=on, precision=sb.fixed16)
    assert_same(chosen.run(None, feed)[0], formula(A, B))
    usual = sb.onnx.InferenceSession(file, backend=on)
    assert_same(usual.run(None, feed)[0], np.asarray(sb.matmul(A, B)))


def test_what_is_not_for_fixed16_is_refused():
    with pytest.raises(sb.error, match="fixed16 is for float16, bfloat16 and float32"):
        sb.matmul(A.astype(np.float64), B.astype(np.float64), sb.fixed16)
    with pytest.raises(ValueError, match="none of full, fixed16"):
        sb.matmul(A, B, precision="tf32")
    with pytest.raises(ValueError, match="none of plain, dot_products, mma, wgmma"):
        sb.opencl(multipliers="tensor_cores")


def test_a_device_takes_plainer_multipliers():
    on = sb.opencl(multipliers="plain", gpu_style=True)
    y = sb.matmul(on.upload(A), on.upload(B), sb.fixed16)
    assert "sb_add_tile(" in on.explain(y).source
    assert_same(on.download(on.eval(y)), formula(A, B))
