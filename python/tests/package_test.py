"""The package is whole: it has C++'s operators, its documentation runs, and its types are right."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
import samebits as sb
from samebits import _core

ROOT = Path(__file__).parents[2]
SNIPPETS = [
    code
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
]


def test_it_has_every_operator_of_cpp():
    headers = "".join(p.read_text() for p in ROOT.glob("include/samebits/dynamic/*.hpp"))
    names = set(re.findall(r"ROW\((\w+), \w+, \d", headers))
    names |= set(re.findall(r"(?:^|> )any_expr\s(\w+)\(const [A-Z]&", headers, re.MULTILINE))
    assert len(names) > 90
    assert names - set(dir(sb)) <= {"name", "operator"}


def test_all_that_is_public_is_documented():
    for module in sb, sb.onnx:
        for name, function in inspect.getmembers(module, inspect.isfunction):
            assert function.__doc__, name


def test_the_index_of_operators_has_them_all():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/operator-index.md").read_text()))
    functions = inspect.getmembers(sb, inspect.isfunction)
    operators = {name for name, f in functions if f.__module__.startswith("samebits._operators")}
    assert len(operators) > 100
    assert operators - listed == set()


def test_the_stub_is_that_of_the_extension():
    folder = Path(sb.__file__).parent
    assert (folder / "py.typed").exists()
    stub = (folder / "_core.pyi").read_text()
    declared = set(re.findall(r"^(?:class |def )?([a-zA-Z]\w*)[(:]", stub, re.MULTILINE))
    assert declared == {name for name in dir(_core) if name[0] != "_"}
    for name, body in re.findall(r"^class (\w+).*\n((?: .*\n)*)", stub, re.MULTILINE):
        members = set(re.findall(r"^    (?:def )?([a-z]\w*)(?:\(| =)", body, re.MULTILINE))
        assert members == {member for member in vars(getattr(_core, name)) if member[0] != "_"}


@pytest.mark.parametrize("code", SNIPPETS, ids=range(len(SNIPPETS)))
def test_a_snippet_of_the_manual_runs(code, tmp_path):
    if "import torch" in code:
        pytest.importorskip("torch", reason="it needs PyTorch; `./dev matrix torch` has that")
    text = '<ir_version: 9, opset_import: ["": 19]> g (float[n, 3] pixels) => (float[n, 3] y)'
    onnx.save(onnx.parser.parse_model(text + "{ y = Relu(pixels) }"), tmp_path / "model.onnx")
    program = f"import numpy as np\nimport samebits as sb\n{code}"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
