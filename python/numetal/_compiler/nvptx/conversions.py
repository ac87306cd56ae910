"""Converts floats to 32-bit integers with one PTX instruction. This is only for speed.

PTX's conversion saturates and turns NaN into 0 by itself, but LLVM adds code to do both.

Before:
    %22 = call i32 @llvm.fptosi.sat.i32.f32(float %21)
After:
    %22 = call i32 @llvm.nvvm.f2i.rz(float %21)
"""

_NATIVE = {"fptosi.sat.i32.f32": "nvvm.f2i.rz", "fptoui.sat.i32.f32": "nvvm.f2ui.rz"}


def use_native_conversions(ir: str) -> str:
    for portable, native in _NATIVE.items():
        ir = ir.replace(f"@llvm.{portable}(", f"@llvm.{native}(")
    return ir
