"""Language models: each family, in each kind of file."""

import concurrent.futures
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import samebits as sb
from gguf_files import convert
from processes import output_of
from small_models import COMMON, CONFIGS, TOKENS, save, weights_of

# The first logits after TOKENS, by transformers in float64. llm_transformers_test.py checks these
# numbers, and all the other logits.
JUDGED = json.loads(Path(__file__).with_name("llm_judged.json").read_text())


def logits(path, **options):
    return sb.llm.load(path, sb.cpu(), **{"cache_dtype": np.float32} | options).logits(TOKENS)


@pytest.mark.parametrize("name", CONFIGS)
def test_a_family_has_the_logits_of_transformers(name, tmp_path):
    assert logits(save(tmp_path, name))[-1, :4] == pytest.approx(JUDGED[name], abs=2e-5)


@pytest.mark.parametrize("name", ["llama", "llama3", "biased", "qwen2", "qwen3", "gemma3"])
def test_a_gguf_file_has_the_logits_of_its_folder(name, tmp_path):
    wanted = logits(save(tmp_path, name))
    for kind, limit in {"F32": 1e-4, "F16": 1e-4, "BF16": 1e-4, "Q8_0": 0.3}.items():
        convert(tmp_path, tmp_path / "model.gguf", kind)
        assert abs(logits(tmp_path / "model.gguf") - wanted).max() < limit
    convert(tmp_path, tmp_path / "split.gguf", "Q8_0", tensors_in_a_part=9)
    [first] = tmp_path.glob("split-00001-of-*")
    assert sb.digest(logits(first)) == sb.digest(logits(tmp_path / "model.gguf"))


def test_options_bear_on_the_logits_as_they_say(tmp_path):
    wanted = logits(save(tmp_path, "llama3"))
    assert np.array_equal(logits(tmp_path, chunk=9, context=70), wanted)
    assert 0 < abs(logits(tmp_path, precision=sb.fixed16) - wanted).max() < 0.01
    assert 0 < abs(logits(tmp_path, cache_dtype=np.float16) - wanted).max() < 0.03


def test_a_folder_is_the_same_however_it_was_saved(tmp_path):
    wanted = sb.digest(logits(save(tmp_path / "usual", "qwen2")))
    for dtype in np.float16, np.float32:
        assert sb.digest(logits(save(tmp_path / "módel s", "qwen2", dtype))) == wanted
    assert sb.digest(logits(str(tmp_path / "usual/model.safetensors"))) == wanted

    tuned = tmp_path / "usual/tuned.safetensors"
    (save(tmp_path / "other", "qwen2") / "model.safetensors").rename(tuned)
    assert sb.llm.load(tuned, sb.cpu()).info.files[1:] == [tuned]

    folder = save(tmp_path / "shards", "qwen2")
    weights = weights_of(COMMON | CONFIGS["qwen2"])
    shards = {name: f"model-{i % 3}.safetensors" for i, name in enumerate(weights)}
    for shard in set(shards.values()):
        own = {name: x for name, x in weights.items() if shards[name] == shard}
        safetensors.numpy.save_file(own, folder / shard)
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    config = json.dumps(COMMON | CONFIGS["qwen2"], indent=2)
    (folder / "config.json").write_text(config, "utf-8-sig", newline="\r\n")
    assert sb.digest(logits(folder)) == sb.digest(logits(folder / "model-2.safetensors")) == wanted

    (folder / "model-1.safetensors").unlink()
    with pytest.raises(sb.error, match='"model-1.safetensors": No such file'):
        logits(folder)
    outside = {"weight_map": {"x": "../usual/model.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(outside))
    with pytest.raises(sb.error, match="outside the folder"):
        logits(folder)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"model_type": "gpt2"}, 'its family is "gpt2"'),
        ({"hidden_act": "gelu"}, '"hidden_act" must be silu'),
        ({"rope_scaling": {"type": "yarn", "factor": 4}}, 'rotary scaling is "yarn"'),
        ({"quantization_config": {"quant_method": "awq"}}, "use a GGUF file"),
        ({"hidden_size": 2**40}, '"hidden_size" must be a whole number'),
        ({"intermediate_size": 2**24}, "but the settings ask for (16777216, 64)"),
        ({"layer_types": ["full_attention", "linear_attention"]}, "a type of layer"),
        ({"tie_word_embeddings": False}, 'no tensor "lm_head.weight"'),
        ({"rope_theta": float("inf")}, "no valid JSON"),
    ],
)
def test_settings_that_we_cannot_follow_are_refused(changes, message, tmp_path):
    with pytest.raises(sb.error, match=re.escape(message)):
        logits(save(tmp_path, "llama", **changes))


