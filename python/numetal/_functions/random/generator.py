"""`random.Generator`, and `default_rng`."""

import inspect
from typing import Any, TypeVar

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import is_bfloat16
from numetal._expressions.outputs import deliver
from numetal._functions.elementwise import ufuncs
from numetal._functions.random.continuous import ContinuousDraws
from numetal._functions.random.multivariate import MultivariateDraws
from numetal._functions.random.parameters import (
    counts,
    device_of,
    dtype_for,
    size_and_dtype,
)
from numetal._functions.random.sampling import SamplingDraws
from numetal._functions.random.streams import BitStream
from numetal._registry import public
from numetal._runtime.device import DeviceLike

Kind = TypeVar("Kind")


def _owning_inherited_methods(owner: type[Kind]) -> type[Kind]:
    """Pickles and tracebacks then name a method by the public class, and not by a private base."""
    for name, member in inspect.getmembers(owner, inspect.isfunction):
        if not name.startswith("_"):
            member.__module__, member.__qualname__ = owner.__module__, f"{owner.__name__}.{name}"
    return owner


@_owning_inherited_methods
@public(module="numetal.random")
class Generator(ContinuousDraws, MultivariateDraws, SamplingDraws):
    """A seeded source of random Arrays, which `default_rng` makes.

    A seed gives the same stream of random bits on every device, but not NumPy's stream. Floats have
    the default float, unless `dtype` or an array of parameters has double precision.
    The methods that return an Array take `device=`, by default that of their Array
    arguments or else the current one. `size` is the shape to draw, to which the parameters
    broadcast. Without it they give the shape, and a 0-d result acts as a value. Checking a
    parameter that is an Array waits for the device.
    """

    def __init__(self, seed: Any = None, *, bit_generator: Any = None) -> None:
        if bit_generator is not None and seed is not None:
            raise TypeError("Generator takes a seed or a bit_generator, not both")
        super().__init__(bit_generator if seed is None else seed)

    @property
    def bit_generator(self) -> BitStream:
        """Its position in its stream, whose `state` can be saved and restored."""
        return BitStream(self)

    def spawn(self, n_children: int) -> list["Generator"]:
        """New Generators, independent of this one and of all that it has spawned."""
        return [type(self)(stream) for stream in self.bit_generator.spawn(n_children)]

    def random(
        self,
        size: Any = None,
        dtype: Any = None,
        out: Array | None = None,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Floats, uniform in [0, 1).

        `dtype` is float32 or float64. `out` receives the values, and its shape is the default
        `size`.

        >>> x = nm.random.default_rng(0).random((2, 3))
        >>> print(x.shape, x.dtype)
        (2, 3) float32
        """
        size, dtype = size_and_dtype(size, dtype, out)
        draws = self._units(size, device_of(device, out), dtype)
        if out is not None and out.dtype.kind not in "biu" and out.itemsize < dtype.itemsize:
            # Stay below 1 after rounding. bfloat16 has 8 significant bits.
            gap = 2.0**-8 if is_bfloat16(out.dtype) else float(np.finfo(out.dtype).epsneg)
            draws = ufuncs.minimum(draws, 1 - gap)
        return draws if out is None else deliver(draws, out)

    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats, uniform in [low, high).

        The limits may be arrays that broadcast to `size`, which by default is their shape. Then the
        call waits for the device to check that they are finite, and where `high < low` it draws in
        (high, low]. Scalar limits in that order raise ValueError.

        >>> draws = nm.random.default_rng(0).uniform(-2, 2, size=5)
        >>> all(-2 <= draw < 2 for draw in draws.tolist())
        True
        """
        device, dtype = device_of(device, low, high), dtype_for(low, high)
        if np.isscalar(low) and np.isscalar(high):
            return self._uniform_between_scalars(low, high, size, device, dtype)
        return self._uniform_between_arrays(low, high, size, device, dtype)

    def hypergeometric(
        self, ngood: Any, nbad: Any, nsample: Any, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """The numbers of good items among `nsample` that are taken without replacement.

        As in NumPy, `ngood` and `nbad` must be below 10**9.
        """
        return self._hypergeometric(ngood, nbad, counts("nsample", nsample), size, device, 10**9)

    def multivariate_hypergeometric(
        self,
        colors: Any,
        nsample: int,
        size: Any = None,
        method: str = "marginals",
        *,
        device: DeviceLike = None,
    ) -> Array:
        """How many of each colour are among `nsample` items that are taken without replacement.

        `colors` has the number of items of each, and is read on the host. Its axis follows `size`.
        Both of NumPy's methods, "marginals" and "count", are drawn in the same way.
        """
        return self._colors_in_sample(colors, nsample, size, method, device_of(device, colors))


@public(module="numetal.random")
def default_rng(seed: Any = None) -> Generator:
    """A Generator of random Arrays, started from `seed`.

    The seed is a non-negative integer, a sequence of them, a `SeedSequence`, or None for fresh
    entropy. A Generator is returned as it is, and a RandomState shares its stream. One of NumPy's
    generators, such as `PCG64(1)`, is asked for a seed. The numbers always differ from NumPy's.

    >>> first, second = nm.random.default_rng(7), nm.random.default_rng(7)
    >>> first.random(3).tolist() == second.random(3).tolist()
    True
    """
    return seed if isinstance(seed, Generator) else Generator(seed)
