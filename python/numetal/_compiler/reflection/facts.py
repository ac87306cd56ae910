"""Reads from the IR the values of attributes, which source/facts.py had clang evaluate."""

import re
from collections.abc import Iterable

from numetal._compiler.ir.module import Module
from numetal._compiler.source.facts import Fact

_FACT = re.compile(
    r"^.*call void @__numetal_attribute\(i32 (\d+), i32 (\d+), i64 ([^)]+)\).*\n", re.M
)


def read_facts(module: Module, functions: Iterable[str]) -> dict[tuple[int, Fact], int | None]:
    """The value of each fact in these functions by subject and kind, or None if not constant."""
    return {
        (int(subject), Fact(int(fact))): None if value.startswith("%") else int(value)
        for name in functions
        if "@__numetal_attribute(" in module.symbols[name]
        for subject, fact, value in _FACT.findall(module.symbols[name])
    }


def without_facts(ir: str) -> str:
    return _FACT.sub("", ir)
