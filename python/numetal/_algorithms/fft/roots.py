"""Tables of roots of unity, in double precision."""

import math

import numpy as np

from numetal._algorithms.fft.factors import Factors

# A circle of this many roots is one table, so each of them is rounded only once.
_LONGEST_WHOLE_CIRCLE = 4096


def roots(powers: np.ndarray, order: int) -> np.ndarray:
    """exp(-2 pi i powers / order). Whole quarter turns are taken off in integers, so the error does
    not grow with the angle, and 1, -1, i and -i are exact."""
    quarters = (8 * powers + order) // (2 * order)
    angles = (4 * powers - quarters * order) * (math.pi / 2) / order
    turned: np.ndarray = np.array([1, -1j, -1, 1j])[quarters % 4] * np.exp(-1j * angles)
    return turned


def circle(order: int) -> tuple[np.ndarray, np.ndarray]:
    """The coarse and fine tables of a Circle in points.metal."""
    step = 1 if order <= _LONGEST_WHOLE_CIRCLE else 1 << order.bit_length() // 2
    angles = np.arange(step) * (2 * math.pi) / order
    fine = -2 * np.sin(angles / 2) ** 2 - 1j * np.sin(angles)
    return roots(np.arange(0, order, step), order), fine


def stage_twiddles(radices: Factors) -> np.ndarray:
    """For a stage that joins transforms of `done` points, entry `r * done - 1 + phase` multiplies
    point `r`. Each stage's entries start where those before it end."""
    tables, done = [], 1
    for radix in radices:
        tables.append(roots(np.outer(np.arange(1, radix), np.arange(done)).ravel(), done * radix))
        done *= radix
    return np.concatenate(tables)


def chirp(n: int) -> np.ndarray:
    """exp(-pi i k**2 / n), for each k below n."""
    squares = np.arange(n, dtype=np.uint64) ** 2 % np.uint64(2 * n)
    return roots(squares.astype(np.int64), 2 * n)


def chirp_spectrum(chirp: np.ndarray, padded: int) -> np.ndarray:
    """The transform of the chirp, laid out from 0 in both directions, over `padded`. As that is
    symmetric, this is also the conjugate of the spectrum that Bluestein's method multiplies by."""
    wrapped = np.zeros(padded, np.complex128)
    wrapped[: len(chirp)] = chirp
    wrapped[padded - len(chirp) + 1 :] = chirp[:0:-1]
    return np.fft.ifft(wrapped, out=wrapped)
