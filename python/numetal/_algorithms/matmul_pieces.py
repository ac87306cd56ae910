"""Matrix products of any shape, from pieces that suit a platform's library or the tiled kernel.

Both add along the depth in order, one thread for each element of the result. A long depth would
lose digits and leave most of a GPU idle, so it is split into parts. Those are multiplied side by
side, as a batch, and their results summed. A product that is too large is halved until it fits.
"""

import math
from dataclasses import dataclass

import numpy as np

from numetal._algorithms.providers import call_library
from numetal._algorithms.reduce import sum_along
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, info_of, msl_type
from numetal._arrays.strides import element_strides, span_and_start
from numetal._expressions.assignment import assign
from numetal._expressions.copies import without_views
from numetal._expressions.dialects import slowdown
from numetal._expressions.operands import lazy
from numetal._runtime import memory
from numetal._runtime.device import Device, cost_limit, traits_of
from numetal._runtime.grids import (
    FIRST,
    GROUP_SIZE,
    ceil_div,
    full_load,
    groups,
    power_of_two_above,
)

# 4,096 uniform float32 terms, added in order, are right to about 1e-6. The shortest part is an
# estimate: shorter ones would give a GPU more threads, but leave more partial results to sum.
_LONGEST_PART, _SHORTEST_PART = 4096, 256
_MOST_PARTIALS = 2**24  # Elements in the results of parts: 64 MiB of float32.
_SIDE = math.isqrt(GROUP_SIZE)  # A group is a square of threads.
# Each thread computes _SPAN by _SPAN results, and a group stages _PANEL_DEPTH steps of the depth at
# a time. Both are estimates: larger ones save loads, but take registers and threadgroup memory.
_SPAN, _PANEL_DEPTH = 4, 16
_PANEL_BYTES = 128  # Of one line's steps. The two panels then take half of threadgroup memory.
_TILE = _SIDE * _SPAN
# For costs. An M1's published rates give about 20 multiplications in the time of a byte's traffic.
# These estimates take MPS to be faster than that, and our kernel slower.
_LIBRARY_MULTIPLICATIONS_PER_BYTE, _KERNEL_MULTIPLICATIONS_PER_BYTE = 32, 8
_LIBRARY_TILE = 32  # For costs: a guess at the multiple to which MPS pads a result's sides.
# An estimate. With fewer rows, each piece would do little but read the right operand.
_FEWEST_LIBRARY_ROWS = 512


