"""C++ tokens that know their place in the user's files, and edits that keep those places."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from numetal._errors import CompileError

_TOKEN = re.compile(
    r"""
    (?=\S|^|\n) (?:
      (?P<directive>^[ \t]*\#(?:/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|//.*|.)*)
    | (?P<newline>\n)
    | (?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))
    | (?P<token>
          R"(?P<fence>[^\s()\\]{0,16})\((?s:.*?)(?:\)(?P=fence)"|\Z)
        | \.?\d(?:[eEpP][+-]|'\w|[\w.])*
        | [\w$]+
        | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'?
        | :: | -> | \.\.\. | && | \|\| | \+\+ | -- | <<=? | >>= | [-+*/%&|^!=<>]=
        | \S
      )
    )
    """,
    re.VERBOSE | re.MULTILINE,
)
_DIRECTIVE_OR_REST = re.compile(r"(?P<directive>^[ \t]*#.*)|[^#]*\n|[^#]+", re.MULTILINE)
LINE_DIRECTIVE = re.compile(r'\s*#\s*(?:line\s+)?(\d{1,10})\b(?:\s+"((?:\\.|[^"\\])*)")?')
_ESCAPE = re.compile(rb"\\([0-7]{3}|.)")
_NAMED_ESCAPES = {b"n": b"\n", b"t": b"\t"}

# After an edit, spaces put the next token back in its column, but only up to this one. A macro can
# expand to one very long line, whose padding would grow quadratically. The value is an estimate.
_MAX_PADDING = 400


class Token(NamedTuple):
    """`>>` is two tokens. Lines and columns count from 1."""

    text: str
    start: int
    file: str
    line: int
    column: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_name(self) -> bool:
        return self.text.isidentifier()

    def diagnostic(self, severity: str, message: str) -> str:
        return f"{self.file}:{self.line}:{self.column}: {severity}: {message}"

    def error(self, message: str) -> CompileError:
        return CompileError(self.diagnostic("error", message))


def unescape(literal: str) -> str:
    """The text between a string literal's quotes."""

    def character(found: re.Match[bytes]) -> bytes:
        code = found[1]
        return bytes([int(code, 8) & 255]) if len(code) == 3 else _NAMED_ESCAPES.get(code, code)

    return _ESCAPE.sub(character, literal.encode(errors="replace")).decode(errors="replace")


def _scan(text: str, skipped: Iterable[tuple[int, int]]) -> Iterator[re.Match[str]]:
    position = 0
    for start, stop in skipped:
        yield from _TOKEN.finditer(text, position, start)
        yield from _DIRECTIVE_OR_REST.finditer(text, start, stop)
        position = stop
    yield from _TOKEN.finditer(text, position)


def tokenize(text: str, skipped: Iterable[tuple[int, int]] = ()) -> tuple[list[Token], list[Token]]:
    """The tokens, and a second list with one token for each directive other than `#line`.

    Only directives are read in the `skipped` ranges, which must have no comments.
    """
    tokens: list[Token] = []
    directives: list[Token] = []
    file, line, line_start = "<source>", 1, 0
    for found in _scan(text, skipped):
        kind, piece, start = found.lastgroup, found[0], found.start()
        if kind == "token":
            tokens.append(Token._make((piece, start, file, line, start - line_start + 1)))
        elif kind == "directive":
            if marker := LINE_DIRECTIVE.match(piece):
                line = int(marker[1]) - 1
                file = file if marker[2] is None else unescape(marker[2])
            else:
                directives.append(Token(piece, start, file, line, 1))
        if "\n" in piece:
            line += piece.count("\n")
            line_start = start + piece.rindex("\n") + 1
    return tokens, directives


def spell(tokens: Iterable[Token]) -> str:
    """The tokens on one line, with a space wherever the source had a gap."""
    pieces, end = [], None
    for token in tokens:
        pieces.append(token.text if end in (None, token.start) else " " + token.text)
        end = token.end
    return "".join(pieces)


def placed_at(line: int, column: int = 1) -> str:
    """Text that makes clang report the next token at this line and column."""
    return f"\n#line {line}\n" + " " * (column - 1 if column < _MAX_PADDING else 0)


class Edits:
    """Changes to a text. Whatever is left alone keeps its line and column."""

    def __init__(self, text: str) -> None:
        self._text = text
        # Start, end, replacement, and a token at or before the end, to find its place from.
        self._changes: list[tuple[int, int, str, Token]] = []

    def copy(self) -> "Edits":
        duplicate = Edits(self._text)
        duplicate._changes = self._changes.copy()
        return duplicate

    def replace(self, first: Token, last: Token, text: str = "") -> None:
        """Also drops any other change inside that range."""
        self._changes.append((first.start, last.end, text, last))

    def before(self, token: Token, text: str) -> None:
        self._changes.append((token.start, token.start, text, token))

    def after(self, token: Token, text: str) -> None:
        self._changes.append((token.end, token.end, text, token))

    def apply(self) -> str:
        pieces, position = [], 0
        in_order = sorted(self._changes, key=lambda c: (c[0], c[1] > c[0], -c[1]))
        for start, end, text, anchor in in_order:
            if start < position:
                continue
            pieces.append(self._text[position:start])
            position = end
            column = anchor.column + end - anchor.start
            if len(text) < end - start and "\n" not in self._text[start:end]:
                pieces.append(text.ljust(end - start))
            else:
                pieces.append(f" {text}{placed_at(anchor.line, column)}")
        return "".join(pieces) + self._text[position:]
