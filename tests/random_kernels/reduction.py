"""Shrinks a failing kernel. The model rules out each step that would make it unspecified."""

import itertools
import time
from dataclasses import replace

from random_kernels.state import Unspecified


def _put(items, at, *others):
    return (*items[:at], *others, *items[at + 1 :])


def _descendants(x):
    for each in x.operands:
        yield each
        yield from _descendants(each)


def _with_simpler_operand(node):
    for at, operand in enumerate(node.operands):
        inner = (x for x in _descendants(operand) if x.type == operand.type and not x.is_literal)
        for simpler in itertools.chain(
            () if operand.is_bounded else inner, _with_simpler_operand(operand)
        ):
            yield replace(node, operands=_put(node.operands, at, simpler))


def _smaller(block, expressions):
    """The block with a statement gone or unwrapped, or else with a simpler expression."""
    for at, statement in reversed(list(enumerate(block))):
        if expressions:
            yield from (_put(block, at, each) for each in _with_simpler_operand(statement))
        else:
            yield _put(block, at)
            yield from (_put(block, at, *inner) for inner in statement.blocks)
        for number, inner in enumerate(statement.blocks):
            for each in _smaller(inner, expressions):
                yield _put(
                    block, at, replace(statement, blocks=_put(statement.blocks, number, each))
                )


def reduce(program, fails, seconds):
    deadline = time.monotonic() + seconds
    for expressions in (False, True, False):
        tried = 0
        while time.monotonic() < deadline:
            body = next(itertools.islice(_smaller(program.body, expressions), tried, None), None)
            if body is None:
                break
            candidate = replace(program, body=body)
            try:
                is_better = bool(candidate.expected()) and fails(candidate)
            except Unspecified:
                is_better = False
            program, tried = (candidate, tried) if is_better else (program, tried + 1)
    return program
