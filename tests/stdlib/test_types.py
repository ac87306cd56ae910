"""Vectors, matrices, arrays, limits and traits."""

import itertools
import math
import operator

import ml_dtypes
import numpy as np

import numetal as nm
from machine import on_metal
from stdlib.harness import DTYPES, HEADER, evaluate, failed_checks, off_metal


def test_layouts(real_device):
    layouts = {
        "float2": (8, 8),
        "float3": (16, 16),
        "half3": (8, 8),
        "bool3": (4, 4),
        "long3": (32, 32),
        "bfloat4": (8, 8),
        "packed_float3": (12, 4),
        "packed_half3": (6, 2),
        "packed_uchar4": (4, 1),
        "float2x2": (16, 8),
        "float3x3": (48, 16),
        "float4x2": (32, 8),
        "half3x3": (24, 8),
        "array<packed_float3, 3>": (36, 4),
        "atomic_uint": (4, 4),
        "atomic_bool": (1, 1),
        "size_t": (8, 8),
    }
    checks = [f"sizeof({t}) == {size} && alignof({t}) == {to}" for t, (size, to) in layouts.items()]
    assert failed_checks(checks) == []


def test_constructors_and_conversions(real_device):
    checks = [
        "float4(one).w == 1",
        "float4(float2(1, 2), one + 2, 4) == float4(1, 2, 3, 4)",
        "float4(one, float3(2, 3, 4)) == float4(1, 2, 3, 4)",
        "float2(uint2(one, 7)) == float2(1.0, 7.0)",
        "static_cast<int2>(float2(-1.9, 1.9) * one) == int2(-1, 1)",
        "(uchar2)int2(257 * one, -1) == uchar2(1, 255)",
        "bool3(float3(0.5, 0, -one)) == bool3(true, false, true)",
        "float2(bfloat2(half2(one, 3))) == float2(1, 3)",
        "int3() == 0",
        "from_packed == float3(1, 2, 3) && splat == 2.0",
        "as_type<uint>(1.0f * one) == 0x3f800000",
        "as_type<uchar4>(0x04030201 * one) == uchar4(1, 2, 3, 4)",
        "as_type<half2>(0x40003c00u * one) == half2(1, 2)",
        "as_type<float3>(float4(1, 2, 3, one)) == float3(1, 2, 3)",
        "lanes_of(ushort3()) == 3",
        "kWeights.g == 2 && kTable[one].y == 4",
    ]
    checks += off_metal(
        [
            "float4(one, packed_float2(2, 3), 4) == float4{1, 2, 3, 4}",
            "half2(bfloat2(one, 2.5bf)) == half2(1, 2.5h)",
            "bfloat2(0.3f * one) == bfloat(0.3f) && half2(bfloat(one)) == 1",
            "lanes_of(vec<float, 8>()) == 8",
            "make_uniform(one) + uniform<int>(2) == 3",
        ]
    )
    declarations = """
        constant float3 kWeights = float3(1, 2, 3);
        constant int2 kTable[] = {{1, 2}, int2(3, 4)};
        template <typename T, int N> int lanes_of(vec<T, N>) { return N; }
    """
    statements = """
        packed_float3 packed = float3(one, 2, 3);
        float3 from_packed = packed, splat = 2;
    """
    assert failed_checks(checks, declarations, statements) == []


def test_every_swizzle_reads_its_components(real_device):
    x = np.array([[1, 2, 3, 4]], np.int32)
    expected = {
        f"digits(x.{''.join(names[i] for i in lanes)})": int("".join(str(i + 1) for i in lanes))
        for names, lengths in [("xyzw", [1, 2, 3, 4]), ("rgba", [1, 2, 3])]
        for length in lengths
        for lanes in itertools.product(range(4), repeat=length)
    }
    declarations = """
        int digits(int a) { return a; }
        int digits(int2 a) { return a[0] * 10 + a[1]; }
        int digits(int3 a) { return a[0] * 100 + a[1] * 10 + a[2]; }
        int digits(int4 a) { return a[0] * 1000 + a[1] * 100 + a[2] * 10 + a[3]; }
    """
    actual = evaluate(list(expected), "int", declarations=declarations, x=x)
    assert {expression: values[0] for expression, values in actual.items()} == expected


