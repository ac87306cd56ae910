"""Refuses the C++ that Apple's compiler is known to refuse, and warns where that is not known.

A violation is an error only when the source leaves no doubt, since valid MSL must never be refused.
"""

from collections.abc import Callable, Iterator

from numetal._compiler.source.constants import DeclaredConstant
from numetal._compiler.source.rewrite import Translation
from numetal._compiler.source.syntax import Outline
from numetal._compiler.source.tokens import Token, spell
from numetal._compiler.strictness.address_spaces import address_space_violations
from numetal._compiler.strictness.functions import function_violations
from numetal._compiler.strictness.keywords import keyword_violations
from numetal._compiler.strictness.references import needs_tree, reference_violations
from numetal._compiler.strictness.violation import Violation
from numetal._errors import CompileError

# The rules that clang can apply itself. `goto` is refused, so every label is an unused one.
FLAGS = ("-Werror=vla", "-Werror=unused-label", "-Werror=gnu-label-as-value")

_LAST_CONSTANT_INDEX = 65535  # Metal's limit.


def check_source(translation: Translation, directives: list[Token]) -> str:
    """Raises CompileError for what Metal refuses, or else returns a log of warnings."""
    outline = translation.outline
    violations = [
        *keyword_violations(outline, directives),
        *_constant_violations(translation.constants),
        *address_space_violations(outline),
        *function_violations(outline, translation.kernels.values()),
    ]
    return _raise_or_log(sorted(violations, key=lambda violation: violation.token.start))


def check_tree(
    outline: Outline, text: str, run_clang: Callable[[str, tuple[str, ...]], str]
) -> str:
    """As `check_source`, for the rules that need the syntax tree of the C++ in `text`."""
    if not needs_tree(outline):
        return ""
    files = {token.file for token in outline.tokens}
    return _raise_or_log(reference_violations(text, files, run_clang))


def _raise_or_log(violations: list[Violation]) -> str:
    if errors := [str(violation) for violation in violations if violation.is_certain]:
        raise CompileError("\n".join(errors))
    # Only the first warning with each message is kept.
    first_of_kind = {violation.message: violation for violation in reversed(violations)}
    return "".join(f"{violation}\n" for violation in reversed(first_of_kind.values()))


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
