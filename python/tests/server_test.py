"""`samebits serve` under the openai client: what it answers."""

import concurrent.futures
import json
import random

import numpy as np
import openai
import pytest
import samebits as sb
from commands import samebits, serving

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(scope="module")
def server(chat_folder):
    with serving(chat_folder) as running:
        yield running


@pytest.fixture
def client(server):
    with server.client() as made:
        yield made


def log_softmax(logits):
    wide = logits.astype(np.float64)
    return wide - np.logaddexp.reduce(wide, -1, keepdims=True)


def test_it_lists_its_model_and_knows_no_other(client):
    assert [x.id for x in client.models.list()] == [client.models.retrieve("small").id] == ["small"]
    with pytest.raises(openai.NotFoundError, match='only "small"'):
        client.completions.create(model="gpt-4", prompt="a")


def test_a_chat_is_what_generate_gives(client, chat_model):
    prompt = chat_model.chat_prompt(HELLO)
    reply = chat_model.generate(prompt, 30, temperature=0.7, top_p=0.9, top_k=50, seed=4)
    found = client.chat.completions.create(
        model="small", messages=HELLO, max_completion_tokens=30, temperature=0.7, top_p=0.9, seed=4,
        logprobs=True, top_logprobs=3, extra_body={"top_k": 50, "receipt": True},
    )  # fmt: skip
    [choice] = found.choices
    assert (choice.message.role, choice.message.content) == ("assistant", reply.text)
    assert choice.finish_reason == "length" and choice.receipt == reply.receipt
    assert (found.usage.prompt_tokens, found.usage.completion_tokens) == (len(prompt), 30)
    scores = choice.logprobs.content
    assert bytes(x for score in scores for x in score.bytes).decode(errors="replace") == reply.text
    rows = log_softmax(chat_model.logits(prompt + reply.tokens)[len(prompt) - 1 :])
    for score, token, row in zip(scores, reply.tokens, rows):
        found = [score.logprob, *(x.logprob for x in score.top_logprobs)]
        assert found == pytest.approx([row[token], *np.sort(row)[:-4:-1]], abs=1e-5)


@pytest.mark.parametrize("is_chat", [True, False])
def test_a_stream_adds_up_to_the_whole_response(client, is_chat):
    create = client.chat.completions.create if is_chat else client.completions.create
    asked = (
        {"messages": HELLO, "logprobs": True}
        if is_chat
        else {"prompt": "é", "logprobs": 2, "echo": True}
    )
    asked |= {
        "model": "small",
        "seed": 2,
        "n": 3,
        "max_tokens": 200,
        "stop": [*"abcdefgh", "zz"],
        "extra_body": {"receipt": True},
    }
    whole = create(**asked)
    *chunks, last = create(**asked, stream=True, stream_options={"include_usage": True})
    assert last.usage == whole.usage and not last.choices and last.seed == 2
    assert "stop" in [choice.receipt["reply"]["ending"] for choice in whole.choices]
    for choice in whole.choices:
        own = [x.choices[0] for x in chunks if x.choices[0].index == choice.index]
        text = choice.message.content if is_chat else choice.text
        assert "".join(x.delta.content if is_chat else x.text for x in own) == text
        assert "a" not in text and choice.receipt["settings"]["seed"] == 2 + choice.index
        assert [x.finish_reason for x in own] == [None] * (len(own) - 1) + [choice.finish_reason]
        assert own[-1].receipt == choice.receipt
        for name, wanted in choice.logprobs.to_dict().items():
            assert sum((getattr(x.logprobs, name) or [] for x in own[:-1]), []) == (
                getattr(choice.logprobs, name) or []
            ), wanted


def test_the_client_s_own_helper_follows_a_stream(client):
    asked = {"model": "small", "messages": HELLO, "temperature": 0, "max_tokens": 20}
    with client.chat.completions.stream(**asked) as stream:
        for _ in stream:
            pass
        message = stream.current_completion_snapshot.choices[0].message
    assert message.content == client.chat.completions.create(**asked).choices[0].message.content


@pytest.mark.parametrize("most", [0, 1])
def test_an_echo_scores_the_prompts(client, chat_model, most):
    prompts = ["x", "Tea <|end|>time", "long " * 150]
    asked = {"model": "small", "echo": True, "logprobs": 1, "max_tokens": most, "temperature": 0}
    found = client.completions.create(prompt=prompts, **asked)
    encoded = list(map(chat_model.tokenizer.encode, prompts))
    assert client.completions.create(prompt=encoded, **asked).choices == found.choices
    for prompt, tokens, choice in zip(prompts, encoded, found.choices, strict=True):
        reply = chat_model.generate(tokens, most)
        assert choice.text == prompt + reply.text
        tokens, scores = tokens + reply.tokens, choice.logprobs
        rows = log_softmax(chat_model.logits(tokens))
        assert scores.token_logprobs[0] is None and scores.top_logprobs[0] is None
        wanted = [row[token] for row, token in zip(rows, tokens[1:])]
        assert scores.token_logprobs[1:] == pytest.approx(wanted, abs=1e-5)
        exact = np.asarray(sb.log_softmax(chat_model.logits(tokens), -1))
        assert scores.token_logprobs[1:] == [row[token] for row, token in zip(exact, tokens[1:])]
        best = [max(top.values()) for top in scores.top_logprobs[1:]]
        assert best == pytest.approx(rows[:-1].max(-1), abs=1e-5)
        for name, at in list(zip(scores.tokens, scores.text_offset))[: len(tokens) - most]:
            assert prompt.startswith(name, at)


