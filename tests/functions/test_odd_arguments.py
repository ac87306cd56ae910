"""Sizes, counts and axes at their limits or of unusual types, and arrays off their alignment."""

import inspect
import warnings

import numpy as np
import pytest

import numetal as nm

DATA = {
    "s": np.array(2, np.float32),
    "v": np.float32([3, 1, 2]),
    "m": np.arange(9, dtype=np.float32).reshape(3, 3),
    "i": np.int64([2, 0, 2]),
    "b": np.array([True, False, True]),
}


def listed(calls):
    return [call.strip() for line in calls.strip().splitlines() for call in line.split(";")]


def run(xp, call, make=None, **names):
    """The result, and the arrays afterwards."""
    arrays = {name: (make or xp.array)(data) for name, data in DATA.items()}
    with warnings.catch_warnings(action="ignore"):
        result = eval(call, {"xp": xp, "np": np, "rng": xp.random.default_rng(0)} | arrays | names)
    results = result if isinstance(result, list | tuple) else [] if result is None else [result]
    return [np.array(each) for each in (*results, *arrays.values())]


def assert_same(got, wanted):
    assert [(each.shape, each.dtype.kind) for each in got] == [
        (each.shape, each.dtype.kind) for each in wanted
    ]
    for ours, theirs in zip(got, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)


SIZES = """
xp.zeros(n); xp.empty((0, n)); xp.full((n, n), 1); xp.ones_like(v, shape=n); xp.eye(2, n); xp.tri(n)
xp.diag(v, n); xp.linspace(0, 1, n); xp.logspace(0, 1, n); v[:0].reshape(0, n)
xp.broadcast_to(s, (n, n)); xp.tile(v, n); v.repeat(n); v.repeat([n, n, n]); xp.split(v, n)
xp.array_split(v, n); xp.bincount(i, minlength=n); rng.random(n); rng.normal(size=(n, n))
rng.integers(5, size=n); rng.choice(3, n); m.sum(n); m.argmax(n); m.cumsum(n); xp.flip(m, (0, n))
xp.size(m, n); xp.stack([m, m], n); xp.moveaxis(m, 0, n); v.take([n]); xp.tensordot(m, m, n)
xp.sort(m, n); xp.unique(m, axis=n)
"""


@pytest.mark.parametrize("call", listed(SIZES))
def test_a_bad_size_or_axis_gets_a_clear_error(call):
    huge = ValueError, OverflowError, MemoryError, IndexError
    cases = {2**62: huge, 2**63: huge, 10**30: huge, -(2**63): huge, "3": (TypeError, ValueError)}
    for n, errors in cases.items():
        with pytest.raises(errors) as caught:
            run(nm, call, n=n)
        message = str(caught.value)
        assert message
        assert not any(word in message for word in ("incompatible", "convert to C", "iterable"))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("xp.zeros(2**63)", ValueError, "too big"),
        ("xp.zeros((2**32, 2**32))", ValueError, "too big"),
        ("xp.arange(10**30)", ValueError, "too big"),
        ("xp.pad(v, 2**62)", ValueError, "too big"),
        ("xp.array(v, ndmin=65)", ValueError, "at most 64"),
        ("xp.tile(v, 2**63)", OverflowError, "int64"),
        ("v.repeat([2**62] * 3)", ValueError, "too big"),
        ("v.repeat([1, 1, 10**30])", OverflowError, "int64"),
        ("v.take(10**30)", OverflowError, "int64"),
        ("v.item(7)", IndexError, "7 is out of bounds"),
        ("m.item(0, 1.0)", TypeError, "integer"),
        ("xp.bincount(i, minlength=2**63)", OverflowError, "minlength"),
        ("xp.split(v, 2**62)", ValueError, "equal division"),
        ("m.sum(2**62)", ValueError, "axis 4611686018427387904 is out of bounds"),
        ("m.sum(2**63)", OverflowError, "axis"),
        ("m.sum(1.0)", TypeError, "axis must be an integer"),
        ("xp.broadcast_to(s, (2**40, 1)) + xp.broadcast_to(s, 2**40)", ValueError, "too big"),
        ("rng.choice(2.5)", ValueError, "integer"),
        ("xp.take_along_axis(v, b, 0)", IndexError, "integers"),
    ],
)
def test_the_error_is_of_numpys_type(call, error, message):
    with pytest.raises(error):
        run(np, call)
    with pytest.raises(error, match=message):
        run(nm, call)


def test_huge_counts_that_need_little_work():
    assert nm.diff(nm.ones(3), 2**62).shape == (0,)
    assert nm.round(nm.asarray([7, -(2**62)]), -(2**62)).tolist() == [0, 0]


