"""Converts a Hugging Face folder to a GGUF file, for the tests and the benchmarks.

It follows the conventions of llama.cpp's converter, and the `gguf` package names and quantizes the
tensors. The only vocabulary that it takes along is of SmolLM2's kind.
"""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  With it, safetensors can read bfloat16.
import numpy as np
import safetensors.numpy

FAMILIES = {"llama": "LLAMA", "qwen2": "QWEN2", "qwen3": "QWEN3", "gemma3_text": "GEMMA3"}


def _add_settings(file: Any, config: dict[str, Any], head_width: int) -> None:
    file.add_block_count(config["num_hidden_layers"])
    file.add_context_length(config["max_position_embeddings"])
    file.add_embedding_length(config["hidden_size"])
    file.add_feed_forward_length(config["intermediate_size"])
    file.add_head_count(config["num_attention_heads"])
    file.add_head_count_kv(config["num_key_value_heads"])
    file.add_key_length(head_width)
    file.add_value_length(head_width)
    file.add_layer_norm_rms_eps(config["rms_norm_eps"])
    file.add_rope_freq_base(config["rope_theta"])
    if config["model_type"] == "gemma3_text":
        file.add_sliding_window(config["sliding_window"])
    scaling = config.get("rope_scaling") or {}
    if scaling.get("rope_type") == "linear":
        file.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        file.add_rope_scaling_factor(scaling["factor"])
    if scaling.get("rope_type") == "llama3":
        frequencies = config["rope_theta"] ** -(np.arange(0, head_width, 2) / head_width)
        turns = scaling["original_max_position_embeddings"] * frequencies / (2 * np.pi)
        kept = np.interp(turns, [scaling["low_freq_factor"], scaling["high_freq_factor"]], [0, 1])
        divisors = 1 / ((1 - kept) / scaling["factor"] + kept)
        file.add_tensor("rope_freqs.weight", divisors.astype(np.float32))


def _add_vocabulary(file: Any, description: dict[str, Any], config: dict[str, Any]) -> None:
    vocabulary = description["model"]["vocab"]
    controls = {token["content"] for token in description["added_tokens"] if token["special"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    merges = description["model"]["merges"]
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(tokens)
    file.add_token_types([3 if token in controls else 1 for token in tokens])
    file.add_token_merges([x if isinstance(x, str) else " ".join(x) for x in merges])
    file.add_bos_token_id(config["bos_token_id"])
    file.add_eos_token_id(config["eos_token_id"])


def convert(folder: Path, path: Path, matrices: str, tensors_in_a_part: int = 0) -> None:
    config = json.loads((folder / "config.json").read_text())
    family = gguf.MODEL_ARCH[FAMILIES[config["model_type"]]]
    head_width = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    file = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[family], split_max_tensors=tensors_in_a_part)
    _add_settings(file, config, head_width)
    if (folder / "tokenizer.json").exists():
        _add_vocabulary(file, json.loads((folder / "tokenizer.json").read_bytes()), config)
        texts = json.loads((folder / "tokenizer_config.json").read_bytes())
        file.add_chat_template(texts["chat_template"])

    names = gguf.get_tensor_name_map(family, config["num_hidden_layers"])
    for name, stored in safetensors.numpy.load_file(folder / "model.safetensors").items():
        x = stored.astype(np.float32)
        if family == gguf.MODEL_ARCH.LLAMA and ("q_proj" in name or "k_proj" in name):
            x = x.reshape(-1, 2, head_width // 2, *x.shape[1:]).swapaxes(1, 2).reshape(x.shape)
        if family == gguf.MODEL_ARCH.GEMMA3 and name.endswith("norm.weight"):
            x += 1
        kind = gguf.GGMLQuantizationType[matrices if x.ndim == 2 else "F32"]
        own = names.get_name(name, (".weight", ".bias"))
        assert own is not None
        file.add_tensor(own, gguf.quantize(x, kind), raw_dtype=kind)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
