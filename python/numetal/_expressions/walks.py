"""Chooses how threads share the elements of an elementwise kernel. See walk.metal.

A walk cuts an array into blocks of rows and columns, where the columns lie along the last axis. A
CPU thread gets a block of long contiguous runs, which vectorise. A GPU thread gets a few elements,
interleaved with its neighbours' so that their loads coalesce. If an operand is transposed, the
blocks are tiles instead, so that both it and the result are accessed in contiguous runs.
"""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

from numetal._arrays.strides import Shape
from numetal._runtime.grids import FIRST, GROUP_SIZE

TILE = 32  # A tile's side: one SIMD group of the usual width reads a whole row or column of it.
TILE_LANES = 8  # Rows of threads in a tile's threadgroup, which makes 256 threads.
TILE_THREADS = TILE * TILE_LANES

# The sizes below are estimates.
_USUAL_AXES = 5  # Walks of up to this many axes share one compiled kernel.
_SHORTEST_TILED_AXIS = TILE // 2  # A shorter axis would leave most of a tile empty.
_GPU_ELEMENTS_PER_THREAD = 4  # They share the divisions that locate a block.
# Elements in the work that a core takes at once. More would balance worse, and fewer cost more to
# hand out. Small blocks are grouped to reach it.
_SERIAL_BLOCK = 1 << 14
# A CPU's tile. Each column is a separate run of the transposed operand, so they are few enough to
# stay in the cache together. Sixteen float32s of the result are one 64-byte cache line.
_SERIAL_TILE_ROWS, _SERIAL_TILE_COLUMNS = 256, 16


class Cut(NamedTuple):
    """One axis in pieces. Piece p starts at p * jump, and its elements are `step` apart."""

    axis: int
    pieces: int
    long_pieces: int
    long_length: int
    short_length: int
    jump: int
    step: int


def _runs(extents: Shape, axis: int, length: int) -> Cut:
    length = min(length, extents[axis])
    long_pieces, rest = divmod(extents[axis], length)
    return Cut(axis, long_pieces + bool(rest), long_pieces, length, rest, length, 1)


def _interleaved(extents: Shape, axis: int, length: int) -> Cut:
    """Neighbouring threads take neighbouring elements, which a GPU loads together."""
    extent = extents[axis]
    pieces = min(extent, -(-extent // (length * TILE)) * TILE)
    short_length, long_pieces = divmod(extent, pieces)
    return Cut(axis, pieces, long_pieces, short_length + 1, short_length, 1, pieces)


class Walk:
    """Blocks over `extents`, of at least two axes, whose columns lie along the last."""

    def __init__(self, extents: Shape, rows: Cut, columns: Cut) -> None:
        self.rows, self.columns = rows, columns
        self._others = [axis for axis in range(len(extents) - 2, -1, -1) if axis != rows.axis]
        self._counts = [columns.pieces, rows.pieces, *[extents[axis] for axis in self._others]]
        self.blocks = math.prod(self._counts)
        self.axes = max(_USUAL_AXES, len(extents))

    def pack(self, strides: Sequence[Shape], starts: Sequence[int], wide: bool) -> bytes:
        """The bytes of walk.metal's Walk, with 64-bit members if `wide`."""
        cuts = (self.columns, self.rows)
        unused = self.axes - len(self._counts)
        words = [FIRST]
        for cut in cuts:
            words += (cut.long_pieces, cut.long_length, cut.short_length)
            # A step or jump that is never taken may not fit the index type.
            step = cut.step if cut.step == 1 or cut.long_pieces or cut.short_length > 1 else 0
            words += [operand[cut.axis] * step for operand in strides]
        words += [len(self._counts), *starts, *self._counts, *[1] * unused]
        for cut in cuts:
            jump = cut.jump if cut.pieces > 1 else 0
            words += [operand[cut.axis] * jump for operand in strides]
        for axis in self._others:
            words += [operand[axis] for operand in strides]
        words += [0] * (unused * len(strides))
        return struct.pack(f"{len(words)}{'q' if wide else 'i'}", *words)


def transposed_axis(extents: Shape, strides: Shape) -> int | None:
    """The axis along which an operand is contiguous, if that is long and is not the last."""
    if abs(strides[-1]) > 1 and extents[-1] >= _SHORTEST_TILED_AXIS:
        for axis, (extent, stride) in enumerate(zip(extents, strides, strict=True)):
            if abs(stride) == 1 and extent >= _SHORTEST_TILED_AXIS:
                return axis
    return None


def serial_walk(extents: Shape, transposed: int | None) -> tuple[Walk, int]:
    """A CPU's walk, and how many of its blocks make a threadgroup. `transposed` is the axis along
    which a transposed operand is contiguous, if there is one."""
    last = len(extents) - 1
    if transposed is None:
        columns = _runs(extents, last, _SERIAL_BLOCK)
        rows = _runs(extents, last - 1, _SERIAL_BLOCK // columns.long_length)
    else:
        rows = _runs(extents, transposed, _SERIAL_TILE_ROWS)
        columns = _runs(extents, last, _SERIAL_TILE_COLUMNS)
    walk = Walk(extents, rows, columns)
    block_size = rows.long_length * columns.long_length
    return walk, min(_SERIAL_BLOCK // block_size, GROUP_SIZE, walk.blocks)


def parallel_walk(extents: Shape) -> Walk:
    last = len(extents) - 1
    columns = _interleaved(extents, last, _GPU_ELEMENTS_PER_THREAD)
    rows_each = max(1, _GPU_ELEMENTS_PER_THREAD * columns.pieces // extents[last])
    return Walk(extents, _interleaved(extents, last - 1, rows_each), columns)


def tiled_walk(extents: Shape, transposed: int) -> Walk:
    return Walk(extents, _runs(extents, transposed, TILE), _runs(extents, len(extents) - 1, TILE))
