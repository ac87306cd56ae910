"""Rewrites the valid MSL that clang refuses. Only types reveal it, so clang's errors find it."""

import collections
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from numetal._compiler import installation, toolchain
from numetal._errors import CompileError

# Unlike the place before them, these count the lines of the text itself and ignore #line.
_RANGES = re.compile(r"(?<=\d:)((?:\{\d+:\d+-\d+:\d+\})+):")
_ERROR = re.compile(rf"^(.*?){_RANGES.pattern} (?:error|warning): (.*)", re.MULTILINE)
_RANGE = re.compile(r"\{(\d+):(\d+)-(\d+):(\d+)\}")

# Clang has no cast between half and bfloat.
_NARROW_CAST = re.compile(r"cast from (?=.*(?:__bf16|_Float16)).* is not allowed")
# `condition ? buffer[i] : Struct()`, where neither branch has all the other's qualifiers.
_MIXED_SPACES = re.compile(
    r"incompatible operand types .*(?:__global|__local|device|constant|threadgroup)"
)
# `condition ? packed : unpacked`. Unary plus unpacks a vector.
_MIXED_PACKING = re.compile(r"conditional expression is ambiguous; '[^']*(?:vec|\w[234]')")
# With two constants, clang would fold these before arithmetic.py could define them.
_UNDEFINED = re.compile(
    r"shift count (?:>= width|is negative)|(?:division|remainder) by zero is undef"
)
# In a template that sees any overload of an operator, clang forgets that a swizzle is a property.
_BAD_OPERAND = re.compile(
    r"invalid operands to|invalid argument type|no viable overloaded '.+='|"
    r"expression is not assignable|cannot (?:in|de)crement"
)
# `v.xy.x = 1` and `v.xy[0] = 1`, where the inner swizzle is a temporary.
_NESTED_TARGET = re.compile(r"call to '__set_\w+'|return value because function 'operator\[\]<")
# `float4 v = {1, 2}`. Only the text tells it from `float4(1, 2)`, which Metal refuses.
_SHORT_LIST = re.compile(r"no matching constructor .*\bvec(?:tor)?<|no viable overloaded '='")
_SWIZZLE = re.compile(rb"(\.|->)\s*([xyzw]{1,4}|[rgba]{1,4})[\s)]*\Z")
_UPDATE_AFTER = re.compile(rb"\s*(?:(?:[-+*/%&|^]|<<|>>)=|\+\+|--)")
# An expression may need several remedies, one after another. This many means that none helps.
_MAX_ROUNDS_FOR_AN_EXPRESSION = 8


class _Wrap(NamedTuple):
    """Text to put on either side of a range of bytes."""

    start: int
    end: int
    opening: str
    closing: str = ")"


def _is_updated(text: bytes, start: int, end: int) -> bool:
    return bool(_UPDATE_AFTER.match(text, end)) or text[:start].rstrip().endswith((b"++", b"--"))


def _final_swizzles(text: bytes, start: int, end: int) -> Iterator[re.Match[bytes]]:
    """Those that end the expression and may be applied to one another, the last first."""
    while swizzle := _SWIZZLE.search(text, start, end):
        yield swizzle
        if swizzle[1] == b"->":
            break
        end = swizzle.start()


def _before_subscript(text: bytes, start: int, end: int) -> int:
    depth = 0
    for i in reversed(range(start, start + len(text[start:end].rstrip(b") \t\n")))):
        depth += (text[i] == ord("]")) - (text[i] == ord("["))
        if depth == 0:
            return i if text[i] == ord("[") else end
    return end


def _assignable(text: bytes, start: int, end: int) -> list[_Wrap]:
    """Each lambda serves where the object is not a vector, but has a member of that name."""
    wraps = []
    for swizzle in _final_swizzles(text, start, _before_subscript(text, start, end)):
        # The object starts inside any parentheses that close after its swizzle.
        rest = text[swizzle.end(2) : end]
        depth = rest.count(b")") - rest.count(b"(")
        if not (opening := re.compile(rb"(?:\s*\(){%d}" % depth).match(text, start)):
            return []
        lanes = ", ".join(str(b"xyzwrgba".index(letter) % 4) for letter in swizzle[2])
        element, holder = ("", "__object") if swizzle[1] == b"." else ("[0]", "(&__object)")
        member = f"{element}, [](auto& __object) -> auto& {{ return {holder}"
        wraps += [
            _Wrap(opening.end(), swizzle.end(2), f"__numetal::assignable<{lanes}>("),
            _Wrap(swizzle.start(), swizzle.end(2), member, "; }"),
        ]
    return wraps


def _remedies(message: str, operands: list[tuple[int, int]], text: bytes) -> Iterator[_Wrap]:
    if _NARROW_CAST.search(message):
        yield _Wrap(*operands[-1], "__numetal::castable(")
    elif _UNDEFINED.search(message):
        yield _Wrap(*operands[-1], "__numetal::unfolded(")
    elif _MIXED_SPACES.search(message):
        yield from (_Wrap(start, end, "auto(") for start, end in operands)
    elif _MIXED_PACKING.search(message):
        yield from (_Wrap(start, end, "+(") for start, end in operands)
    elif _SHORT_LIST.search(message):
        start, end = operands[-1]
        if text.startswith(b"{", start):
            yield _Wrap(start + 1, end, "__numetal::zero_extended(), ", "")
    elif _NESTED_TARGET.search(message):
        start, end = operands[0]
        # A lone swizzle that cannot be set is the user's fault, which clang has put well.
        last = _SWIZZLE.search(text, start, end)
        if not last or _SWIZZLE.search(text, start, last.start()):
            yield from _assignable(text, start, end)
    elif _BAD_OPERAND.search(message):
        for start, end in operands:
            if not _SWIZZLE.search(text, start, end):
                continue
            if _is_updated(text, start, end):
                yield from _assignable(text, start, end)
            else:
                yield _Wrap(start, end, "auto(")


