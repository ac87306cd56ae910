"""Decorators that let one launch plan serve more calls than `@planned` does.

`@planned` replays a call whose arrays have the same shapes and strides, wherever they start. These
promise more. The plan is widened only if the call was one elementwise step or one reduction of the
arguments themselves; any other call of the function is planned as usual.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numetal._core import planned

Function = TypeVar("Function", bound=Callable[..., Any])


def planned_elementwise(function: Function) -> Function:
    """Its arrays broadcast together, and nothing else depends on their shapes. It converts each
    number to a dtype that depends only on which dtypes could hold it, unless the number is 0, 1, 2,
    3, 0.5 or -1."""
    return planned(function, "elementwise")


def planned_reduction(function: Function) -> Function:
    """It treats arrays of one shape alike, whatever that is, unless they are empty or have 2**31
    elements."""
    return planned(function, "reduction")


def planned_getitem(function: Function) -> Function:
    """It is `array[key]`. A key of integers, slices, None and `...` runs no Python."""
    return planned(function, "getitem")


def planned_setitem(function: Function) -> Function:
    """It is `array[key] = value`, and for such a key is elementwise."""
    return planned(function, "setitem")


def planned_evaluate(function: Function) -> Function:
    """It is `evaluate`, which the core runs: a Python frame is a tenth of a small call."""
    return planned(function, "evaluate")
