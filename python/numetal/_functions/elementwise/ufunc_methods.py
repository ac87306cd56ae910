"""The work of Ufunc's methods: NumPy's rules for their arguments, and the choice of algorithm.

A formula's row says which applies. A reorderable one takes the parallel reduce and scan, and any
other is folded in order.
"""

import functools
import math
from typing import Any

import numpy as np

from numetal._algorithms.folds import Fold
from numetal._algorithms.formula_folds import formula_fold
from numetal._algorithms.gather import add_at, can_add_at, gather_selection, scatter
from numetal._algorithms.reduce import reduce as reduce_in_parallel
from numetal._algorithms.scan import scan
from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    COMPLEX128,
    FLOAT64,
    INT64,
    as_dtype,
    is_double,
    narrowed,
    promoted_dtype,
    require_numeric,
    require_storable,
)
from numetal._arrays.strides import Shape, broadcast_strides
from numetal._core import planned
from numetal._expressions.assignment import assign, require_writable
from numetal._expressions.copies import contiguous, converted
from numetal._expressions.evaluation import evaluate
from numetal._expressions.formulas import FORMULAS, numpy_ufunc
from numetal._expressions.nodes import Constant, Expression, Load, cast, select, shared_device
from numetal._expressions.operands import as_array, as_arrays, as_operands
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import computes_float64, exceeds_float32, takes_double
from numetal._expressions.promotion import apply
from numetal._functions.digits import keeps_digits
from numetal._functions.elementwise.ordered_folds import (
    add_repeats,
    fold_lines,
    fold_lines_from,
    fold_repeats,
    fold_slices,
)
from numetal._functions.manipulation.indexing import values_for
from numetal._functions.manipulation.keys import parse
from numetal._functions.manipulation.shapes import moveaxis, reshape
from numetal._functions.statistics.masks import as_initial, masked
from numetal._functions.statistics.moments import Sample
from numetal._functions.statistics.reductions import reduced_axes, sample_of, total_of
from numetal._functions.statistics.widening import deliver_total
from numetal._runtime import memory
from numetal._runtime.host_data import plain_array, refuse_masked
from numetal._runtime.plans import planned_reduction

# Their identity changes a negative number, so it cannot stand in for an element that is left out.
_DROP_THE_SIGN = {"gcd", "hypot"}


@planned_reduction
@keeps_digits("array")
def reduce(
    name: str, array: Any, axis: Any, dtype: Any, out: Any, keepdims: bool, initial: Any, where: Any
) -> Array:
    """`initial` is `...` if it was not given. None asks to start from the first element."""
    row, sample = FORMULAS[name], sample_of(array, axis, where, initial)
    x, mask, axes = sample
    start = None if initial is ... else initial
    if row.fold in ("Sum", "Product"):
        _require_start(name, sample, initial)
        return total_of(row.fold, sample, dtype, out, keepdims, start)

    # Integers ask for the same float in ldexp, whose operands differ in dtype, as in hypot.
    dtype, result = _folding_dtypes("hypot" if name == "ldexp" else name, x, dtype, out)
    if len(axes) > 1 and not row.reorderable:
        raise ValueError(f"{name} is not reorderable, so it reduces at most one axis; name one")
    _require_start(name, sample, initial)
    first = None if start is None else as_initial(start, dtype)
    if row.reorderable:
        fold = formula_fold(name, dtype, seeded=initial is not None)
        return _deliver(_reduce_reorderable(name, sample, fold, keepdims, first), result, out)
    if name == "ldexp":
        totals = _reduce_exponents(sample, dtype, first)
    elif not axes and first is None:
        return deliver(evaluate(cast(x, result)), out)
    else:
        values = converted(x.array, dtype) if isinstance(x, Load) else evaluate(cast(x, dtype))
        if first is None:
            totals = fold_lines(name, _lines_along(values, axes), running=False)
        elif mask is None or not values.size:
            totals = fold_lines_from(name, first, _lines_along(values, axes))
        else:
            totals = _fold_chosen(name, first, values, mask, axes)
    shape = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    return _deliver(reshape(totals, shape), result, out)


def _require_start(name: str, sample: Sample, initial: Any) -> None:
    """With no initial value and no identity, each line needs a first element."""
    if initial is None or (initial is ... and FORMULAS[name].identity is None):
        if sample.mask is not None:
            raise ValueError(f"{name} has no identity, so where= needs initial= too")
        if any(sample.values.shape[i] == 0 for i in sample.axes):
            raise ValueError(f"zero-size array to reduction operation {name} which has no identity")


