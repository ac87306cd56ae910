"""The methods of NumPy's binary ufuncs that we have: outer, reduce, accumulate and at."""

from collections.abc import Callable
from typing import Any

import numetal
from numetal._expressions.operands import as_arrays
from numetal._functions.manipulation.indexing import add_at

_ALONG_AN_AXIS = {
    "add": {"reduce": "sum", "accumulate": "cumsum"},
    "multiply": {"reduce": "prod", "accumulate": "cumprod"},
    "minimum": {"reduce": "min"},
    "maximum": {"reduce": "max"},
    "logical_and": {"reduce": "all"},
    "logical_or": {"reduce": "any"},
}


def _along_first_axis(name: str) -> Callable[..., Any]:
    def method(array: Any, /, axis: Any = 0, **options: Any) -> Any:
        return getattr(numetal, name)(array, axis=axis, **options)

    return method


def add_methods(ufunc: Any) -> None:
    def outer(a: Any, b: Any, /, **options: Any) -> Any:
        left, right = as_arrays(a, b)
        return ufunc(left[(..., *[None] * right.ndim)], right, **options)

    ufunc.outer = outer
    for method, function in _ALONG_AN_AXIS.get(ufunc.__name__, {}).items():
        setattr(ufunc, method, _along_first_axis(function))
    if ufunc.__name__ == "add":
        ufunc.at = add_at
