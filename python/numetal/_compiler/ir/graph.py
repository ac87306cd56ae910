"""The usual analyses of a function's control-flow graph: order, loops and liveness."""

from collections.abc import Callable, Iterable, Mapping

from numetal._compiler.ir.instructions import Block

Blocks = dict[str, Block]


def closure(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    """The starts, and all that can be reached from them."""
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


def reverse_postorder(blocks: Blocks) -> dict[str, int]:
    """Numbers the reachable blocks so that only a loop's back edge leads to a lower number."""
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
    rank, before = reverse_postorder(blocks), predecessors(blocks)
    loops = {}
    for header in sorted(rank, key=rank.__getitem__):
        sources = [label for label in before[header] if rank.get(label, -1) >= rank[header]]
        if sources:
            body = closure([header, *sources], (before | {header: []}).__getitem__)
            loops[header] = sorted(body & rank.keys(), key=rank.__getitem__)
    return loops


def live_values(blocks: Blocks, home: Mapping[str, str]) -> dict[str, set[str]]:
    """The values that are live as each block starts. `home` gives the block that defines each."""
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
