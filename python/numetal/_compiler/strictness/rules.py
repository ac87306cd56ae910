"""Refuses the C++ that Apple's compiler is known to refuse, and warns where that is not known.

A rule speaks only when the tokens leave no doubt, because valid MSL must never be refused.
"""

import re
from collections.abc import Callable, Iterator

from numetal._compiler.source.constants import DeclaredConstant
from numetal._compiler.source.rewrite import Translation
from numetal._compiler.source.syntax import QUALIFIERS, Outline
from numetal._compiler.source.tokens import Token, spell
from numetal._compiler.strictness.declarations import (
    Violation,
    address_space_violations,
    function_violations,
    is_builtin_type,
)
from numetal._compiler.strictness.references import DUMP, needs_tree, tree_violations
from numetal._errors import CompileError

# With `goto` gone, every label is an unused one.
FLAGS = ("-Werror=vla", "-Werror=unused-label", "-Werror=gnu-label-as-value")

_ABSENT = {
    "double": "; use 'float'",
    "new": "",
    "dynamic_cast": "",
    "typeid": "",
    "try": "",
    "catch": "",
    "throw": "",
    "goto": "",
    "register": "",
    "thread_local": "",
    "virtual": "",
}
_LAST_CONSTANT_INDEX = 65535
_INTERNALS = re.compile(r"\s*#\s*pragma\s+METAL\s+internals\s*:\s*(enable|disable)")


def check_source(translation: Translation, directives: list[Token]) -> str:
    """Raises CompileError for what Metal refuses, or else returns a log of warnings."""
    outline = translation.outline
    violations = [
        *_word_violations(outline, directives),
        *_constant_violations(translation.constants),
        *address_space_violations(outline),
        *function_violations(outline, translation.kernels.values()),
    ]
    return _verdict(sorted(violations, key=lambda violation: violation.token.start))


def check_tree(outline: Outline, run_clang: Callable[[tuple[str, ...]], str]) -> str:
    """The same, for a source that clang accepts. `run_clang` gives the output of an action."""
    if not needs_tree(outline):
        return ""
    files = {token.file for token in outline.tokens}
    return _verdict(list(tree_violations(run_clang(DUMP), files)))


def _verdict(violations: list[Violation]) -> str:
    if errors := [str(violation) for violation in violations if violation.is_certain]:
        raise CompileError("\n".join(errors))
    # One warning of each kind says enough.
    first_of_kind = {violation.message: violation for violation in reversed(violations)}
    return "".join(f"{violation}\n" for violation in reversed(first_of_kind.values()))


def _word_violations(outline: Outline, directives: list[Token]) -> Iterator[Violation]:
    for i, token in enumerate(outline.tokens):
        word = token.text
        if word in _ABSENT:
            yield Violation(token, f"'{word}' is not supported in Metal{_ABSENT[word]}")
        elif word == "long" and outline.text(i + 1) == "long":
            yield Violation(token, "'long long' is not supported in Metal; 'long' has 64 bits")
        elif word == "delete" and outline.text(i - 1) != "=":
            yield Violation(token, "'delete' is not supported in Metal")
        elif word == "noexcept" and outline.text(i - 1) not in (")", "&", "&&", *QUALIFIERS):
            yield Violation(token, "the 'noexcept' operator is not supported in Metal")
        elif word == "half" and _is_declared_name(outline, i):
            yield Violation(token, "'half' is a type in Metal, and cannot be a name")
        elif word == "constexpr" and outline.text(i - 1) == "if":
            message = "'if constexpr' is a C++17 extension before MSL 4.0"
            yield Violation(token, message, is_certain=False)
        elif word in ("struct", "class") and (colon := _base_clause(outline, i)):
            message = "derived classes are not supported in Metal"
            if _internals_enabled(directives, token):
                yield Violation(colon, f"{message}, except by this pragma", is_certain=False)
            else:
                yield Violation(colon, f"{message}; make the base a member")


def _constant_violations(constants: list[DeclaredConstant]) -> Iterator[Violation]:
    owners: dict[str, str] = {}
    for constant in constants:
        index = spell(constant.index.arguments)
        if index.isdecimal() and int(index) > _LAST_CONSTANT_INDEX:
            message = f"a function constant's index must be between 0 and {_LAST_CONSTANT_INDEX}"
            yield Violation(constant.token, message)
        elif (owner := owners.setdefault(index, constant.name)) != constant.name:
            message = f"'{constant.name}' has the function constant index of '{owner}'"
            yield Violation(constant.token, message, is_certain=False)


def _is_declared_name(outline: Outline, i: int) -> bool:
    previous = outline.text(i - 1)
    follows_type = is_builtin_type(previous) or previous == "auto"
    return follows_type and outline.text(i + 1) in ("=", ";", ",", "(", ")", "[", "{")


def _base_clause(outline: Outline, keyword: int) -> Token | None:
    if outline.text(keyword - 1) in ("enum", "<", ",", "("):
        return None
    for i in outline.walk_types(keyword + 1, len(outline.tokens)):
        text = outline.text(i)
        if text == ":":
            return outline.tokens[i]
        is_alignment = text == "(" and outline.text(i - 1) in ("alignas", "__attribute__")
        if not (outline.tokens[i].is_name or text in ("<", "::") or is_alignment):
            break
    return None


def _internals_enabled(directives: list[Token], token: Token) -> bool:
    earlier = (_INTERNALS.match(each.text) for each in directives if each.start < token.start)
    return [found[1] for found in earlier if found][-1:] == ["enable"]
