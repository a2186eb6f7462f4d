"""What ONNX Runtime's programs pass to a session is honoured or refused, and never dropped."""

import numpy as np
import onnx
import onnxruntime
import pytest
import samebits as sb
from onnx import numpy_helper, parser

X = {"x": np.float32([1, 2])}


def model_of(text, opset=19):
    return parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> g {text}')


@pytest.fixture
def path(tmp_path):
    model = model_of("(float[2] x) => (float[2] y) { y = Add(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.float32([10, 20]), "w"))
    onnx.save(
        model, tmp_path / "m.onnx", save_as_external_data=True, location="w", size_threshold=0
    )
    return tmp_path / "m.onnx"


@pytest.mark.parametrize("attribute", ["", ", seed = 3.0"])
def test_random_nodes_draw_a_sequence_that_each_session_repeats(on, attribute):
    text = "(float[1, 50] x) => (int32[1, 8] y) { y = Multinomial<sample_size = 8%s>(x) }"
    model, feed = model_of(text % attribute).SerializeToString(), {"x": np.zeros((1, 50), "f")}

    def draws(net, **options):
        return tuple(net.run(None, feed, **options)[0].flat)

    first, second = (sb.onnx.InferenceSession(model, backend=b) for b in (on, sb.cpu()))
    picked = [draws(second, seed=n) for n in range(6)]
    assert [draws(first) for _ in range(6)] == picked == [draws(second) for _ in range(6)]
    assert len(set(picked)) == 6 and picked[0] == tuple(first.session.run(feed)["y"].tolist()[0])
    try:
        sb.onnx.set_seed(4)
        assert draws(sb.onnx.InferenceSession(model)) == picked[0 if attribute else 4]
    finally:
        sb.onnx.set_seed(0)


@pytest.mark.parametrize("values", [onnxruntime, sb.onnx])
def test_initializers_are_replaced(on, path, values):
    w = values.OrtValue.ortvalue_from_numpy(np.float32([100, 200]))
    options, external = sb.onnx.SessionOptions(), sb.onnx.SessionOptions()
    options.add_initializer("w", w)
    external.add_external_initializers(["w"], [w])
    for model, given in (path, options), (path.read_bytes(), external):
        assert sb.onnx.InferenceSession(model, given, backend=on).run(None, X)[0].tolist() == [
            101,
            202,
        ]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("v", [1, 2], 'no initializer "v"'), ("w", [1], r"replacement is float of shape \(1\)")],
)
def test_a_replacement_must_fit(path, name, value, words):
    with pytest.raises(sb.error, match=words):
        sb.onnx.session(sb.cpu(), path, initializers={name: np.float32(value)})


def test_those_in_onnx_runtimes_own_options_are_refused(path):
    w = onnxruntime.OrtValue.ortvalue_from_numpy(np.float32([100, 200]))
    plain, shared, external = (onnxruntime.SessionOptions() for _ in range(3))
    shared.add_initializer("w", w)
    external.add_external_initializers(["w"], [w])
    for options in shared, external:
        with pytest.raises(sb.error, match='initializer "w".*sb.onnx.SessionOptions'):
            sb.onnx.InferenceSession(path, options)
    for _ in range(2):
        assert sb.onnx.InferenceSession(path, plain).run(None, X)[0].tolist() == [11, 22]


@pytest.mark.parametrize("library", [onnxruntime, sb.onnx])
def test_other_options(path, library, monkeypatch):
    monkeypatch.setenv("SAMEBITS_DEVICE", "cpu")
    options, key = library.SessionOptions(), "session.model_external_initializers_file_folder_path"
    options.intra_op_num_threads = 3
    options.execution_order = library.ExecutionOrder.PRIORITY_BASED
    options.add_session_config_entry(key, str(path.parent))
    assert options.get_session_config_entry(key) == str(path.parent)
    net = sb.onnx.InferenceSession(path.read_bytes(), options, disabled_optimizers=["any"])
    assert net.backend.threads == 3 and net.run(None, X)[0].tolist() == [11, 22]
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1
    stop = library.RunOptions()
    stop.terminate = True
    with pytest.raises(sb.error, match="terminate"):
        net.run(None, X, stop)
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    with pytest.raises(sb.error, match="denormal_as_zero"):
        sb.onnx.InferenceSession(path, options)
    with pytest.raises(TypeError, match="bakend"):
        sb.onnx.InferenceSession(path, bakend=sb.cpu())


