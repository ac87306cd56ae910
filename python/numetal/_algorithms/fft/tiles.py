"""The shapes of the tiles in tiled.metal."""

import functools
from typing import NamedTuple

import numpy as np

from numetal._algorithms.fft import roots
from numetal._algorithms.fft.factors import Factors, balanced
from numetal._arrays.dtypes import COMPLEX64, info_of
from numetal._runtime.device import Device, has_native_float64, traits_of
from numetal._runtime.grids import GROUP_SIZE

LARGEST_PRIME = 13
# On an H200, radix 8 took 1.04 to 1.4 times as long as this, and 1.2 times in double precision.
_LARGEST_RADIX = 16
# Arithmetic in software is long, so fewer copies of it compile much sooner.
_LARGEST_SOFT_RADIX = 4
_TILE_BYTES = 32768  # Metal's limit.
_BANK_BYTES = 128  # As in tiled.metal.
# The fewest neighbouring bytes to read or write. On an H200, a pass with runs of 32 bytes took 1.2
# to 1.3 times as long as one with 128, so it pays if it saves another.
_LEAST_RUN_BYTES = 32
# Threads in a group that goes along its lines. On an H200 this was up to 9% faster than 256, but
# 8% slower for rows of 1,000.
_ALONG_GROUP_SIZE = 128


class LineTile(NamedTuple):
    radices: Factors
    lines: int
    lanes: int  # Threads for each line.
    shuffles: bool


def is_in_software(device: Device, point: np.dtype) -> bool:
    return point != COMPLEX64 and not has_native_float64(device)


def _capacity(device: Device, point: np.dtype) -> int:
    return min(_TILE_BYTES, traits_of(device).max_threadgroup_bytes) // point.itemsize


def longest_line(device: Device, point: np.dtype, across: bool) -> int:
    """Lines whose points are far apart are read `across`, enough at a time to make runs."""
    return _capacity(device, point) // (_LEAST_RUN_BYTES // point.itemsize if across else 1)


def radices_of(device: Device, point: np.dtype, length: int) -> Factors:
    largest = _LARGEST_SOFT_RADIX if is_in_software(device, point) else _LARGEST_RADIX
    # A short line is shared among four threads, so that they too read runs.
    return balanced(length, min(largest, max(length // 4, 4)))


def tile_for(device: Device, point: np.dtype, length: int, across: tuple[bool, bool]) -> LineTile:
    """`across` says whether threads go across the lines to read them, and to write them."""
    radices = radices_of(device, point, length)
    most_lines = _capacity(device, point) // length
    lanes = min(length // max(radices), GROUP_SIZE)
    if any(across):
        lanes = min(lanes, GROUP_SIZE * point.itemsize // _LEAST_RUN_BYTES)
        lines = 1 << min(most_lines, GROUP_SIZE // lanes).bit_length() - 1
    else:
        lines = max(min(most_lines, _ALONG_GROUP_SIZE // lanes), 1)
    if all(across):
        shuffles = lines * point.itemsize < _BANK_BYTES
    else:
        shuffles = any(across) or radices[0] % 2 == 0
    return LineTile(radices, lines, lanes, shuffles)


@functools.cache
def root_settings(point: np.dtype) -> dict[str, object]:
    """What butterflies.metal needs defined. MSL has no literal for a double, so these are bits."""
    word = np.dtype(f"u{info_of(point).real.itemsize}")
    table = np.concatenate([roots.roots(np.arange(n), n) for n in range(1, _LARGEST_RADIX + 1)])
    suffix, from_bits = ("u", "as_type<float>") if point == COMPLEX64 else ("ul", "Real::from_bits")
    literals = ",".join(f"{bits:#x}{suffix}" for bits in table.astype(point).view(word).tolist())
    return {"Bits": word, "ROOT_BITS": literals, "FROM_BITS": from_bits}
