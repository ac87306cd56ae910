"""One library's way to do a piece of work: its answer is checked, and then it is timed."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from numetal._runtime.timing import sample_seconds


class WrongAnswer(Exception):
    pass


def check(name: str, got: np.ndarray, expected: np.ndarray, tolerance: float) -> None:
    """No element may be further out than `tolerance` times the largest expected one."""
    if got.shape != expected.shape:
        raise WrongAnswer(f"{name} gave shape {got.shape}, not {expected.shape}")
    if tolerance == 0:
        if not np.array_equal(got, expected):
            raise WrongAnswer(f"{name} differs in {np.count_nonzero(got != expected)} elements")
        return
    difference = np.subtract(got, expected, dtype=np.result_type(expected, np.float32))
    error = max(difference.max(), -difference.min()) / max(expected.max(), -float(expected.min()))
    if not error <= tolerance:
        raise WrongAnswer(f"{name} is out by {error:.2g}, more than {tolerance:.2g}")


@dataclass(frozen=True)
class Contender:
    """`finish` waits for what `run` began, and `fetch` reads it."""

    name: str
    run: Callable[[], Any]
    finish: Callable[[Any], object]
    fetch: Callable[[Any], np.ndarray] | None  # None for a yardstick that does other work.

    def verify(self, expected: Any, tolerance: float) -> None:
        self.finish(answer := self.run())
        if self.fetch:
            check(self.name, self.fetch(answer), np.asarray(expected), tolerance)

    def median_seconds(self, budget: float, calls: int = 1) -> float:
        """The time of one call, with its allocation and its share of the final wait."""
        return statistics.median(sample_seconds(self.run, self.finish, budget, calls))
