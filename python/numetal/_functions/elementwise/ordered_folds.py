"""The ufunc methods that come down to segments: whole lines, slices, and the repeats of an index.

Arrays called `lines` are contiguous, of shape (rows, length, columns), and are folded along the
middle axis.
"""

import math

import numpy as np

from numetal._algorithms.gather import Pick, Selection, gather_selection, scatter
from numetal._algorithms.literal import literal
from numetal._algorithms.segments import Segments, advance
from numetal._algorithms.sort import argsort_rows
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, INT64, info_of
from numetal._arrays.strides import common_shape
from numetal._expressions.assignment import assign
from numetal._expressions.copies import converted, stacked
from numetal._expressions.evaluation import evaluate
from numetal._expressions.formulas import FORMULAS
from numetal._expressions.nodes import Expression, Load, Position, cast, index_dtype
from numetal._expressions.operands import Operand
from numetal._expressions.promotion import apply
from numetal._functions.manipulation.compaction import nonzero
from numetal._functions.manipulation.indexing import gather
from numetal._functions.manipulation.keys import select_along
from numetal._functions.manipulation.shapes import broadcast_to, reshape
from numetal._functions.statistics.scans import cumsum
from numetal._runtime import memory

# A segment up to this long is folded in one round. A longer one is cut into such pieces if its
# function is reorderable. Untuned: shorter pieces are more accurate, and need more rounds.
_SHORT = 64
# Each round takes the segments that are left this many times as far. Untuned: a round costs a
# wait, and is charged for steps that a segment which ends early does not take.
_GROWTH = 8


def fold_lines(name: str, lines: Array, *, running: bool) -> Array:
    """Each line's total, or with `running` each of its partial ones. Lines are not empty."""
    rows, length, columns = lines.shape
    totals = memory.empty(lines.device, (rows, length if running else 1, columns), lines.dtype)
    assign(totals[:, :1], lines[:, :1])
    if totals.size and length > 1:
        advance(Segments(name, totals, lines, running=running), _whole(lines), 1, length)
    return totals


def fold_lines_from(name: str, first: Expression, lines: Array) -> Array:
    """Each line's total, in the dtype of `first`, which broadcasts to one element of each."""
    rows, length, columns = lines.shape
    totals = memory.empty(lines.device, (rows, 1, columns), first.dtype)
    assign(totals, first)
    if lines.size:
        advance(Segments(name, totals, lines), _whole(lines), 0, length)
    return totals


def _whole(lines: Array) -> Array:
    """The table of segments in which each line is one."""
    return literal(lines.device, np.array([[0], [lines.shape[1]], [0]], index_dtype(lines.size)))