def test_components_are_assignable_in_every_address_space(real_device):
    edit = """
        {0} = float4(1, 2, 3, 4) * one;
        {0}.xy = {0}.yx;
        {0}.wz += float2(10, 20);
        {0}.r++;
        {0}[one] *= 7;
        {0}.bga -= 1;
        {0} *= 2;
    """
    places = ["local", "memory[1]", "shared[one]", "unsteady[0]", "packed[3]", "transform[2]"]
    statements = """
        float4 local;
        float4x4 transform;
        threadgroup float4 shared[2];
        volatile threadgroup float4* unsteady = shared;
        device packed_float4* packed = (device packed_float4*)memory;
    """ + "".join(edit.format(place) for place in places)
    checks = [f"float4({place}) == float4(6, 12, 44, 26)" for place in places]
    assert failed_checks(checks, statements=statements) == []


def test_a_component_store_leaves_the_other_components_to_other_threads(portable_device):
    library = nm.Library(
        HEADER
        + """
        kernel void fill(device int4* out, uint i [[thread_position_in_grid]]) {
            const uint row = i % 4096;
            if (i < 4096) out[row].x = 1; else if (i < 8192) out[row].wy = int2(4, 2);
            else out[row][2] = 3;
        }"""
    )
    out = np.zeros((4096, 4), np.int32)
    with nm.check():
        library.fill(out, threads=3 * 4096)
    assert (out == [1, 2, 3, 4]).all()


def test_vector_operators(real_device):
    rng = np.random.default_rng(4)
    x, y = rng.integers(0, 9, (32, 4), np.int32), rng.integers(1, 9, (32, 4), np.int32)
    functions = {
        "+": operator.add,
        "-": operator.sub,
        "*": operator.mul,
        "/": operator.floordiv,
        "%": operator.mod,
        "&": operator.and_,
        "|": operator.or_,
        "^": operator.xor,
        "<<": operator.lshift,
        ">>": operator.rshift,
    }
    comparisons = {
        "==": operator.eq,
        "!=": operator.ne,
        "<": operator.lt,
        "<=": operator.le,
        ">": operator.gt,
        ">=": operator.ge,
    } | off_metal({"&&": np.logical_and, "||": np.logical_or})
    expected = {
        "-x": -x,
        "+x": x,
        "~x": ~x,
        "!(x < y) && (x > 2 || y > 2)": (x >= y) & ((x > 2) | (y > 2)),
        "x << (y + 32)": x << y,
        "uchar4(x) - uchar4(y)": (x - y) % 256,
        "any(x == y)": (x == y).any(1, keepdims=True),
        "all(x < y)": (x < y).all(1, keepdims=True),
        "select(x, y, true)": y,
        "stepped(x)": 111 * x + 11,
    }
    expected |= off_metal(
        {
            "!x": x == 0,
            "~(x < y)": x >= y,
            "x << uint4(y + 32)": x << y,
            "uchar4(x) << (y + 8)": (x << y % 8) % 256,
            "select(1, 2, x < y)": 1 + (x < y),
        }
    )
    declarations = "int4 stepped(int4 a) { int4 b = a++, c = a--; return 100 * b + 10 * c + ++a; }"
    for symbol, function in (functions | comparisons).items():
        expected[f"x {symbol} y"] = function(x, y)
        expected[f"x {symbol} 3"] = function(x, 3)
        expected[f"7 {symbol} y"] = function(7, y)
    for symbol, function in functions.items():
        name = f"assign_{function.__name__}"
        declarations += f"\nint4 {name}(int4 a, int4 b) {{ a {symbol}= b; return a {symbol}= 2; }}"
        expected[f"{name}(x, y)"] = function(function(x, y), 2)
    actual = evaluate(list(expected), "int4", declarations=declarations, x=x, y=y)
    assert [e for e, values in actual.items() if not (values == expected[e]).all()] == []


def test_the_contract_pragma_reaches_vector_operators(real_device):
    x = np.full((1, 4), 1 + 2**-12, np.float32)
    pragma = "#pragma METAL fp contract(off)\n"
    actual = evaluate(["x * x - square"], "float4", declarations=pragma, x=x, square=x * x)
    assert not actual["x * x - square"].any()


