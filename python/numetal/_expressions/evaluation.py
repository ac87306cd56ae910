"""Hands expressions to the graph in src/bindings/graph/, which decides when they run."""

import os
from typing import Any

from numetal import _core
from numetal._arrays.array import Array
from numetal._expressions.codegen import Program
from numetal._expressions.kernels import write_elementwise
from numetal._expressions.nodes import Expression, Load, shared_device
from numetal._expressions.operations import operation_of, word_operation
from numetal._runtime import compiling
from numetal._runtime.device import Device, resolve_device

NativeCall = tuple[_core.Operation, list[Any], bytes]


def native_call(expression: Expression, device: Device) -> NativeCall:
    program = Program(expression)
    operands: list[Any] = [
        node.array if isinstance(node, Load) else (node.dtype, node.shape, node.strides, node.start)
        for node in program.operands
    ]
    operands += [table.array for table in program.tables]
    accesses = tuple([table.access for table in program.tables])
    operation = operation_of(device, program.function, accesses, program.constant_dtypes)
    return operation, operands, program.scalars


def evaluate(expression: Expression, device: Device | str | None = None) -> Array:
    """A new array of the expression's values, on `device` if it reads no array. It may be pending,
    so the expression must write to no Table."""
    device = expression.device or resolve_device(device)
    return _core.defer(native_call(expression, device), expression.shape, expression.dtype)


def store(expression: Expression, target: Array) -> None:
    """The target is aligned, and has the expression's dtype and a shape that it broadcasts to."""
    shared_device(expression, target)
    _core.store(native_call(expression, target.device), target)


def perform(effect: Expression) -> None:
    """Run an expression, which writes to a Table, once for each of its elements."""
    _core.perform(native_call(effect, resolve_device(effect.device)), effect.shape)


def _defers_by_default() -> bool:
    setting = os.environ.get("NUMETAL_DEFER") or "1"
    if setting not in ("0", "1"):
        raise ValueError(f"NUMETAL_DEFER must be 0 or 1, not {setting!r}; change it or unset it")
    return setting == "1"


_core.set_generator(write_elementwise, word_operation, compiling.load, compiling.load_later)
_core.set_deferring(_defers_by_default())
