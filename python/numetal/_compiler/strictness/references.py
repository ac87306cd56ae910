"""Metal's rules on pointers and references, which need the types in clang's syntax tree.

    void twice(thread float& x);
    twice(out[0]);              // Refused by Metal if `out` is a device pointer.
    thread float* p = &v[1];    // Refused by Metal if `v` is a vector.

Clang accepts both. To it, `thread` is the generic address space, to which every other one converts,
and a vector is a class. So such conversions are looked for in the tree of the user's code.
"""

import re
from collections.abc import Callable, Collection, Iterator

from numetal._compiler.clang.syntax_tree import DUMP_FLAGS, SyntaxTree
from numetal._compiler.source.syntax import Outline
from numetal._compiler.source.tokens import Token
from numetal._compiler.strictness.violation import Violation

_SUBSCRIPT = re.compile(r"'operator\[\]' '[^'(]*&\s*\([^,']*\bvector<[^,>]*, \d(?:, false)?> &")
_SPACE = re.compile(r"__(?:global_device|global_host|local)\b")
_CALLS = ("CallExpr", "CXXOperatorCallExpr", "CXXMemberCallExpr")

# Every source is dumped with this probe after it. The probe breaks each rule, so if a violation
# goes missing, the format of the dump has changed and the user's code has not been checked either.
_PROBE_FILE = "<probe>"
_PROBE = f"""
#line 1 "{_PROBE_FILE}"
namespace __numetal_probe {{ struct box {{ void get(); void operator()() const; }};
void take(float&);
void probe(device float* out, threadgroup box& object, ::__numetal::vector<float, 4> v) {{
  (void)(float*)out;
  object.get();
  object();
  __numetal_probe::take(*out);
  float* pointer = out;
  pointer = out;
  (void)&v[1];
  float& element = v[1];
  __numetal_probe::take(v[1]);
}} }}
"""
# The line and column of each violation in the probe, and whether it is certain.
_PROBE_VIOLATIONS = [
    (4, 9, False),
    (5, 3, True),
    (6, 3, True),
    (7, 25, True),
    (8, 20, True),
    (9, 13, True),
    (10, 10, True),
    (11, 20, True),
    (12, 25, True),
]
_UNREADABLE = Violation(
    Token("", 0, "<source>", 1, 1),
    "numetal cannot read this compiler's syntax tree, so it has not checked that Metal accepts "
    "this source's pointers and references; please report the output of `zig version` to numetal",
    is_certain=False,
)


def needs_tree(outline: Outline) -> bool:
    """Most sources have neither a `thread` pointer nor a method, which saves a run of clang."""
    return any(token.text == "thread" for token in outline.tokens) or any(
        owner and member.parameters for member, owner in outline.all_declarations()
    )


def reference_violations(
    text: str, files: Collection[str], run_clang: Callable[[str, tuple[str, ...]], str]
) -> list[Violation]:
    """`text` is C++ that clang accepts. `run_clang` gives clang's output for a text and flags."""
    dump = run_clang(text + _PROBE, (*DUMP_FLAGS, "-w"))
    violations = list(_tree_violations(SyntaxTree(dump, {*files, _PROBE_FILE})))
    in_probe = [each for each in violations if each.token.file == _PROBE_FILE]
    if [(v.token.line, v.token.column, v.is_certain) for v in in_probe] != _PROBE_VIOLATIONS:
        return [_UNREADABLE]
    return [each for each in violations if each.token.file != _PROBE_FILE]


def _tree_violations(tree: SyntaxTree) -> Iterator[Violation]:
    for i, line in enumerate(tree.lines):
        if "<AddressSpaceConversion>" in line and "part_of_explicit_cast" not in line:
            yield from _conversion_violations(tree, i)
        elif "'operator[]'" in line and _SUBSCRIPT.search(line):
            yield from _element_violations(tree, tree.parent(tree.parent(i)))


def _conversion_violations(tree: SyntaxTree, cast: int) -> Iterator[Violation]:
    if tree.kind(cast) != "ImplicitCastExpr":
        yield Violation(tree.place(cast), "Metal may refuse a cast between address spaces", False)
        return
    source = _SPACE.search(tree.type(cast + 1))
    if source is None or _SPACE.search(tree.type(cast)):
        return
    user = tree.parent(cast, through=("ImplicitCastExpr", "ParenExpr"))
    kind, line = tree.kind(user), tree.lines[user]
    if kind == "MemberExpr" and tree.names_user_function(line):
        yield Violation(
            tree.place(cast),
            f"this method is for thread objects, and the object is in {source[0]} memory; copy "
            "the object, or write that address space after the method's parameters",
        )
    elif (
        (kind in _CALLS and tree.calls_user_function(user))
        or (kind == "VarDecl" and " __" not in line.partition("'")[0])
        or (kind == "BinaryOperator" and line.endswith("'='"))
    ):
        # Metal might bind a const reference to a copy.
        is_const_reference = " lvalue " in tree.lines[cast] and tree.type(cast).startswith("const")
        # The object of an overloaded operator follows the two nodes that name the method.
        is_object = cast == user + 3 and " CXXMethod " in tree.lines[user + 2]
        yield Violation(
            tree.place(cast),
            f"a thread pointer, reference or method cannot take an object in {source[0]} memory; "
            "copy the object, or declare that address space",
            is_certain=is_object or not is_const_reference,
        )


def _element_violations(tree: SyntaxTree, subscript: int) -> Iterator[Violation]:
    user = tree.parent(subscript, through=("ParenExpr",))
    kind, line = tree.kind(user), tree.lines[user]
    if kind == "UnaryOperator" and "prefix '&'" in line:
        yield Violation(tree.place(subscript), "a vector element has no address in Metal")
    elif kind == "VarDecl" or (kind == "CallExpr" and tree.calls_user_function(user)):
        message = "a non-const reference cannot bind to a vector element; use a variable"
        yield Violation(tree.place(subscript), message)
