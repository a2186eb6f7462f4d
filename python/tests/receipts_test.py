"""Receipts: their format, and that no change gets past `verify`."""

import copy
import hashlib
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import samebits as sb
import small_models
from commands import samebits


@pytest.fixture(scope="module", params=[0, 0.8], ids=["greedy", "sampled"])
def receipt(request, chat_model):
    return chat_model.generate("Once", 24, temperature=request.param, top_p=0.9, seed=5).receipt


def sealed(receipt):
    """With the checksum that docs/receipts.md describes, which anyone can make."""
    rest = {name: value for name, value in receipt.items() if name != "checksum"}
    text = json.dumps(rest, sort_keys=True, separators=(",", ":"))
    return rest | {"checksum": hashlib.sha256(text.encode()).hexdigest()}


def with_changed(receipt, part, **changes):
    return receipt | {part: receipt[part] | changes}


def paths_of(value, path=()):
    if not isinstance(value, (dict, list)):
        return [path]
    keys = value if isinstance(value, dict) else range(len(value))
    return [found for key in keys for found in paths_of(value[key], (*path, key))]


def test_its_hashes_are_those_of_the_manual(receipt, chat_model, chat_folder):
    for name in "config.json", "model.safetensors", "tokenizer.json":
        assert (
            receipt["model"][name] == hashlib.sha256((chat_folder / name).read_bytes()).hexdigest()
        )
    rows = chat_model.logits([*b"Once", *receipt["reply"]["tokens"]])[3:-1]
    hashes = b"".join(hashlib.sha256(row.astype("<f4").tobytes()).digest() for row in rows)
    assert receipt["logits_sha256"] == hashlib.sha256(hashes).hexdigest()
    assert receipt == sealed(receipt) == json.loads(json.dumps(receipt))


def test_it_holds_on_each_backend(receipt, chat_folder, on):
    sb.llm.verify(sb.llm.load(chat_folder, on, chunk=7), receipt)


def test_one_of_version_1_that_a_server_made_on_an_h100_holds(chat_folder, on):
    stored = json.loads(Path(__file__).with_name("h100_receipt.json").read_text())
    assert stored["version"] == 1 and len(stored["reply"]["tokens"]) > 40
    sb.llm.verify(sb.llm.load(chat_folder, on), stored)


def test_a_change_to_any_value_fails(receipt, chat_model):
    paths = paths_of(receipt)
    assert len(paths) > 40
    changes = {
        bool: lambda x: not x,
        int: lambda x: x ^ 1,
        float: lambda x: x + 1e-9,
        str: lambda x: x + "0",
    }
    for *path, last in paths:
        changed = part = copy.deepcopy(receipt)
        for key in path:
            part = part[key]
        part[last] = changes[type(part[last])](part[last])
        with pytest.raises(sb.error):
            sb.llm.verify(chat_model, changed)
    for changed in (
        with_changed(receipt, "settings", stop=["never"]),
        with_changed(receipt, "reply", text=None),
    ):
        with pytest.raises(sb.llm.mismatch, match="changed after it was made"):
            sb.llm.verify(chat_model, changed)


def test_a_new_checksum_does_not_make_a_lie_true(receipt, chat_model):
    tokens, text = receipt["reply"]["tokens"], receipt["reply"]["text"]
    for changed, message in [
        (with_changed(receipt, "reply", tokens=[*tokens[:9], 999, *tokens[10:]]), "token 9 of"),
        (with_changed(receipt, "reply", tokens=[*tokens, 1]), "token 24 .* has ended"),
        (with_changed(receipt, "reply", text=text + "!"), "text of the reply"),
        (with_changed(receipt, "reply", ending="end_token"), 'ending is "max_tokens"'),
        (with_changed(receipt, "prompt", text="Twice"), "text of the prompt"),
        (with_changed(receipt, "prompt", tokens=[-1]), "do not fit"),
        (with_changed(receipt, "settings", stop=[text[:2]]), "has ended"),
        (
            with_changed(receipt, "settings", temperature=2.0, seed=6),
            "token . of the reply differs",
        ),
        (with_changed(receipt, "settings", cache_dtype="float32"), "cache_dtype='float32'"),
        (receipt | {"logits_sha256": "0" * 64}, "the logits differ"),
    ]:
        with pytest.raises(sb.llm.mismatch, match=message):
            sb.llm.verify(chat_model, sealed(changed))


