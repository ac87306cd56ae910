"""The wrapper that repairs each kind of valid MSL that clang refuses or misreads.

MSL                         C++, with `__numetal::` left out
bfloat(a_half)              bfloat(castable(a_half))
1 << 40                     1 << unfolded(40)
c ? buffer[i] : Struct()    c ? auto(buffer[i]) : auto(Struct())
c ? packed : unpacked       c ? +(packed) : +(unpacked)
float4 v = {1, 2}           float4 v = {zero_extended(), 1, 2}
float4(v.xy, 1)             float4(paired(), v.xy, 1)
f({1, 2})                   f({zero_extended(), 1, 2})
cross({0, 1, 0}, v)         cross(listed(/*{*/0, 1, 0/*}*/), v)
constant char* s = "abc"    constant char* s = constant_text("abc")
v.xy[0] = 1                 assignable<0, 1>(v, ...)[0] = 1
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from numetal._compiler import installation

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
_SHORT_LIST = re.compile(
    r"no matching constructor .*\b(?:vec|vector|matrix)<|no viable overloaded '='|"
    r"chosen constructor is explicit .*\n.*/types/(?:vector|matrix)\.h:"
)
# `float4(v.xy, 1)` and `float4{v.xy, 1}`, which differ. The words are vector.h's.
_THREE_OF_FOUR = re.compile(r"call to deleted constructor of .*: three components")
# A short list as an argument. The error points to the function's name.
_NO_OVERLOAD = re.compile(r"no matching (?:member )?function for call to")
_SHORT_ARGUMENT = re.compile(
    r"^(.*?):\d+:\d+:(?:\{(\d+):(\d+)-[\d:]+\}:)? note: "
    r".*cannot convert initializer list argument to .*\b(?:vec|vector|matrix)<",
    re.MULTILINE,
)
# `cross({0, 1, 0}, v)`. Metal's functions are overloads, and ours are templates.
_UNDEDUCED_ARGUMENT = re.compile(r"/stdlib/functions/.*couldn't infer template argument")
_ARGUMENT_LIST = re.compile(rb"\s*\{(?=[^{}]*,)")
# A string literal where a pointer to constant memory is wanted.
_TEXT_IN_CONSTANT = re.compile(
    r"^(?=.*'const char ?\[\d+\]')(?=.*(?:global_host|constant) (?:const )?char \*)", re.MULTILINE
)
_STRING = rb'"(?:\\.|[^"\\])*"'
_STRINGS = re.compile(rb"\s*%s(?:\s*%s)*\s*" % (_STRING, _STRING))
_PUNCTUATION = re.compile(_STRING + rb"|'(?:\\.|[^'\\])*'|[][(){},;]")
# Text whose commas, brackets and `=` say nothing about a list of parameters.
_INERT = re.compile(_STRING + rb"|//.*|/\*(?s:.*?)\*/|<<|[<>=!]=")
# Brackets with none inside. A comparison in a default argument does not pair with a later one.
_NESTED = re.compile(rb"[({[][^][(){}]*[])}]|<[^][(){}<>=]*>")
_SWIZZLE = re.compile(rb"(\.|->)\s*([xyzw]{1,4}|[rgba]{1,4})[\s)]*\Z")
_UPDATE_AFTER = re.compile(rb"\s*(?:(?:[-+*/%&|^]|<<|>>)=|\+\+|--)")


class Wrap(NamedTuple):
    """Text to put on either side of a range of bytes."""

    start: int
    end: int
    opening: str
    closing: str = ")"


def _is_updated(text: bytes, start: int, end: int) -> bool:
    return bool(_UPDATE_AFTER.match(text, end)) or text[:start].rstrip().endswith((b"++", b"--"))


def _final_swizzles(text: bytes, start: int, end: int) -> Iterator[re.Match[bytes]]:
    """The chain of swizzles that ends the expression, the last one first."""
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


def _assignable(text: bytes, start: int, end: int) -> list[Wrap]:
    """Makes each final swizzle assignable. The lambda is for a struct with a member so named."""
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
            Wrap(opening.end(), swizzle.end(2), f"__numetal::assignable<{lanes}>("),
            Wrap(swizzle.start(), swizzle.end(2), member, "; }"),
        ]
    return wraps


def _arguments(text: bytes, name_end: int) -> Iterator[tuple[int, int]]:
    """The range of each argument of the call whose function's name ends here."""
    depth = start = 0
    for found in _PUNCTUATION.finditer(text, name_end):
        if depth == 1 and found[0] in b",)":
            yield start, found.start()
        depth += (found[0] in b"([{") - (found[0] in b")]}")
        if depth == 1 and found[0] in b"(,":
            start = found.end()
        elif found[0] == b";" or (depth <= 0 and found[0] != b","):
            return


