"""Each option reaches its operator. These are the ones that the digests and NumPy leave out."""

import numpy as np
import onnx
import onnxruntime
import pytest
import samebits as sb
from bits import assert_close, assert_same, floats


def by_onnx_runtime(operator, *inputs, outputs=1, **attributes):
    given = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    names = [f"x{i}" if x is not None else "" for i, x in enumerate(inputs)]
    results = [f"y{i}" for i in range(outputs)]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(operator, names, results, **attributes)],
        operator,
        [],
        [onnx.ValueInfoProto(name=name) for name in results],
        [onnx.numpy_helper.from_array(x, name) for name, x in given.items()],
    )
    opset = onnx.helper.make_opsetid("", 19)
    model = onnx.helper.make_model(graph, opset_imports=[opset], ir_version=9)
    ys = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {})
    return ys if outputs > 1 else ys[0]


IMAGES = floats(2, 4, 9, 11)


def test_windows():
    geometry = {"axes": (2, 3), "size": (3, 2), "stride": (2, 1), "before": (1, 0), "after": (2, 1)}
    attributes = {"kernel_shape": (3, 2), "strides": (2, 1), "pads": (1, 0, 2, 1)}
    wanted = by_onnx_runtime("MaxPool", IMAGES, dilations=(1, 2), **attributes)
    assert_same(sb.max_pool(IMAGES, dilation=(1, 2), **geometry), wanted)
    wanted = by_onnx_runtime("AveragePool", IMAGES, count_include_pad=1, **attributes)
    assert_close(sb.avg_pool(IMAGES, count_padding=True, **geometry), wanted)
    wanted = by_onnx_runtime("LRN", IMAGES, size=3, alpha=1.5, beta=0.6, bias=2.0)
    assert_close(sb.lrn(IMAGES, size=3, alpha=0.5, beta=0.6, bias=2, scaled=False), wanted)


def test_convolutions():
    w = floats(4, 2, 3, 2)
    options = {"stride": (2, 3), "before": (1, 0), "after": (2, 1), "dilation": (1, 2), "groups": 2}
    attributes = {"strides": (2, 3), "pads": (1, 0, 2, 1), "dilations": (1, 2), "group": 2}
    assert_close(sb.conv(IMAGES, w, **options), by_onnx_runtime("Conv", IMAGES, w, **attributes))
    wanted = by_onnx_runtime("ConvTranspose", IMAGES, w, output_padding=(0, 2), **attributes)
    assert_close(sb.conv_transpose(IMAGES, w, output_padding=(0, 2), **options), wanted)
    x, taps = np.full((1, 1, 3), 200, np.uint8), np.full((1, 1, 2), -100, np.int8)
    assert sb.conv(x, taps, dtype=np.int32).tolist() == [[[-40000, -40000]]]


def test_norms_with_weights():
    x, gamma, beta = floats(3, 5), floats(5, seed=1), floats(5, seed=2)
    assert_same(sb.rms_norm(x, -1, 0.5, gamma, 2), sb.rms_norm(x, -1, 0.5) * gamma + 2)
    wanted = (x - beta) / np.sqrt(np.float32(3.5)) * gamma + np.float32(2)
    assert_same(sb.batch_norm(x, beta, 3, 0.5, gamma, 2), wanted)


def test_attention_with_a_mask():
    q, k, v, mask = floats(3, 8), floats(5, 8), floats(5, 2), floats(3, 5)
    e = np.exp(q @ k.T / np.sqrt(8) + mask)
    assert_close(sb.attention(q, k, v, mask), e @ v / e.sum(-1, keepdims=True))


def test_attention_with_groups_a_window_and_counts():
    q, k, v, counts = floats(2, 4, 1, 8), floats(2, 2, 9, 8), floats(2, 2, 9, 3), [4, 7]
    got = sb.attention(q, k, v, key_counts=np.array(counts), causal=True, window=3)
    for b, count in enumerate(counts):
        keys, values = (np.repeat(x[b, :, count - 3 : count], 2, 0) for x in (k, v))
        e = np.exp(q[b] @ keys.transpose(0, 2, 1) / np.sqrt(8))
        assert_close(got[b], e @ values / e.sum(-1, keepdims=True))
    assert sb.digest(sb.attention(q, k, v, window=None)) == sb.digest(sb.attention(q, k, v))
    with pytest.raises(sb.error, match="key_counts must be integers"):
        sb.attention(q, k, v, key_counts=np.array([True, False]))


