"""`dtype=`, `casting=`, `order=` and `out=`, as `einsum` and the generalized ufuncs take them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype, is_double, narrowed, require_numeric, single
from numetal._arrays.orders import as_order
from numetal._expressions.conversion import has_double
from numetal._expressions.copies import contiguous, converted
from numetal._expressions.nodes import shared_device
from numetal._expressions.operands import as_arrays
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import exceeds_float32, takes_double, working_dtype
from numetal._runtime import memory


class Promotion(NamedTuple):
    arrays: list[Array]
    working: np.dtype  # In which to compute, so that no digit of an operand is lost.
    result: np.dtype


def promote(values: Sequence[Any], dtype: Any, casting: Any, out: Any) -> Promotion:
    """The operands of a product, checked against `casting` but not yet converted."""
    # Beside an array that float32 holds, a Python float errs no more than the product does.
    has_narrow_array = any(
        isinstance(x, Array | np.ndarray) and not (is_double(x.dtype) or exceeds_float32(x.dtype))
        for x in values
    )
    wants_double = (dtype is not None and is_double(as_dtype(dtype))) or takes_double(
        out, shared_device(*values)
    )
    arrays = as_arrays(*values, unrounded=wants_double or not has_narrow_array)
    require_numeric(*(x.dtype for x in arrays))
    # Python's floats count as the default float.
    has_doubles = any(map(has_double, values))
    own = [x.dtype if has_doubles else narrowed(x.dtype) for x in arrays]
    if dtype is None:
        numpys, working = np.result_type(*own), working_dtype(*arrays)
        result = narrowed(numpys, *own)
        if wants_double:
            working = np.result_type(*(x.dtype for x in arrays))
    else:
        numpys, working = np.dtype(dtype), as_dtype(dtype)
        require_numeric(result := working)
        if single(numpys) == result != numpys:  # `float` or `complex`, under the float32 default.
            working = np.result_type(result, working_dtype(result, *arrays))
    for number, each in enumerate(own):
        if not (np.can_cast(each, numpys, casting) or np.can_cast(each, result, casting)):
            raise _cast_error(f"operand {number}", each, result, casting)
    return Promotion(arrays, working, result)


def _cast_error(what: str, source: np.dtype, target: np.dtype, casting: str) -> TypeError:
    return TypeError(
        f"cannot cast {what} from {source} to {target} under casting={casting!r}; "
        "convert it with astype, or pass casting='unsafe'"
    )


def is_by_columns(order: Any, arrays: Sequence[Array]) -> bool:
    """Whether `order` asks for a result in Fortran's order. "K" gives C's, as elsewhere."""
    letter = as_order(order, "K")
    return letter == "F" or (letter == "A" and all(memory.is_contiguous(x.T) for x in arrays))


def finished(result: Array, dtype: np.dtype, out: Any, casting: Any, by_columns: bool) -> Array:
    """A computed result as a new array of `dtype`, or in `out`."""
    if out is None:
        packed = contiguous(converted(result.T if by_columns else result, dtype))
        return memory.as_scalar_if_0d(packed.T if by_columns else packed)
    if isinstance(out, Array | np.ndarray):
        if not np.can_cast(dtype, out.dtype, casting):
            raise _cast_error("the result", dtype, out.dtype, casting)
        result = (
            result if is_double(out.dtype) and is_double(result.dtype) else converted(result, dtype)
        )
        result = converted(result, as_dtype(out.dtype.newbyteorder("=")))
    return deliver(result, out)
