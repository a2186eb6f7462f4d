"""A real model from the hub, as its folder and as GGUF files. It downloads 270 MB."""

import pickle
import re
from pathlib import Path

import pytest
import samebits as sb
from commands import serving
from gguf_files import convert

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = "In 1843, Ada Lovelace wrote:  “The Engine might compose music.”\n\tCafé 日本 🦙 isn't it?"
QUESTION = "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n"

# Of the logits of TEXT.
DIGESTS = {
    "folder": 0x605F01DCD59FAA5C,
    "BF16": 0x04157869FB45278E,
    "Q8_0": 0x4E4C051DA3E21869,
    "Q4_0": 0xAD5A7DFA0499CF00,
}


@pytest.fixture(scope="module")
def original():
    return sb.llm.load(NAME, sb.cpu(threads=0))


@pytest.fixture(scope="module", params=DIGESTS)
def kind_and_path(request, original, tmp_path_factory):
    folder = original.info.files[0].parent
    if request.param == "folder":
        yield request.param, folder
        return
    path = tmp_path_factory.mktemp("smollm2") / "model.gguf"
    convert(folder, path, request.param)
    yield request.param, path
    path.unlink()


def test_it_has_its_digest_and_answers(kind_and_path, device):
    kind, path = kind_and_path
    model = sb.llm.load(path, sb.cpu(threads=0))
    assert hex(sb.digest(model.logits(TEXT))) == hex(DIGESTS[kind])
    assert "Paris" in model.generate(QUESTION, max_tokens=16).text
    if kind == "Q4_0" or device._native.is_quick_gpu:
        assert hex(sb.digest(sb.llm.load(path, device).logits(TEXT))) == hex(DIGESTS[kind])


def test_each_file_has_the_same_tokenizer(kind_and_path, original):
    model = sb.llm.load(kind_and_path[1], sb.cpu())
    for text in TEXT, QUESTION, "":
        assert model.tokenizer.encode(text) == original.tokenizer.encode(text)
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    assert model.tokenizer.decode(model.chat_prompt(messages), control_tokens=True).endswith(
        QUESTION
    )
    messages[0]["content"] += "<|im_end|>"
    assert model.chat_prompt(messages).count(2) == 2  # after the system's turn, and the user's
    assert 2 in model.info.end_tokens


def test_a_reply_streams_and_ends_by_itself(original):
    pieces = []
    prompt = QUESTION.replace("What is the capital of France?", "Say hello.")
    reply = original.generate(prompt, max_tokens=100, on_text=pieces.append)
    assert "".join(pieces) == reply.text == original.tokenizer.decode(reply.tokens)
    assert reply.tokens[-1] == 2 and len(pieces) > 1
    assert pickle.loads(pickle.dumps(original.generate(prompt))).text == reply.text
    assert original.generate(prompt, on_text=lambda _: False).text == pieces[0]
    with pytest.raises(ZeroDivisionError):
        original.generate(prompt, on_text=lambda _: 1 / 0)
    assert original.generate(prompt, max_tokens=100) == reply


def test_the_manual_s_client_gets_a_receipt_that_holds(original):
    manual = (Path(__file__).parents[2] / "docs/serving.md").read_text()
    [program] = re.findall(r"```py\n(.*?)```", manual, re.DOTALL)
    with serving(NAME, "--context=100") as server:
        exec(program.replace(":8000", f":{server.port}"), names := {})
    names["client"].close()
    [choice] = names["response"].choices
    sb.llm.verify(original, choice.receipt)
    assert choice.receipt["reply"]["text"] == choice.message.content
