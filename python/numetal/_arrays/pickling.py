"""The stored form of an Array.

Format 1 is the data, the device's id and the storage. The data is an ndarray, or a NumPy scalar if
the Array is a scalar.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from numetal import _core
from numetal._runtime import memory
from numetal._runtime.device import find_device, opened_devices, resolve_device

if TYPE_CHECKING:
    from numetal._arrays.array import Array

_FORMAT = 1


def state_of(array: "Array") -> tuple[Any, ...]:
    data = memory.snapshot(array)
    return _FORMAT, data[()] if memory.is_scalar(array) else data, array.device.id, array.storage


def restore(version: int, *state: Any) -> "Array":
    """If this machine lacks the array's device, the array goes to the current one."""
    if version > _FORMAT:
        raise ValueError(f"this Array was pickled in format {version}; upgrade numetal to load it")
    data, device_id, storage = state
    device = find_device(device_id)
    if _core.in_forked_child():
        # A forked child cannot use devices. Raising here would kill a pool's worker and hang its
        # parent, so the error is put off until the array is used.
        array = memory.unusable(device or opened_devices()[0], data.shape, data.dtype)
    elif device is None:
        array = memory.upload(resolve_device(), data)
    else:
        array = memory.upload(device, data, storage)
    return memory.as_scalar_if_0d(array) if isinstance(data, np.generic) else array
