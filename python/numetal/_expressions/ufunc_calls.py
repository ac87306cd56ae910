"""One call of a ufunc: its operands, and its `out`, `where` and `dtype` arguments."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, require_storable
from numetal._expressions.exact import exact_pair
from numetal._expressions.formulas import COMPARISONS
from numetal._expressions.nodes import cast, select, shared_device
from numetal._expressions.operands import as_operands, as_ufunc_operands, typed
from numetal._expressions.outputs import deliver_where, device_of_out, finish
from numetal._expressions.promotion import apply
from numetal._runtime import memory


def call_ufunc(name: str, arguments: tuple[Any, ...], out: Any, where: Any, dtype: Any) -> Any:
    operands, tie_breaker = arguments, None
    if name in COMPARISONS and _has_numbers_to_split(arguments):
        pair = exact_pair(*arguments)
        operands, tie_breaker = (pair.left, pair.right), pair.tie_breaker
    device = device_of_out(out) or shared_device(where)
    values = as_ufunc_operands(*operands, device=device)
    result = apply(name, *values, dtype=dtype, out=out, device=device)
    if tie_breaker is not None:
        (sign,) = as_operands(tie_breaker, device=result.device)
        is_tie = apply("equal", *values) | apply("isnan", sign)
        result = select(is_tie, apply(name, sign, 0), result)
    if where is not True:
        if out is None:
            raise TypeError("where= needs out=, which gives the other elements; or use nm.where")
        mask, old = as_operands(where, out, device=result.device)
        require_storable(result.dtype, out.dtype)
        dtype = out.dtype.newbyteorder("=")
        if isinstance(out, np.ndarray) or (
            isinstance(out, Array) and (memory.has_writable_view(out) or dtype == BOOL)
        ):
            return deliver_where(typed(mask, BOOL), cast(result, dtype), out)
        result = select(typed(mask, BOOL), cast(result, dtype), typed(old, dtype))
    return finish(result, arguments, out)


def _has_numbers_to_split(arguments: tuple[Any, ...]) -> bool:
    """Whether a comparison needs exact.py. One Python number against an array does not:
    promotion.py adjusts the number instead, which adds no work to the kernel."""
    return any(isinstance(x, list | tuple | range) for x in arguments) or all(
        isinstance(x, int | float) for x in arguments
    )
