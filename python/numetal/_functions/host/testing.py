"""NumPy's assertions, given host copies of Arrays.

They then check our answers with none of our own kernels, and report in NumPy's words. The rest of
`numetal.testing` is NumPy's own. `np.testing` is slow to import, so it is named only in calls.
"""

from typing import Any

import numpy as np

from numetal._functions.host.transfer import IN_NUMPY, to_host
from numetal._registry import public


def _check(assertion: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    __tracebackhide__ = True  # pytest then shows the caller's line.
    return assertion(*to_host(args), **to_host(options))


@public(module="numetal.testing", host=IN_NUMPY)
def assert_allclose(actual: Any, desired: Any, *args: Any, **options: Any) -> None:
    """Raise AssertionError unless two arrays agree within `atol + rtol * abs(desired)`.

    The default `rtol` of 1e-7 suits float64. For float32, pass about 1e-5.
    """
    __tracebackhide__ = True
    _check(np.testing.assert_allclose, (actual, desired, *args), options)


@public(module="numetal.testing", host=IN_NUMPY)
def assert_almost_equal(actual: Any, desired: Any, *args: Any, **options: Any) -> None:
    """Raise AssertionError unless two values agree to `decimal` places."""
    __tracebackhide__ = True
    _check(np.testing.assert_almost_equal, (actual, desired, *args), options)


@public(module="numetal.testing", host=IN_NUMPY)
def assert_approx_equal(actual: Any, desired: Any, *args: Any, **options: Any) -> None:
    """Raise AssertionError unless two numbers agree to `significant` digits."""
    __tracebackhide__ = True
    _check(np.testing.assert_approx_equal, (actual, desired, *args), options)


@public(module="numetal.testing", host=IN_NUMPY)
def assert_array_almost_equal(actual: Any, desired: Any, *args: Any, **options: Any) -> None:
    """Raise AssertionError unless two arrays have one shape, and agree to `decimal` places."""
    __tracebackhide__ = True
    _check(np.testing.assert_array_almost_equal, (actual, desired, *args), options)


@public(module="numetal.testing", host=IN_NUMPY)
def assert_array_almost_equal_nulp(x: Any, y: Any, *args: Any, **options: Any) -> None:
    """Raise AssertionError if elements differ by more than `nulp` times their spacing."""
    __tracebackhide__ = True
    _check(np.testing.assert_array_almost_equal_nulp, (x, y, *args), options)


@public(module="numetal.testing", host=IN_NUMPY)
def assert_array_compare(comparison: Any, x: Any, y: Any, *args: Any, **options: Any) -> None:
    """Raise AssertionError unless `comparison(x, y)` holds throughout. It is given ndarrays."""
    __tracebackhide__ = True
    _check(np.testing.assert_array_compare, (comparison, x, y, *args), options)


@public(module="numetal.testing", host=IN_NUMPY)
def assert_array_equal(actual: Any, desired: Any, *args: Any, **options: Any) -> None:
    """Raise AssertionError unless two arrays have the same shape and elements, NaNs included."""
    __tracebackhide__ = True
    _check(np.testing.assert_array_equal, (actual, desired, *args), options)


@public(module="numetal.testing", host=IN_NUMPY)
def assert_array_less(x: Any, y: Any, *args: Any, **options: Any) -> None:
    """Raise AssertionError unless each element of `x` is less than that of `y`."""
    __tracebackhide__ = True
    _check(np.testing.assert_array_less, (x, y, *args), options)


@public(module="numetal.testing", host=IN_NUMPY)
def assert_array_max_ulp(a: Any, b: Any, *args: Any, **options: Any) -> np.ndarray:
    """Raise AssertionError if elements differ by over `maxulp` units in the last place.

    It returns those distances, as an ndarray.
    """
    __tracebackhide__ = True
    return _check(np.testing.assert_array_max_ulp, (a, b, *args), options)


@public(module="numetal.testing", host=IN_NUMPY)
def assert_equal(actual: Any, desired: Any, *args: Any, **options: Any) -> None:
    """Raise AssertionError unless two values, or lists, tuples or dicts of them, are equal."""
    __tracebackhide__ = True
    _check(np.testing.assert_equal, (actual, desired, *args), options)
