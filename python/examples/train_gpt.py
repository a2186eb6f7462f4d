"""Trains a small GPT on a text, to the same weights on any machine.

It goes on from the folder's last checkpoint. With --replay it starts at an earlier one, perhaps from
another machine, and checks that it reaches the later ones bit for bit. It then writes nothing.
"""

import argparse
import dataclasses
import io
import sys
from pathlib import Path
from typing import Any

import checkpoints
import numpy as np
import samebits as sb
import small_gpt
from checkpoints import Checkpoint
from matplotlib.figure import Figure
from options import add_device_option, backend_named
from small_gpt import Settings
from tqdm import tqdm

SETTINGS = dataclasses.fields(Settings)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="in UTF-8")
    parser.add_argument("folder", type=Path, help="for the checkpoints and loss.png")
    parser.add_argument("--steps", type=int, default=1000, help="where to stop: %(default)s")
    parser.add_argument("--every", type=int, default=100, help="steps between checkpoints")
    parser.add_argument("--replay", type=int, metavar="STEP", help="a checkpoint's step, or 0")
    for field in SETTINGS:
        about = f"of a new run: {field.default}"
        parser.add_argument(f"--{field.name}", type=type(field.default), help=about)
    add_device_option(parser)
    given = parser.parse_args()
    if given.steps < 1 or given.every < 1:
        parser.error("--steps and --every must be positive")
    return given


def read_text(path: Path) -> np.ndarray:
    try:
        return np.frombuffer(path.read_text("utf-8-sig").encode(), np.uint8)
    except UnicodeDecodeError as fault:
        raise ValueError(f"{path} is not in UTF-8: {fault}") from None


def describe_run(
    given: argparse.Namespace, text: np.ndarray, saved: Checkpoint | None
) -> dict[str, Any]:
    """The settings and the text's digest. A folder holds one run, so they must be the saved ones."""
    asked = {f.name: x for f in SETTINGS if (x := getattr(given, f.name)) is not None}
    asked["text"] = f"{sb.digest(text):016x}"
    if saved is None:
        return dataclasses.asdict(Settings()) | asked
    for name, x in asked.items():
        if saved.run[name] != x:
            raise ValueError(
                f"{given.folder} holds a run whose {name} is {saved.run[name]}, not {x}; "
                "name another folder for a new run"
            )
    return saved.run


def keep(checkpoint: Checkpoint, path: Path) -> str:
    """Saves it, or compares it with the one that is there."""
    if not path.exists():
        checkpoints.save(checkpoint, path)
        return "saved"
    if (theirs := checkpoints.load(path).digest()) != checkpoint.digest():
        raise ValueError(
            f"{path} has the digest {theirs}, but this run gives {checkpoint.digest()}"
        )
    return "the same as the saved one"


def plot(losses: list[float], path: Path) -> None:
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(range(1, len(losses) + 1), losses, linewidth=0.8)
    axes.set(xlabel="step", ylabel="loss, in nats for each byte", ylim=0)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=120)
    checkpoints.write_whole(path, picture.getvalue())


def train(given: argparse.Namespace) -> None:
    text = read_text(given.text)
    given.folder.mkdir(parents=True, exist_ok=True)
    known = [0, *checkpoints.saved_steps(given.folder)]
    start = known[-1] if given.replay is None else given.replay
    if given.replay is not None:
        given.steps = min(given.steps, known[-1])
        if not any(start < later <= given.steps for later in known):
            raise ValueError(f"{given.folder} has no checkpoint after step {start} to compare with")
    if start not in known or start > given.steps:
        raise ValueError(
            f"it cannot go from step {start} to {given.steps}; it can start at {known}"
        )
    source = start or known[-1]
    saved = checkpoints.load(checkpoints.path_of(given.folder, source)) if source else None
    run = describe_run(given, text, saved)
    settings = Settings(**{f.name: run[f.name] for f in SETTINGS})
    if len(text) <= settings.context:
        raise ValueError(f"{given.text} needs more bytes than the context's {settings.context}")

    on = backend_named(given.device)
    state = small_gpt.first_state(settings, on)
    losses = saved.restore(state, on) if saved and start else []
    step, tokens, loss = on.configure(small_gpt.step), on.upload(text), on.empty((), np.float32)
    with tqdm(desc=repr(on), initial=start, total=given.steps, disable=None) as progress:
        for done in range(start + 1, given.steps + 1):
            step.run((state, loss), state, tokens, settings)
            losses.append(float(loss))
            progress.set_postfix(loss=f"{losses[-1]:.3f}", refresh=False)
            progress.update()
            is_due = given.replay is None and (done % given.every == 0 or done == given.steps)
            if is_due or done in known:
                checkpoint = Checkpoint.of(run, state, losses)
                outcome = keep(checkpoint, checkpoints.path_of(given.folder, done))
                tqdm.write(
                    f"step {done}: loss {losses[-1]:.4f}, digest {checkpoint.digest()}, {outcome}"
                )
                if is_due:
                    plot(losses, given.folder / "loss.png")

    sample = small_gpt.continuation(state, text[: settings.context].tobytes(), 200, settings)
    print(f"It continues the text's start with {sample.decode(errors='replace')!r}")


def main() -> None:
    try:
        train(arguments())
    except (OSError, ValueError, sb.error) as fault:
        sys.exit(f"train_gpt: {fault}")
    except KeyboardInterrupt:
        sys.exit("train_gpt: stopped; the same command goes on from the last checkpoint")


if __name__ == "__main__":
    main()
