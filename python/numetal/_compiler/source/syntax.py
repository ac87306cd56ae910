"""The outline of a source: brackets, attributes and declarations. Clang parses the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from numetal._compiler.source.tokens import Token, spell

ADDRESS_SPACES = {"device", "constant", "threadgroup", "thread"}
# Those of functions that never run here. A source may also use these words as names.
OTHER_SPACES = {"object_data", "ray_data", "threadgroup_imageblock"}
QUALIFIERS = {"const", "volatile", *ADDRESS_SPACES}
# A parenthesis after one of these does not open a list of parameters.
OPERATORS = {"decltype", "alignas", "__attribute__", "__declspec", "sizeof", "noexcept", "_Pragma"}

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
# The nesting that the C++ standard asks compilers to allow. It also bounds the recursion here.
_MAX_DEPTH = 256


@dataclass
class Attribute:
    name: str
    token: Token
    arguments: list[Token]


@dataclass
class AttributeList:
    first: Token
    last: Token
    attributes: list[Attribute]


@dataclass
class Declaration:
    """A declaration at namespace or class scope. Its numbers are positions in Outline.tokens."""

    first: int
    last: int  # Its semicolon, or its body's closing brace.
    namespace: tuple[str, ...]
    head: int  # What follows any `template <...>`.
    is_template: bool = False
    is_instantiation: bool = False
    parameters: int | None = None  # A function's opening parenthesis.
    body: int | None = None  # A function's opening brace.
    members: "list[Declaration]" = field(default_factory=list)
    class_name: str | None = None


def _match_brackets(tokens: list[Token]) -> dict[int, int]:
    partner, open_ = {}, []
    for i, token in enumerate(tokens):
        if token.text in _CLOSERS:
            open_.append(i)
            if len(open_) > _MAX_DEPTH:
                raise token.error(f"brackets nest more than {_MAX_DEPTH} deep")
        elif token.text in (")", "]", "}"):
            if not open_:
                raise token.error(f"extraneous closing '{token.text}'")
            if _CLOSERS[tokens[open_[-1]].text] != token.text:
                break
            partner[i] = open_.pop()
            partner[partner[i]] = i
    if open_:
        opener = tokens[open_[-1]]
        raise opener.error(f"expected '{_CLOSERS[opener.text]}' to match this '{opener.text}'")
    return partner


def _parse_attributes(tokens: list[Token], partner: dict[int, int], first: int) -> AttributeList:
    attributes, i, end = [], first + 2, partner[first + 1]
    while i < end:
        start = i
        while i < end and tokens[i].text not in (",", "("):
            i += 1
        name, arguments = "".join(token.text for token in tokens[start:i]), []
        if i < end and tokens[i].text == "(":
            arguments, i = tokens[i + 1 : partner[i]], partner[i] + 1
        if name:
            attributes.append(Attribute(name, tokens[start], arguments))
        i += tokens[i].text == ","
    return AttributeList(tokens[first], tokens[partner[first]], attributes)


class Outline:
    """`tokens` leaves out attribute lists, which are filed under the token that follows them."""

    def __init__(self, all_tokens: list[Token]) -> None:
        self.tokens: list[Token] = []
        self.attribute_lists: dict[int, list[AttributeList]] = {}
        partner, i = _match_brackets(all_tokens), 0
        while i < len(all_tokens):
            if all_tokens[i].text == "[" == all_tokens[i + 1].text:
                found = _parse_attributes(all_tokens, partner, i)
                self.attribute_lists.setdefault(len(self.tokens), []).append(found)
                i = partner[i]
            else:
                self.tokens.append(all_tokens[i])
            i += 1
        self.partner = _match_brackets(self.tokens)
        # A token's text by its position, and "" just past either end.
        self.text = [*(token.text for token in self.tokens), "", "", ""].__getitem__
        self.declarations = list(self._declarations(0, len(self.tokens), ()))

    def spell(self, start: int, stop: int) -> str:
        return spell(self.tokens[start:stop])

    def attributes(self, first: int, last: int) -> dict[str, Attribute]:
        """The attributes that come before any token from `first` to `last`."""
        return {
            attribute.name: attribute
            for i in range(first, last + 1)
            for found in self.attribute_lists.get(i, ())
            for attribute in found.attributes
        }

    def walk(self, start: int, stop: int) -> Iterator[int]:
        """Positions outside brackets. An opening bracket stands for its whole group."""
        while start < stop:
            yield start
            start = (self.partner[start] if self.text(start) in _CLOSERS else start) + 1

    def closing_angle(self, opening: int, stop: int) -> int | None:
        """Where the template arguments that may start at `opening` end."""
        unclosed: list[int] = []
        last_closed = None
        for i in self.walk(opening, stop):
            text = self.text(i)
            if text == "<" and self.tokens[i - 1].is_name:
                unclosed.append(i)
            elif text == ">" and unclosed:
                unclosed.pop()
                last_closed = i
                if not unclosed:
                    return i
            elif text == ";" or not unclosed:
                break
        # One of the inner `<` was a comparison.
        return last_closed

    def walk_types(self, start: int, stop: int) -> Iterator[int]:
        """As `walk`, but template arguments are a group too."""
        while start < stop:
            yield start
            if self.text(start) == "<" and self.text(start - 1) != "operator":
                start = self.closing_angle(start, stop) or start
            start = (self.partner[start] if self.text(start) in _CLOSERS else start) + 1

    def split(self, start: int, stop: int) -> list[tuple[int, int]]:
        """The ranges between the commas of a list of declarators or parameters."""
        commas = [i for i in self.walk_types(start, stop) if self.text(i) == ","]
        return list(zip([start, *(i + 1 for i in commas)], [*commas, stop], strict=True))

    def declared_name(self, start: int, stop: int) -> int | None:
        """The last name in a declarator, before any bounds or initialiser."""
        name = None
        for i in self.walk_types(start, stop):
            text = self.text(i)
            if text == "(" and self.text(i - 1) not in OPERATORS:
                inner = self.text(i + 1) in ("*", "&")
                return self.declared_name(i + 1, self.partner[i]) if inner else name
            if text in ("=", "[", ":") or (text == "{" and self.text(self.partner[i] + 1) in ";,"):
                break
            if self.tokens[i].is_name and text not in QUALIFIERS and text not in OPERATORS:
                name = i
        return name

    def array_parameters(self, opening: int) -> Iterator[tuple[int, int]]:
        """For each parameter such as `device float a[3]`: its name, and its first `]`."""
        for start, stop in self.split(opening + 1, self.partner[opening]):
            name = self.declared_name(start, stop)
            if name is not None and self.text(name + 1) == "[":
                words = {self.text(i) for i in self.walk_types(start, name)}
                if words & ADDRESS_SPACES and words.isdisjoint(("*", "(")):
                    yield name, self.partner[name + 1]

    def follows_parameters(self, i: int) -> bool:
        """As a method's qualifier does."""
        while self.text(i - 1) in QUALIFIERS:
            i -= 1
        return self.text(i - 1) == ")" and self.text(self.partner[i - 1] - 1) not in OPERATORS

    def name_start(self, last: int, first: int) -> int:
        """Where the qualified name, with its template arguments, that ends at `last` begins."""
        start = last
        steps = list(self.walk_types(first, last + 1))
        while steps:
            start = steps.pop()
            joined = self.text(start) in ("<", "::") or self.text(start - 1) == "::"
            if not joined or self.text(start - 1) in ("void", ")"):
                break
        return start

    def _declarations(self, i: int, stop: int, namespace: tuple[str, ...]) -> Iterator[Declaration]:
        while i < stop:
            text = self.text(i)
            if text in ("public", "private", "protected") and self.text(i + 1) == ":":
                i += 2
                continue
            end = next((j for j in self.walk(i, stop) if self.text(j) in "{;"), stop - 1)
            words = [token.text for token in self.tokens[i:end]]
            is_linkage = text == "extern" and len(words) == 2
            if self.text(end) == "{" and ("namespace" in words[:2] or is_linkage):
                names = [w for w in words[1:] if w.isidentifier() and w != "namespace"]
                yield from self._declarations(end + 1, self.partner[end], (*namespace, *names))
                i = self.partner[end] + 1
            else:
                declaration = self._declaration(i, stop, namespace)
                yield declaration
                i = declaration.last + 1

    def _extent(self, first: int, stop: int) -> tuple[int, int | None]:
        """A declaration's last token, and the opening brace of its body if it is a function."""
        has_trailing_type = False
        for i in self.walk(first, stop):
            text, previous = self.text(i), self.text(i - 1)
            if text == ";":
                return i, None
            has_trailing_type |= text == "->" and previous != "operator"
            if text == "{" and i > first:
                if previous == ")" and self.text(self.partner[i - 1] - 1) == "alignas":
                    continue
                if previous in OTHER_SPACES and self.follows_parameters(i - 1):
                    return self.partner[i], i
                if has_trailing_type or previous in (")", "}", "&", "&&", "noexcept", *QUALIFIERS):
                    return self.partner[i], i
        return stop - 1, None

    def _declaration(self, first: int, stop: int, namespace: tuple[str, ...]) -> Declaration:
        last, body = self._extent(first, stop)
        found = Declaration(first, last, namespace, head=first, body=body)
        while self.text(found.head) == "template" and found.head < last:
            if self.text(found.head + 1) != "<":
                found.is_instantiation = True
                found.head += 1
                break
            found.is_template |= self.text(found.head + 2) != ">"
            found.head = (self.closing_angle(found.head + 1, body or last) or found.head) + 1
        keyword = None
        for i in self.walk_types(found.head, body or last):
            text, previous = self.text(i), self.text(i - 1)
            if text == "=" and previous != "operator":
                break
            if text == "(" and previous not in OPERATORS:
                is_call_operator = previous == "operator" and self.text(i + 2) == "("
                found.parameters = i + 2 if is_call_operator else i
                break
            if text in ("struct", "class", "union") and previous != "enum":
                keyword = i
            elif text == "{" and keyword is not None:
                name = self.declared_name(keyword + 1, i)
                found.class_name = "" if name is None else self.text(name)
                found.members = list(self._declarations(i + 1, self.partner[i], namespace))
                break
        return found

    def all_declarations(self) -> Iterator[tuple[Declaration, Declaration | None]]:
        """Each declaration, members of classes included, with its class."""
        pending: list[tuple[Declaration, Declaration | None]]
        pending = [(declaration, None) for declaration in reversed(self.declarations)]
        while pending:
            declaration, owner = pending.pop()
            yield declaration, owner
            pending += [(member, declaration) for member in reversed(declaration.members)]
