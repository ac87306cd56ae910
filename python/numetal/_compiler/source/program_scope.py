"""Rewrites inputs and bindings that are declared at program scope.

    MSL:  uint gid [[thread_position_in_grid]];
    C++:  typedef uint type; extern type& gid;
          type& load(const ThreadContext&, scope_variable<type>&) { ... }

The names are shortened here. ir/hidden_parameters.py later calls the loader for each thread, and
passes its result to every function that uses the variable.
"""

from dataclasses import dataclass

from numetal._compiler.source.facts import Fact, describer, fact_call
from numetal._compiler.source.kernels import BINDINGS, INPUTS, DeclaredParameter
from numetal._compiler.source.syntax import Declaration, Outline
from numetal._compiler.source.tokens import Edits

# In facts and slots, a kernel's parameters are numbered from 0. These variables are numbered from
# here, far above any count of parameters.
_FIRST_NUMBER = 1 << 16


@dataclass
class ScopeVariable:
    number: int
    parameter: DeclaredParameter

    @property
    def symbol(self) -> str:
        return f"__numetal_variable_{self.number}"

    @property
    def loader(self) -> str:
        """A function of the context and some storage, which returns what the variable refers to."""
        return f"__numetal_load_{self.number}"

    @property
    def describer(self) -> str:
        return f"__numetal_describe_{self.number}"

    def functions(self, type_: str) -> str:
        attributes = self.parameter.attributes.values()
        facts = (fact_call(self.number, Fact.INDEX, a) for a in attributes if a.name in BINDINGS)
        traits = f"::__numetal::scope_variable<{type_}>"
        return (
            f"{describer(self.describer, f'{traits}::signature', ''.join(facts))}"
            f' extern "C" [[clang::sycl_external]] {type_}& {self.loader}('
            f"const ::__numetal::ThreadContext& __context, {traits}& __storage)"
            f" {{ return __storage.load<{self.parameter.source(self.number)}>(__context); }}"
        )


def rewrite_scope_variables(outline: Outline, edits: Edits) -> list[ScopeVariable]:
    variables: dict[str, ScopeVariable] = {}
    for declaration in outline.declarations:
        if declaration.parameters is None and declaration.class_name is None:
            attributes = outline.attributes(declaration.first, declaration.last)
            if any(name in INPUTS or name in BINDINGS for name in attributes):
                _rewrite(outline, edits, declaration, variables)
    return list(variables.values())


def _rewrite(
    outline: Outline, edits: Edits, declaration: Declaration, variables: dict[str, ScopeVariable]
) -> None:
    """The declaration stays where it is, as a typedef, so that its errors keep their places."""
    tokens, added = outline.tokens, []
    edits.before(tokens[declaration.first], "typedef")
    for i in outline.walk_types(declaration.first, declaration.last):
        if outline.text(i) in ("static", "extern"):
            edits.replace(tokens[i], tokens[i])
    for start, stop in outline.split(declaration.first, declaration.last):
        name, attributes = outline.declared_name(start, stop), outline.attributes(start, stop)
        if name is None or attributes.keys().isdisjoint((*INPUTS, *BINDINGS)):
            raise tokens[start].error("expected a variable with an input or binding attribute")
        token, type_ = tokens[name], f"__numetal_declared_{name}"
        if name + 1 != stop:
            raise token.error("an input or binding has no initialiser or array bounds")
        parameter = DeclaredParameter(
            name=token.text,
            token=token,
            attributes=attributes,
            is_used=True,
            is_reference="&" in map(outline.text, range(start, name)),
            position=0,
            is_member=False,
        )
        # An `extern` declaration may come before the definition.
        new = ScopeVariable(_FIRST_NUMBER + len(variables), parameter)
        variable = variables.setdefault("::".join((*declaration.namespace, token.text)), new)
        edits.replace(token, token, type_)
        added.append(f'extern {type_}& {token.text} __asm__("{variable.symbol}");')
        if variable is new:
            added.append(variable.functions(type_))
    edits.after(tokens[declaration.last], " ".join(added))
