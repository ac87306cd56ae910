"""reduce, accumulate, reduceat, outer and at, against NumPy's."""

import numpy as np
import pytest

import numetal as nm
from algorithms.pieces import cost_limit
from arrays.support import DTYPES, THOROUGH, assert_same, narrowed, random_values
from metal.support import gpu, needs_standin
from numetal._expressions.formulas import FORMULAS, Formula
from runtime.support import timer_stopped

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

OF_NUMPY = [name for name, row in FORMULAS.items() if not row.like]
BINARY = [name for name in OF_NUMPY if getattr(np, name).nin == 2]
FOLDED = [name for name in BINARY if name != "ldexp"]  # Its operands differ in dtype.
UNARY = [name for name in OF_NUMPY if getattr(np, name).nin == 1]
# Their float results are exact, so nothing excuses a difference.
EXACT = {"maximum", "minimum", "fmax", "fmin", "copysign", "nextafter", "heaviside", "subtract"}
# NumPy keeps a float16 difference in float32 in some loops, and steps through uint64 in float64.
ROUNDED_ELSEWHERE = {("subtract", "f2"), ("nextafter", "u8")}


def values(name, dtype, shape, seed=0):
    """Numbers that keep a chain of the function finite and well conditioned."""
    dtype, x = np.dtype(dtype), random_values(dtype, shape, seed)
    if name == "power" and dtype.kind == "i":
        return x & 3  # NumPy refuses negative powers.
    if dtype.kind in "fc" and name in ("floor_divide", "remainder", "fmod"):
        return np.rint(x * 4)
    if dtype.kind in "fc" and name not in EXACT:
        return (1 + x / 64).astype(dtype)
    if dtype.kind in "iu" and name == "divide":
        return (x & 1) + dtype.type(1)
    return x


def check(call, *hosts, exact=True, what=""):
    """`call` takes a namespace and arrays. It gives NumPy's answer, or its type of error."""
    arrays = [nm.asarray(host) for host in hosts]
    try:
        expected = narrowed(call(np, *[host.copy() for host in hosts]))
    except (TypeError, ValueError, IndexError) as error:
        kind = next(k for k in (TypeError, ValueError, IndexError) if isinstance(error, k))
        with pytest.raises(kind):
            call(nm, *arrays)
        return
    actual = call(nm, *arrays)
    if exact or expected.dtype.kind not in "fc":
        assert_same(actual, expected, what=what)
    else:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), what
        tolerance = 2e-2 if expected.dtype == np.float16 else 2e-5
        np.testing.assert_allclose(np.array(actual), expected, tolerance, tolerance, err_msg=what)


def at(name, key):
    def call(xp, a, *b):
        getattr(xp, name).at(a, key, *b)
        return a

    return call


def fits(name, dtype):
    """Whether a call's result can be stored in its operands' dtype, if it has a result at all."""
    ufunc = getattr(np, name)
    try:
        return np.can_cast(ufunc(*[np.ones(1, dtype)] * ufunc.nin).dtype, dtype, "same_kind")
    except TypeError:
        return True


def reductions_by_accumulating(name):
    """NumPy's vectorised loops can lose the running total: power.reduce of 2, 3, 2 gives it 4."""

    def by_numpy(*parts):
        return np.stack([getattr(np, name).accumulate(part, 1)[:, -1] for part in parts], 1)

    ours = getattr(nm, name)
    return {
        "reduce": lambda xp, x: by_numpy(x) if xp is np else ours.reduce(x, 1, keepdims=True),
        "reduceat": lambda xp, x: (
            by_numpy(x[:, :3], x[:, 3:]) if xp is np else ours.reduceat(x, [0, 3], 1)
        ),
    }


def check_methods(name, dtype):
    x, b = values(name, dtype, (3, 7, 2)), values(name, dtype, (5, 1, 2), seed=1)
    exact = name in EXACT and (name, dtype) not in ROUNDED_ELSEWHERE
    calls = {
        "reduce": lambda xp, x: getattr(xp, name).reduce(x, -2, keepdims=True),
        "reduce all": lambda xp, x: getattr(xp, name).reduce(x, None),
        "reduce nothing": lambda xp, x: getattr(xp, name).reduce(x[:0]),
        "accumulate": lambda xp, x: getattr(xp, name).accumulate(x, 1),
        "reduceat": lambda xp, x: getattr(xp, name).reduceat(x, [0, 3, 3, 1, 5], 1),
    }
    if name in ("power", "arctan2"):
        calls |= reductions_by_accumulating(name)
    for method, call in calls.items():
        check(call, x, exact=exact, what=f"{name} {method} {dtype}")
    if fits(name, dtype):
        check(at(name, [2, 0, -1, 2, 0]), x, b, exact=exact, what=f"{name} at {dtype}")


