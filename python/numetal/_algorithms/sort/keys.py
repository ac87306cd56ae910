"""The keys by which kernels put elements in NumPy's order. See order.metal."""

from typing import Any

import numpy as np

from numetal._arrays.dtypes import info_of


def order_settings(dtype: np.dtype) -> dict[str, Any]:
    """What order.metal needs to know of a dtype."""
    word = np.dtype(f"u{min(dtype.itemsize, 4)}")
    return {"KIND": info_of(dtype).sort_key, "Word": word, "WORDS": dtype.itemsize // word.itemsize}
