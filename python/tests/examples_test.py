"""The two examples, with their real weights from the hub."""

import dataclasses
import lzma
import pydoc_data.topics
import subprocess
import sys
from pathlib import Path

import classify
import numpy as np
import pytest
import samebits as sb
from archive import Archive, BadInput, checksum
from compress import DEFAULT_MODEL, Compressor
from gpt2 import Gpt2, seeded_weights
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.numpy import load_file

EXAMPLES = Path(classify.__file__).parent
CAT = 0x4C55EFFB0A264BEC
SENTENCE = "It was the best of times, it was the worst of times.\n"
# Release 0.2.0 made these archives, with the real model and with the small one.
STORED = """
53425a018422a7c8d23da5d426482cfd53755f170f0000001564697374696c626572742f64697374696c677074320200
00009daea1656858b532d3f47ba9c994bef7
"""
TWO_CHUNKS = """
53425a01e9ff8c55ee37c3c926fbf71efb9131081d00000005736d616c6c09000000e90fde00cad098dcd1b0e946c946
63e291174b10ddb862afd002346a04cbe39dec7f81ce070000003eb55101d39f8f73d42d20f063c5834862b7aa6e80d4
d00406d948c7e691341e68e5ad09
"""


def run(script, *arguments):
    command = [sys.executable, EXAMPLES / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


# The classifier.


def test_it_names_the_cat():
    output = run("classify.py", "--device", "cpu").stdout
    assert output == f"chelsea.png: Egyptian cat (97%), digest {CAT:#018x}\n"


def test_the_cat_has_one_digest_on_every_backend_and_in_any_batch(on):
    model = classify.ResNet18(on, load_file(hf_hub_download(classify.MODEL, "model.safetensors")))
    cat = on.eval(classify.prepared(on.upload(classify.read_image(classify.PHOTOGRAPH))))
    batch = [cat] if isinstance(on, sb.oracle) else [-cat, cat, cat[:, ::-1]]
    assert sb.digest(model.logits(sb.stack(batch))[len(batch) // 2]) == CAT


def test_images_as_users_save_them(tmp_path):
    cat = Image.open(classify.PHOTOGRAPH)
    rotated = Image.Exif()
    rotated[0x0112] = 6
    cat.convert("RGBA").save(tmp_path / "alpha.png")
    cat.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "rotated.png", exif=rotated)
    grey = np.asarray(cat.convert("L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    for name, wanted in ("alpha", cat), ("rotated", cat), ("deep", np.dstack([grey] * 3)):
        assert np.array_equal(classify.read_image(tmp_path / f"{name}.png"), wanted)
    failed = run("classify.py", __file__)
    assert failed.returncode == 1 and failed.stderr.startswith("classify: cannot identify image")


# The compressor.


@pytest.fixture(scope="module")
def real():
    return Compressor.load(sb.cpu(), DEFAULT_MODEL)


def small(on, real):
    """A seeded model, whose short context makes many chunks."""
    return Compressor("small", Gpt2(on, seeded_weights(1, 64, 16)), real.vocabulary)


def test_it_beats_xz_and_decodes_on_another_backend(device, tmp_path):
    text = pydoc_data.topics.topics["objects"].encode()[:1500]
    original, packed, unpacked = (tmp_path / name for name in ("a b.txt", "a.sbz", "c.txt"))
    original.write_bytes(text)
    there = run("compress.py", "compress", original, packed, "--device", device.device)
    back = run("compress.py", "decompress", packed, unpacked, "--device", "cpu")
    assert "compressing: 100%" in there.stderr and "decompressing: 100%" in back.stderr
    assert unpacked.read_bytes() == text
    assert packed.stat().st_size < 0.7 * len(lzma.compress(text, preset=9))


def test_format_1_stays_as_it_is(real):
    stored = bytes.fromhex(STORED)
    assert real.decompress(Archive.from_bytes(stored)).decode() == SENTENCE
    assert real.compress(SENTENCE.encode()).to_bytes() == stored


def test_an_archive_of_several_chunks_opens(real):
    data = "\ufeffcafé <|endoftext|> \U0001f600\r\n".encode() + b"\xff\0" + SENTENCE.encode()
    assert small(sb.cpu(), real).decompress(Archive.from_bytes(bytes.fromhex(TWO_CHUNKS))) == data


FILES = {
    "empty": b"",
    "one byte": b"\0",
    "Windows": "\ufeffcafé\r\n\r\n".encode(),
    "UTF-16": "naïve".encode("utf-16"),
    "the special token": "a<|endoftext|> b \U0001f600".encode(),
    "every byte": bytes(range(256)),
    "whole chunks": b"\xff" * 32,
}


@pytest.mark.parametrize("data", FILES.values(), ids=FILES)
def test_any_file_comes_back(real, device, data):
    packed = small(sb.cpu(), real).compress(data).to_bytes()
    on = device if len(data) == 32 else sb.cpu(threads=1)
    assert small(on, real).decompress(Archive.from_bytes(packed)) == data


@given(pieces=st.lists(st.binary() | st.text().map(str.encode)))
def test_any_bytes_have_tokens(real, pieces):
    data = b"".join(pieces)
    assert real.vocabulary.decode(real.vocabulary.encode(data)) == data


def test_any_damage_is_an_error():
    stored = bytes.fromhex(STORED)
    for i in range(len(stored)):
        for damaged in stored[:i], stored[:i] + bytes([stored[i] ^ 1]) + stored[i + 1 :]:
            with pytest.raises(BadInput, match="damaged|not made by"):
                Archive.from_bytes(damaged)
    newer = b"SBZ\2" + stored[4:-8]
    with pytest.raises(BadInput, match="format 2"):
        Archive.from_bytes(newer + checksum(newer).to_bytes(8, "little"))


def test_a_wrong_model_or_wrong_words_are_errors(real):
    archive = Archive.from_bytes(bytes.fromhex(STORED))
    with pytest.raises(BadInput, match="needs the model 'distilbert/distilgpt2'"):
        small(sb.cpu(), real).decompress(archive)
    for change in {"chunks": [archive.chunks[0] ^ 1]}, {"chunks": []}, {"token_count": 2**32 - 1}:
        with pytest.raises(BadInput):
            real.decompress(dataclasses.replace(archive, **change))


def test_a_failure_writes_nothing_and_replaces_nothing(tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("precious")
    for action, output, words in [
        ("compress", kept, "File exists"),
        ("decompress", tmp_path / "new", "not made by this compressor"),
        ("compress", tmp_path / "no" / "folder", "No such file"),
    ]:
        failed = run("compress.py", action, kept, output)
        assert failed.returncode == 1 and words in failed.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]
