"""Runs a loop that touches no memory, such as Mandelbrot's, for many threads at once.

LLVM vectorises only innermost loops, so a loop in a kernel keeps the one over the threads scalar.
Here a wait is put before such a loop. When it is released, vector code runs every iteration that
does not leave the loop, with a mask for the lanes that are still in it. Each thread's own code then
runs what is left, so exits need no special care. This is only for speed.

Before, for `while (x < 100) x = x * x;`:
    loop:
      %x = phi float [ %first, %start ], [ %square, %loop ]
      %square = fmul float %x, %x
      %small = fcmp olt float %square, 1.000000e+02
      br i1 %small, label %loop, label %exit
After, in a function that runs ahead of that loop, with the masks simplified:
    turn:
      %going = phi <16 x i1> [ %here, %lanes.top ], [ %again, %turn ]
      %x = phi <16 x float> [ %x.ahead, %lanes.top ], [ %x.next, %turn ]
      %square = fmul <16 x float> %x, %x
      %small = fcmp olt <16 x float> %square, splat (float 1.000000e+02)
      %again = select <16 x i1> %small, <16 x i1> %going, <16 x i1> zeroinitializer
      %x.next = select <16 x i1> %again, <16 x float> %square, <16 x float> %x
"""

import re
from collections.abc import Iterator, Mapping

from numetal._compiler.cpu import loops
from numetal._compiler.cpu.slots import LANES, Slot
from numetal._compiler.ir.graph import Blocks, natural_loops, predecessors
from numetal._compiler.ir.instructions import CASTS, Block, Instruction
from numetal._compiler.ir.module import Module

_TYPES = {"i1", "i8", "i16", "i32", "i64", "float"}
_BINARY = {"add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor"}
_BINARY |= {"fadd", "fsub", "fmul", "fdiv"}
_DIVISIONS = {"udiv", "sdiv", "urem", "srem"}
_OTHERS = {"icmp", "fcmp", "select", "fneg", "freeze", "phi", *CASTS}
_INTRINSIC = re.compile(
    r"@llvm\.(fmuladd|fma|fabs|sqrt|m(?:in|ax)num|floor|ceil|trunc|rint|copysign"
    r"|[su]m(?:in|ax)|abs|fsh[lr]|ctpop)\.(\w+)\(([^()]*)\)"
)
# A thread that holds a lock must not be made to wait for one that spins on it.
_MAY_LOCK = re.compile(r"cmpxchg|atomicrmw|load (?:atomic|volatile)")
_MASK = f"<{LANES} x i1>"


def _can_widen(instruction: Instruction, module: Module) -> bool:
    opcode = instruction.opcode
    if opcode == "br":
        return True
    if opcode in _DIVISIONS:  # Finished lanes divide too, so the divisor must be a safe constant.
        is_known = instruction.operands[1].isdigit()
    elif opcode == "call":
        is_known = bool(_INTRINSIC.search(instruction.text))
    else:
        is_known = opcode in _BINARY or opcode in _OTHERS
    has_other_type = re.search(r"\b(?:ptr|half|bfloat|double|i128)\b|[<{]", instruction.text)
    return is_known and not has_other_type and instruction.result_type(module) in _TYPES


def find_pure_loops(blocks: Blocks, module: Module) -> Iterator[list[str]]:
    """The blocks, in order, of each such loop that has one entry and no outer or inner loop."""
    if any(_MAY_LOCK.match(i.text) for block in blocks.values() for i in block.instructions):
        return
    bodies, before = list(natural_loops(blocks).values()), predecessors(blocks)
    for body in bodies:
        is_alone = all(other is body or set(other).isdisjoint(body) for other in bodies)
        ways_in = sum(source not in body for label in body for source in before[label])
        code = (instruction for label in body for instruction in blocks[label].instructions)
        if is_alone and ways_in == 1 and all(_can_widen(i, module) for i in code):
            yield body


def _vector(type_: str) -> str:
    return f"<{LANES} x {type_}>"


def _value(type_: str, value: str) -> str:
    is_vector = value[0] == "%" or value in ("poison", "undef")
    return value if is_vector else f"splat ({type_} {value})"


def _operand(text: str) -> str:
    type_, *_, value = text.split()
    return f"{_vector(type_)} {_value(type_, value)}"


def _widened(instruction: Instruction, module: Module) -> str:
    """The instruction on vectors. It loses flags such as `nsw`, which masked lanes may break."""
    opcode, operands = instruction.opcode, instruction.operands
    result = _vector(instruction.result_type(module))
    if found := _INTRINSIC.search(instruction.text):
        name, suffix, arguments = found[1], found[2], found[3].split(", ")
        widened = (
            [f"{_operand(arguments[0])}, i1 false"] if name == "abs" else map(_operand, arguments)
        )
        # An intrinsic needs no declaration.
        return f"call {result} @llvm.{name}.v{LANES}{suffix}({', '.join(widened)})"
    if opcode in CASTS:
        return f"{opcode} {_operand(operands[0].partition(' to ')[0])} to {result}"
    if opcode == "select":
        return f"select {', '.join(map(_operand, operands[:3]))}"
    if opcode in ("fneg", "freeze"):
        return f"{opcode} {_operand(operands[0])}"
    *predicate, type_, left = operands[0].split()
    sides = f"{_value(type_, left)}, {_value(type_, operands[1])}"
    return " ".join([opcode, *predicate, _vector(type_), sides])


