"""What NumPy gives as a scalar is a 0-d Array that acts as a value."""

import copy
import operator
import pickle
import warnings

import numpy as np
import pytest

import numetal as nm

RECORD = np.dtype([("x", "f4"), ("pair", "i2", 2), ("inner", [("y", "f4")])])


def is_value(result):
    """By what a user sees: whether an update leaves it alone."""
    return not isinstance(result, np.ndarray) and operator.iadd(result, result) is not result


def test_a_running_total_leaves_its_history_alone(device):
    total, history = nm.asarray([1.0, 2.0]).sum(), []
    for _ in range(3):  # The later rounds replay a plan.
        history.append(total)
        total *= 0.5
    assert [float(each) for each in history] == [3, 1.5, 0.75]


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "and",
        "or",
        "xor",
        "lshift",
        "rshift",
    ],
)
def test_each_update_gives_what_the_operator_gives(sample_device, name):
    update = getattr(operator, f"i{name}")
    value = nm.asarray([7], nm.int32)[0]
    result, expected = update(value, 2), update(np.int32(7), 2)
    assert (value.item(), result.item()) == (7, expected)
    assert result.dtype.kind == expected.dtype.kind


def test_an_update_may_broadcast(sample_device):
    total = nm.ones(3).sum()
    total += nm.ones(2)
    assert total.tolist() == [4, 4]


def test_plans_tell_a_scalar_from_a_0d_array(device):
    for _ in range(2):
        scalar, array = nm.ones(1).sum(), nm.ones(())
        for each in (scalar, array):
            each += 1
        assert (scalar.item(), array.item()) == (1, 2)


def test_it_hashes_as_its_number(sample_device):
    for dtype in ("?", "u1", "i8", "f2", "f4", "c8"):
        data = np.array([1, 0.1 if dtype[0] in "fc" else 0], dtype)
        assert [hash(x) for x in nm.asarray(data)] == [hash(x) for x in data]
    labels = nm.asarray([2, 1, 2])
    assert set(labels) == {1, 2}
    assert {1: "one"}[labels.min()] == "one"
    nan = nm.asarray([np.nan]).max()
    floats = [float(n) for n in range(8)]  # These take the address of any float that has died.
    assert nan in {nan, *floats}
    for array in (labels, nm.zeros(()), labels[0, ...], nm.zeros(1, RECORD)[0]):
        with pytest.raises(TypeError, match="unhashable"):
            hash(array)


def test_it_can_still_be_written(device):
    source = "kernel void put(device float& to) { to = 5; }"
    total = nm.ones(3).sum()
    nm.Library(source)["put"](total, threads=1)
    assert total.item() == 5
    total[...] = 0
    nm.Library(source)["put"](nm.ascontiguousarray(total), threads=1)
    assert total.item() == 5
    assert nm.sum(nm.ones(3), out=total) is total
    assert total.item() == 3
    total[...] = 7
    total[...] += 1
    total[()] += 1
    nm.add.at(total, (), 1)
    assert total.item() == 10
    total.fill(2)
    assert total.item() == 2


def test_a_fused_function_takes_and_gives_values(sample_device):
    @nm.fuse
    def doubled(x):
        x += x
        return x

    total = nm.ones(3).sum()
    assert (doubled(total).item(), total.item()) == (6, 3)
    assert is_value(doubled(total))


@pytest.mark.parametrize(
    "start", [lambda x: x * 1, lambda x: x.astype(nm.int8), lambda x: nm.where(x > 0, x, x)]
)
def test_fusing_changes_no_update_of_a_0d_result(start):
    def updated(x, wider):
        y = start(x)
        y += wider
        return y

    for x in (nm.full((), 100, nm.int16), nm.full(1, 100, nm.int16)[0]):
        plain, fused = (f(x, nm.full((), 100, nm.int32)) for f in (updated, nm.fuse(updated)))
        assert (fused.dtype, fused.item()) == (plain.dtype, plain.item())
        assert is_value(fused) == is_value(plain)


def operands(xp):
    vector = xp.asarray(np.float32([1, 2, 3]))
    return {
        "vector": vector,
        "matrix": xp.asarray(np.eye(2, dtype="f4")),
        "array": xp.asarray(np.array(2, "f4")),
        "scalar": vector[1],
        "number": xp.asarray(np.complex64([1 + 2j]))[0],
        "records": xp.asarray(np.zeros(2, RECORD)),
        "rng": xp.random.default_rng(0),
    }


def kinds(result):
    if isinstance(result, tuple | list):
        return [kinds(each) for each in result]
    if not isinstance(result, np.ndarray | nm.Array):
        return "value"
    return "value" if not result.ndim and is_value(result) else "array"


