"""Runs expressions: binds their arrays, with no input overlapping an output, and launches."""

import math
from collections.abc import Sequence

from numetal import _core
from numetal._arrays.array import Array
from numetal._arrays.dtypes import INT64, msl_type, stored_type
from numetal._arrays.strides import (
    INT32_REACH,
    Shape,
    broadcast_strides,
    element_strides,
    span_and_start,
)
from numetal._expressions.codegen import Program, pointer_type
from numetal._expressions.launches import WIDE_LOAD_BYTES, PointerParameter, plan_launch
from numetal._expressions.loops import Stream
from numetal._expressions.nodes import Expression, Load, Position, shared_device
from numetal._runtime import memory
from numetal._runtime.device import Device, resolve_device


def evaluate(expression: Expression, device: Device | str | None = None) -> Array:
    """A new array of the expression's values, on `device` if it reads no array."""
    device = expression.device or resolve_device(device)
    result = memory.empty(device, expression.shape, expression.dtype)
    _run([expression], expression.shape, device, [result], in_place=False)
    return result


def store(expressions: Sequence[Expression], targets: Sequence[Array]) -> None:
    """One kernel writes each expression to its target. Those are aligned, and of one shape."""
    shared_device(*expressions, *targets)
    _run(expressions, targets[0].shape, targets[0].device, targets)


def perform(effect: Expression) -> None:
    """Run an expression, which writes to a Table, once for each of its elements."""
    _run([effect], effect.shape, resolve_device(effect.device), [])


def _run(
    expressions: Sequence[Expression],
    shape: Shape,
    device: Device,
    targets: Sequence[Array],
    in_place: bool = True,
) -> None:
    if 0 in shape:
        return
    program = Program(expressions)
    binding = _BoundArrays(program, shape, targets)
    streams = [binding.operand(node) for node in program.operands]
    streams += binding.results or [
        Stream(stored_type(expressions[0].dtype), None, (0,) * len(shape), 0)
    ]
    kernel, layout, grid = plan_launch(
        device, program.function, shape, tuple(streams), tuple(binding.buffers), binding.wide
    )
    constants = [layout, _core.Packed(program.scalars)]
    fills = (
        in_place and not program.tables and all(memory.is_contiguous(target) for target in targets)
    )
    kernel.launch(grid, binding.inputs, binding.outputs, constants, in_place=in_place, fills=fills)


class _BoundArrays:
    """The arrays that one launch binds."""

    def __init__(self, program: Program, shape: Shape, targets: Sequence[Array]) -> None:
        self.inputs: list[Array] = []
        self.outputs: list[Array] = []
        self.buffers: list[PointerParameter] = []
        self.wide = math.prod(shape) >= INT32_REACH
        self._shape, self._targets, self._written = shape, targets, list(targets)
        self.results = [self._stream(target, "device") for target in targets]
        for table in program.tables:
            self._bind(table.array, pointer_type(table))
            if table.access != "read":
                self._written.append(table.array)

    def operand(self, node: Load | Position) -> Stream:
        if isinstance(node, Position):
            self.wide |= node.dtype == INT64
            strides = broadcast_strides(node.shape, node.strides, self._shape)
            return Stream(msl_type(node.dtype), None, strides, node.start)
        array = node.array
        if any(memory.overlaps(array, written) for written in self._written):
            for target, result in zip(self._targets, self.results, strict=True):
                if self._is_same_view(array, target):
                    return result  # Metal forbids buffer arguments that alias, so share one.
            array = array.copy()
        return self._stream(array, "const device")

    def _bind(self, span: Array, pointer: str) -> str:
        name = f"buffer{len(self.buffers)}"
        buffer = PointerParameter(
            name, pointer, span.itemsize, memory.offset(span) % WIDE_LOAD_BYTES
        )
        self.buffers.append(buffer)
        (self.outputs if buffer.written else self.inputs).append(span)
        self.wide |= span.size >= INT32_REACH
        return name

    def _stream(self, array: Array, address_space: str) -> Stream:
        kind = stored_type(array.dtype)
        span, start = span_and_start(array)
        return Stream(
            kind, self._bind(span, f"{address_space} {kind}*"), self._strides(array), start
        )

    def _strides(self, array: Array) -> Shape:
        return broadcast_strides(array.shape, element_strides(array), self._shape)

    def _is_same_view(self, array: Array, target: Array) -> bool:
        if not memory.same_buffer(array, target) or memory.offset(array) != memory.offset(target):
            return False
        steps = zip(self._shape, self._strides(array), self._strides(target), strict=True)
        return array.dtype == target.dtype and all(n == 1 or a == b for n, a, b in steps)
