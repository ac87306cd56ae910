"""Chooses the loop and the grid that suit a layout on a device."""

import functools
import math
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from numetal import _core
from numetal._arrays.strides import Shape, collapse
from numetal._expressions import loops, walks
from numetal._expressions.codegen import Function
from numetal._expressions.dialects import builtin_kernel, slowdown
from numetal._expressions.families import kernel_name, library_text
from numetal._expressions.loops import Loop, Stream
from numetal._runtime.builtin import BuiltinKernel
from numetal._runtime.device import Device, traits_of
from numetal._runtime.grids import FIRST, GROUP_SIZE, Grid, ceil_div
from numetal._runtime.library import KEPT_KERNELS

# An estimate: below this many elements, a kernel for the layout would not repay its compilation.
TUNED_SIZE = 1 << 14
WIDE_LOAD_BYTES = 16  # One load of four words, the widest vector of them.
# In one cell of all the tiles. Cells of 8 bytes take 8,448, and threadgroup memory has 32 KiB.
_MAX_STAGED_BYTES = 24
# Estimates for Grid.cost. A table's element takes a whole cache line, and atomics wait their turn.
_STEP_COST, _TABLE_COST, _ATOMIC_COST = 2, 64, 256


class PointerParameter(NamedTuple):
    """A kernel's buffer parameter. If no Stream names it, it is a Table's."""

    name: str
    type: str
    itemsize: int
    misalignment: int  # Its byte offset, modulo WIDE_LOAD_BYTES.

    @property
    def written(self) -> bool:
        return not self.type.startswith("const")


class ElementwiseLaunch(NamedTuple):
    kernel: BuiltinKernel
    layout: _core.Packed
    grid: Grid


@functools.lru_cache(maxsize=KEPT_KERNELS)
def plan_launch(
    device: Device,
    function: Function,
    shape: Shape,
    streams: Sequence[Stream],
    buffers: Sequence[PointerParameter],
    wide: bool,
) -> ElementwiseLaunch:
    """`streams` are the operands and then the results. Offsets have 64 bits if `wide`."""
    extents, streams = _simplified(shape, streams)
    operands = streams[: -len(function.results)]
    walked = {stream.pointer for stream in streams}
    loop = Loop(
        kernel_name(function),
        "long" if wide else "int",
        tuple(f"{b.type} {b.name}" for b in sorted(buffers, key=lambda buffer: buffer.written)),
        operands,
        [buffer.name for buffer in buffers if buffer.name not in walked],
        streams[len(operands) :],
    )

    size = math.prod(shape)
    cost = size * _element_cost(device, function, buffers, walked)

    def launch(write: Callable[[Loop], str], layout: bytes, grid: Grid) -> ElementwiseLaunch:
        text = library_text(function, lambda name: write(loop._replace(name=name)))
        return ElementwiseLaunch(
            builtin_kernel(device, text, loop.name), _core.Packed(layout), grid
        )

    def grid_of(count: int, group_size: int, whole_groups: bool = False) -> Grid:
        return Grid(count, ceil_div(cost, count), group_size, whole_groups)

    def packed(walk: walks.Walk) -> bytes:
        return walk.pack([each.strides for each in streams], [each.start for each in streams], wide)

    tuned, serial = size >= TUNED_SIZE, traits_of(device).serial_threads
    transposed, staged = _transposed_operands(extents, operands) if tuned else (None, [])
    if serial:
        walk, group_size = walks.serial_walk(extents, transposed)
    elif transposed is not None:
        walk = walks.tiled_walk(extents, transposed)
        fitting = _MAX_STAGED_BYTES // max(8, *(buffer.itemsize for buffer in buffers))
        tiled = functools.partial(loops.tiled_kernel, axes=walk.axes, staged=staged[:fitting])
        return launch(
            tiled, packed(walk), grid_of(walk.blocks, walks.TILE_THREADS, whole_groups=True)
        )
    elif tuned and extents[-1] == size and (width := _dense_width(streams, buffers)):
        layout = struct.pack("2q" if wide else "2i", FIRST, size)
        dense = functools.partial(loops.dense_kernel, width=width)
        return launch(dense, layout, grid_of(ceil_div(size, width), GROUP_SIZE))
    else:
        walk, group_size = walks.parallel_walk(extents), GROUP_SIZE
    strided = functools.partial(loops.strided_kernel, axes=walk.axes, fix_steps=tuned and serial)
    return launch(strided, packed(walk), grid_of(walk.blocks, group_size))


def _element_cost(
    device: Device, function: Function, buffers: Sequence[PointerParameter], walked: set[str | None]
) -> int:
    cost = _STEP_COST * len(function.steps) * slowdown(" ".join(function.types), device)
    for buffer in buffers:
        table_cost = _ATOMIC_COST if "atomic" in buffer.type else _TABLE_COST
        cost += buffer.itemsize if buffer.name in walked else table_cost
    return cost


def _simplified(shape: Shape, streams: Sequence[Stream]) -> tuple[Shape, list[Stream]]:
    """Orders the axes as the last result has them in memory, and merges those that can be. At
    least two remain, since a walk has rows and columns."""
    order = sorted(range(len(shape)), key=lambda axis: -abs(streams[-1].strides[axis]))
    extents, strides = collapse(
        tuple(shape[axis] for axis in order),
        *[[stream.strides[axis] for axis in order] for stream in streams],
    )
    if len(extents) == 1:
        extents, strides = (1, *extents), [(0, *steps) for steps in strides]
    return extents, [s._replace(strides=steps) for s, steps in zip(streams, strides, strict=True)]


def _transposed_operands(
    extents: Shape, operands: Sequence[Stream]
) -> tuple[int | None, list[int]]:
    """The axis along which the first transposed operand is contiguous, or None, and the numbers
    of all the operands that are contiguous along it."""
    axes = [walks.transposed_axis(extents, s.strides) if s.pointer else None for s in operands]
    chosen = next((axis for axis in axes if axis is not None), None)
    return chosen, [number for number, axis in enumerate(axes) if axis == chosen]


def _dense_width(streams: Sequence[Stream], buffers: Sequence[PointerParameter]) -> int | None:
    """How many elements one load can take, if each stream is one aligned run or one value."""
    if not all(stream.pointer and stream.strides[-1] in (0, 1) for stream in streams):
        return None
    moving = {stream.pointer for stream in streams if stream.strides[-1]}
    runs = [buffer for buffer in buffers if buffer.name in moving]
    width = WIDE_LOAD_BYTES // max(run.itemsize for run in runs)
    return None if any(run.misalignment % (width * run.itemsize) for run in runs) else width
