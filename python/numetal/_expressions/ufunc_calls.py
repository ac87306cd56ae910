"""One call of a ufunc: its operands, and its options."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from numetal._arrays.array import Array
from numetal._arrays.dtypes import BOOL, FLOAT64, as_dtype, means_default_float, require_storable
from numetal._arrays.orders import as_order
from numetal._arrays.strides import broadcast, common_shape
from numetal._expressions.evaluation import evaluate
from numetal._expressions.exact import exact_pair
from numetal._expressions.formulas import COMPARISONS, TWO_RESULTS, numpy_ufunc
from numetal._expressions.nodes import Constant, Expression, Load, cast, select, shared_device
from numetal._expressions.operands import Operand, as_operands, as_ufunc_operands, typed
from numetal._expressions.outputs import (
    deliver,
    deliver_where,
    finish,
    is_inner,
    laid_out,
)
from numetal._expressions.promotion import apply, loop_under_rule
from numetal._runtime import memory
from numetal._runtime.device import resolve_device
from numetal._runtime.host_data import refuse_masked


class UfuncOptions(NamedTuple):
    """The keywords of a call, but for `out`."""

    where: Any = True
    casting: Any = "same_kind"
    order: Any = "K"
    dtype: Any = None
    subok: Any = True
    signature: Any = None


def options_of(function: str, keywords: dict[str, Any]) -> UfuncOptions:
    for keyword in keywords.keys() - UfuncOptions._fields:
        raise TypeError(f"{function}() got an unexpected keyword argument {keyword!r}")
    return UfuncOptions(**keywords)


def outputs_of(out: Any, count: int = 1) -> tuple[Any, ...]:
    """An array or None for each result, from any form of `out=`."""
    if out is None or out is ...:
        return (None,) * count
    if count > 1 and not isinstance(out, tuple):
        raise TypeError(f"out must be a tuple, with an array or None for each of {count} results")
    outputs = out if isinstance(out, tuple) else (out,)
    if len(outputs) != count:
        raise ValueError(f"out must have one entry for each result: {count}, not {len(outputs)}")
    for each in outputs:
        if each is not None and not isinstance(each, Array | np.ndarray):
            raise TypeError(f"out must be an Array or an ndarray, not {type(each).__name__}")
    return outputs


def call_ufunc(name: str, arguments: tuple[Any, ...], out: Any, options: UfuncOptions) -> Any:
    formulas = TWO_RESULTS.get(name, (name,))
    outputs = outputs_of(out, len(formulas))
    operands, tie_breaker = arguments, None
    if name in COMPARISONS and options.signature is None and _has_numbers_to_split(arguments):
        pair = exact_pair(*arguments)
        operands, tie_breaker = (pair.left, pair.right), pair.tie_breaker
    elif len(arguments) == 1 and isinstance(arguments[0], int) and 2**63 <= arguments[0] < 2**64:
        operands = (np.uint64(arguments[0]),)
    device = shared_device(*outputs) or shared_device(options.where)
    values, dtype = under_options(name, as_ufunc_operands(*operands, device=device), options)
    results = [
        apply(formula, *values, dtype=dtype, out=destination(output, options), device=device)
        for formula, output in zip(formulas, outputs, strict=True)
    ]
    if tie_breaker is not None:
        (sign,) = as_operands(tie_breaker, device=results[0].device)
        is_tie = apply("equal", *values) | apply("isnan", sign)
        results = [select(is_tie, apply(name, sign, 0), results[0])]
    return finish_call(results, arguments, out, options)


def under_options(
    name: str, operands: list[Operand], options: UfuncOptions
) -> tuple[list[Operand], Any]:
    """The operands and the `dtype=` that give `apply` the effect of `casting` and `signature`."""
    dtype, signature, casting = dtype_instance(options.dtype), options.signature, options.casting
    if signature is None and casting == "same_kind":
        return operands, dtype
    if signature is not None and dtype is not None:
        raise TypeError("cannot specify both signature and dtype; pass one of them")
    count, results = len(operands), numpy_ufunc(name).nout
    if isinstance(signature, tuple):
        signature = tuple(map(dtype_instance, signature))
        if len(signature) == count + results and _says_as_much_as_dtype(name, signature, count):
            dtype, signature = signature[-1], None
        else:
            signature = tuple(None if each is None else as_dtype(each) for each in signature)
    if signature is not None:
        loop = loop_under_rule(name, operands, signature, casting)
    else:
        # Whatever is safe for NumPy's default float is safe for ours. float_power has no other.
        asks_numpys = casting == "safe" or name == "float_power"
        is_default = dtype is not None and means_default_float(dtype) and asks_numpys
        wanted = None if dtype is None else np.dtype(dtype) if is_default else as_dtype(dtype)
        loop = loop_under_rule(name, operands, (None,) * count + (wanted,) * results, casting)
        if casting != "unsafe" or not any(map(_drops_a_kind, operands, loop)):
            return operands, dtype
    return [_forced(x, as_dtype(kind)) for x, kind in zip(operands, loop, strict=False)], dtype


def dtype_instance(dtype: Any) -> Any:
    """A ufunc also takes the class of a dtype, such as `np.dtypes.Int8DType`."""
    is_class = isinstance(dtype, type) and issubclass(dtype, np.dtype)
    return dtype() if is_class else dtype


def _says_as_much_as_dtype(name: str, signature: tuple[Any, ...], count: int) -> bool:
    """Whether `dtype=` can stand for it. That keeps the digits of the operands, where converting
    them to the default float would not."""
    last = signature[-1]
    is_mixed = name in ("ldexp", "absolute")  # A float result does not imply float operands.
    repeats_last = last is not None and means_default_float(last) and not is_mixed
    return all(each is last for each in signature[count:]) and all(
        each is None or (repeats_last and each is last) for each in signature[:count]
    )


def destination(output: Any, options: UfuncOptions) -> Any:
    """The `out` to compute for. Integers are to be cut from NumPy's float64, not from a float32."""
    is_cut = options.casting == "unsafe" and output is not None and output.dtype.kind in "biu"
    return np.empty(0, FLOAT64) if is_cut else output


