"""Thirty different everyday calls, for cold_start.py.

Run as a program, this prints its seconds. So it can also time another version of numetal.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import numetal as nm

SIDE = 200
CALLS: dict[str, Callable[..., Any]] = {
    "add": lambda xp, a, m, n: a + a[::-1],
    "scale": lambda xp, a, m, n: a * 2.5,
    "subtract a row": lambda xp, a, m, n: m - m[0],
    "divide": lambda xp, a, m, n: 1 / a,
    "power": lambda xp, a, m, n: a**1.5,
    "remainder": lambda xp, a, m, n: n % 7,
    "astype": lambda xp, a, m, n: n.astype(xp.float32),
    "sqrt": lambda xp, a, m, n: xp.sqrt(a),
    "exp": lambda xp, a, m, n: xp.exp(a),
    "log": lambda xp, a, m, n: xp.log(a),
    "sin": lambda xp, a, m, n: xp.sin(a),
    "tanh": lambda xp, a, m, n: xp.tanh(a),
    "clip": lambda xp, a, m, n: xp.clip(a, 1.25, 1.75),
    "sum": lambda xp, a, m, n: a.sum(),
    "mean of columns": lambda xp, a, m, n: m.mean(axis=0),
    "max of rows": lambda xp, a, m, n: m.max(axis=1),
    "std": lambda xp, a, m, n: a.std(),
    "argmax": lambda xp, a, m, n: a.argmax(),
    "product": lambda xp, a, m, n: m @ m.T,
    "sort": lambda xp, a, m, n: xp.sort(a),
    "argsort": lambda xp, a, m, n: xp.argsort(n, kind="stable"),
    "cumsum": lambda xp, a, m, n: xp.cumsum(n),
    "compare": lambda xp, a, m, n: a > 1.5,
    "where": lambda xp, a, m, n: xp.where(a > 1.5, a, 0),
    "mask": lambda xp, a, m, n: a[a > 1.5],
    "gather": lambda xp, a, m, n: a[n],
    "concatenate": lambda xp, a, m, n: xp.concatenate([a, a]),
    "histogram": lambda xp, a, m, n: xp.histogram(a, 16, (1, 2))[0],
    "uniform": lambda xp, a, m, n: xp.random.default_rng(0).random(a.size),
    "normal": lambda xp, a, m, n: xp.random.default_rng(0).normal(size=a.size),
}


def script_seconds() -> float:
    """Makes each call and reads its result. The answers are checked afterwards."""
    generator = np.random.default_rng(0)
    a = 1 + generator.random(SIDE * SIDE, np.float32)
    hosts = a, a.reshape(SIDE, SIDE), generator.integers(0, a.size, a.size, np.int32)
    start = time.perf_counter()
    arrays = [nm.asarray(host) for host in hosts]
    results = {name: np.array(call(nm, *arrays)) for name, call in CALLS.items()}
    seconds = time.perf_counter() - start

    for name, actual in results.items():
        expected = CALLS[name](np, *hosts)
        if name in ("uniform", "normal"):  # NumPy's generator is another.
            ours, theirs = ([x.mean(), x.std()] for x in (actual, expected))
            np.testing.assert_allclose(ours, theirs, atol=0.03, err_msg=name)
        else:
            np.testing.assert_allclose(actual, expected, 1e-4, 1e-6, err_msg=name)
    return seconds


if __name__ == "__main__":
    print(script_seconds())
