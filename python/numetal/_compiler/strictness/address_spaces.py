"""Metal's rules on where an address space must be written, and where it must not."""

from collections.abc import Iterator

from numetal._compiler.source.syntax import ADDRESS_SPACES, Declaration, Outline
from numetal._compiler.strictness.builtin_types import is_builtin_type
from numetal._compiler.strictness.violation import Violation

_SPECIFIERS = {
    *("const", "volatile", "static", "extern", "inline", "constexpr", "typedef", "friend"),
    *("struct", "signed", "unsigned", "short", "long", "metal", "::"),
}
_STARTS_A_TYPE = {"", "(", ",", ";", "{", "}", "<", "="}
_POINTERS = {"*": "pointer", "&": "reference", "&&": "reference"}


def address_space_violations(outline: Outline) -> Iterator[Violation]:
    structs = _plain_structs(outline)
    yield from _pointer_violations(outline, structs)
    runtime_functions = _runtime_functions(outline)
    for declaration, owner in outline.all_declarations():
        if declaration.parameters is None and declaration.class_name is None:
            yield from _variable_violations(outline, declaration, owner, structs, runtime_functions)


def _plain_structs(outline: Outline) -> set[str]:
    """Names that can only mean a non-template struct. Other names may hide an address space."""
    names: set[str] = set()
    templates: set[str] = set()
    for declaration, owner in outline.all_declarations():
        if declaration.class_name is None:
            continue
        is_dependent = declaration.head > declaration.first or owner is not None
        (templates if is_dependent else names).add(declaration.class_name)
        if (
            outline.text(declaration.first) == "typedef"
            and outline.text(declaration.last - 2) == "}"
        ):
            (templates if is_dependent else names).add(outline.text(declaration.last - 1))
    names -= templates
    for i, token in enumerate(outline.tokens):
        if token.text in names:
            previous, following = outline.text(i - 1), outline.text(i + 1)
            is_parameter = previous in ("typename", "class") and following in (",", ">", "=")
            is_variable = previous != "struct" and following in ("=", "[")
            if is_parameter or is_variable or is_builtin_type(previous):
                names.remove(token.text)
    return names


def _pointer_violations(outline: Outline, structs: set[str]) -> Iterator[Violation]:
    for i, token in enumerate(outline.tokens):
        if token.text not in _POINTERS:
            continue
        named = i - 1
        while outline.text(named) in ("const", "volatile"):
            named -= 1
        name = outline.text(named)
        if not (name in structs or is_builtin_type(name)):
            continue
        before = named - 1
        while outline.text(before) in _SPECIFIERS:
            before -= 1
        if outline.text(before) in _STARTS_A_TYPE:
            yield Violation(
                token,
                f"{_POINTERS[token.text]} type needs an explicit address space: write 'thread', "
                f"'device', 'constant' or 'threadgroup' before '{name}'",
            )


def _runtime_functions(outline: Outline) -> set[str]:
    """The names of the user's global functions that have no constexpr overload."""
    names: dict[str, bool] = {}
    for function in outline.declarations:
        if function.parameters is not None and not function.namespace:
            name = outline.text(function.parameters - 1)
            words = map(outline.text, range(function.head, function.parameters))
            names[name] = names.get(name, True) and "constexpr" not in words
    return {name for name, is_runtime in names.items() if is_runtime}


def _computed_float64(outline: Outline, name: int, end: int) -> Iterator[Violation]:
    """Only two of nm::float64's ways to make a value are constexpr. A conversion is not."""
    i = name + 1
    while i < end:
        text, previous = outline.text(i), outline.text(i - 1)
        is_constant_call = previous in ("decimal", "from_bits") or outline.text(i + 1) == ")"
        if text == "[" or (text == "(" and is_constant_call):
            i = outline.partner[i]
        elif text[0] in "(*/.0123456789" or (text in "+-" and previous not in "={,"):
            message = (
                "Metal may refuse an nm::float64 that is converted or computed at program scope; "
                "use nm::float64::decimal, or make it in a function"
            )
            yield Violation(outline.tokens[i], message, is_certain=False)
        i += 1


def _variable_violations(
    outline: Outline,
    variable: Declaration,
    owner: Declaration | None,
    structs: set[str],
    runtime_functions: set[str],
) -> Iterator[Violation]:
    name = outline.declared_name(*outline.split(variable.head, variable.last)[0])
    if name is None or outline.attributes(variable.first, variable.last):
        return
    token = outline.tokens[name]
    words = [outline.text(i) for i in outline.walk_types(variable.head, name)]
    types = set(words) - _SPECIFIERS - ADDRESS_SPACES
    if "typedef" in words or "friend" in words or not (types or "unsigned" in words):
        return
    if "float64" in types and "constant" in words and "constexpr" not in words:
        yield from _computed_float64(outline, name, variable.last)
    if not all(word in structs or is_builtin_type(word) or word == "auto" for word in types):
        return

    if owner is not None and "static" not in words:
        if spaces := ADDRESS_SPACES.intersection(words):
            message = f"a member that is not a pointer cannot be qualified with '{spaces.pop()}'"
            yield Violation(token, message)
    elif "constant" not in words:
        kind = "static member" if owner else "program scope variable"
        message = f"a {kind} must reside in the constant address space; add 'constant'"
        yield Violation(token, message, is_certain=owner is None and not variable.is_template)
    else:
        for i in range(name + 1, variable.last):
            is_call = outline.text(i + 1) == "(" and outline.text(i - 1) not in (".", "::")
            if is_call and outline.text(i) in runtime_functions:
                message = (
                    f"the initialiser of '{token.text}' must be constant, and "
                    f"'{outline.text(i)}' is not constexpr"
                )
                # With arguments, the call may be to the library's function of that name.
                yield Violation(outline.tokens[i], message, is_certain=outline.text(i + 2) == ")")