def _wraps(log: str, text: bytes) -> Iterator[_Wrap]:
    starts = list(itertools.accumulate((len(line) + 1 for line in text.split(b"\n")), initial=0))
    for place, ranges, message in _ERROR.findall(log):
        if not place.startswith(str(installation.STDLIB)):
            operands = [
                (starts[line - 1] + column - 1, starts[end_line - 1] + end_column - 1)
                for line, column, end_line, end_column in (
                    map(int, numbers) for numbers in _RANGE.findall(ranges)
                )
            ]
            for wrap in _remedies(message, operands, text):
                if not text.startswith(wrap.opening.encode(), wrap.start):
                    yield wrap


def _applied(wraps: list[_Wrap], text: bytes, start: int, end: int) -> bytes:
    # At one place, ranges close from the inside out, and then others open from the outside in.
    insertions = [(wrap.end, 0, -wrap.start, wrap.closing) for wrap in wraps]
    insertions += [(wrap.start, 1, -wrap.end, wrap.opening) for wrap in wraps]
    edited = bytearray(text[start:end])
    for position, _, _, piece in sorted(insertions, reverse=True):
        edited[position - start : position - start] = piece.encode()
    return bytes(edited)


def _replacements(wraps: set[_Wrap], text: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each shortest run of whole lines that holds whole wraps, before and after."""
    pending = sorted(wraps, reverse=True)
    while pending:
        start = end = text.rindex(b"\n", 0, pending[-1].start)
        run: list[_Wrap] = []
        while pending and (not run or pending[-1].start < end):
            run.append(pending.pop())
            end = max(end, text.index(b"\n", run[-1].end) + 1)
        yield text[start:end], _applied(run, text, start, end)


def _endless(log: str, line: int) -> CompileError:
    """Gives up on this line of the text, at the place that clang's log has for it."""
    places = (place for place, ranges, _ in _ERROR.findall(log) if f"{{{line}:" in ranges)
    file_and_line = next(places, "<source>:1:1:").rsplit(":", 2)[0]
    return CompileError(
        f"{file_and_line}:1: error: numetal cannot rewrite this line into C++ that clang accepts; "
        "if it is valid MSL, split it into simpler statements on lines of their own"
    )


class _Progress:
    """Counts the repairs of each expression, by its place before any repair moved it.

    There are only so many such places, so the repairs must end.
    """

    def __init__(self, text: bytes) -> None:
        self._is_original = b"1" * len(text)  # For each byte of the text as it grows.
        self._rounds: collections.Counter[tuple[int, int]] = collections.Counter()

    def stalls_at(self, wraps: set[_Wrap]) -> _Wrap | None:
        """Takes note of one round's wraps. Gives one that is futile, if there is any."""
        marks = self._is_original
        places = {(marks.count(b"1", 0, w.start), marks.count(b"1", 0, w.end)): w for w in wraps}
        self._rounds.update(places.keys())
        blanks = [_Wrap(w.start, w.end, "0" * len(w.opening), "0" * len(w.closing)) for w in wraps]
        self._is_original = _applied(blanks, marks, 0, len(marks))
        [(place, rounds)] = self._rounds.most_common(1)
        return places[place] if rounds > _MAX_ROUNDS_FOR_AN_EXPRESSION else None


class Repairs:
    """Remembers what one source needed, so that its other kernels compile at the first attempt."""

    def __init__(self) -> None:
        self._known: list[tuple[bytes, bytes]] = []

    def compile_msl(
        self, text: str, flags: Sequence[str], action: Sequence[str]
    ) -> tuple[str, str]:
        action = (*action, "-fdiagnostics-print-source-range-info")
        # Clang's columns count bytes.
        source = f"\n{text}\n".encode(errors="replace")
        for before, after in self._known:
            source = source.replace(before, after)
        learnt: list[tuple[bytes, bytes]] = []
        progress = _Progress(source)
        while True:
            try:
                output, log = toolchain.compile_msl(source.decode(), flags, action)
            except toolchain.CompilerCrash as crash:
                # Clang may have met it in recovering from an error that can be repaired.
                if not any(_wraps(str(crash), source)):
                    raise
                output, log = None, str(crash)
            except CompileError as error:
                output, log = None, str(error)
            if wraps := set(_wraps(log, source)):
                if futile := progress.stalls_at(wraps):
                    raise _endless(log, source.count(b"\n", 0, futile.start) + 1)
                learnt += _replacements(wraps, source)
                source = _applied(list(wraps), source, 0, len(source))
                # A template's every instantiation repeats its errors, which would hide the rest.
                action = (*action, "-ferror-limit=0")
            elif output is None:
                raise CompileError(_RANGES.sub("", log))
            else:
                self._known += learnt
                return output, _RANGES.sub("", log)
