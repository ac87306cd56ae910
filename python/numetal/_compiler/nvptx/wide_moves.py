"""Copies small aligned values 16 bytes at a time. This is only for speed.

Clang copies a float4 with memcpy, which LLVM would move as two halves. Copies of up to 64 bytes,
the size of a float4x4, become vector loads and stores.

Before:
    call void @llvm.memcpy.p0.p0.i64(ptr align 16 %43, ptr align 16 %38, i64 16, i1 false)
After:
    %wide.0.from = getelementptr inbounds i8, ptr %38, i64 0
    %wide.0.to = getelementptr inbounds i8, ptr %43, i64 0
    %wide.0 = load <4 x float>, ptr %wide.0.from, align 16
    store <4 x float> %wide.0, ptr %wide.0.to, align 16
"""

import re

_ALIGNED_POINTER = r"(ptr(?: addrspace\(3\))?) align (?:16|32|64) (%[-\w$.]+)"
_ALIGNED_COPY = re.compile(
    rf"call void @llvm\.memcpy\S+\({_ALIGNED_POINTER}, {_ALIGNED_POINTER}, "
    r"i64 (16|32|48|64), i1 false\).*"
)


def _as_wide_moves(copy: re.Match[str]) -> str:
    target_type, target, source_type, source, length = copy.groups()
    lines = []
    for offset in range(0, int(length), 16):
        name = f"%wide.{copy.start()}.{offset}"
        lines += [
            f"{name}.from = getelementptr inbounds i8, {source_type} {source}, i64 {offset}",
            f"{name}.to = getelementptr inbounds i8, {target_type} {target}, i64 {offset}",
            f"{name} = load <4 x float>, {source_type} {name}.from, align 16",
            f"store <4 x float> {name}, {target_type} {name}.to, align 16",
        ]
    return "\n  ".join(lines)


def use_wide_moves(ir: str) -> str:
    return _ALIGNED_COPY.sub(_as_wide_moves, ir)
