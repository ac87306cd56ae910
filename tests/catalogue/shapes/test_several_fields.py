"""A list of field names as a key."""

import pytest

import numetal as nm
from catalogue.shapes.shape_operands import OPERANDS
from catalogue.support import agrees, both_raise, lines

RESULTS = """
x = r[["weight", "tag"]]; r["tag"] = 9; x, x.copy(), x[b], x[1:]["tag"], r[:0][["tag"]]
r[["weight", "tag"]] = (0.5, 7); r
r[["weight", "corner"]] = v; r
r["weight"] += 9; r[["weight", "tag"]] = r[["tag", "weight"]]; r
r[:3][["weight", "corner"]] = r[["weight", "tag"]][:1:-1]; r
"""


@pytest.mark.parametrize("line", lines(RESULTS))
def test_results(line):
    agrees(line, **OPERANDS)


BAD = """
r[["tag", "tag"]]
r[["tag", "absent"]]
v[["tag"]]
r[["weight", "tag"]] = r; r
r.flags.writeable = False; r[["tag"]] = 1; r
"""


@pytest.mark.parametrize("line", lines(BAD))
def test_errors(line):
    both_raise(line, **OPERANDS)


def test_one_record_is_written_in_place():
    records = nm.asarray(OPERANDS["r"])
    records[1][["weight", "tag"]] = (9, 8)
    assert records[["tag", "weight"]][:2].tolist() == [(0, 0), (8, 9)]


def test_a_write_through_the_view_cannot_reach_the_other_fields():
    view = nm.asarray(OPERANDS["r"])[["weight", "tag"]]
    with pytest.raises(ValueError, match="read-only"):
        view[0] = (1, 2)
