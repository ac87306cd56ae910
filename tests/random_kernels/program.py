"""A kernel as a tree. Each node has its MSL, and a model in NumPy of what that means."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from random_kernels.state import State
from random_kernels.values import Type

# The inputs of type uint: their names in a kernel, in MSL and in the state.
POSITIONS = {
    "i": ("thread_position_in_grid", "thread"),
    "t": ("thread_index_in_threadgroup", "local"),
    "lane": ("thread_index_in_simdgroup", "lane"),
    "group": ("threadgroup_position_in_grid", "group"),
    "size": ("threads_per_threadgroup", "group_size"),
}


@dataclass(frozen=True)
class Expression:
    type: Type
    template: str
    model: Callable  # Of the state, and the operands' values.
    operands: tuple = ()
    is_literal: bool = False
    is_bounded: bool = False  # An index or a count, which no other value may stand in for.

    def __str__(self):
        return self.template.format(*self.operands)

    def evaluate(self, state):
        value = self.model(state, *(each.evaluate(state) for each in self.operands))
        assert value.dtype == self.type.dtype, (str(self), value.dtype)
        shape = len(state.thread), self.type.lanes
        return value if value.shape == shape else np.broadcast_to(value, shape)


@dataclass(frozen=True)
class Statement:
    template: str  # Its fields are the operands, and then the blocks.
    model: Callable  # Of the state, the operands' values, and the blocks.
    operands: tuple = ()
    blocks: tuple = ()

    def __str__(self):
        return self.template.format(*self.operands, *map(_braced, self.blocks))


def _braced(block):
    return "{\n" + textwrap.indent("".join(f"{each}\n" for each in block), "  ") + "}"


def run(state, block):
    for statement in block:
        if state.active.any():
            values = [each.evaluate(state) for each in statement.operands]
            statement.model(state, *values, *statement.blocks)


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    type: Type
    declaration: str
    initial: np.ndarray
    is_buffer: bool = False

    @property
    def is_output(self):
        return self.declaration.startswith("device")


@dataclass(frozen=True)
class Program:
    seed: int
    threads: int
    group_size: int
    may_fuse: bool
    variables: tuple
    body: tuple

    @property
    def name(self):
        return f"seed_{self.seed}"

    def _words(self):
        return set(re.findall(r"\w+", _braced(self.body)))

    def buffers(self):
        words = self._words()
        return [each for each in self.variables if each.is_buffer and each.name in words]

    def __str__(self):
        words = self._words()
        own = [v.declaration for v in self.variables if v.name in words and not v.is_buffer]
        body = _braced([*own, *self.body])
        parameters = [each.declaration for each in self.buffers()]
        parameters += [f"uint {n} [[{POSITIONS[n][0]}]]" for n in POSITIONS if n in words]
        return f"kernel void {self.name}(\n    " + ",\n    ".join(parameters) + f") {body}\n"

    def expected(self):
        """What each output must hold. Raises Unspecified if there is no one answer."""
        memory = {each.name: each.initial for each in self.variables}
        state = State(self.threads, self.group_size, self.may_fuse, memory)
        with np.errstate(all="ignore"):
            run(state, self.body)
        return {each.name: state.memory[each.name] for each in self.buffers() if each.is_output}


def source(programs):
    [may_fuse] = {each.may_fuse for each in programs}
    header = "#include <metal_stdlib>\nusing namespace metal;\n"
    pragma = "" if may_fuse else "#pragma METAL fp contract(off)\n"
    return header + pragma + "".join(map(str, programs))
