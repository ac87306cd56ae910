"""Divergence analysis: where the threads of a group may take different paths, and meet again.

A *wait* is a barrier or a SIMD-group call. Only the blocks from which one can be reached matter
here. A value is *varying* if it may differ between threads, and a block is *divergent* if a branch
on such a value sends only some of the threads through it.
"""

from collections.abc import Collection, Iterable

from numetal._compiler.ir.graph import (
    Blocks,
    closure,
    natural_loops,
    predecessors,
    reverse_postorder,
)
from numetal._compiler.ir.instructions import Block, Instruction


class Flow:
    """The blocks that lead to a wait, and their loops. Each loop is given a latch of its own.

    `position` orders them as structured source would: a loop's blocks lie together, with its
    latch last. Threads that have diverged meet again if the earliest always run first.
    """

    def __init__(self, blocks: Blocks, waits: Collection[str]) -> None:
        self.blocks = blocks
        rank, before = reverse_postorder(blocks), predecessors(blocks)
        self.waiting = closure(waits, before.__getitem__) & rank.keys()
        self.is_reducible = True
        self.loops: dict[str, set[str]] = {}  # The blocks of each, by its latch.
        headers: dict[str, list[int]] = {label: [] for label in self.waiting}
        for header, body in natural_loops(blocks).items():
            if header not in self.waiting:
                continue
            if body[0] != header:
                self.is_reducible = False
                continue
            latch = self._add_latch(header, [label for label in before[header] if label in body])
            for outer in self.loops.values():
                if header in outer:
                    outer.add(latch)
            self.loops[latch] = {*body, latch}
            for label in body:
                headers[label].append(rank[header])
            headers[latch] = headers[header].copy()
        self.waiting |= self.loops.keys()
        last = len(rank)
        self.position = {label: (*outer, rank.get(label, last)) for label, outer in headers.items()}

    def _add_latch(self, header_label: str, sources: list[str]) -> str:
        header, latch = self.blocks[header_label], Block(f"{header_label}.latch")
        for i, phi in enumerate(header.phis):
            again = phi.with_incoming([pair for pair in phi.incoming if pair[1] in sources])
            latch.instructions.append(Instruction(f"{phi.result}.again", again.text))
            entering = [pair for pair in phi.incoming if pair[1] not in sources]
            header.instructions[i] = phi.with_incoming(
                [*entering, (f"{phi.result}.again", latch.label)]
            )
        latch.instructions.append(Instruction(None, f"br label {header.label}"))
        self.blocks[latch.label] = latch
        for source in sources:
            code = self.blocks[source].instructions
            code[-1] = code[-1].renamed({header.label: latch.label})
        return latch.label

    def onward(self, label: str) -> set[str]:
        """Its successors, less those from which a thread runs to its end without waiting."""
        return self.waiting.intersection(self.blocks[label].successors)

    def diverging_at(self, branch: str) -> tuple[set[str], set[str]]:
        """The blocks that only some threads run after this branch, and where they all meet."""
        frontier, diverged = self.onward(branch), set()
        while len(frontier) > 1:
            label = min(frontier, key=self.position.__getitem__)
            # If some threads repeat a loop while others have left it, the whole loop diverges.
            passed = self.loops.get(label, {label})
            diverged |= passed
            frontier = frontier.union(*map(self.onward, passed)) - diverged
        return diverged, frontier

    def divergence(self, seeds: Iterable[str]) -> tuple[set[str], set[str]]:
        """The values that may differ between threads, and the blocks that only some of them run."""
        if not self.is_reducible:
            code = (i for block in self.blocks.values() for i in block.instructions)
            return {*seeds, *(i.result for i in code if i.result)}, set(self.waiting)
        users: dict[str, list[tuple[str, Instruction]]] = {}
        pending = list(seeds)
        for label in self.waiting:
            for instruction in self.blocks[label].instructions:
                if instruction.result and _differs_by_thread(instruction):
                    pending.append(instruction.result)
                for name in instruction.names:
                    users.setdefault(name, []).append((label, instruction))
        varying: set[str] = set()
        divergent: set[str] = set()
        while pending:
            if (name := pending.pop()) in varying:
                continue
            varying.add(name)
            for label, user in users.get(name, ()):
                affected = [user]
                if user.opcode in ("br", "switch") and len(self.onward(label)) > 1:
                    diverged, joins = self.diverging_at(label)
                    affected = [
                        i for b in diverged - divergent for i in self.blocks[b].instructions
                    ]
                    affected += [phi for join in joins for phi in self.blocks[join].phis]
                    divergent |= diverged
                pending += [instruction.result for instruction in affected if instruction.result]
        return varying, divergent

    def partly_reached(self, varying: set[str], divergent: set[str]) -> set[str]:
        """The blocks that a thread may miss, by running others or by having finished."""
        leaving = [
            label
            for label, block in self.blocks.items()
            if label in self.waiting
            and not self.waiting.issuperset(block.successors)
            and (label in divergent or not varying.isdisjoint(block.instructions[-1].names))
        ]
        before = predecessors(self.blocks)
        forks = closure(leaving, lambda label: before[label] if label in divergent else ())
        return closure((b for fork in forks for b in self.onward(fork)), self.onward) | divergent


def _differs_by_thread(instruction: Instruction) -> bool:
    """Whether equal operands may give unequal results. A plain load's varies only in a race."""
    if instruction.opcode == "call":
        return "@llvm." not in instruction.text
    is_atomic = instruction.opcode in ("atomicrmw", "cmpxchg")
    return is_atomic or instruction.text.startswith(("load atomic", "load volatile"))
