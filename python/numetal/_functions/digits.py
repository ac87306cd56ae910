"""Keeps the digits of a function's operands until its answer is known. See precision.py."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, as_dtype, default_float, is_double, single
from numetal._expressions.conversion import has_double, host_array, leaves
from numetal._expressions.copies import converted
from numetal._expressions.nodes import Expression, shared_device
from numetal._expressions.operands import as_array
from numetal._expressions.precision import computes_float64, exceeds_float32, fits_float32
from numetal._runtime import memory

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def keeps_digits(
    *names: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """A decorator for a function that promotes the operands with these names to one dtype.

    Under the float32 default, Python's floats would be rounded on their way in, and so would wide
    integers that meet floats. The function gets them in float64 instead. Its results are then
    rounded, unless an operand or `dtype=` has double precision.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        positional = function.__code__.co_varnames[: function.__code__.co_argcount]

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            given = dict(zip(positional, args, strict=False)) | kwargs
            operands = {name: given[name] for name in names if given.get(name) is not None}
            if not (doubles := _as_doubles(operands, given.get("dtype"), given.get("out"))):
                return function(*args, **kwargs)
            anything: Any = function
            result = anything(
                *[doubles.get(name, value) for name, value in zip(positional, args, strict=False)],
                *args[len(positional) :],
                **{name: doubles.get(name, value) for name, value in kwargs.items()},
            )
            is_final = given.get("dtype") is not None or given.get("out") is not None
            return (
                result if is_final or any(map(has_double, operands.values())) else _rounded(result)
            )

        return call

    return decorate


def _as_doubles(operands: dict[str, Any], dtype: Any, out: Any) -> dict[str, Array]:
    """Those operands that would lose digits, in double precision."""
    values = operands.values()
    is_one_array = len(values) == 1 and isinstance(next(iter(values)), Array)
    if is_one_array or default_float() != FLOAT32 or any(isinstance(x, Expression) for x in values):
        return {}
    data = {name: _described(value) for name, value in operands.items()}
    dtypes = [each.dtype for each in data.values()]
    if not dtypes or any(each.kind not in "biufc" for each in dtypes):
        return {}
    if not is_double(common := np.result_type(*dtypes)):
        return {}

    arrays = [name for name, value in operands.items() if not _is_python(value)]
    wide = [
        name
        for name, each in data.items()
        if exceeds_float32(each.dtype) and (name in arrays or not fits_float32(each))
    ]
    asks_for_double = has_double(out) or (dtype is not None and is_double(as_dtype(dtype)))
    # Beside an array that float32 holds, a Python float errs no more than the function does.
    if arrays and not (wide or asks_for_double or any(map(has_double, values))):
        return {}
    device = shared_device(*leaves([*values]))
    if not computes_float64(device):
        return {}
    lossy = [name for name, each in data.items() if name in wide or is_double(each.dtype)]
    return {
        name: converted(as_array(operands[name], device, unrounded=True), common)
        for name in lossy or data
    }


def _is_python(value: Any) -> bool:
    return not leaves(value)


def _described(value: Any) -> Array | np.ndarray:
    """Something with the dtype that NumPy would give `value`."""
    has_arrays = any(isinstance(leaf, Array) for leaf in leaves(value))
    return as_array(value) if has_arrays else host_array(value, unrounded=True)


def _rounded(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_rounded, result))
    return memory.scalar_like(result, converted(result, single(result.dtype)))
