"""Differences between neighbours."""

import math
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, FLOAT64, promoted_dtype
from numetal._arrays.strides import as_integer
from numetal._core import planned
from numetal._expressions.conversion import dtypes_in, leaves
from numetal._expressions.copies import converted
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import cast, select, shared_device
from numetal._expressions.operands import as_array, as_operands, can_keep_digits, lazy
from numetal._expressions.precision import working_float
from numetal._functions.axes import as_axis
from numetal._functions.digits import keeps_digits
from numetal._functions.manipulation.indexing import along
from numetal._functions.manipulation.joining import concat
from numetal._functions.manipulation.shapes import broadcast_to, ravel
from numetal._functions.statistics.masks import masked
from numetal._functions.statistics.scans import cumulative_sum
from numetal._registry import public


@public
@planned
@keeps_digits("a", "prepend", "append")
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    """The differences between neighbours along `axis`, `a[i + 1] - a[i]`, taken `n` times over.

    Each time shortens the axis by one. `prepend` and `append`, arrays or scalars, are joined on
    first. Bools give whether the neighbours differ. `n=0` returns `a` itself.

    >>> nm.diff(nm.asarray([1.0, 4.0, 9.0]), prepend=0.0).tolist()
    [1.0, 3.0, 5.0]
    """
    x, n = as_array(a, shared_device(*leaves([a, prepend, append]))), as_integer(n)
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    if not n:
        return x
    axis = as_axis(axis, x.ndim)
    if prepend is not None or append is not None:
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = [as_array(part, x.device) for part in (prepend, x, append) if part is not None]
        x = concat([part if part.ndim else broadcast_to(part, edge) for part in parts], axis)
    for _ in range(min(n, x.shape[axis] + 1)):  # Further rounds would leave it empty.
        later, earlier = along(x, axis, 1, None), along(x, axis, None, -1)
        x = later != earlier if x.dtype == BOOL else later - earlier
    return x


def _end_values(name: str, values: Any, x: Array) -> list[Array]:
    if values is None:
        return []
    if not np.can_cast(np.result_type(*dtypes_in(values) or [FLOAT64]), x.dtype, "same_kind"):
        raise TypeError(f"{name} must be of a kind that the array's dtype, {x.dtype}, can hold")
    given = as_array(values, x.device, unrounded=can_keep_digits([x]))
    return [ravel(converted(given, x.dtype))]


@public
@planned
@keeps_digits("ary")
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Array:
    """The differences between neighbours in the flattened array.

    `to_begin` and `to_end` are numbers to put before and after them. The result keeps the array's
    dtype, so those must be of no higher a kind.
    """
    x = ravel(as_array(ary, shared_device(*leaves([ary, to_end, to_begin]))))
    before, after = _end_values("to_begin", to_begin, x), _end_values("to_end", to_end, x)
    steps = x[1:] - x[:-1]
    return concat([*before, steps, *after]) if before or after else steps


@public
@planned
@keeps_digits("p")
def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * math.pi) -> Array:
    """The angles `p`, each moved by whole periods to lie nearest to the one before it on `axis`.

    A step smaller than `discont` is left alone, as is any of up to half a period. Integers with an
    integer `period` keep their dtype.

    >>> nm.unwrap(nm.asarray([350.0, 10.0, 30.0]), period=360).tolist()
    [350.0, 370.0, 390.0]
    """
    x = as_array(p, shared_device(*leaves([p, discont, period])))
    axis = as_axis(axis, x.ndim)
    _, turn = as_operands(x, period)
    dtype = promoted_dtype(x, turn)
    if dtype.kind == "c":
        raise TypeError("complex values cannot be unwrapped; take nm.angle first")
    is_whole = dtype.kind != "f"
    wide = dtype if is_whole else np.result_type(working_float(x), dtype)
    steps = cast(lazy(along(x, axis, 1, None)), wide) - cast(lazy(along(x, axis, None, -1)), wide)
    half = period // 2 if is_whole else period / 2
    shortest = (steps - (-half)) % period - half
    # Half a turn is as near either way, so it keeps its direction.
    is_tie = (shortest == -half) & (steps > 0) & (period % 2 == 0 if is_whole else True)
    turned = select(is_tie, -shortest, shortest) - steps
    is_small = abs(steps) < (period / 2 if discont is None else discont)
    moves = cumulative_sum(evaluate(masked(turned, ~is_small, 0)), axis=axis, include_initial=True)
    return evaluate(cast(cast(lazy(x), wide) + along(moves, axis, None, x.shape[axis]), dtype))
