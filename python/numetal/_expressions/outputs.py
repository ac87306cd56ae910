"""Handing a result to the caller: as a new Array, in `out=`, or as part of a larger expression."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import require_storable
from numetal._arrays.strides import broadcast
from numetal._expressions.assignment import assign, store_where
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, Load, shared_device
from numetal._expressions.words import as_words, word_dtype
from numetal._runtime import memory
from numetal._runtime.device import Device
from numetal._runtime.host_data import refuse_masked


def is_inner(arguments: tuple[Any, ...]) -> bool:
    """Whether the call is part of a larger expression."""
    return any(isinstance(argument, Expression) for argument in arguments)


def finish(result: Expression, arguments: tuple[Any, ...], out: Any = None) -> Any:
    """Evaluate `result`, unless the call is part of a larger expression."""
    if out is None and is_inner(arguments):
        return result
    return deliver(result, out)


def deliver(result: Array | Expression, out: Any) -> Any:
    """A function's result as a new Array, or in `out`: an Array or an ndarray.

    As from a ufunc, a new result with no axes is a scalar.
    """
    if out is None:
        return memory.as_scalar_if_0d(
            evaluate(result) if isinstance(result, Expression) else result
        )
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"out must be an Array or an ndarray, not {type(out).__name__}")
    refuse_masked(out)
    require_storable(result.dtype, out.dtype)
    if isinstance(result, Array) and result.shape != out.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    if isinstance(out, Array):
        assign(out, result)
    else:
        np.copyto(out, memory.snapshot(deliver(result, None)))
    return out


def deliver_where(mask: Expression, result: Expression, out: Any) -> Any:
    """Store `result` in `out` where `mask` is true. The other elements are not rewritten: another
    thread may be writing them, and rewriting a bool would turn a byte such as 255 into 1."""
    device = shared_device(mask, result) or device_of_out(out)
    chosen, values = (broadcast(evaluate(each, device), out.shape) for each in (mask, result))
    if isinstance(out, np.ndarray):
        np.copyto(out, memory.snapshot(values), where=memory.snapshot(chosen))
    else:
        word = word_dtype(out, values)
        store_where(as_words(out, word), Load(chosen[..., None]), Load(as_words(values, word)))
    return out


def laid_out(result: Array | Expression, device: Device, *, fortran: bool) -> Array:
    """A new array in C or Fortran order. It is stored at once, so its plan serves one layout."""
    step = -1 if fortran else 1
    base = memory.empty(device, result.shape[::step], result.dtype)
    target = memory.view(base, result.shape, base.strides[::step])
    assign(target, result)
    return target


def device_of_out(out: Any) -> Any:
    return None if isinstance(out, np.ndarray) else getattr(out, "device", None)
