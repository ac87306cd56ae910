"""Finds the function constants that a kernel uses, with their indices and types."""

from numetal._compiler.ir.module import Module
from numetal._compiler.reflection.debug_types import DebugTypes
from numetal._compiler.reflection.facts import read_facts
from numetal._compiler.source.facts import Fact
from numetal._compiler.source.kernels import KernelFunction
from numetal._compiler.source.rewrite import Translation
from numetal._compiler.types import ConstantSlot


def used_constants(
    module: Module, translation: Translation, kernel: KernelFunction
) -> list[ConstantSlot]:
    """`module` was compiled with the function constants unset."""
    reached, types = module.reachable([kernel.entry]), DebugTypes(module, {})
    used = []
    for constant in translation.constants:
        variables = [
            n for n in module.references(constant.describer) if module.symbols[n][0] == "@"
        ]
        flag = [name for name in reached if name.endswith((constant.flag, constant.flag + "E"))]
        if flag or not reached.isdisjoint(variables):
            type_ = types.constant(constant.describer)
            if type_["kind"] != "numeric" or type_["columns"] > 1:
                raise constant.token.error("a function constant must be a scalar or a vector")
            index = read_facts(module, [constant.describer])[constant.number, Fact.INDEX] or 0
            used.append(
                ConstantSlot(name=constant.name, index=index, type=type_, required=not flag)
            )
    return sorted(used, key=lambda constant: constant["index"])
