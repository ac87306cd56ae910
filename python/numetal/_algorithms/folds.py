"""Chooses a fold from reduce/folds.metal: the operation that a reduction or a scan applies."""

from dataclasses import dataclass, replace

import numpy as np

from numetal._arrays.dtypes import (
    BOOL,
    FLOAT32,
    INT64,
    UINT32,
    UINT64,
    as_dtype,
    info_of,
    msl_type,
    require_numeric,
    stored_type,
)
from numetal._expressions.nodes import Expression
from numetal._runtime.device import has_int64, resolve_device

_INT16, _UINT16 = np.dtype(np.int16), np.dtype(np.uint16)
_MOST_EXACT_SQUARES = 2**34  # Squared deviations of 16-bit integers average 2**30 at most.


@dataclass(frozen=True)
class Fold:
    """An instance of the template `name<total, result, options...>`.

    Elements become `value`s, are combined as `total`s, and end as a `result`.
    """

    name: str
    value: np.dtype
    total: np.dtype
    result: np.dtype
    options: tuple[bool, ...] = ()
    # A mean or a variance divides by its count of elements, less `correction`, in this dtype.
    divisor: np.dtype = FLOAT32
    correction: float = 0
    # Whether the result is a count or a position. Every GPU can write those, even with no int64.
    gives_index: bool = False
    uses_positions: bool = False  # If so, the reduced axes keep their order.
    source: str = ""  # MSL that defines the template, unless folds.metal does.

    @property
    def state_bytes(self) -> int:
        """Enough for any fold's State: a total, and a position or two real numbers."""
        return max(self.total.itemsize + 2 * info_of(self.total).real.itemsize, 16)

    @property
    def msl(self) -> str:
        result = "Position" if self.gives_index else stored_type(self.result)
        options = (str(option).lower() for option in self.options)
        return f"{self.name}<{', '.join([msl_type(self.total), result, *options])}>"


COUNT = Fold("Count", BOOL, UINT32, INT64, gives_index=True)


def extreme(dtype: np.dtype, *, largest: bool, skips_nan: bool = False) -> Fold:
    fold = Fold("Extreme", dtype, info_of(dtype).register, dtype, (largest,))
    return skipping_nan(fold) if skips_nan and dtype.kind in "fc" else fold


def skipping_nan(fold: Fold, *options: bool) -> Fold:
    """The twin of an Extreme, a Mean or a Spread of floats."""
    return replace(fold, name=f"Nan{fold.name}", options=fold.options + options)


def extreme_position(dtype: np.dtype, *, largest: bool) -> Fold:
    total = info_of(dtype).register
    return Fold(
        "ExtremePosition", dtype, total, INT64, (largest,), gives_index=True, uses_positions=True
    )


def mean(x: Expression, total: np.dtype, result: np.dtype) -> Fold:
    """`total` is the float dtype to compute in."""
    divisor = info_of(total).real
    # Narrow integers of both signs may cancel, so they are added exactly.
    if x.dtype.kind == "i" and x.dtype.itemsize <= 2 and total.kind == "f" and _has_int64(x):
        total = INT64
    return Fold("Mean", total, total, result, divisor=divisor)


def spread(x: Expression, total: np.dtype, result: np.dtype, correction: float, root: bool) -> Fold:
    """The variance or its root. `total` is the float dtype to compute in."""
    fold = Fold("Spread", total, total, result, (root,), info_of(total).real, correction)
    is_narrow = x.dtype.kind in "biu" and x.dtype.itemsize <= 2
    if not (is_narrow and x.size <= _MOST_EXACT_SQUARES and _has_int64(x)):
        return fold
    value, source = (
        _INT16 if x.dtype.kind == "i" else _UINT16,
        '#include "reduce/exact_spread.metal"\n',
    )
    return replace(fold, name="ExactSpread", value=value, source=source)


def _has_int64(x: Expression) -> bool:
    return has_int64(resolve_device(x.device))


def arithmetic(name: str, source: np.dtype, requested: object) -> Fold:
    """The Sum or Product of elements of dtype `source`, given a `dtype=` argument."""
    if requested is None:
        dtype = {"b": INT64, "i": INT64, "u": UINT64}.get(source.kind, source)
    else:
        dtype = as_dtype(requested)
    require_numeric(source, dtype)
    if dtype == BOOL:
        return extreme(BOOL, largest=name == "Sum")
    return Fold(name, dtype, info_of(dtype).accumulator, dtype)
