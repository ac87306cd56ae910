"""How a length is transformed on a device, and the tables for that."""

import math
from typing import NamedTuple

import numpy as np

from numetal._algorithms.fft import roots
from numetal._algorithms.fft.factors import (
    Factors,
    balanced,
    fours_and_primes,
    padded_length,
    prime_factors,
)
from numetal._algorithms.fft.tiles import LARGEST_PRIME, is_in_software, longest_line, radices_of
from numetal._arrays.array import Array
from numetal._runtime import memory
from numetal._runtime.device import Device

# Each length of tile is a kernel to compile, which only a large array repays. Powers of two are few
# and common, so they get tiles from a length that would take several direct passes, except in
# software, where a tile compiles several times as slowly. Estimates.
_LEAST_TILED_POINTS = 2**15
_LEAST_TILED_POWER = 128
# A direct pass adds this many terms in order. An estimate of where Bluestein's launches cost less.
_LARGEST_DIRECT_PRIME = 61
# The plans that were used last are kept, within both limits. The newest is kept whatever its size.
_KEPT_PLANS = 64
_KEPT_BYTES = 2**27

Circle = tuple[int, int, int]


class Problem(NamedTuple):
    """All that a plan depends on."""

    device: Device
    point: np.dtype  # A complex dtype.
    period: int  # The length of the complex transform.
    is_halved: bool  # Whether that stands for a real one of twice the length.
    is_tiled: bool
    has_long_lines: bool  # Whether a line's points are neighbours, so that one may fill a tile.


class Plan(NamedTuple):
    """The integers after `lengths` are places in `tables`."""

    tables: Array
    lengths: Factors  # One for each pass. For Bluestein's method, their product is over the period.
    twiddles: int
    circle: Circle
    halves: Circle
    chirp: int
    spectrum: int


def suits_tiles(device: Device, point: np.dtype, period: int, lines: int) -> bool:
    is_common = period >= _LEAST_TILED_POWER and period.bit_count() == 1
    return period * lines >= _LEAST_TILED_POINTS or (
        is_common and not is_in_software(device, point)
    )


_kept: dict[Problem, Plan] = {}  # The last is the one used last.


def plan_for(problem: Problem) -> Plan:
    """Each step on `_kept` is atomic, so threads need no lock: at worst two make the same plan."""
    plan = _kept.pop(problem, None)
    if plan is None:
        plan = _new_plan(problem)
        room = _KEPT_BYTES - plan.tables.nbytes
        for age, (older, kept) in enumerate(reversed(_kept.copy().items()), 1):
            room -= kept.tables.nbytes
            if room < 0 or age >= _KEPT_PLANS:
                _kept.pop(older, None)
    _kept[problem] = plan
    return plan


def _pass_lengths(problem: Problem) -> Factors:
    total = problem.period
    largest = LARGEST_PRIME if problem.is_tiled else _LARGEST_DIRECT_PRIME
    if prime_factors(total, largest) is None:
        total = padded_length(total)
    if not problem.is_tiled:
        return fours_and_primes(prime_factors(total, largest) or ())
    if problem.has_long_lines and total <= longest_line(problem.device, problem.point, False):
        return (total,)
    return balanced(total, longest_line(problem.device, problem.point, True))


def _new_plan(problem: Problem) -> Plan:
    tables: list[np.ndarray] = []

    def add(table: np.ndarray) -> int:
        tables.append(table.astype(problem.point, copy=False))
        return sum(map(len, tables[:-1]))

    def add_circle(order: int) -> Circle:
        coarse, fine = roots.circle(order)
        return add(coarse), add(fine), len(fine).bit_length() - 1

    lengths = _pass_lengths(problem)
    total = math.prod(lengths)
    twiddles = chirp = spectrum = 0
    if problem.is_tiled:
        twiddles = add(roots.stage_twiddles(radices_of(problem.device, problem.point, lengths[0])))
    circle = add_circle(total)
    halves = add_circle(2 * problem.period) if problem.is_halved else circle
    if total > problem.period:
        factors = roots.chirp(problem.period)
        chirp, spectrum = add(factors), add(roots.chirp_spectrum(factors, total))
    uploaded = memory.upload(problem.device, np.concatenate(tables))
    return Plan(uploaded, lengths, twiddles, circle, halves, chirp, spectrum)
