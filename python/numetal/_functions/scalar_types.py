"""NumPy's helpers for dtypes and for writing one number, made to take Arrays."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import narrowed
from numetal._registry import public, public_values
from numetal._runtime import memory

public_values(dtypes=np.dtypes, exceptions=np.exceptions, typename=np.typename)


def _on_host(number: Any) -> Any:
    """An Array of one number as NumPy's scalar, which keeps its dtype."""
    return memory.snapshot(number)[()] if isinstance(number, Array) else number


def _without_values(array: Any) -> Any:
    """An ndarray of an Array's dtype, for a question that needs no wait."""
    return np.empty(0, array.dtype) if isinstance(array, Array) else array


@public
def min_scalar_type(a: Any, /) -> np.dtype:
    """The smallest dtype of a number's kind that holds it; for an array with axes, its own dtype.

    A 0-d Array is read, which waits for the device.
    """
    return np.min_scalar_type(_without_values(a) if getattr(a, "ndim", 0) else _on_host(a))


@public
def mintypecode(typechars: Iterable[Any], typeset: str = "GDFgdf", default: str = "d") -> str:
    """The character of the smallest dtype in `typeset` that suits these characters or arrays."""
    return np.mintypecode([_without_values(each) for each in typechars], typeset, default)


@public
def common_type(*arrays: Any) -> type[np.inexact]:
    """The float or complex scalar type that suits all the arrays. Integers ask for the default."""
    common = np.dtype(np.common_type(*map(_without_values, arrays)))
    return narrowed(common, *[each.dtype for each in arrays]).type


@public
def binary_repr(num: Any, width: int | None = None) -> str:
    """An integer's binary digits. With a `width`, a negative one is in two's complement."""
    return np.binary_repr(operator.index(num), width)


@public
def base_repr(number: Any, base: int = 2, padding: int = 0) -> str:
    """An integer's digits in a base from 2 to 36, after `padding` zeros."""
    return np.base_repr(_on_host(number), base, padding)


@public
def format_float_positional(x: Any, *args: Any, **options: Any) -> str:
    """One float as text with no exponent. The options are those of NumPy's function."""
    return np.format_float_positional(_on_host(x), *args, **options)


@public
def format_float_scientific(x: Any, *args: Any, **options: Any) -> str:
    """One float as text with an exponent. The options are those of NumPy's function."""
    return np.format_float_scientific(_on_host(x), *args, **options)
