"""Writes the parts of the package that follow from the extension module. The build runs it:

    generate.py MODULE_FOLDER PACKAGE_FOLDER

They are the module's stubs, and a public function for each operator that has a docstring. Those of
src/plain_operators.cpp must have one, and those of src/operators.cpp must not.
"""

import ast
import sys
import textwrap
from pathlib import Path

from nanobind import stubgen

HEADER = '''"""The plain operators. generate.py wrote this from src/plain_operators.cpp."""

from __future__ import annotations

from numpy.typing import DTypeLike

from .. import _core
from .._arrays import expr
from .._calls import Dims, Operand, call, choice, dims, elementwise, if_given, or_scalar
from .._dtypes import core_dtype, named_dtype
'''

# For each type of the extension's: the public type, and what converts a value of that.
OPERANDS = {
    "Expr": ("Operand", "{x}"),
    "Expr | None": ("Operand | None", "if_given({x})"),
    "Argument": ("Operand", "or_scalar({x})"),
}
OPTIONS = {
    "bool": ("bool", "bool({x})"),
    "int": ("int", "{x}"),
    "int | None": ("int | None", "{x}"),
    "float": ("float", "{x}"),
    "float | None": ("float | None", "{x}"),
    "Sequence[int]": ("Dims", "dims({x})"),
    "Dtype": ("DTypeLike", "core_dtype({who!r}, {x})"),
    "Dtype | None": ("DTypeLike | None", "named_dtype({who!r}, {x})"),
}


class Parameter:
    def __init__(self, who: str, given: ast.arg, default: ast.expr | None) -> None:
        assert given.annotation
        self.name = given.arg
        self.type = ast.unparse(given.annotation).removeprefix("_core.")
        choice = f"_core.{self.type} | str", f"choice(_core.{self.type}, {{x}})"
        public, conversion = (OPERANDS | OPTIONS).get(self.type, choice)
        self.converted = conversion.format(who=who, x=self.name)
        self.declared = f"{self.name}: {public}"
        if default:
            is_member = isinstance(default, ast.Attribute)
            self.declared += (
                f" = {repr(getattr(default, 'attr')) if is_member else ast.unparse(default)}"
            )


def public_function(row: ast.FunctionDef, doc: str) -> str:
    given = row.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
    placed = [Parameter(row.name, *x) for x in zip(given.args, defaults)]
    keywords = [Parameter(row.name, *x) for x in zip(given.kwonlyargs, given.kw_defaults)]
    declared = [x.declared for x in placed]
    if keywords:
        declared += ["*", *(x.declared for x in keywords)]

    operands = [x for x in placed if x.type in OPERANDS]
    if all(x.type == "Argument" for x in operands):
        callee, passed = "elementwise", [x.name for x in operands]
    else:
        callee, passed = "call", [x.converted for x in operands]
    arguments = [repr(row.name), f"[{', '.join(passed)}]"]
    arguments += [x.converted for x in placed[len(operands) :]]
    arguments += [f"{x.name}={x.converted}" for x in keywords]

    paragraphs = "\n\n".join(textwrap.fill(text, 92) for text in doc.split("\n\n"))
    body = f'"""{paragraphs}"""\nreturn {callee}({", ".join(arguments)})\n'
    return f"def {row.name}({', '.join(declared)}) -> expr:\n{textwrap.indent(body, '    ')}"


def main(modules: str, package: Path) -> None:
    stubgen.main(["-q", "-r", "-i", modules, "-m", "_core", "-O", str(package)])
    stubs = {path.stem: path for path in (package / "_core").glob("*.pyi")}
    rows = {
        row.name: public_function(row, doc)
        for row in ast.parse(stubs["operators"].read_text()).body
        if isinstance(row, ast.FunctionDef) and (doc := ast.get_docstring(row))
    }
    # The module was imported by itself, but is a part of the package.
    for path in stubs.values():
        path.write_text(
            path.read_text().replace("\nimport _core\n", "\nfrom samebits import _core\n")
        )

    (package / "_operators").mkdir(exist_ok=True)
    parts = [HEADER, f"__all__ = {sorted(rows)}\n", *rows.values()]
    (package / "_operators/plain.py").write_text("\n\n".join(parts))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
