"""Random draws. The streams differ, so each library's are checked by their mean and deviation."""

import math
from typing import Any

import numpy as np

import numetal as nm
from numetal._benchmark.contenders import Contender
from numetal._benchmark.libraries import OURS
from numetal._benchmark.workloads import Work

from ..bench import Bench, Row, judged_by
from ..harness import Result

_STANDARD_ERRORS = 10  # How far a sample's mean and deviation may stray.


def _moments(draws: Any) -> np.ndarray:
    values = np.asarray(draws, np.float64)
    return np.array([values.mean(), values.std()])


def _tolerance(count: int) -> float:
    return _STANDARD_ERRORS / math.sqrt(count)


def _compare(bench: Bench, work: Work) -> Result:
    return bench.compare(
        judged_by(_moments, bench.each(work)), work.expected, tolerance=work.tolerance
    )


def draws(name: str, parameters: tuple[float, ...], mean: float, variance: float) -> Row:
    def row(bench: Bench) -> Result:
        def draw(xp: Any) -> Any:
            return getattr(xp.random, name)(*parameters, bench.size)

        expected, spellings = [mean, math.sqrt(variance)], {"MLX": None, "PyTorch": None}
        return _compare(bench, Work(draw, (), expected, _tolerance(bench.size), spellings))

    return row


def shot_noise(bench: Bench) -> Result:
    """Each pixel has its own mean, uniform up to 100."""
    spellings = {"MLX": None, "PyTorch": lambda xp, image: xp.poisson(image)}
    expected, tolerance = [50, math.sqrt(100**2 / 12 + 50)], _tolerance(bench.size)
    work = Work(
        lambda xp, image: xp.random.poisson(image), (100 * bench.a,), expected, tolerance, spellings
    )
    return _compare(bench, work)


def tenfold_gamma(bench: Bench) -> Result:
    rng, finish = nm.random.default_rng(0), bench.ours.finish

    def ten_calls() -> None:
        for _ in range(10):
            rng.gamma(4, 1, bench.size)

    contenders = [
        Contender(
            OURS,
            lambda: rng.gamma(4, 1, 10 * bench.size),
            finish,
            lambda r: _moments(r[-bench.size :].copy()),
        ),
        Contender("ten calls", ten_calls, finish, None),
    ]
    return bench.compare(contenders, [4, 2], tolerance=_tolerance(bench.size))


ROWS: dict[str, Row] = {
    "random.exponential": draws("exponential", (2,), 2, 4),
    "random.gamma": draws("gamma", (4, 1), 4, 4),
    "random.binomial": draws("binomial", (100, 0.3), 30, 21),
    "random.poisson of an image": shot_noise,
    "tenfold: random.gamma": tenfold_gamma,
}
