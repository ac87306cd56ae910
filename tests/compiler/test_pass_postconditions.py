"""A pass that misses some of its work stops the compile, and is named."""

import functools
import re
import time

import pytest

import numetal as nm
from compiler.support import HEADER, library
from numetal._compiler import toolchain
from numetal._compiler.compiler import Compiler
from numetal._compiler.cpu import alignment, bfloat, regions, runtime_calls, uniform_maths
from numetal._compiler.cpu import target as cpu
from numetal._compiler.instrument import accesses, threadgroup_variables
from numetal._compiler.ir import arithmetic, contraction, hidden_parameters, inlining
from numetal._compiler.ir.instructions import parse_blocks
from numetal._compiler.ir.module import Module
from numetal._compiler.nvptx import (
    entry,
    float_bits,
    narrow_integers,
    negative_zero,
    pointers,
    reconvergence,
    shifts,
)
from numetal._compiler.types import Source

pytestmark = pytest.mark.portable

PLAIN = """
#pragma METAL fp contract(off)
uint place [[thread_position_in_grid]];
uint twice() { return 2 * place; }
kernel void k(device float4* v, device bfloat* b, device uint* n, constant uint& count) {
  v[0] = v[1] * v[2] + v[3];
  b[0] = b[1] + b[2];
  n[0] = (twice() << count) / n[1];
  n[2] = ushort(as_type<uint>(v[4].x * 3.0f));
  ((device ushort*)n)[9] = ushort(as_type<uint>(v[5].x * 3.0f));
  v[6].x = -float(n[3]);
}"""
WAITING = """
kernel void k(device atomic_uint* counter, device uint* out, uint i [[thread_position_in_grid]]) {
  threadgroup uint shared[8];
  for (uint n = 0; n < i; ++n) atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
  shared[i] = simd_sum(atomic_load_explicit(counter, memory_order_relaxed));
  atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[i] = shared[7 - i] + *(volatile device uint*)out;
}"""
WAITING_AND_DIVIDING = WAITING.replace("shared[7 - i]", "1.5f / shared[7 - i]")
RECURSIVE = """
uint depth(device uint* p) { return *p ? depth(p + 1) * depth(p + 2) + 1 : 0; }
kernel void k(device uint* p) { *p = depth(p); }"""
NARROW = """
kernel void k(device short* s, device char4* c, device float4* f) {
  s[0] = -s[1];
  s[2] = abs(s[3]);
  *f = float4(uint4(*c));
}"""
NEVER = re.compile(r"(?!)()()()")  # With groups, since replacements refer to them.


@functools.cache
def compiler(source, target, fast_math):
    made = Compiler(Source(HEADER + source, fast_math=fast_math), target, builtin=False)
    made.summarize()
    return made


def build(source, target="host", fast_math=False):
    """Past the cache. The target "checked" is the host, with the checker's hooks."""
    checked = target == "checked"
    return compiler(source, "host" if checked else target, fast_math).build("k", [], checked)[1]


def refused(pass_name, fault=""):
    return pytest.raises(nm.CompileError, match=f"(?s)pass '{pass_name}' left .*{fault}.*report")


@pytest.mark.parametrize("target", ["host", "checked", "sm_90"])
@pytest.mark.parametrize("source", [PLAIN, WAITING, RECURSIVE], ids=["plain", "waits", "recurses"])
def test_the_kernels_build_while_the_passes_work(source, target):
    assert build(source, target)


