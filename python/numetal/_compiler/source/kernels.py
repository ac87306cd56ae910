"""Finds the kernels in a source, and writes the C++ that calls and describes each."""

import enum
import itertools
from dataclasses import dataclass
from typing import Literal

from numetal._compiler.source.syntax import Attribute, Declaration, Outline
from numetal._compiler.source.tokens import Edits, Token, placed_at, spell, unescape

INPUTS = {
    "dispatch_quadgroups_per_threadgroup",
    "dispatch_simdgroups_per_threadgroup",
    "dispatch_threads_per_threadgroup",
    "grid_origin",
    "grid_size",
    "quadgroup_index_in_threadgroup",
    "quadgroups_per_threadgroup",
    "simdgroup_index_in_threadgroup",
    "simdgroups_per_threadgroup",
    "thread_execution_width",
    "thread_index_in_quadgroup",
    "thread_index_in_simdgroup",
    "thread_index_in_threadgroup",
    "thread_position_in_grid",
    "thread_position_in_threadgroup",
    "threadgroup_position_in_grid",
    "threadgroups_per_grid",
    "threads_per_grid",
    "threads_per_simdgroup",
    "threads_per_threadgroup",
}
BindingKind = Literal["buffer", "threadgroup", "texture", "sampler"]
# How many indices Metal has for each kind of binding. A signature lists the kinds in this order.
SLOT_COUNTS: dict[BindingKind, int] = {
    "buffer": 31,
    "threadgroup": 31,
    "texture": 128,
    "sampler": 16,
}
BINDINGS = tuple(SLOT_COUNTS)


class Fact(enum.IntEnum):
    """A value that clang works out, and that the IR then shows as a call's argument."""

    INDEX = 0
    ENABLED = 1
    MAX_GROUP_SIZE = 2
    MEMBER_ID = 3


def state(subject: int, fact: Fact, attribute: Attribute) -> str:
    if not attribute.arguments:
        raise attribute.token.error(f"'{attribute.name}' takes an argument")
    first = attribute.arguments[0]
    value = f"long({placed_at(first.line, first.column)}{spell(attribute.arguments)})"
    if fact != Fact.ENABLED:  # That one is constant only once the function constants are set.
        value = f"::__numetal::evaluated<{value}>"
    return f"__numetal_attribute({subject}, {fact.value}, {value});"


def describer(name: str, result_type: str, statements: str, result: str = "nullptr") -> str:
    """A function that is never run: the front end reads its type and its facts."""
    return (
        f' extern "C" [[clang::sycl_external]] {result_type} {name}()'
        f" {{ {statements} return {result}; }}"
    )


@dataclass
class DeclaredParameter:
    name: str
    token: Token
    attributes: dict[str, Attribute]
    is_used: bool
    is_reference: bool
    position: int  # In the kernel's own list. The members of a struct passed by value share one.
    is_member: bool

    @property
    def input(self) -> str | None:
        return next((name for name in self.attributes if name in INPUTS), None)

    def source(self, number: int) -> str:
        """The class in entry.h that gets its value."""
        return "::__numetal::" + (f"input::{self.input}" if self.input else f"argument<{number}>")


@dataclass
class KernelFunction:
    name: str
    number: int
    token: Token
    declaration: Declaration  # The one that makes it a kernel: a definition or an instantiation.
    parameters: list[DeclaredParameter]
    address: str
    facts: str

    @property
    def entry(self) -> str:
        return f"__numetal_entry_{self.number}"

    @property
    def describer(self) -> str:
        return f"__numetal_kernel_{self.number}"

    def _gatherer(self, name: str) -> str:
        """A function that takes the members of each struct one by one, and calls the kernel."""
        declared, passed = [], []
        by_position = itertools.groupby(enumerate(self.parameters), lambda p: p[1].position)
        for position, group in by_position:
            whole, names = f"::__numetal::parameter_type<{self.address}, {position}>", []
            for i, parameter in group:
                type_ = f"decltype({whole}::{parameter.name})" if parameter.is_member else whole
                names.append(f"__{i}")
                declared.append(f"{type_} __{i}")
            passed.append(f"{{{', '.join(names)}}}" if parameter.is_member else names[0])
        call = f"({self.address})({', '.join(passed)});"
        return f"static void {name}({', '.join(declared)}) {{ {call} }}"

    def entry_source(self, has_scope_variables: bool) -> str:
        call, address, gatherer = f"__numetal_call_{self.number}", self.address, ""
        if any(parameter.is_member for parameter in self.parameters):
            address = f"__numetal_gather_{self.number}"
            gatherer = self._gatherer(address)
        sources = "".join(f", {p.source(i)}" for i, p in enumerate(self.parameters))
        runner = f"::__numetal::with_scope_variables<{call}>" if has_scope_variables else call
        return (
            f"{gatherer} using {call} = ::__numetal::call<{address}{sources}>;"
            f"{describer(self.describer, f'{call}::signature', self.facts)}"
            f" NUMETAL_ENTRY({self.entry}, {runner})"
        )


