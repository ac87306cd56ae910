"""A source's conditions go as on a Mac's GPU, whatever it is compiled for."""

import pytest

from frontend.support import library, output_of
from numetal._types import Source
from numetal.portable import installation, toolchain
from numetal.portable.preprocess import preprocess
from numetal.portable.target import find_target

pytestmark = pytest.mark.portable

HOST_MACROS = ["__linux__", "__unix__", "__ELF__", "__x86_64__", "__SSE2__", "__aarch64__"]
HOST_MACROS += ["__ARM_NEON", "__CUDA_ARCH__", "__NVPTX__", "__SYCL_DEVICE_ONLY__", "__SPIR__"]


def value(expression, before=""):
    source = f"{before}\nkernel void k(device int* out) {{ *out = {expression}; }}"
    return output_of(library(source).k, 1)[0]


def test_a_shared_header_takes_its_gpu_branch(portable_device):
    header = f"""
        #if {" || ".join(f"defined({name})" for name in HOST_MACROS)} || __cplusplus > 201402L
        #include <cstdlib>
        #elif __is_target_os(linux) || __is_target_arch(x86_64) || __is_target_arch(aarch64)
        #include <cstdlib>
        #elif defined(__APPLE__) && defined(__AIR64__) && defined(__clang__) && __METAL_VERSION__
        #define BRANCH 7
        #endif"""
    assert value("BRANCH", header) == 7


def test_a_source_that_hardly_needs_the_preprocessor_sees_the_same():
    assert value("__cplusplus") == 201402
    assert value("__APPLE__") == 1
    assert (
        value("seven()", "#ifndef __ELF__\n#define __ELF__\nint seven() { return 7; }\n#endif") == 7
    )


def predefined(*flags):
    text = toolchain.run(["clang", *flags, "-fno-math-errno", "-E", "-dM", "-x", "c++", "-"])[0]
    return {line.split()[1].partition("(")[0] for line in text.decode().splitlines()}


def test_no_macro_that_sets_one_target_apart_is_defined():
    targets = [find_target(name).flags for name in ("x86-64-v4", "aarch64", "sm_90")]
    targets += [installation.host_flags(), ("--target=aarch64-apple-macos13",)]
    each = [predefined(*flags) for flags in targets]
    particular = set.union(*each) - set.intersection(*each)
    assert {"__linux__", "__AVX512F__", "__ARM_NEON", "__CUDA_ARCH__"} < particular
    tests = "".join(f'#ifdef {name}\n"{name}"\n#endif\n' for name in particular)
    defined = {token.text.strip('"') for token in preprocess(Source(tests)).tokens}
    assert defined == {"__APPLE__", "__MACH__"}
