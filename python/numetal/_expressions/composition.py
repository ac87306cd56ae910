"""Joins the functions of several calls into that of one kernel.

src/bindings/graph/fusion.cpp decides what is joined, and describes it in the terms below.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from numetal._arrays.dtypes import msl_type
from numetal._expressions.codegen import Function


class JoinedCall(NamedTuple):
    """An input is an earlier call's number, or the complement of a stream's or a table's."""

    function: Function
    stream_count: int  # The other inputs are tables.
    inputs: tuple[int, ...]
    filled: np.dtype | None  # A fill moves words, and this is the dtype that they hold.


# The calls, and the numbers of those whose results the kernel gives.
Composition = tuple[Sequence[tuple[Function, int, tuple[int, ...], np.dtype | None]], Sequence[int]]


def compose(composition: Composition) -> Function:
    calls, results = [JoinedCall(*call) for call in composition[0]], composition[1]
    if len(calls) == len(results) == 1:
        return calls[0].function
    streams: dict[int, str] = {}
    tables: dict[int, str] = {}
    constants: list[str] = []
    for function, stream_count, inputs, filled in calls:
        for place, source in enumerate(inputs):
            if source < 0:
                (streams if place < stream_count else tables)[~source] = function.types[place]
        own = function.types[function.parameter_count :][: function.constant_count]
        constants += own if filled is None else [msl_type(filled)]

    parameters = [kinds[number] for kinds in (streams, tables) for number in range(len(kinds))]
    types, next_constant = parameters + constants, len(parameters)
    steps = []
    values: list[int] = []  # Each call's result.
    for function, stream_count, inputs, _ in calls:
        numbers = [
            values[source] if source >= 0 else ~source + len(streams) * (place >= stream_count)
            for place, source in enumerate(inputs)
        ]
        numbers += range(next_constant, next_constant := next_constant + function.constant_count)
        for name, code, header, sources in function.steps:
            steps.append((name, code, header, tuple(numbers[source] for source in sources)))
            types.append(function.types[len(numbers)])
            numbers.append(len(types) - 1)
        values.append(numbers[function.results[0]])
    outputs = tuple(values[number] for number in results)
    return Function(tuple(types), len(parameters), len(constants), tuple(steps), outputs)
