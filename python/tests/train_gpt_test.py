"""The example that trains a GPT."""

import os
import shutil
import subprocess
import sys

import checkpoints
import pytest

TEXT = "It was the best of times,\nit was the worst of times.\n" * 9
SMALL = "--layers=1 --width=32 --context=16 --batch=8 --rate=0.02 --every=50".split()


def train(text, folder, *options, device="cpu"):
    script = os.path.join(os.path.dirname(checkpoints.__file__), "train_gpt.py")
    command = [sys.executable, script, text, folder, f"--device={device}", *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "text.txt").write_text(TEXT)
    return folder, train(folder / "text.txt", folder / "run", "--steps=200", *SMALL).stdout


@pytest.fixture
def run(finished, tmp_path):
    """A copy of a finished run's folder, and its text."""
    shutil.copytree(finished[0] / "run", tmp_path / "run")
    return finished[0] / "text.txt", tmp_path / "run"


def test_it_learns_the_text(finished):
    folder, output = finished
    assert "step 200: loss 0.2338, digest cfe5ae60cfdbe435, saved" in output
    assert repr(TEXT[16:37])[:-1] in output
    assert (folder / "run/loss.png").read_bytes().startswith(b"\x89PNG")


def test_it_goes_on_to_the_same_weights_from_a_text_as_windows_saves_it(run, finished, tmp_path):
    (run[1] / "step-000200.safetensors").unlink()
    (tmp_path / "text.txt").write_text(TEXT, "utf-8-sig", newline="\r\n")
    output = train(tmp_path / "text.txt", run[1], "--steps=200").stdout
    assert output.splitlines() == finished[1].splitlines()[-2:]


def test_a_device_replays_a_stretch(run, device):
    output = train(*run, "--replay=100", "--steps=150", device=device.device).stdout
    assert output.splitlines()[0].endswith("the same as the saved one")


def test_a_replay_notices_another_result(run):
    shutil.copy(run[1] / "step-000200.safetensors", run[1] / "step-000150.safetensors")
    assert "but this run gives" in train(*run, "--replay=100", "--steps=150").stderr


def test_a_replay_needs_something_to_compare_with_and_writes_nothing(run, tmp_path):
    assert "no checkpoint after step 0" in train(run[0], tmp_path / "new", "--replay=0").stderr
    before = sorted(run[1].iterdir())
    assert train(*run, "--replay=0", "--every=7").stdout.count("the same as the saved one") == 4
    assert sorted(run[1].iterdir()) == before


def test_a_folder_holds_one_run(run, tmp_path):
    assert "whose seed is 0, not 1" in train(*run, "--seed=1").stderr
    (tmp_path / "other.txt").write_text(TEXT.upper())
    assert "whose text is" in train(tmp_path / "other.txt", run[1]).stderr
    (tmp_path / "other.txt").write_text(TEXT, "utf-16")
    assert "is not in UTF-8" in train(tmp_path / "other.txt", run[1]).stderr


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + b"\x7f"])
def test_a_damaged_checkpoint_is_refused(run, damage):
    last = run[1] / "step-000200.safetensors"
    last.write_bytes(damage(last.read_bytes()))
    assert "step-000200.safetensors is damaged" in train(*run).stderr


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError("the disk is full")

    checkpoints.write_whole(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="full"):
        checkpoints.write_whole(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
