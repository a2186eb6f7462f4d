"""Models as ONNX Runtime's optimizers, quantizers and builder of language models write them."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from seeded_models import (
    MINILM,
    Inputs,
    Model,
    Fetch,
    image,
    in_wheel,
    light,
    on_hub,
    sentence,
    tokens,
    uniform,
)

Samples = Callable[[Path], Inputs]
Tool = Callable[[Path, Path], None]  # reads the first file, and writes the second


def through(fetch: Fetch, *tools: Tool) -> Fetch:
    def made(folder: Path) -> Path:
        path = fetch(folder)
        for step, tool in enumerate(tools):
            tool(path, path := folder / f"{path.stem}_{step}.onnx")
        return path

    return made


def session_optimizer(level: str) -> Tool:
    def tool(source: Path, target: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
        options.optimized_model_filepath = str(target)
        options.log_severity_level = 3
        onnxruntime.InferenceSession(source, options)

    return tool


def transformer_optimizer(half: bool = False, **fusions: bool) -> Tool:
    def tool(source: Path, target: Path) -> None:
        from onnxruntime.transformers.fusion_options import FusionOptions
        from onnxruntime.transformers.optimizer import optimize_model

        options = FusionOptions("bert")
        vars(options).update(fusions)
        model = optimize_model(str(source), "bert", 12, 384, options, opt_level=1)
        if half:
            model.convert_float_to_float16()
        model.save_model_to_file(str(target))

    return tool


def in_opset(version: int) -> Tool:
    def tool(source: Path, target: Path) -> None:
        model = onnx.version_converter.convert_version(onnx.load(source), version)
        model.ir_version = 10
        weights = {x.name for x in model.graph.initializer}
        inputs = [x for x in model.graph.input if x.name not in weights]
        del model.graph.input[:]
        model.graph.input.extend(inputs)
        onnx.save(model, target)

    return tool


def dynamic(weights: str = "QInt8", **options: Any) -> Tool:
    def tool(source: Path, target: Path) -> None:
        from onnxruntime.quantization import QuantType, quantize_dynamic

        extra = {"DefaultTensorType": onnx.TensorProto.FLOAT, "EnableSubgraph": True}
        quantize_dynamic(
            source, target, weight_type=QuantType[weights], extra_options=extra, **options
        )

    return tool


def static(form: str, inputs: Samples, **options: Any) -> Tool:
    """Calibration runs the model, so the scales follow the processor, and so does the digest."""

    def tool(source: Path, target: Path) -> None:
        from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

        class Reader:
            left = iter([inputs(source)])

            def get_next(self) -> Inputs | None:
                return next(self.left, None)

        types = {"activation_type": "QUInt8", "weight_type": "QInt8"}
        typed = {name: QuantType[options.get(name, usual)] for name, usual in types.items()}
        quantize_static(source, target, Reader(), QuantFormat[form], **options | typed)

    return tool


def in_blocks(form: str = "QOperator", **options: Any) -> Tool:
    def tool(source: Path, target: Path) -> None:
        from onnxruntime.quantization import QuantFormat
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantizer = MatMulNBitsQuantizer(
            onnx.load(source), quant_format=QuantFormat[form], **options
        )
        quantizer.process()
        quantizer.model.save_model_to_file(str(target))

    return tool


def as_bitsandbytes(source: Path, target: Path) -> None:
    from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer

    quantizer = MatMulBnb4Quantizer(onnx.load(source), MatMulBnb4Quantizer.NF4, 64)
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))


def built_smollm2(precision: str, *options: str) -> Fetch:
    def fetch(folder: Path) -> Path:
        from huggingface_hub.constants import HF_HUB_CACHE

        command = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-e", "cpu"]
        command += ["-m", "HuggingFaceTB/SmolLM2-135M-Instruct", "-p", precision, "-o", str(folder)]
        command += ["-c", HF_HUB_CACHE, "--extra_options", "hf_token=false", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return folder / "model.onnx"

    return fetch


def seeded_lstm(folder: Path) -> Path:
    """Two bidirectional layers and a classifier, as in a reader of text lines."""
    nodes, weights, x = [], {"rows": np.array([0, 0, -1])}, "x"
    for layer, width in enumerate([128, 512]):
        shapes = {"w": (2, 1024, width), "r": (2, 1024, 256), "b": (2, 2048)}
        for name, shape in shapes.items():
            weights[f"{name}{layer}"] = uniform(len(weights), shape, -0.1, 0.1)
        own = [f"{name}{layer}" for name in shapes]
        both: dict[str, Any] = {"direction": "bidirectional", "hidden_size": 256}
        nodes += [
            helper.make_node("LSTM", [x, *own], [f"y{layer}"], f"lstm{layer}", **both),
            helper.make_node("Transpose", [f"y{layer}"], [f"t{layer}"], perm=[0, 2, 1, 3]),
            helper.make_node("Reshape", [f"t{layer}", "rows"], [x := f"x{layer}"]),
        ]
    weights["classes"] = uniform(9, (512, 96), -0.1, 0.1)
    nodes.append(helper.make_node("MatMul", [x, "classes"], ["y"]))
    graph = helper.make_graph(
        nodes,
        "lstm",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["steps", 1, 128])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["steps", 1, 96])],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=10)
    onnx.save(model, folder / "lstm.onnx")
    return folder / "lstm.onnx"


def line(_: Path) -> Inputs:
    return {"x": uniform(1003, (37, 1, 128), -1, 1)}


def picture(_: Path) -> Inputs:
    return {"images": uniform(1004, (1, 3, 160, 160), 0, 1)}


def prompt(_: Path) -> Inputs:
    """Nine tokens after five that are in the cache."""
    inputs = {"input_ids": tokens(9, 49000), "attention_mask": np.ones((1, 14), np.int64)}
    for k, name in enumerate(f"{n}.{part}" for n in range(30) for part in ("key", "value")):
        inputs[f"past_key_values.{name}"] = uniform(k, (1, 3, 5, 64), -0.5, 0.5)
    return inputs


QUESTION = "What is the capital of France?", "Paris"

minilm = on_hub(MINILM, "onnx/model.onnx")
yolo = in_wheel("nudenet==3.4.2", "nudenet/320n.onnx")
text = sentence(40, 33)
basic = session_optimizer("ORT_ENABLE_BASIC")
extended = session_optimizer("ORT_ENABLE_EXTENDED")
everything = session_optimizer("ORT_ENABLE_ALL")
fused = transformer_optimizer()
resnet = through(light("resnet50"), in_opset(21))
squeezenet = through(light("squeezenet"), in_opset(21))


def in_bytes(fetch: Fetch, inputs: Samples, *tools: Tool, is_pinned: bool = True) -> Model:
    """ONNX Runtime rounds activations in blocks as long as the weights', which costs up to 1.4%."""
    return Model(through(fetch, *tools), inputs, 2e-2, by_node=True, is_pinned=is_pinned)


