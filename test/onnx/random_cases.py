"""Writes single nodes with seeded attributes, and ONNX Runtime's results, as ONNX's backend tests.

Usage: random_cases.py FOLDER [CASES_OF_EACH_KIND [SEED]]

ONNX's own tests try few combinations of attributes, and few opsets.
"""

import sys
import warnings
from pathlib import Path

import microsoft_cases
import numpy as np
import onnx
import onnxruntime
import standard_cases
from case_parts import pick, rng
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator


def model_of(case):
    """All but the first input are weights, or else only those of narrow types are."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(case.inputs)]
    given = {name: np.asarray(x) for name, x in zip(names, case.inputs) if name}
    fed = pick(given, {"x0": given["x0"]})
    fed = {name: x for name, x in fed.items() if x.dtype.type not in standard_cases.NARROW}
    results = [f"y{i}" for i in range(case.outputs)]
    while not names[-1]:
        names.pop()
    domain, _, operator = case.operator.rpartition(".")
    nodes = [helper.make_node(operator, names, results, domain=domain, **case.attributes)]
    if case.is_dequantized:
        kept = {name: x for name, x in case.attributes.items() if name != "saturate"}
        nodes.append(
            helper.make_node("DequantizeLinear", ["y0", *names[1:]], results := ["z"], **kept)
        )
    graph = helper.make_graph(
        nodes,
        "case",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in fed.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in results[: case.compared]],
        [numpy_helper.from_array(x, name) for name, x in given.items() if name not in fed],
    )
    opsets = [helper.make_opsetid("", case.opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), fed


def write(case, folder):
    """Returns whether the judge took the case."""
    model, fed = model_of(case)
    try:
        judge = ReferenceEvaluator if case.by_reference else onnxruntime.InferenceSession
        results = judge(model.SerializeToString()).run(None, fed)
    except Exception:  # Its exceptions have no common base but this one.
        return False
    (folder / "test_data_set_0").mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for kind, tensors in ("input", fed.values()), ("output", results):
        for i, x in enumerate(tensors):
            file = folder / "test_data_set_0" / f"{kind}_{i}.pb"
            onnx.save_tensor(numpy_helper.from_array(x), file)
    return True


def main(folder, count="40", seed="0"):
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(4)
    for k, kind in enumerate(standard_cases.KINDS + microsoft_cases.KINDS):
        rng.bit_generator.state = np.random.PCG64([int(seed), k]).state
        taken = sum(
            write(kind(), Path(folder, f"random_{kind.__name__}_{i}")) for i in range(int(count))
        )
        if 2 * taken < int(count):
            sys.exit(f"the judge took only {taken} of the {count} cases of {kind.__name__}")


if __name__ == "__main__":
    main(*sys.argv[1:])