@pytest.mark.parametrize(
    ("module", "pattern", "source", "target", "fault"),
    [
        (arithmetic, "_OPERATION", PLAIN, "host", "undefined"),
        (contraction, "_FLAG", PLAIN, "host", "fused"),
        (hidden_parameters, "_LOAD_ALL", PLAIN, "host", "unbound"),
        (hidden_parameters, "_CALLEE", PLAIN, "host", "a call without"),
        (inlining, "_ATTRIBUTE_GROUP", WAITING, "host", "must be inlined"),
        (inlining, "_ATTRIBUTE_GROUP", PLAIN, "sm_90", "must be inlined"),
        (alignment, "_WIDE_ALIGNMENT", PLAIN, "host", "misaligned"),
        (bfloat, "_OPERATION", PLAIN, "host", "fadd"),
        (regions, "_CALL", WAITING, "host", "in place"),
        (regions, "_SHARED_ACCESS", WAITING, "host", "reordered"),
        (runtime_calls, "_FENCE", WAITING, "host", "__numetal_fence"),
        (pointers, "_GLOBAL_SPACE", PLAIN, "sm_90", "global space"),
        (pointers, "_DEREFERENCEABLE", PLAIN, "sm_90", "null"),
        (shifts, "_VARIABLE_SHIFT", PLAIN, "sm_90", "shl"),
        (float_bits, "_FLOAT_RESULT", PLAIN, "sm_90", "bits"),
        (float_bits, "_NARROW_STORE", PLAIN, "sm_90", r"st\."),
        (narrow_integers, "_NEGATION", NARROW, "sm_90", r"neg\.s16"),
        (narrow_integers, "_MAGNITUDE", NARROW, "sm_90", r"abs\.s16"),
        (narrow_integers, "_SIGNED_FIELD", NARROW, "sm_90", "bfe"),
        (negative_zero, "_FROM_INTEGER", PLAIN, "sm_90", "neg"),
        (reconvergence, "_ATOMIC", WAITING, "sm_90", r"atom\."),
        (reconvergence, "_WAIT", WAITING, "sm_90", "activemask"),
        (reconvergence, "_PTX_WARP_BARRIER", WAITING_AND_DIVIDING, "sm_90", r"bar\.warp"),
        (accesses, "_INSTRUCTION", PLAIN, "checked", "load"),
        (accesses, "_CALL", WAITING, "checked", "__numetal_simd_wait"),
        (accesses, "_CALL", RECURSIVE, "checked", "depth"),
        (threadgroup_variables, "_MANGLED_VARIABLE", WAITING, "checked", "shared"),
    ],
    ids=lambda value: getattr(value, "__name__", "" if "\n" in str(value) else value).split(".")[
        -1
    ],
)
def test_a_pattern_that_matches_nothing(monkeypatch, module, pattern, source, target, fault):
    monkeypatch.setattr(module, pattern, NEVER)
    with refused(module.__name__.rpartition(".")[2], fault):
        build(source, target)


def function(*lines):
    return "define void @f() #0 {\n" + "".join(f"  {line}\n" for line in lines) + "  ret void\n}"


@pytest.mark.parametrize(
    ("name", "run", "text"),
    [
        ("arithmetic", arithmetic.define_arithmetic, function("%2 = shl newflag i32 %0, %1")),
        ("arithmetic", arithmetic.define_arithmetic, function("%2 = lshr newflag i32 %0, 32")),
        ("arithmetic", arithmetic.define_arithmetic, function("%2 = udiv newflag i32 %0, 0")),
        ("contraction", contraction.forbid_contraction, function("%2 = fmul f(1) contract float")),
        ("inlining", inlining.mark_for_inlining, function().replace("#0", "norecurse #0")),
        ("alignment", alignment.allow_misalignment, function("%2 = load i8, ptr %0, align(16)")),
        ("bfloat", bfloat.expand_bfloat_arithmetic, function("%2 = fadd f(1) bfloat %0, %1")),
        (
            "bfloat",
            bfloat.expand_bfloat_arithmetic,
            function("%2 = fptrunc f(1) float %0 to bfloat"),
        ),
        (
            "bfloat",
            bfloat.expand_bfloat_arithmetic,
            function("%3 = call bfloat @llvm.fmuladd(bfloat %0, bfloat %1, bfloat %2)"),
        ),
    ],
)
def test_a_new_spelling_in_a_module(name, run, text):
    with refused(name):
        run(Module(text))


REGISTERS = ".reg .b16 %rs<9>;\n.reg .b32 %r<9>;\n.reg .b32 %f<9>;\n"


@pytest.mark.parametrize(
    ("name", "run", "text"),
    [
        ("instructions", parse_blocks, function("%2 = atomicload i32, ptr %0")),
        ("pointers", pointers.use_generic_pointers, '%1 = load i8, ptr addrspace("global") %0'),
        ("pointers", pointers.allow_null_references, "%1 = load ptr, ptr %0, !dereferenceable !1"),
        ("shifts", shifts.hide_shift_counts, "  %2 = shl nuw i64 %0, %1"),
        (
            "float_bits",
            float_bits.keep_float_bits,
            "mul.f32 %f2, %f1, %f1;\ncvt.u16.u32 %rs1, %f2;",
        ),
        (
            "float_bits",
            float_bits.keep_float_bits,
            "mul.f32 %r2, %r1, %r1;\nmov.u32 %r3, %r2;\nst.global.b16 [%rd1], %r3;",
        ),
        (
            "negative_zero",
            negative_zero.keep_negative_zero,
            "cvt.rn.f32.u32 %r2, %r1;\nneg.ftz.f32 %r3, %r2;",
        ),
        (
            "negative_zero",
            negative_zero.keep_negative_zero,
            "selp.f32 %r2, 1.0, 0.0, %p1;\nneg.f32 %r3, %r2;",
        ),
    ],
)
def test_a_new_spelling_in_a_text(name, run, text):
    with refused(name):
        run(REGISTERS + text if "%r" in text or "%f" in text else text)


