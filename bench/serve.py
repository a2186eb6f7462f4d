"""The speed of `samebits serve` beside `generate`, in tokens a second, on the best backend.

    serve.py MODEL FOLDER

It also sends 200 equal requests among 200 others, and saves the receipts of a full batch in FOLDER.
"""

import concurrent.futures
import contextlib
import functools
import http.client
import json
import random
import re
import statistics
import subprocess
import sys
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import samebits as sb

Json = dict[str, Any]

LENGTH = 128
KINDS: dict[str, Json] = {
    "greedy": {"temperature": 0},
    "sampled": {"temperature": 0.8, "top_p": 0.95, "seed": 1},
}
EXTRAS: dict[str, Json] = {"receipts": {"receipt": True}, "logprobs": {"logprobs": 5}}


def fresh_prompt(length: int = 16) -> list[int]:
    return [random.randrange(256) for _ in range(length)]


def tokens_a_second(work: Callable[[], int], runs: int) -> float:
    """The median, after a run that builds the kernels. It includes the prompts' time."""
    speeds = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        speeds.append(work() / (time.perf_counter() - start))
    return statistics.median(speeds[1:])


@contextlib.contextmanager
def serving(model: str) -> Iterator[str]:
    line = [sys.executable, "-m", "samebits", "serve", model, "--port=0"]
    start = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            greeting = server.stdout.readline()
            print(f"{greeting.strip()}, after {time.perf_counter() - start:.1f} s")
            yield re.findall(r"http://\S+", greeting)[0]
        finally:
            server.terminate()


def post_all(url: str, bodies: list[Json]) -> list[bytes]:
    """Each from a client of its own."""
    where = urllib.parse.urlsplit(url)

    def post(body: Json) -> bytes:
        with contextlib.closing(http.client.HTTPConnection(where.netloc)) as line:
            line.request("POST", where.path, json.dumps(body))
            return line.getresponse().read()

    with concurrent.futures.ThreadPoolExecutor(len(bodies)) as threads:
        return list(threads.map(post, bodies))


def streamed_tokens(url: str, clients: int, how: Json) -> int:
    asked: Json = {"max_tokens": LENGTH, "ignore_eos": True, "stream": True} | how
    asked["stream_options"] = {"include_usage": True}
    bodies = [asked | {"prompt": fresh_prompt()} for _ in range(clients)]
    usages = (x.split(b"\n\ndata: ")[-2] for x in post_all(f"{url}/completions", bodies))
    return sum(json.loads(x)["usage"]["completion_tokens"] for x in usages)


def compare_speeds(model: sb.llm.model, url: str) -> None:
    def generate(how: Json) -> int:
        return len(model.generate(fresh_prompt(), LENGTH, stops_at_end_token=False, **how).tokens)

    for kind, how in KINDS.items():
        direct = tokens_a_second(functools.partial(generate, how), 5)
        print(f"{kind}: generate {direct:.1f}")
        for name, extra in {"plain": {}, **EXTRAS}.items():
            one = tokens_a_second(functools.partial(streamed_tokens, url, 1, how | extra), 5)
            many = tokens_a_second(functools.partial(streamed_tokens, url, 32, how | extra), 3)
            print(f"  {name}: one client {one:.1f} ({one / direct:.0%}), 32 clients {many:.0f}")


def time_single_passes(model: sb.llm.model, url: str) -> None:
    """Work that needs the logits after every token of a text."""

    def score() -> int:
        bodies = [{"prompt": fresh_prompt(512), "echo": True, "logprobs": 1, "max_tokens": 1}] * 4
        return sum(
            json.loads(x)["usage"]["prompt_tokens"] for x in post_all(f"{url}/completions", bodies)
        )

    def verify() -> int:
        sb.llm.verify(model, receipt)
        return 2048

    receipt = model.generate(
        fresh_prompt(), 2032, stops_at_end_token=False, **KINDS["sampled"]
    ).receipt
    print(
        f"scoring prompts {tokens_a_second(score, 3):.0f}, verify {tokens_a_second(verify, 3):.0f}"
    )


def crowd(url: str, folder: Path) -> None:
    def chat(text: str, **how: Any) -> Json:
        return {"messages": [{"role": "user", "content": text}], "receipt": True} | how

    equal = chat("Tell me a story.", seed=1, max_tokens=48, logprobs=True, top_logprobs=5)
    own = random.Random(1)
    bodies = []
    for i in range(200):
        text = " ".join(own.choices(["tea", "for", "two", "and", "why", "not"], k=1 + i % 40))
        bodies += [equal, chat(text, seed=i, temperature=i % 3 / 2, max_tokens=16 + i % 64)]
    start = time.perf_counter()
    responses = list(map(json.loads, post_all(f"{url}/chat/completions", bodies)))
    seconds = time.perf_counter() - start
    responses.append(json.loads(post_all(f"{url}/chat/completions", [equal])[0]))
    replies = {json.dumps(x["choices"]) for x in responses[::2]}
    print(f"200 equal requests among 200 others took {seconds:.1f} s")
    print(f"distinct replies to those and to one alone, by logprobs and receipts: {len(replies)}")
    folder.mkdir(exist_ok=True)
    for i, response in enumerate(responses[199:215:2] + responses[200:201]):
        (folder / f"{i}.json").write_text(json.dumps(response["choices"][0]["receipt"]) + "\n")
    if len(replies) != 1:
        sys.exit("a reply depended on its batch")


def main(name: str, folder: str) -> None:
    with serving(name) as url:
        model = sb.llm.load(name)
        compare_speeds(model, url)
        time_single_passes(model, url)
        crowd(url, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