def test_each_ending_is_told(chat_model):
    whole = chat_model.generate("a", temperature=2)
    stop = whole.text[8:10]
    for ending, reply in [
        ("end_token", whole),
        ("max_tokens", chat_model.generate("a", 0)),
        ("max_tokens", chat_model.generate("a", 1200, temperature=2, stops_at_end_token=False)),
        ("stop", chat_model.generate_all(["b", "a"], temperature=2, stop=stop)[1]),
        ("cut_short", chat_model.generate("a", on_text=lambda _: False)),
    ]:
        assert reply.receipt["reply"] == {
            "text": reply.text,
            "tokens": reply.tokens,
            "ending": ending,
        }
        assert ending != "stop" or reply.text == whole.text[: whole.text.index(stop)]
        sb.llm.verify(chat_model, pickle.loads(pickle.dumps(reply)).receipt)


def test_a_large_seed_survives_a_tool_whose_numbers_are_doubles(chat_model):
    receipt = chat_model.generate("a", 8, temperature=1, seed=2**64 - 1).receipt
    sb.llm.verify(chat_model, json.loads(json.dumps(receipt), parse_int=lambda x: int(float(x))))


def test_a_model_without_text_has_receipts_until_its_file_changes(tmp_path):
    folder = small_models.save(tmp_path, "llama")
    model, later = (sb.llm.load(folder, sb.cpu(), cache_dtype=np.float32) for _ in range(2))
    receipt = model.generate([1, 2], 5).receipt
    assert receipt["reply"]["text"] is None and receipt["settings"]["cache_dtype"] == "float32"
    (tmp_path / "r.json").write_text(json.dumps(receipt))
    assert samebits("verify", folder, tmp_path / "r.json", "--device=cpu")[0] == 0
    small_models.save(tmp_path, "llama", rope_theta=9.0)
    with pytest.raises(sb.error, match="config.json has changed since the model was loaded"):
        _ = later.generate([1, 2], 5).receipt


def test_the_command_gives_its_verdict(receipt, chat_folder, tmp_path):
    def verdict(contents, model=chat_folder):
        status, output, errors = samebits("verify", model, "-", "--device=cpu", given=contents)
        return f"{status} {output}{errors}"

    text = json.dumps(receipt, indent=2, ensure_ascii=False).replace('": 0.0,', '": 0,')
    saved_on_windows = text.replace("\n", "\r\n").encode("utf-16")
    assert verdict(saved_on_windows).startswith(
        "0 -: verified: a prompt of 4 tokens, and a reply of 24"
    )
    changed = with_changed(receipt, "reply", tokens=[*receipt["reply"]["tokens"][:3], 263])
    assert verdict(json.dumps(changed).encode()).startswith("1 -: FAILED: token 3 of the reply")
    assert verdict(text[:-9].encode()).startswith("2 samebits: -: it is no JSON")
    assert "version is 2, which may need a later" in verdict(
        json.dumps(receipt | {"version": 2}).encode()
    )
    assert "note is not supported" in verdict(json.dumps(receipt | {"note": "a"}).encode())

    other = shutil.copytree(chat_folder, tmp_path / "other")
    assert verdict(text.encode(), other).startswith("0")
    with open(other / "model.safetensors", "r+b") as file:
        file.seek(-4, 2)
        file.write(b"\1")
    assert verdict(text.encode(), other).startswith("1 -: FAILED: the model is another")
