"""Turns preprocessed MSL into C++, by changing the few tokens that are not."""

import re
from collections.abc import Collection

from numetal._compiler.source import constants
from numetal._compiler.source.kernels import BINDINGS, INPUTS, Fact, KernelFinder, describer, state
from numetal._compiler.source.methods import rewrite_methods
from numetal._compiler.source.program_scope import rewrite_scope_variables
from numetal._compiler.source.syntax import ADDRESS_SPACES, Outline
from numetal._compiler.source.tokens import Edits, Token, placed_at
from numetal._compiler.source.variables import rewrite_threadgroup_variables

_STAGES = {"kernel", "vertex", "fragment"}
_COMPUTE_ATTRIBUTES = {
    *INPUTS,
    *BINDINGS,
    "function_constant",
    "host_name",
    "id",
    "max_total_threads_per_threadgroup",
    "required_threads_per_threadgroup",
}
# Functions of other stages are parsed, and never run.
_OTHER_ATTRIBUTES = set(
    """
    alias_implicit_imageblock alias_implicit_imageblock_color amplification_count amplification_id
    attribute barycentric_coord base_instance base_vertex center_no_perspective center_perspective
    centroid_no_perspective centroid_perspective clip_distance color depth early_fragment_tests flat
    front_facing function_groups imageblock_data index instance_id intersection invariant
    max_total_threadgroups_per_mesh_grid mesh object patch patch_id payload point_coord point_size
    position position_in_patch primitive_culled primitive_id raster_order_group
    render_target_array_index sample_id sample_mask sample_no_perspective sample_perspective shared
    stage_in stencil stitchable user user_annotation vertex_id viewport_array_index visible
    """.split()  # noqa: SIM905
)
_MSL_ATTRIBUTES = _STAGES | _COMPUTE_ATTRIBUTES | _OTHER_ATTRIBUTES
# MSL is older than these keywords.
_LATER_KEYWORDS = {"char8_t", "concept", "consteval", "constinit", "requires"}
# The standard library defines these suffixes under the only spellings that clang allows it.
_SUFFIXES = {"H": "h", "bf": "_bf", "BF": "_bf"}
_NARROW_LITERAL = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(H|bf|BF)")
_CONTRACT_PRAGMA = re.compile(r"\s*#\s*pragma\s+METAL\s+fp\s+contract\s*\(\s*(on|off|fast)\s*\)")
# The preprocessor leaves macros in a pragma unexpanded, and an unrolling count is only a hint.
_COMPUTED_COUNT = re.compile(r"\s*#\s*pragma\s+(?:unroll\b|clang\s+loop\b.*_count\b).*\b[A-Za-z_]")
_COHERENCE_SCOPES = {"device", "threadgroup", "system"}
_EARLY_RETURN = "{ if !consteval { __numetal_early_return(); } return; }"

MEMBER_DESCRIBER = "__numetal_members_"


def _without_coherence(tokens: list[Token], edits: Edits) -> list[Token]:
    """Drops `coherent` and `coherent(scope)`, which ask for nothing that these drivers lack."""
    dropped: set[int] = set()
    for i, token in enumerate(tokens[:-4]):
        if token.text == "coherent":
            before, after, scope, end = (tokens[i + step].text for step in (-1, 1, 2, 3))
            count = 4 if (after, end) == ("(", ")") and scope in _COHERENCE_SCOPES else 1
            if count > 1 or "device" in (before, after):
                edits.replace(token, tokens[i + count - 1])
                dropped.update(range(i, i + count))
    return [token for i, token in enumerate(tokens) if i not in dropped] if dropped else tokens