def test_matrices(real_device):
    rng = np.random.default_rng(9)
    a, b, c, d, v = rng.integers(-4, 5, (5, 16, 4)).astype(np.float32)
    m = np.stack([a, b, c, d], axis=2).astype(np.float64)
    wide = m[:, :2, :]

    def column(values):
        values = np.asarray(values).reshape(16, -1)
        return np.pad(values, [(0, 0), (0, 4 - values.shape[1])])

    expected = {
        "M * v": np.matvec(m, v),
        "v * M": np.vecmat(v, m),
        "(M * transpose(M))[1]": (m @ m.mT)[:, :, 1],
        "(M + 2.0f * M - M * 0.5f)[3]": 2.5 * d,
        "float4x4(3) * v": 3 * v,
        "float4x4(half4x4(M))[2]": c,
        "float4(WIDE * v, 0, 0)": column(np.matvec(wide, v)),
        "v.xy * WIDE": np.vecmat(v[:, :2], wide),
        "float4((WIDE * transpose(WIDE))[0], 0, 0)": column((wide @ wide.mT)[:, :, 0]),
        "float4(float2x2(a.x, a.y, b.x, b.y) * v.xy, 0, 0)": column(
            np.matvec(m[:, :2, :2], v[:, :2])
        ),
        "float4(determinant(M), 0, 0, 0)": column(np.linalg.det(m)),
        "float4(determinant(float3x3(a.xyz, b.xyz, c.xyz)), 0, 0, 0)": column(
            np.linalg.det(m[:, :3, :3])
        ),
        "float4(determinant(float2x2({a.x, a.y}, {b.x, b.y})), 0, 0, 0)": column(
            np.linalg.det(m[:, :2, :2])
        ),
    }
    declarations = """
        #define M float4x4(a, b, c, d)
        #define WIDE float4x2(a.xy, b.xy, c.xy, d.xy)
    """
    if not on_metal():  # The specification lists fewer operators.
        expected["(2 * M - (-M) / 4)[3]"] = 2.25 * d
        expected["updated(M, v)"] = np.vecmat(v, (2 * m) @ m - m)
        declarations += """
            float4 updated(float4x4 m, float4 v) {
                float4x4 n = m;
                n += m; n *= m; n -= m; n *= 2; n /= 2; v *= n;
                return v;
            }
        """
    actual = evaluate(list(expected), "float4", declarations=declarations, a=a, b=b, c=c, d=d, v=v)
    for expression, values in actual.items():
        np.testing.assert_allclose(values, expected[expression], atol=1e-9, err_msg=expression)


def test_arrays(portable_device):
    checks = [
        "numbers.size() == 3 && !numbers.empty()",
        "numbers.front() == 1 && numbers.back() == 9 && numbers.data()[one] == 2",
        "copy[2] == 3",
        "total == 12 && sum_of(numbers) == 12",
        "kPrimes[one] == 3",
        "memory[1] == 5",
    ]
    declarations = """
        constant array<int, 3> kPrimes = {2, 3, 5};
        int sum_of(array_ref<int> values) {
            int total = 0;
            for (size_t i = 0; i < values.size(); ++i) total += values[i];
            return total;
        }
    """
    statements = """
        array<int, 3> numbers = {one, 2, 3}, copy = numbers;
        numbers[2] = 9;
        int total = 0;
        for (int number : numbers) total += number;
        device float4& second = (*(device array<float4, 2>*)memory)[one];
        second = 5;
    """
    assert failed_checks(checks, declarations, statements) == []


