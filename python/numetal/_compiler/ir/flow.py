"""Control flow and data flow in the code of one thread, where it can still reach a wait."""

from collections.abc import Callable, Collection, Iterable, Mapping

from numetal._compiler.ir.instructions import Block, Instruction

Blocks = dict[str, Block]


def closure(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    reached, pending = set(), list(starts)
    while pending:
        if (label := pending.pop()) not in reached:
            reached.add(label)
            pending += neighbours(label)
    return reached


def predecessors(blocks: Blocks) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {label: [] for label in blocks}
    for block in blocks.values():
        for successor in block.successors:
            found[successor].append(block.label)
    return found


def _reverse_postorder(blocks: Blocks) -> dict[str, int]:
    entry = next(iter(blocks))
    finished, seen = [], {entry}
    stack = [(entry, blocks[entry].successors)]
    while stack:
        _, unvisited = stack[-1]
        if not unvisited:
            finished.append(stack.pop()[0])
        elif (successor := unvisited.pop()) not in seen:
            seen.add(successor)
            stack.append((successor, blocks[successor].successors))
    return {label: rank for rank, label in enumerate(reversed(finished))}


def natural_loops(blocks: Blocks) -> dict[str, list[str]]:
    """The blocks of each loop in order, by its header, outer loops first.

    A loop that can be entered elsewhere too has blocks that come before its header.
    """
    rank, before = _reverse_postorder(blocks), predecessors(blocks)
    loops = {}
    for header in sorted(rank, key=rank.__getitem__):
        sources = [label for label in before[header] if rank.get(label, -1) >= rank[header]]
        if sources:
            body = closure([header, *sources], (before | {header: []}).__getitem__)
            loops[header] = sorted(body & rank.keys(), key=rank.__getitem__)
    return loops


class Flow:
    """The blocks that lead to a wait, and their loops. Each loop is given a latch of its own.

    `position` orders them as structured source would: a loop's blocks lie together, with its
    latch last. Threads that have parted meet again if those furthest behind always go first.
    """

    def __init__(self, blocks: Blocks, waits: Collection[str]) -> None:
        self.blocks = blocks
        rank, before = _reverse_postorder(blocks), predecessors(blocks)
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

    def parted_by(self, branch: str) -> tuple[set[str], set[str]]:
        """The blocks that only some threads run after this branch, and where they all meet."""
        frontier, parted = self.onward(branch), set()
        while len(frontier) > 1:
            label = min(frontier, key=self.position.__getitem__)
            # If some threads go round a loop again while others have left, all of it is parted.
            passed = self.loops.get(label, {label})
            parted |= passed
            frontier = frontier.union(*map(self.onward, passed)) - parted
        return parted, frontier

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
                    parted, joins = self.parted_by(label)
                    affected = [i for b in parted - divergent for i in self.blocks[b].instructions]
                    affected += [phi for join in joins for phi in self.blocks[join].phis]
                    divergent |= parted
                pending += [instruction.result for instruction in affected if instruction.result]
        return varying, divergent

    def thinned(self, varying: set[str], divergent: set[str]) -> set[str]:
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
    """Even with equal operands. A plain load does not, in a kernel that has no race."""
    if instruction.opcode == "call":
        return "@llvm." not in instruction.text
    is_atomic = instruction.opcode in ("atomicrmw", "cmpxchg")
    return is_atomic or instruction.text.startswith(("load atomic", "load volatile"))


def live_values(blocks: Blocks, home: Mapping[str, str]) -> dict[str, set[str]]:
    """What is live as each block starts, of the values that `home` gives the blocks of."""
    before = predecessors(blocks)
    live: dict[str, set[str]] = {label: set() for label in blocks}
    for block in blocks.values():
        for instruction in block.instructions:
            if instruction.opcode == "phi":
                uses = instruction.incoming
            else:
                uses = [(name, block.label) for name in instruction.names]
            for name, used_in in uses:
                pending = [used_in] if name in home else []
                while pending:
                    label = pending.pop()
                    if label != home[name] and name not in live[label]:
                        live[label].add(name)
                        pending += before[label]
    return live
