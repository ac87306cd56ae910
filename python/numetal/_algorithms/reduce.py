"""Plans the passes of a reduction, and launches them. See reduce_layout.metal.

The axes are divided into kept and reduced ones, and each set is merged into as few as possible.
Neighbouring lanes (a GPU's threads, or a CPU's vector elements) should read neighbouring memory. So
they either share one output, as in a sum of rows, or each take their own, as in a sum of columns;
the second is called `columnwise`.

A pass folds each output's elements in parts. With several parts it writes a partial state for each,
and the next pass folds those. Each lane thus adds only a short run, which keeps a float sum about
as accurate as NumPy's pairwise one. There are no atomics, so the result is the same on every run.
"""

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
from numetal._expressions.dialects import slowdown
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

_ANY_STEP = 2  # In place of a lane step of 0 or 1: the kernel reads the step from its layout.

# The sizes below are estimates, except where a measurement is given.
_AXES_MULTIPLE = 4  # The layout's axes are padded to this, so that most ranks share a kernel.
# Smaller reductions all use one kernel, whatever their strides, which saves compiling.
_WORTH_SPECIALISING = 16384
# An element function's cost follows the length of its text: about two bytes of traffic a line.
_TEXT_PER_COST = 32
# The loads that a lane folds in order. Longer runs leave fewer partial states, but lose accuracy.
# On an H100, a limit of 16 measured better than 64.
_RUN = 16

# For a GPU.
_PACK_BYTES = 16  # One load of four words, the widest vector of them.
_MOST_PACK_LANES = 8  # Each element of a pack keeps a State in registers.
_LOADS_IN_FLIGHT = 4  # Loads that a thread issues before it uses any, to hide their latency.
# So that loads coalesce, a group takes at least this many neighbouring columns, or gives a row at
# least this many threads, if the array has enough.
_FEWEST_COLUMNS_PER_GROUP, _FEWEST_THREADS_PER_ROW = 32, 8
_SINGLE_PASS_RUN = 2 * _RUN  # Allowed where it saves a second pass.
_COLUMN_RUN = 64  # NumPy sums columns in order, so a longer run is still as accurate as NumPy.

# For a CPU.
# Outputs that one thread folds side by side. Long stretches of a row keep the prefetcher going: the
# column sums of a 4096 by 4096 matrix took 3.8 ms on x86-64, against 4.6 ms with 1024.
_SERIAL_OUTPUTS = 4096
# Lanes that share one output. More of them cost more to clear and to fold together at the end.
_FEWEST_SERIAL_LANES, _MOST_SERIAL_LANES = 32, 1024
# An axis, or a whole reduction, this short does not repay setting up a vector loop along it.
_SHORT_AXIS, _SHORT_REDUCTION = 16, 128
# The least work that repays starting a thread: elements of one output, or of all its columns.
_SERIAL_PART, _SERIAL_COLUMN_BLOCK = 1024, 65536
_SERIAL_COLUMN_RUN = 1024  # Longer than _RUN, for the same reason as _COLUMN_RUN.


class Axis(NamedTuple):
    extent: int
    strides: Shape  # One for each operand, then the target's.

    @property
    def distance(self) -> int:
        """How far a step along it moves in memory."""
        return sum(map(abs, self.strides[:-1]))


@dataclass(frozen=True)
class Split:
    """How one pass shares out its work. Pass, in reduce_layout.metal, describes the fields."""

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


def _is_columnwise(kept: list[Axis], reduced: list[Axis], serial: bool) -> bool:
    if _size(kept) == 1:
        return False
    has_short_axis = min(kept[0].extent, reduced[0].extent) < _SHORT_AXIS
    if serial and (has_short_axis or _size(reduced) <= _SHORT_REDUCTION):
        # On a CPU, a short inner loop costs more than a strided one.
        return kept[0].extent > min(reduced[0].extent, _SHORT_AXIS)
    return _size(reduced) == 1 or kept[0].distance < reduced[0].distance


