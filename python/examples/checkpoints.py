"""A folder of checkpoints, each a safetensors file such as step-000100.safetensors.

A file has the state of small_gpt.py, under names such as "weights/0.qkv", and "losses", one for each
step so far. Its metadata are "run", the settings and the text's digest as JSON, and "digest".
"""

import dataclasses
import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import samebits as sb
from small_gpt import State


@dataclasses.dataclass
class Checkpoint:
    run: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def of(cls, run: dict[str, Any], state: State, losses: list[float]) -> "Checkpoint":
        arrays = {"losses": np.array(losses, np.float32)}
        for part in "weights", "first", "second":
            arrays |= {f"{part}/{name}": np.array(x) for name, x in state[part].items()}
        return cls(run, arrays)

    @property
    def steps(self) -> int:
        return len(self.arrays["losses"])

    def digest(self) -> str:
        each = [sb.digest(self.arrays[name]) for name in sorted(self.arrays)]
        return f"{sb.digest(np.array(each, np.uint64)):016x}"

    def restore(self, state: State, on: sb.backend) -> list[float]:
        """Overwrites the state, and gives the losses."""
        for part in "weights", "first", "second":
            for name, x in state[part].items():
                on.assign(x, self.arrays[f"{part}/{name}"])
        on.assign(state["steps"], self.steps)
        return self.arrays["losses"].tolist()


def path_of(folder: Path, steps: int) -> Path:
    return folder / f"step-{steps:06}.safetensors"


def saved_steps(folder: Path) -> list[int]:
    names = (re.fullmatch(r"step-(\d{6,})\.safetensors", path.name) for path in folder.iterdir())
    return sorted(int(name[1]) for name in names if name)


def load(path: Path) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "np") as file:
            about = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}
        checkpoint = Checkpoint(json.loads(about["run"]), arrays)
        if checkpoint.digest() == about["digest"]:
            return checkpoint
    except (safetensors.SafetensorError, KeyError, ValueError):
        pass
    raise ValueError(f"{path} is damaged, or is no checkpoint; move it away to go on from another")


def save(checkpoint: Checkpoint, path: Path) -> None:
    about = {"run": json.dumps(checkpoint.run), "digest": checkpoint.digest()}
    write_whole(path, safetensors.numpy.save(checkpoint.arrays, about))


def write_whole(path: Path, data: bytes) -> None:
    """The file gets its name once it is on the disk, so no crash leaves a part of one."""
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as scratch:
        with open(Path(scratch, path.name), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, path)
