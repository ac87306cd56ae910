"""Keeps NVIDIA's assembler from converting a float's value where its bits are wanted.

LLVM keeps floats in untyped registers. Where one is widened or narrowed as an integer, as in
`ushort(as_type<uint>(x))`, the assembler of driver 580 converts the number instead. An integer
instruction in between stops that. The pass runs on PTX.

Before:
    mul.f32 %r2, %r1, %r1;
    st.b16 [%rd1], %r2;
After:
    mul.f32 %r2, %r1, %r1;
    { .reg .b32 r2; and.b32 r2, %r2, 65535; st.b16 [%rd1], r2; }
"""

import re
from collections.abc import Iterator

from numetal._compiler.ir.graph import closure
from numetal._compiler.ir.postconditions import ensure_none
from numetal._compiler.nvptx.ptx import instructions, register_widths

# %r1 has 32 bits, and %rs1 has 16.
_REGISTER = r"%rs?\d+\b"
_FLOAT_RESULT = re.compile(
    rf"^\s*(?!cvt(?:\.[a-z]+)*\.[us]\d)[\w.]+\.b?f(?:16|32)[\w.]*\s+({_REGISTER})", re.MULTILINE
)
_COPY = re.compile(rf"^\s*(?:mov|selp)\.b\d+\s+({_REGISTER}),(.*)", re.MULTILINE)
_CONVERSION = re.compile(rf"(cvt\.[\w.]+\.[us]\d+\s+%\w+), ({_REGISTER});")
_NARROW_STORE = re.compile(r"\b(st\.[\w.]*b(8|16)\s+\[.*?\]), (.*?);")


def _float_registers(ptx: str) -> set[str]:
    found = set(_FLOAT_RESULT.findall(ptx))
    copies = [(target, set(re.findall(_REGISTER, rest))) for target, rest in _COPY.findall(ptx)]
    while more := {target for target, sources in copies if sources & found} - found:
        found |= more
    return found


def _width(register: str) -> int:
    return 16 if register.startswith("%rs") else 32


def _unguarded_uses(ptx: str) -> Iterator[str]:
    """The integer conversions and narrowing stores that read a float's register directly."""
    widths = register_widths(ptx)

    def width(register: str) -> int:
        return widths.get(register.rstrip("0123456789"), 0)

    results, uses = [], []
    copies: dict[str, list[str]] = {}
    for each in instructions(ptx):
        if not (types := each.types):
            continue
        if each.opcode == "st":
            bits = int(re.findall(r"\d+", types[0])[0])
            uses += [(source, each) for source in each.sources if bits < width(source) <= 32]
        elif 0 < width(each.result) <= 32:  # A predicate has no width.
            if types[0].startswith(("f16", "bf16", "f32")):
                results.append(each.result)
            elif each.opcode in ("mov", "selp"):
                for source in each.sources:
                    copies.setdefault(source, []).append(each.result)
        if each.opcode == "cvt" and types[-1][0] in "su":
            uses += [(source, each) for source in each.sources]
    floats = closure(results, lambda register: copies.get(register, ()))
    return (str(use) for source, use in uses if source in floats)


def keep_float_bits(ptx: str) -> str:
    floats = _float_registers(ptx)

    def conversion(found: re.Match[str]) -> str:
        head, source = found.groups()
        if source not in floats:
            return found[0]
        word = source if _width(source) == 32 else f"{{{source}, {source}}}"
        # This permutation changes nothing. The assembler would see through a plain `mov`.
        shuffle = f"mov.b32 bits, {word}; prmt.b32 bits, bits, 0, 0x3210;"
        if ".bf16." in head and _width(source) == 16:  # It needs a source of 16 bits.
            narrowed = ".reg .b16 low; cvt.u16.u32 low, bits;"
            return f"{{ .reg .b32 bits; {shuffle} {narrowed} {head}, low; }}"
        return f"{{ .reg .b32 bits; {shuffle} {head}, bits; }}"

    def store(found: re.Match[str]) -> str:
        head, bits, values = found[1], int(found[2]), found[3]
        masks = ""
        for source in dict.fromkeys(re.findall(_REGISTER, values)):
            if source in floats and (width := _width(source)) > bits:
                name = source[1:]
                masks += f".reg .b{width} {name}; and.b{width} {name}, {source}, {2**bits - 1}; "
                values = re.sub(rf"{source}\b", name, values)
        return f"{{ {masks}{head}, {values}; }}" if masks else found[0]

    ptx = _NARROW_STORE.sub(store, _CONVERSION.sub(conversion, ptx))
    ensure_none("float_bits", "a float whose bits may be taken for its value", _unguarded_uses(ptx))
    return ptx
