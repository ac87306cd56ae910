"""The distributions of vectors, whose axis follows those of `size`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT32, FLOAT64, INT64
from numetal._arrays.strides import as_integer, broadcast
from numetal._errors import ArgumentError
from numetal._functions.creation.arrays import asarray
from numetal._functions.elementwise import ufuncs
from numetal._functions.linalg.products import matmul
from numetal._functions.manipulation.joining import concat, stack
from numetal._functions.manipulation.shapes import reshape
from numetal._functions.random.discrete import DiscreteDraws, is_large
from numetal._functions.random.parameters import (
    DrawParameter,
    anywhere,
    counts,
    device_of,
    drawn_shape,
    dtype_for,
    is_on_device,
    probabilities,
    reals,
    shape_of,
)
from numetal._functions.random.uniform_and_normal import UniformAndNormalDraws
from numetal._functions.statistics import reductions
from numetal._runtime import memory
from numetal._runtime.caller import warn_caller
from numetal._runtime.device import Device, DeviceLike
from numetal._runtime.grids import power_of_two_above
from numetal._runtime.host_data import plain_array

# How far probabilities may sum past 1: NumPy's allowance, and a few roundings of float32.
_EXCESS_TOLERANCE = {FLOAT64: 1e-12, FLOAT32: 1e-6}
_LEAST_DIVISOR = 1e-30  # float32 holds it, and it makes any gap between logarithms a huge one.


def _on_host(value: Any) -> Any:
    return memory.snapshot(asarray(value)) if is_on_device(value) else plain_array(value)


def _joined(parts: list[Any]) -> Any:
    return (concat if isinstance(parts[0], Array) else np.concatenate)(parts, axis=-1)


def _shared_out(
    total: Array, weights: Any, first_share: Callable[[Array, Any, Any], Array]
) -> Array:
    """Divides each total among the categories along the last axis of `weights`.

    It is split between two halves of them, and so on down, so the launches grow only with the
    logarithm of their number. `first_share(totals, first, second)` draws one level's splits.
    """
    *lead, count = weights.shape
    padding = np.zeros((*lead, power_of_two_above(count) - count), weights.dtype)
    levels = [_joined([weights, padding])]
    while levels[-1].shape[-1] > 1:
        levels.append(levels[-1][..., ::2] + levels[-1][..., 1::2])
    shares = total[..., None]
    for level in reversed(levels[:-1]):
        first = first_share(shares, level[..., ::2], level[..., 1::2])
        shares = reshape(stack([first, shares - first], -1), (*total.shape, level.shape[-1]))
    return shares[..., :count].copy()


def _with_last_as_remainder(p: Any) -> Any:
    """As in NumPy, the last probability is whatever the others leave."""
    others, last, tolerance = p[..., :-1], p[..., -1:], _EXCESS_TOLERANCE[p.dtype]
    remainder = 1 - others.sum(axis=-1, keepdims=True)
    if anywhere(remainder < -tolerance):
        raise ValueError("the sum of pvals[..., :-1] is above 1; pass pvals / pvals.sum()")
    # Where it is right but for rounding it is kept, so that a zero is never drawn.
    is_right = abs(remainder - last) <= tolerance
    return _joined([others, np.where(is_right, last, np.maximum(remainder, 0))])


def _covariance_factor(cov: np.ndarray, method: str, check_valid: str, tol: float) -> np.ndarray:
    """A matrix whose product with its own transpose is `cov`."""
    # A singular matrix that was computed in float32 may have slightly negative eigenvalues.
    rounding = (
        np.finfo(FLOAT32).eps * len(cov) * abs(cov).max(initial=0) if cov.dtype == FLOAT32 else 0
    )
    cov = cov.astype(FLOAT64)
    if method == "cholesky":
        return np.linalg.cholesky(cov)
    if method == "svd":
        _, variances, rows = np.linalg.svd(cov)
        axes = rows.T
        is_valid = np.allclose((axes * variances) @ rows, cov, rtol=tol, atol=tol + rounding)
    else:
        variances, axes = np.linalg.eigh(cov)
        is_valid = not (variances < -(tol + rounding)).any()
    if not is_valid and check_valid != "ignore":
        message = "the covariance is not symmetric positive-semidefinite"
        if check_valid == "raise":
            raise ValueError(message)
        warn_caller(message)
    return axes * np.sqrt(abs(variances))


class MultivariateDraws(DiscreteDraws, UniformAndNormalDraws):
    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
        device: DeviceLike = None,
    ) -> Array:
        """Vectors from the normal distribution with this mean and covariance matrix.

        The host factors `cov` in float64, by the `method` "svd", "eigh" or "cholesky". If it is
        not positive-semidefinite to within `tol`, `check_valid` says whether to "warn", "raise" or
        "ignore" that.
        """
        if method not in ("svd", "eigh", "cholesky"):
            raise ValueError(f"method is 'svd', 'eigh' or 'cholesky', not {method!r}")
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError(f"check_valid is 'warn', 'raise' or 'ignore', not {check_valid!r}")
        device, dtype = device_of(device, mean, cov), dtype_for(mean, cov)
        centre, matrix = reals("mean", mean), _on_host(cov)
        if matrix.dtype.kind == "c":
            raise TypeError("cov must not be complex")
        if len(centre.shape) != 1 or matrix.shape != centre.shape * 2:
            raise ValueError(
                "mean must be a vector and cov a square matrix of its length, but their shapes are "
                f"{centre.shape} and {matrix.shape}"
            )
        factor = asarray(
            _covariance_factor(matrix, method, check_valid, tol).T, dtype, device=device
        )
        normals = self._standard_normal((*shape_of(size), len(matrix)), device, dtype)
        return matmul(normals, factor) + asarray(centre.values, dtype, device=device)

    def dirichlet(self, alpha: Any, size: Any = None, *, device: DeviceLike = None) -> Array:
        """Vectors that sum to 1, from the Dirichlet distribution with concentrations `alpha`."""
        shapes = reals("alpha", alpha)
        if len(shapes.shape) != 1:
            raise ArgumentError(f"alpha must be a vector, but has shape {shapes.shape}")
        if anywhere(shapes.values < 0):
            raise ValueError("alpha must not be negative")
        shapes = shapes._replace(values=abs(shapes.values))  # The kernel divides by a -0.0.
        shape = (*shape_of(size), *shapes.shape)
        greatest = float(shapes.values.max()) if shape[-1] else 0.0
        if 0 < greatest < 1:
            # All of a vector's gamma draws might underflow, so compare their logarithms.
            logs = self._draw("scaled_log_gamma", shape, device, shapes, DrawParameter(greatest))
            gaps = logs - reductions.max(logs, axis=-1, keepdims=True)
            weights = ufuncs.exp(gaps / max(greatest, _LEAST_DIVISOR))
        else:
            scale = DrawParameter(1 / (greatest or 1))  # So that the sum cannot overflow.
            weights = self._draw("gamma", shape, device, shapes, scale)
        return weights / reductions.sum(weights, axis=-1, keepdims=True) if greatest else weights

    def multinomial(
        self, n: Any, pvals: Any, size: Any = None, *, device: DeviceLike = None
    ) -> Array:
        """How many of `n` trials fall in each category, whose probabilities are `pvals`.

        The categories are along the last axis, and the last one takes the probability that the
        others leave. `n` and the other axes of `pvals` broadcast to `size`.
        """
        device = device_of(device, n, pvals)
        trials, chances = counts("n", n), probabilities("pvals", pvals)
        if chances.shape[-1:] in ((), (0,)):
            raise ValueError(
                f"pvals needs a last axis of categories, but has shape {chances.shape}"
            )
        weights = _with_last_as_remainder(chances.values)
        shape, large = drawn_shape(size, trials.shape, chances.shape[:-1]), is_large(trials.values)

        def first_share(totals: Array, first: Any, second: Any) -> Array:
            halves = DrawParameter(first), DrawParameter(second)
            return self._counts(
                "binomial", None, device, large, DrawParameter(totals, is_count=True), *halves
            )

        return _shared_out(
            broadcast(asarray(trials.values, device=device), shape), weights, first_share
        )

    def _colors_in_sample(
        self, colors: Any, nsample: int, size: Any, method: Any, device: Device
    ) -> Array:
        colors = _on_host(colors)
        # NumPy checks the arguments, and draws nothing.
        np.random.default_rng(0).multivariate_hypergeometric(colors, nsample, 0, method)
        colors, shape = colors.astype(INT64), shape_of(size)
        large = is_large(colors.sum())

        def first_share(totals: Array, first: Any, second: Any) -> Array:
            parameters = (DrawParameter(each, is_count=True) for each in (first, second, totals))
            return self._counts("hypergeometric", None, device, large, *parameters)

        total = broadcast(asarray(as_integer(nsample), device=device), shape)
        return _shared_out(total, colors, first_share)
