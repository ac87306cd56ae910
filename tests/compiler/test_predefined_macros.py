"""A source's conditions go as on a Mac's GPU, whatever it is compiled for."""

import re
import sys
import time

import pytest

import numetal as nm
from compiler.support import HEADER, library, output_of
from numetal import _compiler
from numetal._compiler import installation, toolchain
from numetal._compiler.source.predefined import macro_flags
from numetal._compiler.source.preprocess import preprocess
from numetal._compiler.source.tokens import tokenize
from numetal._compiler.target import find_target
from numetal._compiler.types import Source

pytestmark = pytest.mark.portable

HOST_MACROS = ["__linux__", "__unix__", "__ELF__", "__x86_64__", "__SSE2__", "__aarch64__"]
HOST_MACROS += ["__ARM_NEON", "__CUDA_ARCH__", "__NVPTX__", "__SYCL_DEVICE_ONLY__", "__SPIR__"]


def value(expression, before=""):
    source = f"{before}\nkernel void k(device int* out) {{ *out = {expression}; }}"
    return output_of(library(source).k, 1)[0]


def test_a_shared_header_takes_its_gpu_branch(portable_device):
    header = f"""
        #if {" || ".join(f"defined({name})" for name in HOST_MACROS)}
        #include <cstdlib>
        #elif __is_target_os(linux) || __is_target_arch(x86_64) || __is_target_arch(aarch64)
        #include <cstdlib>
        #elif defined(__APPLE__) && defined(__AIR64__) && defined(__clang__) && __METAL_VERSION__
        #define BRANCH 7
        #endif"""
    assert value("BRANCH", header) == 7


def test_a_source_that_hardly_needs_the_preprocessor_sees_the_same():
    assert value("__APPLE__") == 1
    assert (
        value("seven()", "#ifndef __ELF__\n#define __ELF__\nint seven() { return 7; }\n#endif") == 7
    )


def test_the_language_macros_and_the_64_bit_ones_need_no_other_branch():
    checks = """
        #define SAME(a, b) static_assert(is_same<a, b>::value, "");
        #define BOTH(kind, type) SAME(kind##_TYPE__, type) SAME(decltype(kind##_MAX__), type) \\
            SAME(decltype(kind##_C(1)), type)
        BOTH(__INT64, long) BOTH(__INTMAX, long) BOTH(__UINT64, ulong) BOTH(__UINTMAX, ulong)
        static_assert(__cplusplus >= 201703L && __cpp_if_constexpr, "");"""
    assert value("__INT64_MAX__ >> 60", checks) == 7
    gpus = toolchain.macro_definitions(macro_flags(Source(""), None))
    assert [
        line for line in gpus if re.search(r"^#define __U?INT\S+ .*(long long|LL$)", line)
    ] == []


SEVEN = "\nkernel void k(device int* out) { *out = SEVEN; }"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="a Mac's CPU has Apple's macros too")


@on_linux
@pytest.mark.parametrize(
    ("condition", "line", "error"),
    [
        ("defined(__APPLE__)", "#import <Foundation/Foundation.h>", "Foundation.h' file not found"),
        ("!defined(__linux__) && !defined(__NVPTX__)", "#error unknown system", "unknown system"),
        ("__is_target_arch(spir64)", "constant Missing m;", "unknown type name 'Missing'"),
    ],
)
def test_a_source_that_needs_the_devices_macros_is_warned(portable_device, condition, line, error):
    source = f"#if {condition}\n{line}\n#else\n#define SEVEN 7\n#endif{SEVEN}"
    advice = (
        f"(?s)names __.*Mac would take the other branch.*:4:.*{error}.*#ifdef __METAL_VERSION__"
    )
    with pytest.warns(nm.KernelWarning, match=advice):
        assert output_of(library(source).k, 1) == [7]


@on_linux
def test_the_cache_and_the_checker_keep_to_the_devices_macros():
    source = f"#ifdef __linux__\n#define SEVEN 7\n#endif{SEVEN} // {time.time_ns()}"
    _compiler.load_library(Source(HEADER + source), "host")  # So that its kernel is built apart.
    with pytest.warns(nm.KernelWarning, match="names __linux__.*other branch"):
        kernel = library(source).k
        assert output_of(kernel, 1) == [7]
    with nm.check():
        assert output_of(kernel, 1) == [7]


def test_a_source_that_fails_both_ways_has_the_gpus_error():
    with pytest.raises(nm.CompileError, match="error: on a GPU") as raised:
        library("#ifdef __AIR64__\n#error on a GPU\n#else\n#error elsewhere\n#endif")
    assert "elsewhere" not in str(raised.value)


def test_other_errors_cost_no_second_compile(monkeypatch):
    compiles, compile_msl = [], toolchain.compile_msl
    monkeypatch.setattr(toolchain, "compile_msl", lambda *a: compiles.append(a) or compile_msl(*a))
    with pytest.raises(nm.CompileError, match="undeclared identifier 'SEVEN'"):
        _compiler.load_library(Source(f"#if __METAL_VERSION__ && __clang__{SEVEN}\n#endif"), "host")
    assert len(compiles) == 1


def predefined(*flags):
    text = toolchain.run(["clang", *flags, "-fno-math-errno", "-E", "-dM", "-x", "c++", "-"])[0]
    return {line.split()[1].partition("(")[0] for line in text.decode().splitlines()}


def test_no_macro_that_sets_one_target_apart_is_defined():
    targets = [find_target(name).flags for name in ("x86-64-v4", "aarch64", "sm_90")]
    targets += [installation.host_flags(), ("--target=aarch64-apple-macos13",)]
    targets += [("--target=x86_64-linux-gnu",)]  # On a Mac, the others are all for macOS.
    each = [predefined(*flags) for flags in targets]
    particular = set.union(*each) - set.intersection(*each)
    assert {"__linux__", "__AVX512F__", "__ARM_NEON", "__CUDA_ARCH__"} < particular
    tests = "".join(f'#ifdef {name}\n"{name}"\n#endif\n' for name in particular)
    defined = {token.text.strip('"') for token in tokenize(preprocess(Source(tests)).text)[0]}
    assert defined == {"__APPLE__", "__MACH__"}