RESIZINGS = [
    ({"scales": (0.6, 1.5), "coordinates": "asymmetric"}, {}),
    ({"size": (4, 20), "mode": "nearest", "nearest": "ceil"}, {"nearest_mode": "ceil"}),
    (
        {"size": (13, 7), "mode": "cubic", "cubic_coefficient": -0.5, "exclude_outside": True},
        {"cubic_coeff_a": -0.5, "exclude_outside": 1},
    ),
    (
        {"size": (18, 44), "keep_aspect_ratio": sb.aspect_ratio.not_larger},
        {"keep_aspect_ratio_policy": "not_larger"},
    ),
    (
        {"size": (5, 5), "coordinates": "tf_crop_and_resize", "roi": (0.25, 0.5, 1.5, 0.75)}
        | {"extrapolation_value": 9},
        {"extrapolation_value": 9.0},
    ),
]


@pytest.mark.parametrize(("options", "attributes"), RESIZINGS)
def test_resize(options, attributes):
    roi, scales, size = (
        np.array(options[name], dtype) if name in options else None
        for name, dtype in [("roi", "f4"), ("scales", "f4"), ("size", "i8")]
    )
    shared = {
        "axes": (2, 3),
        "mode": options.get("mode", "linear"),
        "coordinate_transformation_mode": options.get("coordinates", "half_pixel"),
    }
    wanted = by_onnx_runtime("Resize", IMAGES, roi, scales, size, **shared, **attributes)
    assert_close(sb.resize(IMAGES, axes=(2, 3), **options), wanted, 1e-4)


def test_sampling():
    grid = floats(2, 3, 5, 2)
    attributes = {"mode": "nearest", "padding_mode": "border", "align_corners": 1}
    ours = sb.grid_sample(IMAGES, grid, mode="nearest", padding="border", align_corners=True)
    assert_same(ours, by_onnx_runtime("GridSample", IMAGES, grid, **attributes))

    regions, images = np.float32([[1, 2, 15, 12], [0, 0, 7, 9]]), np.array([1, 0])
    shared = {"spatial_scale": 0.5, "sampling_ratio": 3}
    attributes = {"output_height": 2, "output_width": 3, **shared}
    wanted = by_onnx_runtime("RoiAlign", IMAGES, regions, images, mode="max", **attributes)
    assert_close(sb.roi_align(IMAGES, regions, images, size=(2, 3), maximum=True, **shared), wanted)


def test_non_max_suppression():
    boxes, scores = abs(floats(1, 40, 4)), floats(1, 1, 40)
    limits = np.int64([30]), np.float32([0.2]), np.float32([-0.5])
    wanted = by_onnx_runtime("NonMaxSuppression", boxes, scores, *limits, center_point_box=1)
    options = {"max_boxes": 30, "iou_threshold": 0.2, "score_threshold": -0.5, "centered": True}
    ours = sb.non_max_suppression(boxes, scores, **options)
    assert ours.shape == (1, 1, 30)
    assert_same(ours[ours >= 0], wanted[:, 2])


@pytest.mark.parametrize(
    ("name", "gates", "flags"),
    [("rnn", 1, {}), ("gru", 3, {"linear_before_reset": 1}), ("lstm", 4, {"input_forget": 1})],
)
def test_recurrent_layers(name, gates, flags):
    x, w, r = floats(5, 2, 4), floats(2, 3 * gates, 4), floats(2, 3 * gates, 3)
    more = {"bias": floats(2, 6 * gates), "lengths": np.int32([5, 3]), "initial_h": floats(2, 2, 3)}
    if name == "lstm":
        more |= {"initial_c": floats(2, 2, 3, seed=1), "peepholes": floats(2, 9)}
    functions = {"rnn": ["Relu"], "gru": ["Sigmoid", "Relu"], "lstm": ["Sigmoid", "Relu", "Tanh"]}
    names = 2 * functions[name]
    shared = {"direction": "bidirectional", "clip": 2.0, **flags}
    activations = [getattr(sb, f.lower()) for f in names]
    ours = getattr(sb, name)(x, w, r, activations=activations, **more, **shared)
    attributes = {"hidden_size": 3, "activations": names, "outputs": len(ours), **shared}
    wanted = by_onnx_runtime(name.upper(), x, w, r, *more.values(), **attributes)
    for y, z in zip(ours, wanted, strict=True):
        assert_close(y, z)
    flipped = getattr(sb, name)(x.swapaxes(0, 1), w[:1], r[:1], batch_first=True)[0]
    assert_same(flipped.transpose(1, 2, 0, 3), getattr(sb, name)(x, w[:1], r[:1])[0])


