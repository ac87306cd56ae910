"""Moves chosen values out of registers and into variables, so that they can be set twice.

LLVM later promotes the variables again, and places the phis that this saves us from placing.

Before:
    %x = fmul float %a, %a
    %y = fadd float %x, %b
After:
    %x = fmul float %a, %a
    store float %x, ptr %x.variable
    %x.1.now = load float, ptr %x.variable
    %y = fadd float %x.1.now, %b
"""

from numetal._compiler.ir.instructions import Block, Instruction


def demote_to_variables(blocks: dict[str, Block], types: dict[str, str]) -> None:
    """`types` has the values. The caller allocates `%name.variable` for each."""
    loads: dict[str, list[Instruction]] = {label: [] for label in blocks}
    count = 0

    def load(value: str, code: list[Instruction]) -> str:
        nonlocal count
        if value not in types:
            return value
        count += 1
        code.append(
            Instruction(f"{value}.{count}.now", f"load {types[value]}, ptr {value}.variable")
        )
        return f"{value}.{count}.now"

    for block in blocks.values():
        phis: list[Instruction] = []
        code: list[Instruction] = []
        for instruction in block.instructions:
            if instruction.opcode == "phi":
                # A block that is listed twice must give the same value both times.
                sources = {source: value for value, source in instruction.incoming}
                values = {source: load(value, loads[source]) for source, value in sources.items()}
                phis.append(
                    instruction.with_incoming([(values[s], s) for _, s in instruction.incoming])
                )
            else:
                names = {name: load(name, code) for name in instruction.names if name in types}
                code.append(instruction.renamed(names))
            if (value := instruction.result) in types:
                code.append(
                    Instruction(None, f"store {types[value]} {value}, ptr {value}.variable")
                )
        block.instructions = phis + code
    for label, block in blocks.items():
        block.instructions[-1:-1] = loads[label]
