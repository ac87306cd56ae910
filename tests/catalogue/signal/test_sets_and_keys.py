"""Arrays as sets, and sorting by several keys."""

import numpy as np
import pytest

import numetal as nm
from catalogue.support import agrees, both_raise, lines

RNG = np.random.default_rng(0)
RECORDS = np.zeros(
    40,
    [("tag", "S2"), ("size", "f4"), ("inner", [("low", "u1"), ("high", "i2")]), ("two", "u1", 2)],
)
RECORDS["tag"] = RNG.choice([b"a", b"ab", b"b"], 40)
RECORDS["size"] = RNG.choice([-1, 2.5], 40)
RECORDS["inner"]["high"] = RNG.choice([-300, 7], 40)
RECORDS["two"][:, 1] = RNG.integers(0, 2, 40)
DATA = {
    "a": np.float32([[5, 1, np.nan], [1, 7, np.nan], [-2, 5, 0]]),
    "b": np.float32([7, np.nan, 3, 1, 3]),
    "k": RNG.integers(0, 3, (3, 4, 9)).astype("f4"),
    "seconds": np.arange(1_700_000_000, 1_700_000_004),
    "r": RECORDS,
}

CALLS = """
xp.intersect1d(a, b), xp.union1d(a, b), xp.setdiff1d(a, b), xp.setxor1d(a, b)
xp.intersect1d(a, b, return_indices=True)
xp.intersect1d(a[2], b[:4] * 0 + [0, 1, 5, 9], True, True)[1:]
xp.intersect1d(a[0], b[:4], True), xp.setdiff1d(a[2], b, True), xp.setxor1d(a[0], b[:4], True)
xp.intersect1d(b[:0], b, return_indices=True), xp.setxor1d(b[:0], b[:0]), xp.setdiff1d(b, [])
xp.union1d(b[0], b[2]), xp.setdiff1d(b[0], b[2]), xp.setxor1d(b[0], b[0]), np.intersect1d(b[0], b)
xp.setdiff1d(seconds, [1_700_000_001.0, 1_700_000_002.5])
xp.intersect1d(seconds, [1_700_000_001.0, 1_700_000_002.5], return_indices=True)
xp.isin(element=seconds, test_elements=seconds[1:], kind="table"), xp.isin(a, b, kind="sort")
xp.lexsort(k), xp.lexsort(k, axis=0), xp.lexsort((k[0, 0], k[1, 1] > 0)), np.lexsort(a)
xp.lexsort(k[:, :0]), xp.lexsort(b), xp.lexsort(([1 + 1e-12, 1.0], [3, 3]))
xp.sort_complex(a), xp.sort_complex(k * 1j + k[::-1]), xp.sort_complex(k.astype("i2"))
xp.sort(a=b, kind="Merge"), xp.searchsorted(a=xp.sort(b), v=a)
"""


@pytest.mark.parametrize("line", lines(CALLS))
def test_calls(line):
    agrees(line, **DATA)


OF_RECORDS = """
xp.sort(r), xp.sort(r, order="size"), xp.sort(r.reshape(5, 8), 0, None, ["two", "inner"])
xp.argsort(r, kind="stable", order=("size", "tag")), r.argsort(-1, "stable", "inner")
r.sort(order="size"); r
xp.partition(r, 7, order="size")[7:8], xp.lexsort((r["size"], r))
xp.unique(r, True, True, True), xp.isin(r, r[:5])
xp.intersect1d(r[:25], r[15:]), xp.setdiff1d(r, r[9:]), xp.setxor1d(r[:25], r[15:])
"""


@pytest.mark.parametrize("line", lines(OF_RECORDS))
def test_records(line):
    agrees(line, **DATA)


def test_records_in_descending_order():
    assert nm.sort(RECORDS, descending=True).tobytes() == np.sort(RECORDS)[::-1].tobytes()


def test_on_every_device(device):
    agrees("xp.lexsort(a), xp.setxor1d(a, b)", **DATA)


def test_results_are_on_the_operands_device():
    b = nm.asarray(DATA["b"], device="cpu:discrete")
    results = [f([1, 2], b) for f in (nm.intersect1d, nm.union1d, nm.setdiff1d, nm.setxor1d)]
    assert {each.device for each in (*results, nm.lexsort(([1] * 5, b)))} == {b.device}


REFUSED = """
xp.isin(a, b, kind="hash")
xp.isin(a, b, kind="table")
xp.lexsort(())
xp.lexsort(3)
xp.lexsort((a, b))
xp.lexsort(a, axis=1)
xp.sort(b, order="size")
xp.sort(r, order="weight")
xp.argsort(r, order=["size", "size"])
xp.sort(b, kind=1)
xp.searchsorted(b, 1, sorter=b)
xp.searchsorted(b, 1, sorter=[5] * 5)
"""


@pytest.mark.parametrize("line", lines(REFUSED))
def test_bad_arguments(line):
    both_raise(line, **DATA)
