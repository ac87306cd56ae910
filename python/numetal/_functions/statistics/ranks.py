"""Where each method of `quantile` looks among `n` sorted elements, for a fraction `q`.

The first nine are those of Hyndman and Fan, "Sample quantiles in statistical packages" (1996). A
place is a rank, counted from 0, that may lie between two elements or beyond the ends.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Method = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _plotting_position(alpha: float, beta: float) -> Method:
    """The inverse of q = (k - alpha) / (n + 1 - alpha - beta), whose k counts from 1."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _middle(places: np.ndarray) -> np.ndarray:
    return (np.floor(places) + np.ceil(places)) / 2


_CHOOSING: dict[str, Method] = {
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
}
_STEPPING: dict[str, Method] = _CHOOSING | {
    "averaged_inverted_cdf": lambda n, q: (np.ceil(n * q - 1) + np.floor(n * q)) / 2,
    "midpoint": lambda n, q: _middle((n - 1) * q),
}
METHODS: dict[str, Method] = _STEPPING | {
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "linear": lambda n, q: (n - 1) * q,
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}


class Neighbours(NamedTuple):
    """Each has a row for each fraction, and a column for each count."""

    below: np.ndarray
    above: np.ndarray
    offsets: np.ndarray  # From the nearer of the two: negative if that is the one above.


def interpolates(method: str) -> bool:
    return method not in _CHOOSING


def neighbours(method: str, counts: np.ndarray, fractions: np.ndarray) -> Neighbours:
    """The ranks on either side of each fraction's place, in rows of these lengths."""
    # As in NumPy, a float32 0.7 of 10 reaches the step at 7, though it is less than 0.7.
    rounds = method in _STEPPING and fractions.dtype == np.float32 and counts.max(initial=0) < 2**24
    dtype = np.float32 if rounds else np.float64
    places = METHODS[method](counts.astype(dtype), fractions.astype(dtype).reshape(-1, 1))
    whole = np.floor(places).astype(np.int64)
    offsets, last = places - whole, np.maximum(counts - 1, 0)
    return Neighbours(
        whole.clip(0, last),
        (whole + interpolates(method)).clip(0, last),
        np.where(offsets < 0.5, offsets, offsets - 1),
    )
