"""Metal's rules on address spaces, kernels and functions, as far as declarations show them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from numetal._compiler.source.kernels import KernelFunction
from numetal._compiler.source.syntax import ADDRESS_SPACES, Declaration, Outline
from numetal._compiler.source.tokens import Token

_BUILTIN_TYPE = re.compile(
    r"(?:packed_)?(?:bool|u?char|u?short|u?int|u?long|half|bfloat|float)(?:[234](?:x[234])?)?"
    r"|u?int(?:8|16|32|64)_t|size_t|unsigned|void|atomic_(?:bool|u?int|ulong|float)"
)
_SPECIFIERS = {
    *("const", "volatile", "static", "extern", "inline", "constexpr", "typedef", "friend"),
    *("struct", "signed", "unsigned", "short", "long", "metal", "::"),
}
_STARTS_A_TYPE = {"", "(", ",", ";", "{", "}", "<", "="}
_POINTERS = {"*": "pointer", "&": "reference", "&&": "reference"}
_INTEL_MAC_CONSTANT_BUFFERS = 14
_SAMPLERS = 16
_CONSTANT_WORDS = {"const", "constexpr", "constant"}


@dataclass
class Violation:
    token: Token
    message: str
    is_certain: bool = True

    def __str__(self) -> str:
        return self.token.diagnostic("error" if self.is_certain else "warning", self.message)


def is_builtin_type(name: str) -> bool:
    return _BUILTIN_TYPE.fullmatch(name) is not None


def address_space_violations(outline: Outline) -> Iterator[Violation]:
    structs = _plain_structs(outline)
    yield from _bare_pointers(outline, structs)
    computed = _runtime_functions(outline)
    for declaration, owner in outline.all_declarations():
        if declaration.parameters is None and declaration.class_name is None:
            yield from _variable_violations(outline, declaration, owner, structs, computed)


def _plain_structs(outline: Outline) -> set[str]:
    """Names that can only mean a struct that is not a template, so hold no address space."""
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


def _bare_pointers(outline: Outline, structs: set[str]) -> Iterator[Violation]:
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


def _variable_violations(
    outline: Outline,
    variable: Declaration,
    owner: Declaration | None,
    structs: set[str],
    computed: set[str],
) -> Iterator[Violation]:
    name = outline.declared_name(*outline.split(variable.head, variable.last)[0])
    if name is None or outline.attributes(variable.first, variable.last):
        return
    token = outline.tokens[name]
    words = [outline.text(i) for i in outline.walk_types(variable.head, name)]
    types = set(words) - _SPECIFIERS - ADDRESS_SPACES
    if "typedef" in words or "friend" in words or not (types or "unsigned" in words):
        return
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
            if is_call and outline.text(i) in computed:
                message = (
                    f"the initialiser of '{token.text}' must be constant, and "
                    f"'{outline.text(i)}' is not constexpr"
                )
                # With arguments, the call may be to the library's function of that name.
                yield Violation(outline.tokens[i], message, is_certain=outline.text(i + 2) == ")")


def function_violations(
    outline: Outline, kernels: Collection[KernelFunction]
) -> Iterator[Violation]:
    functions = [each for each, _ in outline.all_declarations() if each.parameters is not None]
    definitions = Counter(_name(outline, each).text for each in functions if each.body is not None)
    kernel_names = {kernel.token.text for kernel in kernels}
    # A call to one of these can mean nothing but the kernel, unless the library has the name too.
    entry_points = {
        _name(outline, function).text
        for function in functions
        if _is_kernel(outline, function) and definitions[_name(outline, function).text] == 1
    }
    for function in outline.declarations:
        is_global = function.parameters is not None and not function.namespace
        if is_global and (name := _name(outline, function)).text == "main":
            yield Violation(name, "a function cannot be named 'main' in Metal")
    for function in functions:
        if function.body is None:
            continue
        name = _name(outline, function)
        is_kernel = _is_kernel(outline, function)
        yield from _header_violations(outline, function, is_kernel)
        # A template that is never a kernel's may still be one in a source that includes it.
        may_share = is_kernel or name.text in kernel_names or function.is_template
        yield from _body_violations(outline, function, entry_points, may_share)


def _name(outline: Outline, function: Declaration) -> Token:
    assert function.parameters is not None
    return outline.tokens[function.parameters - 1]


def _is_kernel(outline: Outline, function: Declaration) -> bool:
    assert function.parameters is not None
    specifiers = map(outline.text, outline.walk(function.head, function.parameters - 1))
    return "kernel" in specifiers or "kernel" in outline.attributes(
        function.first, function.parameters
    )


def _header_violations(
    outline: Outline, function: Declaration, is_kernel: bool
) -> Iterator[Violation]:
    assert function.parameters is not None
    closing = outline.partner[function.parameters]
    if outline.text(closing - 1) == "..." and outline.text(closing - 2) in ("(", ","):
        message = "Metal may not support variadic functions; use a variadic template"
        yield Violation(outline.tokens[closing - 1], message, is_certain=False)
    if not is_kernel:
        return
    result = outline.tokens[outline.name_start(function.parameters - 1, function.head) - 1]
    if result.text != "void" and is_builtin_type(result.text):
        yield Violation(result, "a kernel must return void; write its result to a buffer")
    constants = [i for i in range(function.parameters, closing) if outline.text(i) == "constant"]
    if len(constants) > _INTEL_MAC_CONSTANT_BUFFERS:
        message = (
            f"Intel and AMD GPUs allow {_INTEL_MAC_CONSTANT_BUFFERS} constant arguments; gather "
            "them in a struct"
        )
        yield Violation(outline.tokens[constants[_INTEL_MAC_CONSTANT_BUFFERS]], message, False)
    samplers = [
        outline.tokens[i]
        for i in range(function.parameters, function.last)
        if outline.text(i) == "sampler" and outline.tokens[i + 1].is_name
    ]
    if len(samplers) > _SAMPLERS:
        # Metal may not count those that are unused or alike.
        message = f"a kernel may use {_SAMPLERS} samplers, constexpr ones included"
        yield Violation(samplers[_SAMPLERS], message, is_certain=False)
    for i in range(function.parameters, closing):
        if outline.text(i) == "size_t" and outline.text(i + 1) == "&":
            message = "the specification forbids size_t in a kernel's arguments; use ulong"
            yield Violation(outline.tokens[i], message, is_certain=False)


def _body_violations(
    outline: Outline, function: Declaration, entry_points: set[str], may_share: bool
) -> Iterator[Violation]:
    assert function.body is not None
    for i in range(function.body + 1, function.last):
        token = outline.tokens[i]
        if token.text in entry_points:
            # A kernel returns nothing, so a call to it is a statement.
            is_call = outline.text(i - 1) in ";{})" and outline.text(i + 1) == "("
            if is_call and outline.text(outline.partner[i + 1] + 1) == ";":
                message = f"kernel '{token.text}' cannot be called; move its work to a function"
                yield Violation(token, message, is_certain=outline.text(i - 1) != ")")
        elif token.text in ("static", "threadgroup", "sampler"):
            yield from _local_violations(outline, i, may_share)


def _local_violations(outline: Outline, keyword: int, may_share: bool) -> Iterator[Violation]:
    """About the local variable whose declaration holds this keyword, if there is one."""
    start = keyword
    while outline.tokens[start - 1].is_name or outline.text(start - 1) == "::":
        start -= 1
    if outline.text(start - 1) not in (";", "{", "}"):
        return
    words = []
    for i in outline.walk_types(start, len(outline.tokens)):
        if not (outline.tokens[i].is_name or outline.text(i) in ("<", "::")):
            break
        words.append(outline.text(i))
    following, token = outline.text(i), outline.tokens[keyword]
    if following in _POINTERS or not {"typedef", "using", "return"}.isdisjoint(words):
        return
    if token.text == "threadgroup":
        if following != "(" and not may_share:
            yield Violation(
                token,
                "threadgroup variables can be declared only in a kernel; declare it there and pass "
                "a pointer",
            )
    elif token.text == "static":
        if following != "(" and _CONSTANT_WORDS.isdisjoint(words):
            yield Violation(token, "Metal may not support mutable static locals", is_certain=False)
    elif "constexpr" not in words and words[-2:-1] == ["sampler"] and following in ("(", "{"):
        # Options are qualified names. Anything else may be a copy of another sampler.
        options = map(outline.text, range(i, outline.partner[i]))
        if "::" in options:
            yield Violation(token, "a sampler that is made in MSL must be declared constexpr")
