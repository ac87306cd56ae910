"""`fuse`: a function of elementwise operations as one kernel."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.strides import Shape
from numetal._core import planned
from numetal._expressions.evaluation import store
from numetal._expressions.nodes import Expression, shared_device
from numetal._expressions.operands import loaded
from numetal._functions.elementwise.captures import captured_values
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.device import Device, resolve_device

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@public
def fuse(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A decorator that runs a function of elementwise operations as one kernel.

    No temporary arrays are made. The function may use operators, ufuncs, `where`, `clip`, `round`,
    `astype` and slices of its arguments. It may return several arrays, or end in a reduction.

    The function is traced: its array arguments have shapes and dtypes but no values, so a branch on
    one, an assignment to one, or `out=` raises TypeError. It is traced again only when its
    arguments' layouts change, or the other values that it reads: arguments, globals and enclosed
    variables. Attributes of modules and classes are not watched, so pass those that change as
    arguments. `a * b + c` may be rounded once instead of twice.

    >>> @nm.fuse
    ... def blend(a, b, weight):
    ...     return a + weight * (b - a)
    >>> blend(nm.zeros(2), nm.asarray([4.0, 8.0]), 0.25).tolist()
    [1.0, 2.0]
    """

    @planned
    def run(captured: list[Any], /, *args: Any, **kwargs: Any) -> Any:
        """`captured` is unused: as an argument, it becomes part of the launch plan's key."""
        given = _flattened([*args, *kwargs.values()])
        if any(isinstance(value, Expression) for value in given):
            return function(*args, **kwargs)  # Part of another fused function.
        device = shared_device(*given)
        result = function(
            *[_traced(value, device) for value in args],
            **{name: _traced(value, device) for name, value in kwargs.items()},
        )
        arrays = _evaluated([node for node in _flattened(result) if isinstance(node, Expression)])
        return _mapped(result, lambda value: arrays.get(id(value), value))

    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        return run(captured_values(function), *args, **kwargs)

    return fused


def _flattened(value: Any) -> list[Any]:
    found: list[Any] = []
    _mapped(value, found.append)
    return found


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """The same nest of tuples, lists and dicts, with `change` applied to each leaf."""
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, tuple | list):
        items = [_mapped(item, change) for item in value]
        return getattr(type(value), "_make", type(value))(items)
    return change(value)


def _traced(argument: Any, device: Device | None) -> Any:
    def trace(value: Any) -> Any:
        return loaded(value, device) if isinstance(value, Array | np.ndarray) else value

    return _mapped(argument, trace)


def _evaluated(expressions: list[Expression]) -> dict[int, Array]:
    """Each expression's array, by its id. Those of one shape share a kernel."""
    groups: dict[Shape, dict[int, Expression]] = {}
    for expression in expressions:
        groups.setdefault(expression.shape, {})[id(expression)] = expression
    arrays: dict[int, Array] = {}
    for shape, group in groups.items():
        nodes = list(group.values())
        device = resolve_device(shared_device(*nodes))
        targets = [memory.empty(device, shape, node.dtype) for node in nodes]
        store(nodes, targets)
        for node, target in zip(nodes, targets, strict=True):
            arrays[id(node)] = memory.as_scalar_if_0d(target) if node.is_scalar else target
    return arrays