@pytest.mark.parametrize(("name", "dtype"), [("subtract", "i4"), ("fmax", "f4")])
def test_every_method_on_every_device(sample_device, name, dtype):
    check_methods(name, dtype)


def test_a_comparison_folds_bools():
    check(lambda xp, x: xp.less.accumulate(x), random_values("?", (9, 4)))


@pytest.mark.skipif(not THOROUGH, reason="compiles hundreds of kernels")
@pytest.mark.parametrize("name", FOLDED)
def test_every_function_of_two_operands(real_device, name):
    for dtype in ("?", "i1", "u8", "f2", "f4", "c8"):
        check_methods(name, dtype)
    x = values(name, "f4", 3)
    check(lambda xp, x: getattr(xp, name).outer(x, x), x, exact=False)


@pytest.mark.parametrize("name", UNARY if THOROUGH else ["negative"])
def test_at_with_one_operand(real_device, name):
    dtype = "i4" if name == "invert" else "f4"
    check(at(name, [1, 0, 1, 3]), values(name, dtype, 5), exact=False)


@pytest.mark.parametrize("name", BINARY)
def test_the_table_agrees_with_numpy(name):
    ufunc, row = getattr(np, name), FORMULAS[name]
    try:
        ufunc.reduce(np.ones((2, 2), bool if "??->?" in ufunc.types else "i1"), None)
    except ValueError:
        assert not row.reorderable
    else:
        assert row.reorderable
    assert row.identity == ufunc.identity


@pytest.mark.parametrize("name", FOLDED)
def test_every_dtype_resolves_as_numpys(name):
    """Empty results need no kernel, so this is cheap enough to try them all."""
    for dtype in DTYPES:
        x = np.zeros((1, 0), dtype)
        check(lambda xp, x: getattr(xp, name).reduce(x), x)
        check(lambda xp, x: getattr(xp, name).accumulate(x), x)
        check(lambda xp, x: getattr(xp, name).reduceat(x, [0]), x)
        check(lambda xp, x: getattr(xp, name).reduce(x, dtype="i2"), x)


def test_a_new_row_gets_its_methods(monkeypatch):
    row = Formula("2 * x1 + x2", {"i": "{0} + {0} + {1}"}, like="subtract")
    monkeypatch.setitem(FORMULAS, "shift_in", row)
    shift_in, bits = nm.types.Ufunc("shift_in"), nm.asarray([1, 0, 1, 1], nm.int32)
    assert shift_in.reduce(bits) == 11
    assert shift_in.reduceat(bits, [0, 2]).tolist() == [2, 3]
    shift_in.at(bits, [1, 1, 1, 1], bits)
    assert bits.tolist() == [1, 11, 1, 1]


def test_long_lines_of_a_generated_fold(real_device):
    x = random_values("f4", 70_001)
    x[:5000] = x[::7] = np.nan
    check(lambda xp, x: xp.fmax.accumulate(x), x)
    check(lambda xp, x: xp.fmax.accumulate(-abs(x[1:]).reshape(-1, 7)), x)
    check(lambda xp, x: xp.fmax.reduce(x[:9000].reshape(2, -1), 1), x)


def test_reduce_starts_from_the_identity_and_accumulate_does_not():
    x = np.array([-3], "f4")
    check(lambda xp, x: xp.hypot.reduce(x), x, exact=False)
    check(lambda xp, x: xp.hypot.accumulate(x), x)
    check(lambda xp, x: xp.logaddexp.reduce(x[:0]), x)
    check(lambda xp, x: xp.bitwise_and.reduce(x), np.zeros(0, "u8"))


@pytest.mark.parametrize("name", ["subtract", "add"])
def test_slices_of_very_different_lengths(real_device, name):
    x, indices = random_values("i4", (9000, 2)), np.array([0, 64, 129, 129, 700, 3, 8999, 4000])
    check(lambda xp, x, i: getattr(xp, name).reduceat(x, i, dtype="i4"), x, indices)


