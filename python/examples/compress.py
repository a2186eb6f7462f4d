"""A lossless compressor for text: GPT-2 predicts each token, and a range coder codes it.

Compressing runs the model on whole sequences. Decompressing must run it token by token, perhaps on
another machine, and is lost if one bit of one probability differs there.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import samebits as sb
from constriction import stream
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tqdm import tqdm

from archive import Archive, BadInput, checksum
from gpt2 import Decoder, Gpt2
from options import add_device_option, backend_named
from vocabulary import Vocabulary

DEFAULT_MODEL = "distilbert/distilgpt2"
CHUNKS_AT_ONCE = 8  # They share each pass over the weights, which is most of what a token costs.
BY_SHARES = stream.model.Categorical(perfect=False)


@sb.configure
def shares_of(logits: sb.operand) -> sb.expr:
    return sb.softmax(logits, -1)


class Compressor:
    """Codes tokens in chunks, each as long as the model's context and independent of the others."""

    def __init__(self, name: str, model: Gpt2, vocabulary: Vocabulary) -> None:
        self.name = name
        self.model = model
        self.vocabulary = vocabulary
        digests = [sb.digest(model.weights[key]) for key in sorted(model.weights)]
        digests.append(checksum(b"".join(b"%d %b" % (len(x), x) for x in vocabulary.pieces)))
        self.digest = sb.digest(np.array(digests, np.uint64))

    @staticmethod
    def load(on: sb.backend, name: str) -> "Compressor":
        """`name` is a folder, or else a model on the Hugging Face hub."""
        weights, tokenizer = (
            str(Path(name, file)) if Path(name).is_dir() else hf_hub_download(name, file)
            for file in ("model.safetensors", "tokenizer.json")
        )
        try:
            model = Gpt2(on, load_file(weights))
            vocabulary = Vocabulary(Path(tokenizer).read_text("utf-8"))
        except (KeyError, ValueError, SafetensorError) as fault:
            raise BadInput(f"{name} is not a whole GPT-2: {fault!r}") from None
        return Compressor(name, model, vocabulary)

    def compress(self, data: bytes) -> Archive:
        tokens = self.vocabulary.encode(data)
        if self.vocabulary.decode(tokens) != data:
            raise BadInput(f"the tokenizer of {self.name} would change it")
        chunks = []
        with tqdm(total=len(tokens), desc="compressing", unit=" tokens") as progress:
            for first in range(0, len(tokens), self.model.context):
                chunk = np.array(tokens[first : first + self.model.context], np.int32)
                chunks.append(self._encoded(chunk))
                progress.update(len(chunk))
        return Archive(self.name, self.digest, checksum(data), len(tokens), chunks)

    def _encoded(self, tokens: np.ndarray) -> np.ndarray:
        before = np.r_[self.vocabulary.end_of_text, tokens[:-1]]
        coder = stream.queue.RangeEncoder()
        coder.encode(tokens, BY_SHARES, np.asarray(shares_of(self.model.logits(before[None])))[0])
        return coder.get_compressed()

    def decompress(self, archive: Archive) -> bytes:
        if archive.model_digest != self.digest:
            raise BadInput(
                f"it needs the model {archive.model_name!r} with the digest "
                f"{archive.model_digest:#018x}, but {self.name!r} has {self.digest:#018x}; "
                "name the right one with --model"
            )
        count, context = archive.token_count, self.model.context
        lengths = [min(context, count - first) for first in range(0, count, context)]
        if len(lengths) != len(archive.chunks):
            raise BadInput(
                f"it is damaged: {len(archive.chunks)} chunks cannot hold {count} tokens"
            )
        tokens = []
        with tqdm(total=count, desc="decompressing", unit=" tokens") as progress:
            for first in range(0, len(lengths), CHUNKS_AT_ONCE):
                some = slice(first, first + CHUNKS_AT_ONCE)
                tokens += self._decoded(archive.chunks[some], lengths[some], progress)
        data = self.vocabulary.decode(tokens)
        if checksum(data) != archive.original_digest:
            raise BadInput("what it decodes to does not have the original's checksum")
        return data

    def _decoded(self, chunks: list[np.ndarray], lengths: list[int], progress: tqdm) -> list[int]:
        """The chunks go side by side. One that has ended is fed padding."""
        coders = [stream.queue.RangeDecoder(words) for words in chunks]
        decoder = Decoder(self.model, len(chunks))
        tokens = np.full((len(chunks), 1 + max(lengths)), self.vocabulary.end_of_text)
        for at in range(max(lengths)):
            shares = np.asarray(shares_of(decoder.feed(tokens[:, at])))
            for i in np.flatnonzero(np.array(lengths) > at):
                try:
                    [tokens[i, at + 1]] = coders[i].decode(BY_SHARES, shares[i])
                except AssertionError:
                    raise BadInput("it does not decode with this model") from None
                progress.update()
        return [token for row, n in zip(tokens.tolist(), lengths) for token in row[1 : n + 1]]


def write_new(path: Path, data: bytes) -> None:
    """Leaves no part of a file behind, and replaces none."""
    path.touch(exist_ok=False)
    try:
        path.write_bytes(data)
    except BaseException:
        path.unlink()
        raise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["compress", "decompress"])
    parser.add_argument("input", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help="a GPT-2 on the hub or in a folder: %(default)s"
    )
    add_device_option(parser)
    given = parser.parse_args()

    try:
        data = given.input.read_bytes()
        archive = Archive.from_bytes(data) if given.action == "decompress" else None
        # The work may take hours, so first see that its result can be written.
        write_new(given.output, b"")
        given.output.unlink()
        compressor = Compressor.load(backend_named(given.device), given.model)
        result = compressor.decompress(archive) if archive else compressor.compress(data).to_bytes()
        write_new(given.output, result)
    except BadInput as fault:
        sys.exit(f"{given.action}: {given.input}: {fault}")
    except (OSError, ValueError, sb.error) as fault:
        sys.exit(f"{given.action}: {fault}")
    print(f"{given.input}: {len(data)} bytes; {given.output}: {len(result)} bytes")


if __name__ == "__main__":
    main()