class Translation:
    """One source, outlined once, from which C++ is written for any of its kernels."""

    def __init__(
        self, text: str, tokens: list[Token], directives: list[Token], builtin: bool
    ) -> None:
        self._edits = edits = Edits(text)
        self.outline = outline = Outline(_without_coherence(tokens, edits))
        self.constants = constants.find_constants(outline)
        # Built-in kernels bind each buffer once, so nothing that they only read can change.
        restricted = [{"constant"}, {"const", "device"}] if builtin else [{"constant"}]
        self.kernels = KernelFinder(outline, edits, restricted).kernels
        # The name of each member with an [[id]], by the subject of its Fact.MEMBER_ID.
        self.identified_members: list[Token] = []
        self.scope_variables = rewrite_scope_variables(outline, edits)

        self._remove_attributes()
        self._rewrite_keywords()
        self._mark_conditions_as_expressions()
        self._state_member_ids()
        constants.rewrite_queries(outline, edits, self.constants)
        rewrite_methods(outline, edits)
        for function, _ in outline.all_declarations():
            if function.parameters is not None:
                self._decay_array_parameters(function.parameters)
            if function.body is not None:
                rewrite_threadgroup_variables(outline, edits, function.body)
        self.may_contract = True
        for directive in directives:
            if found := _CONTRACT_PRAGMA.match(directive.text):
                self.may_contract &= found[1] != "off"
                edits.replace(directive, directive, f"#pragma clang fp contract({found[1]})")
            elif _COMPUTED_COUNT.match(directive.text):
                edits.replace(directive, directive)

    def _decay_array_parameters(self, opening: int) -> None:
        """Clang puts the address space of `device float a[3]` on the parameter itself."""
        tokens = self.outline.tokens
        for name, last in self.outline.array_parameters(opening):
            self._edits.replace(tokens[name], tokens[last], f"(*{tokens[name].text})")

    def _remove_attributes(self) -> None:
        for lists in self.outline.attribute_lists.values():
            for found in lists:
                if any(attribute.name in _MSL_ATTRIBUTES for attribute in found.attributes):
                    self._edits.replace(found.first, found.last)

    def _rewrite_keywords(self) -> None:
        outline = self.outline
        stages: set[int] = set()
        for declaration in outline.declarations:
            if declaration.parameters is not None or declaration.is_instantiation:
                stages.update(
                    outline.walk(declaration.head, declaration.parameters or declaration.last)
                )
        for i, token in enumerate(outline.tokens):
            if token.text in _STAGES and i in stages and outline.text(i + 1) != "(":
                self._edits.replace(token, token)
            elif token.text[-1] in "HfF" and (literal := _NARROW_LITERAL.fullmatch(token.text)):
                self._edits.replace(token, token, literal[1] + _SUFFIXES[literal[2]])
            elif token.text in _LATER_KEYWORDS:
                self._edits.replace(token, token, f"{token.text}_")

    def _mark_conditions_as_expressions(self) -> None:
        """To clang, the attribute in `if (int(*(device int*)p))` starts a declaration."""
        outline, text = self.outline, self.outline.text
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
                self._edits.after(outline.tokens[before], "(void)0, ")

    def _state_member_ids(self) -> None:
        outline = self.outline
        for declaration in outline.declarations:
            facts, members = [], declaration.members.copy()
            for member in members:
                members += member.members
                attribute = outline.attributes(member.first, member.last).get("id")
                name = outline.declared_name(member.head, member.last)
                if attribute is None or name is None or member.members:
                    continue
                # The fact is stated outside the class, where its own names mean nothing.
                own_names = outline.tokens[declaration.first : member.first]
                in_attribute = {token.text for token in attribute.arguments if token.is_name}
                if in_attribute.isdisjoint(token.text for token in own_names):
                    subject = len(self.identified_members)
                    facts.append(state(subject, Fact.MEMBER_ID, attribute))
                    self.identified_members.append(outline.tokens[name])
            if facts:
                source = describer(
                    f"{MEMBER_DESCRIBER}{declaration.first}", "void*", "".join(facts)
                )
                self._edits.after(outline.tokens[declaration.last], source)

    def source(
        self, names: Collection[str], values: constants.Values | None = None, checked: bool = False
    ) -> str:
        """C++ with entry points for these kernels. Other instantiations are left out."""
        edits, tokens = self._edits.copy(), self.outline.tokens
        constants.declare(self.constants, edits, values)
        if checked:
            # A thread that has returned is excused from barriers; one that skips them is not.
            for i, token in enumerate(tokens):
                if token.text == "return" and self.outline.text(i + 1) == ";":
                    edits.replace(token, tokens[i + 1], _EARLY_RETURN)
        for name, kernel in self.kernels.items():
            first, last = tokens[kernel.declaration.first], tokens[kernel.declaration.last]
            if name in names:
                # An error in the entry point is an error in the kernel's declaration.
                place = placed_at(kernel.token.line) if kernel.token.file == last.file else ""
                edits.after(last, place + kernel.entry_source(bool(self.scope_variables)))
            elif kernel.declaration.is_instantiation:
                edits.replace(first, last)
        return edits.apply()