def test_a_long_slice_is_summed_accurately():
    """Added in order, it would be out by 1e-2."""
    x = np.full(2**20, 0.1, "f4")
    np.testing.assert_allclose(nm.add.reduceat(nm.asarray(x), [0]), [x.sum(dtype="f8")], 1e-5)


def test_repeats_apply_in_order(real_device):
    indices = np.random.default_rng(0).geometric(0.5, 3000) - 3
    b = random_values("f4", 3000) * 10.0 ** (np.arange(3000, dtype="f4") % 7)

    def call(xp, a, indices, b):
        xp.subtract.at(a, indices, b)
        return a

    check(call, random_values("f4", 40), indices, b)


@pytest.mark.parametrize(
    "key",
    [
        np.s_[:, [1, 1, -3]],
        np.s_[[[0], [0]], 1:, [1, 1]],
        np.s_[[0, 2, 0], [3, 3, -1]],
        np.s_[[2, 0]],
        np.s_[np.array([True, False, True]), 1],
        np.s_[1, ::2],
        np.s_[[]],
        np.s_[[0, 3]],
    ],
    ids=str,
)
def test_at_takes_any_key(key):
    x = random_values("i4", (3, 4, 2))
    check(lambda xp, a, b: at("subtract", key)(xp, a[::-1], b), x, np.array([5, 7], "i4"))
    check(lambda xp, a: at("subtract", key)(xp, a, 9), x)


def test_at_computes_in_the_promoted_dtype():
    check(at("maximum", [0, 0]), np.array([1], "i1"), np.array([300, 7], "i4"))
    check(at("add", [0, 1, 0]), np.array([250, 1], "u1"), np.array([4, 5, 6], "u1"))


def test_at_reads_an_operand_that_it_overwrites_first():
    check(lambda xp, a: at("subtract", [1, 0, 1])(xp, a, a), np.array([1, 10, 100], "i4"))


CALLS = """
xp.subtract.reduce(m, axis=(1,)); xp.subtract.reduce(m, axis=()); xp.subtract.reduce(m.T[::-1])
xp.subtract.reduce(m, axis=(0, 1)); xp.subtract.reduce(m, axis=2); xp.subtract.reduce(m[0, 0, ...])
xp.subtract.reduce(m[:0], 1); xp.subtract.reduce(m[:0, :0], 1); xp.subtract.reduce(m[:1])
xp.subtract.reduce(m, dtype="f4"); xp.divide.reduce(m, dtype="i4"); xp.maximum.reduce(m, dtype="f4")
xp.subtract.reduce(m.astype("i1"), out=xp.zeros(3, "i4")); xp.subtract.reduce(m, out=m[0])
xp.subtract.reduce(m, out=xp.zeros(4, "i4")); xp.subtract.accumulate(m, out=m)
xp.subtract.accumulate(m, (0, 1)); xp.subtract.accumulate(m[0], None); xp.add.reduceat(m[0, 0], [0])
xp.subtract.accumulate(m[:0]); xp.logical_or.accumulate(m, 1); xp.add.reduce(m, where=True)
xp.subtract.reduceat(m, [-1]); xp.subtract.reduceat(m, [2]); xp.subtract.reduceat(m, [[0]])
xp.subtract.reduceat(m, []); xp.subtract.reduceat(m, xp.ones(1, "f4")); xp.add.reduceat(m, [1], -1)
xp.subtract.reduceat(m, xp.asarray([0, 3]), 1); xp.subtract.reduceat(m, [1], 1, out=m[:, :1])
xp.sin.reduce(m); xp.sin.accumulate(m); xp.sin.reduceat(m, [0]); xp.sin.outer(m, m)
xp.sin.at(m, [0], 1); xp.add.at(m, [0]); xp.subtract.at(m, [0, 0], m[:, :2])
xp.subtract.at(m[0], [0, 0], m[:, :2]); xp.subtract.accumulate(m, keepdims=True)
np.subtract.reduce(m, 1, None, None, True); np.subtract.reduceat(m, [0, 1], 1)
np.add.reduceat(m, indices=[0, 1]); np.subtract.reduce(array=m)
xp.fmax.reduce(abs(m).astype("u8"), out=xp.zeros(3, "i8"))
xp.add.reduceat(abs(m).astype("u8"), [0], out=xp.zeros((1, 3), "i8"))
"""


