"""`evaluate` and `fuse`, which say when deferred work runs."""

import contextlib
import copy
import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from numetal import _core
from numetal._arrays.array import Array
from numetal._arrays.dtypes import is_double
from numetal._expressions.nodes import shared_device
from numetal._expressions.operands import as_array, remembering_digits
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.plans import planned_evaluate

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@public
@planned_evaluate
def evaluate(*arrays: Any) -> None:
    """Queue the work that these arrays are waiting for, and return without waiting for it.

    Elementwise calls are put off until their results are needed, so that they can run together.
    This starts them sooner, and stores the results. Arrays may be nested in tuples, lists and
    dicts; other values are ignored.

    >>> x = nm.ones(3)
    >>> y = x * 2 + 1
    >>> nm.evaluate(y)
    >>> y.tolist()
    [3.0, 3.0, 3.0]
    """
    _core.evaluate(arrays)


@public
def fuse(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A decorator that runs a function in as few kernels as it can, from the first call.

    Plain code is fused too, with the same results. Under `fuse` the kernels are compiled at once
    and may be longer, the results are queued before the call returns, and a temporary that is never
    stored may be of any size. Arrays that have live NumPy views are fused as well, so do not write
    through such a view inside the function.

    It takes any function. ndarray arguments become Arrays, and what the function writes to one is
    copied back. That includes those in tuples, lists and dicts, which are then passed as copies. A
    result is never an argument or a view of one.

    >>> @nm.fuse
    ... def blend(a, b, weight):
    ...     return a + weight * (b - a)
    >>> blend(nm.zeros(2), nm.asarray([4.0, 8.0]), 0.25).tolist()
    [1.0, 2.0]
    """

    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        call = _FusedCall(args, kwargs)
        is_outermost = not _core.in_fuse()
        _core.enter_fuse()
        try:
            result = _mapped(call.run(function), call.unaliased)
            if is_outermost:
                _core.evaluate(call.results)
            return result
        finally:
            try:
                if is_outermost:
                    _core.evaluate_readers_of_views()
            finally:
                _core.leave_fuse()
            call.write_back()

    return fused


class _FusedCall:
    """The arguments and the results of one call of a fused function."""

    __slots__ = ("_copies", "_given", "_uploads", "args", "kwargs", "results")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args, self.kwargs = args, kwargs
        self.results: list[Array] = []
        self._copies: dict[int, Array] = {}
        self._uploads: dict[int, tuple[np.ndarray, Array, int]] = {}
        self._given = _arrays_in((*args, *kwargs.values()))
        if all(isinstance(value, Array) for value in self._given):
            return
        device = shared_device(*self._given)
        for data in self._given:
            if isinstance(data, np.ndarray) and id(data) not in self._uploads:
                array = as_array(data, device)
                self._uploads[id(data)] = data, array, memory.write_count(array)
        self.args, self.kwargs = _mapped((args, kwargs), self._on_device)

    def run(self, function: Callable[..., Any]) -> Any:
        if not self._uploads:
            return function(*self.args, **self.kwargs)
        with contextlib.ExitStack() as stack:
            for data, array, _ in self._uploads.values():
                if is_double(data.dtype) and not is_double(array.dtype):
                    stack.enter_context(remembering_digits(array, data))
            return function(*self.args, **self.kwargs)

    def _on_device(self, value: Any) -> Any:
        return self._uploads[id(value)][1] if id(value) in self._uploads else value

    def unaliased(self, value: Any) -> Any:
        if not isinstance(value, Array):
            return value
        for given in self._given:
            if isinstance(given, Array) and memory.same_buffer(value, given):
                if id(value) not in self._copies:
                    self._copies[id(value)] = value.copy()
                value = self._copies[id(value)]
                break
        self.results.append(value)
        return value

    def write_back(self) -> None:
        changed = [
            (data, values)
            for data, array, writes in self._uploads.values()
            if memory.write_count(array) != writes
            and (values := memory.snapshot(array)).tobytes() != _as_uploaded(data, array)
        ]
        for data, _ in changed:
            others = (other for other, *_ in self._uploads.values() if other is not data)
            if any(np.shares_memory(data, other) for other in others):
                raise ValueError(
                    "the fused function wrote to an ndarray that overlaps another argument, but "
                    "each was copied to the device by itself; pass views of one Array instead"
                )
        for data, values in changed:
            np.copyto(data, values)


def _as_uploaded(data: np.ndarray, array: Array) -> bytes:
    return np.asarray(data, array.dtype).tobytes()


def _arrays_in(values: Any) -> list[Any]:
    found = []
    for value in values:
        if isinstance(value, Array | np.ndarray):
            found.append(value)
        elif isinstance(value, tuple | list | dict):
            found += _arrays_in(value.values() if isinstance(value, dict) else value)
    return found


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """The same nest of tuples, lists and dicts, with `change` applied to each leaf. A container in
    which nothing changes is the same object."""
    if not isinstance(value, tuple | list | dict):
        return change(value)
    old = value.values() if isinstance(value, dict) else value
    new = [_mapped(item, change) for item in old]
    if all(a is b for a, b in zip(old, new, strict=True)):
        return value
    if isinstance(value, dict):
        changed = copy.copy(value)  # It keeps a subclass, and a defaultdict's factory.
        dict.update(changed, zip(value, new, strict=True))
        return changed
    return getattr(type(value), "_make", type(value))(new)
