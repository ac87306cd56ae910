"""Avoids AVX2's masked store, which is very slow on many processors. This is only for speed.

A guard such as `if (i < n)` makes one, though in nearly every vector all lanes agree. So the mask
is tested first, and only a mixed one takes the masked store. The pass runs on vectorised IR.

Before:
      call void @llvm.masked.store.v8f32.p0(<8 x float> %27, ptr align 4 %26, <8 x i1> %24)
After:
      %stored.59.mask = bitcast <8 x i1> %24 to i8
      switch i8 %stored.59.mask, label %stored.59.some [
        i8 -1, label %stored.59.all
        i8 0, label %stored.59
      ]
    stored.59.some:
      call void @llvm.masked.store.v8f32.p0(<8 x float> %27, ptr align 4 %26, <8 x i1> %24)
      br label %stored.59
    stored.59.all:
      store <8 x float> %27, ptr %26, align 4
      br label %stored.59
    stored.59:
"""

import re

from numetal._compiler.ir.module import Module, split_list

_MASKED_STORE = re.compile(
    r"  (?:tail )?call void @llvm\.masked\.store\.[\w.]+\((.*)\)(?:$|, !| #)"
)
_POINTER = re.compile(r"ptr (?:nonnull )?(?:align (\d+) )?(.*)")
_PHI_SOURCE = re.compile(r", %([-\w$.]+) \]")


def _guarded(line: str, arguments: str, name: str) -> str:
    value, pointer, mask = split_list(arguments)
    [(alignment, address)] = _POINTER.findall(pointer)
    bits = f"i{mask.split()[0][1:]}"
    return f"""  %{name}.mask = bitcast {mask} to {bits}
  switch {bits} %{name}.mask, label %{name}.some [
    {bits} -1, label %{name}.all
    {bits} 0, label %{name}
  ]
{name}.some:
{line}
  br label %{name}
{name}.all:
  store {value}, ptr {address}, align {alignment or 1}
  br label %{name}
{name}:"""


def _guard_stores(function: str) -> str:
    lines, label = function.split("\n"), ""
    last_part: dict[str, str] = {}  # Of each block that is split. Phis must now name that part.
    for i, line in enumerate(lines):
        if found := _MASKED_STORE.match(line):
            last_part[label] = f"stored.{i}"
            lines[i] = _guarded(line, found[1], last_part[label])
        elif line[:1].strip():
            label = line.partition(":")[0]
    return _PHI_SOURCE.sub(lambda m: f", %{last_part.get(m[1], m[1])} ]", "\n".join(lines))


def guard_masked_stores(module: Module) -> None:
    for name, text in module.symbols.items():
        if module.is_function(name) and "@llvm.masked.store" in text:
            module.symbols[name] = _guard_stores(text)
