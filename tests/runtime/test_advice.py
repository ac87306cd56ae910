"""Each test provokes an error, does what its message says, and checks the values."""

import re

import ml_dtypes
import numpy as np
import pytest

import numetal as nm
from machine import needs
from runtime.support import basics, library

BIG = np.array([1, 2, 3], ">f4")
BIG_RECORDS = [[("a", ">i4")], [("n", "u1"), ("a", [("b", ">f4")])]]


def kernels():
    return library("""
    struct Particle { int id; float mass; };
    struct Scene { device const Particle* particles; };
    kernel void weigh(device const Particle* in, device float* out) {
        *out = in->id * 10 + in->mass;
    }
    kernel void inside(constant Scene& scene, device float* out) {
        *out = scene.particles->id * 10 + scene.particles->mass;
    }
    kernel void second(device const float2* in, device float* out) { *out = in[1].y; }
    kernel void last(constant float3& in, device float* out) { *out = in.z; }
    """)


def advice(pattern, function, *args, **kwargs):
    """The part of its error's message that the pattern's group matches."""
    with pytest.raises((TypeError, ValueError)) as caught:
        function(*args, **kwargs)
    found = re.search(pattern, str(caught.value))
    assert found, str(caught.value)
    return found[1]


def follow(code, **names):
    return eval(code, {"nm": nm, "np": np, "ml_dtypes": ml_dtypes} | names)


def result_of(kernel, argument):
    out = nm.zeros(1)
    kernel(argument, out, threads=1)
    return out.item()


@pytest.mark.parametrize("dtype", [">f4", ">f8", ">i2", "f8", "i4", "f2"])
def test_an_array_of_another_dtype_for_a_kernel(sample_device, dtype):
    given, out = BIG.astype(dtype), nm.zeros(3)
    remedy = advice("; ([^,]*)", basics().scale_add, given, 2, out, out, threads=3)
    assert "view" not in remedy
    converted = follow("x." + remedy.removeprefix("convert it with "), x=given)
    basics().scale_add(converted, 2, out, out, threads=3)
    assert out.tolist() == [2, 4, 6]


def test_bytes_and_complex_numbers_for_a_kernel():
    second, numbers = kernels().second, np.complex64([1 + 2j, 3 + 4j])
    for given in (numbers.view(np.uint8), numbers, numbers.astype(">c16"), nm.asarray(numbers)):
        remedy = advice(r"((astype\(nm.complex64\).)?view.*)", result_of, second, given)
        assert result_of(second, follow("x." + remedy, x=given)) == 4


def test_big_endian_values_are_packed_by_value():
    assert result_of(kernels().last, list(BIG)) == 3
    assert result_of(kernels().weigh, np.array([(4, 2)], [("id", ">i4"), ("mass", ">f4")])[0]) == 42


@pytest.mark.parametrize(
    "dtype",
    [
        [("id", ">i4"), ("mass", ">f4")],
        [("mass", "f4"), ("id", "i4")],
        [("id", "i8"), ("mass", "f8")],
    ],
)
def test_records_of_another_layout_for_a_kernel(dtype):
    needs("argument buffers")
    given = np.zeros(1, dtype)
    given["id"], given["mass"] = 4, 2
    for kernel, wrap in (
        (kernels().weigh, lambda x: x),
        (kernels().inside, lambda x: {"particles": x}),
    ):
        remedy = advice("make (.*) and assign each field by name", result_of, kernel, wrap(given))
        records = follow(remedy, count=1, kernel=kernel)
        for name in records.dtype.names:
            records[name] = given[name]
        assert result_of(kernel, wrap(records)) == 42


def test_a_strided_output(sample_device):
    for whole, pack in (
        (nm.zeros(4, nm.int32), nm.ascontiguousarray),
        (np.zeros(4, "i4"), np.copy),
    ):
        advice("(assign that back)", basics().increment, whole[::2], threads=2)
        packed = pack(whole[::2])
        basics().increment(packed, threads=2)
        whole[::2] = packed
        assert whole.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("dtype", [">f4", ">i8", ">c8", *BIG_RECORDS], ids=str)
