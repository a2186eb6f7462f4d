"""Python gives the digests that are committed for samebits-check."""

import re
from pathlib import Path

import numpy as np
import samebits as sb
from check_programs import PROGRAMS, Inputs

SOURCES = "".join(
    p.read_text() for p in Path(__file__).parents[2].glob("tools/check/*_programs.cpp")
)
DIGESTS = dict(re.findall(r'\{"([^"]+)", [^"]+, (0x[0-9a-f]{16})\}', SOURCES))


def digest_of(name, on):
    results = on.eval(list(PROGRAMS[name](Inputs(on))))
    return f"{sb.digest(np.array([sb.digest(on.download(x)) for x in results], np.uint64)):#018x}"


def test_every_program_has_its_twin():
    assert sorted(PROGRAMS) == sorted(DIGESTS)


def test_the_digests_are_those_of_cpp(on):
    # PoCL takes minutes to build them all, which the tests of samebits-check spend already.
    is_slow = isinstance(on, sb.opencl) and not on._native.is_quick_gpu
    names = list(DIGESTS)[:: 8 if is_slow else 1]
    assert {name: digest_of(name, on) for name in names} == {name: DIGESTS[name] for name in names}


def test_a_digest_is_crc_64_xz():
    assert sb.digest(np.frombuffer(b"123456789", np.uint8)) == 0x995DC9BBDF1939FA


def test_a_device_that_flushes_keeps_subnormals():
    on = sb.opencl(flush_subnormals=True)
    x = np.arange(1, 100, dtype=np.uint32).view(np.float32)
    twice = on.upload(x) + on.upload(x)
    assert "sb_add_float" in on.explain(twice).source
    assert on.download(on.eval(twice)).view(np.uint32).tolist() == list(range(2, 200, 2))
