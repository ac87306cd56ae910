"""NumPy's functions, given an Array, call numetal's.

One that numetal lacks raises, unless the host fallback is on. `import numetal` loads this, so it
imports what runs on the host only when that is needed.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._registry import find

_TAKES_LIKE = {
    *("array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray", "require"),
    *("arange", "empty", "zeros", "ones", "full", "eye", "identity", "tri", "fromfunction"),
    *("frombuffer", "fromfile", "fromiter", "fromstring", "genfromtxt", "loadtxt"),
}


def _lacking(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    from numetal._functions.host.fallback import HostFunction

    return HostFunction(name, function)


def _on_host(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    from numetal._functions.host.transfer import to_host

    return function(*to_host(args), **to_host(kwargs))


def _broadcasts_objects(name: str, args: tuple[Any, ...]) -> bool:
    """Matplotlib's `bar` broadcasts its data against Python objects, which no device can hold."""
    return name == "broadcast_arrays" and any(
        not isinstance(value, Array) and np.asarray(value).dtype.hasobject for value in args
    )


def array_ufunc(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    name = ufunc.__name__
    for value in inputs:
        if hasattr(value, "__array_ufunc__") and not hasattr(value, "__array_namespace__"):
            if hasattr(value, "__pandas_priority__") and method != "at" and "out" not in kwargs:
                # pandas declines as well, and its result is on the host in any case.
                return _on_host(getattr(ufunc, method), inputs, kwargs)
            return NotImplemented  # A container such as Dask's, which will call again by chunk.
    if method == "at" and isinstance(inputs[0], np.ndarray):
        return _on_host(ufunc.at, inputs, kwargs)  # What it updates is on the host.
    for keyword in ("array", "indices"):  # NumPy leaves these here, though they are in `inputs`.
        kwargs.pop(keyword, None)
    if len(kwargs.get("out", ())) == 1:
        (kwargs["out"],) = kwargs["out"]
    # Another library's ufunc may have the name of one of NumPy's, and mean something else.
    export = find("numetal", name) if getattr(np, name, None) is ufunc else None
    function = getattr(export.value, method, None) if export else None
    if function is None:
        label = name if getattr(np, name, None) is ufunc else f"ufunc {name}"
        label = label if method == "__call__" else f"{label}.{method}"
        function = _lacking(label, getattr(ufunc, method))
    return function(*inputs, **kwargs)


def array_function(
    self: Any,
    function: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    if not all(hasattr(kind, "__array_namespace__") for kind in types):
        return NotImplemented
    module, name = function.__module__, function.__name__
    export = find(module.replace("numpy", "numetal", 1).replace("lib.scimath", "emath"), name)
    # NumPy's own function, if we export that, would only call this again.
    if (export and export.value is function) or _broadcasts_objects(name, args):
        return _on_host(function, args, kwargs)
    if export is None:
        return _lacking(f"{module}.{name}".removeprefix("numpy."), function)(*args, **kwargs)
    if name in _TAKES_LIKE:
        with self.device:  # NumPy has taken `like` out of the arguments, and passes it as `self`.
            return export.value(*args, **kwargs)
    return export.value(*args, **kwargs)