def test_a_storage_of_the_wrong_type():
    for make in (nm.zeros, nm.asarray, lambda n, **kw: nm.Texture((n, n), "r8uint", **kw)):
        with pytest.raises(nm.ArgumentError, match="storage is one of"):
            make(2, storage=1)


OPERANDS = {
    "take": "x, 0",
    "repeat": "x, 2",
    "roll": "x, 1",
    "quantile": "x, 0.5",
    "percentile": "x, 50",
    "nanquantile": "x, 0.5",
    "nanpercentile": "x, 50",
    "compress": "[0], x",
    "insert": "x, 0, 7",
    "logspace": "x, 1, 3",
    "packbits": "x > 1",
    "unpackbits": "x.astype(np.uint8)",
    "apply_along_axis": "xp.sum, arr=x",
    "cross": "x, x",
    **dict.fromkeys(["delete", "partition", "argpartition"], "x, 0"),
    **dict.fromkeys(["linspace", "geomspace"], "x, 9, 3"),
    "append": "x, x",
    "vecdot": "x, x",
    "take_along_axis": "x, first",
    "put_along_axis": "x, first, 7",
    **dict.fromkeys(["concat", "concatenate", "stack"], "[x, x]"),
    **dict.fromkeys(["split", "array_split"], "x, 1"),
}
WITH_AXIS = [
    name
    for name in nm.__all__
    if hasattr(np, name)
    and name not in ("matmul", "matvec", "vecmat")  # NumPy refuses any `axis` for these.
    and inspect.isfunction(inspect.unwrap(getattr(nm, name)))
    and "axis" in inspect.signature(getattr(nm, name)).parameters
]


@pytest.mark.parametrize("name", WITH_AXIS)
def test_any_axis_that_numpy_takes(name):
    call, compared = f"xp.{name}({OPERANDS.get(name, 'x')}, axis=axis)", 0
    for data in (DATA["s"], DATA["v"][:0], DATA["m"][:0], DATA["v"]):
        for axis in (None, 0, -1, (), (0,)):
            names = {
                "axis": axis,
                "first": np.zeros((1,) * (1 if axis is None else data.ndim), int),
            }
            try:
                wanted = run(np, call, x=data.copy(), **names)
            except (ValueError, TypeError, IndexError, ZeroDivisionError):
                continue
            assert_same(run(nm, call, x=nm.asarray(data), **names), wanted)
            compared += 1
    assert compared


BOOLS = """
v.repeat(b); v.repeat(b[0]); v.repeat(b[:1]); v.repeat(np.True_); v.repeat([np.False_]); v.take(b)
v.take(True); v.take(b, mode="clip"); xp.roll(v, b[0]); xp.roll(m, b[:2], (0, 1)); xp.tile(v, b[:2])
xp.split(v, np.True_); xp.rot90(m, np.True_); i << b; xp.bincount(b)
"""


@pytest.mark.parametrize("call", listed(BOOLS))
def test_bools_count_as_0_and_1(call):
    assert_same(run(nm, call), run(np, call))


def test_put_along_the_flattened_array(sample_device):
    for view in (lambda x: x, lambda x: x.T, lambda x: x[::2, ::-1]):
        wanted, got = DATA["m"].copy(), nm.asarray(DATA["m"])
        view(wanted).flat[[1, -1]] = [10, 20]
        nm.put_along_axis(view(got), nm.asarray([1, -1]), [10, 20], axis=None)
        assert got.tolist() == wanted.tolist()
    with pytest.raises(ValueError, match="read-only"):
        nm.put_along_axis(nm.broadcast_to(got, (2, 3, 3)), [0], 1, axis=None)


def off_by_a_byte(data):
    raw = nm.asarray(np.frombuffer(b"\0" + data.tobytes(), np.uint8))
    return raw[1:].view(data.dtype).reshape(data.shape)


def packed_field(data):
    records = np.zeros(data.shape, [("value", data.dtype), ("tag", "u1")])
    records["value"] = data
    return nm.asarray(records)["value"]


MISALIGNED = """
v.cumsum(); xp.sort(v); m.sum(0); m @ m; v[i]; xp.bincount(i); xp.add(v, v, out=v)
xp.add.at(v, i, v.copy()); xp.add.at(i, [0, 0], 1); xp.put_along_axis(v, i, 5, 0)
"""


@pytest.mark.parametrize("call", listed(MISALIGNED))
def test_misaligned_arrays(real_device, call):
    for make in (off_by_a_byte, packed_field):
        assert_same(run(nm, call, make), run(np, call))
