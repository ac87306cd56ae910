"""NumPy's functions, given an Array, call numetal's. None computes on the host instead."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._registry import find

# These only write an array out, so a copy on the host is what the caller asks for.
_EXPORTERS = {"save", "savez", "savez_compressed", "savetxt", "array2string", "array_str"}


def missing(name: str) -> TypeError:
    return TypeError(
        f"numetal has no {name}; to compute it on the host with NumPy, pass np.asarray(a)"
    )


def _on_host(value: Any) -> Any:
    return np.array(value) if isinstance(value, Array) else value


def _broadcasts_objects(name: str, args: tuple[Any, ...]) -> bool:
    """Matplotlib's `bar` broadcasts its data against Python objects, which no device can hold."""
    return name == "broadcast_arrays" and any(
        not isinstance(value, Array) and np.asarray(value).dtype.hasobject for value in args
    )


def array_ufunc(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    name = ufunc.__name__
    for value in inputs:
        if hasattr(value, "__array_ufunc__") and not hasattr(value, "__array_namespace__"):
            return NotImplemented  # A container such as Dask's, which will call again by chunk.
    export = find("numetal", name)
    if export is None or getattr(np, name, None) is not ufunc:
        raise missing(name)
    function = getattr(export.value, method, None)
    if function is None:
        raise missing(f"{name}.{method}")
    for keyword in ("array", "indices"):  # NumPy leaves these here, though they are in `inputs`.
        kwargs.pop(keyword, None)
    if len(kwargs.get("out", ())) == 1:
        (kwargs["out"],) = kwargs["out"]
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
    if module == "numpy" and (name in _EXPORTERS or _broadcasts_objects(name, args)):
        return function(*map(_on_host, args), **{k: _on_host(v) for k, v in kwargs.items()})
    export = find(module.replace("numpy", "numetal", 1), name)
    if export is None:
        raise missing(f"{module}.{name}".removeprefix("numpy."))
    return export.value(*args, **kwargs)
