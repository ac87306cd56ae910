"""The NVIDIA target: LLVM IR to PTX, which the CUDA driver compiles the rest of the way."""

from numetal._compiler import toolchain
from numetal._compiler.ir.inlining import mark_for_inlining
from numetal._compiler.ir.module import Module
from numetal._compiler.nvptx.conversions import use_native_conversions
from numetal._compiler.nvptx.entry import (
    INITIALIZER,
    KERNEL,
    add_initializer,
    add_kernel,
    check_entry_points,
)
from numetal._compiler.nvptx.float_bits import keep_float_bits
from numetal._compiler.nvptx.libdevice import find_libdevice
from numetal._compiler.nvptx.narrow_integers import guard_narrow_integers
from numetal._compiler.nvptx.negative_zero import keep_negative_zero
from numetal._compiler.nvptx.pointers import allow_null_references, use_generic_pointers
from numetal._compiler.nvptx.reconvergence import (
    check_recognition,
    may_run_ahead,
    outline_meetings,
    reconverge,
)
from numetal._compiler.nvptx.shifts import hide_shift_counts
from numetal._compiler.nvptx.wide_moves import use_wide_moves
from numetal._compiler.optimization import Optimization
from numetal._compiler.target import Binary, KernelModule

# The newest that PTX 8.0, the version that we write, can name. Its code runs on every later GPU.
_NEWEST_ARCHITECTURE = 90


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
        ir = allow_null_references(use_generic_pointers(str(kernel.module)))
        ir = use_wide_moves(use_native_conversions(hide_shift_counts(ir)))
        module = Module(ir)
        properties = add_kernel(module, kernel)
        properties["prints"] = int("vprintf" in module.symbols)

        level, meets = kernel.optimization, False
        # Initialisers and reconvergence need inlined IR. So does -O0, which would otherwise keep
        # each pointer in local memory, and lose its address space.
        if "llvm.global_ctors" in module.symbols or may_run_ahead(ir) or level is Optimization.NONE:
            module = Module(self._compile(module, *level.for_ir, "-emit-llvm").decode())
            # LLVM turns most initialisers into constants. A kernel of its own runs the others.
            add_initializer(module)
            meets = may_run_ahead(module.symbols[KERNEL]) and reconverge(module, KERNEL)
        properties["initializes"] = int(INITIALIZER in module.symbols)
        ptx = self._compile(module, *level.for_code).decode()
        ptx = guard_narrow_integers(keep_float_bits(keep_negative_zero(ptx)))
        check_entry_points(ptx, kernel, properties)
        check_recognition(module, ptx)
        ptx = outline_meetings(ptx) if meets else ptx
        return Binary(ptx.encode(), ".ptx", KERNEL, properties)

    def _compile(self, module: Module, *flags: str) -> bytes:
        if any(name.startswith("__nv_") for name in module.symbols):
            flags += ("-Xclang=-mlink-builtin-bitcode", f"-Xclang={find_libdevice()}")
        return toolchain.compile_ir(str(module), (*self._machine, "-S", *flags))
