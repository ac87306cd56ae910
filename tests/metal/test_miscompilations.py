"""The built-in kernels have neither pattern that Apple's compiler is reported to get wrong.

They are looked for in LLVM's optimised IR, which is near to what Apple's back end receives.
"""

import re

import numpy as np
import pytest

import numetal as nm
from interception import through_python
from numetal._compiler import toolchain
from numetal._compiler.compiler import Compiler
from numetal._compiler.types import Source
from numetal._runtime import kernel as _kernel

HEADER = "#include <metal_stdlib>\nusing namespace metal;\n"


def optimised(source, name):
    # A GPU's target, since a CPU's calling convention would turn small structs into words.
    compiler = Compiler(source, "sm_90", builtin=True)
    # With these flags a new LLVM splits one offset in two by itself. Apple's is older.
    ir = re.sub(r" n[su]w\b", "", str(compiler._lower(name, {}, checked=False).module))
    flags = [
        *compiler._target.flags,
        "-O1",
        "-S",
        "-emit-llvm",
        "-mllvm",
        "-inline-threshold=99999",
    ]
    return toolchain.compile_ir(ir, flags).decode()


def faults(ir):
    found = []
    for function in ir.split("\ndefine ")[1:]:
        values = dict(re.findall(r"^  (%\S+) = (.*)", function, re.MULTILINE))

        def base(pointer, values=values):
            moved = re.match(r"getelementptr .*?, ptr[^%@]* ([%@][^,]+),", values.get(pointer, ""))
            return moved and moved[1]

        for pointer in re.findall(r"(?:load i8|store i8 \S+), ptr[^%@,]* (%[^,]+),", function):
            root = origin = base(base(pointer))
            while root:
                origin, root = root, base(root)
            if origin and not values.get(origin, "").startswith("alloca"):
                found.append("a byte through two offsets")
        for dividend in re.findall(r"= [su]rem i\d+ (%\S+), \d+", function):
            if re.match(r"[al]shr .*, 16$|[su]div .*, 65536$", values.get(dividend, "")):
                found.append("(x / 65536) % n")
    return found


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("(bytes + at[0])[at[1]] = 1;", "a byte through two offsets"),
        ("at[0] = (at[1] / 65536) % 6;", "(x / 65536) % n"),
    ],
)
def test_the_patterns_are_recognised(body, fault):
    source = Source(f"{HEADER}kernel void f(device uchar* bytes, device uint* at) {{ {body} }}")
    assert faults(optimised(source, "f")) == [fault]


def test_no_kernel_for_bytes_has_them(monkeypatch):
    kernels = set()

    def note(launch):
        kernels.add(launch.kernel)
        return launch.run()

    monkeypatch.setattr(_kernel, "default_interceptor", note)
    with through_python(), nm.device("cpu:discrete"):
        x = nm.asarray(np.arange(2**16).astype(np.uint8).reshape(256, 256))
        line, index = x.ravel(), nm.asarray(np.int32([3, 1, 2]))
        x + x, x[:, ::2] + 1, x.T.copy(), x[index], x.astype(nm.float32) > 0
        x[index] = 1
        x - x[0], nm.roll(x, 1, 1)
        x.max(), x[:9, ::2].max(), nm.cumsum(line, dtype=nm.uint8), nm.cumsum(x, 0, nm.uint8)
        nm.nonzero(x), x[x > 9]
        nm.argsort(line), nm.sort(x), nm.searchsorted(line, line[:3])
        nm.sort(x.reshape(64, -1)), nm.quantile(line, 1, method="lower"), nm.isin(x, line[:3])
        nm.histogram(x, 5, (0, 255)), x @ x
        nm.random.default_rng(0).integers(9, size=3, dtype=nm.uint8)
    found = {
        kernel.name: fault
        for kernel in kernels
        for fault in faults(optimised(kernel._library._source, kernel.name))
    }
    assert len(kernels) >= 18
    assert not found