def test_a_wait_that_llvm_did_not_inline(monkeypatch):
    monkeypatch.setattr(cpu, "mark_for_inlining", lambda *_: None)
    source = """
        __attribute__((noinline)) void wait() { threadgroup_barrier(mem_flags::mem_none); }
        kernel void k() { wait(); }"""
    with refused("inlining", "not inlined"):
        build(source)


def test_a_barrier_behind_a_function_pointer_has_its_own_remedy():
    source = """
        void wait() { threadgroup_barrier(mem_flags::mem_none); }
        void skip() {}
        kernel void k(device int* p) { (*p ? wait : skip)(); }"""
    with refused("inlining", "call it by name"):
        build(source)


def test_a_barrier_that_reconvergence_does_not_recognise(monkeypatch):
    monkeypatch.setattr(reconvergence, "_WAIT", re.compile("@llvm.nvvm.activemask"))
    with refused("reconvergence", r"bar\.sync"):
        build(WAITING, "sm_90")


def test_a_cuda_kernel_whose_parameters_have_other_sizes(monkeypatch):
    by_value = entry._by_value
    monkeypatch.setattr(entry, "_by_value", lambda size, *rest: by_value(size + 4, *rest))
    with refused("entry", r"\[68, "):
        build(PLAIN, "sm_90")


def test_a_maths_function_that_keeps_its_name_in_a_built_in_kernel(monkeypatch):
    source = Source(HEADER + "kernel void k(device float* x) { *x = asinh(*x); }")
    monkeypatch.setattr(uniform_maths, "_CALL", NEVER)
    with refused("uniform_maths", "asinhf"):
        Compiler(source, "host", builtin=True).build("k", [], False)


def test_the_failure_reaches_the_user_and_no_plainer_build_is_tried(monkeypatch):
    runs, compile_ir = [], toolchain.compile_ir
    monkeypatch.setattr(toolchain, "compile_ir", lambda *a: runs.append(a) or compile_ir(*a))
    monkeypatch.setattr(regions, "_CALL", NEVER)
    with nm.device("cpu"), refused("regions", "pip install"):
        library(f"{WAITING} // {time.time_ns()}").k(nm.zeros(1, "u4"), nm.zeros(8, "u4"), threads=8)
    assert len(runs) == 1


@pytest.mark.parametrize("target", ["host", "checked", "sm_90"])
def test_unusual_but_valid_source_is_not_refused(target):
    source = """
        #pragma METAL fp contract(off)
        typedef __attribute__((ext_vector_type(4))) int Ints;
        typedef __attribute__((ext_vector_type(4))) bfloat Bfloats;
        struct alignas(128) Wide { float4 x; };
        constant char text[] = " shl i32 %1, %2 addrspace(1) align 16 norecurse load volatile ";
        int align16(int load) { return load; }
        struct tile_addrspace { int x; };
        int first(thread tile_addrspace& tile) { return tile.x; }
        float loose(float a, float b) {
          #pragma float_control(precise, off)
          return a * b + a;
        }
        kernel void k(device Ints* v, device Bfloats* b, device Wide* w, device int* n) {
          v[0] = (v[1] << 3) / Ints{1, -1, 2, 3};
          b[0] = b[1] + b[2];
          w[0] = w[1];
          w[2].x = w[3].x * w[4].x + w[5].x;
          tile_addrspace tile{int(loose(n[6], n[7]))};
          n[0] = align16(text[n[1]]) + first(tile);
          ((device short*)n)[8] = w[6].x.x < 2.0f ? n[2] : n[3];
          w[7].x.x = -as_type<float>(uint(n[5] > 1));
        }"""
    assert build(source, target, fast_math=True)
