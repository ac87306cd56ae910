"""The distributions of counts."""

import builtins
from typing import Any

import numpy as np

from numetal._algorithms.random import draw_integers
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64
from numetal._arrays.strides import as_integer
from numetal._functions.random.drawing import Drawing
from numetal._functions.random.parameters import (
    DrawParameter,
    anywhere,
    counts,
    everywhere,
    positive,
    probabilities,
    reals,
    side_by_side,
)
from numetal._runtime import memory
from numetal._runtime.device import DeviceLike, resolve_device
from numetal._runtime.grids import ceil_div

# NumPy's limit, which leaves room in int64 for ten standard deviations.
_GREATEST_MEAN = 9.223372006484771e18
# Up to this mean, float32 arithmetic has eight bits to spare for the fraction of a count.
_GREATEST_FLOAT32_MEAN = 2**16
_LEAST_FLOAT32_CHANCE = 16 / _GREATEST_FLOAT32_MEAN  # A geometric tail reaches 16 times its mean.


def is_large(mean: Any) -> bool:
    """Whether counts of this size must be drawn in float64."""
    return anywhere(mean > _GREATEST_FLOAT32_MEAN)


class DiscreteDraws(Drawing):
    def _counts(
        self, law: str, size: Any, device: DeviceLike, large: bool, *parameters: DrawParameter
    ) -> Array:
        return self._draw(law, size, device, *parameters, dtype=INT64, needs_double=large)

    def poisson(self, lam: Any = 1.0, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Counts from the Poisson distribution with mean `lam`.

        >>> nm.random.default_rng(0).poisson(nm.zeros((2, 2))).tolist()
        [[0, 0], [0, 0]]
        """
        mean = reals("lam", lam)
        is_small = everywhere((mean.values >= 0) & (mean.values <= _GREATEST_FLOAT32_MEAN))
        if not (is_small or everywhere((mean.values >= 0) & (mean.values < _GREATEST_MEAN))):
            raise ValueError(f"lam must be from 0 to {_GREATEST_MEAN:.4g}, and not NaN")
        return self._counts("poisson", size, device, not is_small, mean)

    def binomial(self, n: Any, p: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """The numbers of successes in `n` trials that each succeed with probability `p`."""
        trials, success = counts("n", n), probabilities("p", p)
        failure = DrawParameter(1 - success.values)
        return self._counts(
            "binomial", size, device, is_large(trials.values), trials, success, failure
        )

    def negative_binomial(
        self, n: Any, p: Any, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """The numbers of failures before `n` successes, each of probability `p`.

        `n` need not be an integer.
        """
        successes, chance = positive("n", n), probabilities("p", p, "(0, 1]")
        with np.errstate(over="ignore", invalid="ignore"):
            odds = chance._replace(values=(1 - chance.values) / chance.values)
            shape, scale = side_by_side(successes, odds)
            reach = scale * (shape + 10 * shape**0.5)
        if not everywhere(reach < _GREATEST_MEAN):
            raise ValueError(
                "n is NaN, or n is too large or p too small for the counts to fit in int64"
            )
        large = is_large(reach + 10 * scale)
        return self._counts("negative_binomial", size, device, large, successes, odds)

    def geometric(self, p: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """The numbers of trials up to and including the first success, of probability `p`.

        A number that int64 cannot hold becomes its largest.
        """
        chance = probabilities("p", p, "(0, 1]")
        large = anywhere(chance.values < _LEAST_FLOAT32_CHANCE)
        return self._counts("geometric", size, device, large, chance)

    def logseries(self, p: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Counts from 1 up, whose probabilities are in proportion to `p**k / k`."""
        ratio = probabilities("p", p, "[0, 1)")
        large = anywhere(ratio.values > 1 - _LEAST_FLOAT32_CHANCE)
        return self._counts("logseries", size, device, large, ratio)

    def zipf(self, a: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Counts from 1 to the largest int64, whose probabilities are in proportion to `k**-a`."""
        exponent = reals("a", a)
        if not everywhere(exponent.values > 1):
            raise ValueError("a must be above 1, and not NaN")
        return self._counts("zipf", size, device, True, DrawParameter(exponent.values - 1))

    def _hypergeometric(
        self,
        ngood: Any,
        nbad: Any,
        sample: DrawParameter,
        size: Any,
        device: DeviceLike,
        limit: int,
    ) -> Array:
        """`ngood` and `nbad` must be below `limit`."""
        parameters = counts("ngood", ngood), counts("nbad", nbad), sample
        good, bad, taken = side_by_side(*parameters)
        if anywhere((good >= limit) | (bad >= limit)):
            raise ValueError(f"ngood and nbad must be less than {limit}")
        if anywhere(good + bad < taken):
            raise ValueError("nsample must be at most ngood + nbad")
        return self._counts("hypergeometric", size, device, is_large(good + bad), *parameters)

    def bytes(self, length: int) -> builtins.bytes:
        """Python's `bytes` of this length, which are no good for secrets."""
        if (count := as_integer(length)) < 0:
            raise ValueError(f"length must not be negative, but is {count}")
        words = memory.empty(resolve_device(None), (ceil_div(count, INT64.itemsize),), INT64)
        draw_integers(self._cursor.advance(), words, 0, 2**64 - 1)
        return memory.download(words).tobytes()[:count]
