"""`fuse` runs any function as it would run unfused, in as few kernels as it can."""

import collections
import functools
import gc
import weakref

import numpy as np
import pytest

import numetal as nm
from arrays.support import dispatches, random_values
from deferred.support import affine, assert_bits, eagerly, peak_bytes, ramp
from numetal import _core
from numetal._runtime.memory import is_pending


def formula(a, b):
    return np.sqrt(a * a + b * b) * 1.5 + 3 * a * b - b / (a + 2)


def test_one_kernel_no_temporaries_and_the_same_bits():
    a, b = (nm.asarray(abs(random_values("f4", (200, 300), seed)) + 1) for seed in range(2))
    assert dispatches(a.device, lambda: nm.fuse(formula)(a, b)) == 1
    peak, result = peak_bytes(lambda: nm.fuse(formula)(a, b))
    assert peak < 2 * a.nbytes
    assert_bits(result, eagerly(formula, a, b))


def test_results_are_queued_when_it_returns():
    assert not is_pending(nm.fuse(affine)(nm.asarray(ramp(4))))


def test_several_results_nested_functions_and_slices():
    @nm.fuse
    def steps(x):
        return x[1:] - x[:-1]

    @nm.fuse
    def summary(x, *, scale):
        return {"steps": (steps(x) * scale, steps(x) > 0), "count": len(x)}

    a, results = nm.asarray([1.0, 4.0, 2.0]), {}
    assert dispatches(a.device, lambda: results.update(summary(a, scale=2))) == 1
    assert [each.tolist() for each in results["steps"]] == [[6, -4], [True, False]]
    assert results["count"] == 3 and summary.__name__ == "summary"


def test_containers_keep_their_types():
    Pair = collections.namedtuple("Pair", "x count")
    result = nm.fuse(lambda pair: pair)(Pair(ramp(2), 3))
    assert (type(result), type(result.x), result.count) == (Pair, nm.Array, 3)
    result = nm.fuse(lambda table: table)(collections.OrderedDict(x=ramp(2)))
    assert (type(result), result["x"].tolist()) == (collections.OrderedDict, [1, 2])


@pytest.mark.parametrize("function", [lambda x: x, lambda x: x[::-1]])
def test_a_result_is_never_an_argument(function):
    a = nm.asarray(ramp(4))
    result = nm.fuse(function)(a)
    a[...] = 0
    assert_bits(result, function(ramp(4)))


def test_a_helper_updates_a_temporary_in_place():
    def rectify(y):
        y *= y > 0

    @nm.fuse
    def layer(x):
        y = x * 2
        rectify(y)
        return y

    a = nm.asarray([-1.0, 3.0])
    assert layer(a).tolist() == [0, 6]
    assert dispatches(a.device, lambda: layer(a)) == 1


def test_an_enclosed_array_is_read_before_it_is_updated():
    w = nm.asarray(ramp(2))

    @nm.fuse
    def step(x):
        nonlocal w
        y = x * w
        w += 1
        return y

    assert [step(nm.asarray([3.0, 3.0])).tolist() for _ in range(3)] == [[3, 6], [6, 9], [9, 12]]


def test_each_call_draws_its_own_random_number():
    rng, twin, a = np.random.default_rng(0), np.random.default_rng(0), nm.asarray(ramp(2))
    jitter = nm.fuse(lambda x: x + rng.random())
    for _ in range(3):
        assert_bits(jitter(a), ramp(2) + twin.random())


def test_each_call_uses_the_function_that_is_enclosed_now():
    apply, a = nm.fuse(lambda x: op(x, 3)), nm.asarray(ramp(2))
    op = nm.add
    assert apply(a).tolist() == [4, 5]
    op = nm.multiply
    assert apply(a).tolist() == [3, 6]


def test_each_call_sees_a_decorators_variable():
    def counted(function):
        calls = 0

        @functools.wraps(function)
        def wrapper(x):
            nonlocal calls
            calls += 1
            return function(x) + calls

        return wrapper

    function, a = nm.fuse(counted(lambda x: x * 3)), nm.asarray([1.0])
    assert [function(a).item() for _ in range(4)] == [4, 5, 6, 7]


def test_an_object_that_fuses_its_own_method_is_collected():
    class Model:
        def __init__(self):
            self.step = nm.fuse(self._step)

        def _step(self, x):
            return affine(x)

    model = Model()
    assert model.step(nm.asarray([1.0])).item() == 8
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_one_array_thirty_times():
    a, function = nm.asarray(ramp(4)), nm.fuse(lambda x: sum([x] * 30))
    assert dispatches(a.device, lambda: function(a)) == 1
    assert_bits(function(a), ramp(4) * 30)


