"""Frozen tensors cannot change, and work on them alone is done once."""

import numpy as np
import pytest
import samebits as sb


def test_a_frozen_tensor_is_a_read_only_copy(on):
    source = np.array([1, 2, 3], np.int32)
    tensor = on.upload(source)
    frozen = [on.freeze(source), on.freeze(tensor), on.freeze(tensor + 0)]
    source[0] = tensor[0] = 9
    for x in frozen:
        assert x.tolist() == [1, 2, 3]
        with pytest.raises(sb.error, match="read-only"):
            x[0] = 5
        with pytest.raises(sb.error, match="read-only"):
            x += 1


def test_frozen_weights_give_the_bits_of_ordinary_ones(on):
    random = np.random.default_rng(1)
    x, w = (random.normal(size=shape).astype(np.float32) for shape in [(1, 4, 6, 6), (5, 4, 3, 3)])
    frozen = on.freeze(w)
    layer = on.configure(lambda x: sb.relu(sb.conv(x, frozen * 0.3)))
    assert sb.digest(layer(x)) == sb.digest(sb.relu(sb.conv(x, sb.view(w) * 0.3)))


def test_work_on_frozen_tensors_is_done_as_the_function_is_planned():
    cpu = sb.cpu()
    table, bad, row = cpu.freeze([1, 2]), [2], sb.info((1,), np.int64)
    ordinary, frozen = cpu.upload(bad), cpu.freeze(bad)
    cpu.configure(lambda x: x + sb.take(table, ordinary, 0), row)
    with pytest.raises(sb.error, match="out of range"):
        cpu.configure(lambda x: x + sb.take(table, frozen, 0), row)


def test_a_function_that_freezes_a_tensor_sees_it_change(on):
    w = on.upload([1, 2])
    add = on.configure(lambda x: x + on.freeze(w))
    assert add(np.array([10, 20])).tolist() == [11, 22]
    w[0] = 5
    assert add(np.array([10, 20])).tolist() == [15, 22]