FORMS = """
vector[0]; vector[0, ...]; matrix[0, 1]; matrix[0][1]; vector[xp.argmax(vector)]; list(vector)
array[()]; array[...]; scalar[()]; scalar[...]; vector[:1].reshape(()); vector[:1].squeeze()
records[0]["x"]; records[0]["inner"]["y"]; records[0]["pair"]; records[0, ...]["x"]
-array; array + 1; divmod(array, 2); xp.sqrt(array); xp.add(array, 1, out=array); vector @ vector
xp.add.reduce(vector); xp.add.outer(array, array); xp.linalg.norm(vector); xp.vecdot(vector, vector)
scalar.copy(); array.copy(); scalar.astype("f2"); array.astype("f2"); scalar.view("i4"); scalar.T
number.real; number.imag; scalar.imag; scalar.conj(); scalar.round(); scalar.clip(0, 1)
copy.copy(scalar); copy.deepcopy(scalar); copy.copy(array); scalar.to_device(scalar.device)
pickle.loads(pickle.dumps(scalar)); pickle.loads(pickle.dumps(array)); xp.array(scalar)
rng.random(); rng.random(()); rng.uniform(); rng.uniform(array, 3); rng.uniform(array, 3, ())
rng.normal(); rng.normal(size=()); rng.normal(array); rng.standard_normal(); rng.integers(3)
rng.integers(3, size=()); rng.choice(3); rng.choice(vector); rng.choice(vector, ())
xp.linspace(0, 1, 3, retstep=True); xp.average(vector, weights=vector)
"""


@pytest.mark.parametrize("form", FORMS.strip().replace("\n", "; ").split("; "))
def test_results_are_scalars_where_numpys_are(form):
    expected, got = (
        kinds(eval(form, {"xp": xp, "copy": copy, "pickle": pickle, **operands(xp)}))
        for xp in (np, nm)
    )
    assert got == expected


CALLS = [
    *[(name,) * count for name in ("vector", "array", "scalar") for count in (1, 2, 3)],
    ("matrix",),
    *[(name, other) for name in ("vector", "array", "scalar") for other in (0, 1, (), "i4")],
    ("vector", "vector", 1),
]


def test_every_function_gives_scalars_where_numpys_does():
    def call(xp, name, arguments):
        given = operands(xp)
        result = getattr(xp, name)(*[given.get(argument, argument) for argument in arguments])
        # Where NumPy would write an array and answer with its value, we answer with the array.
        return None if result is given["array"] else result

    def is_0d(result):
        many = isinstance(result, tuple | list)
        return any(map(is_0d, result)) if many else getattr(result, "shape", None) == ()

    compared, differences = 0, []
    for name in nm.__all__:
        function = getattr(np, name, None)
        if not callable(function) or isinstance(function, type | np.ufunc):
            continue
        if name.startswith("broadcast_"):
            continue  # These are views, which must not let `+=` reach a scalar.
        for arguments in CALLS:
            try:
                with warnings.catch_warnings(action="ignore"):
                    expected = call(np, name, arguments)
                    got = call(nm, name, arguments) if is_0d(expected) else None
            except (TypeError, ValueError, LookupError, AttributeError, ZeroDivisionError):
                continue
            if is_0d(got):
                compared += 1
                if kinds(got) != kinds(expected):
                    differences.append((name, arguments, kinds(got)))
    assert compared > 200
    assert not differences, str(differences)


def test_arrays_made_from_a_scalar_are_copies(sample_device):
    total = nm.ones(3).sum()
    for array in (nm.asarray(total), total[...]):
        array += 1
        assert (array.item(), total.item()) == (4, 3)
    assert nm.asarray(total, copy=False) is total


def test_a_record_is_a_view_and_its_fields_are_values(sample_device):
    records = nm.zeros(2, RECORD)
    first = records[0]
    before = first["x"]
    first["x"] += 1
    nm.asarray(first)["inner"]["y"] = 2
    assert before.item() == 0
    assert (records["x"].tolist(), records["inner"]["y"].tolist()) == ([1, 0], [2, 0])
    assert pickle.loads(pickle.dumps(first)).tobytes() == first.tobytes()


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u8", "f2", "f4", "c8", RECORD])
def test_bytes_are_numpys(sample_device, dtype):
    data = np.arange(6).reshape(2, 3).astype(dtype)
    for key in (..., (1, slice(None, None, -1)), (0, 2, ...), (0, 2), slice(0)):
        assert bytes(nm.asarray(data)[key]) == bytes(data[key])
    assert bytes(nm.asarray(data).T) == bytes(data.T)
