"""How <numetal/float64.h> gets into a user's source."""

import functools
import pickle

import numpy as np
import pytest

import numetal as nm
from machine import is_metal, needs
from numetal import _compiler, _core
from numetal.__main__ import main
from numetal._runtime.device import has_int64

INCLUDE = "#include <numetal/float64.h>\n"
# `a`, `bits` and `size` are also names in the header.
DEFINES = {"N": 3, "T": "float", "a": 2, "bits": 5}
SOURCE = """\
#define size 7
#if 0
#include <numetal/float64.h>
#endif
#if __has_include(<numetal/float64.h>) && __has_include("numetal/float64.h")
#include "numetal/float64.h"
#endif
#include <numetal/float64.h>  // Again.
#include <numetal/float64.h>
using namespace metal;
using namespace nm;

constant bool negates [[function_constant(0)]];

kernel void compute(device float64* x, uint i [[thread_position_in_grid]]) {
    const float64 y = (x[i] * x[i] + float64::decimal(1, -1)) / N + (a + bits + size) - sqrt(T(4));
    x[i] = negates ? -sqrt(y) : y;
}

kernel void is_native(device int* out) {
#ifdef NUMETAL_NATIVE_FLOAT64
    *out = 1;
#endif
}

kernel void past_the_end(device float64* x) {
    x[1] += 1;
    x[0] = float(x[2]);
}
"""


@functools.cache
def kernels():
    return nm.Library(SOURCE, defines=DEFINES, fast_math=True)


def line_of(text):
    return SOURCE[: SOURCE.index(text)].count("\n") + 1


def test_macros_and_fast_math_change_no_bit(sample_device):
    needs("64-bit integers")
    host = np.append(np.random.default_rng(0).normal(size=200), [np.inf, np.nan])
    x = nm.asarray(host)
    kernels().compute.specialize(negates=True)(x, threads=x.size)
    np.testing.assert_array_equal(np.array(x), -np.sqrt((host * host + 0.1) / 3 + 14 - 2))


@pytest.mark.portable
def test_one_library_serves_hardware_and_software_and_its_pickle_holds_no_header():
    data = pickle.dumps(kernels())
    assert len(data) < 2 * len(SOURCE)
    library = pickle.loads(data)
    for device, expected in [("cpu", 1), ("cpu:discrete", 0)]:
        out = nm.zeros(1, nm.int32, device=device)
        library.is_native(out, threads=1)
        assert out.item() == expected


@pytest.mark.portable
def test_a_source_without_it_is_compiled_once_for_both(monkeypatch):
    library = nm.Library("kernel void one(device int* x) { *x = 1; }", device="cpu")
    monkeypatch.setattr(_compiler, "load_library", lambda *_, **__: pytest.fail("compiled again"))
    out = nm.zeros(1, nm.int32, device="cpu:discrete")
    library.one(out, threads=1)
    assert out.item() == 1


def test_the_checker_points_at_the_users_lines(sample_device):
    needs("64-bit integers")
    x = nm.asarray(np.zeros(1))
    with nm.check(), pytest.raises(nm.KernelFault) as caught:
        kernels().past_the_end(x, threads=1)
    assert [(f.kind, f.file, f.line) for f in caught.value.findings] == [
        ("out-of-bounds", "<source>", line_of(text)) for text in ("x[1] +=", "float(x[2])")
    ]


def test_from_a_nested_header_errors_keep_their_lines(tmp_path):
    needs("64-bit integers")
    (tmp_path / "real.h").write_text(f"#pragma once\n{INCLUDE}typedef nm::float64 Real;\n")
    text = f'#include "real.h"\n{INCLUDE}kernel void k(device Real* x) {{\n  float y = *x;\n}}'
    with pytest.raises(nm.CompileError, match="float64") as caught:
        nm.Library(text, include_dirs=[tmp_path])
    assert (caught.value.file, caught.value.line) == ("<source>", 4)


def test_limits_and_narrow_casts(sample_device):
    needs("64-bit integers")
    library = nm.Library(f"""{INCLUDE}
    #pragma METAL fp contract(off)
    using namespace metal;
    typedef numeric_limits<nm::float64> Limits;
    constant nm::float64 ends[2] = {{-Limits::max(), nm::float64::decimal(-25, -1)}};
    kernel void limits(device nm::float64* x) {{
        x[0] = Limits::min(), x[1] = Limits::epsilon(), x[2] = Limits::denorm_min();
        x[3] = Limits::infinity(), x[4] = Limits::lowest() - ends[0], x[5] = Limits::max();
        x[6] = int8_t(ends[1]), x[7] = Limits::quiet_NaN();
    }}""")
    x, info = np.ones(8), np.finfo(np.float64)
    library.limits(x, threads=1)
    np.testing.assert_array_equal(x, [info.tiny, info.eps, 5e-324, np.inf, 0, info.max, -2, np.nan])


@pytest.mark.portable
@pytest.mark.parametrize("value", ["0.5f", "one / 3", "-one - one", "exp(one)"])
def test_a_constant_that_needs_computing_gets_a_warning(value):
    constants = f"constant nm::float64 one = nm::float64::decimal(1, 0), x = {value};"
    with pytest.warns(nm.KernelWarning, match="converted or computed at program scope"):
        nm.Library(INCLUDE + constants)


def test_inspect(tmp_path, capsys):
    needs("64-bit integers")
    path = tmp_path / "k.metal"
    path.write_text(INCLUDE + "kernel void k(device nm::float64* x) { *x = 1; }")
    assert main(["inspect", str(path)]) == 0
    assert "x: nm::float64  [writable]" in capsys.readouterr().out


def test_a_gpu_without_64_bit_integers(device):
    if has_int64(device):
        pytest.skip("it has them")
    with pytest.raises(nm.DeviceError, match="no 64-bit integers, which nm::float64"):
        nm.Library(SOURCE, defines=DEFINES)
    assert list(nm.Library(f"#if 0\n{INCLUDE}#endif\nkernel void k(device int* x) {{}}")) == ["k"]


def test_the_error_for_double_names_the_header_once(sample_device):
    with pytest.raises(nm.CompileError) as caught:
        nm.Library("kernel void k(device float* x) { double y = 1; *x = y; }")
    assert str(caught.value).count("'nm::float64' from <numetal/float64.h>") == 1


def test_it_is_added_to_a_log_from_metal(sample_device, monkeypatch):
    if not is_metal(sample_device):
        pytest.skip("needs Metal")

    def refuse(*_):
        raise nm.CompileError("k.metal:3:5: error: 'double' is not supported in Metal\n")

    monkeypatch.setattr(_core.Device, "new_library", refuse)
    with pytest.raises(nm.CompileError, match=r"Metal\n.*<numetal/float64.h>") as caught:
        nm.Library("")
    assert caught.value.line == 3
