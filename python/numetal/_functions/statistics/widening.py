"""How `out=` widens a reduction or a scan.

With no `dtype=`, NumPy computes in the promotion of the input's dtype and the output's. We already
total integers in 64 bits, so two things remain: floats must be totalled in the wider precision, and
integers must not wrap around on their way to floats.
"""

from collections.abc import Callable
from typing import Any, TypeGuard

import numpy as np

from numetal._algorithms.folds import Fold, arithmetic
from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, info_of
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, Load, cast, select
from numetal._expressions.outputs import deliver
from numetal._expressions.precision import computes_float64, takes_double
from numetal._runtime import memory
from numetal._runtime.device import Device


def holds_floats(out: Any) -> TypeGuard[Array | np.ndarray]:
    return isinstance(out, Array | np.ndarray) and out.dtype.kind not in "biu"


def widened(dtype: np.dtype, out: Any, device: Device | None) -> np.dtype:
    """The dtype in which to hand `out` a result that would otherwise have `dtype`."""
    if dtype.kind in "fc" and takes_double(out, device):
        return np.result_type(dtype, FLOAT64)
    widens = dtype == FLOAT16 and holds_floats(out) and out.dtype != FLOAT16
    return info_of(dtype).register if widens else dtype


def deliver_total(
    name: str, x: Array | Expression, dtype: Any, out: Any, compute: Callable[[Fold], Array]
) -> Array:
    """Delivers the Sum or Product of x's elements, which `compute` makes from a Fold."""
    source = x.dtype
    if dtype is not None or not isinstance(out, Array | np.ndarray):
        return deliver(compute(arithmetic(name, source, dtype)), out)
    if source.kind in "fc" or source == out.dtype == BOOL:
        return deliver(compute(arithmetic(name, source, widened(source, out, x.device))), out)
    exact = compute(arithmetic(name, source, None))
    may_wrap = source != BOOL and (name == "Product" or source.itemsize == 8)
    if not (may_wrap and holds_floats(out)):
        return deliver(exact, out)

    # The integer total is exact unless it wrapped around, which puts it out by a multiple of 2**64.
    # A second total, in floats, detects that and takes its place.
    real = FLOAT64 if computes_float64(x.device) else FLOAT32
    rounded = cast(Load(exact), real)
    estimate = compute(arithmetic(name, source, real))
    has_wrapped = abs(Load(estimate) - rounded) > 2.0**63
    if isinstance(out, Array):
        return deliver(evaluate(select(has_wrapped, Load(estimate), rounded)), out)
    deliver(exact, out)  # An ndarray may be float64, and hold more of those digits.
    np.copyto(out, memory.snapshot(estimate), where=memory.snapshot(evaluate(has_wrapped)))
    return out  # type: ignore[return-value]
