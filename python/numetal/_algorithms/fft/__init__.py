"""Discrete Fourier transforms along one axis. See docs/internals/fft.md."""

from numetal._algorithms.fft import host, msl
from numetal._algorithms.fft.request import Request
from numetal._algorithms.providers import Providers
from numetal._arrays.array import Array
from numetal._runtime import memory

_PROVIDERS = Providers(host=host.transform, msl=msl.transform)


def transform(x: Array, request: Request) -> Array:
    """A new array. `x` is aligned, and in single or double precision. It is complex for "irfft",
    real for "rfft", and either for the others."""
    if not x.size:
        return memory.zeros(x.device, request.result_shape(x.shape), request.result_dtype(x))
    return _PROVIDERS.run(x.device, x, request)