def test_the_module_stands_in_for_onnx_runtime():
    sb.onnx.disable_telemetry_events()
    sb.onnx.preload_dlls(cuda=False)
    assert tuple(map(int, sb.onnx.__version__.split("."))) >= (1, 32)
    for kind in "SessionOptions", "RunOptions":
        ours, theirs = (getattr(library, kind)() for library in (sb.onnx, onnxruntime))
        for name in dir(theirs):
            if name[0] != "_" and not callable(getattr(theirs, name)):
                setattr(ours, name, getattr(theirs, name))


@pytest.mark.parametrize("library", [onnxruntime, sb.onnx])
def test_bindings_read_and_write_the_callers_memory(on, path, library):
    net = sb.onnx.InferenceSession(path, backend=on)
    x, y = np.float32([1, 2]), np.zeros(2, "f")
    bound = library.IOBinding(net)
    bound.bind_input("x", "cpu", 0, onnx.TensorProto.FLOAT, [2], x.ctypes.data)
    bound.bind_output("y", "cpu", 0, np.float32, [2], y.ctypes.data)
    x[0] = 5
    net.run_with_iobinding(bound)
    assert y.tolist() == [15, 22]

    value = library.OrtValue.ortvalue_from_numpy(x)
    out = library.OrtValue.ortvalue_from_shape_and_type([2], np.float32)
    bound = net.io_binding()
    bound.bind_ortvalue_input("x", value)
    bound.bind_ortvalue_output("y", out)
    value.update_inplace(np.float32([7, 8]))
    net.run_with_iobinding(bound)
    [direct] = net.run_with_ort_values(["y"], {"x": value})
    assert out.numpy().tolist() == direct.numpy().tolist() == [17, 28]
    assert (direct.shape(), direct.data_type()) == (out.shape(), out.data_type())
    bound.bind_output("y")
    net.run_with_iobinding(bound)
    assert bound.copy_outputs_to_cpu()[0].tolist() == [17, 28]
    bound.bind_output("y", "cpu", 0, np.float32, [1], y.ctypes.data)
    with pytest.raises(sb.error, match=r'output "y" is float32 of shape \(1,\)'):
        net.run_with_iobinding(bound)
    with pytest.raises(sb.error, match='not on "cuda"'):
        bound.bind_output("y", "cuda")


def test_onnx_runtimes_own_sessions_keep_their_bindings(path):
    sb.onnx.InferenceSession(path)
    assert type(onnxruntime.InferenceSession(path).io_binding()) is onnxruntime.IOBinding


def test_every_attribute_of_onnxs_is_known():
    """A node may have all that its schema has, in each opset that runs, and no other."""
    refusals = []
    for schema in onnx.defs.get_all_schemas_with_history():
        names = dict.fromkeys([*schema.attributes, "bogus"], 1)
        graph = onnx.helper.make_graph(
            [onnx.helper.make_node(schema.name, [], ["y"], **names)],
            "g", [], [onnx.helper.make_empty_tensor_value_info("y")],
        )  # fmt: skip
        opsets = [onnx.helper.make_opsetid("", schema.since_version)]
        model = onnx.helper.make_model(graph, opset_imports=opsets).SerializeToString()
        with pytest.raises(sb.error) as raised:
            sb.onnx.session(sb.cpu(), model)
        if not schema.domain and "missing" not in str(raised.value):
            refusals += [str(raised.value).count("has no attribute")]
    assert len(refusals) > 500 and set(refusals) == {1}
