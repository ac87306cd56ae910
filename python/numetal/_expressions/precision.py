"""When a float32 answer must be computed in float64.

Under the float32 default, what NumPy answers in float64 we answer in float32. Rounding the operands
first would lose digits that the answer needs: 1_700_000_001 - 1_700_000_000.5 would be 0. So such a
call is computed in float64 and rounded once, unless float32 serves as well, or the GPU has no way
to compute in float64.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    inexact,
    info_of,
    is_double,
    promoted_dtype,
)
from numetal._expressions.formulas import COMPARISONS
from numetal._expressions.nodes import Constant, Expression, RoundedLoad, shared_device
from numetal._runtime.device import Device, has_int64, resolve_device

# Rounding their operands gives the same as rounding their result. And a step of nextafter or
# spacing must be one of its result's.
_ALWAYS_SERVED = {
    *("maximum", "minimum", "fmax", "fmin", "fabs", "copysign", "signbit"),
    *("nextafter", "spacing"),
}
# A factor that was rounded moves their result by a unit in its last place at most.
_SCALINGS = {"multiply", "divide"}
_LEAST_NORMAL, _GREATEST = float(np.finfo(FLOAT32).tiny), float(np.finfo(FLOAT32).max)


def computes_float64(device: Device | None) -> bool:
    """Whether this device can, or else the current one. Software float64 needs 64-bit integers."""
    return has_int64(resolve_device(device))


def exceeds_float32(dtype: np.dtype) -> bool:
    """Whether these are integers that float32 cannot all hold."""
    return dtype.kind in "iu" and dtype.itemsize >= FLOAT32.itemsize


def fits_float32(numbers: Any, *, exactly: bool = True) -> bool:
    """Whether host numbers are all within float32's range, and perhaps all of its values too."""
    values = np.asarray(numbers, COMPLEX128 if np.iscomplexobj(numbers) else FLOAT64)
    sizes = abs(values.ravel().view(FLOAT64))
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    if ((sizes < _LEAST_NORMAL) | (sizes > _GREATEST)).any():
        return False
    return not exactly or bool((sizes.astype(FLOAT32) == sizes).all())


def float32_serves(name: str, operands: Sequence[Any]) -> bool:
    """Whether a ufunc of expressions and numbers is as accurate in float32 as its result can be."""
    if name in _ALWAYS_SERVED:
        return True
    if name in COMPARISONS and any(isinstance(x, float) and not np.isfinite(x) for x in operands):
        return True
    numbers = [known for known in map(_host_numbers, operands) if known is not None]
    arrays = [x for x in operands if _host_numbers(x) is None]
    if any(
        exceeds_float32(x.dtype) or is_double(x.dtype) or isinstance(x, RoundedLoad) for x in arrays
    ):
        return False
    only_scales = name in _SCALINGS and bool(arrays) and not any(map(np.iscomplexobj, numbers))
    return all(fits_float32(each, exactly=not only_scales) for each in numbers)


def _host_numbers(operand: Any) -> Any:
    if isinstance(operand, RoundedLoad):
        return operand.exact if isinstance(operand.exact, np.ndarray) else None
    if isinstance(operand, Expression):
        return operand.value if isinstance(operand, Constant) else None
    return operand


def working_float(x: Array | Expression) -> np.dtype:
    """The dtype in which to compute a mean, or any other float, of these elements."""
    if exceeds_float32(x.dtype) and computes_float64(x.device):
        return FLOAT64
    return info_of(inexact(x.dtype)).register


def working_dtype(*operands: Any) -> np.dtype:
    """The dtype in which arrays, expressions and Python numbers can meet and lose no digits."""
    kinds = [getattr(operand, "dtype", operand) for operand in operands]
    is_wide = any(isinstance(kind, np.dtype) and exceeds_float32(kind) for kind in kinds)
    if is_wide and computes_float64(shared_device(*operands)):
        return np.result_type(*kinds)
    return promoted_dtype(*operands)


def takes_double(out: Any, device: Device | None) -> bool:
    """Whether `out` has double precision, and can be given a result of it."""
    return isinstance(out, Array | np.ndarray) and is_double(out.dtype) and computes_float64(device)