class PureLoop:
    """Adds a block before the loop, which copies the loop's inputs and will end in a wait."""

    def __init__(self, blocks: Blocks, body: list[str], types: Mapping[str, str]) -> None:
        """`types` has those of the values from outside that the loop uses."""
        header = blocks[body[0]]
        [source] = (label for label in predecessors(blocks)[header.label] if label not in body)
        self.before = Block(f"{header.label}.ahead")
        self.release = f"numetal_loop_{len(blocks)}"
        # For each phi of the header, the name of its first value, which is computed in `before`.
        self._starts: dict[str | None, str] = {}

        copies = {name: f"{name}.for{len(blocks)}" for name in types}
        code = [Instruction(copies[name], f"freeze {types[name]} {name}") for name in types]
        self._invariants = list(copies.values())
        for i, phi in enumerate(header.phis):
            [value] = (value for value, label in phi.incoming if label == source)
            start = self._starts[phi.result] = f"{phi.result}.ahead"
            code.append(Instruction(start, f"freeze {phi.operands[0].split()[0]} {value}"))
            again = [pair for pair in phi.incoming if pair[1] != source]
            header.instructions[i] = phi.with_incoming([(start, self.before.label), *again])
        self.copies = [*self._invariants, *self._starts.values()]
        self.before.instructions = [*code, Instruction(None, f"br label {header.label}")]

        for label in body:
            blocks[label].rename(copies)
        branch = blocks[source].instructions
        branch[-1] = branch[-1].renamed({header.label: self.before.label})
        blocks[self.before.label] = self.before
        # A copy, since cutting the kernel into regions changes the blocks.
        self._body = [Block(label, blocks[label].instructions.copy()) for label in body]

    def function(self, module: Module, slots: Mapping[str, Slot], attributes: str) -> str:
        """What host.h calls a Release. It advances the values that the loop's phis start from."""
        used = [copy for copy in self.copies if copy in slots]
        lines = [line for copy in used for line in slots[copy].load_lanes(copy, "%first")]
        lines += [
            "br label %turn\nturn:",
            f"%going = phi {_MASK} [ %here, %lanes.top ], [ %again, %turn ]",
        ]
        for name, start in self._starts.items():
            type_ = _vector(slots[start].type)
            lines.append(f"{name} = phi {type_} [ {start}, %lanes.top ], [ {name}.next, %turn ]")
        lines += self._turn(module)
        # Stop when one lane is left: scalar code does its work with fewer instructions.
        lines += [
            f"%again.bits = bitcast {_MASK} %again to i{LANES}",
            f"%again.count = call i{LANES} @llvm.ctpop.i{LANES}(i{LANES} %again.bits)",
            f"%repeats = icmp ugt i{LANES} %again.count, 1",
            "br i1 %repeats, label %turn, label %turned\nturned:",
        ]
        for name, start in self._starts.items():
            lines += slots[start].store_lanes(f"{name}.next", f"{start}.at")
        return loops.each_vector_of_threads(self.release, "\n  ".join(lines), attributes)

    def _turn(self, module: Module) -> Iterator[str]:
        """One iteration as straight-line code, with a mask for each block and for each edge."""
        header = self._body[0]
        edges: dict[str, dict[str, str]] = {}  # Their masks, by target and source.
        for block in self._body:
            mask = "%going"
            if block is not header:
                mask = f"{block.label}.mask"
                yield from _any_of(mask, edges[block.label])
                for phi in block.phis:
                    yield from _phi_as_selects(phi, f"{phi.result}", "poison", edges[block.label])
            for instruction in block.instructions[len(block.phis) : -1]:
                yield f"{instruction.result} = {_widened(instruction, module)}"
            condition = block.instructions[-1].operands[0]
            for i, target in enumerate(block.successors):
                edge = mask
                if len(set(block.successors)) == 2:
                    edge = f"{block.label}.edge{i}"
                    sides = [f"{_MASK} {mask}", f"{_MASK} zeroinitializer"]
                    yield f"{edge}.if = freeze {_operand(condition)}"
                    yield f"{edge} = select {_MASK} {edge}.if, {sides[i]}, {sides[1 - i]}"
                edges.setdefault(target, {})[block.label] = edge
        yield from _any_of("%again", edges[header.label])
        for phi in header.phis:
            yield from _phi_as_selects(
                phi, f"{phi.result}.next", f"{phi.result}", edges[header.label]
            )


def _any_of(name: str, masks: dict[str, str]) -> Iterator[str]:
    return _chosen(name, "i1", "false", [(mask, "true") for mask in masks.values()])


def _phi_as_selects(
    phi: Instruction, name: str, otherwise: str, masks: dict[str, str]
) -> Iterator[str]:
    choices = [(masks[source], value) for value, source in phi.incoming if source in masks]
    return _chosen(name, phi.operands[0].split()[0], otherwise, choices)


def _chosen(name: str, type_: str, otherwise: str, choices: list[tuple[str, str]]) -> Iterator[str]:
    """Defines `name` as the value, in each lane, whose mask is set."""
    for i, (mask, value) in enumerate(choices, 1):
        step = name if i == len(choices) else f"{name}.choice{i}"
        sides = (_operand(f"{type_} {side}") for side in (value, otherwise))
        yield f"{step} = select {_MASK} {mask}, {', '.join(sides)}"
        otherwise = step