def _pack_width(arrays: tuple[Array, ...], inner: Axis, others: list[Axis]) -> int:
    """How many elements along `inner` a GPU thread can load at once."""
    lanes = min(_PACK_BYTES // max(array.itemsize for array in arrays), _MOST_PACK_LANES)
    for slot, array in enumerate(arrays):
        if inner.strides[slot] == 0:
            continue
        starts = [memory.offset(array) // array.itemsize]
        starts += [axis.strides[slot] for axis in others if axis.extent > 1]
        if inner.strides[slot] != 1 or any(start % lanes for start in starts):
            return 1
    return 1 if inner.extent % lanes else lanes


def _split_for_gpu(kept: list[Axis], reduced: list[Axis], columnwise: bool, load: int) -> Split:
    outputs, count = _size(kept), _size(reduced)
    width = power_of_two_above(ceil_div(count, _RUN))  # The threads that share an output.
    if columnwise:
        width = min(
            width, GROUP_SIZE // min(power_of_two_above(outputs), _FEWEST_COLUMNS_PER_GROUP)
        )
    else:
        with_work = power_of_two_above(ceil_div(count, _LOADS_IN_FLIGHT))
        width = min(max(width, min(with_work, _FEWEST_THREADS_PER_ROW)), GROUP_SIZE)
    blocks = ceil_div(outputs, GROUP_SIZE // width)
    if count <= _SINGLE_PASS_RUN * width:
        return Split(width, blocks, _SINGLE_PASS_RUN * width)
    # The run that gives the device `load` groups, rounded up to whole rounds of loads.
    run = ceil_div(count, width * ceil_div(load, blocks))
    run = _LOADS_IN_FLIGHT * ceil_div(run, _LOADS_IN_FLIGHT)
    return Split(width, blocks, width * min(run, _COLUMN_RUN if columnwise else _RUN))


def _split_for_serial(kept: list[Axis], reduced: list[Axis], columnwise: bool, load: int) -> Split:
    outputs, count = _size(kept), _size(reduced)
    if columnwise:
        # Lanes that lie far apart must stay in the cache from one step to the next.
        cached = max(_SERIAL_OUTPUTS // max(kept[0].distance, 1), _FEWEST_SERIAL_LANES)
        width = min(kept[0].extent, cached)
        blocks = outputs // kept[0].extent * ceil_div(kept[0].extent, width)
        run = max(ceil_div(count, ceil_div(load, blocks)), _SERIAL_COLUMN_BLOCK // width)
        return Split(width, blocks, min(run, _SERIAL_COLUMN_RUN))
    lanes = max(ceil_div(count, _RUN), _FEWEST_SERIAL_LANES)
    width = power_of_two_above(min(lanes, reduced[0].extent, _MOST_SERIAL_LANES))
    return Split(width, outputs, max(_RUN * width, _SERIAL_PART))


@dataclass(frozen=True)
class Pass:
    kept: list[Axis]
    reduced: list[Axis]
    starts: Shape
    lane_steps: Shape
    parts: int
    part_stride: int
    split: Split

    def fields(self, rank: int, merging: bool, columnwise: bool) -> list[int]:
        values = [FIRST]
        for axes in (self.kept, self.reduced):
            padded = axes + [Axis(1, (0,) * len(self.starts))] * (rank - len(axes))
            values += [len(axes), _size(axes), *(axis.extent for axis in padded)]
            values += [stride for axis in padded for stride in axis.strides]
        values += [*self.starts, *self.lane_steps, self.parts, self.split.part_size]
        return [*values, self.part_stride, merging, columnwise, self.split.width, self.split.blocks]


def _plan_passes(
    device: Device,
    kept: list[Axis],
    reduced: list[Axis],
    starts: Shape,
    columnwise: bool,
    lanes: int,
) -> tuple[list[Pass], int]:
    """The passes, and how many partial states they write in all."""
    split_of = _split_for_serial if traits_of(device).serial_threads else _split_for_gpu
    lane_steps = (kept if columnwise else reduced)[0].strides
    if lanes > 1:
        inner, *outer = kept if columnwise else reduced
        packed = [Axis(inner.extent // lanes, tuple(s * lanes for s in inner.strides)), *outer]
        kept, reduced = (packed, reduced) if columnwise else (kept, packed)
    output_lanes = lanes if columnwise else 1
    outputs = _size(kept) * output_lanes
    dense = dense_strides(tuple(axis.extent for axis in kept[::-1]))[::-1]
    unused = (0,) * (len(starts) - 1)
    passes: list[Pass] = []
    states = 0
    while True:
        split = split_of(kept, reduced, columnwise, full_load(device))
        parts = ceil_div(_size(reduced), split.part_size)
        if parts <= 1:
            return [*passes, Pass(kept, reduced, (*starts, 0), lane_steps, 1, 0, split)], states
        # The states are laid out so that the next pass reads along the same axis as this one.
        output_stride, part_stride = (output_lanes, outputs) if columnwise else (parts, 1)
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
    if serial and reduced[0].extent < _FEWEST_SERIAL_LANES and not fold.uses_positions:
        # The innermost axis is too short to fill the lanes, so run them along the longest.
        reduced.sort(key=lambda axis: -axis.extent)
    return kept, reduced


def reduce(expression: Expression, fold: Fold, axes: Shape, keepdims: bool = False) -> Array:
    """Fold `expression` over `axes`, which are distinct and not negative."""
    elements = element_function(expression)
    shape, device = elements.shape, elements.arrays[0].device
    # An empty array cannot be bound, so bind one element in its place. Nothing reads it.
    arrays = tuple(a if a.size else memory.empty(device, (), a.dtype) for a in elements.arrays)
    remaining = [1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes]
    result = memory.empty(device, tuple(remaining), fold.result)
    if result.size == 0:
        return result

    serial = traits_of(device).serial_threads
    kept, reduced = _arrange(arrays, shape, axes, fold, serial)
    columnwise = _is_columnwise(kept, reduced, serial)
    inner, *others = kept + reduced if columnwise else reduced + kept
    large = math.prod(shape) >= _WORTH_SPECIALISING
    lanes = _pack_width(arrays, inner, others) if large and not serial else 1
    if serial:
        steps = [s if large and s in (0, 1) else _ANY_STEP for s in inner.strides]
    else:
        steps = [s if lanes > 1 else 1 for s in inner.strides]

    spans, starts = zip(*map(span_and_start, arrays), strict=True)
    passes, states = _plan_passes(device, kept, reduced, starts, columnwise, lanes)
    partials = memory.empty(device, (max(states, 1), fold.state_bytes), np.dtype(np.uint8))

    sizes = (result.size, _size(reduced), states, *(span.size for span in spans))
    templates = Templates.reaching(device, *sizes)
    rank = _AXES_MULTIPLE * ceil_div(max(len(kept), len(reduced)), _AXES_MULTIPLE)
    name = "reduce_serial" if serial else "reduce"
    operands = " ".join(f"F({k}, Operand{k}, {steps[k]})" for k in range(len(arrays)))
    kernel = templates.kernel(
        f"reduce/{name}.metal",
        name,
        f"{fold.source}{elements.source}\n#define EACH_OPERAND(F) {operands}",
        Value=fold.value,
        Divisor=fold.divisor.dtype,
        FOLD=fold.msl,
        OPERANDS=len(arrays),
        AXES=rank,
        LANES=max(_SERIAL_OUTPUTS, _MOST_SERIAL_LANES) if serial else lanes,
        LOADS_IN_FLIGHT=_LOADS_IN_FLIGHT,
        ANY_STEP=_ANY_STEP,
        STATE_BYTES=fold.state_bytes,
        **{f"Operand{k}": array.dtype for k, array in enumerate(arrays)},
    )
    element_cost = sum(array.itemsize for array in arrays)
    element_cost += (
        len(elements.source) // _TEXT_PER_COST * slowdown(fold.msl + elements.source, device)
    )
    for number, one in enumerate(passes):
        fields = [*one.fields(rank, number > 0, columnwise), _size(reduced)]
        layout = templates.pack(fields, float(fold.divisor), real=fold.divisor.dtype)
        count = one.split.blocks * one.parts
        loads = _size(one.kept) * max(_size(one.reduced), 1) * lanes
        cost = ceil_div(loads * (fold.state_bytes if number else element_cost), count)
        grid = runs(device, count, cost) if serial else groups(count, cost)
        kernel.launch(grid, spans, [partials, result], [layout, _core.Packed(elements.scalars)])
    return result


def sum_along(expression: Expression, axis: int) -> Array:
    """The sum along one axis, in the expression's own dtype."""
    return reduce(expression, arithmetic("Sum", expression.dtype, expression.dtype), (axis,))
