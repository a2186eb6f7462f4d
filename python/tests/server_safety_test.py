"""`samebits serve`, left running: who gets in, its limits, and clients that misbehave."""

import concurrent.futures
import contextlib
import json
import random
import select
import shutil
import signal
import socket
import time
from pathlib import Path

import numpy as np
import openai
import pytest
import safetensors.numpy
from commands import samebits, serving
from processes import PATIENCE, command

SHORT = {"prompt": "a", "max_tokens": 2, "seed": 1}
ENDLESS = {"prompt": "a", "max_tokens": 1 << 20, "ignore_eos": True}


@pytest.fixture(scope="module")
def long_folder(chat_folder, tmp_path_factory):
    """Its context would take hours to fill."""
    folder = shutil.copytree(chat_folder, tmp_path_factory.mktemp("long") / "small")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 1 << 21}))
    return folder


@pytest.fixture(scope="module")
def server(long_folder):
    with serving(long_folder, "--device=cpu", "--batch=1", "--queue=1") as running:
        yield running


def wait_for_status(server, status, body):
    deadline = time.monotonic() + PATIENCE
    while server.ask(body)[0] != status:
        assert time.monotonic() < deadline


def test_another_address_needs_a_key(chat_folder, monkeypatch):
    """The model is missing, so that nothing listens even if this check fails."""
    monkeypatch.delenv("SAMEBITS_API_KEY", raising=False)
    for options, message in [
        (["--host=0.0.0.0"], "needs --api-key"),
        (["--host="], "needs --api-key"),
        (["--api-key="], "not empty"),
        (["--port=70000"], "no such port"),
    ]:
        status, _, errors = samebits("serve", chat_folder / "missing", "--port=0", *options)
        assert status == 2 and message in errors


def test_each_key_opens_and_nothing_else(chat_folder, monkeypatch):
    monkeypatch.setenv("SAMEBITS_API_KEY", "one, two")
    with serving(chat_folder, "--device=cpu") as server:
        for key in "one", "two":
            with server.client(key) as client:
                assert client.completions.create(model="small", **SHORT).choices
        for key in "on", "one, two":
            with server.client(key) as client, pytest.raises(openai.AuthenticationError):
                client.models.list()
        assert server.ask(SHORT)[0] == server.ask(SHORT, headers={"Authorization": "é"})[0] == 401


def test_without_a_key_no_web_page_gets_in(server):
    for name, value in ("Host", "a.example"), ("Origin", "http://a.example"), ("Origin", "null"):
        assert server.ask(SHORT, headers={name: value})[0] == 403
    assert server.ask(SHORT, headers={"Host": "[::1]:1", "Origin": "http://localhost:2"})[0] == 200


def test_what_is_no_request_gets_its_status(server):
    for body in b"", b"{", b"[]", b"\xff", b"[" * 100_000, b'{"seed": ' + b"9" * 9999 + b"}":
        assert server.ask(body)[0] == 400
    assert server.ask(b" " * (9 << 20))[0] == server.ask(iter([b" " * (1 << 20)] * 9))[0] == 413
    assert server.ask(None, method="GET")[0] == 405
    assert server.ask(SHORT, "/v1/embeddings")[0] == 404
    assert server.ask(SHORT | {"n": 3})[0] == 400
    assert server.ask(SHORT)[0] == 200


@pytest.mark.parametrize("streams", [False, True])
def test_a_full_queue_is_told_and_a_client_that_leaves_frees_its_place(server, streams):
    with contextlib.closing(server.connect()) as line:
        line.request("POST", "/v1/completions", json.dumps(ENDLESS | {"stream": streams}))
        wait_for_status(server, 503, SHORT | {"n": 2})
    wait_for_status(server, 200, SHORT | {"n": 2})


def test_bodies_that_never_end_share_a_limit(server):
    with contextlib.ExitStack() as held:
        lines = [held.enter_context(contextlib.closing(server.connect())) for _ in range(17)]
        for line in lines:
            line.request(
                "POST", "/v1/completions", b" " * ((8 << 20) - 1), {"Content-Length": 8 << 20}
            )
        [answered, *_], _, _ = select.select([line.sock for line in lines], [], [], PATIENCE)
        assert answered.recv(12) == b"HTTP/1.1 503"
    wait_for_status(server, 200, SHORT)


def test_a_client_that_stalls_is_dropped(chat_folder):
    impatient = command("""
        import samebits._commands.main as main, samebits._server.app as app
        app.PATIENCE = 0.5
        main.main()
    """)
    head = b"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\n"
    with serving(chat_folder, "--device=cpu", command=impatient) as server:
        for sent, answer in (b"", b""), (head, b""), (head + b"Content-Length: 9\r\n\r\n{", b"408"):
            with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as line:
                line.sendall(sent)
                assert line.makefile("rb").read()[9:12] == answer


def test_at_ctrl_c_a_running_reply_is_told_that_the_server_stops(long_folder):
    with (
        serving(long_folder, "--device=cpu") as server,
        contextlib.closing(server.connect()) as line,
    ):
        line.request("POST", "/v1/completions", json.dumps(ENDLESS | {"stream": True}))
        response = line.getresponse()
        server.process.send_signal(signal.SIGINT)
        assert b"the server is stopping" in response.read()
        assert server.process.wait(PATIENCE) == 130


def test_a_reply_whose_logits_are_nan_harms_no_other(chat_folder, chat_model, tmp_path):
    folder = shutil.copytree(chat_folder, tmp_path / "small")
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    weights["model.embed_tokens.weight"][263] = np.nan
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    wanted = chat_model.generate("b", 300, stops_at_end_token=False)
    assert 263 not in wanted.tokens
    with serving(folder) as server, server.client() as client:
        asked = {"model": "small", "temperature": 0, "extra_body": {"ignore_eos": True}}
        healthy = client.completions.create(prompt="b", max_tokens=300, stream=True, **asked)
        for options in {"temperature": 0}, {"logprobs": 1}:
            status, found = server.ask({"prompt": [1, 263]} | options)
            assert status == 500 and "NaN" in found["error"]["message"]
        with pytest.raises(openai.APIError, match="NaN"):
            list(client.completions.create(prompt=[263], stream=True, **asked))
        assert "".join(x.choices[0].text for x in healthy) == wanted.text


def test_memory_is_flat_over_10_000_requests(chat_folder):
    """The first 3,000 fill the caches. Some requests are bad, and some clients leave."""

    def ask(number):
        own = random.Random(number)
        prompt = [own.randrange(256) for _ in range(own.randrange(1, 100))]
        body = {
            "prompt": prompt,
            "max_tokens": 4,
            "logprobs": 2,
            "receipt": True,
            "user": str(number),
        }
        if number % 10 == 0:
            assert server.ask(body | {"suffix": "a"})[0] == 400
        elif number % 10 == 1:
            with contextlib.closing(server.connect()) as line:
                line.request(
                    "POST",
                    "/v1/completions",
                    json.dumps(body | {"max_tokens": 900, "stream": True}),
                )
                assert line.getresponse().read(1)
        else:
            assert server.ask(body)[0] == 200

    def megabytes_after(numbers):
        with concurrent.futures.ThreadPoolExecutor(8) as threads:
            list(threads.map(ask, numbers))
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024

    with serving(chat_folder, "--device=cpu") as server:
        warm = megabytes_after(range(3000))
        last = megabytes_after(range(3000, 10_000))
        assert last - warm < 7  # That is 1 KiB a request.
