import numpy as np
import pytest

import numetal as nm
from arrays.support import assert_same, dispatches, random_values


def formula(a, b):
    return np.sqrt(a * a + b * b) * 1.5 + 3 * a * b - b / (a + 2)


def allocated(device):
    stats = device.stats()
    return stats.bytes_in_use + stats.bytes_cached


@pytest.fixture
def hosts():
    return [np.abs(random_values("f4", (200, 300), seed)) + 1 for seed in range(2)]


def test_one_kernel_and_no_temporaries(sample_device, hosts):
    a, b = map(nm.asarray, hosts)
    sample_device.synchronize()
    sample_device.empty_cache()
    before, results = allocated(sample_device), []
    assert dispatches(sample_device, lambda: results.append(nm.fuse(formula)(a, b))) == 1
    assert allocated(sample_device) - before < 2 * a.nbytes
    assert_same(results[0], formula(*hosts), 8)


def test_ending_in_a_reduction_makes_no_temporaries(real_device, hosts):
    a, b = map(nm.asarray, hosts)
    real_device.synchronize()
    real_device.empty_cache()
    before = allocated(real_device)
    distances = nm.fuse(lambda a, b: ((a - b[0]) ** 2).sum(axis=1))(a, b)
    assert allocated(real_device) - before < a.nbytes / 2
    assert_same(distances, ((hosts[0] - hosts[1][0]) ** 2).sum(axis=1), 16)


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


def test_repeated_calls_follow_their_arguments():
    scale = nm.fuse(lambda x, by: x * by if by else x)
    for values, by in [([1.0], 2.0), ([5.0], 2.0), ([5.0], 3.0), ([5.0], 0.0), ([1.0, 2.0], 2.0)]:
        a = nm.asarray(values)
        result = scale(a, by)
        a[...] = 0
        assert result.tolist() == [value * (by or 1) for value in values]
    assert scale(np.ones(1, "f4"), 4.0).tolist() == [4]


def test_arrays_from_outside_are_read_afresh():
    offset = nm.asarray([1.0])
    shift = nm.fuse(lambda x: x + offset)
    assert shift(nm.zeros(1)).item() == 1
    offset = nm.asarray([2.0])
    assert shift(nm.zeros(1)).item() == 2


RATE = 1.0


def rate():
    return RATE


def test_numbers_from_outside_are_read_afresh(monkeypatch):
    class Settings:
        bias = 0.0

    shift, settings, a = 0.0, Settings(), nm.ones(1)
    direct = nm.fuse(lambda x: x * rate() + shift)
    through_object = nm.fuse(lambda x: x + settings.bias)
    assert (direct(a).item(), through_object(a).item()) == (1, 1)
    shift = settings.bias = 10.0
    assert (direct(a).item(), through_object(a).item()) == (11, 11)
    monkeypatch.setitem(globals(), "RATE", 2.0)
    assert direct(a).item() == 12


def test_a_repeated_call_is_not_traced_again(capsys):
    @nm.fuse
    def doubled(x):
        print("traced")
        return nm.sqrt(np.abs(x)) * 2 * rate()

    assert [doubled(nm.asarray([value])).item() for value in (1.0, 4.0)] == [2, 4]
    assert capsys.readouterr().out == "traced\n"


def test_a_local_accumulator_keeps_its_dtype():
    @nm.fuse
    def total(x):
        result = nm.zeros_like(x, nm.float16)
        for power in (1, 2):
            result += x**power
        return result

    a, results = nm.asarray([3.0]), []
    assert dispatches(a.device, lambda: results.append(total(a))) == 1
    assert_same(results[0], np.float16([12]))


def test_a_long_loop_is_unrolled():
    @nm.fuse
    def count_up(x):
        for _ in range(600):
            x = -x
        return x

    assert count_up(nm.asarray([3.0])).item() == 3


def add_in_place(x):
    x += 1
    return x


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x if x > 0 else -x, "branch"),
        (lambda x: x * float(x), "Python number"),
        (lambda x: np.asarray(x), "NumPy array"),
        (lambda x: nm.sort(x), "neither elementwise nor a reduction"),
        (lambda x: (x + 1)[0], "indexing"),
        (lambda x: x[x > 0], "indexing"),
        (lambda x: x.reshape(1), "reshape"),
        (lambda x: x.__setitem__(0, 1), "assignment"),
        (lambda x: nm.add(x, 1, out=x), "out="),
        (add_in_place, "change to an argument"),
    ],
)
def test_what_cannot_be_traced_is_named(function, cause):
    with pytest.raises(TypeError, match=f"fuse cannot trace .*{cause}"):
        nm.fuse(function)(nm.zeros(1))


def test_too_many_arrays_for_one_kernel():
    with pytest.raises(ValueError, match="split the fused function"):
        nm.fuse(sum)([nm.zeros(1) for _ in range(40)])
