"""The compressor's file. Format 1 is as follows, with little-endian numbers.

| Bytes | Content                                                              |
|-------|----------------------------------------------------------------------|
| 4     | "SBZ" and the format's number                                        |
| 8     | The digest of the model's weights and vocabulary                     |
| 8     | The digest of the original                                           |
| 4     | The number of tokens                                                 |
| 1     | The length of the model's name, which follows in UTF-8               |
| 4     | For each chunk: the number of its range coder's words, which follow  |
| 8     | The digest of all before it                                          |

A digest is CRC-64/XZ, and a word has 32 bits.
"""

import dataclasses
import struct

import numpy as np
import samebits as sb

MAGIC = b"SBZ"
FORMAT = 1
_HEAD = struct.Struct("<3sBQQIB")
_TAIL = struct.Struct("<Q")


class BadInput(Exception):
    """What the user gave cannot be compressed or decompressed."""


def checksum(data: bytes) -> int:
    return sb.digest(np.frombuffer(data, np.uint8))


@dataclasses.dataclass(frozen=True)
class Archive:
    model_name: str
    model_digest: int
    original_digest: int
    token_count: int
    chunks: list[np.ndarray]

    def to_bytes(self) -> bytes:
        name = self.model_name.encode(errors="replace")[-255:]
        numbers = (self.model_digest, self.original_digest, self.token_count, len(name))
        body = _HEAD.pack(MAGIC, FORMAT, *numbers) + name
        body += b"".join(np.r_[len(words), words].astype("<u4").tobytes() for words in self.chunks)
        return body + _TAIL.pack(checksum(body))

    @staticmethod
    def from_bytes(data: bytes) -> "Archive":
        if not data.startswith(MAGIC):
            raise BadInput("it was not made by this compressor")
        body, tail = data[: -_TAIL.size], data[-_TAIL.size :]
        if len(body) < _HEAD.size or tail != _TAIL.pack(checksum(body)):
            raise BadInput("it is damaged or cut short: its checksum is wrong")
        _, version, model, original, token_count, name_length = _HEAD.unpack_from(body)
        if version != FORMAT:
            raise BadInput(f"it has format {version}, and this program reads format {FORMAT}")
        name, rest = body[_HEAD.size :][:name_length], body[_HEAD.size + name_length :]
        words = np.frombuffer(rest, "<u4", len(rest) // 4)
        chunks = []
        while len(words) > 0:
            chunk, words = np.split(words[1:], [int(words[0])])
            chunks.append(chunk.copy())
        return Archive(name.decode(errors="replace"), model, original, token_count, chunks)
