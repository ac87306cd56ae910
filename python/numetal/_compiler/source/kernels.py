"""A kernel as it is declared, and the C++ entry point that calls it.

    MSL:  kernel void k(device float* x, uint i [[thread_position_in_grid]]) { ... }
    C++:  void k(device float* x, uint i) { ... }
          using call_0 = call<&k, argument<0>, input::thread_position_in_grid>;
          NUMETAL_ENTRY(entry_0, call_0)

The names are shortened here. metal/stdlib/numetal/entry.h defines the templates.
"""

import itertools
from dataclasses import dataclass
from typing import Literal

from numetal._compiler.source.facts import describer
from numetal._compiler.source.syntax import Attribute, Declaration
from numetal._compiler.source.tokens import Token

# The attributes of the built-in inputs.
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
    address: str  # A C++ expression for a pointer to it.
    facts: str  # Those of an instantiation's own attributes, which no function body can hold.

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
