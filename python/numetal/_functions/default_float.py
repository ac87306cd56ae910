"""The choice between float32 and float64 as the default."""

import os
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from numetal import _core
from numetal._arrays.dtypes import FLOAT32, FLOAT64, default_float
from numetal._registry import public

_VARIABLE = "NUMETAL_DEFAULT_FLOAT"


class _Restorer:
    """Puts an earlier default back at the end of a `with` block."""

    def __init__(self, earlier: np.dtype) -> None:
        self._earlier = earlier

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        set_default_float(self._earlier)


@public
def set_default_float(dtype: Any, /) -> AbstractContextManager[None]:
    """Choose float32 or float64 for Python's floats, and for floats that are made from integers.

    It starts as float32, unless NUMETAL_DEFAULT_FLOAT names the other. With float64, every dtype
    is the one that NumPy would choose. The setting holds for all threads, from this call on. In a
    `with` statement, the earlier one comes back at the end of the block.

    >>> with nm.set_default_float(nm.float64):
    ...     print((nm.arange(3) / 2).dtype)
    float64
    """
    try:
        # NumPy would take None for float64, and `float` means whichever is the default.
        chosen = None if dtype is None or dtype is float else np.dtype(dtype)
    except TypeError:
        chosen = None
    if chosen is None or chosen not in (FLOAT32, FLOAT64):
        raise ValueError(f"the default float is nm.float32 or nm.float64, not {dtype!r}")
    earlier = default_float()
    _core.set_default_is_double(chosen == FLOAT64)
    return _Restorer(earlier)


@public
def get_default_float() -> np.dtype:
    """The dtype that `set_default_float` chose: float32 or float64."""
    return default_float()


if _chosen := os.environ.get(_VARIABLE):
    if _chosen not in (FLOAT32.name, FLOAT64.name):
        raise ValueError(f"{_VARIABLE} is {_chosen!r}; set it to float32 or float64, or unset it")
    set_default_float(_chosen)
