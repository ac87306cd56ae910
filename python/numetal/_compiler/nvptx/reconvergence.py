"""Makes the lanes of a warp meet again after a loop that uses an atomic.

NVIDIA's assembler takes such a loop for a possible spin lock, and lets lanes that are waiting for
it run ahead. A later SIMD call would then miss the rest. So where lanes part around such a loop,
they note who is present, and where they meet, they wait for each other. Lanes that have returned
hold nobody up.
"""

import re

from numetal._compiler.ir.flow import Blocks, Flow, predecessors
from numetal._compiler.ir.instructions import Block, Instruction, parse_blocks
from numetal._compiler.ir.module import Module

_ACTIVE_MASK = "@llvm.nvvm.activemask"
# Lanes on their way to a barrier have not returned, and must not be waited for elsewhere.
_WAIT = re.compile(r"@llvm\.nvvm\.(?:activemask|barrier)")
_ATOMIC = re.compile(r"= (?:atomicrmw|cmpxchg|load atomic|load volatile) ")


def may_run_ahead(ir: str) -> bool:
    return _ACTIVE_MASK in ir and _ATOMIC.search(ir) is not None


def _note(mask: str, value: str, intrinsic: str) -> list[Instruction]:
    return [
        Instruction(value, f"call i32 {intrinsic}()"),
        Instruction(None, f"store i32 {value}, ptr {mask}"),
    ]


def _note_alone(mask: str, value: str) -> list[Instruction]:
    """A lane that comes to the meeting by some other way waits only for itself."""
    return _note(mask, value, "@llvm.nvvm.read.ptx.sreg.lanemask.eq")


def _split_edge(blocks: Blocks, source: str, target: str, label: str) -> Block:
    code = blocks[source].instructions
    code[-1] = code[-1].renamed({target: label})
    for i, phi in enumerate(blocks[target].phis):
        # A switch may have had several edges to the target.
        moved = [(value, label) for value, block in phi.incoming if block == source][:1]
        others = [pair for pair in phi.incoming if pair[1] != source]
        blocks[target].instructions[i] = phi.with_incoming(others + moved)
    blocks[label] = Block(label, [Instruction(None, f"br label {target}")])
    return blocks[label]


def _meetings(blocks: Blocks) -> dict[str, tuple[str, set[str]]]:
    """By the block where lanes meet, the first branch that parts them and the blocks between."""
    text = {label: str(block) for label, block in blocks.items()}
    flow = Flow(blocks, [label for label in text if _WAIT.search(text[label])])
    in_loops = set().union(*flow.loops.values())
    yielding = {label for label in in_loops if _ATOMIC.search(text.get(label, ""))}
    meetings: dict[str, tuple[str, set[str]]] = {}
    for branch in sorted(flow.position, key=flow.position.__getitem__):
        if len(flow.onward(branch)) > 1:
            parted, joins = flow.parted_by(branch)
            for join in joins if parted & yielding else ():
                meetings.setdefault(join, (branch, parted))
    return meetings


def reconverge(module: Module, name: str) -> None:
    """The function must be optimised, with everything inlined."""
    function = module.symbols[name]
    blocks = parse_blocks(function)
    before_all = next(iter(blocks.values())).instructions
    meetings = _meetings(blocks)
    before = predecessors(blocks)
    entered: dict[tuple[str, str], Block] = {}
    for number, (join, (branch, parted)) in enumerate(meetings.items()):
        mask = f"%meeting.{number}"
        before_all[:0] = [Instruction(mask, "alloca i32"), *_note_alone(mask, f"{mask}.at_first")]
        starts = [blocks[branch]]
        if branch in parted:  # It leaves a loop, so those present are those that enter.
            edges = sorted({(s, t) for t in parted for s in before[t] if s not in parted})
            for edge in edges:
                if edge not in entered:
                    entered[edge] = _split_edge(blocks, *edge, f"%entering.{len(entered)}")
            starts = [entered[edge] for edge in edges]
        for i, start in enumerate(starts):
            start.instructions[-1:-1] = _note(mask, f"{mask}.present.{i}", _ACTIVE_MASK)
        after_phis = len(blocks[join].phis)
        blocks[join].instructions[after_phis:after_phis] = [
            Instruction(f"{mask}.noted", f"load i32, ptr {mask}"),
            Instruction(None, f"call void @llvm.nvvm.bar.warp.sync(i32 {mask}.noted)"),
            *_note_alone(mask, f"{mask}.afterwards"),
        ]
    module.symbols[name] = "\n".join([function.partition("\n")[0], *map(str, blocks.values()), "}"])
