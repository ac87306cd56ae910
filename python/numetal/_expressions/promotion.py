"""Applies a formula to operands, in the dtypes that NumPy's ufunc would choose."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from numetal._arrays.dtypes import (
    BOOL,
    COMPLEX64,
    FLOAT32,
    INTEGER_MATH,
    as_dtype,
    is_double,
    keeps_double,
    means_default_float,
    narrowed,
    require_numeric,
    single,
)
from numetal._expressions.formulas import COMPARISONS, formula_for, numpy_ufunc, row_of
from numetal._expressions.nodes import Call, Constant, Expression, RoundedLoad, cast, shared_device
from numetal._expressions.operands import Operand, typed
from numetal._expressions.precision import (
    computes_float64,
    float32_serves,
    takes_double,
    working_dtype,
)
from numetal._runtime.device import Device

# As in NumPy, these powers of a float are exact and quick.
_SIMPLE_POWERS: dict[complex, str] = {2: "square", 1: "positive", 0.5: "sqrt", -1: "reciprocal"}
# For an integer n, n < 2.5 is n < 3, and n <= 2.5 is n <= 2.
_ROUNDS_UP = {"less": True, "greater_equal": True, "less_equal": False, "greater": False}


def apply(
    name: str, *operands: Operand, dtype: Any = None, out: Any = None, device: Device | None = None
) -> Expression:
    """`dtype` is a `dtype=` argument. If the result is for an `out` of double precision, it keeps
    that. `device` is where it will be evaluated, should the operands not say."""
    if name in COMPARISONS:
        operands = _comparable(name, *operands)
    (*inputs, output), result = _loop_and_result(name, operands, dtype, out, device)
    values = [typed(operand, kind) for operand, kind in zip(operands, inputs, strict=True)]

    if name in ("power", "float_power") and isinstance(values[1], Constant):
        exponent = values[1].value.item()
        is_root = name == "float_power" and exponent == 0.5  # Unlike sqrt at -0.0 and -inf.
        if output.kind in "fc" and exponent in _SIMPLE_POWERS and not is_root:
            return cast(apply(_SIMPLE_POWERS[exponent], values[0]), result)
        if output == FLOAT32 and exponent == 3:  # Within two units in the last place, as pow is.
            return cast(Call("cube", "{0} * {0} * {0}", values[:1], output), result)
        if output.kind == "i" and exponent < 0:
            raise ValueError("Integers to negative integer powers are not allowed.")
    if name in COMPARISONS and inputs[0] != inputs[1]:
        return _compare_mixed(name, *values)

    code, header, working = formula_for(name, inputs[0])
    values = [cast(value, working) if value.dtype == inputs[0] else value for value in values]
    unrounded = working if output == inputs[0] else output
    return cast(Call(name, code, values, unrounded, header), result)


def same_number(left: Expression, right: Expression) -> Expression:
    """`left == right` as a sort sees it: a subnormal number differs from zero on every device."""
    require_numeric(left.dtype, right.dtype)
    is_mixed = {left.dtype.kind, right.dtype.kind} == {"i", "u"}
    if is_mixed or (dtype := working_dtype(left, right)) not in (FLOAT32, COMPLEX64):
        return apply("equal", left, right)
    return Call("equal", "is_same_number({0}, {1})", [cast(left, dtype), cast(right, dtype)], BOOL)


def _loop_and_result(
    name: str, operands: tuple[Operand, ...], spec: Any, out: Any, device: Device | None
) -> tuple[tuple[np.dtype, ...], np.dtype]:
    """The dtypes of the operands and the output to compute in, and the one to answer in."""
    kinds, dtype = [_our_kind(x) for x in operands], None if spec is None else as_dtype(spec)
    is_default = spec is not None and means_default_float(spec)
    dtype = np.dtype(spec) if is_default else dtype
    loop = _numpy_loop(name, dtype, *kinds)
    if not is_default and keeps_double(*[k for k in (*kinds, dtype) if isinstance(k, np.dtype)]):
        return loop, loop[-1]
    result = narrowed(loop[-1])
    if not _rounds_first(name, operands):
        loop = _numpy_loop(name, dtype, *map(_numpy_kind, operands))
    if not is_double(loop[0]) or is_double(result):
        return loop, result
    device = shared_device(*operands) or device
    if takes_double(out, device):
        return loop, loop[-1]
    if float32_serves(name, operands) or not computes_float64(device):
        return tuple(map(single, loop)), result
    return loop, result


def _rounds_first(name: str, operands: tuple[Operand, ...]) -> bool:
    """Whether Python's floats take a float array's precision, so that asarray([0.1]) == [0.1]."""
    arrays = [x for x in operands if isinstance(x, Expression) and not isinstance(x, RoundedLoad)]
    return name in (*COMPARISONS, "nextafter") and any(x.dtype.kind in "fc" for x in arrays)


def _our_kind(operand: Operand) -> Any:
    """A dtype, or the type of a number that has none. NumPy's doubles count as Python's."""
    if isinstance(operand, Expression):
        return operand.dtype
    return next(kind for kind in (bool, int, float, complex) if isinstance(operand, kind))


def _numpy_kind(operand: Operand) -> Any:
    if isinstance(operand, RoundedLoad):
        return operand.exact.dtype
    return getattr(operand, "dtype", type(operand))


@functools.lru_cache(maxsize=None, typed=True)
def _numpy_loop(name: str, dtype: np.dtype | None, *given: Any) -> tuple[np.dtype, ...]:
    require_numeric(*[kind for kind in given if isinstance(kind, np.dtype)])
    if name.startswith("logical_"):
        return (BOOL,) * (len(given) + 1)
    ufunc = numpy_ufunc(name)
    loop = _resolve(ufunc, given, (None,) * ufunc.nin + (dtype,) * ufunc.nout, "same_kind")
    return (*loop[: ufunc.nin], loop[ufunc.nin + row_of(name).output])


def _resolve(ufunc: np.ufunc, kinds: Any, signature: Any, casting: Any) -> tuple[np.dtype, ...]:
    if all(isinstance(kind, type) for kind in kinds):
        kinds = map(np.dtype, kinds)
    given = (*kinds, *[None] * ufunc.nout)
    return ufunc.resolve_dtypes(given, signature=signature, casting=casting)


def loop_under_rule(
    name: str, operands: Sequence[Operand], signature: Any, casting: str
) -> tuple[np.dtype, ...]:
    """The dtypes that NumPy would choose for a `signature=`. Raises TypeError if `casting` forbids
    converting the operands to them."""
    kinds = [_our_kind(operand) for operand in operands]
    require_numeric(*[kind for kind in kinds if isinstance(kind, np.dtype)])
    # No Array has a foreign byte order, and NumPy 2.4 crashes on "equiv" with a Python number.
    return _resolve(numpy_ufunc(name), kinds, signature, "no" if casting == "equiv" else casting)


def _comparable(name: str, left: Operand, right: Operand) -> tuple[Operand, Operand]:
    if isinstance(left, Expression) and isinstance(right, int | float):
        return left, _threshold(right, left.dtype, _ROUNDS_UP.get(name))
    if isinstance(right, Expression) and isinstance(left, int | float):
        mirrored = None if name not in _ROUNDS_UP else not _ROUNDS_UP[name]
        return _threshold(left, right.dtype, mirrored), right
    return left, right


def _threshold(number: float, dtype: np.dtype, rounds_up: bool | None) -> float:
    """A replacement for `number` that compares the same way with every integer of `dtype`, so that
    rounding to float32 cannot change the answer. It is an integer of that dtype, an infinity, or
    NaN for an equality that never holds."""
    if dtype.kind not in "iu":
        return number
    limits = np.iinfo(dtype)
    if number < limits.min or number > limits.max:
        return math.inf if number > 0 else -math.inf
    if math.isnan(number) or (rounds_up is None and number % 1):
        return math.nan
    return math.ceil(number) if rounds_up else math.floor(number)


def _compare_mixed(name: str, left: Expression, right: Expression) -> Expression:
    """int64 against uint64: the only loop whose operands differ in dtype."""
    order = (
        "nm::compare_mixed({0}, {1})" if left.dtype.kind == "i" else "-nm::compare_mixed({1}, {0})"
    )
    return Call(name, f"{order} {COMPARISONS[name]} 0", [left, right], BOOL, INTEGER_MATH)
