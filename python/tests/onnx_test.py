"""InferenceSession beside ONNX Runtime's, and under ONNX's own tests."""

import collections
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import samebits as sb
from bits import assert_same

TEXT = """
<ir_version: 9, opset_import: ["": 19], producer_name: "maker", domain: "org.example",
 model_version: 7, doc_string: "About the model",
 metadata_props: ["rate": "22 kHz", "naïve": "é"]>
sums (float[batch, 2] x, int64 n, float16[?] h, float[2] w) =>
     (float[batch, 2] y, int64 twice, float16[?] same) <float[2] w = {10, 20}> {
    y = Add(x, w)
    twice = Add(n, n)
    same = Identity(h)
}
"""
FEED = {"x": np.float32([[1, 2], [3, 4]]), "n": np.array(5), "h": np.float16([0.5])}


@pytest.fixture
def path(tmp_path):
    model = onnx.parser.parse_model(TEXT)
    model.graph.doc_string = "About the graph"
    onnx.save(model, tmp_path / "a modèl.onnx")
    return tmp_path / "a modèl.onnx"


def test_it_describes_a_model_as_onnx_runtime_does(path):
    ours, theirs = sb.onnx.InferenceSession(path), onnxruntime.InferenceSession(path)
    for method in "get_inputs", "get_outputs", "get_overridable_initializers":
        a, b = ([(x.name, x.type, x.shape) for x in getattr(s, method)()] for s in (ours, theirs))
        assert a == b
    for field, value in vars(ours.get_modelmeta()).items():
        assert value and value == getattr(theirs.get_modelmeta(), field)
    assert "CPUExecutionProvider" in ours.get_providers()


CALLS = [
    (None, FEED),
    ([], FEED),
    (["same", "y"], FEED),
    (("twice",), {**FEED, "n": np.array([5])}),
    (None, {**FEED, "x": [[1, 2.5]], "w": np.float32([5, 5])}),
    (None, {**FEED, "x": np.asfortranarray(FEED["x"]), "h": np.float16([])}),
]


@pytest.mark.parametrize(("names", "feed"), CALLS)
def test_it_runs_as_onnx_runtime_does(on, path, names, feed):
    ours = sb.onnx.InferenceSession(path, backend=on).run(names, feed)
    theirs = onnxruntime.InferenceSession(path).run(names, feed)
    assert type(ours) is list
    for y, wanted in zip(ours, theirs, strict=True):
        assert type(y) is np.ndarray and y.flags.writeable and y.flags.c_contiguous
        assert not any(np.shares_memory(y, x) for x in feed.values())
        assert_same(y, wanted.reshape(()) if names == ("twice",) else wanted)


@pytest.mark.parametrize("library", [onnxruntime, sb.onnx])
@pytest.mark.parametrize("source", [str, Path, Path.read_bytes])
def test_it_takes_what_onnx_runtime_takes(path, source, library):
    options = library.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = library.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    net = sb.onnx.InferenceSession(source(path), options, providers, [{"device_id": 0}, {}])
    y, *_ = net.run(output_names=None, input_feed=FEED, run_options=library.RunOptions())
    assert y.tolist() == [[11, 22], [13, 24]]


def test_inputs_as_users_hold_them(on, path):
    net = sb.onnx.InferenceSession(path, backend=on)
    x = FEED["x"]
    for held in x.astype(">f4"), np.broadcast_to(x, x.shape), on.upload(x), on.upload(x - 1) + 1:
        y, twice = net.run(["y", "twice"], {**FEED, "x": held, "n": np.int64(5)})
        assert (y.tolist(), twice) == ([[11, 22], [13, 24]], 10)


