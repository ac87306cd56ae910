"""Rewrites the two places where clang misreads an address space, which to it is an attribute.

MSL                           C++
void f(device float a[3])     void f(device float (*a))
if (int(*(device int*)p))     if ((void)0, int(*(device int*)p))
"""

from numetal._compiler.source.syntax import ADDRESS_SPACES, Outline
from numetal._compiler.source.tokens import Edits


def decay_array_parameters(outline: Outline, edits: Edits, opening: int) -> None:
    """Clang puts the address space of `device float a[3]` on the parameter itself."""
    tokens = outline.tokens
    for name, last in outline.array_parameters(opening):
        edits.replace(tokens[name], tokens[last], f"(*{tokens[name].text})")


def mark_conditions_as_expressions(outline: Outline, edits: Edits) -> None:
    """To clang, the attribute in `if (int(*(device int*)p))` starts a declaration."""
    text = outline.text
    for i, token in enumerate(outline.tokens):
        if token.text not in ("if", "while", "switch", "for") or text(i + 1) != "(":
            continue
        closing = outline.partner[i + 1]
        semicolons = [each for each in outline.walk(i + 2, closing) if text(each) == ";"]
        # The condition follows the initialising statement, if there is one.
        before, end = [*(semicolons or [i + 1]), closing][:2]
        name = before + 1
        while text(name + 1) == "::":
            name += 2
        if text(name + 1) != "(" or (token.text == "for" and not semicolons):
            continue
        declares = any(text(each) in ("=", "{") for each in outline.walk(name, end))
        if not declares and not ADDRESS_SPACES.isdisjoint(map(text, range(name, end))):
            edits.after(outline.tokens[before], "(void)0, ")
