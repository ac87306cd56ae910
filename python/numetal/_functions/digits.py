"""Keeps the digits of a function's operands until its answer is known. See precision.py."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import as_dtype, is_double, keeps_double, means_default_float, single
from numetal._expressions.conversion import dtypes_in, has_double, host_array, leaves
from numetal._expressions.copies import converted
from numetal._expressions.nodes import Expression
from numetal._expressions.operands import as_array, can_keep_digits
from numetal._expressions.precision import exceeds_float32, fits_float32, takes_double
from numetal._runtime import memory

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Unlike a parameter that the host reads, such as `q`, these meet the operands in a kernel.
_OPTIONS_THAT_CHOOSE_THE_DEVICE = (
    "indices",
    "where",
    "initial",
    "weights",
    "to_begin",
    "to_end",
    "period",
    "discont",
)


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
            changes = {} if keeps_double() else _in_double_precision(operands, given)
            if not changes:
                return function(*args, **kwargs)
            anything: Any = function
            result = anything(
                *[changes.get(name, value) for name, value in zip(positional, args, strict=False)],
                *args[len(positional) :],
                **{name: changes.get(name, value) for name, value in kwargs.items()},
            )
            if leaves([given.get("out")]) or isinstance(given.get("out"), np.ndarray):
                return result
            if any(each is not None for each in given.get("signature") or ()):
                return result
            if given.get("dtype") is not None:
                stays_double = "dtype" not in changes
            else:
                stays_double = any(map(has_double, operands.values()))
            return result if stays_double else _rounded(result, given.get("order") in ("F", "f"))

        return call

    return decorate


def _in_double_precision(operands: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Replacements for those of the `given` arguments that would lose digits."""
    values, dtype = [*operands.values()], given.get("dtype")
    # `dtype=float` asks NumPy for double precision, and gets an answer in float32.
    is_default = dtype is not None and means_default_float(dtype)
    if not is_default and len(values) == 1 and isinstance(values[0], Array | Expression):
        return {}
    # Host data goes where the function would send it.
    others = map(given.get, _OPTIONS_THAT_CHOOSE_THE_DEVICE)
    candidates = (*values, *others, *leaves(values), given.get("out"))
    arrays = [x for x in candidates if isinstance(x, Array | Expression)]
    device = arrays[0].device if arrays else None
    if not (values and can_keep_digits(candidates, device)):
        return {}
    python = {name: host_array(x, unrounded=True) for name, x in operands.items() if _is_python(x)}
    kinds = {name: dtypes_in(python.get(name, value)) for name, value in operands.items()}
    if any(kind.kind not in "biufc" for each in kinds.values() for kind in each):
        return {}
    dtypes = {name: np.result_type(*each) for name, each in kinds.items()}

    doubles = [name for name in operands if is_double(dtypes[name])]
    wide = [
        name
        for name in operands
        if exceeds_float32(dtypes[name]) and not (name in python and fits_float32(python[name]))
    ]
    is_for_double = takes_double(given.get("out"), device)
    changes = (
        {"dtype": np.dtype(dtype)} if is_default and (wide or doubles or is_for_double) else {}
    )
    common = np.result_type(*dtypes.values())
    if not is_double(common) or any(isinstance(x, Expression) for x in values):
        return changes
    # Beside an array that float32 holds, a Python float errs no more than the function does.
    has_narrow_array = any(name not in (*python, *doubles, *wide) for name in operands)
    asks_for_double = is_for_double or (dtype is not None and is_double(as_dtype(dtype)))
    if has_narrow_array and not (wide or asks_for_double or any(map(has_double, values))):
        return changes
    return changes | {
        name: converted(as_array(operands[name], device, unrounded=True), common)
        for name in doubles + wide or operands
    }


def _is_python(value: Any) -> bool:
    """Whether it is a number, or lists of numbers."""
    return not (isinstance(value, Expression) or leaves(value))


def _rounded(result: Any, fortran: bool) -> Any:
    if isinstance(result, tuple):
        return tuple(_rounded(each, fortran) for each in result)
    if fortran and result.ndim > 1:
        return _rounded(result.T, False).T
    return memory.scalar_like(result, converted(result, single(result.dtype)))
