import pickle

import numpy as np
import pytest

import numetal as nm
from algorithms.support import (
    INTEGERS,
    assert_close,
    assert_equal,
)
from numetal._runtime import builtin

stats = pytest.importorskip("scipy.stats")


def philox(counter, key):
    """Philox4x32-10, in Python's integers."""
    (a, b, c, d), (first, second), mask = counter, key, 2**32 - 1
    for _ in range(10):
        p, q = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = (q >> 32) ^ b ^ first, q & mask, (p >> 32) ^ d ^ second, p & mask
        first, second = (first + 0x9E3779B9) & mask, (second + 0xBB67AE85) & mask
    return a, b, c, d


def reference_words(seed, call, blocks):
    key = np.random.SeedSequence(seed).generate_state(2).tolist()
    return [philox((block, 0, call, 0), key) for block in range(blocks)]


def test_the_reference_gives_the_published_answer():
    assert philox((0, 0, 0, 0), (0, 0)) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)


def test_every_device_draws_the_same_stream(device):
    rng = nm.random.default_rng(7)
    fractions = (np.array(reference_words(7, 0, 9)).ravel()[:33] >> 8) / 2**24
    assert_equal(rng.random(33), fractions)
    numbers = [sum(w << 32 * i for i, w in enumerate(ws)) for ws in reference_words(7, 1, 33)]
    low, high = -(2**62) - 5, 2**63 - 11
    assert_equal(rng.integers(low, high, 33), [low + (n * (high - low) >> 128) for n in numbers])


def test_normals_agree_between_devices_to_rounding(sample_device):
    expected = np.array(nm.random.default_rng(1).normal(size=1001, device="cpu"))
    assert_close(nm.random.default_rng(1).normal(size=1001), expected)


def test_distributions(real_device):
    rng = nm.random.default_rng(0)
    assert (
        stats.kstest(np.array(rng.uniform(-1, 3, 100_000)), stats.uniform(-1, 4).cdf).pvalue > 0.01
    )
    normals = np.array(rng.normal(2, 3, 100_000))
    assert stats.kstest(normals, stats.norm(2, 3).cdf).pvalue > 0.01
    assert abs(np.corrcoef(normals[::2], normals[1::2])[0, 1]) < 0.02
    assert stats.chisquare(np.bincount(np.array(rng.integers(7, size=70_000)))).pvalue > 0.01


def test_uniform_never_rounds_up_to_its_end(real_device):
    values = np.array(nm.random.default_rng(0).uniform(2**23, 2**23 + 2, 1000))
    assert set(values.tolist()) == {2**23, 2**23 + 1}


def test_parameters_broadcast(real_device):
    rng = nm.random.default_rng(0)
    values = np.array(rng.normal([0, 100], nm.asarray([1.0, 0.0]), (1000, 2)))
    assert abs(values[:, 0].std() - 1) < 0.1 and np.all(values[:, 1] == 100)
    values = np.array(rng.uniform([0, 10], [1, 11]))
    assert 0 <= values[0] < 1 and 10 <= values[1] < 11


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_reach_both_ends_of_their_dtype(real_device, dtype):
    rng, limits = nm.random.default_rng(0), np.iinfo(dtype)
    top = rng.integers(limits.max - 2, limits.max, 99, dtype, endpoint=True)
    bottom = rng.integers(limits.min, limits.min + 2, 99, dtype)
    assert top.dtype == dtype
    assert set(np.array(top).tolist()) == {limits.max - 2, limits.max - 1, limits.max}
    assert set(np.array(bottom).tolist()) == {limits.min, limits.min + 1}


def test_shapes_and_devices():
    rng = nm.random.default_rng()
    assert rng.random().shape == rng.integers(5).shape == rng.choice(5).shape == ()
    assert rng.standard_normal((0, 3)).shape == (0, 3)
    assert rng.random((2, 3), device="cpu:discrete").device.id == "cpu:discrete"
    out = nm.zeros(5)
    assert rng.random(out=out) is out and np.array(out).all()
    assert nm.random.default_rng(rng) is rng


def test_a_pickled_generator_carries_on():
    rng = nm.random.default_rng(3)
    first = np.array(rng.random(5))
    clone = pickle.loads(pickle.dumps(rng))
    second = np.array(rng.random(5))
    assert_equal(clone.random(5), second)
    assert not np.any(first == second)


def test_choice(real_device):
    rng, p = nm.random.default_rng(0), np.array([0.1, 0, 0.6, 0.3, 0])
    counts = np.bincount(np.array(rng.choice(5, 20_000, p=p)), minlength=5)
    assert not counts[p == 0].any()
    assert stats.chisquare(counts[p > 0], 20_000 * p[p > 0]).pvalue > 0.01
    assert sorted(np.array(rng.choice(5, 3, replace=False, p=p))) == [0, 2, 3]
    firsts = [int(rng.choice(2, replace=False, p=[0.9, 0.1])) for _ in range(100)]
    assert 2 <= sum(firsts) <= 20
    rows = np.array(rng.choice(np.arange(66).reshape(33, 2), 33, replace=False))
    assert sorted(rows.tolist()) == np.arange(66).reshape(33, 2).tolist() != rows.tolist()


def test_shuffle(real_device):
    x = nm.arange(33)
    nm.random.default_rng(0).shuffle(x)
    assert_equal(x, np.array(nm.random.default_rng(0).permutation(33)))
    assert sorted(np.array(x).tolist()) == list(range(33)) != np.array(x).tolist()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda rng: rng.random(3, np.float16), TypeError, "float32"),
        (lambda rng: rng.random(-1), ValueError, "negative"),
        (lambda rng: rng.uniform(1, 0), ValueError, "less than"),
        (lambda rng: rng.uniform(0, np.inf), OverflowError, "finite"),
        (lambda rng: rng.normal(0, -1), ValueError, "negative"),
        (lambda rng: rng.normal([0, 1], 1, 1), ValueError, "broadcast"),
        (lambda rng: rng.integers(3, 3), ValueError, "no integer"),
        (lambda rng: rng.integers(300, dtype=np.uint8), ValueError, "out of bounds"),
        (lambda rng: rng.choice(0), ValueError, "empty"),
        (lambda rng: rng.choice(2, 3, replace=False), ValueError, "without replacement"),
        (lambda rng: rng.choice(2, p=[0.5, 0.6]), ValueError, "sum to 1"),
        (lambda rng: rng.choice(2, p=[1.5, -0.5]), ValueError, "non-negative"),
        (lambda rng: rng.choice(3, p=[0.5, 0.5]), ValueError, "shape"),
        (lambda rng: rng.shuffle((1, 2)), TypeError, "permutation"),
    ],
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(nm.random.default_rng(0))


@pytest.mark.portable
def test_normal_draws_use_the_maths_of_a_users_kernel(monkeypatch):
    """The built-in kernels' own `log` would change a quarter of a seed's released draws."""
    ours = np.array(nm.random.default_rng(5).standard_normal(1001))

    def as_a_users(text, name):
        library = nm.Library.__new__(nm.Library)
        library._hold(builtin.make_builtin_source(text, builtin.KERNEL_FOLDER))
        return builtin.BuiltinKernel(library, name, {})

    monkeypatch.setattr("numetal._expressions.dialects.kernel_of_text", as_a_users)
    nm._core.suspend_plans(True)
    try:
        theirs = np.array(nm.random.default_rng(5).standard_normal(1001))
    finally:
        nm._core.suspend_plans(False)
    np.testing.assert_array_equal(ours, theirs)