@pytest.mark.parametrize(
    ("names", "change", "words"),
    [
        (["z"], {}, 'no output "z"; it gives "y", "twice", "same"'),
        ("y", {}, "are a list"),
        (None, {"typo": [1]}, 'no input "typo"; it takes "x", "n", "h"'),
        (None, {"x": np.ones((1, 2))}, 'input "x" has dtype double, but the model takes float'),
        (None, {"x": [1, 2]}, 'input "x" has shape (2), but the model takes (batch, 2)'),
        (None, {"x": [[1, 2], [3]]}, 'input "x" is not float'),
        (None, {"x": np.array(["a"])}, 'input "x": <U1 is none of'),
        (None, {"x": None}, 'input "x" is missing'),
    ],
)
def test_a_bad_call_names_its_cause(path, names, change, words):
    with pytest.raises(sb.error) as raised:
        sb.onnx.InferenceSession(path).run(names, FEED | change)
    assert words in str(raised.value)


def test_a_bad_file_names_its_cause(path):
    for source in path.with_name("none.onnx"), path.parent, path.read_bytes()[:100], b"", "\udcff":
        with pytest.raises(sb.error, match="onnx: "):
            sb.onnx.InferenceSession(source)
    with pytest.raises(TypeError):
        sb.onnx.InferenceSession(onnx.load(path))


def test_external_data_is_found_from_any_directory(path, monkeypatch):
    model = onnx.load(path)
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.float32([1, 1]), "w"))
    onnx.save(model, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    monkeypatch.chdir("/")
    assert sb.onnx.InferenceSession(path).run(None, FEED)[0].tolist() == [[2, 3], [4, 5]]
    net = sb.onnx.session.from_bytes(sb.cpu(), path.read_bytes(), path.parent)
    assert net.run(FEED)["y"].tolist() == [[2, 3], [4, 5]]


def test_threads_share_a_session(on, path):
    net = sb.onnx.InferenceSession(path, backend=on)
    with ThreadPoolExecutor(4) as pool:
        twice = pool.map(lambda n: net.run(["twice"], {**FEED, "n": n})[0], range(100))
        assert list(twice) == list(range(0, 200, 2))


def test_cpps_session_leaves_its_results_on_the_backend(device, path):
    net = sb.onnx.session(device, path)
    assert net.info == sb.onnx.inspect(path) and net.info.operators == {"Add": 2, "Identity": 1}
    y = net.run(FEED)["y"]
    plans = net.plans_made()
    assert y.on_device and net.run(FEED | {"x": y})["y"].tolist() == [[21, 42], [23, 44]]
    assert net.plans_made() == plans > 0
    assert net.verify(sb.onnx.session(sb.oracle(), path), FEED)
    assert any("Add" in node for line in net.profile(FEED) for node in line.nodes)


def test_sequences_are_lists_and_empty_optionals_are_none():
    text = """<ir_version: 9, opset_import: ["": 19]>
    g (seq(float[?]) items, optional(float[1]) maybe) => (seq(float[?]) a, optional(float[1]) b) {
        a = Identity(items)
        b = Identity(maybe)
    }"""
    model = onnx.parser.parse_model(text).SerializeToString()
    ours, theirs = sb.onnx.InferenceSession(model), onnxruntime.InferenceSession(model)
    assert [x.type for x in ours.get_inputs()] == [x.type for x in theirs.get_inputs()]
    items = [np.float32([1, 2]), np.float32([3])]
    for maybe in None, np.float32([4]):
        feed = {"items": items, "maybe": maybe}
        np.testing.assert_equal(ours.run(None, feed), theirs.run(None, feed))


def test_the_count_of_onnxs_own_cases():
    """docs/onnx-conformance.md says why the others do not pass."""
    if onnx.__version__ != "1.24.0":
        pytest.skip(f"the counts are those of onnx 1.24.0, and this is {onnx.__version__}")
    script = Path(__file__).with_name("onnx_cases.py")
    lines = subprocess.check_output([sys.executable, script], text=True).splitlines()
    verdicts = collections.Counter(line.split()[0] for line in lines)
    assert verdicts == {"passed": 1976, "refused": 229, "differs": 54, "broke": 1}
