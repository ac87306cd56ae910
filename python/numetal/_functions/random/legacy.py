"""`random.RandomState`, and the module's functions, which are the methods of one of them."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT64, default_float
from numetal._arrays.strides import as_integers
from numetal._expressions.precision import computes_float64
from numetal._functions.creation.arrays import asarray
from numetal._functions.random.continuous import ContinuousDraws
from numetal._functions.random.generator import Generator
from numetal._functions.random.multivariate import MultivariateDraws
from numetal._functions.random.parameters import (
    anywhere,
    counts,
    device_of,
    is_on_device,
)
from numetal._functions.random.streams import (
    ALGORITHM,
    NUMPYS_GENERATORS,
    BitStream,
    Seeded,
    host_seed,
    require_our_state,
)
from numetal._registry import public
from numetal._runtime.caller import warn_caller
from numetal._runtime.device import DeviceLike, resolve_device


def _legacy_seed(seed: Any) -> Any:
    """An integer below 2**32 or a vector of them, as NumPy's RandomState demands."""
    if seed is None or (type(seed) is int and 0 <= seed < 2**32):
        return seed
    seed = host_seed(seed)
    np.random.RandomState(0).seed(seed)  # For its errors.
    words = np.ravel(seed).astype(np.uint32).tolist()
    # A SeedSequence ignores zeros at the end, but to a RandomState 5 and [5, 0] are two seeds.
    return words if len(words) == 1 else [*words, len(words)]


