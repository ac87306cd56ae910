"""A scalar index chooses a view, and a 0-d array a copy, as in NumPy."""

import numpy as np
import pytest

import numetal as nm

KEYS = {
    "0-d array": lambda xp: xp.asarray(1),
    "0-d ndarray": lambda xp: np.asarray(1),
    "0-d array after a slice": lambda xp: (slice(None), xp.asarray(1)),
    "0-d arrays and an ellipsis": lambda xp: (xp.asarray(1), xp.asarray(1), ...),
    "scalar result": lambda xp: xp.asarray([1])[0],
    "NumPy scalar": lambda xp: np.int8(1),
}


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_the_result_aliases_its_source_only_where_numpys_does(device, key):
    def program(xp):
        grid = xp.zeros((2, 2), np.int32)
        grid[key(xp)] = 3
        grid[key(xp)][...] = 7
        return grid.tolist()

    assert program(nm) == program(np)