class KernelFinder:
    def __init__(self, outline: Outline, edits: Edits, restricted_spaces: list[set[str]]) -> None:
        """A parameter whose pointee has all of one set of qualifiers aliases nothing written."""
        self._outline, self._edits, self._restricted = outline, edits, restricted_spaces
        self._templates: dict[str, list[Declaration]] = {}
        self._prepared: dict[int, list[DeclaredParameter]] = {}
        self._classes = {d.class_name: d for d in outline.declarations if d.class_name}
        self.kernels: dict[str, KernelFunction] = {}
        for declaration in outline.declarations:
            self._visit(declaration)

    def _own_attributes(self, function: Declaration) -> dict[str, Attribute]:
        outline, end = self._outline, function.body or function.last
        if function.parameters is None:
            return outline.attributes(function.first, end)
        closing = outline.partner[function.parameters]
        before = outline.attributes(function.first, function.parameters)
        return before | outline.attributes(closing + 1, end)

    def _is_marked(self, function: Declaration) -> bool:
        specifiers = self._outline.walk(function.head, function.parameters or function.last)
        has_keyword = any(self._outline.text(i) == "kernel" for i in specifiers)
        return has_keyword or "kernel" in self._own_attributes(function)

    def _visit(self, function: Declaration) -> None:
        outline = self._outline
        if function.body is None and not function.is_instantiation:
            return
        stop = function.parameters or function.last
        names = [i for i in outline.walk_types(function.head, stop) if outline.tokens[i].is_name]
        if not names:
            return
        name = outline.tokens[names[-1]]
        if function.is_template:
            self._templates.setdefault(name.text, []).append(function)
            return
        definition = self._template_of(function, name) if function.is_instantiation else function
        if definition is None:
            if self._is_marked(function):
                raise name.error(f"explicit instantiation of undefined template '{name.text}'")
        elif self._is_marked(function) or self._is_marked(definition):
            self._add(function, definition, name)

    def _template_of(self, instantiation: Declaration, name: Token) -> Declaration | None:
        def likeness(template: Declaration) -> tuple[bool, bool, bool]:
            counts = (len(self._parameter_ranges(d)) for d in (template, instantiation))
            same_scope = template.namespace == instantiation.namespace
            return len(set(counts)) == 1, self._is_marked(template), same_scope

        candidates = self._templates.get(name.text, [])
        return max(candidates, key=likeness) if candidates[1:] else next(iter(candidates), None)

    def _parameter_ranges(self, function: Declaration) -> list[tuple[int, int]]:
        if function.parameters is None:
            return []
        start, stop = function.parameters + 1, self._outline.partner[function.parameters]
        is_empty = stop - start <= 1 and self._outline.spell(start, stop) in ("", "void")
        return [] if is_empty else self._outline.split(start, stop)

    def _parameter_list(self, opening: int) -> str:
        """As the function's type has it: an array is a pointer."""
        outline, pieces, start = self._outline, [], opening
        for name, last in outline.array_parameters(opening):
            pieces.append(outline.spell(start, name))
            start = last + 1
        return "(*)".join([*pieces, outline.spell(start, outline.partner[opening] + 1)])

    def _add(self, function: Declaration, definition: Declaration, token: Token) -> None:
        outline, stop = self._outline, function.parameters or function.last
        start = outline.name_start(stop - 1, function.head)
        spelled, attributes = outline.spell(start, stop), self._own_attributes(function)
        name = "::".join((*function.namespace, spelled))
        if "host_name" in attributes:
            name = _host_name(attributes["host_name"])
        if name in self.kernels:
            raise token.error(f"there is already a kernel named '{name}'")
        # Qualified, since `using namespace metal` may bring in a type of the same name.
        address = "&::" + "::".join((*function.namespace, spelled.removeprefix("::")))
        if function.parameters is not None:
            # The name may be overloaded, or leave template arguments to be deduced.
            address = f"::__numetal::select<void{self._parameter_list(stop)}>({address})"
        if definition.first not in self._prepared:
            self._prepared[definition.first] = self._prepare(definition)
        facts = "" if function is definition else _limit(attributes)
        self.kernels[name] = KernelFunction(
            name,
            len(self.kernels),
            token,
            function,
            self._prepared[definition.first],
            address,
            facts,
        )

    def _prepare(self, definition: Declaration) -> list[DeclaredParameter]:
        """Reads the parameters, and has the body state their attributes."""
        outline, body = self._outline, definition.body or definition.last
        mentioned = set(map(outline.text, range(body, definition.last)))
        parameters = []
        for position, whole in enumerate(self._parameter_ranges(definition)):
            members = self._resource_members(*whole)
            for start, stop in members or [whole]:
                name = outline.declared_name(start, stop) or start
                is_named = name > start and outline.text(name + 1) not in ("*", "&", "<")
                if is_named and not members:
                    self._restrict(start, name)
                parameter = DeclaredParameter(
                    name=outline.text(name) if is_named else f"argument{position}",
                    token=outline.tokens[name],
                    attributes=outline.attributes(start, stop),
                    is_used=bool(members) or outline.text(name) in mentioned,
                    is_reference="&" in map(outline.text, range(start, name + 2)),
                    position=position,
                    is_member=bool(members),
                )
                parameters.append(parameter)
        facts = [_limit(self._own_attributes(definition))]
        for i, parameter in enumerate(parameters):
            for attribute in parameter.attributes.values():
                if attribute.name in BINDINGS:
                    facts.append(state(i, Fact.INDEX, attribute))
                elif attribute.name == "function_constant":
                    facts.append(state(i, Fact.ENABLED, attribute))
        self._edits.after(outline.tokens[body], "".join(facts))
        return parameters

    def _resource_members(self, start: int, stop: int) -> list[tuple[int, int]]:
        """The members of the parameter, if it is a struct of resources or inputs, by value."""
        outline = self._outline
        words = [outline.text(i) for i in outline.walk_types(start, stop)]
        if "*" in words or "&" in words:
            return []
        struct = next((self._classes[word] for word in words[:-1] if word in self._classes), None)
        data = [m for m in (struct.members if struct else ()) if m.parameters is None]
        named = {name for member in data for name in outline.attributes(member.first, member.last)}
        if named.isdisjoint((*INPUTS, *BINDINGS)):
            return []
        return [(member.first, member.last) for member in data if member.first < member.last]

    def _restrict(self, start: int, name: int) -> None:
        outline = self._outline
        words = {outline.text(i) for i in outline.walk_types(start, name)}
        is_read_only = any(qualifiers <= words for qualifiers in self._restricted)
        if is_read_only and outline.text(name - 1) in ("*", "&") and "volatile" not in words:
            self._edits.before(outline.tokens[name], "__restrict")


def _limit(attributes: dict[str, Attribute]) -> str:
    limit = attributes.get("max_total_threads_per_threadgroup")
    return state(0, Fact.MAX_GROUP_SIZE, limit) if limit else ""


def _host_name(attribute: Attribute) -> str:
    pieces = [token.text for token in attribute.arguments if token.text not in ("(", ")")]
    if not pieces or not all(piece.startswith('"') for piece in pieces):
        raise attribute.token.error("'host_name' takes a string literal")
    return "".join(unescape(piece[1:-1]) for piece in pieces)
