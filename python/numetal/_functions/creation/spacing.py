"""A number of values between two limits, evenly spaced on a linear or a logarithmic scale."""

import math
from typing import Any, Literal, overload

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import (
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    as_dtype,
    is_double,
    keeps_double,
    narrowed,
    promoted_dtype,
    single,
)
from numetal._arrays.strides import as_integer, as_shape, common_shape
from numetal._expressions.conversion import has_double, leaves, to_array
from numetal._expressions.evaluation import evaluate
from numetal._expressions.lines import line, rounded_constant
from numetal._expressions.nodes import (
    Expression,
    Load,
    cast,
    complex_of,
    index_along,
    select,
    shared_device,
)
from numetal._expressions.operands import as_operands
from numetal._expressions.precision import computes_float64
from numetal._expressions.promotion import apply
from numetal._functions.axes import as_axes
from numetal._functions.creation.ranges import array_dtypes, python_scalar
from numetal._functions.dtypes import iscomplexobj
from numetal._functions.manipulation.shapes import broadcast_to, expand_dims
from numetal._registry import public
from numetal._runtime.device import DeviceLike, resolve_device
from numetal._runtime.host_data import refuse_masked


def _are_scalars(*limits: Any) -> bool:
    return not any(isinstance(x, list | tuple | range) or getattr(x, "ndim", 0) for x in limits)


def _sample_count(num: Any) -> int:
    if (count := as_integer(num)) < 0:
        raise ValueError(f"the number of samples, {count}, must not be negative")
    return count


class _SpacingLimits:
    """Limits that may be arrays. They are on one device, with all the digits that it can keep."""

    def __init__(self, given: list[Any], num: Any, axis: int, device: DeviceLike) -> None:
        self.device = resolve_device(shared_device(*leaves(given)) if device is None else device)
        given = [float(x) if type(x) is int else x for x in given]  # It may exceed 64 bits.
        self._is_exact, self._given = computes_float64(self.device), given
        self._arrays = [to_array(x, device=self.device, unrounded=self._is_exact) for x in given]
        self.shape = common_shape(*[x.shape for x in self._arrays])
        (self.axis,), self._count = as_axes(axis, len(self.shape) + 1), _sample_count(num)
        extents = [self._count if n == self.axis else 1 for n in range(len(self.shape) + 1)]
        self.index = index_along(as_shape(extents), self.axis)

    def numpy_dtype(self) -> np.dtype:
        """The inexact dtype to which NumPy promotes them."""
        pairs = zip(self._given, self._arrays, strict=True)
        return np.result_type(1.0, *[x if _is_weak(x) else array.dtype for x, array in pairs])

    def answer(self, dtype: np.dtype) -> np.dtype:
        """Our result's dtype, where NumPy's is `dtype`."""
        return dtype if any(map(has_double, self._given)) else narrowed(dtype)

    def include_zero(self) -> bool:
        """It waits for the device only to check a limit that came from there."""
        pairs = zip(self._given, self._arrays, strict=True)
        return not all(
            (array if shared_device(*leaves(x)) else np.asarray(x)).all() for x, array in pairs
        )

    def loaded(self, dtype: np.dtype) -> list[Expression]:
        """Each limit in `dtype`, or the nearest that the device has, with the samples' axis."""
        dtype = dtype if self._is_exact else single(dtype)
        spread = [expand_dims(broadcast_to(x, self.shape), self.axis) for x in self._arrays]
        return [cast(Load(x), dtype) for x in spread]

    def between(
        self, start: Expression, stop: Expression, endpoint: bool
    ) -> tuple[Expression, Expression | None]:
        """Evenly spaced values, and their step if they have one."""
        intervals = self._count - bool(endpoint)
        places, distance = cast(self.index, start.dtype), stop - start
        if intervals <= 0:
            return select(self.index == 0, start, stop), None
        step = distance / intervals
        # A step of zero may have underflowed. As in NumPy, then every line divides last.
        has_zero = Load(evaluate(step == 0).any())
        values = select(has_zero, places / intervals * distance, places * step) + start
        return self.with_ends(values, start, stop, endpoint), step

    def with_ends(
        self, values: Expression, start: Expression, stop: Expression, endpoint: bool
    ) -> Expression:
        """The limits themselves replace the values that were computed for them."""
        if endpoint:
            values = select(self.index == self._count - 1, stop, values)
        return select(self.index == 0, start, values)


def _is_weak(limit: Any) -> bool:
    """Whether it takes the precision of the other limits, as a Python number does."""
    if type(limit) in (int, float, complex):
        return True
    return isinstance(limit, float | complex) and not keeps_double()


def _rounded_down(values: Expression, dtype: np.dtype, device: DeviceLike) -> Array:
    return evaluate(cast(apply("floor", values) if dtype.kind in "iu" else values, dtype), device)


def _spaced_dtype(start: Any, stop: Any) -> np.dtype:
    if keeps_double():
        return promoted_dtype(start, stop, 1.0)
    is_complex = any(iscomplexobj(limit) for limit in (start, stop))
    return narrowed(COMPLEX128 if is_complex else FLOAT64, *array_dtypes(start, stop))