def test_limits_and_constants(real_device):
    checks = []
    for name in ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]:
        info, limits = np.iinfo(DTYPES[name]), f"numeric_limits<{name}>"
        macro = name.upper().replace("SHORT", "SHRT")
        checks += [
            f"{limits}::max() == {info.max}ul && {macro}_MAX == {info.max}ul",
            f"{limits}::min() == {info.min + 1} - 1 && {limits}::lowest() == {limits}::min()",
            f"{limits}::digits == {info.max.bit_length()} && !{limits}::has_infinity",
            f"{limits}::is_signed == {int(info.min < 0)} && {limits}::is_integer",
        ]
        if info.min < 0:
            checks.append(f"{macro}_MIN == {limits}::min()")
    for name, macro in [("float", "FLT"), ("half", "HALF"), ("bfloat", "BFLT")]:
        info, limits = ml_dtypes.finfo(DTYPES[name]), f"numeric_limits<{name}>"
        facts = {
            ("max()", "MAX"): float(info.max),
            ("min()", "MIN"): float(info.tiny),
            ("epsilon()", "EPSILON"): float(info.eps),
            ("digits", "MANT_DIG"): info.nmant + 1,
            ("digits10", "DIG"): info.precision,
            ("max_exponent", "MAX_EXP"): info.maxexp,
            ("min_exponent", "MIN_EXP"): info.minexp + 1,
            ("max_exponent10", "MAX_10_EXP"): math.floor(math.log10(info.max)),
            ("min_exponent10", "MIN_10_EXP"): math.ceil(math.log10(info.tiny)),
        }
        checks += [f"{limits}::{a} == {x} && {macro}_{b} == {x}" for (a, b), x in facts.items()]
        checks += [
            f"{limits}::lowest() == -MAX{name.upper()}",
            f"float({limits}::denorm_min()) == {float(info.smallest_subnormal).hex()}",
            f"{limits}::infinity() == INFINITY && isnan({limits}::quiet_NaN()) && isnan(NAN)",
        ]
    constants = {
        "E": math.e,
        "LOG2E": math.log2(math.e),
        "LOG10E": math.log10(math.e),
        "LN2": math.log(2),
        "LN10": math.log(10),
        "PI": math.pi,
        "PI_2": math.pi / 2,
        "PI_4": math.pi / 4,
        "1_PI": 1 / math.pi,
        "2_PI": 2 / math.pi,
        "2_SQRTPI": 2 / math.sqrt(math.pi),
        "SQRT2": math.sqrt(2),
        "SQRT1_2": math.sqrt(0.5),
    }
    checks += [f"M_{name}_F == {x}f && M_{name}_H == {x}h" for name, x in constants.items()]
    assert failed_checks(checks) == []


def test_traits(portable_device):
    checks = [
        "(is_same_v<int32_t, int> && !is_same<int, uint>::value)",
        "is_integral_v<ushort> && is_integral_v<int2> && !is_integral_v<half>",
        "is_floating_point_v<half> && is_floating_point_v<bfloat> && !is_floating_point_v<int>",
        "is_signed_v<char> && is_signed_v<half> && is_unsigned_v<uchar> && !is_unsigned_v<float>",
        "is_arithmetic_v<bool> && !is_arithmetic_v<sampler>",
        "is_scalar_v<half> && !is_scalar_v<half2> && is_vector_v<half2> && !is_vector_v<half>",
        "is_pointer_v<device int*> && is_reference_v<thread int&> && is_const_v<const int>",
        "(is_convertible_v<int, float4> && !is_convertible_v<int4, float4>)",
        "(is_constructible_v<float4, int4> && !is_constructible_v<float4, float3>)",
        "(is_same_v<conditional_t<false, int, half>, half> && is_same_v<enable_if_t<true>, void>)",
        "(is_same_v<make_unsigned_t<short>, ushort> && is_same_v<make_signed_t<uint2>, int2>)",
        "(is_same_v<make_scalar_t<half4>, half> && vec_elements<half3>::value == 3)",
        "(is_same_v<remove_cv_t<const volatile int>, int>)",
        "(is_same_v<remove_addrspace_t<remove_pointer_t<device float*>>, float>)",
        "(is_same_v<remove_addrspace_t<remove_reference_t<threadgroup int&>>, int>)",
        "(is_same_v<common_type_t<short, half, float>, float>)",
        "(conjunction_v<true_type, negation<false_type>> && !disjunction_v<bool_constant<false>>)",
        "(is_same_v<decltype(exp(1.0h)), half> && is_same_v<decltype(pow(1.0h, 2)), half>)",
        "(is_same_v<decltype(exp(1.0bf)), float> && is_same_v<decltype(float2() < 1), bool2>)",
        "(is_same_v<vector_float3, float3> && is_same_v<simd_uint2, simd::uint2>)",
        "(is_same_v<matrix_float4x3, float4x3> && is_same_v<simd_half2x2, simd::half2x2>)",
    ]
    assert failed_checks(checks, "#include <simd/simd.h>\n") == []
