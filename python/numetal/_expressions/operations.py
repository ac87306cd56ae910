"""What the graph knows of a Function: its parameters, and what it costs to compile and to run."""

import functools

import numpy as np

from numetal import _core
from numetal._arrays.dtypes import msl_type
from numetal._expressions.codegen import Function
from numetal._expressions.dialects import require_types, slowdown
from numetal._expressions.formulas import COSTLY, LOOPING
from numetal._runtime.device import Device, native_of

_MAX_ARRAYS = 28  # As kMaxBuffers in src/bindings/launches/generated.h.
# Estimates: an addition's time, and a maths function's. See Operation::cost.
_STEP_COST, _COSTLY_STEP_COST = 2, 16
_LOOP_COST = 512  # An estimate: Euclid's algorithm averages 37 divisions for 64 bits.
# A maths function of complex numbers, or in software float64, compiles as slowly as so many steps.
_SLOW_TO_COMPILE_WEIGHT = 16


@functools.cache
def operation_of(
    device: Device, function: Function, accesses: tuple[str, ...], constants: tuple[np.dtype, ...]
) -> _core.Operation:
    if (arrays := function.parameter_count + 1) > _MAX_ARRAYS:
        raise ValueError(
            f"this call needs {arrays} arrays in one kernel, which takes at most {_MAX_ARRAYS}; "
            "make it in several steps"
        )
    types = " ".join(function.types)
    require_types(types, device)  # Now, since the kernel may be written only at a later read.
    factor = slowdown(types, device)
    costly = sum(name in COSTLY for name, *_ in function.steps)
    plain = len(function.steps) - costly
    is_slow = factor > 1 or "complex" in types
    weight = max(plain + costly * (_SLOW_TO_COMPILE_WEIGHT if is_slow else 1), 1)
    cost = (plain * _STEP_COST + costly * _COSTLY_STEP_COST) * factor
    cost += _LOOP_COST * sum(name in LOOPING for name, *_ in function.steps)
    streams = function.parameter_count - len(accesses)
    return _core.Operation(
        native_of(device), function, "formula", streams, accesses, constants, weight, cost
    )


def word_operation(device: Device, is_fill: bool, itemsize: int) -> _core.Operation:
    """A copy or a fill. One kernel serves every dtype of a size."""
    word = np.dtype(f"u{itemsize}")
    streams, constants = (0, [word]) if is_fill else (1, [])
    function = Function((msl_type(word),), streams, len(constants), (), (0,))
    kind = "fill" if is_fill else "copy"
    return _core.Operation(native_of(device), function, kind, streams, [], constants, 1, 0)
