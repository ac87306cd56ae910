"""Runs a function of `numpy.linalg` on the host, for arrays of any device."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numetal._algorithms.providers import host_values
from numetal._arrays.array import Array
from numetal._arrays.dtypes import single
from numetal._expressions.nodes import shared_device
from numetal._runtime import memory
from numetal._runtime.device import Device
from numetal._runtime.host_data import refuse_masked
from numetal._runtime.profile import host_work


def by_lapack(
    function: Callable[..., Any], arguments: Sequence[Any], named: dict[str, Any], *, double: bool
) -> Any:
    """NumPy's result, or a plain tuple of them, on the device of the first argument.

    It waits for the Arrays among the arguments. Unless `double`, the results are rounded to single
    precision.
    """
    device = arguments[0].device
    shared_device(*arguments, *named.values())
    values, options = [*map(_on_host, arguments)], {k: _on_host(x) for k, x in named.items()}
    size = sum(x.nbytes for x in arguments if isinstance(x, Array))
    with np.errstate(all="ignore"):
        with host_work(device, f"linalg.{function.__name__}", size):
            results = function(*values, **options)
        if isinstance(results, tuple):
            return tuple(_uploaded(each, device, double) for each in results)
        return _uploaded(results, device, double)


def _on_host(value: Any) -> Any:
    refuse_masked(value)
    return host_values(value) if isinstance(value, Array) else value


def _uploaded(result: Any, device: Device, double: bool) -> Array:
    data = np.asarray(result)
    data = data if double else data.astype(single(data.dtype), copy=False)
    return memory.as_scalar_if_0d(memory.upload(device, data))
