"""A long correlation of floats, by Fourier transforms of overlapping frames of the signal.

A transform spreads its rounding errors evenly over a frame, so they would swamp results that are
much smaller than the rest, such as a distribution's tail or the zeros of a silence. It also spreads
NaN and infinity. So each run of results is examined, and a doubtful one is summed term by term.
"""

from dataclasses import replace

import numpy as np

from numetal._algorithms.gather import Pick, Selection, scatter
from numetal._algorithms.signals.correlate import LARGEST_TILE, Correlation
from numetal._arrays.array import Array
from numetal._arrays.dtypes import info_of
from numetal._core import planned
from numetal._expressions.assignment import assign
from numetal._expressions.copies import converted
from numetal._expressions.operands import lazy
from numetal._functions.elementwise import ufuncs
from numetal._functions.elementwise.rounding import round
from numetal._functions.elementwise.selection import where
from numetal._functions.fft.transforms import fft, ifft, irfft, rfft
from numetal._functions.manipulation.compaction import flatnonzero
from numetal._functions.statistics import reductions
from numetal._runtime import memory
from numetal._runtime.grids import ceil_div, full_load, power_of_two_above

# With fewer taps or outputs, or fewer products for each of `full_load`, the direct sums are faster.
# Both are near where the two methods' times crossed on an H200.
_FEWEST_TAPS, _FEWEST_PRODUCTS = 512, 2**23
_TILED_FRAME_BYTES = 32768  # A frame of this size is transformed in one pass.
# A run has about a 64th as many results as there are taps. A smooth result then seldom stays near
# zero for all of it.
_SHORTEST_RUN, _RUNS_PER_TAPS = 64, 64
_LEAST_TRUSTED = 2**-8  # A run's largest result, as a fraction of the scale of its frame's errors.
# In units in the last place of that scale. The largest error seen, on noise and tones, was 4.9.
_GREATEST_ERROR = 8
_LEAST_POSITIVE = 16 * _GREATEST_ERROR  # A sum of positive terms keeps its sign and a digit.


def is_worth_transforming(work: Correlation) -> bool:
    taps, outputs = work.taps.size, work.outputs
    is_large = taps * outputs >= _FEWEST_PRODUCTS * full_load(work.signal.device)
    return work.signal.dtype.kind in "fc" and min(taps, outputs) >= _FEWEST_TAPS and is_large


def by_transforms(work: Correlation) -> Array:
    """As `work.compute()`, but it waits for the device."""
    dtype, wide = work.signal.dtype, info_of(work.signal.dtype).register
    work = replace(work, signal=converted(work.signal, wide), taps=converted(work.taps, wide))
    count = work.taps.size
    size = _TILED_FRAME_BYTES // wide.itemsize
    size = size if 2 * count <= size else power_of_two_above(4 * count)
    run = max(power_of_two_above(count) // _RUNS_PER_TAPS, _SHORTEST_RUN)
    size = min(size, power_of_two_above(work.outputs + run + count))
    hop = (size - count + 1) // run * run

    frames = _frames(work.signal, work.start, ceil_div(work.outputs, hop), size, hop)
    framed = _correlate_frames(frames, work.taps)[:, :hop]
    results, is_doubtful = _examined(framed, frames, work.signal, work.taps, run)
    _sum_again(results, work, memory.download(flatnonzero(is_doubtful)) * run, run)
    return converted(results[: work.outputs], dtype)


@planned
def _frames(signal: Array, start: int, count: int, size: int, hop: int) -> Array:
    """Overlapping rows of the signal from `start`, which is not positive, with zeros outside it."""
    padded = memory.empty(signal.device, ((count - 1) * hop + size,), signal.dtype)
    used = signal[: padded.size + start]
    padded[:-start] = padded[used.size - start :] = 0
    assign(padded[-start : used.size - start], used)
    return memory.view(padded, (count, size), (hop * signal.itemsize, signal.itemsize))


def _correlate_frames(frames: Array, taps: Array) -> Array:
    """Circularly, so that the last results of each are of no use."""
    is_complex = taps.dtype.kind == "c"
    forward, inverse = (fft, ifft) if is_complex else (rfft, irfft)
    response = forward(taps.conj() if is_complex else taps, frames.shape[1]).conj()
    return inverse(forward(frames) * response)


def _energy(x: Array) -> Array:
    size = abs(lazy(x))
    return reductions.sum(size * size, axis=-1, keepdims=True)


def _are_whole(x: Array) -> Array:
    return reductions.all(round(lazy(x)) == lazy(x))


def _has_no_negative_terms(signal: Array, taps: Array) -> Array:
    return reductions.all(lazy(signal) >= 0) & reductions.all(lazy(taps) >= 0)


@planned
def _examined(
    framed: Array, frames: Array, signal: Array, taps: Array, run: int
) -> tuple[Array, Array]:
    """The results as a vector of whole tiles, and a flag for each run that cannot be trusted."""
    (count, hop), (step, itemsize) = framed.shape, framed.strides
    runs = memory.view(framed, (count, hop // run, run), (step, run * itemsize, itemsize))
    peaks = reductions.max(abs(lazy(runs)), axis=2)
    # Errors go with the results' size, or if the terms cancel, with the size that they might have.
    uncancelled = (_energy(frames) / frames.shape[1]) ** 0.5 * _energy(taps) ** 0.5
    scale = ufuncs.maximum(reductions.max(peaks, axis=1, keepdims=True), uncancelled)
    is_doubtful = ~((peaks >= scale * _LEAST_TRUSTED) & (scale < np.inf))

    # Counts and other sums of whole numbers are exact in NumPy while the dtype can hold them, and
    # programs compare them with ==. Rounding finds them, unless an error can reach a half.
    are_whole, eps = _are_whole(signal) & _are_whole(taps), float(np.finfo(framed.dtype).eps)
    is_doubtful |= are_whole & (scale * (_GREATEST_ERROR * eps) >= 0.5) & (peaks <= 2 / eps)
    if framed.dtype.kind == "f":
        # Programs take roots and logarithms of smoothed squares, so even one result's sign matters.
        is_tiny = reductions.min(runs, axis=2) < scale * (_LEAST_POSITIVE * eps)
        is_doubtful |= is_tiny & ~are_whole & _has_no_negative_terms(signal, taps)

    length = ceil_div(framed.size, LARGEST_TILE) * LARGEST_TILE
    results = memory.empty(framed.device, (length,), framed.dtype)
    values = lazy(framed)
    whole = round(values) + 0.0  # A small negative error rounds to -0.0, which this makes 0.0.
    assign(memory.view(results, framed.shape), where(lazy(are_whole), whole, values))
    return results, is_doubtful


def _sum_again(results: Array, work: Correlation, starts: np.ndarray, run: int) -> None:
    """Replaces every tile that holds part of the runs from `starts`."""
    tile = work.tile_size
    places = np.ravel(starts[:, None] + np.arange(0, run, tile))
    if len(tiles := np.unique(places[places < work.outputs] // tile)):
        rows, numbers = results.reshape(-1, tile), memory.upload(results.device, tiles)
        chosen = Selection(rows, (len(tiles), tile), (None, 1), [Pick(0, numbers[:, None])])
        scatter(chosen, work.compute_tiles(tiles), distinct=True)
