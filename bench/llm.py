"""SmolLM2 on sb::cpu beside llama.cpp: tokens a second, and the divergence from the float model.

    llm.py PROGRAM FOLDER

PROGRAM is samebits-llm-bench, and FOLDER is where the GGUF files are kept. It needs samebits[llm],
llama-cpp-python, gguf, safetensors and PyTorch with transformers.
"""

import ctypes
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
import samebits as sb
import torch
import transformers
from gguf_files import convert
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = Path("/usr/share/common-licenses")
CORES = len(os.sched_getaffinity(0))


def quantized(source: Path, kind: str) -> Path:
    made = source.with_name(f"smollm2-{kind}.gguf")
    if not made.exists():
        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
        if llama_cpp.llama_model_quantize(bytes(source), bytes(made), ctypes.byref(options)) != 0:
            raise RuntimeError(f"llama.cpp could not make {made}")
    return made


def open_peer(path: Path, **options: Any) -> Any:
    threads = {"n_threads": CORES, "n_threads_batch": CORES}
    return llama_cpp.Llama(str(path), n_ctx=1024, verbose=False, **threads, **options)


def tokens_a_second(tokens: int, run: Callable[[], None]) -> float:
    times = []
    for _ in range(6):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return tokens / statistics.median(times[1:])


def speeds_of_peer(path: Path) -> np.ndarray:
    """Of a prompt and of a reply, with flash attention or without, whichever is quicker."""

    def speeds(peer: Any) -> list[float]:
        def run(chunks: list[list[int]]) -> None:
            peer.reset()
            for chunk in chunks:
                peer.eval(chunk)

        ids = [(1 + i * 7919) % 30000 for i in range(512)]
        singles = [[token] for token in ids[:128]]
        return [
            tokens_a_second(512, lambda: run([ids])),
            tokens_a_second(128, lambda: run(singles)),
        ]

    return np.max([speeds(open_peer(path, flash_attn=flash)) for flash in (False, True)], 0)


def divergence(wanted: np.ndarray, got: np.ndarray) -> float:
    """Kullback and Leibler's, as a mean over the positions."""
    p, q = (torch.from_numpy(x).double().log_softmax(-1) for x in (wanted, got))
    return (p.exp() * (p - q)).sum(-1).mean().item()


def divergences(path: Path, texts: list[list[int]], wanted: list[np.ndarray]) -> np.ndarray:
    ours, peer = sb.llm.load(path, sb.cpu(threads=0)), open_peer(path, logits_all=True)
    found = []
    for ids, logits in zip(texts, wanted):
        peer.reset()
        peer.eval(ids)
        found.append([divergence(logits, x) for x in (ours.logits(ids), peer.scores[: len(ids)])])
    return np.mean(found, 0)


def main(program: str, folder: Path) -> None:
    original = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors"]))
    source = folder / "smollm2-BF16.gguf"
    if not source.exists():
        folder.mkdir(parents=True, exist_ok=True)
        convert(original, source, "BF16")
    encode = sb.llm.tokenizer.from_file(original / "tokenizer.json").encode
    names = "Apache-2.0", "Artistic", "GPL-3", "MPL-2.0"
    texts = [encode(" ".join((TEXTS / name).read_text().split()))[:512] for name in names]
    judge = transformers.AutoModelForCausalLM.from_pretrained(original, dtype=torch.float32)
    with torch.no_grad():
        wanted = [judge(torch.tensor([ids])).logits[0].numpy() for ids in texts]

    print("| Type | Prompt | llama.cpp | Reply | llama.cpp | Divergence | llama.cpp |")
    print("|---" * 7 + "|")
    for kind in "Q4_0", "Q4_K_M", "Q8_0":
        path = quantized(source, kind)
        turns = [
            [np.loadtxt([subprocess.check_output([program, "cpu", path])]), speeds_of_peer(path)]
            for _ in range(3)
        ]
        cells = [f"{x:.0f}" for x in np.median(turns, 0).T.flat]
        cells += [f"{x:.5f}" for x in divergences(path, texts, wanted)]
        print("|", " | ".join([kind, *cells]), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
