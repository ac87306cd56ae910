"""convolve and correlate."""

import numpy as np
import pytest

import numetal as nm
from arrays.support import DOUBLES, DTYPES, THOROUGH, random_values
from catalogue.support import agrees, both_raise, lines
from numetal._algorithms.signals.correlate import Correlation
from numetal._functions.signals import convolution

MODES = ("full", "same", "valid")
# Lengths about a thread's outputs, a block of taps and a tile, with the longer on either side.
LENGTHS = [(1, 1), (5, 4), (4, 5), (3, 8), (70, 9), (2050, 16), (300, 4500), (700, 690)]


@pytest.mark.parametrize("dtype", DTYPES + DOUBLES if THOROUGH else ["i8", "f4", "c8"], ids=str)
def test_every_mode_and_length(real_device, dtype):
    for first, second in LENGTHS:
        a, v = random_values(dtype, first), random_values(dtype, second, 1)
        for mode in MODES:
            agrees(f"xp.convolve(a, v, {mode!r}), xp.correlate(a, v, {mode!r})", 40, a=a, v=v)


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f8"])
def test_other_dtypes(real_device, dtype):
    agrees("xp.convolve(a, v)", 2, a=random_values(dtype, 99), v=random_values(dtype, 3, 1))


def test_on_every_device(device):
    agrees("xp.convolve(a[::-2], a[3:8])", a=np.arange(99, dtype="f4"))


OPERANDS = """
xp.convolve(2, [1, 2]), xp.convolve(a, 2.0), xp.convolve([1, 2], [0.5, 2])
xp.convolve(xp.broadcast_to(a[:1], 7), a, 1), xp.correlate(a, a, 2)
xp.convolve(a, np.float32([1, -1])), np.convolve(a, a), np.correlate(a, a)
xp.convolve(seconds, [1.0, -1.0], "valid")
"""


@pytest.mark.parametrize("line", lines(OPERANDS))
def test_kinds_of_operand(line):
    agrees(line, a=np.float32([1, 2, 4]), seconds=np.arange(1_700_000_000, 1_700_000_009))


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_nan_and_infinity_reach_only_their_own_sums(real_device, special):
    for length, count in ((50, 5), (5000, 300)):
        for operand, place in ((0, 0), (0, -1), (0, length // 2), (1, 0), (1, -1)):
            a, v = operands = np.ones(length, "f4"), np.ones(count, "f4")
            operands[operand][place] = special
            agrees("xp.convolve(a, v)", a=a, v=v)


def test_long_sums_are_accurate(real_device):
    signal = np.random.default_rng(0).random(300_000, np.float32)
    for outputs in (1, 40):
        taps = signal[outputs - 1 :]
        exact = np.correlate(signal.astype(float), taps.astype(float))
        np.testing.assert_allclose(nm.correlate(signal, taps), exact, rtol=5e-7)


@pytest.fixture
def summed_again(real_device, monkeypatch):
    """Sends every problem by way of transforms, and lists the tiles that are then not trusted."""
    tiles, compute_tiles = [], Correlation.compute_tiles

    def record(work, numbers):
        tiles.extend(numbers)
        return compute_tiles(work, numbers)

    monkeypatch.setattr(convolution, "is_worth_transforming", lambda _: True)
    monkeypatch.setattr(Correlation, "compute_tiles", record)
    return tiles


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"] if THOROUGH else ["f4"])
def test_transforms_serve_ordinary_signals(summed_again, dtype):
    for first, second in [(30_001, 700)] + [(900, 801), (5000, 50_000)] * THOROUGH:
        a, v = random_values(dtype, first), random_values(dtype, second, 1)
        for mode in MODES:
            agrees(f"xp.convolve(a, v, {mode!r}), xp.correlate(a, v, {mode!r})", 20, a=a, v=v)
    assert len(summed_again) <= 6 * THOROUGH


def test_transforms_keep_what_their_errors_would_swamp(summed_again):
    bell = np.exp(-(np.linspace(-6, 6, 700) ** 2)).astype("f4")
    signal = 1 + np.random.default_rng(0).random(30_001, np.float32)
    signal[2000:5000], signal[10_000:13_000], signal[20_000], signal[-1] = 0, 1e-9, np.nan, np.inf
    exact = np.convolve(signal.astype(float), bell.astype(float))
    np.testing.assert_allclose(nm.convolve(signal, bell), exact, rtol=1e-3)
    assert summed_again


def test_transforms_count_exactly(summed_again):
    flags = (np.random.default_rng(0).random(30_001) < 0.9).astype("f4")
    agrees("xp.convolve(flags, xp.ones(700, 'f4'))", flags=flags)
    assert not summed_again


def test_transforms_leave_no_noise_in_a_short_silence(summed_again):
    signal = np.random.default_rng(0).random(30_001, np.float32)
    for start in range(2000, 28_000, 3001):
        signal[start : start + 720] = 0
    for power in (signal**2, np.ceil(signal)):
        smoothed, exact = (np.array(xp.convolve(power, np.ones(700, "f4"))) for xp in (nm, np))
        assert not np.signbit(smoothed).any() and not smoothed[exact == 0].any()


def test_transforms_keep_large_whole_sums_exact(summed_again):
    pixels = np.random.default_rng(0).integers(0, 256, 30_001).astype("f4")
    agrees("xp.convolve(pixels, pixels[:700])", pixels=pixels)


def test_only_a_large_problem_in_floats_is_transformed():
    def is_transformed(dtype, taps, outputs):
        signal = nm.broadcast_to(nm.empty(1, dtype), taps + outputs)
        return convolution.is_worth_transforming(Correlation(signal, signal[:taps], 0, outputs))

    assert is_transformed("f4", 2**14, 2**26)
    assert not is_transformed("i4", 2**14, 2**26)
    assert not is_transformed("f4", 99, 2**28)
    assert not is_transformed("f4", 2000, 2000)


REFUSED = """
xp.convolve(a, [])
xp.correlate(a[:0], a)
xp.convolve(a[None], a)
xp.correlate(a, 1)
xp.convolve(a, a, "wide")
xp.convolve(a, a, None)
xp.correlate(a, a, 3)
"""


@pytest.mark.parametrize("line", lines(REFUSED))
def test_bad_arguments(line):
    both_raise(line, a=np.ones(3, "f4"))