def _zero_extended(brace: int, end: int) -> Wrap:
    return Wrap(brace + 1, end, "__numetal::zero_extended(), ", "")


def _parameter_index(text: bytes, line: int, column: int) -> int:
    """Of the parameter that is declared here. An object parameter does not count."""
    end = len(text) - len(text.split(b"\n", line - 1)[-1]) + column - 1
    text = _INERT.sub(b" ", text[:end])
    start, depth = len(text), 0
    while start > 0 and depth >= 0:
        start -= 1
        depth += (text[start] in b")]}") - (text[start] in b"([{")
    earlier = text[start + 1 :]
    while (shorter := _NESTED.sub(b"", earlier)) != earlier:
        earlier = shorter
    return earlier.count(b",") - text.startswith(b"(this ", start)


def _may_be_short(notes: str, index: int, text: bytes) -> bool:
    """Another argument's list may be for a struct. The library's functions take none."""
    return any(
        file.startswith(str(installation.STDLIB))
        or not line
        or _parameter_index(text, int(line), int(column)) == index
        for file, line, column in _SHORT_ARGUMENT.findall(notes)
    )


def _argument_remedies(notes: str, name_end: int, text: bytes) -> Iterator[Wrap]:
    """The notes say why each overload does not fit."""
    for index, (start, end) in enumerate(_arguments(text, name_end)):
        if found := _ARGUMENT_LIST.match(text, start, end):
            if _UNDEDUCED_ARGUMENT.search(notes):
                closing = text.rindex(b"}", start, end)
                yield Wrap(found.end() - 1, found.end(), "__numetal::listed(/*", "*/")
                yield Wrap(closing, closing + 1, "/*", "*/)")
            elif _may_be_short(notes, index, text):
                yield _zero_extended(found.end() - 1, end)
        elif _TEXT_IN_CONSTANT.search(notes) and _STRINGS.fullmatch(text, start, end):
            yield Wrap(start, end, "__numetal::constant_text(")


def remedies(report: str, operands: list[tuple[int, int]], text: bytes) -> Iterator[Wrap]:
    """For one of clang's diagnostics, with its notes. It points to the `operands` in `text`."""
    message, _, notes = report.partition("\n")
    if _NARROW_CAST.search(message):
        yield Wrap(*operands[-1], "__numetal::castable(")
    elif _UNDEFINED.search(message):
        yield Wrap(*operands[-1], "__numetal::unfolded(")
    elif _MIXED_SPACES.search(message):
        yield from (Wrap(start, end, "auto(") for start, end in operands)
    elif _MIXED_PACKING.search(message):
        yield from (Wrap(start, end, "+(") for start, end in operands)
    elif _SHORT_LIST.match(report):
        start, end = operands[-1]
        if text.startswith(b"{", start):
            yield _zero_extended(start, end)
    elif _THREE_OF_FOUR.match(message):
        start, end = operands[-1]
        is_list = text.startswith(b"{", start)
        yield (
            _zero_extended(start, end) if is_list else Wrap(start, end, "__numetal::paired(), ", "")
        )
    elif _TEXT_IN_CONSTANT.search(message):
        literals = (each for each in operands if _STRINGS.fullmatch(text, *each))
        yield from (Wrap(*each, "__numetal::constant_text(") for each in literals)
    elif _NESTED_TARGET.search(message):
        start, end = operands[0]
        # A single swizzle that cannot be set is the user's error, so keep clang's message.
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
                yield Wrap(start, end, "auto(")
    elif _NO_OVERLOAD.match(message):
        yield from _argument_remedies(notes, operands[0][1], text)
