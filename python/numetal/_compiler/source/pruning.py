"""Spares the front end most of a built-in text, which is headers and other kernels.

A function that nothing names is removed, so clang never parses it. A declaration with no word that
any rewrite looks for stays, but is not tokenized. This is only for speed, and is not for a user's
source, all of which must be checked.

    Before:  inline int unused(int x) { return x; }
             inline int twice(int x) { return 2 * x; }
             kernel void k(device int* x) { *x = twice(*x); }
    After:   inline int twice(int x) { return 2 * x; }         (skipped)
             kernel void k(device int* x) { *x = twice(*x); }
"""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from numetal._compiler.source.comments import blank_comments
from numetal._compiler.source.keywords import LATER_KEYWORDS
from numetal._compiler.source.syntax import ADDRESS_SPACES, OPERATORS

_MARK = re.compile(r"""[{};]|\#.*|"(?:\\.|[^"\\\n])*"|'\\?.'""")
_NAMESPACE = re.compile(r"\bnamespace\b[\w\s:]*\Z")
_PARAMETERS_END = re.compile(r"\)\s*\Z")
_FUNCTION = re.compile(
    r"""\s* (?:\#.*\s*)* (?:\[\[[^][]*\]\]\s*)*
    (?: (?P<kernel>kernel) | (?:template\s*<[^(){}#]*>\s*)? (?:inline|constexpr) )
    \b [^(){}=#]*? \b(?P<name>\w+) \s*\(""",
    re.VERBOSE,
)
_WORD = re.compile(r"\w+")
# Other directives apply beyond the function, and so stay.
_CODE_LINE = re.compile(r"^(?:(?! *#)| *#pragma (?:clang loop|(?:no)?unroll)).*", re.MULTILINE)
_REWRITTEN_WORDS = {*ADDRESS_SPACES, *LATER_KEYWORDS, "kernel", "default", "namespace"}
_REWRITTEN_WORDS |= {"is_function_constant_defined"}
# An attribute, the checker's early return, and a literal's suffix.
_REWRITTEN_TEXT = re.compile(r"\[\s*\[|return\s*;|[\d.](?:H|bf|BF)\b")


class _Piece(NamedTuple):
    text: str
    function: str | None  # Its name, if the piece is one function that may be removed.
    is_kernel: bool
    words: frozenset[str]
    is_plain: bool


# Most pieces recur from text to text. The size is an estimate: all the headers have about 1,000.
@functools.lru_cache(maxsize=4096)
def _piece(text: str, is_one_function: bool = False) -> _Piece:
    words = frozenset(_WORD.findall(text))
    found = _FUNCTION.match(text) if is_one_function else None
    if found and (found["name"] in OPERATORS or "operator" in found[0]):
        found = None
    is_plain = words.isdisjoint(_REWRITTEN_WORDS) and not _REWRITTEN_TEXT.search(text)
    return _Piece(text, found and found["name"], bool(found and found["kernel"]), words, is_plain)


def _pieces(text: str) -> Iterator[_Piece]:
    """Whole declarations at namespace scope, and the openings and ends of namespaces."""
    start = depth = blocks = 0
    is_function = False
    for mark in _MARK.finditer(text):
        sign, end = mark[0], mark.end()
        if sign == "{" and depth == 0:
            if _NAMESPACE.search(text, start, end - 1):
                yield _piece(text[start:end])
                start, blocks = end, 0
                continue
            is_function, blocks = bool(_PARAMETERS_END.search(text, start, end - 1)), blocks + 1
        if sign == "}" and depth == 0:
            yield _piece(text[start:end])._replace(is_plain=False)
            start, blocks = end, 0
            continue
        depth += (sign == "{") - (sign == "}")
        if depth == 0 and (sign == ";" or (sign == "}" and is_function)):
            yield _piece(text[start:end], sign == "}" and blocks == 1)
            start, blocks = end, 0
    yield _piece(text[start:])._replace(is_plain=False)


def prune(text: str, kernel: str | None) -> tuple[str, list[tuple[int, int]]]:
    """What is left of a preprocessed text for one kernel, or for all if that is None, and the
    ranges of it to skip."""
    pieces = list(_pieces(blank_comments(text) if "/*" in text or "//" in text else text))
    unused: dict[str | None, list[_Piece]] = {}
    for piece in pieces:
        is_root = piece.is_kernel and (kernel is None or kernel.endswith(piece.function or ""))
        unused.setdefault(None if is_root else piece.function, []).append(piece)
    pending = unused.pop(None)
    while pending:
        for name in unused.keys() & pending.pop().words:
            pending += unused.pop(name)

    skipped: list[tuple[int, int]] = []
    kept, position = [], 0
    for piece in pieces:
        is_unused = piece in unused.get(piece.function, ())
        kept.append(_CODE_LINE.sub("", piece.text) if is_unused else piece.text)
        start, position = position, position + len(kept[-1])
        if is_unused or piece.is_plain:
            if skipped and skipped[-1][1] == start:
                start = skipped.pop()[0]
            skipped.append((start, position))
    return "".join(kept), skipped
