"""Arrays as users hold them, going in and out."""

import copy
import ctypes
import gc
import pickle
import weakref

import numpy as np
import pytest
import samebits as sb
from bits import assert_same, floats

PLAIN = floats(4, 6)


def misaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def field_of_records(x):
    records = np.zeros(x.shape, [("tag", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


HELD = {
    "column-major": np.asfortranarray,
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "backward": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "every other": lambda x: x.repeat(2, 1)[:, ::2],
    "misaligned": misaligned,
    "a field of records": field_of_records,
    "a subclass": np.ma.masked_array,
    "a buffer": memoryview,
}


@pytest.mark.parametrize("hold", HELD.values(), ids=HELD)
def test_any_array_gives_the_plain_ones_result(on, hold):
    x = hold(PLAIN)
    assert_same(on.download(on.upload(x) * 2), PLAIN * 2)
    assert_same(sb.add(on.upload(PLAIN), x), PLAIN * 2)
    assert_same(sb.cpu().eval(sb.view(x) * 2), PLAIN * 2)
    assert sb.digest(x) == sb.digest(PLAIN)


@pytest.mark.parametrize("left", [np.float32(3), np.float64(3), np.int8(3), np.array(3.0), 3])
def test_a_scalar_on_the_left_takes_the_tensors_dtype(on, left):
    y = left * on.upload(PLAIN)
    assert isinstance(y, sb.expr)
    assert_same(y, 3 * PLAIN)


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
@pytest.mark.parametrize(
    "dtype", [bool, "u1", "i8", sb.half, sb.bfloat16, "f8", sb.qs16(3)], ids=str
)
def test_every_bit_comes_back(on, dtype, shape):
    size = np.dtype(dtype).itemsize
    x = np.full(shape, 1 if dtype is bool else 256**size - 2, f"u{size}").view(dtype)
    t = on.upload(x)
    assert (t.shape, t.dtype, t.ndim, t.size, t.nbytes) == (
        shape,
        x.dtype,
        x.ndim,
        x.size,
        x.nbytes,
    )
    for y in on.download(t), np.asarray(t), on.download(t, np.empty_like(x)):
        assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, shape, x.tobytes())


def test_uploads_and_downloads_are_copies(on):
    x = PLAIN.copy()
    t = on.upload(x)
    later = t + x
    x[...] = 0
    on.download(t)[...] = 0
    copy.deepcopy(t)[...] = 0
    assert_same(later, PLAIN * 2)


def test_a_download_fills_any_destination(on):
    out = np.zeros((6, 4), np.float32)
    assert on.download(on.upload(PLAIN) + 1, out.T).base is out
    assert_same(out.T, PLAIN + 1)
    for bad in out.T.astype(int), HELD["read-only"](PLAIN), HELD["big-endian"](PLAIN), [0], out:
        with pytest.raises(sb.error, match="download: "):
            on.download(on.upload(PLAIN), bad)


def test_dlpack_shares_host_memory_both_ways():
    x = PLAIN.copy()
    t = sb.from_dlpack(x[::-1, 1::2])
    t[0] = 7
    assert (x[-1, 1::2] == 7).all()
    for back in np.from_dlpack(t[::-1].T)[:, ::-1], np.asarray(t.T):
        assert np.shares_memory(back, x)
        assert_same(back, x[::-1, 1::2].T)
    assert not np.shares_memory(np.from_dlpack(t, copy=True), x)
    assert not np.shares_memory(np.array(t), x)


def flags_of(capsule):
    """DLPack's: 1 is read-only, and 2 a copy."""
    get = ctypes.pythonapi.PyCapsule_GetPointer
    get.restype, get.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    return ctypes.c_uint64.from_address(get(capsule, b"dltensor_versioned") + 24).value


def test_dlpack_says_what_is_a_copy(device):
    t, new = sb.cpu().upload(PLAIN), {"max_version": (1, 0), "dl_device": (1, 0)}
    lent = [x.__dlpack__(**new) for x in (t, t * 1, device.upload(PLAIN), t[::-1])]
    assert [*map(flags_of, [*lent, t.__dlpack__(copy=True, **new)])] == [0, 2, 2, 3, 2]
    assert np.from_dlpack(t[::-1]).strides == PLAIN.strides
    assert_same(np.from_dlpack(t[::-1]), PLAIN[::-1])
    for x in t * 1, t[::-1]:
        with pytest.raises(BufferError):
            x.__dlpack__(copy=False)


def test_an_upload_converts_as_cast_does():
    assert sb.cpu().upload(np.float32([np.nan, 1e10, -2.5]), "i2").tolist() == [0, 32767, -2]


class Producer:
    """Another library's tensor, which has DLPack alone."""

    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


def test_dlpack_carries_bfloat16():
    x = PLAIN.astype(sb.bfloat16)
    back = np.asarray(sb.from_dlpack(Producer(sb.view(x))))
    assert np.shares_memory(back, x)
    assert_same(back, x)


def test_read_only_memory_stays_so():
    t = sb.from_dlpack(Producer(HELD["read-only"](PLAIN)))
    assert t.is_read_only
    assert not np.asarray(t).flags.writeable and not np.from_dlpack(t).flags.writeable
    with pytest.raises(sb.error, match="cannot write to a read-only tensor"):
        t[0] = 1
    with pytest.raises(BufferError, match="read-only"):
        t.__dlpack__()


def test_an_empty_tensor_crosses_dlpack():
    assert np.from_dlpack(sb.from_dlpack(Producer(np.empty((0, 2), np.int8)))).shape == (0, 2)


def test_a_device_lends_only_a_copy_on_the_host(device):
    t = device.upload(PLAIN)
    assert_same(np.from_dlpack(t, device="cpu"), PLAIN)
    with pytest.raises(BufferError, match="download"):
        np.from_dlpack(t)
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(t, copy=False)


def test_memory_lives_as_long_as_its_last_user():
    x = PLAIN.copy()
    watch = weakref.ref(x)
    lent = np.from_dlpack(sb.view(x)[1:])
    doubled = sb.view(x) * 2
    del x
    gc.collect()
    assert_same(lent, PLAIN[1:])
    del lent
    assert_same(doubled, PLAIN * 2)
    assert watch() is not None
    del doubled
    assert watch() is None


def test_page_locked_memory_is_a_host_tensor(device):
    pinned = device.page_locked(PLAIN.shape, np.float32)
    np.asarray(pinned)[...] = PLAIN
    assert_same(device.download(device.upload(pinned) * 2, pinned), PLAIN * 2)


def test_python_gets_values_from_tensors_and_expressions(on):
    t = on.upload([[1.5, -2], [3, 4]], np.float32)
    assert (float(t[0, 0]), int(t.sum()), t.item(1, -1), on.item(t * 2, (0, 1))) == (1.5, 6, 4, -4)
    assert [row.tolist() for row in t] == [[1.5, -2], [3, 4]]
    assert t.max() > 3 and 3 in t and 5 not in t
    assert f"{t[0, 0]:.2f}" == "1.50"
    assert "abcd"[t.argmax()] == "d"
    assert (t == "text") is False
    assert str(t * 2) == str(np.float32([[3, -4], [6, 8]]))
    with pytest.raises(ValueError, match=r"any\(\) or all\(\)"):
        bool(t > 0)


def test_a_repr_shows_values_and_computes_nothing(device):
    assert repr(sb.view(np.int8([1, 2]))) == "tensor([1, 2], dtype=int8)"
    assert repr(sb.view(np.int8([24]).view(sb.qs8(4)))) == "tensor([1.5], dtype=qs8<4>)"
    long = device.upload(np.arange(2000))
    assert repr(long).endswith(f"1999], shape=(2000,), dtype=int64, on={device!r})")
    huge = sb.arange(2**50) + 1
    assert repr(huge) == f"<expr of shape ({2**50},) and dtype int64, not yet evaluated>"


def test_numpys_arrays_are_constants_on_every_backend(on):
    x = np.float32([0, 4, 9])
    y = sb.sqrt(x)[::-1][[0, 1]] + sb.arange(3, np.float32)[sb.arange(3) > 0]
    assert on.download(y).tolist() == on.download(y * on.upload(np.float32(1))).tolist() == [4, 4]
    assert on.configure(lambda z: z + y)(x[:2]).tolist() == [4, 8]


def test_fixed_point_converts_by_value(on):
    q = on.upload([1.5, -0.25], sb.qs8(4))
    assert np.asarray(q).view(np.int8).tolist() == [24, -4]
    assert np.asarray(q, "f4").tolist() == on.upload(q, "f4").tolist() == q.tolist() == [1.5, -0.25]


def test_values_go_to_other_backends_and_processes(on):
    t = on.upload(PLAIN).T
    for moved in sb.cpu().upload(t), pickle.loads(pickle.dumps(t)), np.from_dlpack(t * 1):
        assert_same(moved, PLAIN.T)
    assert pickle.loads(pickle.dumps(sb.cpu(threads=3))).threads == 3


def test_several_results_share_a_call(on):
    a, b = on.upload([1, 2]), on.upload([3, 4])
    on.assign((a, b), (b, a))
    total, product = on.eval(a + b, a * b)
    assert [x.tolist() for x in (a, b, total, product)] == [[3, 4], [1, 2], [4, 6], [3, 8]]


BYTES = sb.view(np.zeros((2, 3), np.uint8))
MISUSES = [
    (lambda: BYTES - BYTES.T, sb.error, "subtract: shapes (2, 3) and (3, 2) do not broadcast"),
    (lambda: sb.exp(BYTES), sb.error, "floats; astype(np.float32) first (given uint8)"),
    (lambda: BYTES + 0.5, sb.error, "a scalar beside an integer tensor must be an integer"),
    (lambda: BYTES + 256, sb.error, "the scalar 256 does not fit in uint8"),
    (lambda: BYTES + 2**70, ValueError, f"the scalar {2**70} does not fit in uint8"),
    (lambda: BYTES + np.ones(3), sb.error, "nothing is promoted silently"),
    (lambda: BYTES / 2, TypeError, "use //"),
    (lambda: 2 / BYTES, TypeError, "use //"),
    (lambda: BYTES**-1, ValueError, "no negative powers"),
    (lambda: BYTES[2], IndexError, "index 2 is out of range; it must be from -2 to 1"),
    (lambda: BYTES[[0, -3]], IndexError, "index -3 is out of range"),
    (lambda: BYTES[0.5], IndexError, "not float"),
    (lambda: BYTES[0, 0, 0], IndexError, "3 indices are too many"),
    (lambda: BYTES.reshape([1] * 8 + [6]), sb.error, "at most 8 axes"),
    (lambda: sb.cast(BYTES), TypeError, "cast: it needs a dtype"),
    (lambda: sb.add(BYTES, 1, sb.downward), TypeError, "add: it takes no rounding"),
    (lambda: sb.sort(BYTES, 0, "up"), ValueError, "'up' is none of ascending, descending"),
    (lambda: sb.cpu().upload(np.ones(2, complex)), TypeError, "a last axis of 2"),
    (lambda: sb.cpu().upload(["text"]), TypeError, "upload: <U4 is none of"),
    (lambda: sb.cpu().download(sb.arange(2**50)), sb.error, "the host has no room"),
    (lambda: sb.cpu().assign(BYTES + 1, 0), TypeError, "no memory to write"),
    (lambda: sb.cpu(threads=-1), sb.error, "threads is -1"),
    (lambda: sb.opencl("no such device"), sb.error, "device=no such device matches none of"),
    (lambda: sb.opencl().eval(BYTES + 1), sb.error, "in host memory; upload() it first"),
    (lambda: sb.random_bits(3, -1), ValueError, "not -1"),
    (lambda: BYTES + [np.int64(300), 1, 2], ValueError, "1 to 300 do not all fit in uint8"),
    (lambda: sb.softmax(BYTES, None), TypeError, "softmax: an option has the wrong type"),
    (lambda: sb.cast(BYTES, np.int8, "nearest"), TypeError, "'nearest' is no dtype, and none of"),
    (lambda: sb.sum(BYTES, 1, np.int8), TypeError, "keepdims is True or False"),
    (lambda: sb.arange(1, 5), TypeError, "start + arange(count)"),
    (lambda: sb.tensor([1, 2]), TypeError, "upload() makes one"),
    (lambda: np.add.at(BYTES, 0, 1), TypeError, "NumPy cannot write to a tensor"),
    (lambda: BYTES + np.ones(3), sb.error, "as in subtract(a, b, dtype=np.int16), or astype() one"),
    (lambda: sb.tan(np.ones(2)), sb.error, "for another, astype(np.float32) first"),
    (lambda: sb.view(np.ma.masked_equal([1, 2], 2)), ValueError, "a tensor has no mask"),
    (lambda: sb.linspace(0, 1, 3, dtype=int), sb.error, "linspace gives floats"),
    (lambda: sb.qs8(7), ValueError, "1 to 6 fraction bits"),
]


@pytest.mark.parametrize(("misuse", "kind", "words"), MISUSES, ids=[row[2] for row in MISUSES])
def test_a_misuse_is_an_error_with_a_sentence(misuse, kind, words):
    with pytest.raises(kind) as raised:
        misuse()
    assert isinstance(raised.value, sb.error) and words in str(raised.value)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_a_bad_index_stays_an_error_until_its_result_is_written(device):
    y = device.eval(sb.take(device.upload([1, 2]), device.upload([1, 999]), 0))
    for read in sb.tensor.tolist, sb.tensor.tolist, lambda x: x.sum().item(), sb.digest:
        with pytest.raises(sb.error, match="index 999"):
            read(y)
    y[...] = 4
    assert y.tolist() == [4, 4]


def test_a_bad_index_in_a_tensor_writes_nothing(on):
    t = on.upload([1, 2, 3])
    with pytest.raises(sb.error, match="index 3 is out of range"):
        t[on.upload([0, 3])] = 9
    assert t.tolist() == [1, 2, 3]
