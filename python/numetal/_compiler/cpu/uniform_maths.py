"""Gives each maths function of a built-in kernel one implementation, however it is reached.

Left alone, LLVM calls glibc's libmvec in a vector loop and the scalar function in its tail, and the
two differ in the last place. It also computes a function of a constant with a third library, and
turns one function into another. So each call gets a name that LLVM does not know. Where libmvec has
the function, every form of it, down to the scalar, fills a vector and calls the same routine.

Before:
    %4 = call float @llvm.tanh.f32(float %3)
After, on one line:
    %4 = call float @numetal.tanhf.1(float %3)
        "vector-function-abi-variant"="_ZGV_LLVM_N8v_numetal.tanhf.1(_ZGVdN8v_tanhf),..."
"""

import re
from typing import NamedTuple

from numetal._compiler.ir.module import Module
from numetal._compiler.ir.postconditions import ensure_none, lines_with

_TRIGONOMETRIC = ("cos", "sin", "tan", "acos", "asin", "atan", "atan2")
_HYPERBOLIC = ("cosh", "sinh", "tanh", "acosh", "asinh", "atanh")
_POWERS = ("exp", "exp2", "exp10", "log", "log2", "log10", "pow")
_IN_LIBMVEC = {"float": {*_TRIGONOMETRIC, *_HYPERBOLIC, *_POWERS}, "double": {"log", "pow"}}
_NAMES = "|".join((*_IN_LIBMVEC["float"], "cbrt", "expm1", "log1p"))
_CALL = re.compile(
    rf"call (float|double) @(?:llvm\.)?({_NAMES})(?:\.f\d\d|f)?\((.*)\)(?: #\d+)?$", re.MULTILINE
)
_ANY_CALL = re.compile(rf"@(?:llvm\.)?(?:{_NAMES})f?\b(?!.* nobuiltin)")
_PURE = "nounwind willreturn speculatable memory(none)"
# Fills the spare lanes. libmvec takes a slow path for each lane outside the function's domain.
_FILLER, _FILLERS = "0.5", {"acosh": "2.0"}


class VectorUnit(NamedTuple):
    """An instruction set: its letter in libmvec's names, its width and its calling convention."""

    letter: str
    bytes: int
    convention: str = ""


SSE, AVX2, NEON = (
    VectorUnit("b", 16),
    VectorUnit("d", 32),
    VectorUnit("n", 16, "aarch64_vector_pcs "),
)


class _MathsFunction(NamedTuple):
    name: str
    type: str
    arity: int

    @property
    def symbol(self) -> str:
        return self.name + "f" * (self.type == "float")

    def vector(self, lanes: int) -> str:
        return f"<{lanes} x {self.type}>" if lanes > 1 else self.type

    def declaration(self, symbol: str, lanes: int, convention: str = "") -> str:
        parameters = ", ".join([self.vector(lanes)] * self.arity)
        return f"declare {convention}{self.vector(lanes)} @{symbol}({parameters}) {_PURE}"

    def padding(self, lanes: int, routine: str, width: int, convention: str) -> list[str]:
        """The body of a function of `lanes` that calls `routine`, which takes `width`."""
        part, whole = self.vector(lanes), self.vector(width)
        filler = f"splat ({self.type} {_FILLERS.get(self.name, _FILLER)})"

        def mask(length: int) -> str:
            return f"<{length} x i32> <{', '.join(f'i32 {min(i, lanes)}' for i in range(length))}>"

        lines = [
            f"%wide{n} = shufflevector {part} %x{n}, {part} {filler}, {mask(width)}"
            if lanes > 1
            else f"%wide{n} = insertelement {whole} {filler}, {part} %x{n}, i32 0"
            for n in range(self.arity)
        ]
        arguments = ", ".join(f"{whole} %wide{n}" for n in range(self.arity))
        return [
            *lines,
            f"%all = call {convention}{whole} @{routine}({arguments})",
            f"%y = shufflevector {whole} %all, {whole} poison, {mask(lanes)}"
            if lanes > 1
            else f"%y = extractelement {whole} %all, i32 0",
            f"ret {part} %y",
        ]


def _add_forms(
    module: Module, function: _MathsFunction, unit: VectorUnit, attributes: str
) -> dict[int, str]:
    """The name of the function for each number of lanes that LLVM may choose."""
    width = unit.bytes // (4 if function.type == "float" else 8)
    routine = f"_ZGV{unit.letter}N{width}{'v' * function.arity}_{function.symbol}"
    module.add(function.declaration(routine, width, unit.convention))
    forms = {width: routine}
    # A loop that also holds doubles takes half as many floats.
    for lanes in (1, width // 2) if function.type == "float" else (1,):
        forms[lanes] = f"numetal.{function.symbol}.{lanes}"
        part = function.vector(lanes)
        parameters = ", ".join(f"{part} %x{n}" for n in range(function.arity))
        body = "".join(
            f"  {line}\n" for line in function.padding(lanes, routine, width, unit.convention)
        )
        module.add(
            f"define internal {part} @{forms[lanes]}({parameters}) noinline {_PURE} {attributes} "
            f"{{\n{body}}}"
        )
    return forms


def unify_maths(module: Module, unit: VectorUnit | None, attributes: str) -> None:
    """`unit` is None where there is no libmvec. `attributes` name the processor."""
    forms: dict[_MathsFunction, dict[int, str]] = {}

    def redirect(found: re.Match[str]) -> str:
        type_, name, arguments = found.groups()
        function = _MathsFunction(name, type_, arguments.count(",") + 1)
        if unit is None or name not in _IN_LIBMVEC[type_]:
            module.add(function.declaration(function.symbol, 1))
            return f"call {type_} @{function.symbol}({arguments}) nobuiltin"
        if function not in forms:
            forms[function] = _add_forms(module, function, unit, attributes)
        scalar = forms[function][1]
        variants = ",".join(
            f"_ZGV_LLVM_N{lanes}{'v' * function.arity}_{scalar}({form})"
            for lanes, form in forms[function].items()
            if lanes > 1
        )
        return f'call {type_} @{scalar}({arguments}) "vector-function-abi-variant"="{variants}"'

    functions = list(filter(module.is_function, module.symbols))
    for name in functions:
        module.symbols[name] = _CALL.sub(redirect, module.symbols[name])
    # Otherwise LLVM would drop the vector forms as unused, and fold a constant into the scalar one.
    module.keep([form for each in forms.values() for form in each.values()])
    left = lines_with(_ANY_CALL, (module.symbols[name] for name in functions))
    ensure_none("uniform_maths", "a maths function that LLVM may compute in two ways", left)