def test_fourier_transforms():
    def pairs(z):
        return np.stack([z.real, z.imag], -1)

    x = floats(3, 10, 2)
    z = x[..., 0] + 1j * x[..., 1]
    assert_close(sb.fft(x, 1), pairs(np.fft.fft(z)))
    assert_close(sb.ifft(x, 0), pairs(np.fft.ifft(z, axis=0)))
    assert_close(sb.irfft(x, 1, 15), np.fft.irfft(z, 15))


def test_scans_and_scatters():
    x = sb.view(np.array([1, 2, 3, 4]))
    assert sb.cumsum(x, 0, exclusive=True).tolist() == [0, 1, 3, 6]
    assert sb.cumprod(x, 0, reverse=True).tolist() == [24, 24, 12, 4]
    assert sb.scatter(x, [0, 0, -1], 5, 0, "multiply").tolist() == [25, 2, 3, 20]
    assert sb.max_unpool(x[:2], [3, 0], (2, 2)).tolist() == [[2, 0], [0, 1]]
    assert [y.tolist() for y in sb.split(x, 2)] == [[1, 2], [3, 4]]


def test_random_numbers():
    # Philox4x32-10 of zeros, as its authors publish it.
    assert sb.random_bits(4, 0).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    bits = np.asarray(sb.random_bits((2, 3), 2**64 - 1, 7))
    assert_same(sb.random_uniform((2, 3), 2**64 - 1, 7), (bits >> 8).astype("f4") * 2**-24)


def test_scalars_alone():
    assert_same(sb.exp(np.float32(0)), np.float32(1))
    assert_same(sb.where([True, False], np.float32(2), 0), np.float32([2, 0]))
    assert_same(sb.constant(np.int8(3), 2), np.int8([3, 3]))
    assert_same(sb.full(1, 1, np.float32) * 10**30, np.float32([1e30]))


def test_a_device_explains_and_verifies(device):
    y = sb.exp(device.upload(floats(100))) + 1
    plan = device.explain(y)
    assert (plan.kernel_count, plan.bytes_moved) == (1, 800)
    assert "kernel" in plan.source and plan.source in repr(plan)
    assert device.verify(y) and "agree in every bit" in device.verify(y).message


@pytest.mark.parametrize(
    "equation",
    ["ab,bc", "ab,cb->ca", "aa", "aab->ba", "...a,...a->...", "abc,cd,db->a", "a,b", "Ba,aA", ",a"],
)
def test_einsum_is_numpys(equation):
    random = np.random.default_rng(1)
    extents = dict(zip("abcdAB.", [2, 3, 4, 5, 6, 7, 2]))
    terms = equation.split("->")[0].split(",")
    xs = [random.integers(-9, 9, [extents[letter] for letter in term]) for term in terms]
    wanted = np.einsum(equation, *xs)
    assert np.array_equal(np.asarray(sb.einsum(equation, *xs)), wanted)
    assert isinstance(np.einsum(equation, *map(sb.view, xs)), sb.expr)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_searchsorted_is_numpys(side, dtype):
    edges = np.array([-np.inf, -1, -1, -0.0, 0.0, 2, np.inf, np.nan, np.nan], dtype)
    values = edges[::-1].reshape(3, 3)
    for v in values, 1.5:
        wanted = np.searchsorted(edges, v, side)
        assert np.array_equal(np.asarray(sb.searchsorted(edges, v, side)), wanted)
        assert np.array_equal(np.asarray(np.searchsorted(sb.view(edges), v, side=side)), wanted)


def test_rotary_embedding_is_a_complex_product():
    x, angles = np.arange(8.0).reshape(2, 4), np.array([[0.5, 1], [2, 3]])
    y = sb.rotary_embedding(x, np.cos(angles), np.sin(angles), interleaved=True)
    np.testing.assert_allclose(np.asarray(y), (x.view(complex) * np.exp(1j * angles)).view(float))
