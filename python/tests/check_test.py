"""The command `samebits check`."""

import subprocess
import sys

import samebits as sb


def check(*arguments, **options):
    command = [sys.executable, "-m", "samebits", "check", *arguments]
    return subprocess.run(command, text=True, stderr=subprocess.PIPE, timeout=300, **options)


def test_the_report_names_the_release_and_counts_the_programs():
    done = check("--only=3 threads", stdout=subprocess.PIPE)
    lines = done.stdout.splitlines()
    assert done.returncode == 0
    assert lines[0].startswith(f"samebits {sb.__version__}, built for ")
    assert lines[-2:] == ["  73 exact, 0 refused, 0 wrong", "No result is wrong."]


def test_a_report_that_is_lost_is_an_error():
    with open("/dev/full", "w") as full:
        done = check("--only", "3 threads", stdout=full)
    assert done.returncode == 2 and "could not be written" in done.stderr


def test_a_bad_option_is_named():
    for arguments in ["--fast"], ["--locale", "xx"], ["--only", "abacus"]:
        done = check(*arguments, stdout=subprocess.DEVNULL)
        assert done.returncode == 2 and f"samebits check: {arguments[0]}: " in done.stderr
