"""Metal's rules on references, which only clang's syntax tree can settle.

The front end spells `thread` as the generic address space, to which every other one converts. So
the conversions that Metal lacks are looked for in the tree, wherever they lead to the user's code.
"""

import re
from collections.abc import Collection, Iterator

from numetal._compiler.source.syntax import Outline
from numetal._compiler.source.tokens import Token
from numetal._compiler.strictness.declarations import Violation

DUMP = ("-fsyntax-only", "-w", "-Xclang=-ast-dump")

_NODE = re.compile(r"([| `]*)-(\w+) 0x")
_TYPE = re.compile(r" '([^']*)'")
_FUNCTION = re.compile(r"-(?:Function|CXXMethod|CXXConversion)Decl (0x\w+) ([^'\n]*)")
_CALLEE = re.compile(r"(?:Function|CXXMethod) (0x\w+)|<bound member function type>.* (0x\w+)")
_SUBSCRIPT = re.compile(r"'operator\[\]' '[^'(]*&\s*\([^,']*\bvector<[^,>]*, \d(?:, false)?> &")
_SPACE = re.compile(r"__(?:global_device|global_host|local)\b")
_CALLS = ("CallExpr", "CXXOperatorCallExpr", "CXXMemberCallExpr")


def needs_tree(outline: Outline) -> bool:
    """Most sources have neither a `thread` pointer nor a method, and are spared a run of clang."""
    return any(token.text == "thread" for token in outline.tokens) or any(
        owner and member.parameters for member, owner in outline.all_declarations()
    )


def tree_violations(dump: str, files: Collection[str]) -> Iterator[Violation]:
    tree = _Tree(dump, files)
    for i, line in enumerate(tree.lines):
        if "<AddressSpaceConversion>" in line and "part_of_explicit_cast" not in line:
            yield from _conversion_violations(tree, i)
        elif "'operator[]'" in line and _SUBSCRIPT.search(line):
            yield from _element_violations(tree, tree.parent(tree.parent(i)))


def _conversion_violations(tree: "_Tree", cast: int) -> Iterator[Violation]:
    if tree.kind(cast) != "ImplicitCastExpr":
        yield Violation(tree.place(cast), "Metal may refuse a cast between address spaces", False)
        return
    source = _SPACE.search(tree.type(cast + 1))
    if source is None or _SPACE.search(tree.type(cast)):
        return
    user = tree.parent(cast, through=("ImplicitCastExpr", "ParenExpr"))
    kind, line = tree.kind(user), tree.lines[user]
    if kind == "MemberExpr" and tree.names_own_function(line):
        yield Violation(
            tree.place(cast),
            f"this method is for thread objects, and the object is in {source[0]} memory; copy "
            "the object, or write that address space after the method's parameters",
        )
    elif (
        (kind in _CALLS and tree.calls_own_function(user))
        or (kind == "VarDecl" and " __" not in line.partition("'")[0])
        or (kind == "BinaryOperator" and line.endswith("'='"))
    ):
        # Metal might bind a const reference to a copy.
        is_const_reference = " lvalue " in tree.lines[cast] and tree.type(cast).startswith("const")
        is_object = cast == user + 3 and " CXXMethod " in tree.lines[user + 2]
        yield Violation(
            tree.place(cast),
            f"a thread pointer, reference or method cannot take an object in {source[0]} memory; "
            "copy the object, or declare that address space",
            is_certain=is_object or not is_const_reference,
        )


def _element_violations(tree: "_Tree", subscript: int) -> Iterator[Violation]:
    user = tree.parent(subscript, through=("ParenExpr",))
    kind, line = tree.kind(user), tree.lines[user]
    if kind == "UnaryOperator" and "prefix '&'" in line:
        yield Violation(tree.place(subscript), "a vector element has no address in Metal")
    elif kind == "VarDecl" or (kind == "CallExpr" and tree.calls_own_function(user)):
        message = "a non-const reference cannot bind to a vector element; use a variable"
        yield Violation(tree.place(subscript), message)


class _Tree:
    """A textual dump, one node a line. Only the few nodes that matter are parsed."""

    def __init__(self, dump: str, files: Collection[str]) -> None:
        self.lines = dump.split("\n")
        self._own = {found[1] for found in _FUNCTION.finditer(dump) if " implicit " not in found[2]}
        names = "|".join(map(re.escape, files))
        self._location = re.compile(rf"(?<!at )({names}|\bline):(\d+):(\d+)|\bcol:(\d+)")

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
        depth = self._depth(i)
        while i > 0 and not (self.kind(i) and self._depth(i) < depth):
            i -= 1
        return self.parent(i, through) if self.kind(i) in through else i

    def names_own_function(self, line: str) -> bool:
        found = _CALLEE.search(line)
        return found is not None and (found[1] or found[2]) in self._own

    def calls_own_function(self, call: int) -> bool:
        callee = call + 1 + (self.kind(call + 1) == "ImplicitCastExpr")
        return self.names_own_function(self.lines[callee])

    def place(self, node: int) -> Token:
        """Each location in a dump leaves out what it shares with the one before."""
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
