"""samebits-run, as a user calls it. SAMEBITS_RUN names the program."""

import lzma
import os
import resource
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest

MODEL = """<ir_version: 8, opset_import: ["" : 18]>
g (float[batch, 3] x, float[batch, ?] mask) => (float[batch, 3] z, int64[2] a) {
    [twice] z = Add(x, x)
    a = Shape(mask)
}"""
UNDER_WINE = "WINEPREFIX" in os.environ
X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SAMEBITS_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    onnx.save(onnx.parser.parse_model(MODEL), "m.onnx")
    np.save("x.npy", X)
    return tmp_path


def run(*arguments, status=0, device="cpu", **options):
    command = [os.environ["SAMEBITS_RUN"], *(["--device", device] if device else []), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stderr
    return done


def digest(x):
    """An .xz file has the CRC-64 of its contents just before its index."""
    packed = lzma.compress(x.tobytes(), check=lzma.CHECK_CRC64)
    index = len(packed) - 12 - 4 * (int.from_bytes(packed[-8:-4], "little") + 1)
    return f"0x{int.from_bytes(packed[index - 8 : index], 'little'):016x}"


@pytest.mark.parametrize("device", ["cpu", "oracle", None])
def test_outputs_come_in_the_models_order(device):
    lines = run("m.onnx", "x=x.npy", "--out", "new/results", device=device).stdout.splitlines()
    extents = np.array([2, 32])
    assert lines == [f"z float (2, 3) {digest(X + X)}", f"a int64 (2) {digest(extents)}"]
    assert np.array_equal(np.load("new/results/0.npy"), X + X)
    assert np.array_equal(np.load("new/results/1.npy"), extents)


@pytest.mark.parametrize("saved", [np.asfortranarray(X), X.astype(">f4")])
def test_arrays_as_users_hold_them(saved):
    np.save("other.npy", saved)
    assert run("m.onnx", "other.npy").stdout == run("m.onnx", "x=x.npy").stdout


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_inputs_in_an_archive_go_by_name_or_in_order(save):
    mask = np.ones((2, 5), np.float32)
    np.save("mask.npy", mask)
    save("named.npz", mask=mask, x=X)
    save("numbered.npz", X, mask)
    wanted = run("m.onnx", "x.npy", "mask.npy").stdout
    assert run("m.onnx", "named.npz").stdout == run("m.onnx", "numbered.npz").stdout == wanted


def test_an_input_as_a_tensor_proto():
    onnx.save_tensor(onnx.numpy_helper.from_array(X, "x"), "input_0.pb")
    assert run("m.onnx", "input_0.pb").stdout == run("m.onnx", "x=x.npy").stdout


def test_an_output_never_replaces_an_input(folder):
    np.save("0.npy", X)
    assert "is an input" in run("m.onnx", "0.npy", "--out", ".", status=2).stderr
    assert np.array_equal(np.load("0.npy"), X)
    assert not (folder / "1.npy").exists()


def test_no_older_file_passes_for_a_result():
    run("m.onnx", "--out", "results")
    run("m.onnx", "--out", "results")
    np.save("results/2.npy", X)
    assert "2.npy would pass for a result" in run("m.onnx", "--out", "results", status=2).stderr


def test_the_environment_may_name_the_cpu(monkeypatch):
    monkeypatch.setenv("SAMEBITS_DEVICE", "cpu")
    done = run("m.onnx", device=None)
    assert done.stdout == run("m.onnx").stdout
    assert "building kernels" not in done.stderr


def test_seeded_inputs_follow_the_seed_and_the_extents():
    first = run("m.onnx", "--dim", "batch=4", "--dim=?=5")
    assert 'input "mask" gets seeded values of shape (4, 5)' in first.stderr
    assert run("m.onnx", "--dim", "batch=4", "--dim=?=5", device="oracle").stdout == first.stdout
    assert run("m.onnx", "--dim", "batch=4", "--dim=?=5", "--seed", "1").stdout != first.stdout


def test_kernels_are_built_once_with_progress(folder, monkeypatch):
    if UNDER_WINE:  # It sets LOCALAPPDATA itself.
        monkeypatch.setenv("SAMEBITS_CACHE_DIR", "cache/samebits")
    assert "building kernels" in run("m.onnx", device=None).stderr
    assert list((folder / "cache" / "samebits").iterdir())
    assert "building kernels" not in run("m.onnx", device=None).stderr


def test_paths_may_have_any_letters(folder, monkeypatch):
    os.mkdir("données 模型")
    monkeypatch.setenv("SAMEBITS_CACHE_DIR", "noyaux-é-核")
    model = onnx.parser.parse_model(MODEL.replace("Add(x, x)", "Add(x, w)"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(X, "w"))
    outside = {"save_as_external_data": True, "location": "poids-ü-重.bin", "size_threshold": 0}
    onnx.save(model, "données 模型/réseau.onnx", **outside)
    np.save("entrée-Ω.npy", X)
    run("données 模型/réseau.onnx", "x=entrée-Ω.npy", "--out", "résultats/ж", device=None)
    assert np.array_equal(np.load("résultats/ж/0.npy"), X + X)
    assert list((folder / "noyaux-é-核").iterdir())
    assert "perdu-é-失.onnx" in run("perdu-é-失.onnx", status=2).stderr


def test_verify_and_profile():
    printed = run("m.onnx", "--verify", "--profile", device=None).stdout
    assert ' us  (1, 3) Add node "twice"\n' in printed
    assert printed.endswith("agree in every bit\n")


def test_info_describes_even_a_model_that_cannot_run():
    onnx.save(onnx.parser.parse_model(MODEL.replace("Add", "Foo")), "foo.onnx")
    printed = run("foo.onnx", "--info").stdout
    for line in "  mask float (batch, ?)", "  a int64 (2)", "  Shape 1":
        assert line in printed.splitlines()
    assert 'the operator Foo is missing: node "twice"' in printed
    assert 'the operator Foo is missing: node "twice"' in run("foo.onnx", status=2).stderr


def test_names_stay_text(folder):
    model = onnx.load("m.onnx")
    model.graph.output[0].name = model.graph.node[0].output[0] = "../z*/\n"
    model.graph.input[1].name = model.graph.node[1].input[0] = "x=1"
    onnx.save(model, "m.onnx")
    printed = run("m.onnx", "x=1=x.npy", "x=x.npy", "--out", "out", device=None).stdout
    assert printed.startswith(f"../z*/\\x0a float (2, 3) {digest(X + X)}\n")
    assert sorted(os.listdir(folder / "out")) == ["0.npy", "1.npy"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["m.onnx", "y=x.npy"], 'no input "y"; it takes "x", "mask"'),
        (["m.onnx", "x=x.npy", "x=x.npy"], "given twice"),
        (["m.onnx", "x=wide.npy"], "has dtype double, but the model takes float"),
        (["m.onnx", "x=flat.npy"], "has shape (6), but the model takes (batch, 3)"),
        (["m.onnx", "x=absent.npy"], "absent.npy: No such file"),
        (["m.onnx", "misnamed.npz"], 'no input "msak"'),
        (["m.onnx", "short.npz"], "short.npz: the archive is cut short"),
        (["m.onnx", "--dim", "size=2"], 'no input has an axis "size"'),
        (["m.onnx", "--dim", "batch=10000000000"], "no room"),
        (["m.onnx", "--seed", "-1"], "not a whole number"),
        (["m.onnx", "--fast"], "no such option"),
        (["m.onnx", "--out", "x.npy/below"], "x.npy is not a folder"),
        (["short.onnx"], "cut short"),
        (["x.npy"], "x.npy: it is"),
        ([], "name a model"),
    ],
)
def test_an_error_names_its_cause_and_writes_nothing(folder, arguments, cause):
    np.save("wide.npy", X.astype(np.float64))
    np.save("flat.npy", X.ravel())
    np.savez("misnamed.npz", msak=X)
    np.savez("whole.npz", x=X)
    (folder / "short.npz").write_bytes((folder / "whole.npz").read_bytes()[:-30])
    (folder / "short.onnx").write_bytes((folder / "m.onnx").read_bytes()[:50])

    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    done = run(
        "--out", "results", *arguments, status=2, preexec_fn=None if UNDER_WINE else cap_memory
    )
    assert cause in done.stderr
    assert not done.stdout
    assert not (folder / "results").exists()