def calibrated(fetch: Fetch, inputs: Samples, form: str, *then: Tool, **options: Any) -> Model:
    tools = [in_opset(21), basic, static(form, inputs, **options), *then]
    return in_bytes(fetch, inputs, *tools, is_pinned=False)


def of_minilm(*tools: Tool, tolerance: float = 1e-5) -> Model:
    return Model(through(minilm, *tools), text, tolerance)


TOOL_MODELS = {
    "minilm_basic": of_minilm(basic),
    "minilm_extended": of_minilm(extended),
    "minilm_all": of_minilm(everything),
    "minilm_fused": of_minilm(fused),
    "minilm_fused_fast_gelu": of_minilm(transformer_optimizer(enable_gelu_approximation=True)),
    "minilm_fused_heads": of_minilm(transformer_optimizer(use_multi_head_attention=True)),
    "minilm_fused_half": of_minilm(transformer_optimizer(half=True), tolerance=5e-3),
    "minilm_dynamic_extended": in_bytes(minilm, text, dynamic(), extended),
    "minilm_fused_dynamic": in_bytes(minilm, text, fused, dynamic()),
    "minilm_fused_dynamic_extended": in_bytes(
        minilm, text, fused, dynamic("QUInt8", per_channel=True), extended
    ),
    "minilm_qoperator": calibrated(minilm, text, "QOperator"),
    "minilm_qdq": calibrated(minilm, text, "QDQ", op_types_to_quantize=["MatMul"]),
    "minilm_qdq_extended": calibrated(
        minilm, text, "QDQ", extended, op_types_to_quantize=["MatMul"]
    ),
    "minilm_int4": of_minilm(in_blocks(block_size=32, is_symmetric=True)),
    "minilm_int4_bytes": in_bytes(
        minilm,
        text,
        in_opset(21),
        in_blocks(block_size=128, accuracy_level=4, op_types_to_quantize=("MatMul", "Gather")),
    ),
    "minilm_int8_bytes": in_bytes(minilm, text, in_blocks(bits=8, accuracy_level=4)),
    "minilm_int4_qdq": of_minilm(in_opset(21), in_blocks("QDQ", block_size=32)),
    "minilm_nf4": of_minilm(as_bitsandbytes),
    "resnet_extended": Model(through(resnet, extended), image),
    "resnet_qoperator": calibrated(resnet, image, "QOperator", per_channel=True),
    "resnet_qdq": calibrated(resnet, image, "QDQ", per_channel=True),
    "squeezenet_qdq_all": calibrated(squeezenet, image, "QDQ", everything),
    "yolo_extended": Model(through(yolo, extended), picture),
    "yolo_qoperator": calibrated(yolo, picture, "QOperator"),
    "lstm_dynamic": in_bytes(seeded_lstm, line, dynamic()),
    "smollm2_float": Model(built_smollm2("fp32"), prompt, answers=QUESTION),
    "smollm2_int4": replace(in_bytes(built_smollm2("int4"), prompt), answers=QUESTION),
}