def test_bad_safetensors_are_refused(tmp_path):
    file = save(tmp_path, "llama") / "model.safetensors"
    whole = file.read_bytes()
    deep = b'{"a":' + b"[" * 500_000 + b"]" * 500_000 + b"}"
    for contents, message in [
        (whole[:-1], "cut short"),
        (whole[:100], "cut short"),
        (b"\xff" * 8 + whole[8:], "cut short"),
        (whole.replace(b"[50,64]", b"[99,64]"), "a size is wrong"),
        (whole.replace(b'"BF16"', b'"I16" ', 1), 'has the type "I16"'),
        (len(deep).to_bytes(8, "little") + deep, "no proper data_offsets"),
    ]:
        file.write_bytes(contents)
        with pytest.raises(sb.error, match=message):
            logits(tmp_path)
    file.rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(sb.error, match=r"\.bin files are not read"):
        logits(tmp_path)


def test_a_model_that_does_not_fit_is_refused_under_a_cap_on_memory(tmp_path):
    save(tmp_path, "llama", max_position_embeddings=2**24)
    code = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
        try:
            sb.llm.load({str(tmp_path)!r}, sb.cpu(), context=2**24)
        except sb.error as fault:
            print(fault)"""
    assert "does not fit in 2147483648 bytes" in output_of(code)


def test_a_mistyped_path_is_not_looked_for_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(save(tmp_path, "llama"))
    (tmp_path / "models").mkdir()
    for name in "model.gguf", "folder/model.gguf", "models/mine", "./a/b", tmp_path / "a/b":
        with pytest.raises(sb.error, match="No such file"):
            sb.llm.load(name, sb.cpu())


def test_loading_shows_its_progress(tmp_path, capsys):
    told = []
    size = sb.llm.load(
        save(tmp_path, "llama"), progress=lambda *x: told.append(x)
    ).info.weight_bytes
    assert told[-1] == (size, size) and len(told) > 10
    sb.llm.load(tmp_path, progress=True)
    assert re.search(r" \d\d% .* 100% of 0 MB\n$", capsys.readouterr().err)


def test_sequences_share_a_batch_and_their_prefixes(tmp_path):
    model = sb.llm.load(save(tmp_path, "capped"), sb.cpu())
    whole = model.logits(np.array(TOKENS))
    a = sb.llm.sequence()
    assert np.array_equal(model.extend(a, TOKENS[:30]), whole[29])
    b = a.copy()
    b.truncate(4)
    got = model.extend_all([(a, TOKENS[30:]), (b, TOKENS[4:6])], all_logits=True)
    assert np.array_equal(got[0], whole[30:]) and np.array_equal(got[1], whole[4:6])
    assert (a.tokens, len(b)) == (TOKENS, 6)
    with pytest.raises(sb.error, match="twice"):
        model.extend_all([(b, [1]), (b, [2])])


def test_a_reply_follows_from_its_logits_and_its_seed(tmp_path):
    model = sb.llm.load(save(tmp_path, "qwen3"), sb.cpu())
    how = {"temperature": 0.8, "top_k": 40, "top_p": 0.9, "seed": 1}
    tokens = model.generate(TOKENS, max_tokens=20, **how).tokens
    rows = model.logits(TOKENS + tokens)
    assert tokens == [sb.llm.sample(rows[i - 1], i, **how) for i in range(70, 90)]
    assert tokens != model.generate(TOKENS, max_tokens=20, **how | {"seed": 2}).tokens
    assert model.generate(TOKENS, 1).tokens == [rows[69].argmax()]
    prompts = [TOKENS[:n] for n in (70, 3, 40)]
    with concurrent.futures.ThreadPoolExecutor() as threads:
        alone = list(threads.map(lambda prompt: model.generate(prompt, 20, **how), prompts))
    assert model.generate_all(prompts, 20, **how) == alone
    first, second = model.generate_all([TOKENS] * 2, 20, **how | {"seed": [2, 1]})
    assert first != second == alone[0] == pickle.loads(pickle.dumps(second))


def test_bad_arguments_are_named(tmp_path):
    model = sb.llm.load(save(tmp_path, "llama"), sb.cpu())
    for call, message in [
        (lambda: model.logits([1, 2**40]), "no token 1099511627776"),
        (lambda: model.logits([[1, 2]]), "one list"),
        (lambda: model.logits([1.5]), "one list"),
        (lambda: model.logits([1] * 257), "257 tokens are too many for the context of 256"),
        (lambda: model.generate([]), "the prompt is empty"),
        (lambda: model.generate([1], -1), "max_tokens is -1"),
        (lambda: model.generate([1], temperature=-1), "temperature"),
        (lambda: model.generate([1], seed=None), "seed is an integer"),
        (lambda: model.generate_all([[1]], seed=[1, 2]), "2 seeds for 1 prompts"),
        (lambda: model.generate("Text"), "text needs .*tokenizer.json"),
        (lambda: sb.llm.load(tmp_path, "cpu"), "such as sb.cpu"),
    ]:
        with pytest.raises(sb.error, match=message):
            call()