def test_a_request_without_a_seed_is_told_its_own(client):
    first, second = (client.completions.create(model="small", prompt="a") for _ in range(2))
    assert first.seed != second.seed and first.usage.completion_tokens <= 16
    assert (
        client.completions.create(model="small", prompt="a", seed=first.seed).choices
        == first.choices
    )


def test_200_equal_requests_among_200_others_give_one_reply(client, chat_model):
    def ask(text, **options):
        made = client.chat.completions.create(
            model="small", messages=[{"role": "user", "content": text}], **options
        )
        return made.model_dump(exclude={"id", "created"})

    story = "".join(random.Random(1).choices("abcdefgh ", k=700))
    equal = {
        "seed": 1,
        "max_tokens": 24,
        "logprobs": True,
        "top_logprobs": 5,
        "extra_body": {"receipt": True},
    }
    with concurrent.futures.ThreadPoolExecutor(400) as threads:
        replies, others = [], []
        for i in range(200):
            own = {"temperature": i % 3 / 2, "max_tokens": 1 + i % 60, "logprobs": i % 2 == 0}
            others.append(threads.submit(ask, story[: i * 37 % 700] + str(i), **own))
            replies.append(threads.submit(ask, story[:300], **equal))
    assert len({json.dumps(x.result()["choices"]) for x in others}) > 150
    alone = ask(story[:300], **equal, user="shares no prefix")
    assert [x.result() for x in replies] == [alone] * 200
    sb.llm.verify(chat_model, alone["choices"][0]["receipt"])


def test_verify_takes_a_whole_response(server, chat_folder):
    _, response = server.ask({"prompt": "ab", "n": 2, "echo": True, "receipt": True})
    line = "verify", chat_folder, "-", "--device=cpu"
    assert samebits(*line, given=json.dumps(response).encode())[0] == 0
    for seed in response["seed"] - 1, response["seed"] + 1:
        changed = json.dumps(response | {"seed": seed}).encode()
        assert "choice 0: FAILED: the seed" in samebits(*line, given=changed)[1]
    response["choices"][1]["text"] += "!"
    del response["choices"][0]["receipt"]
    status, output, errors = samebits(*line, given=json.dumps(response).encode())
    assert status == 1 and "choice 1: FAILED: the text of the response" in output
    assert "choice 0: it has no receipt" in errors


def test_fields_that_ask_for_nothing_are_taken(client):
    plain = {"model": "small", "seed": -1, "max_tokens": 5}
    parts = [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}]
    idle = {
        "frequency_penalty": 0.0,
        "tools": [],
        "logit_bias": None,
        "response_format": {"type": "text"},
    }
    found = client.chat.completions.create(messages=parts, **plain, **idle)
    assert found.choices == client.chat.completions.create(messages=HELLO, **plain).choices
    again = [*HELLO, found.choices[0].message.model_dump(), *HELLO]
    assert client.chat.completions.create(messages=again, **plain).choices


def test_many_logprobs_shorten_a_chat_s_default_length(client):
    asked = {"model": "small", "messages": HELLO, "n": 50, "logprobs": True, "top_logprobs": 20}
    found = client.chat.completions.create(**asked, stop=[*"aeiou"], extra_body={"receipt": True})
    assert found.choices[0].receipt["settings"]["max_tokens"] == 2**20 // 21 // 50


IMAGE = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a"}}]}]


@pytest.mark.parametrize(
    "field, body",
    [
        ("frequency_penalty", {"prompt": "a", "frequency_penalty": 0.5}),
        ("logit_bias", {"prompt": "a", "logit_bias": {"1": 5}}),
        ("best_of", {"prompt": "a", "best_of": 2}),
        ("temprature", {"prompt": "a", "temprature": 1}),
        ("temperature", {"prompt": "a", "temperature": float("nan")}),
        ("temperature", {"prompt": "a", "temperature": 10**400}),
        ("max_tokens", {"prompt": "a", "max_tokens": True}),
        ("seed", {"prompt": "a", "seed": 2**64}),
        ("stop", {"prompt": "a", "stop": [""]}),
        ("n", {"prompt": ["a"] * 2, "n": 200}),
        ("logprobs", {"prompt": "a", "logprobs": 21}),
        ("logprobs", {"prompt": "a", "logprobs": 20, "n": 50, "max_tokens": 2000}),
        ("stream_options.a", {"prompt": "a", "stream_options": {"a": 1}}),
        ("prompt", {}),
        *[("prompt", {"prompt": x}) for x in ("", [], [264], [1, "a"], [[1], []], "\ud800")],
        *[("prompt", {"prompt": "a" * n}) for n in (2033, 1 << 22)],
        ("tools", {"messages": HELLO, "tools": [{"type": "function"}]}),
        ("response_format", {"messages": HELLO, "response_format": {"type": "json_object"}}),
        ("echo", {"messages": HELLO, "echo": True}),
        ("top_logprobs", {"messages": HELLO, "top_logprobs": 2}),
        ("messages", {"messages": []}),
        ("messages[0]", {"messages": ["a"]}),
        ("messages[0].role", {"messages": [{"role": "tool", "content": "a"}]}),
        ("messages[0].name", {"messages": [HELLO[0] | {"name": "a"}]}),
        ("messages[0].content[0].type", {"messages": IMAGE}),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_what_it_cannot_do_is_refused_by_name(server, field, body):
    status, found = server.ask(
        body, "/v1/chat/completions" if "messages" in body else "/v1/completions"
    )
    assert (status, found["error"]["param"]) == (400, field)
    assert field in found["error"]["message"] or field == "prompt"
