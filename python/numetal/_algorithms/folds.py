"""Chooses a fold from reduce/folds.metal: the operation that a reduction or a scan applies."""

from dataclasses import dataclass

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
    divisor: float | None = None  # What the `finish` of a mean or a variance divides by.
    # Whether the result is a count or a position. Every GPU can write those, even with no int64.
    gives_index: bool = False
    uses_positions: bool = False  # If so, the reduced axes keep their order.
    source: str = ""  # MSL that defines the template, unless folds.metal does.

    @property
    def divisor_dtype(self) -> np.dtype:
        return FLOAT32 if self.divisor is None else info_of(self.total).real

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


def extreme(dtype: np.dtype, *, largest: bool) -> Fold:
    return Fold("Extreme", dtype, info_of(dtype).register, dtype, (largest,))


def extreme_position(dtype: np.dtype, *, largest: bool) -> Fold:
    total = info_of(dtype).register
    return Fold(
        "ExtremePosition", dtype, total, INT64, (largest,), gives_index=True, uses_positions=True
    )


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
