"""Reductions. src/bindings/launches/passes.h plans their passes, and this writes their kernels."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from numetal import _core
from numetal._algorithms.folds import Fold, arithmetic
from numetal._algorithms.short_folds import fold_short_axes
from numetal._algorithms.templates import Templates
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT32, INT64
from numetal._arrays.strides import Shape
from numetal._expressions.composition import Composition, compose
from numetal._expressions.dialects import require_types, slowdown
from numetal._expressions.evaluation import native_call
from numetal._expressions.kernels import StreamChoice, buffer_name, buffer_parameters, streams_of
from numetal._expressions.loops import ANY_STEP
from numetal._expressions.nodes import Expression
from numetal._runtime.builtin import BuiltinKernel
from numetal._runtime.device import Device, resolve_device, traits_of

_FOLD_COST = 8  # An estimate, for one element. See Operation::cost.


def _write_kernel(
    fold: Fold,
    device: Device,
    composition: Composition,
    choices: Sequence[StreamChoice],
    tables: Sequence[int],
    wide: bool,
    axes: int,
    lanes: int,
    loads_in_flight: int,
) -> BuiltinKernel:
    function = compose(composition)
    streams = streams_of(function, choices, len(tables))
    operands = " ".join(
        f"F({number}, {kind}, {step}, {pointer or f'Counter<{kind}>()'})"
        for number, (kind, pointer, step) in enumerate(streams)
    )
    name = "reduce_serial" if traits_of(device).serial_threads else "reduce"
    return Templates(device, INT64 if wide else INT32).kernel(
        f"reduce/{name}.metal",
        name,
        f"{fold.source}{function.returning_source()}\n#define EACH_OPERAND(F) {operands}",
        Value=fold.value,
        Divisor=fold.divisor,
        FOLD=fold.msl,
        BUFFERS="".join(f"{each}, " for each in buffer_parameters(function, streams, tables)),
        TABLES="".join(f"{buffer_name(number)}, " for number in tables),
        OPERANDS=len(streams),
        AXES=axes,
        LANES=lanes,
        LOADS_IN_FLIGHT=loads_in_flight,
        ANY_STEP=ANY_STEP,
        STATE_BYTES=fold.state_bytes,
    )


@functools.cache
def _reducer(fold: Fold, device: Device) -> _core.Reducer:
    require_types(fold.msl, device)
    return _core.Reducer(
        functools.partial(_write_kernel, fold),
        fold.result,
        fold.state_bytes,
        fold.divisor.itemsize,
        _FOLD_COST * slowdown(fold.msl, device),
        fold.uses_positions,
    )


def reduce(expression: Expression, fold: Fold, axes: Shape, keepdims: bool = False) -> Array:
    """Fold `expression` over `axes`, which are distinct and not negative."""
    if (result := fold_short_axes(expression, fold, axes, keepdims)) is not None:
        return result
    device = resolve_device(expression.device)
    reducer = _reducer(replace(fold, correction=0), device)
    call = native_call(expression, device)
    return _core.reduce(call, expression.shape, reducer, axes, keepdims, fold.correction)


def sum_along(expression: Expression, axis: int) -> Array:
    """The sum along one axis, in the expression's own dtype."""
    return reduce(expression, arithmetic("Sum", expression.dtype, expression.dtype), (axis,))