@pytest.mark.parametrize("call", CALLS.strip().replace("\n", "; ").split("; "))
def test_arguments_follow_numpy(call):
    m = np.array([[100, 0, -7], [-100, 5, 9]], "i4")
    check(lambda xp, m: eval(call, {"np": np, "xp": xp, "m": m}), m)


@pytest.mark.parametrize("name", ["add", "multiply", "subtract"])
def test_accumulate_flattens_as_cumsum_does(name):
    m, ours, numpys = np.arange(1, 7, dtype="i4"), getattr(nm, name), getattr(np, name)
    assert_same(ours.accumulate(nm.asarray(m.reshape(2, 3)), axis=None), numpys.accumulate(m))
    assert_same(ours.accumulate(nm.asarray(m[1])), numpys.accumulate(m[1:2]))


@pytest.mark.parametrize(
    ("name", "x", "dtype"),
    [
        ("add", np.array([2**24 + 1, 2], "i4"), np.float64),
        ("multiply", np.array([4097, 4097], "i2"), np.float64),
        ("multiply", np.array([2**40, 2**40], "i8"), np.float64),
        ("add", np.array([60000, 60000], "f2"), np.float32),
        ("subtract", np.array([5, 3], "f4"), np.longdouble),
        ("subtract", np.array([5, 3j], "c8"), np.clongdouble),
    ],
)
def test_reduceat_into_a_wider_out(name, x, dtype):
    out = np.zeros(1, dtype)
    getattr(np, name).reduceat(nm.asarray(x), [0], out=out)
    assert out == getattr(np, name).reduce(x.astype(dtype))


def test_at_inside_a_fused_function():
    a, x = nm.zeros(3), nm.asarray([1.0, 2.0, 3.0])
    fused = nm.fuse(lambda x: (nm.add.at(a, slice(None), x), x * 2)[1])
    fused(x), fused(x)
    assert a.tolist() == [2, 4, 6]
    nm.fuse(lambda x: nm.multiply.at(x, [0, 0], 2))(x)
    assert x.tolist() == [4, 2, 3]


def test_a_result_with_no_axes_is_a_scalar():
    x = nm.asarray([5, 3], nm.int32)
    for total in (nm.subtract.reduce(x), nm.subtract.reduce(x), nm.maximum.reduce(x)):
        same = total
        total += 1
        assert total is not same


def test_a_fused_function_may_end_in_a_reduction():
    x = random_values("i4", (4, 3))
    for name in ("subtract", "bitwise_xor"):
        fused = nm.fuse(lambda x, name=name: getattr(nm, name).reduce(x * 3))
        assert_same(fused(nm.asarray(x)), getattr(np, name).reduce(x * 3))


def test_refusals_name_a_remedy():
    x = nm.zeros(3, nm.int32)
    for call, message in [
        (lambda: np.add.reduce(x, where=x), "bools.*compare"),
        (lambda: nm.ldexp.accumulate(x), "take and return one dtype"),
        (lambda: nm.less.reduce(x), "only for bool.*astype"),
        (lambda: nm.divide.at(x, [0, 0], 2), "float32.*astype"),
        (lambda: nm.subtract.at([0, 0, 0], [0], 1), "writes to an Array"),
    ]:
        with pytest.raises(TypeError, match=message):
            call()
    with pytest.raises(ValueError, match=r"read-only; copy\(\)"):
        nm.subtract.at(nm.broadcast_to(x, (2, 3)), [0, 0], 1)


@needs_standin
def test_a_gpu_with_no_64_bit_integers():
    with gpu("integrated") as device:
        assert not device._has_int64
        check_methods("subtract", "i8")
        check(lambda xp, x: xp.bitwise_and.reduce(x), np.array([-2, -(2**40)]))


@needs_standin
@pytest.mark.parametrize("shape", [(2**14, 1), (32, 2**13)], ids=["one line", "many lines"])
def test_a_batch_holds_a_bounded_number_of_steps(shape):
    host = random_values("i4", shape)
    with gpu("apple") as device, cost_limit(device, 2**20), timer_stopped(device):
        x = nm.asarray(host)
        device.synchronize()
        before = device.stats().command_buffers
        result = np.array(nm.subtract.accumulate(x))
        batches = device.stats().command_buffers - before
    np.testing.assert_array_equal(result, np.subtract.accumulate(host))
    assert batches >= max(shape[0] // 128, 7)
