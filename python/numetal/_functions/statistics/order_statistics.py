"""The elements at some ranks of each row of a matrix, by selection or from a sort."""

import math
from typing import NamedTuple

import numpy as np

from numetal._algorithms.literal import literal
from numetal._algorithms.sort import argsort_rows, sort_rows
from numetal._algorithms.sort.select import is_worth_selecting, select_rows
from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, FLOAT64
from numetal._arrays.strides import Shape
from numetal._expressions.copies import contiguous
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import (
    Constant,
    Expression,
    Position,
    cast,
    index_along,
    index_dtype,
    select,
)
from numetal._expressions.operands import as_arrays, lazy
from numetal._expressions.precision import computes_float64
from numetal._functions.manipulation.indexing import gather
from numetal._functions.manipulation.shapes import permute_dims, reshape
from numetal._functions.statistics import reductions
from numetal._functions.statistics.masks import masked
from numetal._functions.statistics.ranks import interpolates, neighbours
from numetal._functions.statistics.reductions import Axes, reduced_axes
from numetal._functions.statistics.scans import cumsum
from numetal._runtime import memory

# Working out the ranks for every count up to this takes about as long as a wait. An estimate.
_SHORT_ROW = 1024


class Brackets(NamedTuple):
    """The elements on either side of each fraction of each row. See `ranks.Neighbours`."""

    below: Expression
    above: Expression
    offsets: Expression | None  # None if the method chooses `below`.
    greatest: Expression | None  # Of each row, if a NaN there must become the result.


def as_rows(x: Array, axis: Axes, keepdims: bool) -> tuple[Array, Shape]:
    """A matrix with a row for each result, and the results' shape."""
    axes = reduced_axes(axis, x.ndim)
    kept = tuple(i for i in range(x.ndim) if i not in axes)
    shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i in kept)
    length = math.prod(x.shape[i] for i in axes)
    (moved,) = as_arrays(contiguous(permute_dims(x, kept + axes)))
    return reshape(moved, (math.prod(shape), length)), shape


def _ordered(rows: Array, *ranks: np.ndarray) -> tuple[Array, list[np.ndarray]]:
    """A matrix that has the elements of these ranks in each row, and the ranks' columns in it."""
    wanted = np.unique(np.concatenate(ranks, axis=None))
    if not is_worth_selecting(rows, len(wanted)):
        return sort_rows(rows, descending=False), list(ranks)
    return select_rows(rows, wanted.tolist()), [wanted.searchsorted(each) for each in ranks]


def _from_each_row(rows: Array, columns: Expression) -> Array:
    """The last axis of `columns` runs over the rows, and says which element of each to take."""
    starts = Position(rows.shape[:1], rows.shape[1:], 0, index_dtype(rows.size))
    return gather(reshape(rows, -1), evaluate(cast(columns, starts.dtype) + starts), 0)


def _in_columns(rows: Array, columns: np.ndarray) -> Expression:
    """`columns` has a line for each fraction, with one entry for all rows or one for each."""
    if columns.size == 1:
        return lazy(rows.T[columns.item()][None])
    if columns.shape[1] == 1:
        return lazy(gather(rows.T, literal(rows.device, columns[:, 0]), 0))
    return lazy(_from_each_row(rows, lazy(literal(rows.device, columns))))


def brackets(
    rows: Array, method: str, fractions: np.ndarray, real: np.dtype, *, skips_nan: bool
) -> Brackets:
    """The offsets have the dtype `real`. Rows must not be empty."""
    device, length = rows.device, rows.shape[1]
    counts = np.array([length])
    if skips_nan:
        # NaN has the last ranks, so a row is in effect shorter.
        counted = reductions.count_nonzero(lazy(rows) == lazy(rows), axis=1)
        if length <= max(len(rows), _SHORT_ROW):
            return _look_up(rows, counted, method, fractions, real)
        counts = memory.download(counted)
    below, above, offsets = neighbours(method, counts, fractions)
    last = [counts[None] - 1] if rows.dtype.kind in "fc" and not skips_nan else []
    ordered, columns = _ordered(rows, below, above, *last)
    lower = _in_columns(ordered, columns[0])
    greatest = _in_columns(ordered, columns[2]) if last else None
    if not interpolates(method):
        return Brackets(lower, lower, None, greatest)
    offsets = offsets.astype(real)
    parts = Constant(offsets[0, 0]) if offsets.size == 1 else lazy(literal(device, offsets))
    return Brackets(lower, _in_columns(ordered, columns[1]), parts, greatest)


def _look_up(
    rows: Array, counts: Array, method: str, fractions: np.ndarray, real: np.dtype
) -> Brackets:
    """Each row finds its ranks in a table for every possible count, so nothing waits."""
    below, above, offsets = neighbours(method, np.arange(rows.shape[1] + 1), fractions)
    ordered = sort_rows(rows, descending=False)

    def by_count(table: np.ndarray) -> Expression:
        return lazy(gather(literal(rows.device, table), counts, 1))

    lower = lazy(_from_each_row(ordered, by_count(below)))
    if not interpolates(method):
        return Brackets(lower, lower, None, None)
    upper = lazy(_from_each_row(ordered, by_count(above)))
    return Brackets(lower, upper, by_count(offsets.astype(real)), None)


def weighted_brackets(
    rows: Array, weights: Array, fractions: np.ndarray, *, skips_nan: bool
) -> Brackets:
    """For each fraction, the first element at which the running weight reaches that much of the
    total. An element of no weight is never chosen. It waits, to check the weights."""
    device, length = rows.device, rows.shape[1]
    real = FLOAT64 if computes_float64(device) else FLOAT32
    order = lazy(argsort_rows(rows, descending=False).T)
    values, amounts = (_from_each_row(each, order) for each in (rows, weights))
    is_number = lazy(values) == lazy(values) if skips_nan else None
    amounts = evaluate(masked(cast(lazy(amounts), real), is_number, 0))
    running = cumsum(amounts, axis=0)
    is_valid = (running[-1] > 0) & (running[-1] < np.inf)
    if skips_nan:
        is_valid |= values[0] != values[0]
    if reductions.any(weights < 0) | ~reductions.all(is_valid):
        raise ValueError("weights must be finite and not negative, and some must be above zero")

    # Sums in parallel round in different ways, so a weight of zero could seem to add something.
    ranks, has_weight = index_along(values.shape, 0), lazy(amounts) > 0
    last = lazy(reductions.max(masked(ranks, has_weight, 0), axis=0))
    precision = FLOAT32 if fractions.dtype == FLOAT32 else real
    shares = lazy(evaluate(cast(lazy(running) / running[-1], precision)))
    goals = lazy(literal(device, fractions.astype(precision).reshape(-1, 1, 1)))
    first = reductions.min(select(has_weight & (shares >= goals), ranks, last), axis=1)
    chosen = lazy(_from_each_row(contiguous(values.T), lazy(first)))
    keeps_nan = rows.dtype.kind == "f" and not skips_nan
    return Brackets(chosen, chosen, None, lazy(values[length - 1]) if keeps_nan else None)