def _drops_a_kind(operand: Operand, dtype: np.dtype) -> bool:
    return not np.can_cast(getattr(operand, "dtype", type(operand)), dtype, "same_kind")


def _forced(operand: Operand, dtype: np.dtype) -> Expression:
    if isinstance(operand, complex) and dtype.kind not in "bc":
        operand = operand.real
    return typed(operand, dtype)


def finish_call(
    results: Sequence[Expression], arguments: tuple[Any, ...], out: Any, options: UfuncOptions
) -> Any:
    """What a ufunc returns, given an expression for each result."""
    is_plain = options.where is True and options.order == "K" and options.subok is True
    if is_plain and out is None and len(results) == 1:
        return finish(results[0], arguments)
    outputs, fortran = outputs_of(out, len(results)), as_order(options.order) == "F"
    if not isinstance(options.subok, bool):
        raise TypeError(f"subok must be True or False, not {options.subok!r}")
    results = [_storable(x, to, options.casting) for x, to in zip(results, outputs, strict=True)]
    mask = None
    if options.where is not True:
        device = shared_device(*results, *outputs)
        mask = typed(as_operands(options.where, device=device)[0], BOOL)
    if len(results) > 1 and any(output is not None for output in outputs):
        results, mask = _apart_from(outputs, results, mask)

    def finished(result: Expression, output: Any) -> Any:
        if output is not None:
            return deliver(result, output) if mask is None else _store_masked(result, mask, output)
        if mask is not None:
            result = select(mask, result, Constant(np.zeros((), result.dtype)))
        if is_inner(arguments):
            return result
        if fortran and result.ndim > 1:
            return laid_out(result, resolve_device(result.device), fortran=True)
        return evaluate(result) if out is ... else deliver(result, None)

    returned = tuple(map(finished, results, outputs))
    return returned if len(returned) > 1 else returned[0]


def _storable(result: Expression, output: Any, casting: Any) -> Expression:
    if output is None:
        return result
    if casting == "same_kind":
        require_storable(result.dtype, output.dtype)
    elif not np.can_cast(result.dtype, output.dtype, casting):
        raise TypeError(
            f"cannot store a result of dtype {result.dtype} in an array of {output.dtype} with "
            f"casting={casting!r}; allow more, or pass an out= of that dtype"
        )
    elif not np.can_cast(result.dtype, output.dtype, "same_kind"):
        return cast(result, as_dtype(output.dtype.newbyteorder("=")))
    return result


def _apart_from(
    outputs: tuple[Any, ...], results: Sequence[Expression], mask: Expression | None
) -> tuple[list[Expression], Expression | None]:
    """The results and the mask as arrays of one shape, which storing one result cannot change."""
    given = [output for output in outputs if output is not None]
    shape = common_shape(*[each.shape for each in (*results, *given, mask) if each is not None])
    if any(output.shape != shape for output in given):
        raise ValueError(f"each out must have the results' shape, {shape}")
    device = shared_device(*results, *given, mask)

    def stored(value: Expression) -> Expression:
        return Load(broadcast(evaluate(value, device), shape))

    return list(map(stored, results)), None if mask is None else stored(mask)


def _store_masked(result: Expression, mask: Expression, out: Any) -> Any:
    dtype = out.dtype.newbyteorder("=")
    refuse_masked(out)
    if isinstance(out, np.ndarray) or memory.has_writable_view(out) or dtype == BOOL:
        return deliver_where(mask, cast(result, dtype), out)
    return deliver(select(mask, cast(result, dtype), Load(out)), out)


def _has_numbers_to_split(arguments: tuple[Any, ...]) -> bool:
    """Whether a comparison needs exact.py. One Python number against an array does not:
    promotion.py adjusts the number instead, which adds no work to the kernel."""
    return any(isinstance(x, list | tuple | range) for x in arguments) or all(
        isinstance(x, int | float) for x in arguments
    )
