"""Tells LLVM of the functions in glibc's libmvec that its own table for x86-64 lacks.

A call with no known vector form is made once for each lane. This is only for speed.

Before:
    %4 = call float @llvm.tanh.f32(float %3)
After, on one line, with a second variant if there is AVX2:
    %4 = call float @llvm.tanh.f32(float %3)
        "vector-function-abi-variant"="_ZGV_LLVM_N4v_llvm.tanh.f32(_ZGVbN4v_tanhf)"
"""

import re

from numetal._compiler.ir.module import Module

_UNARY = ("acos", "acosh", "asin", "asinh", "atan", "atanh", "cosh", "sinh", "tanh")
_ARITY = dict.fromkeys((*_UNARY, "exp2", "exp10", "log2", "log10"), 1) | {"atan2": 2}
_CALL = re.compile(r"(call [\w ]*float @((?:llvm\.)?(\w+?)(?:\.f32|f))\(.*\))")
# The letter of each instruction set in a variant's name, and its number of lanes.
_SSE, _AVX2 = ("b", 4), ("d", 8)


def name_vector_variants(module: Module) -> None:
    has_avx2 = any("+avx2" in line for line in module.preamble)
    declarations: dict[str, str] = {}

    def annotate(found: re.Match[str]) -> str:
        call, callee, function = found.groups()
        if function not in _ARITY:
            return found[0]
        mappings = []
        for letter, lanes in (_SSE, _AVX2) if has_avx2 else (_SSE,):
            shape, vector = f"N{lanes}{'v' * _ARITY[function]}", f"<{lanes} x float>"
            variant = f"_ZGV{letter}{shape}_{function}f"
            parameters = ", ".join([vector] * _ARITY[function])
            declarations[variant] = (
                f"declare {vector} @{variant}({parameters}) nounwind memory(none)"
            )
            mappings.append(f"_ZGV_LLVM_{shape}_{callee}({variant})")
        return f'{call} "vector-function-abi-variant"="{",".join(mappings)}"'

    module.symbols = {name: _CALL.sub(annotate, text) for name, text in module.symbols.items()}
    module.add("\n".join(declarations.values()))
    module.keep(declarations)  # They are unused until the vectoriser runs.
