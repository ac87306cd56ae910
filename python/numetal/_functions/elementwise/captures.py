"""What a Python function reads besides its arguments, so that `fuse` can tell when it changes."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Their functions are taken never to change, so what they read is not followed.
_UNWATCHED_PACKAGES = {"builtins", "math", "numetal", "numpy"}


# The size only bounds how many code objects the cache keeps alive. It is untuned.
@functools.lru_cache(maxsize=256)
def _names(code: CodeType) -> tuple[str, ...]:
    nested = [_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return tuple(dict.fromkeys(sum(nested, code.co_names)))


def _variables(function: FunctionType) -> list[Any]:
    scope = function.__globals__
    values = [scope[name] for name in _names(function.__code__) if name in scope]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            values.append(cell.cell_contents)
    return [*values, function.__defaults__]


def _is_unwatched(value: Any) -> bool:
    if isinstance(value, ModuleType | np.ufunc):
        return True
    package = (getattr(value, "__module__", None) or "").partition(".")[0]
    return callable(value) and package in _UNWATCHED_PACKAGES


def captured_values(function: Callable[..., Any]) -> list[Any]:
    """The values of its globals, enclosed variables and defaults, and of those of the functions
    among them. A module's or a class's attributes are not followed."""
    values: list[Any] = []
    pending, seen = [function], set()
    while pending:
        value = pending.pop()
        if _is_unwatched(value):
            continue
        if isinstance(value, FunctionType):
            value = inspect.unwrap(value)
        if not isinstance(value, FunctionType):
            values.append(value)
        elif value not in seen:
            seen.add(value)
            values += (id(value), hash(value.__code__))  # It may be redefined.
            pending += _variables(value)
    return values
