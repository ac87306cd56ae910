"""Reads the syntax tree that clang prints with -ast-dump, which has one node on each line.

Clang does not promise to keep this format, so whoever relies on it must also look for something
that is known to be there, as strictness/references.py does.

The JSON form is easier to read, but costs too much. Measured with zig 0.17 and Python 3.11 on
x86-64 Linux, for ggml-metal.metal (11,887 lines, which take 8 to 10 s of CPU time to check):

                                         text    JSON
    Size of the dump                    13 MB  152 MB
    CPU time to print and to read it    0.6 s   2.5 s
    Python's peak memory                67 MB  359 MB

The JSON figures are for `json.loads` alone, with no search of the tree. -ast-dump-filter selects
by name, and cannot leave out the functions that do not matter. Also, `json.loads` exceeds Python's
recursion limit on a valid kernel that sums 500 terms.
"""

import re
from collections.abc import Collection, Iterator

from numetal._compiler.source.tokens import Token

DUMP_FLAGS = ("-fsyntax-only", "-Xclang=-ast-dump")

_NODE = re.compile(r"([| `]*)-(\w+) 0x")
_FLOAT_OPTION = re.compile(r" FPContractMode=\d")  # Ends most lines after a pragma that sets it.
_TYPE = re.compile(r" '([^']*)'")
_FUNCTION = re.compile(r"-(?:Function|CXXMethod|CXXConversion)Decl (0x\w+) ([^'\n]*)")
_CALLEE = re.compile(r"(?:Function|CXXMethod) (0x\w+)|<bound member function type>.* (0x\w+)")


class SyntaxTree:
    """A node is an index into `lines`, and is parsed only when it is asked about.

    The dump leaves out the precompiled standard library, so its functions are the user's own.
    """

    def __init__(self, dump: str, files: Collection[str]) -> None:
        """`files` are the names of the user's files, in which `place` finds its answers."""
        self.lines = _FLOAT_OPTION.sub("", dump).split("\n")
        self._user_functions = {
            found[1] for found in _FUNCTION.finditer(dump) if " implicit " not in found[2]
        }
        names = "|".join(map(re.escape, files))
        self._location = re.compile(rf"(?<!at )({names}|\bline):(\d+):(\d+)|\bcol:(\d+)")

    def find(self, kinds: Collection[str]) -> Iterator[int]:
        return (i for i in range(len(self.lines)) if self.kind(i) in kinds)

    def kind(self, i: int) -> str:
        found = _NODE.match(self.lines[i])
        return found[2] if found else ""

    def type(self, i: int) -> str:
        """With its typedefs resolved."""
        return (
            self.lines[i].split("'")[3]
            if "':'" in self.lines[i]
            else _TYPE.findall(self.lines[i])[0]
        )

    def _depth(self, i: int) -> int:
        return self.lines[i].find("-")

    def parent(self, i: int, through: Collection[str] = ()) -> int:
        """The nearest ancestor whose kind is not one of `through`."""
        depth = self._depth(i)
        while i > 0 and not (self.kind(i) and self._depth(i) < depth):
            i -= 1
        return self.parent(i, through) if self.kind(i) in through else i

    def names_user_function(self, line: str) -> bool:
        found = _CALLEE.search(line)
        return found is not None and (found[1] or found[2]) in self._user_functions

    def calls_user_function(self, call: int) -> bool:
        callee = call + 1 + (self.kind(call + 1) == "ImplicitCastExpr")
        return self.names_user_function(self.lines[callee])

    def place(self, node: int) -> Token:
        """A location omits the file and line if they have not changed, so this searches back."""
        first = self._location.findall(self.lines[node])[:1]
        column = int(first[0][2] or first[0][3]) if first else 1
        number = None
        for i in range(node, -1, -1):
            for file, line, *_ in reversed(
                first if i == node else self._location.findall(self.lines[i])
            ):
                number = number or line
                if file not in ("", "line"):
                    return Token("", 0, file, int(number), column)
        return Token("", 0, "<source>", 1, 1)
