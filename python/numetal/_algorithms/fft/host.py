"""Transforms by NumPy, with the lines of a large array shared among threads."""

import numpy as np

from numetal._algorithms.fft.request import Request
from numetal._algorithms.providers import host_values
from numetal._arrays.array import Array
from numetal._runtime import memory
from numetal._runtime.device import traits_of

# An estimate: this many points take about a millisecond, and starting a thread a tenth of that.
_POINTS_PER_THREAD = 2**16


def transform(x: Array, request: Request) -> Array:
    result = memory.empty(x.device, request.result_shape(x.shape), request.result_dtype(x))
    values, out = host_values(x), memory.host_view(result, True)
    function = getattr(np.fft, request.function)

    def compute(source: np.ndarray, target: np.ndarray) -> None:
        with np.errstate(all="ignore"):
            function(source, request.n, request.axis, request.norm, target)

    extents = [1 if axis == request.axis else extent for axis, extent in enumerate(x.shape)]
    threads = min(result.size // _POINTS_PER_THREAD, max(extents))
    if (threads := min(threads, traits_of(x.device).compute_units)) < 2:
        compute(values, out)
        return result

    from concurrent.futures import ThreadPoolExecutor  # Here, since it takes milliseconds.

    longest = extents.index(max(extents))
    sources, targets = (np.array_split(each, threads, longest) for each in (values, out))
    # The threads end with the call, so a fork or an exit finds none.
    with ThreadPoolExecutor(threads - 1) as pool:
        others = []
        for source, target in zip(sources[1:], targets[1:], strict=True):
            others.append(pool.submit(compute, source, target))
        compute(sources[0], targets[0])
    for other in others:
        other.result()
    return result
