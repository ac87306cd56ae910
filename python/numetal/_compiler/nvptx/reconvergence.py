"""Makes the lanes of a warp meet again after a loop that uses an atomic.

NVIDIA's assembler takes such a loop for a possible spin lock, and lets the lanes that have left it
run ahead. A later SIMD call would then miss the rest. So before lanes diverge around such a loop,
they record who is present, and where their paths join, they wait for each other. Lanes that have
returned hold nobody up.

Paths that merge inside a loop, after other lanes have left it by `break`, have no meeting. The
assembler keeps those lanes together, except in a kernel that calls a subroutine.

Before:
      br label %loop
    ...
    join:
      %lanes = call i32 @llvm.nvvm.activemask()
After:
      %meeting.0.present.0 = call i32 @llvm.nvvm.activemask()
      store i32 %meeting.0.present.0, ptr %meeting.0
      br label %loop
    ...
    join:
      %meeting.0.noted = load i32, ptr %meeting.0
      call void @llvm.nvvm.bar.warp.sync(i32 %meeting.0.noted)
      ...
      %lanes = call i32 @llvm.nvvm.activemask()
"""

import re

from numetal._compiler.ir.flow import Flow
from numetal._compiler.ir.graph import Blocks, predecessors
from numetal._compiler.ir.instructions import Block, Instruction, parse_blocks
from numetal._compiler.ir.module import Module
from numetal._compiler.ir.postconditions import ensure_none

_ACTIVE_MASK = "@llvm.nvvm.activemask"
# Lanes on their way to a barrier have not returned, and must not be waited for elsewhere.
_WAIT = re.compile(r"@llvm\.nvvm\.(?:activemask|barrier)")
_ATOMIC = re.compile(r"= (?:atomicrmw|cmpxchg|load atomic|load volatile) ")
# What LLVM makes of each in PTX. `ld.volatile` is left out, since a memcpy can also become that.
_PTX_ACTIVE_MASK = re.compile(r"activemask\.b.*")
_PTX_BARRIER = re.compile(r"\sbar(?:rier)?\.(?!warp)\S+\s.*;")
_PTX_ATOMIC = re.compile(r"\s(?:atom|red|ld\.(?:relaxed|acquire))\.\S+\s.*;")
# What the assembler compiles to a call of a subroutine.
_PTX_CALL = re.compile(r"\s(?:call[.\s]|(?:div|sqrt|rcp)\.r[nzmp]\.|(?:div|rem)\.[su](?:16|64))")
_PTX_WARP_BARRIER = re.compile(r"\bbar\.warp\.sync\s+(%\w+);")
_CALL_TO_MEET = r"{ .param .b32 mask; st.param.b32 [mask], \1; call.uni __numetal_meet, (mask); }"
_MEET = """
.func __numetal_meet(.param .b32 lanes)
{ .reg .b32 %lanes; ld.param.b32 %lanes, [lanes]; bar.warp.sync %lanes; ret; }
"""


def may_run_ahead(ir: str) -> bool:
    return _ACTIVE_MASK in ir and _ATOMIC.search(ir) is not None


def check_recognition(module: Module, ptx: str) -> None:
    """The SIMD calls, barriers and atomics in the PTX must be ones that we can see in its IR."""
    if not (simd_call := _PTX_ACTIVE_MASK.search(ptx)):
        return
    ir = "\n".join(module.symbols.values())
    others = ir.replace(_ACTIVE_MASK, "")
    found = [
        (simd_call, _ACTIVE_MASK in ir and _WAIT.search(ir)),
        (_PTX_BARRIER.search(ptx), _WAIT.search(others)),
        (_PTX_ATOMIC.search(ptx), _ATOMIC.search(ir)),
    ]
    missed = (in_ptx[0] for in_ptx, in_ir in found if in_ptx and not in_ir)
    ensure_none("reconvergence", "an instruction that it did not recognise in the IR", missed)


def _record(mask: str, value: str, intrinsic: str) -> list[Instruction]:
    return [
        Instruction(value, f"call i32 {intrinsic}()"),
        Instruction(None, f"store i32 {value}, ptr {mask}"),
    ]


def _record_self(mask: str, value: str) -> list[Instruction]:
    """A lane that comes to the meeting by some other way waits only for itself."""
    return _record(mask, value, "@llvm.nvvm.read.ptx.sreg.lanemask.eq")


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
    """For each block where lanes must meet: the branch that split them, and the blocks between."""
    text = {label: str(block) for label, block in blocks.items()}
    flow = Flow(blocks, [label for label in text if _WAIT.search(text[label])])
    in_loops = set().union(*flow.loops.values())
    atomic_loops = {label for label in in_loops if _ATOMIC.search(text.get(label, ""))}
    meetings: dict[str, tuple[str, set[str]]] = {}
    for branch in sorted(flow.position, key=flow.position.__getitem__):
        if len(flow.onward(branch)) > 1:
            diverged, joins = flow.diverging_at(branch)
            for join in joins if diverged & atomic_loops else ():
                meetings.setdefault(join, (branch, diverged))
    return meetings


def reconverge(module: Module, name: str) -> bool:
    """Whether lanes had to meet. The function must be optimised, with everything inlined."""
    function = module.symbols[name]
    blocks = parse_blocks(function)
    prologue = next(iter(blocks.values())).instructions
    meetings = _meetings(blocks)
    before = predecessors(blocks)
    entered: dict[tuple[str, str], Block] = {}
    for number, (join, (branch, diverged)) in enumerate(meetings.items()):
        mask = f"%meeting.{number}"
        prologue[:0] = [Instruction(mask, "alloca i32"), *_record_self(mask, f"{mask}.at_first")]
        starts = [blocks[branch]]
        if branch in diverged:  # It is a loop's exit, so record the lanes as they enter the loop.
            edges = sorted({(s, t) for t in diverged for s in before[t] if s not in diverged})
            for edge in edges:
                if edge not in entered:
                    entered[edge] = _split_edge(blocks, *edge, f"%entering.{len(entered)}")
            starts = [entered[edge] for edge in edges]
        for i, start in enumerate(starts):
            start.instructions[-1:-1] = _record(mask, f"{mask}.present.{i}", _ACTIVE_MASK)
        after_phis = len(blocks[join].phis)
        blocks[join].instructions[after_phis:after_phis] = [
            Instruction(f"{mask}.noted", f"load i32, ptr {mask}"),
            Instruction(None, f"call void @llvm.nvvm.bar.warp.sync(i32 {mask}.noted)"),
            *_record_self(mask, f"{mask}.afterwards"),
        ]
    module.symbols[name] = "\n".join([function.partition("\n")[0], *map(str, blocks.values()), "}"])
    return bool(meetings)


def outline_meetings(ptx: str) -> str:
    """Moves the warp's barriers into a function, if the kernel already calls any.

    In such a kernel the assembler lets lanes run ahead, and yet may compile a barrier to
    WARPSYNC.COLLECTIVE, which leaves them apart. Inside a function it avoids that form, unless the
    kernel logs or recurses. Other kernels are left alone, since a first call would make it let
    lanes run ahead in more loops.
    """
    if not _PTX_CALL.search(ptx):
        return ptx
    header, size, code = ptx.partition(".address_size 64\n")
    code = _PTX_WARP_BARRIER.sub(_CALL_TO_MEET, code)
    left = re.findall(r"bar\.warp.*%.*", code if size else ptx)
    ensure_none("reconvergence", "a barrier that may not bring the lanes together", left)
    return header + size + _MEET + code
