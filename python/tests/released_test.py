"""Programs and files of release 0.2.0, commit 6269e81. They are not changed to follow the package."""

import re
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
import samebits as sb
from digests_test import digest_of

FROZEN = "".join(
    p.read_text() for p in Path(__file__).parents[2].glob("test/release/*/digests.hpp")
)
MODEL = """<ir_version: 9, opset_import: ["": 19]>
    g (float[n, 3] pixels) => (float[n, 3] logits) <float[3] gain = {1, 2, 3}> {
        noise = RandomNormalLike<ATTRIBUTE>(pixels)
        more = RandomUniformLike(pixels)
        x = Sum(pixels, noise, more)
        logits = LayerNormalization(x, gain)
    }"""


def test_its_digests():
    digests = dict(re.findall(r'\{"([^"]+)", [^"]+, (0x[0-9a-f]{16})\}', FROZEN))
    assert len(digests) >= 64
    assert {name: digest_of(name, sb.cpu()) for name in digests} == digests


def test_its_first_example(on):
    x = on.upload(np.array([[1, 2, 3], [4, 6, 8]], np.float32))
    assert sb.digest(on.download(sb.softmax(x * 0.5, -1))) == 0x2B423C8359E492BE


def test_its_spellings_of_cpp(on):
    x = on.eval(sb.random_normal((1, 2, 6, 6), 7) * 50)
    results = [
        sb.cast(x, sb.nearest_even, dtype=np.uint8),
        sb.cast(x, np.uint8, "nearest_even"),
        sb.conv(x, sb.reshape(x, (4, 2, 3, 3)), stride=2),
        sb.pad(x, 3, 1, 2, "edge"),
        sb.sum(x, 1, keepdims=True) - x.mean(axis=1, keepdims=True),
        sb.concatenate([x, x.mT], axis=0).astype(sb.bfloat16),
        np.sum(x**2),
    ]
    assert sb.digest(np.uint64([sb.digest(np.asarray(y)) for y in results])) == 0x1D3DAEFF3547185F


def test_its_indexing(on):
    t = on.upload(np.arange(12, dtype=np.int32).reshape(3, 4))
    t[0, ::-1] = [4, 3, 2, 1]
    assert (t[[2, 0], 1:] // 2).tolist() == [[4, 5, 5], [1, 1, 2]]
    t[t > 9] = 0
    t[...] += 1
    t[0, 0][...] = 9
    assert (t.item(0, 0), t[2].tolist(), t[1, 1].shape) == (9, [9, 10, 1, 1], ())


def test_its_shared_memory():
    theirs = np.zeros(3, np.float32)
    ours = sb.view(theirs)
    ours[1] = 5
    np.from_dlpack(ours)[2] = 7
    assert theirs.tolist() == np.asarray(sb.from_dlpack(theirs)).tolist() == [0, 5, 7]


def test_its_configured_function(on):
    w = on.eval(sb.random_uniform((8, 8), 1))

    @sb.configure
    def layer(x, causal=False):
        y = sb.attention(x @ w, x, x, causal=causal)
        return y, y.max()

    x = on.eval(sb.random_normal((5, 8), 2))
    y, greatest = layer(x, causal=True)
    assert (sb.digest(np.asarray(y)), greatest.shape) == (0x1764469C97EF9431, ())
    w[...] = w * 2
    layer.run((y, greatest), x)
    assert sb.digest(np.asarray(y)) == 0x86CDBBA7AFF7C3F5
    halve = on.configure(lambda x: x / 2, sb.info((5, 8), np.float32))
    assert sb.digest(np.asarray(halve(x))) == 0xCE608910C49807BB


@pytest.mark.parametrize(
    ("attribute", "options", "digest"),
    [("seed = 2.0", {}, 0xD2AEF9D714DC923A), ("mean = 1.0", {"seed": 3}, 0xCD89D152A31F8FF1)],
)
def test_its_session(on, attribute, options, digest):
    model = onnx.parser.parse_model(MODEL.replace("ATTRIBUTE", attribute)).SerializeToString()
    session = sb.onnx.InferenceSession(model, providers=["CPUExecutionProvider"], backend=on)
    assert [(x.name, x.shape) for x in session.get_inputs()] == [("pixels", ["n", 3])]
    (logits,) = session.run(None, {"pixels": [[0.1, 0.2, 0.3]]}, **options)
    assert sb.digest(logits) == digest
