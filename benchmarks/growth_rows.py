"""How time and memory grow: one call on ten times the data, against ten calls."""

from collections.abc import Callable
from typing import Any

import numpy as np

import numetal as nm
from numetal._benchmark.contenders import Contender
from numetal._benchmark.libraries import OURS

from .bench import Bench, Row
from .harness import Result


def tenfold(
    operation: Callable[[Any, Any], Any],
    sample: Callable[[Any], Any],
    expected: Callable[[np.ndarray], Any],
    *,
    tolerance: float = 0,
) -> Row:
    """The large array is ten copies of the usual one. `sample` of its result is checked."""

    def row(bench: Bench) -> Result:
        usual = bench.ours.put(bench.a)
        large = nm.concat([usual] * 10)

        def ten_calls() -> None:
            for _ in range(10):
                nm.evaluate(operation(nm, usual))

        finish = bench.ours.finish
        contenders = [
            Contender(OURS, lambda: operation(nm, large), finish, lambda r: np.array(sample(r))),
            Contender("ten calls", ten_calls, finish, None),
        ]
        return bench.compare(contenders, expected(bench.a), tolerance=tolerance)

    return row


def _last_tenth(result: Any) -> Any:
    return result[-result.size // 10 :].copy()


def _histogram(xp: Any, a: Any) -> Any:
    return xp.histogram(a, bins=256, range=(0, 1))[0]


def steady_loop(bench: Bench) -> Result:
    a, b = bench.ours.put(bench.a), bench.ours.put(bench.b)
    held = []
    for _ in range(50):
        nm.evaluate(c := a + b)
        held.append(bench.held_bytes())
    claims = {
        "gives the right answer": np.array_equal(np.array(c), bench.a + bench.b),
        "allocates nothing after three turns": len(set(held[2:])) == 1,
    }
    return Result(claims=claims)


ROWS: dict[str, Row] = {
    "tenfold: a + a": tenfold(lambda xp, a: a + a, _last_tenth, lambda a: a + a),
    "tenfold: sum": tenfold(
        lambda xp, a: xp.sum(a), lambda r: r, lambda a: 10 * a.sum(dtype=float), tolerance=1e-5
    ),
    "tenfold: cumsum": tenfold(
        lambda xp, a: xp.cumsum(a),
        _last_tenth,
        lambda a: 9 * a.sum(dtype=float) + a.cumsum(dtype=float),
        tolerance=1e-3,
    ),
    "tenfold: histogram": tenfold(_histogram, lambda r: r, lambda a: 10 * _histogram(np, a)),
    "tenfold: sort": tenfold(lambda xp, a: xp.sort(a), lambda r: r[::10].copy(), np.sort),
    "loop of c = a + b": steady_loop,
}
