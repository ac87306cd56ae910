"""Arrays as text, through NumPy. Its print options govern `print(a)` and `repr(a)` too."""

from typing import Any

import numpy as np

from numetal._functions.host.transfer import IN_NUMPY, to_host
from numetal._registry import public, public_values

public_values(set_printoptions=np.set_printoptions, get_printoptions=np.get_printoptions)
public_values(printoptions=np.printoptions)
public_values(show_config=np.show_config, show_runtime=np.show_runtime)


@public(host=IN_NUMPY)
def array2string(a: Any, *args: Any, **options: Any) -> str:
    """An array's elements as text, with NumPy's options, such as `precision` and `separator`."""
    return np.array2string(np.asanyarray(to_host(a)), *args, **options)


@public(host=IN_NUMPY)
def array_repr(
    arr: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """The `repr` of an ndarray with these elements. Unlike `repr(arr)`, it names no device."""
    return np.array_repr(np.asanyarray(to_host(arr)), max_line_width, precision, suppress_small)


@public(host=IN_NUMPY)
def array_str(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """The text that `print` shows for an array, with these print options."""
    return np.array_str(np.asanyarray(to_host(a)), max_line_width, precision, suppress_small)
