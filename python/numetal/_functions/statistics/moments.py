"""Means and variances: their dtypes, and the passes that each combination of options needs."""

import math
from typing import Any, NamedTuple

import numpy as np

from numetal._algorithms import folds
from numetal._algorithms.reduce import reduce
from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    FLOAT32,
    FLOAT64,
    as_dtype,
    inexact,
    info_of,
    promoted_dtype,
    require_numeric,
)
from numetal._arrays.strides import Shape, common_shape
from numetal._expressions.evaluation import evaluate
from numetal._expressions.nodes import Expression, Load, cast, complex_part
from numetal._expressions.operands import as_operands, typed
from numetal._expressions.precision import computes_float64, working_float
from numetal._expressions.promotion import apply
from numetal._functions.statistics.masks import masked
from numetal._functions.statistics.widening import widened
from numetal._runtime.host_data import refuse_masked


class Sample(NamedTuple):
    """The elements along `axes` that the mask selects, or all of them if there is none."""

    values: Expression
    mask: Expression | None
    axes: Shape

    def total(self, dtype: np.dtype, keepdims: bool) -> Expression:
        fold = folds.arithmetic("Sum", self.values.dtype, dtype)
        return Load(reduce(masked(self.values, self.mask, 0), fold, self.axes, keepdims))

    def size(self, dtype: np.dtype, keepdims: bool) -> Expression:
        if self.mask is None:
            return typed(math.prod(self.values.shape[axis] for axis in self.axes), dtype)
        return cast(Load(reduce(self.mask, folds.COUNT, self.axes, keepdims)), dtype)


def mean_dtype(x: Expression, requested: Any, out: Any) -> np.dtype:
    require_numeric(x.dtype)
    return widened(inexact(x.dtype), out, x.device) if requested is None else as_dtype(requested)


def variance_dtypes(x: Expression, requested: Any, out: Any) -> tuple[np.dtype, np.dtype]:
    """The one to compute in, and the result's."""
    result = mean_dtype(x, requested, out)
    if result.kind not in "fc":
        return working_float(x), result
    real = info_of(result).real
    return np.result_type(working_float(x), real), real if requested is None else result


def as_correction(ddof: float, correction: float | None) -> float:
    refuse_masked(ddof, correction)
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously; drop one")
    return float(ddof if correction is None else correction)


def _quotient(sample: Sample, dtype: np.dtype, correction: float, keepdims: bool) -> Expression:
    """The total in `dtype`, over the count less `correction`. It is a float even for integers."""
    total = sample.total(dtype, keepdims)
    if dtype.kind not in "fc":
        total = cast(total, FLOAT64 if computes_float64(total.device) else FLOAT32)
    count = sample.size(info_of(total.dtype).real, keepdims)
    return total / (apply("maximum", count - correction, 0) if correction else count)


def mean_of(sample: Sample, requested: Any, out: Any, keepdims: bool) -> Array:
    x = sample.values
    result = mean_dtype(x, requested, out)
    total = info_of(result).register if result.kind in "fc" else result
    if requested is None:
        total = np.result_type(total, working_float(x))
    if sample.mask is None and total.kind in "fc":
        return reduce(x, folds.mean(x, total, result), sample.axes, keepdims)
    return evaluate(cast(_quotient(sample, total, 0, keepdims), result))


def _squared_size(x: Expression) -> Expression:
    if x.dtype.kind != "c":
        return x * x
    return _squared_size(complex_part(x, "re")) + _squared_size(complex_part(x, "im"))


def variance_of(
    sample: Sample,
    centre: Any,
    requested: Any,
    out: Any,
    correction: float,
    keepdims: bool,
    *,
    root: bool,
) -> Array:
    """About `centre`, or about the mean if that is None. If `root`, the standard deviation."""
    x = sample.values
    total, result = variance_dtypes(x, requested, out)
    truncates = result.kind not in "fc"
    if sample.mask is None and centre is None and not truncates:
        return reduce(x, folds.spread(x, total, result, correction, root), sample.axes, keepdims)
    if centre is None:
        centre = Load(mean_of(sample, result if truncates else total, None, keepdims=True))
    else:
        _, centre = as_operands(x, centre)
        if common_shape(x.shape, getattr(centre, "shape", ())) != x.shape:
            raise ValueError(f"mean must broadcast to shape {x.shape}; find it with keepdims=True")
        total = np.result_type(total, promoted_dtype(x, centre))
        if requested is None:
            result = info_of(promoted_dtype(result, centre)).real
    squares = sample._replace(values=_squared_size(cast(x, total) - typed(centre, total)))
    variance = _quotient(
        squares, result if truncates else info_of(total).real, correction, keepdims
    )
    return evaluate(cast(apply("sqrt", variance) if root else variance, result))
