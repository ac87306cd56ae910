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


def _without_a_run(block):
    """Each try costs a compile, so the large steps come first."""
    for length in (len(block) // 2, len(block) // 4):
        for start in range(0, len(block), length) if length > 1 else ():
            yield (*block[:start], *block[start + length :])


def _changed(block, changes):
    """The block with one statement, at any depth, replaced by those that `changes` gives."""
    for at, statement in reversed(list(enumerate(block))):
        yield from (_put(block, at, *others) for others in changes(statement))
        for number, inner in enumerate(statement.blocks):
            for each in _changed(inner, changes):
                blocks = _put(statement.blocks, number, each)
                yield _put(block, at, replace(statement, blocks=blocks))


def _without_a_statement(block):
    return _changed(block, lambda statement: [(), *statement.blocks])


def _with_a_simpler_expression(block):
    return _changed(block, lambda statement: zip(_with_simpler_operand(statement)))


_STAGES = _without_a_run, _without_a_statement, _with_a_simpler_expression, _without_a_statement


def reduce(program, fails, seconds):
    deadline = time.monotonic() + seconds
    for smaller in _STAGES:
        tried = 0
        while time.monotonic() < deadline:
            body = next(itertools.islice(smaller(program.body), tried, None), None)
            if body is None:
                break
            candidate = replace(program, body=body)
            try:
                is_better = bool(candidate.expected()) and fails(candidate)
            except Unspecified:
                is_better = False
            program, tried = (candidate, tried) if is_better else (program, tried + 1)
    return program
