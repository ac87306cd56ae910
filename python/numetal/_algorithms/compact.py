"""Lists where a mask is true, or copies the elements there. See compact/chunks.metal.

One kernel counts the true bytes in each chunk of the mask, and the host waits for the counts, since
they decide the result's size. There are few of them, so no scan is needed: in the second kernel,
each chunk adds up those before it.
"""

import functools
import math

import numpy as np

from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, INT64
from numetal._arrays.strides import Shape, collapse
from numetal._core import planned
from numetal._expressions.copies import converted
from numetal._runtime import memory
from numetal._runtime.builtin import BuiltinKernel
from numetal._runtime.device import traits_of
from numetal._runtime.grids import FIRST, GROUP_SIZE, ceil_div, groups, runs
from numetal._runtime.library import KEPT_KERNELS

# The MSL types in which bytes are moved, by size. None needs 64-bit integers.
WORDS = {1: "uchar", 2: "ushort", 4: "uint", 8: "uint2", 16: "uint4"}

_MOST_AXES = 64  # The most that an array has, so one kernel serves every shape.
_PACK = 16  # Bytes of the mask in one load.
_TILE = _PACK * GROUP_SIZE
# These are estimates. More chunks balance better, but each has more counts to add.
_MOST_CHUNKS, _SHORTEST_SERIAL_CHUNK = 2048, 32768
# With more words for each byte of the mask, too few threads would share the copying.
_MOST_WORDS = 16


def word_span(array: Array, word: int) -> tuple[Array, int]:
    """What a kernel binds to read `array` in words, and the index there of its first word."""
    extents = [(n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True)]
    before = -sum(extent for extent in extents if extent < 0)
    size = sum(map(abs, extents)) + array.itemsize
    dtype = np.dtype(f"u{min(word, 4)}")
    span = memory.view(array, (size // dtype.itemsize,), None, memory.offset(array) - before, dtype)
    return span, before // word


@functools.lru_cache(maxsize=KEPT_KERNELS)
def _kernel(templates: Templates, name: str, word: int, axes: int) -> BuiltinKernel:
    suffix = "_serial" if traits_of(templates.device).serial_threads else ""
    file = f"compact/compact{suffix}.metal"
    return templates.kernel(file, name + suffix, AXES=axes, TILE=_TILE, Word=WORDS[word])


def _in_packs(mask: Array) -> Array:
    return mask if memory.is_contiguous(mask) and memory.offset(mask) % _PACK == 0 else mask.copy()


def _chunk_size(mask: Array) -> int:
    least = _SHORTEST_SERIAL_CHUNK if traits_of(mask.device).serial_threads else _TILE
    return least * ceil_div(mask.size, least * _MOST_CHUNKS)


def _launch(
    templates: Templates,
    name: str,
    inputs: list[Array],
    output: Array,
    *,
    cost: int = 1,
    details: Shape = (),
    word: int = 4,
) -> None:
    """The first input is the mask, and `cost` is for each of its bytes."""
    mask, device = inputs[0], templates.device
    size = _chunk_size(mask)
    count, cost = ceil_div(mask.size, size), cost * min(size, mask.size)
    grid = runs(device, count, cost) if traits_of(device).serial_threads else groups(count, cost)
    chunks = templates.pack((FIRST, mask.size, size))
    constants = [chunks, templates.pack(details)] if details else [chunks]
    _kernel(templates, name, word, _MOST_AXES).launch(grid, inputs, [output], constants)


@planned
def _counts(mask: Array, index: np.dtype) -> Array:
    counts = memory.empty(mask.device, (ceil_div(mask.size, _chunk_size(mask)),), index)
    _launch(Templates(mask.device, index), "count_true", [mask], counts)
    return counts


def nonzero_positions(x: Array, shape: Shape) -> Array:
    """A row for each axis of `shape`, and a column for each element of `x` that is not zero."""
    device, rank = x.device, len(shape)
    if x.size == 0:
        return memory.empty(device, (rank, 0), INT64)
    mask = _in_packs(converted(x, BOOL))
    templates = Templates.reaching(device, x.size * rank)
    counts = _counts(mask, templates.index)
    found = int(memory.download(counts).sum())
    positions = memory.empty(device, (rank, found), INT64)
    if found:
        details = (found, rank, *shape, *(1,) * (_MOST_AXES - rank))
        cost = 1 + INT64.itemsize * rank
        _launch(templates, "list_positions", [mask, counts], positions, cost=cost, details=details)
    return positions


def compress(x: Array, mask: Array) -> Array | None:
    """`x[mask]` for a mask of x's leading axes, with no list of positions between the two.

    None unless one stride steps along those axes, and the others hold a short contiguous row.
    """
    rank, row_shape = mask.ndim, x.shape[mask.ndim :]
    if not x.nbytes:
        return None
    _, (steps,) = collapse(mask.shape, x.strides[:rank])
    (row_bytes, *others), (row_steps,) = collapse((*row_shape, x.itemsize), (*x.strides[rank:], 1))
    word = math.gcd(max(WORDS), row_bytes, steps[0], memory.offset(x))
    width = row_bytes // word
    if len(steps) > 1 or others or row_steps != (1,) or width > _MOST_WORDS:
        return None
    source, start = word_span(x, word)
    templates = Templates.reaching(x.device, max(source.nbytes, x.nbytes) // word)
    mask = _in_packs(mask)
    counts = _counts(mask, templates.index)
    found = int(memory.download(counts).sum())
    result = memory.empty(x.device, (found, *row_shape), x.dtype)
    if found:
        details, cost = (found, start, steps[0] // word, width), 1 + 2 * row_bytes
        inputs = [mask, counts, source]
        _launch(templates, "copy_chosen", inputs, result, cost=cost, details=details, word=word)
    return result