def test_more_arrays_than_a_kernel_can_bind(real_device):
    assert_bits(nm.fuse(sum)([nm.asarray(ramp(4) + k) for k in range(40)]), ramp(4) * 40 + 780)


@pytest.mark.parametrize("function", [lambda x: np.roll(x, 1) + 5, lambda x: (x * 3)[1:] + 5])
def test_rolls_and_slices_of_temporaries_are_fused(function):
    a = nm.asarray(ramp(4))
    assert dispatches(a.device, lambda: nm.fuse(function)(a)) == 1
    assert_bits(nm.fuse(function)(a), function(ramp(4)))


def test_six_thousand_operations_reuse_a_few_kernels():
    @nm.fuse
    def flip(x):
        for _ in range(6000):
            x = -x
        return x

    a = nm.asarray(ramp(4))
    assert 10 < dispatches(a.device, lambda: flip(a)) < 100
    assert_bits(flip(a), ramp(4))


def test_a_local_accumulator_keeps_its_dtype():
    @nm.fuse
    def total(x):
        result = nm.zeros_like(x, nm.float16)
        for power in (1, 2):
            result += x**power
        return result

    a = nm.asarray([3.0])
    assert dispatches(a.device, lambda: total(a)) == 1
    assert_bits(total(a), np.float16([12]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 3 if x[0] > 0 else x,
        lambda x: x * float(x[1]),
        lambda x: x * np.array(x * 3),
        lambda x: np.sort(x[::-1] * 3),
        lambda x: x[x > 2],
    ],
    ids=["branch", "number", "ndarray", "sort", "mask"],
)
def test_any_code_may_run_inside(function):
    assert_bits(nm.fuse(function)(nm.asarray(ramp(4))), function(ramp(4)))


UPDATES = [
    "x += 5",
    "x[...] = x * 3",
    "x[1:] = x[:-1] * 3",
    "y = x * 3; x[...] = 0; x += y",
    "x[np.int32([0, 2])] = 0",
    "x[::-1].sort()",
    "np.asarray(x)[0] = 0",
]


@pytest.mark.parametrize("statement", UPDATES)
@pytest.mark.parametrize("kind", ["Array", "ndarray", "live view"])
def test_an_argument_is_updated(statement, kind):
    def update(x):
        exec(statement, {"np": np, "x": x})

    expected, owner = ramp(4), nm.asarray(ramp(4))
    given = {"Array": lambda: owner, "ndarray": lambda: ramp(4), "live view": owner.numpy}[kind]()
    update(expected)
    for _ in range(3):
        given[...] = ramp(4)
        nm.fuse(update)(given)
        assert_bits(given, expected)


def test_ndarray_arguments_that_overlap_may_be_read_but_not_written():
    def update(x, y):
        x += 5
        y += 5

    host = ramp(4)
    assert nm.fuse(nm.add)(host[:3], host[1:]).tolist() == [3, 5, 7]
    with pytest.raises(ValueError, match="overlaps another argument"):
        nm.fuse(update)(host[:3], host[1:])
    assert_bits(host, ramp(4))


def test_an_ndarray_that_is_only_read_may_be_read_only():
    host = ramp(4)
    host.flags.writeable = False
    assert_bits(nm.fuse(affine)(host), affine(host))
    assert nm.fuse(lambda x: np.asarray(x).sum())(host) == 10


def test_an_array_with_a_live_view_is_fused_and_read_before_the_return():
    a, kept = nm.asarray(ramp(4)), []
    view = np.asarray(a)
    assert dispatches(a.device, lambda: nm.fuse(affine)(a)) == 1
    nm.fuse(lambda x: kept.extend([affine(x), x[0], nm.roll(x, 1)]))(a)
    view[:] = 0
    assert [each.tolist() for each in kept] == [[8, 11, 14, 17], 1, [4, 1, 2, 3]]


def test_an_exception_ends_the_fused_call():
    a, host, kept = nm.asarray(ramp(4)), ramp(4), []
    view = np.asarray(a)

    @nm.fuse
    def fail(x, y):
        kept.append(affine(x))
        y += 5
        raise KeyError

    with pytest.raises(KeyError):
        fail(a, host)
    view[:] = 0
    assert not _core.in_fuse()
    assert_bits(kept[0], affine(ramp(4)))
    assert_bits(host, ramp(4) + 5)


def test_a_temporary_may_be_larger_than_any_buffer():
    a = nm.asarray(ramp(4))
    corner = nm.fuse(lambda x: (nm.broadcast_to(x, (1 << 40, 4)) * 3)[-1] + 5)
    assert_bits(corner(a), affine(ramp(4)))