def multiply_in_pieces(left: Array, right: Array, *, by_library: bool) -> Array:
    """(batch, rows, depth) by (batch, depth, columns), of one dtype, and none of them zero."""
    (batch, rows, depth), columns = left.shape, right.shape[2]
    result = memory.empty(left.device, (batch, rows, columns), left.dtype)
    tiles = batch * ceil_div(rows, _TILE) * ceil_div(columns, _TILE)
    part = _LONGEST_PART
    if depth > part:
        busy = power_of_two_above(depth * tiles // full_load(left.device))
        part = min(max(busy, _SHORTEST_PART), _LONGEST_PART)
    _Splitter(left.device, part, by_library).multiply(left, right, result)
    return result


@dataclass(frozen=True)
class _Splitter:
    device: Device
    part: int  # The longest depth that is added in order.
    by_library: bool

    def multiply(self, left: Array, right: Array, result: Array) -> None:
        """`result` may be a block of a larger array, and may have the wider accumulator dtype."""
        (batch, rows, depth), columns = left.shape, right.shape[2]
        parts = ceil_div(depth, self.part)
        if self._fits(batch * parts, rows, min(depth, self.part), columns, parts > 1):
            if self.by_library and parts > 1 and depth % self.part:
                self._split_depth(left, right, result, depth - depth % self.part)
            else:
                self._multiply_parts(left, right, result, parts)
        elif memory.has_writable_view(left) or memory.has_writable_view(right):
            self.multiply(without_views(left), without_views(right), result)
        elif batch > 1:
            for half in _halves(batch, 1):
                self.multiply(left[half], right[half], result[half])
        elif parts > 1 and depth > max(rows, columns):
            self._split_depth(left, right, result, parts // 2 * self.part)
        elif parts == 1 and self._can_share(right) and rows >= 2 * _FEWEST_LIBRARY_ROWS:
            # Rows of dense matrices are dense, so these pieces need no copies.
            self._split_rows(left, self._dense(right, right.dtype), result)
        elif rows >= columns:
            self._split_rows(left, right, result)
        else:
            for half in _halves(columns, _TILE):
                self.multiply(left, right[:, :, half], result[:, :, half])

    def _split_rows(self, left: Array, right: Array, result: Array) -> None:
        for half in _halves(left.shape[1], _TILE):
            self.multiply(left[:, half], right, result[:, half])

    def _split_depth(self, left: Array, right: Array, result: Array, at: int) -> None:
        totals = []
        for side in (slice(at), slice(at, None)):
            totals.append(memory.empty(self.device, result.shape, info_of(left.dtype).accumulator))
            self.multiply(left[:, :, side], right[:, side], totals[-1])
        assign(result, lazy(totals[0]) + lazy(totals[1]))

    def _fits(self, count: int, rows: int, depth: int, columns: int, partial: bool) -> bool:
        """Whether `count` products of this size can run as one."""
        if partial and count * rows * columns > _MOST_PARTIALS:
            return False
        if not self.by_library:
            return True  # The core cuts a kernel's launch by itself.
        sizes = [count * rows * depth, count * depth * columns, count * rows * columns]
        tiled = [ceil_div(side, _LIBRARY_TILE) * _LIBRARY_TILE for side in (rows, columns)]
        multiplications = count * depth * math.prod(tiled)
        cost = FLOAT32.itemsize * sum(sizes) + multiplications // _LIBRARY_MULTIPLICATIONS_PER_BYTE
        smallest = count == 1 and max(rows, columns) <= _TILE
        return smallest or (
            cost <= cost_limit(self.device)
            and max(count, rows, columns) <= traits_of(self.device).matrix_side_limit
            and max(sizes) <= self._most_elements
        )

    @property
    def _most_elements(self) -> int:
        """The limit for one operand: a quarter of the library's reach, in float32, because its
        offsets must span the result plus twice the right operand."""
        return traits_of(self.device).matrix_bytes_limit // (4 * FLOAT32.itemsize)

    def _can_share(self, right: Array) -> bool:
        """Whether `right` is small enough to stay whole while the left operand's rows are split."""
        _, depth, columns = right.shape
        return self._fits(1, _FEWEST_LIBRARY_ROWS, depth, columns, partial=False)

    def _multiply_parts(self, left: Array, right: Array, result: Array, parts: int) -> None:
        batch, rows, columns = result.shape
        direct = parts == 1 and memory.is_contiguous(result) and self._is_in_reach(result)
        dtype = result.dtype if parts == 1 else info_of(left.dtype).accumulator
        target = (
            result if direct else memory.empty(self.device, (batch * parts, rows, columns), dtype)
        )
        if not (self.by_library and self._by_library(left, right, target, parts)):
            _by_kernel(left, right, target, parts, self.part)
        if parts > 1:
            partials = memory.view(target, (batch, parts, rows, columns))
            assign(result, sum_along(lazy(partials), 1))
        elif not direct:
            assign(result, target)

    def _by_library(self, left: Array, right: Array, target: Array, parts: int) -> bool:
        left_parts, right_parts = _depth_in_parts(left.mT, parts).mT, _depth_in_parts(right, parts)
        operands = [self._dense(matrices, target.dtype) for matrices in (left_parts, right_parts)]
        return call_library("matmul", operands, target)

    def _is_in_reach(self, dense: Array) -> bool:
        limit = traits_of(self.device).matrix_bytes_limit
        return not self.by_library or memory.offset(dense) + dense.nbytes <= limit

    def _dense(self, matrices: Array, dtype: np.dtype) -> Array:
        """The same matrices along one batch axis, with no gaps, by rows or by columns."""
        transposed = memory.is_contiguous(matrices.mT) and not memory.is_contiguous(matrices)
        stored = matrices.mT if transposed else matrices
        if not (
            memory.is_contiguous(stored) and stored.dtype == dtype and self._is_in_reach(stored)
        ):
            source, stored = stored, memory.empty(self.device, stored.shape, dtype)
            assign(stored, source)
        shape = (math.prod(stored.shape[:-2]), *stored.shape[-2:])
        stored = memory.view(stored, shape)
        return stored.mT if transposed else stored


def _halves(extent: int, unit: int) -> tuple[slice, slice]:
    middle = ceil_div(extent, 2 * unit) * unit if extent > unit else extent // 2
    return slice(middle), slice(middle, None)


def _depth_in_parts(matrices: Array, parts: int) -> Array:
    """(batch, depth, lines) as (batch, parts, depth / parts, lines)."""
    (batch, depth, lines), (batch_step, step, line_step) = matrices.shape, matrices.strides
    part = depth // parts
    strides = (batch_step, part * step, step, line_step)
    return memory.view(matrices, (batch, parts, part, lines), strides)


def _by_kernel(left: Array, right: Array, target: Array, parts: int, part: int) -> None:
    (batch, rows, depth), columns = left.shape, right.shape[2]
    spans, fields = [], [FIRST]
    for operand in (left, right.mT):
        span, start = span_and_start(operand)
        spans.append(span)
        # An axis of one element may have a stride that an Index cannot hold.
        steps = zip(operand.shape, element_strides(operand), strict=True)
        fields += [start, operand.shape[1], *(step if extent > 1 else 0 for extent, step in steps)]
    templates = Templates.reaching(left.device, target.size, depth, *(span.size for span in spans))
    # A small result over a long depth would spend its time on the empty part of a large tile.
    is_small = parts > 1 and max(rows, columns) <= 2 * _SIDE
    # In software the arithmetic outweighs the loads that a span saves, and is slow to compile.
    soft_cost = slowdown(msl_type(left.dtype), left.device)
    thread_span = 1 if is_small or soft_cost > 1 else _SPAN
    panel_depth = min(_PANEL_DEPTH, _PANEL_BYTES // left.itemsize)
    kernel = templates.kernel(
        "matmul/matmul.metal",
        "multiply_matrices",
        Element=left.dtype,
        Total=info_of(left.dtype).accumulator,
        Result=target.dtype,
        SIDE=_SIDE,
        SPAN=thread_span,
        DEPTH=panel_depth,
    )
    tile = _SIDE * thread_span
    count = batch * parts * ceil_div(rows, tile) * ceil_div(columns, tile)
    steps_each = ceil_div(min(depth, part), panel_depth) * panel_depth
    # A product of 8-byte numbers takes four of 4-byte ones.
    multiplications = tile * tile * steps_each * (4 if left.itemsize >= 8 else 1) * soft_cost
    grid = groups(count, multiplications // _KERNEL_MULTIPLICATIONS_PER_BYTE)
    kernel.launch(grid, spans, [target], [templates.pack([*fields, depth, parts, part])])
