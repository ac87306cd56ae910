"""Copies of the elements that a condition or an array of indices chooses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from numetal._algorithms.gather import Pick, Selection, gather_selection
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, TABLE, promoted_dtype
from numetal._arrays.strides import common_shape
from numetal._core import planned
from numetal._expressions.conversion import leaves, to_array
from numetal._expressions.copies import stacked
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, Load, select, shared_device
from numetal._expressions.operands import as_array, as_operands, typed
from numetal._expressions.outputs import deliver, device_of_out
from numetal._expressions.precision import takes_double
from numetal._functions.axes import as_axis, none_if_0d
from numetal._functions.manipulation.compaction import flatnonzero
from numetal._functions.manipulation.indexing import (
    along,
    as_integer_indices,
    brought_in_range,
    gather,
    is_within,
    require_mode,
)
from numetal._functions.manipulation.shapes import broadcast_to, reshape
from numetal._registry import public
from numetal._runtime.device import Device

# One elementwise kernel reads all of up to this many choices, which saves stacking them. Untuned.
_MOST_FUSED_CHOICES = 8


@public
def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Array:
    """A copy of the slices along `axis`, or of the flat elements, where a vector is true.

    If `condition` is shorter than the axis, the rest counts as false. The result's size depends on
    the data, so the call waits for the device.
    """
    device = shared_device(*leaves([condition, a])) or device_of_out(out)
    x = as_array(a, device, unrounded=takes_double(out, device))
    mask = to_array(condition, BOOL, device)
    if mask.ndim != 1:
        raise ValueError(f"condition must be a vector, not of shape {mask.shape}")
    x, axis = (
        (reshape(x, -1), 0) if none_if_0d(axis, x.ndim) is None else (x, as_axis(axis, x.ndim))
    )
    extent = x.shape[axis]
    if mask.size > extent and mask[extent:].any():
        raise IndexError(f"condition is true past the end of axis {axis}, which has size {extent}")
    mask = mask[:extent]
    chosen = gather(x, flatnonzero(mask), axis) if axis else along(x, 0, 0, mask.size)[mask]
    return deliver(chosen, out)


@public
def extract(condition: Any, arr: Any) -> Array:
    """A vector of the elements where `condition` is true, with both arrays flattened.

    The result's size depends on the data, so the call waits for the device.
    """
    device = shared_device(*leaves([condition, arr]))
    return compress(reshape(to_array(condition, BOOL, device), -1), as_array(arr, device))


def _choice_numbers(a: Any, count: int, mode: str, device: Device | None) -> Expression:
    require_mode(mode)
    given = as_integer_indices(as_array(a) if shared_device(*leaves(a)) else a)
    if mode == "raise" and not is_within(given, count):
        raise ValueError(f"a choice must be from 0 to {count - 1}; see mode='wrap' and 'clip'")
    numbers = Load(as_array(given, device))
    return numbers if mode == "raise" else brought_in_range(numbers, count, mode)


def _from_stack(numbers: Expression, choices: Array) -> Array:
    shape = common_shape(numbers.shape, choices.shape[1:])
    spread = broadcast_to(
        choices[(slice(None), *[None] * (len(shape) + 1 - choices.ndim))], (len(choices), *shape)
    )
    follows = tuple(range(1, spread.ndim))
    return gather_selection(Selection(spread, shape, follows, [Pick(0, evaluate(numbers))]))


@public
@planned
def choose(a: Any, choices: Sequence[Any] | Any, out: Any = None, mode: str = "raise") -> Array:
    """For each integer in `a`, the element at the same place in the choice of that number.

    `a` and the choices are broadcast together, and the dtype is the choices' promotion. `choices`
    may be one array, whose first axis counts them. `mode` says what a number out of range does:
    "raise" gives ValueError, and waits for the device to check an Array; "wrap" and "clip" are as
    for `take`.

    >>> nm.choose(nm.asarray([1, 0, 1]), [nm.asarray([1, 2, 3]), 0]).tolist()
    [0, 2, 0]
    """
    device = shared_device(*leaves([a, choices])) or device_of_out(out)
    if not len(choices):
        raise ValueError("choose needs at least one choice")
    numbers = _choice_numbers(a, len(choices), mode, device)
    if not isinstance(choices, list | tuple):
        return deliver(_from_stack(numbers, as_array(choices, device)), out)
    operands = as_operands(*choices, device=device)
    dtype = promoted_dtype(*operands)
    if takes_double(out, device):
        exact = [getattr(operand, "exact", operand) for operand in operands]
        dtype = np.result_type(*[getattr(each, "dtype", each) for each in exact])
    if len(choices) > _MOST_FUSED_CHOICES or len(choices) == 1 or dtype not in TABLE:
        parts = [to_array(choice, dtype, device) for choice in choices]
        shape = common_shape(*[part.shape for part in parts])
        return deliver(_from_stack(numbers, stacked([broadcast_to(x, shape) for x in parts])), out)
    result = typed(operands[0], dtype)
    for number, operand in enumerate(operands[1:], 1):
        result = select(numbers == number, typed(operand, dtype), result)
    return deliver(evaluate(result), out)
