"""Runs a line of another library's everyday use on ndarrays and on Arrays."""

import warnings

import numpy as np

import numetal as nm

_rng = np.random.default_rng(0)
_matrix = _rng.random((12, 10), "f4")
OPERANDS = {
    "m": _matrix,
    "gaps": np.where(_matrix < 0.2, np.nan, _matrix),
    "doubles": _rng.random((12, 10)),
    "rgb": _rng.integers(0, 256, (12, 10, 3), "u1"),
    # These have an element for each row of those.
    "y": _rng.random(12, "f4"),
    "i": _rng.integers(0, 3, 12),
    "mask": _rng.random(12) < 0.5,
    # And these are longer.
    "t": np.arange(64, dtype="f4"),
    "v": _rng.random(64, "f4"),
    "w": _rng.random(64, "f4"),
}


def run(xp, line, names):
    """The values of the line's last expression, as a list. Statements may come first."""
    names = {"xp": xp, "np": np} | names | {name: xp.array(x) for name, x in OPERANDS.items()}
    *statements, last = line.split("; ")
    with warnings.catch_warnings(action="ignore"):
        exec("\n".join(statements), names)
        result = eval(f"({last})", names)
    return list(result) if isinstance(result, tuple | list) else [result]


def alike(line, **names):
    """Asserts that both give the same shapes and values. Returns the results from Arrays."""
    ours, numpys = run(nm, line, names), run(np, line, names)
    for actual, expected in zip(map(np.array, ours), map(np.array, numpys), strict=True):
        assert (actual.shape, actual.dtype.kind) == (expected.shape, expected.dtype.kind), line
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4, err_msg=line)
    return ours
