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
_LARGEST_RADIX = 16
_LARGEST_DOUBLE_RADIX = 10
_LARGEST_SOFT_RADIX = 4
_TILE_BYTES = 32768
_BANK_BYTES = 128
_LEAST_RUN_BYTES = 64
_ALONG_GROUP_SIZE = 256
_ACROSS_GROUP_SIZE = 256


class Tile(NamedTuple):
    radices: Factors
    lines: int
    lanes: int  # Threads for each line.
    shuffles: bool


def _capacity(device: Device, point: np.dtype) -> int:
    return min(_TILE_BYTES, traits_of(device).max_threadgroup_bytes) // point.itemsize


def longest_line(device: Device, point: np.dtype, across: bool) -> int:
    """Lines whose points are far apart are read `across`, enough at a time to make runs."""
    return _capacity(device, point) // (_LEAST_RUN_BYTES // point.itemsize if across else 1)


def radices_of(device: Device, point: np.dtype, length: int) -> Factors:
    if point == COMPLEX64:
        largest = _LARGEST_RADIX
    else:
        largest = _LARGEST_DOUBLE_RADIX if has_native_float64(device) else _LARGEST_SOFT_RADIX
    # A short line is shared among four threads, so that they too read runs.
    return balanced(length, min(largest, max(length // 4, 4)))


def tile_for(device: Device, point: np.dtype, length: int, across: tuple[bool, bool]) -> Tile:
    """`across` says whether threads go across the lines to read them, and to write them."""
    radices = radices_of(device, point, length)
    most_lines = _capacity(device, point) // length
    lanes = min(length // max(radices), GROUP_SIZE)
    if any(across):
        run = min(_BANK_BYTES // point.itemsize, 1 << most_lines.bit_length() - 1)
        lanes = min(lanes, _ACROSS_GROUP_SIZE // run)
        lines = 1 << min(most_lines, _ACROSS_GROUP_SIZE // lanes).bit_length() - 1
    else:
        lines = max(min(most_lines, _ALONG_GROUP_SIZE // lanes), 1)
    if all(across):
        shuffles = lines * point.itemsize < _BANK_BYTES
    else:
        shuffles = any(across) or radices[0] % 2 == 0
    return Tile(radices, lines, lanes, shuffles)


@functools.cache
def root_settings(point: np.dtype) -> dict[str, object]:
    """What butterflies.metal needs defined. MSL has no literal for a double, so these are bits."""
    word = np.dtype(f"u{info_of(point).real.itemsize}")
    table = np.concatenate([roots.roots(np.arange(n), n) for n in range(1, _LARGEST_RADIX + 1)])
    suffix, from_bits = ("u", "as_type<float>") if point == COMPLEX64 else ("ul", "Real::from_bits")
    literals = ",".join(f"{bits:#x}{suffix}" for bits in table.astype(point).view(word).tolist())
    return {"Bits": word, "ROOT_BITS": literals, "FROM_BITS": from_bits}
