"""The distributions of floats, besides the uniform and the normal."""

from typing import Any

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT64
from numetal._expressions.outputs import deliver
from numetal._functions.elementwise import ufuncs
from numetal._functions.random.parameters import (
    DrawParameter,
    anywhere,
    device_of,
    non_negative,
    positive,
    reals,
    scalar_unless_sized,
    side_by_side,
    size_and_dtype,
)
from numetal._functions.random.uniform_and_normal import UniformAndNormalDraws
from numetal._runtime.device import DeviceLike

_ONE = DrawParameter(1.0)
# Past this angle, float32 rounds away digits that the remainder of a turn needs.
_WIDEST_FLOAT32_ANGLE = 16


class ContinuousDraws(UniformAndNormalDraws):
    def standard_exponential(
        self,
        size: Any = None,
        dtype: Any = None,
        method: str = "zig",
        out: Array | None = None,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Floats from the exponential distribution with mean 1.

        `dtype` is float32 or float64. `out` receives the values, and its shape is the default
        `size`. Every `method` draws by inversion.
        """
        size, dtype = size_and_dtype(size, dtype, out)
        draws = self._draw("exponential", size, device_of(device, out), _ONE, dtype=dtype)
        return draws if out is None else deliver(draws, out)

    def standard_gamma(
        self,
        shape: Any,
        size: Any = None,
        dtype: Any = None,
        out: Array | None = None,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """Floats from the gamma distribution with this `shape` and scale 1.

        `dtype` is float32 or float64. `out` receives the values, and its shape is the default
        `size`.
        """
        device, parameter = device_of(device, shape, out), non_negative("shape", shape)
        size, dtype = size_and_dtype(
            size, FLOAT64 if dtype is None and parameter.has_double else dtype, out
        )
        draws = self._draw("gamma", size, device, parameter, _ONE, dtype=dtype)
        return draws if out is None else deliver(draws, out)

    def exponential(
        self, scale: Any = 1.0, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats from the exponential distribution with mean `scale`."""
        return self._draw("exponential", size, device, non_negative("scale", scale))

    def gamma(
        self, shape: Any, scale: Any = 1.0, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats from the gamma distribution, whose mean is `shape * scale`.

        With a small `shape`, many draws are below the least float, and so are 0.
        """
        parameters = non_negative("shape", shape), non_negative("scale", scale)
        return self._draw("gamma", size, device, *parameters)

    def beta(self, a: Any, b: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats in [0, 1] from the beta distribution, whose mean is `a / (a + b)`."""
        return self._draw("beta", size, device, positive("a", a), positive("b", b))

    def chisquare(self, df: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats from the chi-square distribution with `df` degrees of freedom."""
        return self._draw("chisquare", size, device, positive("df", df))

    def noncentral_chisquare(
        self, df: Any, nonc: Any, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats from the noncentral chi-square distribution, whose mean is `df + nonc`."""
        parameters = positive("df", df), non_negative("nonc", nonc)
        return self._draw("noncentral_chisquare", size, device, *parameters)

    def f(self, dfnum: Any, dfden: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats from Fisher's F distribution, the ratio of two sample variances."""
        parameters = positive("dfnum", dfnum), positive("dfden", dfden)
        return self._draw("f", size, device, *parameters)

    def noncentral_f(
        self, dfnum: Any, dfden: Any, nonc: Any, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats from the F distribution whose numerator has the noncentrality `nonc`."""
        parameters = positive("dfnum", dfnum), positive("dfden", dfden), non_negative("nonc", nonc)
        return self._draw("noncentral_f", size, device, *parameters)

    def standard_t(self, df: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats from Student's t distribution with `df` degrees of freedom."""
        return self._draw("standard_t", size, device, positive("df", df))

    def standard_cauchy(self, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats from the Cauchy distribution with median 0 and quartiles -1 and 1."""
        return self._draw("standard_cauchy", size, device)

    def lognormal(
        self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats whose logarithms are normal, with this `mean` and the deviation `sigma`."""
        non_negative("sigma", sigma)
        return scalar_unless_sized(ufuncs.exp(self.normal(mean, sigma, size, device=device)), size)

    def laplace(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats from the Laplace distribution, an exponential on each side of `loc`."""
        parameters = reals("loc", loc), non_negative("scale", scale)
        return self._draw("laplace", size, device, *parameters)

    def logistic(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats from the logistic distribution with mean `loc`."""
        parameters = reals("loc", loc), non_negative("scale", scale)
        return self._draw("logistic", size, device, *parameters)

    def gumbel(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats from Gumbel's distribution of maxima, with mode `loc`."""
        parameters = reals("loc", loc), non_negative("scale", scale)
        return self._draw("gumbel", size, device, *parameters)

    def rayleigh(self, scale: Any = 1.0, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats from the Rayleigh distribution with mode `scale`."""
        return self._draw("rayleigh", size, device, non_negative("scale", scale))

    def pareto(self, a: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats from the Lomax distribution: Pareto's with exponent `a`, moved to start at 0."""
        return self._draw("pareto", size, device, positive("a", a))

    def power(self, a: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats in [0, 1] whose density is in proportion to `x ** (a - 1)`."""
        return self._draw("power", size, device, positive("a", a))

    def weibull(self, a: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats from the Weibull distribution with shape `a` and scale 1."""
        return self._draw("weibull", size, device, non_negative("a", a))

    def wald(self, mean: Any, scale: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Floats from the inverse Gaussian distribution, whose variance is `mean**3 / scale`."""
        parameters = positive("mean", mean), positive("scale", scale)
        return self._draw("wald", size, device, *parameters)

    def vonmises(
        self, mu: Any, kappa: Any, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Angles in [-pi, pi] from von Mises' distribution, with concentration `kappa` at `mu`."""
        mode, concentration = reals("mu", mu), non_negative("kappa", kappa)
        is_far = not isinstance(mode.values, Array) and anywhere(
            abs(mode.values) > _WIDEST_FLOAT32_ANGLE
        )
        return self._draw("vonmises", size, device, mode, concentration, needs_double=is_far)

    def triangular(
        self, left: Any, mode: Any, right: Any, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """Floats whose density rises in a line from `left` to `mode`, and falls to `right`."""
        parameters = reals("left", left), reals("mode", mode), reals("right", right)
        start, peak, end = side_by_side(*parameters)
        if anywhere((start > peak) | (peak > end) | (start == end)):
            raise ValueError("triangular needs left <= mode <= right, and left < right")
        return self._draw("triangular", size, device, *parameters)
