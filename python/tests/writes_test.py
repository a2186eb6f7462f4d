"""Writes to tensors, and the expressions that were made before them. NumPy is the judge."""

import operator

import numpy as np
import pytest
import samebits as sb
from bits import assert_same, floats
from hypothesis import given
from hypothesis import strategies as st
from processes import growth_of

IN_PLACE = "iadd isub imul ifloordiv imod ipow iand ior ixor ilshift irshift".split()


def test_compound_assignment_writes_a_tensor(on):
    params = [on.upload([1.0, 2.0]), on.upload([3.0])]
    for p in params:
        p -= 1
        p /= 2
    assert [p.tolist() for p in params] == [[0, 0.5], [1]]
    t = on.upload([[1, 2], [3, 4]])
    row = t[1]
    row *= [10, 100]
    t @= t
    t[:, 1:] += t[:, :-1]
    assert t.tolist() == [[61, 863], [12030, 172090]]


@pytest.mark.parametrize("name", IN_PLACE)
def test_each_compound_assignment_is_numpys(name):
    wanted = np.int32([5, -7, 12])
    t = sb.cpu().upload(wanted)
    assert getattr(operator, name)(t, 2) is t
    assert_same(t, getattr(operator, name)(wanted, 2))


def test_it_makes_a_new_expression_and_never_changes_a_shape(on):
    t = on.upload([1, 2])
    for first in t * 1, +t, t.flatten(), t[0], t[[0]]:
        before, e = first.tolist(), first
        e += 5
        assert first.tolist() == before and e is not first
    with pytest.raises(sb.error, match="broadcast"):
        t += on.upload([[1], [2]])
    with pytest.raises(sb.error, match="read-only"):
        operator.iadd(sb.view(b"ab"), 1)
    assert t.tolist() == [1, 2]


WRITES = {
    "a subscript": lambda on, x: x.__setitem__(..., 0),
    "a mask": lambda on, x: x.__setitem__(x != 0, 0),
    "indices": lambda on, x: x.__setitem__([0, 1, 2], 0),
    "a view": lambda on, x: x[::-1].__imul__(0),
    "assign": lambda on, x: on.assign([x], [x - x]),
    "run": lambda on, x: on.configure(lambda y: y * 0).run(x, x),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_an_expression_keeps_its_values(on, write):
    x = on.upload([1, -2, 3])
    made = (
        x < 0,
        x[[0, 1]],
        x[2],
        sb.concatenate([x[2:], x[:1]]),
        sb.top_k(x, 1)[0],
        x[::-1].ravel() * 1,
    )
    write(on, x)
    assert [e.tolist() for e in made] == [[False, True, False], [1, -2], 3, [3, 1], [3], [3, -2, 1]]
    assert sb.configure(lambda y: y + made[1])(on.upload([10, 10])).tolist() == [11, 8]
    assert x.tolist() == [0, 0, 0]


def test_an_assigned_expression_keeps_them_too(on):
    x = on.upload([1, -2, 3])
    negative, later = x < 0, x + 1
    x[negative] = 0
    assert negative.sum().item() == 1
    step = x + 1
    for _ in range(3):
        x[...] = step
    with pytest.raises(sb.error, match="dtype"):
        on.assign([x, on.upload([0.5])], [failed := x * 2, 1 + x[:1]])
    x[...] = 0
    assert (later.tolist(), step.tolist(), failed.tolist()) == ([2, -1, 4], [2, 1, 4], [4, 2, 8])


def test_elements_swap_as_numpys_do(on):
    t = on.upload([1, 2, 3])
    t[0], t[2] = t[2], t[0]
    assert t.tolist() == [3, 2, 1]
    on.assign(middle := t[1], 7)
    t[0][...] = 8
    assert (t.tolist(), middle.item(), type(t[1, ...])) == ([8, 7, 1], 7, sb.tensor)
    t[...] = 0
    middle[...] += 1
    assert t.tolist() == [0, 1, 0]


@pytest.mark.parametrize("size", [3, 100_000])
def test_nor_does_it_see_what_another_library_writes(size):
    cpu, x = sb.cpu(), floats(size)
    theirs, ours, lent = x.copy(), cpu.upload(x), cpu.upload(x)
    early = ours * 2
    seen = [theirs, np.asarray(ours), np.from_dlpack(lent)]
    tensors = sb.view(theirs), ours, lent, sb.view(np.broadcast_to(theirs, size))
    made = [(t * 2, t.max(), t[:, None] + t[:2]) for t in tensors]
    for array in seen:
        array[...] = 0
    assert_same(early, x * 2)
    for twice, greatest, larger in made:
        assert_same(twice, x * 2)
        assert_same(greatest, x.max())
        assert_same(larger, x[:, None] + x[:2])
    downloaded = cpu.upload(x)
    before = downloaded + 0
    cpu.download(ours, downloaded)
    assert_same(before, x + 0)


PARTS = st.sampled_from([np.s_[:3], np.s_[3:], np.s_[::2], np.s_[5:2:-1], np.s_[1:4]])
STEPS = st.tuples(st.sampled_from("rwia"), PARTS, st.integers(0, 20))


@given(steps=st.lists(STEPS, max_size=12))
def test_any_order_of_reads_and_writes_is_numpys(steps):
    def run(x):
        made = [x[:3] * 1]
        for action, part, which in steps:
            other = made[which % len(made)]
            if action == "r":
                made.append(x[part] + other)
            elif action == "w":
                x[part] = other
            elif action == "i":
                x[part] -= other
            else:
                x[part] = x[3:] * 3
        return [y.tolist() for y in (x, *made)]

    assert run(sb.cpu().upload(np.arange(6))) == run(np.arange(6))


def test_an_update_in_place_copies_nothing():
    setup = "cpu = sb.cpu(); t, u = cpu.eval(sb.zeros(10**7), sb.ones(10**7)); v = sb.view(np.ones(10**7))"
    work = "t += u; t[...] = t * 2; cpu.assign((t, u), (t + 1, u * 2)); v *= 2; v[[1, 2]], v.sum()"
    assert growth_of(setup, work) < 20e6
