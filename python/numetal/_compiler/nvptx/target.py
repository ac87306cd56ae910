"""The NVIDIA target: LLVM IR to PTX, which the CUDA driver compiles the rest of the way."""

import importlib.util
import os
import re
from pathlib import Path

from numetal._compiler import toolchain
from numetal._compiler.extras import INSTALL_LIBDEVICE
from numetal._compiler.ir.inlining import mark_for_inlining
from numetal._compiler.ir.module import Module
from numetal._compiler.nvptx.entry import INITIALIZER, KERNEL, PURE, add_initializer, add_kernel
from numetal._compiler.nvptx.float_bits import keep_float_bits
from numetal._compiler.nvptx.negative_zero import keep_negative_zero
from numetal._compiler.nvptx.reconvergence import may_run_ahead, reconverge
from numetal._compiler.optimization import Optimization
from numetal._compiler.target import Binary, KernelModule
from numetal._errors import DeviceError

# PTX for this architecture also runs on every later one.
_NEWEST_ARCHITECTURE = 90

_QUOTED = r'"[^"\n]*"'
_GLOBAL_SPACE = re.compile(rf"({_QUOTED})| addrspace\(1\)")
_INTRINSIC = re.compile(r"@llvm\.[\w.]+")
_EMPTY_CAST = re.compile(
    r"addrspacecast(?= \(ptr (?!addrspace)| ptr (?!addrspace).* to ptr$)", re.M
)
_FROM_INTEGER = re.compile(r"^  %([-\w$.]+) = (inttoptr i64 \S+) to ptr addrspace\(1\)$", re.M)
_DEREFERENCEABLE = re.compile(rf"({_QUOTED})| dereferenceable\(\d+\)| nonnull")
_ALIGNED_POINTER = r"(ptr(?: addrspace\(3\))?) align (?:16|32|64) (%[-\w$.]+)"
_ALIGNED_COPY = re.compile(
    rf"call void @llvm\.memcpy\S+\({_ALIGNED_POINTER}, {_ALIGNED_POINTER}, "
    r"i64 (16|32|48|64), i1 false\).*"
)
_VARIABLE_SHIFT = re.compile(r"^  %([-\w$.]+) = ((?:shl|lshr) (i32|i64) \S+), (%[-\w$.]+)$", re.M)
# PTX's own conversions saturate and turn NaN into 0, but LLVM does not rely on it.
_CONVERSIONS = {"fptosi.sat.i32.f32": "nvvm.f2i.rz", "fptoui.sat.i32.f32": "nvvm.f2ui.rz"}


def _with_generic_pointers(ir: str) -> str:
    """Drops the global address space, which LLVM then infers again wherever it holds.

    `constant` shares that space with `device`, but may point to a kernel's own parameters.
    """
    ir = _FROM_INTEGER.sub(
        r"  %global.\1 = \2 to ptr addrspace(01)\n"
        r"  %\1 = addrspacecast ptr addrspace(01) %global.\1 to ptr",
        ir,
    )
    ir = _GLOBAL_SPACE.sub(r"\1", ir)
    ir = _INTRINSIC.sub(lambda name: re.sub(r"\.p1\b", ".p0", name[0]), ir)
    return _EMPTY_CAST.sub("bitcast", ir)


def _as_wide_moves(copy: re.Match[str]) -> str:
    """LLVM would move a float4 as two halves."""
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


def _with_hidden_count(shift: re.Match[str]) -> str:
    """LLVM 22 drops the test in `n < 64 ? x << n : 0`, and then shifts by a long's low half."""
    result, operation, type_, count = shift.groups()
    name, move = f"%count.{result}", {"i32": '"=r,0"', "i64": '"=l,0"'}[type_]
    return (
        f"  {name}.known = call i1 @llvm.is.constant.{type_}({type_} {count})\n"
        f'  {name}.hidden = call {type_} asm "", {move}({type_} {count}) {PURE}\n'
        f"  {name} = select i1 {name}.known, {type_} {count}, {type_} {name}.hidden\n"
        f"  %{result} = {operation}, {name}"
    )


def libdevice() -> Path:
    """NVIDIA's maths library, from its wheel or the CUDA toolkit."""
    wheels = importlib.util.find_spec("nvidia")
    roots = [Path(p, "cu13") for p in wheels.submodule_search_locations or ()] if wheels else []
    roots.append(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")))
    for root in roots:
        if (path := root / "nvvm" / "libdevice" / "libdevice.10.bc").is_file():
            return path
    raise DeviceError(
        f"this kernel's maths functions need NVIDIA's libdevice: run `{INSTALL_LIBDEVICE}`, "
        "or set CUDA_HOME to a CUDA toolkit"
    )


class NvptxTarget:
    def __init__(self, name: str) -> None:
        architecture = min(int(name.removeprefix("sm_")), _NEWEST_ARCHITECTURE)
        self._machine = (
            "--target=nvptx64-nvidia-cuda",
            f"-march=sm_{architecture}",
            "--cuda-feature=+ptx80",
        )
        self.flags: tuple[str, ...] = (
            *self._machine,
            f"-D__CUDA_ARCH__={architecture}0",
            "--cuda-noopt-device-debug",  # Signatures are read from the debug information.
            "-Xclang=-debug-info-kind=standalone",
            "-Wno-unsupported-target-opt",
            "-Xclang=-aux-triple",  # Clang mangles __bf16 as its host does. Any host will do.
            "-Xclang=x86_64-linux-gnu",
        )

    def finish(self, kernel: KernelModule) -> Binary:
        # Only inlined code lets LLVM see which memory a pointer is in.
        mark_for_inlining(kernel.module, everything=True)
        ir = _with_generic_pointers(str(kernel.module))
        # An unbound reference is null, and must not be read before the kernel reads it.
        ir = _DEREFERENCEABLE.sub(r"\1", ir)
        ir = _VARIABLE_SHIFT.sub(_with_hidden_count, ir)
        for portable, native in _CONVERSIONS.items():
            ir = ir.replace(f"@llvm.{portable}(", f"@llvm.{native}(")
        module = Module(_ALIGNED_COPY.sub(_as_wide_moves, ir))
        properties = add_kernel(module, kernel)
        properties["prints"] = int("vprintf" in module.symbols)

        level = kernel.optimization
        # Unoptimised, each pointer would be kept in local memory, and lose its address space.
        if "llvm.global_ctors" in module.symbols or may_run_ahead(ir) or level is Optimization.NONE:
            module = Module(self._compile(module, *level.for_ir, "-emit-llvm").decode())
            # LLVM turns most initialisers into constants. A kernel of its own runs the others.
            add_initializer(module)
            if may_run_ahead(module.symbols[KERNEL]):
                reconverge(module, KERNEL)
        properties["initializes"] = int(INITIALIZER in module.symbols)
        ptx = keep_float_bits(keep_negative_zero(self._compile(module, *level.for_code).decode()))
        return Binary(ptx.encode(), ".ptx", KERNEL, properties)

    def _compile(self, module: Module, *flags: str) -> bytes:
        if any(name.startswith("__nv_") for name in module.symbols):
            flags += ("-Xclang=-mlink-builtin-bitcode", f"-Xclang={libdevice()}")
        return toolchain.compile_ir(str(module), (*self._machine, "-S", *flags))
