"""Fitting a polynomial by least squares."""

import warnings
from typing import Any, Literal, overload

import numpy as np
from numpy.exceptions import RankWarning

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT64, keeps_double
from numetal._functions.creation.matrices import vander
from numetal._functions.elementwise import ufuncs
from numetal._functions.linalg.decompositions import lstsq
from numetal._functions.linalg.solutions import inv
from numetal._functions.polynomials.operands import promoted, rounded, unrounded
from numetal._registry import public


def _check(x: Array, y: Array, weights: Array | None = None) -> None:
    if x.ndim != 1 or x.size == 0:
        raise TypeError(f"x must be a vector with at least one element, not of shape {x.shape}")
    if y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(f"y must have a value or a row for each of {len(x)} x, not shape {y.shape}")
    if weights is not None and weights.shape != x.shape:
        raise TypeError(f"w must have the shape of x, {x.shape}, not {weights.shape}")


def _covariance(design: Array, scales: Array, residuals: Array, cov: bool | str) -> Array:
    """With a last axis for the columns of y."""
    points, terms = design.shape
    unscaled = (inv(design.T @ design) / (scales[:, None] * scales))[..., None]
    if cov == "unscaled":
        return unscaled
    if points <= terms:
        raise ValueError(
            f"scaling the covariance needs more than {terms} points, but there are {points}; "
            "lower deg, or pass cov='unscaled'"
        )
    if residuals.size == 0:
        raise ValueError("the fit is poorly conditioned, so it has no covariance; lower deg")
    return unscaled * (residuals / (points - terms))


@overload
def polyfit(
    x: Any,
    y: Any,
    deg: int,
    rcond: float | None = None,
    full: Literal[False] = False,
    w: Any = None,
    cov: Literal[False] = False,
) -> Array: ...
@overload
def polyfit(
    x: Any,
    y: Any,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Any = None,
    cov: bool | str = False,
) -> tuple[Any, ...]: ...
@public(host="The least-squares solution, in LAPACK")
def polyfit(
    x: Any,
    y: Any,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Any = None,
    cov: bool | str = False,
) -> Any:
    """The coefficients of the polynomial of degree `deg` that best fits `y`, highest power first.

    Each column of a matrix `y` gets a fit of its own. `w` multiplies each point's error. Singular
    values under `rcond` times the largest count as zero, and then there is a RankWarning.
    `full=True` gives no warning, but adds the sums of the squared errors, the rank, the singular
    values and `rcond`. Otherwise `cov=True` adds the coefficients' covariance, and "unscaled" the
    same for weights that are the reciprocals of the true deviations.

    The fit is made in float64, and solved on the host. Coefficients that are then rounded to
    float32 may not reproduce it far from x = 0, as with years. So subtract a middle value from `x`,
    or give it in float64.
    """
    if deg < 0:
        raise ValueError(f"deg must not be negative, but is {deg}")
    given = (x, y) if w is None else (x, y, w)
    arrays = unrounded(*given)
    _check(*arrays)
    points, values, *weights = (promoted([each], FLOAT64)[0] for each in arrays)
    if rcond is None:
        # Under the float32 default, float32 stands for what would be float64 in NumPy.
        precision = np.result_type(arrays[0].dtype, 0.0) if keeps_double() else points.dtype
        rcond = len(points) * np.finfo(precision).eps

    terms = int(deg) + 1
    design, columns = vander(points, terms), values[:, None] if values.ndim == 1 else values
    for weight in weights:
        design, columns = design * weight[:, None], columns * weight[:, None]
    # Powers differ hugely in size. Columns of one length make the problem far better conditioned.
    scales = ufuncs.sqrt((design * design).sum(axis=0))
    design = design / scales
    solution, residuals, rank, singular_values = lstsq(design, columns, rcond)

    def shaped_like_y(result: Array) -> Array:
        return rounded(result[..., 0] if values.ndim == 1 else result, *given)

    fit = shaped_like_y(solution / scales[:, None])
    if full:
        return fit, rounded(residuals, *given), rank, rounded(singular_values, *given), rcond
    if rank != terms:
        message = "the fit is poorly conditioned; lower deg, or subtract a middle value from x"
        warnings.warn(message, RankWarning, stacklevel=2)
    return (fit, shaped_like_y(_covariance(design, scales, residuals, cov))) if cov else fit
