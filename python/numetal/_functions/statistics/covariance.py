"""Covariances and correlation coefficients."""

from typing import Any

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT32,
    FLOAT64,
    as_dtype,
    info_of,
    is_double,
    narrowed,
    require_numeric,
)
from numetal._core import planned
from numetal._expressions.conversion import has_double
from numetal._expressions.copies import converted
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import cast, complex_of, complex_part
from numetal._expressions.operands import as_arrays, lazy
from numetal._expressions.precision import computes_float64, working_float
from numetal._functions.elementwise import ufuncs
from numetal._functions.manipulation.joining import concat
from numetal._functions.statistics import reductions
from numetal._functions.statistics.summaries import average
from numetal._registry import public
from numetal._runtime import memory


def _variables(data: Array, name: str, rowvar: bool) -> Array:
    """A view with a row for each variable."""
    if data.ndim > 2:
        raise ValueError(f"{name} has {data.ndim} axes; reshape it to a vector or a matrix")
    if data.ndim < 2:
        return data.reshape(1, data.size)
    # As in NumPy, a `y` of one row is one variable either way.
    return data if rowvar or (name == "y" and len(data) == 1) else data.T


def _checked_weights(name: str, weights: Array, observations: int) -> Array:
    if weights.dtype.kind == "c":
        raise TypeError(f"{name} must be real numbers, not {weights.dtype}")
    if name == "fweights" and weights.dtype.kind == "f" and (weights != weights.round()).any():
        raise TypeError("fweights must be integers; pass other weights as aweights")
    if weights.shape != (observations,):
        raise RuntimeError(
            f"{name} needs one entry for each of {observations} observations, "
            f"but has shape {weights.shape}"
        )
    if (weights < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return converted(weights, FLOAT64 if computes_float64(weights.device) else FLOAT32)


def _deviations(rows: Array, weights: Array | None, dtype: np.dtype, may_scale: bool) -> Array:
    """Each row less its mean, in `dtype`. If `may_scale`, each may have a unit of its own."""
    # Keeping the layout in memory saves a transposing pass.
    axis = int(abs(rows.strides[0]) >= abs(rows.strides[1]))
    wide = np.result_type(working_float(rows), info_of(dtype).real)
    values = converted(rows if axis else rows.T, wide)
    weights = None if weights is None else converted(weights, info_of(wide).real)
    # A single-precision mean may be out by much of a small spread. A second round removes that.
    for _ in range(1 if is_double(wide) else 2):
        values = values - average(values, axis, weights, keepdims=True)
    if may_scale and not is_double(dtype):  # Squares could leave the range of single precision.
        values = values / reductions.max(abs(lazy(values)), axis, keepdims=True, initial=0)
    return converted(values, dtype) if axis else converted(values, dtype).T


def _covariance(
    m: Any,
    y: Any,
    rowvar: bool,
    ddof: int,
    fweights: Any,
    aweights: Any,
    requested: Any,
    *,
    may_scale: bool = False,
) -> tuple[Array, np.dtype]:
    """The matrix, in at least single precision, and the dtype in which to give it."""
    given = {"m": m, "y": y, "fweights": fweights, "aweights": aweights}
    given = {name: value for name, value in given.items() if value is not None or name == "m"}
    arrays = dict(zip(given, as_arrays(*given.values(), unrounded=True), strict=True))
    require_numeric(*[each.dtype for each in arrays.values()])
    blocks = [_variables(arrays.pop(name), name, rowvar) for name in ("m", "y") if name in arrays]
    if requested is None:
        precision = [FLOAT64] if any(map(has_double, given.values())) else []
        result = narrowed(np.result_type(FLOAT64, *[each.dtype for each in blocks]), *precision)
    elif (result := as_dtype(requested)).kind not in "fc":
        raise TypeError(f"a covariance cannot be computed in {result}; pass a float dtype")
    dtype, (variables, observations) = info_of(result).register, blocks[0].shape
    if not variables:
        return memory.empty(blocks[0].device, (0, 0), dtype), result
    if blocks[-1].shape[1] != observations:
        raise ValueError(
            f"the two arrays have {observations} and {blocks[-1].shape[1]} observations; they need "
            "the same number, so check rowvar"
        )

    factors = {name: _checked_weights(name, each, observations) for name, each in arrays.items()}
    weights = ufuncs.multiply(*factors.values()) if len(factors) == 2 else None
    weights = next(iter(factors.values()), None) if weights is None else weights
    shares = None
    if weights is not None:
        if not (total := reductions.sum(weights)):
            raise ZeroDivisionError("the weights are all zero, so there is no mean; check them")
        shares = weights / total  # Unlike the weights, these fit single precision.
    parts = [_deviations(block, shares, dtype, may_scale) for block in blocks]
    rows = parts[0] if len(parts) == 1 else concat(parts)
    others = rows.conj() if dtype.kind == "c" else rows
    if shares is None:
        return (rows @ others.T) / max(observations - ddof, 0), result
    lost = reductions.sum(shares * factors["aweights"]) if "aweights" in factors else 1
    shares = converted(shares, info_of(dtype).real)
    freedom = converted(ufuncs.maximum(1 - ddof * lost / total, 0), shares.dtype)
    return (rows @ (others * shares).T) / freedom, result


@public
@planned
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Array:
    """The matrix of covariances between variables, each of which is a row of `m` or of `y`.

    With `rowvar=False` the variables are columns. One variable gives a 0-d array. The divisor is
    the number of observations less `ddof`, which is 1 by default and 0 if `bias`. `fweights` says
    how often each observation occurred, and `aweights` how much it counts; checking those waits for
    the device. The result has the default float's precision, unless an operand has double.

    >>> nm.cov(nm.asarray([[0.0, 1.0, 2.0], [4.0, 2.0, 0.0]])).tolist()
    [[1.0, -2.0], [-2.0, 4.0]]
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be an integer, not {ddof}")
    ddof = int(not bias if ddof is None else ddof)
    matrix, result = _covariance(m, y, rowvar, ddof, fweights, aweights, dtype)
    return converted(matrix, result).squeeze()


@public
@planned
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Array:
    """The matrix of Pearson's correlation coefficients between variables, from -1 to 1.

    The arguments and dtypes are those of `cov`. A constant variable gives NaN, with no warning.
    """
    matrix, result = _covariance(x, y, rowvar, 1, None, None, dtype, may_scale=True)
    if matrix.size == 1:
        return memory.as_scalar_if_0d(converted(matrix / matrix, result).squeeze())
    deviations = ufuncs.sqrt(matrix.diagonal().real)
    ratios = lazy(matrix) / deviations[:, None] / deviations
    # Rounding can take a coefficient past 1.
    if ratios.dtype.kind != "c":
        return evaluate(cast(lazy(ratios.clip(-1, 1)), result))
    real, imaginary = (lazy(complex_part(ratios, part).clip(-1, 1)) for part in ("re", "im"))
    return evaluate(complex_of(real, imaginary, result))
