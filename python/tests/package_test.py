"""The package is whole: it has C++'s operators, its documentation runs, and its types are right."""

import ast
import graphlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
import samebits as sb

ROOT = Path(__file__).parents[2]
SNIPPETS = [
    code
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
]


def test_it_has_every_operator_of_cpp():
    headers = "".join(p.read_text() for p in ROOT.glob("include/samebits/ops/*/*.hpp"))
    names = set(re.findall(r"^detail::\w*expr\w*<[^(]*>\s+(\w+)\(", headers, re.MULTILINE))
    assert len(names) > 90
    assert names - set(dir(sb)) == set()


def test_all_that_is_public_is_documented():
    for module in sb, sb.onnx, sb.llm:
        for name, function in inspect.getmembers(module, inspect.isfunction):
            assert function.__doc__, name


def test_the_index_of_operators_has_them_all():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/operator-index.md").read_text()))
    functions = inspect.getmembers(sb, inspect.isfunction)
    operators = {name for name, f in functions if f.__module__.startswith("samebits._operators")}
    assert len(operators) > 100
    assert operators - listed == set()


def test_imports_point_one_way():
    package = Path(sb.__file__).parent
    graph = {}
    for path in package.rglob("*.py"):
        needed = graph[path] = set()
        for line in ast.parse(path.read_text()).body:
            assert "import samebits" not in ast.unparse(line).splitlines()[0]
            if isinstance(line, ast.ImportFrom) and line.level:
                base = path.parents[line.level - 1]
                for name in [line.module] if line.module else [x.name for x in line.names]:
                    needed |= {base / f"{name}.py", base / name / "__init__.py"}
    graphlib.TopologicalSorter(graph).prepare()
    assert package / "_calls.py" in graph[package / "_operators/plain.py"]


@pytest.mark.parametrize("code", SNIPPETS, ids=range(len(SNIPPETS)))
def test_a_snippet_of_the_manual_runs(code, tmp_path):
    if "import torch" in code:
        pytest.importorskip("torch", reason="it needs PyTorch; `./dev matrix torch` has that")
    text = '<ir_version: 9, opset_import: ["": 19]> g (float[n, 3] pixels) => (float[n, 3] y)'
    onnx.save(onnx.parser.parse_model(text + "{ y = Relu(pixels) }"), tmp_path / "model.onnx")
    program = f"import numpy as np\nimport samebits as sb\n{code}"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