def test_big_endian_dtypes(dtype):
    data = np.ones(2, dtype)
    for make in (
        nm.zeros,
        lambda _, dtype: nm.asarray(data, dtype),
        lambda n, d: nm.ones(n).astype(d),
    ):
        native = follow(advice("pass dtype=(.*), to which", make, 2, dtype))
        assert nm.asarray(data, native).tolist() == data.tolist()
    assert nm.asarray(data).tolist() == data.tolist()

    advice("(drop copy=False)", nm.asarray, data, copy=False)
    raw = nm.asarray(data.view(np.uint8))
    remedy = advice(r"with (nm\..*)", raw.view, dtype)
    assert follow(remedy, a=raw, dtype=dtype).tolist() == data.tolist()


@pytest.mark.parametrize("field", [(">i4", (2,)), (">f8", (2,))], ids=str)
def test_a_field_that_no_array_can_hold(field):
    records = nm.zeros(1, [("a", *field)])
    records[...] = np.array([([1, 2],)], records.dtype)
    remedy = advice(r"with (a\..*)", records.__getitem__, "a")
    assert follow(remedy, a=records).tolist() == [[1, 2]]


def test_big_endian_host_data_is_converted():
    a, out = nm.asarray(BIG), BIG.copy()
    assert nm.add(a, a, out=out, where=a > 1).tolist() == [1, 4, 6]
    assert a[np.array([2, 0], ">i4")].tolist() == [3, 1]
    assert nm.result_type(BIG, a) == nm.float32
    assert nm.Texture.from_array(BIG, "r32float", kind="1d").numpy().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("shape", "kind", "format", "opaque"),
    [
        ((2, 2, 3), "2d", "rgba8unorm", np.uint8(255)),
        ((2, 3), "1d", "rgba32float", np.float32(1)),
        ((2, 2, 2, 3), "3d", "rgba16float", np.float16(1)),
    ],
)
def test_adding_alpha(shape, kind, format, opaque):
    rgb = nm.zeros(shape, opaque.dtype)
    remedy = advice(r"with (np\..*\)), where", nm.Texture.from_array, rgb, format, kind=kind)
    pixels = nm.Texture.from_array(
        follow(remedy, rgb=rgb, opaque=opaque), format, kind=kind
    ).numpy()
    assert (pixels == [0, 0, 0, opaque]).all()


@pytest.mark.parametrize(("element", "format"), [("uint", "rg8uint"), ("int", "rg8sint")])
def test_a_format_that_can_be_read_and_written(sample_device, element, format):
    step = library(f"""
    kernel void step_up(texture2d<{element}, access::read_write> t) {{
        t.write(t.read(uint2(0)) + 1, uint2(0));
    }}""").step_up
    texture = nm.Texture((1, 1), advice("or use (.*)", step, nm.Texture((1, 1), format), threads=1))
    step(texture, threads=1)
    assert texture.numpy().tolist() == [[1]]


def test_counting_negative_values():
    x = nm.asarray([-100, 100, 100], nm.int8)
    counts = nm.bincount(follow(advice("as in (.*)", nm.bincount, x), x=x))
    assert counts.tolist() == [1, *[0] * 199, 2]


def test_arrays_that_a_kernel_cannot_bind_as_they_are(sample_device):
    x = nm.asarray([1, 2, 3], nm.int32)
    advice(r"(copy\(\) of the input)", basics().accumulate, x[:2], x[1:], threads=2)
    basics().accumulate(x[:2].copy(), x[1:], threads=2)
    assert x.tolist() == [1, 3, 5]

    pairs = nm.asarray([0.0, 1, 2, 3, 4])[1:]
    advice(r"(pass a copy\(\))", result_of, kernels().second, pairs)
    assert result_of(kernels().second, pairs.copy()) == 4


def test_functions_that_name_another_way():
    a = nm.asarray([1.0, 3.0])
    for call, pattern, remedy, wanted in [
        (lambda: nm.quantile(a > 2, 0.5), r"use (.*)", "nm.quantile((a > 2).{}, 0.5)", 0.5),
        (lambda: nm.quantile(a * 1j, 0.5), r"or (nm.abs)", "nm.quantile({}(a * 1j), 0.5)", 2),
        (lambda: nm.nonzero(a[0]), r"use (\w+)", "nm.{}(a[0])", [0]),
        (lambda: -a.astype(ml_dtypes.bfloat16), r"use (.*)", "-half.{}", [-1, -3]),
    ]:
        code = remedy.format(advice(pattern, call))
        names = {"a": a, "half": a.astype(ml_dtypes.bfloat16)}
        assert follow(code, **names).tolist() == wanted
