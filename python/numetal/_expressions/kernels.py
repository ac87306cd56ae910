"""Writes the elementwise kernel that src/bindings/launches/elementwise.cpp has chosen."""

import functools
from collections.abc import Callable, Sequence

from numetal._expressions import loops
from numetal._expressions.codegen import Function, in_memory
from numetal._expressions.composition import Composition, compose
from numetal._expressions.dialects import builtin_kernel
from numetal._expressions.families import kernel_name, library_text
from numetal._expressions.loops import Loop, Stream
from numetal._runtime.builtin import BuiltinKernel
from numetal._runtime.device import Device

# A stream's buffer parameter, or -1 if it is a position; and what its kind of loop says of it.
StreamChoice = tuple[int, int]


def buffer_name(number: int) -> str:
    return f"buffer{number}"


def streams_of(function: Function, choices: Sequence[StreamChoice], tables: int) -> list[Stream]:
    """Its operands, and then its results if those are stored."""
    kinds = [*function.types[: function.parameter_count - tables]]
    kinds += [function.types[result] for result in function.results]
    return [
        Stream(in_memory(kind), buffer_name(binding) if binding >= 0 else None, detail)
        for kind, (binding, detail) in zip(kinds, choices, strict=False)
    ]


def buffer_parameters(
    function: Function, streams: Sequence[Stream], tables: Sequence[int]
) -> tuple[str, ...]:
    """Their declarations, in order."""
    operand_count = function.parameter_count - len(tables)
    pointers = dict(zip(map(buffer_name, tables), function.types[operand_count:], strict=False))
    for number, stream in enumerate(streams):
        if stream.pointer:  # A result comes last, so it decides for an operand that it updates.
            pointers[stream.pointer] = f"{'const ' * (number < operand_count)}device {stream.type}*"
    return tuple(f"{pointers[name]} {name}" for name in map(buffer_name, range(len(pointers))))


def write_elementwise(
    device: Device,
    composition: Composition,
    choices: Sequence[StreamChoice],
    tables: Sequence[int],
    wide: bool,
    kind: str,
    axes: int,
    width: int,
) -> BuiltinKernel:
    function = compose(composition)
    streams = streams_of(function, choices, len(tables))
    operand_count = function.parameter_count - len(tables)
    unstored = [Stream(in_memory(function.types[function.results[0]]), None, 0)]
    loop = Loop(
        kernel_name(function),
        "long" if wide else "int",
        buffer_parameters(function, streams, tables),
        streams[:operand_count],
        [buffer_name(number) for number in tables],
        streams[operand_count:] or unstored,
    )
    writers: dict[str, Callable[[Loop], str]] = {
        "strided": functools.partial(loops.strided_kernel, axes=axes, fix_steps=False),
        "fixed_steps": functools.partial(loops.strided_kernel, axes=axes, fix_steps=True),
        "tiled": functools.partial(loops.tiled_kernel, axes=axes),
        "dense": functools.partial(loops.dense_kernel, width=width),
        "unrolled": functools.partial(loops.unrolled_kernel, axes=axes, rows=width),
    }
    text = library_text(function, lambda name: writers[kind](loop._replace(name=name)))
    return builtin_kernel(device, text, loop.name)
