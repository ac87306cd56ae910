"""Lays a reduction out in passes, and launches them. See reduce_layout.metal."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from numetal import _core
from numetal._algorithms.folds import Fold, arithmetic
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.strides import (
    Shape,
    broadcast_strides,
    collapse,
    dense_strides,
    element_strides,
    span_and_start,
)
from numetal._expressions.codegen import element_function
from numetal._expressions.nodes import Expression
from numetal._runtime import memory
from numetal._runtime.device import Device, traits_of
from numetal._runtime.grids import (
    FIRST,
    GROUP_SIZE,
    ceil_div,
    full_load,
    groups,
    power_of_two_above,
    runs,
)

# Smaller reductions all use one kernel, whatever their strides, which saves compiling.
_WORTH_SPECIALISING = 16384
_STATE_BYTES = 16  # The largest State of any fold.
_SERIAL_LANES = 1024
# Outputs that one thread folds side by side. Longer runs of a row keep the prefetcher going.
_SERIAL_OUTPUTS = 4096
_ANY_STEP = 2
# An element function's cost follows its length: about two bytes of traffic for each line.
_TEXT_PER_COST = 32


class Axis(NamedTuple):
    extent: int
    strides: Shape  # One for each operand, then the target's.

    @property
    def distance(self) -> int:
        """How far a step along it moves in memory."""
        return sum(map(abs, self.strides[:-1]))


@dataclass(frozen=True)
class Split:
    """How one pass shares out its work. The fields are those of the kernels' Pass."""

    width: int
    blocks: int
    part_size: int


def _size(axes: list[Axis]) -> int:
    return math.prod(axis.extent for axis in axes)


def _merged(axes: list[Axis], slots: int, *, reorder: bool) -> list[Axis]:
    """As few axes as possible, innermost first."""
    if reorder:
        axes = sorted(axes, key=lambda axis: -axis.distance)
    columns = ([axis.strides[slot] for axis in axes] for slot in range(slots))
    extents, strides = collapse(tuple(axis.extent for axis in axes), *columns)
    return [Axis(*axis) for axis in zip(extents, zip(*strides, strict=True), strict=True)][::-1]


def _lanes_are_outputs(kept: list[Axis], reduced: list[Axis], serial: bool) -> bool:
    if _size(kept) == 1:
        return False
    if serial and (kept[0].extent < 16 or _size(reduced) <= 128 or reduced[0].extent < 16):
        return kept[0].extent > min(reduced[0].extent, 16)  # Short runs cost more than strides do.
    return _size(reduced) == 1 or kept[0].distance < reduced[0].distance


