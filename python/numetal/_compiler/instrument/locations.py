"""Reads an instruction's place in the source from the debug information."""

import re

from numetal._compiler.ir.module import Module
from numetal._compiler.source.float64 import is_float64_file
from numetal._compiler.source.tokens import unescape


def source_location(module: Module, instruction: str) -> tuple[str, int]:
    """The file and the line, or for <numetal/float64.h> those of the call that led there. The line
    is 0 if it is not known."""
    found = re.search(r"!dbg !(\d+)", instruction)
    if found is None:
        return "<source>", 0
    node = module.metadata[int(found[1])]
    file, line = _place(module, node)
    while is_float64_file(file) and (call := re.search(r"\binlinedAt: !(\d+)", node)):
        node = module.metadata[int(call[1])]
        file, line = _place(module, node)
    return file, line


def _place(module: Module, node: str) -> tuple[str, int]:
    line = re.search(r"\bline: (\d+)", node)
    while not node.startswith("!DIFile"):
        link = re.search(r"\bfile: !(\d+)", node) or re.search(r"\bscope: !(\d+)", node)
        assert link, node
        node = module.metadata[int(link[1])]
    return _file_name(node), int(line[1]) if line else 0


def _file_name(node: str) -> str:
    """LLVM escapes a byte in hexadecimal, and `unescape` reads C's octal."""
    escaped = re.findall(r'filename: "([^"]*)"', node)[0]
    return unescape(re.sub(r"\\([0-9A-F]{2})", lambda code: f"\\{int(code[1], 16):03o}", escaped))
