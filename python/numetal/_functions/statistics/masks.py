"""A reduction's `where=` and `initial=`, as parts of the expression that it folds."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL
from numetal._arrays.strides import broadcast
from numetal._expressions.conversion import leaves
from numetal._expressions.nodes import Constant, Expression, Load, cast, select, shared_device
from numetal._expressions.operands import as_array, lazy, typed
from numetal._runtime.host_data import plain_array


def operand_and_mask(a: Any, where: Any, *others: Any) -> tuple[Expression, Expression | None]:
    """The elements, and a mask of their shape unless `where` is True. Host data goes to the
    device of any Array among the arguments."""
    if not isinstance(a, Array | Expression):
        a = as_array(a, shared_device(*leaves(a), where, *others))
    x = lazy(a)
    if where is True:
        return x, None
    if not isinstance(where, Array | np.ndarray):
        where = plain_array(where, BOOL)
    if where.dtype != BOOL:
        raise TypeError(f"where must hold bools, not {where.dtype}; compare it, as in where != 0")
    mask = as_array(where, x.device)
    return x, Load(mask if mask.shape == x.shape else broadcast(mask, x.shape))


def masked(x: Expression, mask: Expression | None, neutral: Expression | float) -> Expression:
    """`x`, with `neutral` in place of each element that the mask leaves out."""
    return x if mask is None else select(mask, x, typed(neutral, x.dtype))


def as_initial(initial: Any, dtype: np.dtype) -> Expression:
    """As in NumPy, it takes the reduction's dtype, and does not widen that."""
    is_on_device = isinstance(initial, Array)
    if (initial if is_on_device else plain_array(initial)).ndim:
        raise ValueError("initial must be one number; combine an array with the result instead")
    return cast(Load(initial), dtype) if is_on_device else Constant(plain_array(initial, dtype))
