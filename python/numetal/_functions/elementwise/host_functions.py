"""`vectorize`, which calls a Python function for each element, and so runs on the host."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import NUMERIC, means_default_float, narrowed
from numetal._expressions.conversion import has_double, leaves
from numetal._expressions.nodes import shared_device
from numetal._registry import public
from numetal._runtime import memory
from numetal._runtime.device import resolve_device


@public(host="All of it, since it calls a Python function for each element")
class vectorize:
    """Makes a Python function of numbers into one of arrays, which broadcast together.

    It is a convenience, and no faster than NumPy's, whose arguments it takes: a call waits for the
    operands, runs the function on the host for each element, and uploads the results. Those that an
    Array cannot hold, such as strings, stay ndarrays. To compute on the device, write the function
    with array operations such as `where`. With no `pyfunc` it is a decorator.

    >>> nm.vectorize(lambda n: bin(n).count("0") - 1)(nm.asarray([4, 7])).tolist()
    [2, 0]
    """

    def __init__(
        self,
        pyfunc: Callable[..., Any] | None = None,
        otypes: str | Iterable[Any] | None = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        self.otypes = otypes if otypes is None or isinstance(otypes, str) else list(otypes)
        self.excluded, self.cache, self.signature = set(excluded or ()), cache, signature
        self.pyfunc: Any = pyfunc
        self._doc = doc
        if pyfunc is not None:
            self._on_host()  # It checks the options.
            functools.update_wrapper(self, pyfunc, updated=())
            self.__doc__ = pyfunc.__doc__ if doc is None else doc

    def _on_host(self) -> np.vectorize:
        """Made for each call, since a caller may set the options as attributes."""
        return np.vectorize(
            self.pyfunc, self.otypes, None, self.excluded, self.cache, self.signature
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is None:
            if kwargs or len(args) != 1:
                raise TypeError("vectorize with no pyfunc is a decorator; give it one function")
            options = self.otypes, self._doc, self.excluded, self.cache, self.signature
            return vectorize(args[0], *options)
        given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        operands = {key: value for key, value in given.items() if key not in self.excluded}
        device = resolve_device(shared_device(*leaves([*operands.values()])))
        given |= {key: memory.snapshot(x) for key, x in operands.items() if isinstance(x, Array)}
        results = self._on_host()(*[given.pop(number) for number in range(len(args))], **given)
        is_for_double = any(map(has_double, operands.values()))

        def uploaded(result: Any, number: int) -> Any:
            data = np.asarray(result)
            if data.dtype not in NUMERIC:
                return result
            is_named = self.otypes is not None and not means_default_float(self.otypes[number])
            dtype = data.dtype if is_named or is_for_double else narrowed(data.dtype)
            return memory.upload(device, data.astype(dtype, copy=False))

        if isinstance(results, tuple):
            return tuple(uploaded(result, number) for number, result in enumerate(results))
        return uploaded(results, 0)
