"""Quantized weights, as the `gguf` package and ONNX Runtime read them."""

import gguf
import numpy as np
import onnx
import onnxruntime
import pytest
import samebits as sb

TYPES = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K", "Q5_K", "Q6_K"]


def random_blocks(name, outputs, inputs):
    """Any bytes, but that no scale is an infinity or a NaN."""
    length, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name]]
    blocks = np.random.default_rng(1).integers(0, 256, (outputs, inputs // length, size), np.uint8)
    blocks[..., [209] if name == "Q6_K" else [1] if name.endswith("0") else [1, 3]] &= 0xBF
    return blocks.reshape(outputs, -1)


def by_the_manual(x, weights):
    """The product of x, rounded as docs/quantized.md says, in float64."""
    blocks = np.pad(x, [(0, 0), (0, -x.shape[1] % 32)]).reshape(len(x), -1, 32)
    greatest = abs(blocks).max(-1, keepdims=True)
    rounded = np.rint(blocks * (127 / greatest)).astype(float) * (greatest / 127)
    return rounded.reshape(len(x), -1)[:, : x.shape[1]] @ weights.T.astype(float)


def check(w, wanted):
    on = w._backend
    assert on.download(w.dequantize()).tobytes() == wanted.tobytes()
    assert np.array_equal(on.download(w.dequantize([[3], [-1]])), wanted[[[3], [-1]]])
    x = np.random.default_rng(2).standard_normal((3, w.shape[1]), np.float32)
    exact = by_the_manual(x, wanted)
    assert abs(on.download(sb.quantized_matmul(x, w)) - exact).max() < 1e-5 * abs(exact).max()


@pytest.mark.parametrize("name", TYPES)
def test_a_type_of_gguf(name):
    blocks = random_blocks(name, 70, 1280)
    w = sb.quantized_weights.from_gguf(sb.cpu(), name, blocks, (70, 1280))
    check(w, gguf.dequantize(blocks, gguf.GGMLQuantizationType[name]))


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("block_size", [16, 32, 128])
@pytest.mark.parametrize("bits", [4, 8])
def test_blocks_of_onnx(bits, block_size, has_zeros):
    random, (n, k) = np.random.default_rng(3), (37, 328)
    count = -(-k // block_size)
    inputs = {
        "levels": random.integers(0, 256, (n, count, block_size * bits // 8), np.uint8),
        "scales": random.uniform(0.5, 1, (n, count)).astype(np.float32),
    }
    if has_zeros:
        inputs["zeros"] = random.integers(0, 256, (n, -(-count * bits // 8)), np.uint8)
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 19, "com.microsoft": 1]>
        g (float[{k}, {k}] x) => (float[{k}, {n}] y) {{
          y = com.microsoft.MatMulNBits <K={k}, N={n}, bits={bits}, block_size={block_size}>
              (x, {", ".join(inputs)}) }}""")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, n) for n, x in inputs.items())
    session = onnxruntime.InferenceSession(model.SerializeToString())
    [wanted] = session.run(None, {"x": np.eye(k, dtype=np.float32)})
    sizes = {"bits": bits, "block_size": block_size}
    check(sb.quantized_weights.from_onnx(sb.cpu(), (n, k), *inputs.values(), **sizes), wanted.T)


def test_every_backend_has_the_same_bits_in_a_configured_function(on):
    blocks = random_blocks("Q4_K", 40, 256).tobytes()
    x = np.linspace(-1, 1, 512, dtype=np.float32).reshape(2, 256)
    w, judge = (
        sb.quantized_weights.from_gguf(b, "Q4_K", blocks, (40, 256)) for b in (on, sb.cpu())
    )
    got = sb.configure(lambda x: sb.quantized_matmul(x, w))(on.upload(x))
    assert sb.digest(on.download(got)) == sb.digest(sb.quantized_matmul(x, judge))


def test_a_gradient_goes_through_quantized_weights(on):
    blocks = random_blocks("Q4_K", 40, 256)
    w = sb.quantized_weights.from_gguf(on, "Q4_K", blocks, (40, 256))
    g = np.linspace(-1, 1, 240, dtype=np.float32).reshape(2, 3, 40)
    of_rows = sb.configure(sb.grad(sb.recompute(lambda x: (sb.quantized_matmul(x, w) * g).sum())))
    got = on.download(of_rows(on.upload(np.ones((2, 3, 256), np.float32))))
    exact = g.astype(np.float64) @ gguf.dequantize(blocks, gguf.GGMLQuantizationType.Q4_K)
    assert abs(got - exact).max() < 1e-5 * abs(exact).max()


def test_a_loss_over_a_quantized_vocabulary_goes_in_slices(device):
    words = 66_000
    blocks = random_blocks("Q8_0", words, 32)

    def gradient(on, rows, by_logits):
        w = sb.quantized_weights.from_gguf(on, "Q8_0", blocks, (words, 32))
        x = on.eval(sb.random_normal((rows, 32), 1))

        def loss(z):
            return sb.log_softmax(z, -1)[np.arange(rows), np.arange(rows)].mean()

        if by_logits:
            return sb.grad(loss)(sb.quantized_matmul(x, w)) @ w.dequantize()
        return sb.grad(lambda x: loss(sb.quantized_matmul(x, w)))(x)

    assert sb.digest(gradient(sb.cpu(), 1100, False)) == sb.digest(gradient(sb.cpu(), 1100, True))
    assert device.explain(gradient(device, 8192, False)).temporary_bytes < 8192 * words * 4 / 3


def test_what_does_not_fit_is_refused():
    load = sb.quantized_weights.from_gguf
    with pytest.raises(ValueError, match="'Q3_K' is none of Q4_0"):
        load(sb.cpu(), "Q3_K", bytes(18), (1, 32))
    with pytest.raises(TypeError, match="not float32"):
        load(sb.cpu(), "Q4_0", np.zeros(32, np.float32), (1, 32))
    with pytest.raises(sb.error, match="is for float16, bfloat16 and float32"):
        sb.quantized_matmul(np.zeros(32), load(sb.cpu(), "Q4_0", bytes(18), (1, 32)))
    with pytest.raises(TypeError, match="no quantized_weights"):
        sb.quantized_matmul(np.zeros(32, np.float32), np.zeros((1, 32)))
