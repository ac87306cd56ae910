"""Choosing among several values, or several functions, by a list of conditions."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, promoted_dtype
from numetal._expressions import nodes
from numetal._expressions.conversion import leaves
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Load, shared_device
from numetal._expressions.operands import as_array, as_arrays, as_operands, typed
from numetal._functions.creation.arrays import zeros_like
from numetal._functions.manipulation.shapes import ndim
from numetal._registry import public


@public
def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Array:
    """For each element, the choice whose condition is the first to be true, or else `default`.

    The conditions are arrays of bool. They and the choices are broadcast together, and the dtype is
    the promotion of the choices and `default`. It does not wait for the device.

    >>> x = nm.arange(5)
    >>> nm.select([x < 2, x > 3], [x, -x], 9).tolist()
    [0, 1, 9, 9, -4]
    """
    if len(condlist) != len(choicelist):
        raise ValueError(
            f"select needs a choice for each condition, but got {len(condlist)} conditions and "
            f"{len(choicelist)} choices"
        )
    if not len(condlist):
        raise ValueError("select needs at least one condition")
    conditions, values = [*condlist], [*choicelist, default]
    device = shared_device(*leaves(conditions), *leaves(values))
    masks = [as_array(condition, device) for condition in conditions]
    for number, mask in enumerate(masks):
        if mask.dtype != BOOL:
            raise TypeError(f"condition {number} must be of bool, not {mask.dtype}; compare it")
    *choices, otherwise = as_operands(*values, device=device)
    dtype = promoted_dtype(*choices, otherwise)
    result = typed(otherwise, dtype)
    # A step at a time, since one expression could name more arrays than a kernel takes.
    for mask, choice in zip(masks[::-1], choices[::-1], strict=True):
        result = Load(evaluate(nodes.select(Load(mask), typed(choice, dtype), result)))
    assert isinstance(result, Load)
    return result.array


@public
def piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """A function of `x` that is defined in pieces, in the shape and dtype of `x`.

    Each condition has an entry in `funclist`, and the last that is true wins. One more entry serves
    the elements that no condition selects, which are otherwise zero. An entry is a number, or a
    function. That is called with a vector of its elements, and `args` and `kw`, and selecting them
    waits for the device.
    """
    device = shared_device(*leaves([x, condlist]))
    x = as_array(x, device)
    is_one = not isinstance(condlist, list | tuple) and not ndim(condlist)
    if is_one or (x.ndim and not ndim(condlist[0])):
        condlist = [condlist]
    masks = [as_arrays(x, condition)[1].astype(BOOL, copy=False) for condition in condlist]
    if len(funclist) == len(masks) + 1:
        masks.append(~functools.reduce(operator.or_, masks))
    if len(funclist) != len(masks):
        raise ValueError(
            f"with {len(masks)} condition(s), piecewise takes {len(masks)} or {len(masks) + 1} "
            f"functions, not {len(funclist)}"
        )
    result = zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (chosen := x[mask]).size:
            result[mask] = piece(chosen, *args, **kw)
    return result
