"""Hugging Face folders of small models, whose seeded weights are the same everywhere."""

import json
import zlib

import ml_dtypes
import numpy as np
import safetensors.numpy

COMMON = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 50,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500.0,
}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LINEAR = {"rope_type": "linear", "factor": 4.0}
WINDOW = {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1}
CONFIGS = {
    "llama": {"model_type": "llama", "tie_word_embeddings": True},
    "llama3": {
        "model_type": "llama",
        "rope_scaling": LLAMA3 | {"original_max_position_embeddings": 64},
    },
    "biased": {"model_type": "llama", "attention_bias": True, "mlp_bias": True, "head_dim": 8},
    "mistral": {"model_type": "mistral", "sliding_window": 7},
    "qwen2": {"model_type": "qwen2", "sliding_window": 9},
    "windowed": {"model_type": "qwen2"} | WINDOW,
    "qwen3": {"model_type": "qwen3", "head_dim": 32, "rope_scaling": LINEAR},
    "gemma3": {
        "model_type": "gemma3_text",
        "num_hidden_layers": 7,
        "head_dim": 24,
        "query_pre_attn_scalar": 24,
        "sliding_window": 10,
        "rope_scaling": LINEAR,
    },
    "capped": {
        "model_type": "gemma3_text",
        "head_dim": 16,
        "query_pre_attn_scalar": 40,
        "sliding_window": 5,
        "sliding_window_pattern": 2,
        "rope_local_base_freq": 70.0,
        "final_logit_softcapping": 2.0,
    },
}
TOKENS = [i * i % 50 for i in range(1, 71)]


def shapes_of(config):
    family, width, hidden = config["model_type"], config["hidden_size"], config["intermediate_size"]
    head = config.get("head_dim", width // config["num_attention_heads"])
    queries, keys = head * config["num_attention_heads"], head * config["num_key_value_heads"]
    layer = {"input_layernorm": (width,), "post_attention_layernorm": (width,)}
    layer |= {f"self_attn.{x}_proj": (n, width) for x, n in zip("qkv", (queries, keys, keys))}
    layer |= {"self_attn.o_proj": (width, queries), "mlp.down_proj": (width, hidden)}
    layer |= {f"mlp.{x}_proj": (hidden, width) for x in ("gate", "up")}
    biased = [x for x in layer if "proj" in x and config.get("mlp_bias")]
    if family == "qwen2":
        biased = [f"self_attn.{x}_proj" for x in "qkv"]
    if family in ("qwen3", "gemma3_text"):
        layer |= {f"self_attn.{x}_norm": (head,) for x in "qk"}
    if family == "gemma3_text":
        layer |= {f"{x}_feedforward_layernorm": (width,) for x in ("pre", "post")}

    table = (config["vocab_size"], width)
    shapes = {"model.embed_tokens.weight": table, "model.norm.weight": (width,)}
    if not config.get("tie_word_embeddings", family == "gemma3_text"):
        shapes["lm_head.weight"] = table
    for i in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{i}.{x}.weight": shape for x, shape in layer.items()}
        shapes |= {f"model.layers.{i}.{x}.bias": layer[x][:1] for x in biased}
    return shapes


def weights_of(config, dtype=np.float32):
    """Each dtype holds them exactly."""

    def seeded(name, shape):
        x = np.random.RandomState(zlib.crc32(name.encode())).randint(-32, 33, shape) / 128
        is_gain = "norm" in name and config["model_type"] != "gemma3_text"
        return (x + is_gain).astype(dtype)

    return {name: seeded(name, shape) for name, shape in shapes_of(config).items()}


def save(folder, name, dtype=ml_dtypes.bfloat16, **changes):
    """The `changes` are to config.json alone."""
    config = COMMON | CONFIGS[name]
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config | changes))
    safetensors.numpy.save_file(weights_of(config, dtype), folder / "model.safetensors")
    return folder


MARKERS = ["<|start|>", "<|end|>", "<think>", "</think>", "<b>"]
TEMPLATE = (
    "{% for m in messages %}{{ '<|' + 'start|>' + m.role }}\n"
    "{{ m.content.split('</think>')[-1] | trim }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


def save_chat_model(folder, template=TEMPLATE):
    """Its first 256 tokens are the bytes, and the next the markers, of which two are special."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = iter(range(256, 512))
    letters = [chr(byte if byte in printable else next(others)) for byte in range(256)]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    to_letters = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [
            {"id": 256 + i, "content": x, "special": i < 2} | flags for i, x in enumerate(MARKERS)
        ],
        "pre_tokenizer": to_letters | {"use_regex": True},
        "decoder": to_letters | {"use_regex": True},
        "model": {"type": "BPE", "vocab": {x: i for i, x in enumerate(letters)}, "merges": []},
    }
    sizes = {"vocab_size": 264, "max_position_embeddings": 2048, "eos_token_id": 257}
    config = COMMON | {"model_type": "llama"} | sizes
    folder.mkdir(exist_ok=True)
    for name, contents in [
        ("config", config),
        ("tokenizer", tokenizer),
        ("tokenizer_config", {"eos_token": {"content": "<|end|>"}, "chat_template": template}),
    ]:
        (folder / f"{name}.json").write_text(json.dumps(contents))
    safetensors.numpy.save_file(weights_of(config), folder / "model.safetensors")
    return folder