def _reduce_reorderable(
    name: str, sample: Sample, fold: Fold, keepdims: bool, first: Expression | None
) -> Array:
    (x, mask, axes), identity = sample, FORMULAS[name].identity
    if mask is not None:
        # Those with no identity are extremes, which another `first` cannot change.
        neutral = first if identity is None else Constant(np.array(identity))
        assert neutral is not None
        x = masked(cast(x, fold.value), mask, neutral)
    totals = reduce_in_parallel(x, fold, axes, keepdims)
    if first is None:
        return totals
    if any(x.shape[i] == 0 for i in axes):
        assign(totals, first)
        return totals
    result = apply(name, first, Load(totals))
    if mask is not None and name in _DROP_THE_SIGN:
        result = select(Load(mask.any(axes, keepdims=keepdims)), result, first)
    return evaluate(result)


def _reduce_exponents(sample: Sample, dtype: np.dtype, first: Expression | None) -> Array:
    x, mask, axes = sample
    if x.dtype.kind not in "biu" or x.dtype == np.uint64:
        raise TypeError(f"ldexp reduces exponents, which must fit int64, not {x.dtype}; use astype")
    lines = _lines_along(evaluate(masked(x, mask, 0)), axes)
    if first is None:
        first, lines = cast(Load(lines[:, :1]), dtype), contiguous(lines[:, 1:])
    return fold_lines_from("ldexp", first, lines)


def _fold_chosen(
    name: str, first: Expression, values: Array, mask: Expression, axes: Shape
) -> Array:
    """The totals in C order, along one axis or none, of lines that begin with `first`."""

    def prefixed(head: Expression, tail: Array) -> Array:
        tail = moveaxis(tail, axes[0], -1) if axes else tail[..., None]
        lines = memory.empty(values.device, (*tail.shape[:-1], tail.shape[-1] + 1), tail.dtype)
        assign(lines[..., :1], head)
        assign(lines[..., 1:], tail)
        return lines

    lines, chosen = prefixed(first, values), prefixed(Constant(np.True_), evaluate(mask))
    counts = reshape(chosen.sum(-1), -1)
    return fold_slices(name, lines[chosen][None, :, None], counts.cumsum() - counts)


@planned
@keeps_digits("array")
def accumulate(name: str, array: Any, axis: Any, dtype: Any, out: Any) -> Array:
    (x,), row = as_arrays(array), FORMULAS[name]
    if axis is None or not x.ndim:  # As in cumsum.
        x, axis = reshape(x, -1), 0 if axis is None else axis
    lines = _lines(x, _one_axis("accumulate", axis, x.ndim))

    def in_parallel(fold: Fold) -> Array:
        return reshape(scan(lines, fold, lead=0), x.shape)

    if row.fold in ("Sum", "Product"):
        return deliver_total(row.fold, x, dtype, out, in_parallel)
    dtype, result = _folding_dtypes(name, x, dtype, out)
    if row.reorderable:
        return _deliver(in_parallel(formula_fold(name, dtype, seeded=False)), result, out)
    totals = fold_lines(name, converted(lines, dtype), running=True)
    return _deliver(reshape(totals, x.shape), result, out)


@keeps_digits("array")
def reduceat(name: str, array: Any, indices: Any, axis: Any, dtype: Any, out: Any) -> Array:
    (x,) = as_arrays(as_array(array, shared_device(array, indices)))
    axis = _one_axis("reduceat", axis, x.ndim)
    begins = _slice_starts(x, indices, axis)
    shape, row = _replaced(x.shape, axis, begins.shape), FORMULAS[name]

    def totals_in(dtype: np.dtype) -> Array:
        if 0 in shape:
            return memory.empty(x.device, shape, dtype)
        return reshape(fold_slices(name, _lines(converted(x, dtype), axis), begins), shape)

    if row.fold in ("Sum", "Product"):
        return deliver_total(row.fold, x, dtype, out, lambda fold: totals_in(fold.result))
    dtype, result = _folding_dtypes(name, x, dtype, out)
    return _deliver(totals_in(dtype), result, out)