def fold_slices(name: str, lines: Array, begins: Array) -> Array:
    """`reduceat`, for int64 indices that are in range. Neither array is empty."""
    dtype = lines.dtype
    lengths = evaluate(apply("maximum", Load(_gaps(begins, lines.shape[1])), 1))
    if FORMULAS[name].reorderable:
        if dtype.kind == "f":
            lines = converted(lines, info_of(dtype).register)
        # A tree of short pieces is parallel, and keeps a sum as accurate as NumPy's pairwise one.
        while int(lengths.max()) > _SHORT:
            counts = evaluate((Load(lengths) + (_SHORT - 1)) // _SHORT)
            firsts = cumsum(counts) - counts
            owners = _numbers(counts).repeat(counts)
            skipped = (Load(_numbers(owners)) - gather(firsts, owners, 0)) * _SHORT
            piece_begins = evaluate(skipped + gather(begins, owners, 0))
            rest = Load(gather(lengths, owners, 0)) - skipped
            lines = _fold_from_first(
                name, lines, piece_begins, evaluate(apply("minimum", rest, _SHORT))
            )
            begins, lengths = firsts, counts
    return converted(_fold_from_first(name, lines, begins, lengths), dtype)


class _Repeats:
    """The distinct places of a selection that is not empty, and a copy of their elements.

    A stable sort brings the repeats of each index together, still in order.
    """

    def __init__(self, selection: Selection) -> None:
        source, place = selection.source, selection.follows.index(None)
        picked = common_shape(*[pick.indices.shape for pick in selection.picks])
        picks = [
            Pick(axis, reshape(broadcast_to(indices, picked), -1))
            for axis, indices in selection.picks
        ]
        keys = _flat_indices(source, picks)
        self._shape, self._order = selection.shape, argsort_rows(keys[None], descending=False)[0]
        self.begins = _run_starts(gather(keys, self._order, 0))
        self.lengths = _gaps(self.begins, keys.size)
        firsts = gather(self._order, self.begins, 0)
        self._distinct = select_along(
            source, [Pick(a, gather(i, firsts, 0)) for a, i in picks], place
        )
        shape = self._distinct.shape
        self._lines = (math.prod(shape[:place]), -1, math.prod(shape[place + 1 :]))
        self.totals = reshape(gather_selection(self._distinct), self._lines)

    def in_order(self, values: Array) -> Array:
        """An operand as lines, with each place's values together."""
        return gather(reshape(broadcast_to(values, self._shape), self._lines), self._order, 1)

    def store(self, totals: Array) -> None:
        scatter(self._distinct, reshape(totals, self._distinct.shape), distinct=True)


def fold_repeats(name: str, selection: Selection, operands: list[Operand]) -> None:
    """`at`, for a selection that is not empty. `operands` has the second one, if there is one."""
    repeats = _Repeats(selection)
    work = Segments(name, repeats.totals, None, tuple(operands))
    if operands and isinstance(operands[0], Load):
        work = work._replace(values=repeats.in_order(operands[0].array), scalars=())
    _fold(work, repeats.begins, repeats.lengths, start=0)
    repeats.store(repeats.totals)


def add_repeats(selection: Selection, values: Array) -> None:
    """`add.at` without atomics, as Metal has none for doubles. Each run is summed as a tree."""
    if values.size:
        repeats = _Repeats(selection)
        repeats.store(repeats.totals + fold_slices("add", repeats.in_order(values), repeats.begins))


def _numbers(like: Array) -> Array:
    """0, 1, 2... for each element of a vector."""
    return evaluate(cast(Position(like.shape, (1,), 0, index_dtype(like.size)), INT64), like.device)


def _gaps(begins: Array, end: int) -> Array:
    """From each position to the next, and from the last to `end`."""
    ends = memory.empty(begins.device, begins.shape, begins.dtype)
    ends[:-1], ends[-1] = begins[1:], end
    return ends - begins


def _flat_indices(source: Array, picks: list[Pick]) -> Array:
    """One number for each combination of indices, the same however they count."""
    dtype = index_dtype(math.prod(source.shape[axis] for axis, _ in picks))
    flat: Expression | int = 0
    for axis, indices in picks:
        flat = cast(Load(indices), dtype) % source.shape[axis] + flat * source.shape[axis]
    assert isinstance(flat, Expression)
    return evaluate(flat)


def _run_starts(ordered: Array) -> Array:
    differs = memory.empty(ordered.device, ordered.shape, BOOL)
    differs[0] = True
    assign(differs[1:], Load(ordered[1:]) != Load(ordered[:-1]))
    return nonzero(differs)[0]


def _fold_from_first(name: str, lines: Array, begins: Array, lengths: Array) -> Array:
    totals = gather(lines, begins, 1)
    _fold(Segments(name, totals, lines), begins, lengths, start=1)
    return totals


def _fold(work: Segments, begins: Array, lengths: Array, start: int) -> None:
    """Segments drop out as they end, so that a long one does not keep launching the short ones."""
    table, longest = stacked([begins, lengths, _numbers(begins)]), int(lengths.max())
    while start < longest:
        stop = min(max(_GROWTH * start, _SHORT), longest)
        advance(work, table, start, stop)
        if stop < longest:
            table = gather(table, nonzero(table[1] > stop)[0], 1)
        start = stop