def _spaced(
    start: Any, stop: Any, num: int, endpoint: bool, real: np.dtype
) -> tuple[Expression, Any]:
    """The values, whose parts have the dtype `real`, and their step."""
    start, stop, num = python_scalar(start), python_scalar(stop), _sample_count(num)
    intervals = num - 1 if endpoint else num
    step = (stop - start) / max(intervals, 1)
    index = index_along(as_shape(num), 0)
    values = line(index, start.real, step.real, real)
    if isinstance(step, complex):
        values = complex_of(
            values, line(index, start.imag, step.imag, real), np.result_type(real, 1j)
        )
    elif real == FLOAT64 and not step:  # It may have underflowed.
        values = cast(index, real) / max(intervals, 1) * float(stop - start) + float(start)
    values = select(index == intervals, rounded_constant(stop, values.dtype), values)
    values = select(index == 0, rounded_constant(start, values.dtype), values)
    return values, step if intervals > 0 else math.nan


@overload
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Array: ...
@overload
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: Any = None,
    axis: int = 0,
    device: DeviceLike = None,
) -> tuple[Array, Any]: ...
@overload
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Array | tuple[Array, Any]: ...
@public
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`.

    `endpoint=False` leaves `stop` out. `retstep=True` returns the values and their spacing, which
    for scalar limits is a Python number. The default dtype is the default float, or its complex
    form; an integer `dtype` rounds down. Limits that are arrays are broadcast together and
    promoted, and the samples lie along a new `axis`. A limit that is a 0-d Array, beside a
    scalar, is read, which waits for the device; like a number, it does not choose the result's
    device.

    >>> nm.linspace(0, 1, 5).tolist()
    [0.0, 0.25, 0.5, 0.75, 1.0]
    >>> values, step = nm.linspace(0, 1, 4, endpoint=False, retstep=True)
    >>> values.tolist(), step
    ([0.0, 0.25, 0.5, 0.75], 0.25)
    """
    if not _are_scalars(start, stop):
        limits = _SpacingLimits([start, stop], num, axis, device)
        working = limits.numpy_dtype()
        first, last = limits.loaded(working)
        values, steps = limits.between(first, last, endpoint)
        answer = limits.answer(working)
        result = _rounded_down(values, answer if dtype is None else as_dtype(dtype), device)
        if not retstep:
            return result
        return result, math.nan if steps is None else evaluate(cast(steps, answer)).squeeze(
            limits.axis
        )
    as_axes(axis, 1)
    dtype = _spaced_dtype(start, stop) if dtype is None else as_dtype(dtype)
    # The floor of a float32 could be far from that of the true value.
    needs_double = dtype.kind in "iu" and computes_float64(resolve_device(device))
    real = FLOAT64 if is_double(dtype) or needs_double else FLOAT32
    values, step = _spaced(start, stop, num, endpoint, real)
    result = _rounded_down(values, dtype, device)
    return (result, step) if retstep else result


@public
def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Array:
    """`num` powers of `base`, with evenly spaced exponents from `start` to `stop`.

    The exponents are `linspace(start, stop, num, endpoint, axis=axis)`, and `base` is broadcast
    with the limits. For scalars, the default dtype is the default float.
    """
    refuse_masked(base)
    if not _are_scalars(start, stop, base):
        limits = _SpacingLimits([start, stop, base], num, axis, device)
        promoted = limits.numpy_dtype()
        if not _are_scalars(base) and (_is_weak(start) or _is_weak(stop)):
            promoted = np.result_type(promoted, FLOAT64)  # Then NumPy makes arrays of all three.
        answer = limits.answer(promoted) if dtype is None else as_dtype(dtype)
        first, last, bases = limits.loaded(np.result_type(promoted, FLOAT64))
        return evaluate(cast(bases ** limits.between(first, last, endpoint)[0], answer))
    as_axes(axis, 1)
    device = base.device if isinstance(base, Array) else resolve_device(device)
    # A power magnifies the error in its exponent.
    real = FLOAT64 if computes_float64(device) else FLOAT32
    powers, _ = _spaced(start, stop, num, endpoint, real)
    (base,) = as_operands(base, device=device)
    dtype = promoted_dtype(base, _spaced_dtype(start, stop)) if dtype is None else as_dtype(dtype)
    if (
        real == FLOAT32
        and isinstance(base, int | float)
        and 0 < abs(base) < math.inf
        and abs(math.log2(abs(base))) > 126
    ):
        # The base is outside float32's normal exponents, but its powers may be inside them.
        values = (1.0 if base > 0 else -1.0) ** powers * 2.0 ** (powers * math.log2(abs(base)))
    else:
        values = base**powers
    return evaluate(cast(values, dtype), device)


@public
def geomspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Array:
    """`num` values from `start` to `stop`, each a constant multiple of the one before.

    The limits may be negative, complex or arrays, as for `linspace`, but not zero; checking an
    Array for that waits for the device. The default dtype is the default float, or its complex
    form.
    """
    limits = _SpacingLimits([start, stop], num, axis, device)
    if limits.include_zero():
        raise ValueError("a geometric sequence cannot include zero")
    asked = None if dtype is None else as_dtype(dtype)
    working = np.result_type(limits.numpy_dtype(), FLOAT64, asked)
    first, last = limits.loaded(working)
    # Turned to start on the positive real axis, the sequence does not cross the logarithm's cut.
    direction = apply("sign", first)
    exponents, _ = limits.between(
        apply("log10", first / direction), apply("log10", last / direction), endpoint
    )
    values = limits.with_ends(10.0**exponents * direction, first, last, endpoint)
    return evaluate(cast(values, limits.answer(working) if asked is None else asked))