def _pack_width(arrays: tuple[Array, ...], inner: Axis, others: list[Axis]) -> int:
    """How many elements along `inner` a GPU thread can load at once."""
    lanes = min(16 // max(array.itemsize for array in arrays), 8)
    for slot, array in enumerate(arrays):
        if inner.strides[slot] == 0:
            continue
        starts = [memory.offset(array) // array.itemsize]
        starts += [axis.strides[slot] for axis in others if axis.extent > 1]
        if inner.strides[slot] != 1 or any(start % lanes for start in starts):
            return 1
    return 1 if inner.extent % lanes else lanes


# In both splits a lane adds up only a short run, which keeps float sums as accurate as pairwise
# ones. Lanes that are outputs get longer runs: there NumPy adds one element after another.
def _split_for_teams(kept: list[Axis], reduced: list[Axis], across: bool, load: int) -> Split:
    outputs, count = _size(kept), _size(reduced)
    team = power_of_two_above(ceil_div(count, 16))
    if across:
        team = min(team, GROUP_SIZE // min(power_of_two_above(outputs), 32))
    else:
        team = min(max(team, min(power_of_two_above(ceil_div(count, 4)), 8)), GROUP_SIZE)
    blocks = ceil_div(outputs, GROUP_SIZE // team)
    if count <= 32 * team:
        return Split(team, blocks, 32 * team)
    run = ceil_div(count, team * ceil_div(load, blocks))
    return Split(team, blocks, team * min(4 * ceil_div(run, 4), 64 if across else 16))


def _split_for_serial(kept: list[Axis], reduced: list[Axis], across: bool, load: int) -> Split:
    outputs, count = _size(kept), _size(reduced)
    if across:
        # Lanes that lie far apart must stay in the cache from one step to the next.
        cached = max(_SERIAL_OUTPUTS // max(kept[0].distance, 1), 32)
        width = min(kept[0].extent, cached)
        blocks = outputs // kept[0].extent * ceil_div(kept[0].extent, width)
        run = max(ceil_div(count, ceil_div(load, blocks)), 65536 // width)
        return Split(width, blocks, min(run, 1024))
    lanes = min(max(ceil_div(count, 16), 32), reduced[0].extent, _SERIAL_LANES)
    width = power_of_two_above(lanes)
    return Split(width, outputs, 16 * max(width, 64))


@dataclass(frozen=True)
class Pass:
    kept: list[Axis]
    reduced: list[Axis]
    starts: Shape
    lane_steps: Shape
    parts: int
    part_stride: int
    split: Split

    def fields(self, rank: int, merging: bool, across: bool) -> list[int]:
        values = [FIRST]
        for axes in (self.kept, self.reduced):
            padded = axes + [Axis(1, (0,) * len(self.starts))] * (rank - len(axes))
            values += [len(axes), _size(axes), *(axis.extent for axis in padded)]
            values += [stride for axis in padded for stride in axis.strides]
        values += [*self.starts, *self.lane_steps, self.parts, self.split.part_size]
        return [*values, self.part_stride, merging, across, self.split.width, self.split.blocks]


def _plan_passes(
    device: Device, kept: list[Axis], reduced: list[Axis], starts: Shape, across: bool, lanes: int
) -> tuple[list[Pass], int]:
    """The passes, and how many partial states they write in all."""
    split_of = _split_for_serial if traits_of(device).serial_threads else _split_for_teams
    lane_steps = (kept if across else reduced)[0].strides
    if lanes > 1:
        inner, *outer = kept if across else reduced
        packed = [Axis(inner.extent // lanes, tuple(s * lanes for s in inner.strides)), *outer]
        kept, reduced = (packed, reduced) if across else (kept, packed)
    output_lanes = lanes if across else 1
    outputs = _size(kept) * output_lanes
    dense = dense_strides(tuple(axis.extent for axis in kept[::-1]))[::-1]
    unused = (0,) * (len(starts) - 1)
    passes: list[Pass] = []
    states = 0
    while True:
        split = split_of(kept, reduced, across, full_load(device))
        parts = ceil_div(_size(reduced), split.part_size)
        if parts <= 1:
            return [*passes, Pass(kept, reduced, (*starts, 0), lane_steps, 1, 0, split)], states
        # The states are laid out so that the next pass reads along the same axis as this one.
        output_stride, part_stride = (output_lanes, outputs) if across else (parts, 1)
        places = [(axis, step * output_stride) for axis, step in zip(kept, dense, strict=True)]
        writing = [Axis(axis.extent, (*axis.strides[:-1], step)) for axis, step in places]
        steps = (*lane_steps[:-1], 1)
        passes.append(Pass(writing, reduced, (*starts, states), steps, parts, part_stride, split))
        kept = [Axis(axis.extent, (step, *unused, axis.strides[-1])) for axis, step in places]
        reduced = [Axis(parts, (part_stride, *unused, 0))]
        starts = (states, *unused)
        states += parts * outputs


def _arrange(
    arrays: tuple[Array, ...], shape: Shape, axes: Shape, fold: Fold, serial: bool
) -> tuple[list[Axis], list[Axis]]:
    """The kept axes and the reduced ones."""
    strides = [broadcast_strides(a.shape, element_strides(a), shape) for a in arrays]
    strides.append(dense_strides(tuple(1 if i in axes else n for i, n in enumerate(shape))))
    kept, reduced = [], []
    for i, (extent, *steps) in enumerate(zip(shape, *strides, strict=True)):
        if i in axes:
            reduced.append(Axis(extent, (*steps[:-1], 0)))
        else:
            kept.append(Axis(extent, tuple(steps)))
    kept = _merged(kept, len(strides), reorder=True)
    reduced = _merged(reduced, len(strides), reorder=not fold.uses_positions)
    if serial and reduced[0].extent < 32 and not fold.uses_positions:
        reduced.sort(key=lambda axis: -axis.extent)
    return kept, reduced


def reduce(expression: Expression, fold: Fold, axes: Shape, keepdims: bool = False) -> Array:
    """Fold `expression` over `axes`, which are distinct and not negative."""
    elements = element_function(expression)
    shape, device = elements.shape, elements.arrays[0].device
    # An empty array cannot be bound, and nothing reads its stand-in.
    arrays = tuple(a if a.size else memory.empty(device, (), a.dtype) for a in elements.arrays)
    remaining = [1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes]
    result = memory.empty(device, tuple(remaining), fold.result)
    if result.size == 0:
        return result

    serial = traits_of(device).serial_threads
    kept, reduced = _arrange(arrays, shape, axes, fold, serial)
    across = _lanes_are_outputs(kept, reduced, serial)
    inner, *others = kept + reduced if across else reduced + kept
    large = math.prod(shape) >= _WORTH_SPECIALISING
    lanes = _pack_width(arrays, inner, others) if large and not serial else 1
    if serial:
        steps = [s if large and s in (0, 1) else _ANY_STEP for s in inner.strides]
    else:
        steps = [s if lanes > 1 else 1 for s in inner.strides]

    spans, starts = zip(*map(span_and_start, arrays), strict=True)
    passes, states = _plan_passes(device, kept, reduced, starts, across, lanes)
    partials = memory.empty(device, (max(states, 1), _STATE_BYTES), np.dtype(np.uint8))

    sizes = (result.size, _size(reduced), states, *(span.size for span in spans))
    templates = Templates.reaching(device, *sizes)
    rank = 4 * ceil_div(max(len(kept), len(reduced)), 4)
    name = "reduce_serial" if serial else "reduce"
    operands = " ".join(f"F({k}, Operand{k}, {steps[k]})" for k in range(len(arrays)))
    kernel = templates.kernel(
        f"reduce/{name}.metal",
        name,
        f"{fold.source}{elements.source}\n#define EACH_OPERAND(F) {operands}",
        Value=fold.value,
        FOLD=fold.msl,
        OPERANDS=len(arrays),
        AXES=rank,
        LANES=_SERIAL_OUTPUTS if serial else lanes,
        **{f"Operand{k}": array.dtype for k, array in enumerate(arrays)},
    )
    element_cost = sum(array.itemsize for array in arrays) + len(elements.source) // _TEXT_PER_COST
    for number, one in enumerate(passes):
        layout = templates.pack(one.fields(rank, number > 0, across), fold.divisor)
        count = one.split.blocks * one.parts
        loads = _size(one.kept) * max(_size(one.reduced), 1) * lanes
        cost = ceil_div(loads * (_STATE_BYTES if number else element_cost), count)
        grid = runs(device, count, cost) if serial else groups(count, cost)
        kernel.launch(grid, spans, [partials, result], [layout, _core.Packed(elements.scalars)])
    return result


def sum_along(expression: Expression, axis: int) -> Array:
    """The sum along one axis, in the expression's own dtype."""
    return reduce(expression, arithmetic("Sum", expression.dtype, expression.dtype), (axis,))
