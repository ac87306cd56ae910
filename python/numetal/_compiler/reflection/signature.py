"""A kernel's signature, read back from the IR that clang made of it."""

import itertools
import re

from numetal._compiler.ir.module import Module
from numetal._compiler.reflection.debug_types import DebugTypes
from numetal._compiler.reflection.facts import read_facts, without_facts
from numetal._compiler.source.facts import Fact
from numetal._compiler.source.kernels import (
    SLOT_COUNTS,
    BindingKind,
    DeclaredParameter,
    KernelFunction,
)
from numetal._compiler.source.rewrite import MEMBER_DESCRIBER, Translation
from numetal._compiler.strictness.signature import check_parameters
from numetal._compiler.types import Binding, Type

MAX_GROUP_SIZE = 1024  # The limit of Metal and of CUDA.

_SLOT = re.compile(r"call i32 @__numetal_slot\(i32 (\d+)\)(?: #\d+)?")
# In the order of `address_space` in entry.h.
_SPACES = ("thread", "device", "constant", "threadgroup")


class Reflection:
    def __init__(self, module: Module, translation: Translation, kernel: KernelFunction) -> None:
        reached = module.reachable([kernel.entry])
        # Only the program-scope variables that the kernel uses, directly or through calls.
        self.scope_variables = [v for v in translation.scope_variables if v.symbol in reached]
        describers = [variable.describer for variable in self.scope_variables]
        facts = read_facts(module, [*reached, kernel.describer, *describers])
        self.max_group_size = min(
            facts.get((0, Fact.MAX_GROUP_SIZE)) or MAX_GROUP_SIZE, MAX_GROUP_SIZE
        )

        members = translation.members_with_ids
        id_facts = read_facts(
            module, [name for name in module.symbols if name.startswith(MEMBER_DESCRIBER)]
        )
        ids = {(members[i].text, members[i].line): value or 0 for (i, _), value in id_facts.items()}
        types = DebugTypes(module, ids)
        parameters = dict(enumerate(kernel.parameters))
        described = dict(enumerate(types.parameters(kernel.describer)))
        pointees = (pointer["element"] for pointer, _ in described.values())
        check_parameters(zip(kernel.parameters, pointees, strict=True), members)
        for variable in self.scope_variables:
            [(pointer, space)] = types.parameters(variable.describer)
            check_parameters([(variable.parameter, pointer["element"])], members)
            parameters[variable.number] = variable.parameter
            described[variable.number] = pointer, space
        self.inputs = {parameter.input for parameter in parameters.values() if parameter.input}

        # A parameter has several bindings if it is an array of textures or samplers.
        bindings = {p: _bindings(v, *described[p]) for p, v in parameters.items() if not v.input}
        # Program-scope variables of one type may share an index, and are then one binding.
        duplicates: dict[int, int] = {}
        for pair in itertools.combinations((v.number for v in self.scope_variables), 2):
            first, second = ((described[p], facts.get((p, Fact.INDEX))) for p in pair)
            if first == second and pair[1] in bindings:
                del bindings[pair[1]]
                duplicates[pair[1]] = pair[0]
        enabled = [
            p for p in bindings if _is_enabled(parameters[p], facts.get((p, Fact.ENABLED), 1))
        ]
        indices = {p: facts.get((p, Fact.INDEX)) for p in bindings}
        taken: dict[tuple[str, int], str] = {}
        # A disabled parameter may share an index, but one without an index still uses one up.
        for position in sorted(bindings, key=lambda position: indices[position] is None):
            if position in enabled or indices[position] is None:
                _assign_indices(parameters[position], bindings[position], indices[position], taken)

        kinds = list(SLOT_COUNTS)
        self.signature = sorted(
            (binding for position in enabled for binding in bindings[position]),
            key=lambda binding: (kinds.index(binding["kind"]), binding["index"]),
        )
        self._slots = {
            position: self.signature.index(bindings[position][0]) for position in enabled
        }
        self._slots |= {second: self._slots[first] for second, first in duplicates.items()}

    def resolve(self, module: Module) -> None:
        """Removes the facts from the kernel's module, and tells it each parameter's slot."""

        def slot(call: re.Match[str]) -> str:
            return f"add i32 0, {self._slots.get(int(call[1]), len(self.signature))}"

        for name, text in module.symbols.items():
            if "@__numetal_attribute(" in text or "@__numetal_slot(" in text:
                module.symbols[name] = _SLOT.sub(slot, without_facts(text))


def _is_enabled(parameter: DeclaredParameter, condition: int | None) -> bool:
    if condition is None:
        raise parameter.token.error(
            "'function_constant' needs a function constant as its condition"
        )
    return bool(condition)


def _bindings(parameter: DeclaredParameter, pointer: Type, space: int) -> list[Binding]:
    type_, names = pointer["element"], [parameter.name]
    kind: BindingKind
    if _SPACES[space] != "thread":
        kind, access = (
            "threadgroup" if _SPACES[space] == "threadgroup" else "buffer",
            pointer["access"],
        )
    else:
        if type_["kind"] == "array":
            type_, names = (
                type_["element"],
                [f"{parameter.name}[{i}]" for i in range(type_["length"])],
            )
        if type_["kind"] not in ("texture", "sampler"):
            raise parameter.token.error(
                f"invalid type for kernel parameter '{parameter.name}': it must be a pointer or "
                "reference to device, constant or threadgroup memory, a texture, a sampler, or a "
                "built-in input such as [[thread_position_in_grid]]"
            )
        kind, access = (
            "texture" if type_["kind"] == "texture" else "sampler",
            type_.get("access", "read"),
        )
    for attribute in parameter.attributes.values():
        if attribute.name in SLOT_COUNTS and attribute.name != kind:
            raise attribute.token.error(
                f"the type of '{parameter.name}' is not valid for attribute '{attribute.name}'"
            )
    return [
        Binding(
            name=name,
            kind=kind,
            index=0,
            access=access,
            type=type_,
            address_space=_SPACES[space],
            used=parameter.is_used,
            reference=parameter.is_reference,
        )
        for name in names
    ]


def _assign_indices(
    parameter: DeclaredParameter,
    bindings: list[Binding],
    first: int | None,
    taken: dict[tuple[str, int], str],
) -> None:
    kind, offsets = bindings[0]["kind"], range(len(bindings))
    if first is None:
        first = next(
            i for i in itertools.count() if all((kind, i + j) not in taken for j in offsets)
        )
    for index, binding in enumerate(bindings, first):
        if not 0 <= index < SLOT_COUNTS[kind]:
            raise parameter.token.error(
                f"'{parameter.name}' has {kind} index {index}, which is out of bounds: "
                f"it must be between 0 and {SLOT_COUNTS[kind] - 1}"
            )
        if (kind, index) in taken:
            raise parameter.token.error(
                f"'{parameter.name}' cannot have {kind} index {index}, "
                f"which '{taken[kind, index]}' has"
            )
        taken[kind, index], binding["index"] = parameter.name, index
