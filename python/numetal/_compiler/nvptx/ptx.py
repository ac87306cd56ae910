"""Reads PTX, for the post-conditions. It shares no pattern with the passes that they check."""

import re
from typing import NamedTuple

_STATEMENT = re.compile(r"\b([a-z]\w*)((?:\.[\w:]+)+)\s+([^;\n]*);")
_DECLARATION = re.compile(r"\.reg\s+\.[a-z]+(\d+)\s+(%[a-z]+)")
_TYPE = re.compile(r"\.((?:bf|[bfsu])\d\w*)")
_REGISTER = re.compile(r"%[a-z]+\d+\b")


class PtxInstruction(NamedTuple):
    """`cvt.rn.f32.u32 %r2, %r1;` is ("cvt", ".rn.f32.u32", "%r2, %r1")."""

    opcode: str
    modifiers: str
    operands: str

    def __str__(self) -> str:
        return f"{self.opcode}{self.modifiers} {self.operands};"

    @property
    def types(self) -> list[str]:
        """A conversion has two, with its result's first."""
        return _TYPE.findall(self.modifiers)

    @property
    def result(self) -> str:
        return self.operands.partition(",")[0]

    @property
    def sources(self) -> list[str]:
        return _REGISTER.findall(self.operands.partition(",")[2])


def instructions(ptx: str) -> list[PtxInstruction]:
    """Those that have modifiers and operands."""
    return list(map(PtxInstruction._make, _STATEMENT.findall(ptx)))


def register_widths(ptx: str) -> dict[str, int]:
    """The bits in each family of registers, such as `%rs`."""
    return {family: int(bits) for bits, family in _DECLARATION.findall(ptx)}
