"""Sorts and selections by NumPy, for a device that computes in the host's memory."""

from collections.abc import Callable, Sequence

import numpy as np

from numetal._algorithms.host_threads import share
from numetal._algorithms.providers import host_values
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT16, FLOAT32, INT64, UINT64
from numetal._runtime import memory
from numetal._runtime.device import traits_of

# Rows are taken in blocks of about this many elements, so that several passes stay in the cache.
_BLOCK = 2**15
# Below these, NumPy's stable argsort beats packing. They were measured with AVX-512.
_SHORTEST_PACKED_ROW, _FEWEST_PACKED = 8, 1024
# NumPy's stable sort of narrow integers is a radix sort, which wins from about these lengths, by
# itemsize. They were measured likewise.
_SHORTEST_RADIX_ARGSORT, _SHORTEST_RADIX_SORT = {1: 32, 2: 64}, {1: 32, 2: 1024}
_ELEMENTS_PER_THREAD = 2**19  # An estimate: partitioning them takes about a millisecond.
MOST_PARTITIONS = 16  # With more ranks than this, a sort is as fast. An estimate.


def _blocks(values: np.ndarray) -> list[slice]:
    rows, length = values.shape
    step = max(_BLOCK // length, 1)
    return [slice(start, start + step) for start in range(0, rows, step)]


def _for_each_block(x: Array, values: np.ndarray, work: Callable[[slice], None]) -> None:
    blocks = _blocks(values)

    def run(start: int, stop: int) -> None:
        for block in blocks[start:stop]:
            work(block)

    share(run, len(blocks), min(x.size // _ELEMENTS_PER_THREAD, traits_of(x.device).compute_units))


def _suits_radix(values: np.ndarray, shortest: dict[int, int]) -> bool:
    is_narrow = values.dtype.kind in "biu" and values.itemsize in shortest
    return is_narrow and values.shape[1] >= shortest[values.itemsize]


def _suits_packing(values: np.ndarray) -> bool:
    if values.dtype.kind not in "iuf" or values.size < _FEWEST_PACKED:
        return False
    if values.dtype.kind != "f" and values.itemsize in _SHORTEST_RADIX_ARGSORT:
        return not _suits_radix(values, _SHORTEST_RADIX_ARGSORT)
    return values.shape[1] >= _SHORTEST_PACKED_ROW


def argsort(x: Array, descending: bool) -> Array:
    positions = memory.empty(x.device, x.shape, INT64)
    values, target, length = host_values(x), memory.host_view(positions, True), x.shape[1]
    if _suits_packing(values):
        blocks = _blocks(values)
        places = np.arange(length, dtype=UINT64 if length < _BLOCK else np.min_scalar_type(length))
        if length < _BLOCK:  # NumPy broadcasts a short row slowly.
            places = np.tile(places, len(values[blocks[0]]))
        for block in blocks:
            keys = _keys(values[block])
            _argsort_keys(~keys if descending else keys, places[: keys.size], target[block])
    elif descending:
        backwards = np.argsort(values[:, ::-1], kind="stable")[:, ::-1]
        np.subtract(length - 1, backwards, out=target)
    else:
        target[...] = np.argsort(values, kind="stable")
    return positions


def _keys(values: np.ndarray) -> np.ndarray:
    """Integers in the order of the values, which are equal for both zeros, and for all NaNs."""
    if values.dtype.kind != "f":
        return values
    bits = values.view(f"i{values.itemsize}")
    greatest = np.iinfo(bits.dtype).max
    infinity = np.array(np.inf, values.dtype).view(bits.dtype)
    if bits.view(f"u{values.itemsize}").max() <= infinity:
        return bits
    keys, signs = bits & greatest, bits >> (8 * values.itemsize - 1)
    is_nan = keys > infinity
    keys ^= signs
    keys -= signs
    keys[is_nan] = infinity + 1
    return keys


def _argsort_keys(keys: np.ndarray, places: np.ndarray, order: np.ndarray) -> None:
    """Sorts each key and its place in its row as one word. That is stable, and NumPy's plain sort
    is several times faster than its stable argsort."""
    if len(keys) == 1 and (keys[0, :-1] <= keys[0, 1:]).all():
        order[0] = places
        return
    least, place_bits = keys.min(), (keys.shape[1] - 1).bit_length()
    dropped_bits = (int(keys.max()) - int(least)).bit_length() + place_bits - 64
    words, mask = order.ravel().view(UINT64), (1 << place_bits) - 1
    np.subtract(keys.ravel(), least, out=words, dtype=UINT64, casting="unsafe")
    if dropped_bits > 0:
        words >>= dropped_bits
    words <<= place_bits
    words |= places
    words.reshape(keys.shape).sort()
    ties = (words[:-1] ^ words[1:]) <= mask if dropped_bits > 0 else None
    words &= mask
    if ties is not None and ties.any():
        _settle_ties(keys, order.ravel(), ties)


def _settle_ties(keys: np.ndarray, order: np.ndarray, ties: np.ndarray) -> None:
    """Sorts by their whole keys the elements whose high bits tied with their neighbours'."""
    places = np.flatnonzero(np.append(ties, False) | np.append(False, ties))
    positions, row_starts = order[places], places // keys.shape[1] * keys.shape[1]
    whole = keys.ravel()[row_starts + positions]
    if ((whole[:-1] > whole[1:]) & (row_starts[:-1] == row_starts[1:])).any():
        settled = np.lexsort((whole, row_starts)) if len(keys) > 1 else whole.argsort(kind="stable")
        order[places] = positions[settled]


def sort(x: Array, descending: bool) -> Array:
    ordered = memory.empty(x.device, x.shape, x.dtype)
    values, result = host_values(x), memory.host_view(ordered, True)
    if descending:
        values, result = values[:, ::-1], result[:, ::-1]
    if x.dtype.kind == "f":
        for block in _blocks(values):
            _sort_floats(values[block], result[block])
    else:
        result[...] = values
        is_stable = x.dtype.kind == "c" or _suits_radix(values, _SHORTEST_RADIX_SORT)
        result.sort(kind="stable" if is_stable else None)
    return ordered


def _sort_floats(values: np.ndarray, result: np.ndarray) -> None:
    """The unstable sort is several times faster. It differs only in the order of zeros of either
    sign, and of NaNs, so put those back in their original order."""
    if values.dtype == FLOAT16:  # Few CPUs sort these with vector instructions.
        with np.errstate(invalid="ignore"):
            ordered = values.astype(FLOAT32)
            ordered.sort()
            result[...] = ordered
    else:
        result[...] = values
        result.sort()
        ordered = result
    if _may_have_reordered_zeros(values, ordered):
        result[ordered == 0] = values[values == 0]
    if np.isnan(ordered[:, -1]).any():
        result[np.isnan(ordered)] = values[np.isnan(values)]


def _may_have_reordered_zeros(values: np.ndarray, ordered: np.ndarray) -> bool:
    if len(ordered) == 1:
        second = ordered[0].searchsorted(ordered.dtype.type(0)) + 1
        if second >= ordered.size or ordered[0, second] != 0:
            return False
    bits = values.view(f"i{values.itemsize}")
    return bool(bits.min() == np.iinfo(bits.dtype).min)  # Those of -0.0.


def select(x: Array, ranks: Sequence[int]) -> Array:
    results = memory.empty(x.device, (len(x), len(ranks)), x.dtype)
    values, target = host_values(x), memory.host_view(results, True)
    for block in _blocks(values):
        _select_into(target[block], values[block].copy(), list(ranks))
    return results


def _select_into(target: np.ndarray, values: np.ndarray, ranks: list[int]) -> None:
    """Partitions at one rank at a time, since NumPy uses vector instructions only for that."""
    inner = [rank for rank in ranks if 0 < rank < values.shape[1] - 1]
    if not inner:
        for column, rank in enumerate(ranks):
            # As in a sort, NaN is the greatest value.
            (np.maximum if rank else np.fmin).reduce(values, axis=1, out=target[:, column])
        return
    pivot = inner[len(inner) // 2]
    column = ranks.index(pivot)
    values.partition(pivot)
    target[:, column] = values[:, pivot]
    later = [rank - pivot - 1 for rank in ranks[column + 1 :]]
    _select_into(target[:, :column], values[:, :pivot], ranks[:column])
    _select_into(target[:, column + 1 :], values[:, pivot + 1 :], later)


def partition(x: Array, ranks: Sequence[int]) -> Array:
    arranged = memory.empty(x.device, x.shape, x.dtype)
    values, result = host_values(x), memory.host_view(arranged, True)

    def arrange(block: slice) -> None:
        result[block] = values[block]
        _partition_in_place(result[block], list(ranks))

    _for_each_block(x, values, arrange)
    return arranged


def _partition_in_place(values: np.ndarray, ranks: list[int]) -> None:
    """One rank at a time, as in `_select_into`."""
    if ranks:
        middle = len(ranks) // 2
        pivot = ranks[middle]
        values.partition(pivot)
        _partition_in_place(values[:, :pivot], ranks[:middle])
        later = [rank - pivot - 1 for rank in ranks[middle + 1 :]]
        _partition_in_place(values[:, pivot + 1 :], later)


def argpartition(x: Array, ranks: Sequence[int]) -> Array:
    positions = memory.empty(x.device, x.shape, INT64)
    values, target = host_values(x), memory.host_view(positions, True)

    def arrange(block: slice) -> None:
        target[block] = values[block].argpartition(ranks)

    _for_each_block(x, values, arrange)
    return positions