def test_an_unknown_device_lists_the_known_ones():
    assert "matches none of" in run("m.onnx", status=2, device="abacus").stderr


def test_the_precision_is_that_of_products_with_weights():
    text = """<ir_version: 8, opset_import: ["" : 18]>
    g (float[3] x) => (float y) <float[3] w = {4, 5, 6}> { y = MatMul(x, w) }"""
    onnx.save(onnx.parser.parse_model(text), "dot.onnx")
    np.save("row.npy", np.float32([1, 2, 3]))
    for precision, bits in ("full", 0x42000000), ("fixed16", 0x42000008):
        options = "--precision", precision, "--verify", "--out", precision
        run("dot.onnx", "row.npy", *options, device=None)
        assert np.load(f"{precision}/0.npy").view(np.uint32) == bits
    assert "neither full nor fixed16" in run("dot.onnx", "--precision=tf32", status=2).stderr


def test_sequences_and_optionals(folder):
    text = """<ir_version: 8, opset_import: ["" : 18]>
    g (seq(float[?, 3]) items, optional(float[1]) maybe) => (bool has, seq(float[?, 3]) same) {
        has = OptionalHasElement(maybe)
        same = Identity(items)
    }"""
    onnx.save(onnx.parser.parse_model(text), "lists.onnx")
    np.save("row.npy", X[:1])
    lines = run("lists.onnx", "items=x.npy", "items=row.npy", "--out", "results").stdout
    assert lines.splitlines()[1:] == [
        f"same[0] float (2, 3) {digest(X)}",
        f"same[1] float (1, 3) {digest(X[:1])}",
    ]
    assert not np.load("results/0.npy")
    assert np.array_equal(np.load("results/1_1.npy"), X[:1])
