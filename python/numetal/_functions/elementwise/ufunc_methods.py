"""The work of Ufunc's methods."""

from collections.abc import Callable
from typing import Any

from numetal._algorithms.gather import add_at
from numetal._arrays.array import Array
from numetal._arrays.dtypes import promoted_dtype, require_storable
from numetal._expressions.operands import as_operands
from numetal._functions.manipulation.indexing import values_for
from numetal._functions.manipulation.keys import parse
from numetal._functions.protocols import missing
from numetal._functions.statistics import reductions, scans

_ALONG_AN_AXIS: dict[tuple[str, str], Callable[..., Array]] = {
    ("add", "reduce"): reductions.sum,
    ("add", "accumulate"): scans.cumsum,
    ("multiply", "reduce"): reductions.prod,
    ("multiply", "accumulate"): scans.cumprod,
    ("minimum", "reduce"): reductions.min,
    ("maximum", "reduce"): reductions.max,
    ("logical_and", "reduce"): reductions.all,
    ("logical_or", "reduce"): reductions.any,
}


def along_axis(name: str, method: str) -> Callable[..., Array]:
    if (name, method) not in _ALONG_AN_AXIS:
        raise missing(f"{name}.{method}")
    return _ALONG_AN_AXIS[name, method]


def at(ufunc: Any, a: Array, indices: Any, b: Any) -> None:
    if ufunc.__name__ != "add":
        raise missing(f"{ufunc.__name__}.at")
    if not isinstance(a, Array):
        raise TypeError(f"add.at writes to an Array, not to {type(a).__name__}")
    view, selection, *_ = parse(a, indices)
    (addend,) = as_operands(b, device=a.device)
    require_storable(promoted_dtype(a, addend), a.dtype)
    if selection is None:
        ufunc(view, b, out=view)
    else:
        add_at(selection, values_for(selection, b))