def at(ufunc: Any, a: Array | np.ndarray, indices: Any, others: tuple[Any, ...]) -> None:
    """`others` has the second operand, if the ufunc takes one."""
    name = ufunc.__name__
    if isinstance(a, np.ndarray):  # Only NumPy can write to its own memory.
        refuse_masked(a, indices, *others)
        on_host = [memory.snapshot(x) if isinstance(x, Array) else x for x in (indices, *others)]
        numpy_ufunc(name).at(a, *on_host)
        return
    if not isinstance(a, Array):
        raise TypeError(
            f"{name}.at writes to an Array or an ndarray, not to {type(a).__name__}; "
            "make one with nm.asarray"
        )
    view, selection, distinct, *_ = parse(a, indices)
    if selection is None:
        ufunc(view, *others, out=view)
        return
    require_numeric(view.dtype)
    _, *operands = as_operands(a, *others)
    if FORMULAS[name].fold == "Sum" and (can_add_at(a) or is_double(a.dtype)):
        require_storable(promoted_dtype(a, *operands), a.dtype)
        (add_at if can_add_at(a) else add_repeats)(selection, values_for(selection, *others))
        return

    require_writable(view)
    # One element, broadcast: enough to check dtypes, shapes and devices before any work.
    model = memory.view(
        memory.empty(a.device, (), a.dtype), selection.shape, (0,) * len(selection.shape)
    )
    result = apply(name, Load(model), *operands)
    require_storable(result.dtype, a.dtype)
    broadcast_strides(result.shape, (0,) * result.ndim, selection.shape)
    if not result.size:
        return
    if distinct:
        result = apply(name, Load(gather_selection(selection)), *operands)
        scatter(selection, evaluate(cast(result, a.dtype)), distinct=True)
    else:
        fold_repeats(name, selection, operands)


def _deliver(totals: Array, result: np.dtype, out: Any) -> Array:
    return deliver(converted(totals, result), out)


def _folding_dtypes(
    name: str, x: Array | Expression, requested: Any, out: Any
) -> tuple[np.dtype, np.dtype]:
    """The one dtype of the elements and the totals, and that of the result."""
    requested = None if requested is None else as_dtype(requested)
    # An extreme is exact already, in the source's dtype.
    is_extreme = FORMULAS[name].fold in ("Minimum", "Maximum")
    dtype = _resolved(name, x.dtype, requested, None if is_extreme else _widening(x.dtype, out))
    if requested is not None or takes_double(out, x.device):
        return dtype, dtype
    result = narrowed(dtype, x.dtype)
    return dtype if exceeds_float32(x.dtype) and computes_float64(x.device) else result, result


def _widening(source: np.dtype, out: Any) -> np.dtype | None:
    """As in NumPy, `out` widens the computation, but only to a dtype that can be stored in it."""
    if not isinstance(out, Array | np.ndarray) or out.dtype.kind not in "biufc":
        return None
    if is_double(out.dtype):
        return FLOAT64 if out.dtype.kind == "f" else COMPLEX128
    if {source.kind, out.dtype.kind} == {"i", "u"} and np.result_type(
        source, out.dtype
    ).kind == "f":
        return None  # int64 and uint64 promote to a float.
    return out.dtype


@functools.cache
def _resolved(
    name: str, source: np.dtype, requested: np.dtype | None, out: np.dtype | None
) -> np.dtype:
    try:
        loop = numpy_ufunc(name).resolve_dtypes(
            (out, source, None), signature=(requested, None, None), casting="unsafe", reduction=True
        )
    except TypeError:
        require_numeric(source)
        loop = ()
    if len(set(loop)) != 1:
        goal = (
            ""
            if requested is None and out is None
            else f" into {out if requested is None else requested}"
        )
        raise TypeError(
            f"{name} cannot combine elements of {source}{goal}: it must take and return one "
            "dtype, as a comparison does only for bool; pass such a dtype=, or use astype"
        )
    require_numeric(loop[0])
    return loop[0]


def _one_axis(method: str, axis: Any, ndim: int) -> int:
    if not ndim:
        raise TypeError(f"cannot {method} on a scalar; pass an array with at least one axis")
    axes = reduced_axes(axis, ndim)
    if len(axes) != 1:
        raise ValueError(f"{method} works along exactly one axis, not axis={axis}; name one")
    return axes[0]


def _lines(x: Array, axis: int) -> Array:
    before, after = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
    return reshape(contiguous(x), (before, x.shape[axis], after))


def _lines_along(x: Array, axes: Shape) -> Array:
    """Along one axis. With none, each element is a line."""
    return _lines(x, axes[0]) if axes else _lines(x[..., None], x.ndim)


def _replaced(shape: Shape, axis: int, extents: Shape) -> Shape:
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def _slice_starts(x: Array, indices: Any, axis: int) -> Array:
    """`reduceat`'s indices, checked, as int64 on x's device."""
    if not isinstance(indices, Array):
        indices = plain_array(indices)
        indices = indices if indices.size else indices.astype(INT64)
    if indices.ndim != 1:
        raise ValueError(f"reduceat's indices must have one axis, not {indices.ndim}")
    if indices.dtype.kind not in "biu":
        raise TypeError(f"reduceat's indices must be integers, not {indices.dtype}")
    for index in (int(indices.min()), int(indices.max())) if indices.size else ():
        if not 0 <= index < x.shape[axis]:
            raise IndexError(
                f"index {index} is out of bounds for axis {axis} with size {x.shape[axis]}; "
                "reduceat's indices count from the start"
            )
    return as_array(indices.astype(INT64), x.device)