@public(module="numetal.random")
class RandomState(ContinuousDraws, MultivariateDraws):
    """NumPy's older kind of generator, with its names and arguments but not its stream.

    The seed is an integer below 2**32, a sequence of them, a bit generator, or None for fresh
    entropy.
    """

    def __init__(self, seed: Any = None) -> None:
        is_source = isinstance(seed, (Seeded, *NUMPYS_GENERATORS, type))
        super().__init__(seed if is_source else _legacy_seed(seed))

    @property
    def _generator(self) -> Generator:
        return Generator(self)

    def seed(self, seed: Any = None) -> None:
        """Restart the stream from an integer below 2**32, a sequence of them, or fresh entropy.

        >>> nm.random.seed(7)
        >>> first = nm.random.rand(3).tolist()
        >>> nm.random.seed(7)
        >>> nm.random.rand(3).tolist() == first
        True
        """
        self._cursor.restart(_legacy_seed(seed))

    def _part_from_parent(self) -> None:
        """Forked workers would all make the same draws. A seed asks for that, so it is kept."""
        if not self._cursor.is_repeatable:
            self.seed()

    def get_state(self, legacy: bool = True) -> tuple[Any, ...] | dict[str, Any]:
        """The position in the stream, for `set_state`: a tuple like NumPy's, or else a dict."""
        state = BitStream(self).state
        if not legacy:
            return state
        words = np.array([state["state"]["key"]], np.uint64).view(np.uint32)
        return ALGORITHM, words, state["state"]["calls"], 0, 0.0

    def set_state(self, state: Any) -> None:
        """Go back to a position that `get_state` gave. NumPy's states raise ValueError."""
        if isinstance(state, tuple | list):
            require_our_state(state[0])
            algorithm, words, calls, *_ = state
            low, high = as_integers(words)
            state = {"bit_generator": algorithm, "state": {"key": high << 32 | low, "calls": calls}}
        BitStream(self).state = state

    def random_sample(self, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats, uniform in [0, 1), in the shape `size`."""
        return self._units(size, resolve_device(device), default_float())

    random = random_sample

    def rand(self, *shape: int, device: DeviceLike = None) -> Array:
        """Floats, uniform in [0, 1), with an argument for the length of each axis."""
        return self.random_sample(shape or None, device=device)

    def randn(self, *shape: int, device: DeviceLike = None) -> Array:
        """Floats from the standard normal distribution, with an argument for each axis."""
        return self.standard_normal(shape or None, device=device)

    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats, uniform from `low` up or down to `high`, which is left out."""
        if np.isscalar(low) and np.isscalar(high) and np.greater(low, high):
            low = np.asarray(low)  # A Generator takes this order only of arrays.
        return self._generator.uniform(low, high, size, device=device)

    def randint(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = int,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Integers, uniform in [low, high), or in [0, low) if there is no `high`."""
        return self._generator.integers(low, high, size, dtype, device=device)

    def random_integers(
        self, low: Any, high: Any = None, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Integers, uniform in [low, high] or else in [1, low]. Deprecated, as it is in NumPy."""
        low, high = (1, low) if high is None else (low, high)
        message = f"random_integers is deprecated; call randint({low}, {high} + 1)"
        warn_caller(message, DeprecationWarning)
        return self._generator.integers(low, high, size, endpoint=True, device=device)

    def tomaxint(self, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Integers, uniform from 0 to the largest int64."""
        return self.randint(2**63, size=size, device=device)

    def hypergeometric(
        self, ngood: Any, nbad: Any, nsample: Any, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """The numbers of good items among `nsample`, at least 1, taken without replacement."""
        sample = counts("nsample", nsample)
        if anywhere(sample.values < 1):
            raise ValueError("nsample must be at least 1")
        return self._hypergeometric(ngood, nbad, sample, size, device, 2**62)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """A random sample of the vector `a`; or for an integer, of `arange(a)`.

        With `replace=False`, nothing is chosen twice. `p` gives each item's probability, and must
        sum to 1. Strings and objects stay on the host, and give what NumPy does.
        """
        if np.ndim(asarray(a) if is_on_device(a) else a) > 1:
            raise ValueError("a must be a vector or an integer; a Generator can choose among rows")
        device = device_of(device, a, p)
        if p is not None and computes_float64(device):
            # Running sums in float32 misjudge the chances of many items.
            p = asarray(p, FLOAT64, device=device)
        return self._generator.choice(a, size, replace, p, device=device)

    def permutation(self, x: Any, *, device: DeviceLike = None) -> Array:
        """A copy of `x` shuffled along its first axis; or for an integer, `arange(x)` shuffled."""
        return self._generator.permutation(x, device=device)

    def shuffle(self, x: Any) -> None:
        """Shuffle an Array, an ndarray or a list in place, along its first axis."""
        self._generator.shuffle(x)


def _as_function(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    """A bound method could not be given a public name, by which to pickle it."""

    @functools.wraps(method)
    def function(*args: Any, **kwargs: Any) -> Any:
        return method(*args, **kwargs)

    function.__module__, function.__name__, function.__qualname__ = __name__, name, name
    return function


def public_methods(owner: object, module: str, names: str) -> None:
    """Exports an object's methods as functions. cmake/write_stubs.py reads the calls of this."""
    for name in names.split():
        host = "Factoring the covariance, in LAPACK" if name == "multivariate_normal" else None
        public(module=module, host=host)(_as_function(name, getattr(owner, name)))


SHARED = RandomState()
os.register_at_fork(after_in_child=SHARED._part_from_parent)  # noqa: SLF001
public_methods(
    SHARED,
    "numetal.random",
    """
    beta binomial bytes chisquare choice dirichlet exponential f gamma geometric get_state gumbel
    hypergeometric laplace logistic lognormal logseries multinomial multivariate_normal
    negative_binomial noncentral_chisquare noncentral_f normal pareto permutation poisson power rand
    randint randn random random_integers random_sample rayleigh seed set_state shuffle
    standard_cauchy standard_exponential standard_gamma standard_normal standard_t triangular
    uniform vonmises wald weibull zipf
    """,
)


@public(module="numetal.random", aliases=("sample",))
def ranf(size: Any = None, *, device: DeviceLike = None) -> Array:
    """Another name for `random_sample`."""
    return SHARED.random_sample(size, device=device)
