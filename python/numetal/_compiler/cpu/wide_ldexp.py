"""Avoids a crash of LLVM 22 with AVX-512.

It turns `exp2(float(n))` and `pow(2, float(n))` into ldexp, and crashes on an ldexp of 16 lanes
unless it may use the 512-bit registers. A kernel that has any of the three is allowed them.

Before:
    attributes #0 = { nounwind "min-legal-vector-width"="0" }
After:
    attributes #0 = { nounwind "min-legal-vector-width"="512" }
"""

import re

from numetal._compiler.ir.module import Module

_BECOMES_LDEXP = re.compile(r"llvm\.(?:exp2|pow|ldexp)\.")
_LEGAL_WIDTH = re.compile(r'("min-legal-vector-width"=)"\d+"')


def allow_wide_ldexp(module: Module) -> None:
    if any(map(_BECOMES_LDEXP.match, module.symbols)):
        module.preamble = [_LEGAL_WIDTH.sub(r'\1"512"', line) for line in module.preamble]
