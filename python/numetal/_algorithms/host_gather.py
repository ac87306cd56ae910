"""A gather of a few elements, on a device that computes in the host's memory.

Checking the indices waits for the device anyway, and NumPy then takes less time than a launcher.
"""

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import UINT64
from numetal._runtime import memory
from numetal._runtime.device import traits_of

_MOST_INDICES = 1024  # An estimate: NumPy gathers so many in the time of a launch or two.


def gather_few_on_host(x: Array, indices: Array) -> Array | None:
    """`x[indices]` for a vector. None if a kernel should do it, or should say what is wrong."""
    device = x.device
    # NumPy would wrap a huge uint64 around.
    are_integers = indices.dtype.kind in "iu" and indices.dtype != UINT64
    is_few = are_integers and indices.ndim and indices.size <= _MOST_INDICES
    if not (is_few and x.ndim == 1 and traits_of(device).host_libraries):
        return None
    if x.storage != "shared" or indices.device is not device:
        return None
    try:
        chosen: np.ndarray = memory.host_view(x, False)[memory.download(indices)]
    except IndexError:
        return None
    return memory.upload(device, chosen)
