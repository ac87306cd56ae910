"""Choosing between values."""

from typing import Any, overload

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, as_dtype, is_double, promoted_dtype
from numetal._expressions.conversion import has_double
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, select, shared_device
from numetal._expressions.operands import Operand, as_operands, as_ufunc_operands, typed
from numetal._expressions.outputs import device_of_out, is_inner
from numetal._expressions.precision import takes_double
from numetal._expressions.promotion import apply
from numetal._expressions.ufunc_calls import (
    UfuncOptions,
    destination,
    dtype_instance,
    finish_call,
    options_of,
    outputs_of,
    under_options,
)
from numetal._functions.manipulation.compaction import nonzero
from numetal._registry import public
from numetal._runtime.plans import planned_elementwise


@overload
def where(condition: Any, /) -> tuple[Array, ...]: ...
@overload
def where(condition: Any, x1: Any, x2: Any, /) -> Array: ...
@public
@planned_elementwise
def where(condition: Any, x1: Any = None, x2: Any = None, /) -> Any:
    """`x1` where `condition` is true, and `x2` elsewhere.

    The three are broadcast, and the dtype is the promotion of `x1` and `x2`. A Python integer that
    this dtype cannot hold raises OverflowError, where NumPy wraps it. This form does not wait for
    the device. `where(condition)` alone is `nonzero(condition)`, which does.

    >>> x = nm.asarray([-1.0, 2.0, -3.0])
    >>> nm.where(x > 0, x, 0).tolist()
    [0.0, 2.0, 0.0]
    """
    if x1 is None and x2 is None:
        return nonzero(condition)
    if x1 is None or x2 is None:
        raise ValueError("either both or neither of x1 and x2 should be given")
    test, chosen, otherwise = as_operands(condition, x1, x2)
    dtype = promoted_dtype(chosen, otherwise)
    result = select(typed(test, BOOL), typed(chosen, dtype), typed(otherwise, dtype))
    # Not `finish`: NumPy's `where` gives a 0-d array where a ufunc would give a scalar.
    return result if is_inner((condition, x1, x2)) else evaluate(result)


def _dtype_to_clip(value: Operand, bounds: list[Operand], is_for_double: bool) -> np.dtype:
    """Its own, unless the result has double precision: the first limit must not round it then."""
    if is_for_double or any(map(has_double, [value, *bounds])):
        first = value if isinstance(value, Expression) else np.asarray(value)
        unrounded = [getattr(x, "exact", x) for x in (first, *bounds)]
        common = np.result_type(*[getattr(x, "dtype", x) for x in unrounded])
        if is_double(common):
            return common
    return promoted_dtype(value.item() if isinstance(value, np.generic) else value)


@public
@planned_elementwise
def clip(
    a: Any,
    min: Any = None,
    max: Any = None,
    out: Any = None,
    *,
    a_min: Any = None,
    a_max: Any = None,
    **options: Any,
) -> Array:
    """Each element limited to the range from `min` to `max`.

    A limit is a number, an array that broadcasts, or None for no limit; `a_min` and `a_max` are
    other names for them. If they cross, `max` wins. NaN in any of the three gives NaN. The dtype is
    the promotion of all three. The other options are a ufunc's, such as `where` and `casting`.

    >>> nm.clip(nm.asarray([-2.0, 0.5, 3.0]), 0, 1).tolist()
    [0.0, 0.5, 1.0]
    """
    limits = {"maximum": a_min if min is None else min, "minimum": a_max if max is None else max}
    limits = {name: limit for name, limit in limits.items() if limit is not None}
    chosen, (output,) = _with_dtype(options_of("clip", options), len(limits)), outputs_of(out)
    device = shared_device(a, *limits.values(), chosen.where) or device_of_out(output)
    output = destination(output, chosen)
    names_double = chosen.dtype is not None and is_double(as_dtype(dtype_instance(chosen.dtype)))
    value, *bounds = as_ufunc_operands(a, *limits.values(), device=device)
    result = typed(
        value, _dtype_to_clip(value, bounds, names_double or takes_double(output, device))
    )
    steps = [(name, [bound]) for name, bound in zip(limits, bounds, strict=True)]
    if not steps and chosen.dtype is not None:
        steps = [("positive", [])]
    for name, others in steps:
        others = [_within_reach(name, bound, result.dtype) for bound in others]
        operands, dtype = under_options(name, [result, *others], chosen)
        result = apply(name, *operands, dtype=dtype, out=output, device=device)
    return finish_call([result], (a, *limits.values()), out, chosen)


def _with_dtype(options: UfuncOptions, limit_count: int) -> UfuncOptions:
    """`signature` as `dtype`, since clipping takes and gives one dtype."""
    if (signature := options.signature) is None:
        return options
    if options.dtype is not None:
        raise TypeError("cannot specify both signature and dtype; pass one of them")
    entries = signature.replace("->", "") if isinstance(signature, str) else signature
    named = [dtype_instance(each) for each in entries if each is not None]
    if len(entries) != limit_count + 2:
        raise ValueError(f"clip's signature needs {limit_count + 2} dtypes, not {signature!r}")
    if len(set(map(np.dtype, named))) > 1:
        raise TypeError(f"clip computes in one dtype, but the signature is {signature!r}")
    return options._replace(dtype=named[0] if named else None, signature=None)


def _within_reach(name: str, bound: Operand, dtype: np.dtype) -> Operand:
    """A Python integer too far out to limit anything becomes the dtype's own extreme."""
    if not (isinstance(bound, int) and dtype.kind in "iu"):
        return bound
    info = np.iinfo(dtype)
    return max(bound, info.min) if name == "maximum" else min(bound, info.max)
