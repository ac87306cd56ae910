"""Whether values are among some candidates.

Kernels put the candidates in a hash table: see membership.metal. In the host's memory, NumPy is
faster with very few candidates or values, and with integers that lie close together.
"""

from collections.abc import Iterator

import numpy as np

from numetal._algorithms.providers import Providers, host_values
from numetal._algorithms.sort.keys import order_settings
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, FLOAT16, UINT32, UINT64, require_numeric
from numetal._expressions.copies import contiguous
from numetal._runtime import memory
from numetal._runtime.grids import FIRST, Grid

_MOST_CANDIDATES = 2**27  # In one hash table, which then takes 1 GiB.
# A table that stays within this many bits of slots gets 32 of them for each candidate, so that few
# searches take a second step. Both are estimates.
_CACHED_SLOT_BITS, _SPARSE_BITS = 18, 5
_PROBE_COST = 128  # An estimate for Grid.cost: a slot and a candidate, each in a cache line.
_MOST_COMPARED = 12  # Measured against the hash table, on two cores.
_FEW_VALUES = 16  # With so many candidates for each value, sorting beats hashing. An estimate.
_BLOCK = 2**15  # Values that NumPy takes at a time, so that several passes stay in the cache.
_FLAGS_PER_ELEMENT = 8  # Bytes that a table of flags may take, for each value and candidate.


def are_among(values: Array, candidates: Array, invert: bool) -> Array:
    """They have one dtype, and there is at least one candidate. NaN is never found."""
    require_numeric(values.dtype)
    if values.size == 0:
        return memory.empty(values.device, values.shape, BOOL)
    flat, wanted = (memory.view(contiguous(each), (each.size,)) for each in (values, candidates))
    return memory.view(_FIND.run(values.device, flat, wanted, invert), values.shape)


def _find_by_host(values: Array, candidates: Array, invert: bool) -> Array | None:
    if candidates.size <= _MOST_COMPARED and values.dtype != FLOAT16:
        return _compare_with_each(values, host_values(candidates), invert)
    if values.size * _FEW_VALUES < candidates.size and values.dtype.kind in "iuf":
        return _search_sorted(values, host_values(candidates), invert)
    if values.dtype.kind not in "iu":
        return None
    wanted = host_values(candidates)
    span = int(wanted.max()) - int(wanted.min()) + 1
    if span > _FLAGS_PER_ELEMENT * (values.size + candidates.size):
        return None
    return _look_up_flags(values, wanted, span, invert)


def _blocks(values: Array, answers: Array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    source, target = host_values(values), memory.host_view(answers, True)
    for start in range(0, values.size, _BLOCK):
        yield source[start : start + _BLOCK], target[start : start + _BLOCK]


def _compare_with_each(values: Array, candidates: np.ndarray, invert: bool) -> Array:
    answers = memory.empty(values.device, values.shape, BOOL)
    compare, combine = (np.not_equal, np.logical_and) if invert else (np.equal, np.logical_or)
    first, *others = candidates
    with np.errstate(invalid="ignore"):
        for source, target in _blocks(values, answers):
            compare(source, first, out=target)
            for candidate in others:
                combine(target, compare(source, candidate), out=target)
    return answers


def _search_sorted(values: Array, candidates: np.ndarray, invert: bool) -> Array:
    source, ordered = host_values(values), np.sort(candidates)
    with np.errstate(invalid="ignore"):
        found = ordered.take(ordered.searchsorted(source), mode="clip") == source
    return memory.upload(values.device, found != invert)


def _look_up_flags(values: Array, candidates: np.ndarray, span: int, invert: bool) -> Array:
    """There is a flag for each integer that the candidates span, and one beyond each end."""
    answers = memory.empty(values.device, values.shape, BOOL)
    before = np.uint64((int(candidates.min()) - 1) % 2**64)

    def places(numbers: np.ndarray) -> np.ndarray:
        # This may wrap, but never takes a number from outside the span to inside it.
        return np.subtract(numbers, before, dtype=UINT64, casting="unsafe").view(np.int64)

    flags = np.full(span + 2, invert)
    flags[places(candidates)] = not invert
    for source, target in _blocks(values, answers):
        flags.take(places(source), out=target, mode="clip")
    return answers


def _find_by_msl(values: Array, candidates: Array, invert: bool) -> Array:
    if candidates.size > _MOST_CANDIDATES:
        halves = candidates[: candidates.size // 2], candidates[candidates.size // 2 :]
        first, second = (_find_by_msl(values, half, invert) for half in halves)
        return first & second if invert else first | second
    device, bits = values.device, (candidates.size - 1).bit_length()
    slot_bits = max(bits + 1, min(bits + _SPARSE_BITS, _CACHED_SLOT_BITS))
    templates = Templates.reaching(device, values.size)
    enter, find = (
        templates.kernel("search/membership.metal", name, **order_settings(values.dtype))
        for name in ("enter_candidates", "find_values")
    )
    layout = templates.pack((FIRST, slot_bits, invert))
    slots = memory.zeros(device, (2**slot_bits,), UINT32)
    answers = memory.empty(device, values.shape, BOOL)
    enter.launch(Grid(candidates.size, _PROBE_COST, None), [candidates], [slots], [layout])
    grid = Grid(values.size, _PROBE_COST, None)
    find.launch(grid, [values, candidates, slots], [answers], [layout])
    return answers


_FIND = Providers(host=_find_by_host, msl=_find_by_msl)
