"""Operands in NumPy's own dtypes. A polynomial's terms cancel, so every digit of them matters, and
only the answer is rounded to the default float."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import keeps_double, narrowed, require_numeric, single
from numetal._expressions.conversion import has_double, leaves
from numetal._expressions.copies import converted
from numetal._expressions.nodes import shared_device
from numetal._expressions.operands import as_array, as_arrays, can_keep_digits
from numetal._expressions.precision import computes_float64
from numetal._runtime import memory


def unrounded(*values: Any) -> list[Array]:
    """Arrays on one device, with Python's floats in float64 if it can compute with that."""
    device = shared_device(*leaves(values))
    keeps_digits = can_keep_digits(values, device)
    arrays = as_arrays(*[as_array(each, device, unrounded=keeps_digits) for each in values])
    require_numeric(*[each.dtype for each in arrays])
    return arrays


def promoted(arrays: list[Array], *others: Any) -> list[Array]:
    """In the dtype that NumPy gives them with `others`, which are dtypes and Python numbers."""
    dtypes = [each.dtype for each in arrays]
    dtype = np.result_type(*dtypes, *others)
    dtype = dtype if computes_float64(arrays[0].device) else narrowed(dtype, *dtypes)
    return [converted(each, dtype) for each in arrays]


def rounded(result: Array, *values: Any) -> Array:
    """In single precision, unless the default float or one of the caller's `values` is double."""
    if keeps_double() or any(map(has_double, values)):
        return result
    return memory.scalar_like(result, converted(result, single(result.dtype)))
