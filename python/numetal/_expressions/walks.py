"""Chooses how threads share the elements of an elementwise kernel. See walk.metal."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

from numetal._arrays.strides import Shape
from numetal._runtime.grids import FIRST

TILE = 32
TILE_LANES = 8  # Rows of threads in a tile's threadgroup.
TILE_THREADS = TILE * TILE_LANES

# Walks of up to this many axes share one compiled kernel.
_USUAL_AXES = 5
_GPU_ELEMENTS_PER_THREAD = 4
_SERIAL_BLOCK = 1 << 14
_SERIAL_CROSSWISE_BLOCK = (256, 16)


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
    if abs(strides[-1]) > 1 and extents[-1] >= TILE // 2:
        for axis, (extent, stride) in enumerate(zip(extents, strides, strict=True)):
            if abs(stride) == 1 and extent >= TILE // 2:
                return axis
    return None


def serial_walk(extents: Shape, transposed: int | None) -> tuple[Walk, int]:
    """Long runs for a CPU, or blocks that stay in its cache; and how many make a threadgroup."""
    last = len(extents) - 1
    if transposed is None:
        columns = _runs(extents, last, _SERIAL_BLOCK)
        rows = _runs(extents, last - 1, _SERIAL_BLOCK // columns.long_length)
    else:
        rows = _runs(extents, transposed, _SERIAL_CROSSWISE_BLOCK[0])
        columns = _runs(extents, last, _SERIAL_CROSSWISE_BLOCK[1])
    walk = Walk(extents, rows, columns)
    return walk, min(_SERIAL_BLOCK // (rows.long_length * columns.long_length), 256, walk.blocks)


def parallel_walk(extents: Shape) -> Walk:
    last = len(extents) - 1
    columns = _interleaved(extents, last, _GPU_ELEMENTS_PER_THREAD)
    rows_each = max(1, _GPU_ELEMENTS_PER_THREAD * columns.pieces // extents[last])
    return Walk(extents, _interleaved(extents, last - 1, rows_each), columns)


def tiled_walk(extents: Shape, transposed: int) -> Walk:
    return Walk(extents, _runs(extents, transposed, TILE), _runs(extents, len(extents) - 1, TILE))
