"""Moving elements of any dtype, and delivering results to `out=`."""

import math
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype, require_storable
from numetal._arrays.strides import broadcast_strides, is_aligned, span_and_start
from numetal._expressions.evaluation import evaluate, store
from numetal._expressions.nodes import Constant, Expression, Load, cast, shared_device, untraceable
from numetal._expressions.operands import as_array, leaves, upload
from numetal._runtime import memory
from numetal._runtime.host_data import plain_array, refuse_masked


def word_dtype(*arrays: Array) -> np.dtype:
    """The widest unsigned integer in which the arrays' items can be moved.

    Moving bits serves every dtype with few kernels.
    """
    steps = [
        step for array in arrays for step in (array.itemsize, memory.offset(array), *array.strides)
    ]
    return np.dtype(f"u{math.gcd(8, *steps)}")


def as_words(array: Array, word: np.dtype) -> Array:
    """A view with a last axis over the words of each item."""
    shape = (*array.shape, array.itemsize // word.itemsize)
    return memory.view(array, shape, (*array.strides, word.itemsize), dtype=word)


def require_writable(target: Array) -> None:
    if memory.repeats_elements(target):
        raise ValueError("assignment destination is a broadcast view, so read-only; copy() it")


def copy_of(array: Array, storage: str | None = None) -> Array:
    result = memory.empty(array.device, array.shape, array.dtype, storage)
    assign(result, array)
    return result


def without_views(array: Array) -> Array:
    """For an operand of many launches, each of which a live view would make transfer and wait."""
    if not memory.has_writable_view(array):
        return array
    span, start = span_and_start(array)
    return memory.view(copy_of(span), array.shape, array.strides, start * array.itemsize)


def converted(array: Array, dtype: np.dtype) -> Array:
    """The array itself, if it has `dtype` already."""
    return array if array.dtype == dtype else evaluate(cast(Load(array), dtype))


def assign(target: Array, source: Array | Expression) -> None:
    """Broadcast `source` to `target`, converting it as `astype` does."""
    require_writable(target)
    broadcast_strides(source.shape, (0,) * source.ndim, target.shape)
    shared_device(target, source)
    if not target.size:
        return
    if isinstance(source, Array) and source.dtype == target.dtype:
        if not _is_same_view(source, target):
            word = word_dtype(target, source)
            store([Load(as_words(source, word))], [as_words(target, word)])
        return
    expression = cast(Load(source) if isinstance(source, Array) else source, target.dtype)
    if is_aligned(target):
        store([expression], [target])
    else:
        assign(target, evaluate(expression, target.device))


def _is_same_view(a: Array, b: Array) -> bool:
    return memory.same_buffer(a, b) and (memory.offset(a), a.shape, a.strides) == (
        memory.offset(b),
        b.shape,
        b.strides,
    )


def value_for(target: Array, value: Any) -> Array | np.ndarray:
    """What `target[...] = value` stores: an Array, or host data in the target's dtype."""
    if isinstance(value, Array):
        return value
    if isinstance(value, Expression):
        untraceable("assignment to an array")
    arrays = leaves(value)
    if any(isinstance(array, Array) for array in arrays):
        return as_array(value, target.device)
    for array in arrays:
        as_dtype(plain_array(array).dtype.newbyteorder("="))
    return plain_array(value, target.dtype)


def fill(target: Array, value: np.ndarray) -> None:
    """Broadcast host data of the target's dtype. One word travels in the launch itself."""
    word = word_dtype(target)
    if value.ndim == 0 and word.itemsize == target.itemsize:
        assign(as_words(target, word), Constant(value.view(word)))
    else:
        assign(target, upload(value, target.device))


def deliver(result: Array | Expression, out: Any) -> Any:
    """A function's result as a new Array, or in `out`: an Array or an ndarray.

    As from a ufunc, a new result with no axes is a scalar.
    """
    if out is None:
        return memory.as_scalar_if_0d(
            evaluate(result) if isinstance(result, Expression) else result
        )
    if isinstance(out, Expression):
        untraceable("out=")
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
