"""Shapes, dtypes and errors, against NumPy's."""

import inspect

import numpy as np
import pytest

import numetal as nm
from catalogue.random.fit import assert_fits, stats
from catalogue.support import agrees, both_raise, lines

RNG = "rng = xp.random.default_rng(0); r = xp.random"
OPERANDS = {
    "v": np.float32([1, 2, 3]),
    "m": np.arange(12).reshape(3, 4),
    "bad": np.float32([1, -1]),
    "nan": np.float32([0.5, np.nan]),
}


def calls(text):
    return [call for line in lines(text) for call in line.split("; ")]


@pytest.mark.parametrize(
    "call",
    calls("""
r.rand(); r.rand(2, 3); r.randn(); r.randn(0, 3); r.random(()); r.ranf(2); r.sample((1, 2))
r.randint(5); r.randint(1e3, size=2); r.randint([1, 2], 9, (3, 2), 'u1'); r.randint(0, 0, 0)
r.uniform(3, 1, 2); r.choice(v, (2, 2)); r.choice(3, 0); r.permutation(m); r.poisson(v, (2, 3))
r.RandomState(1).tomaxint(2); r.hypergeometric(2**40, 2**41, 5); r.multinomial(3, [1.0], 2)
rng.gamma(2); rng.gamma(v[:, None], [1, 2]); rng.gamma(v[:0]); rng.gamma(m.T, True); rng.poisson(m)
rng.binomial(5.0, 0.5, ()); rng.binomial(m, [0.5]); rng.standard_gamma(v, dtype='f4')
rng.lognormal(); rng.standard_exponential(2, 'f4', 'inv'); rng.integers(m, m + 1, endpoint=True)
rng.integers([0, 1], 2, dtype=bool); rng.dirichlet(v, (2, 0)); rng.dirichlet([])
rng.dirichlet([0, 0]); rng.multinomial([[1], [2]], [[0.5, 0.5]] * 3)
rng.multinomial(0, [0.5, 0.5], 0); rng.multivariate_normal(v, np.eye(3), (2, 1))
rng.multivariate_hypergeometric([], 0); rng.multivariate_hypergeometric(m[1], 4, 2, 'count')
rng.permuted(m); rng.permuted(m[:0], axis=0); rng.permutation(m.sum())
rng.choice(2**40, (2, 3), False); rng.integers(np.array([True])); rng.integers(v > 0)
"""),
)
def test_the_result_has_numpys_shape_and_kind(call):
    line = f"{RNG}; x = {call}; (np.shape(x), np.asarray(x).dtype.kind)"
    agrees(line, **OPERANDS)


@pytest.mark.parametrize(
    "call",
    calls("""
rng.beta(0, 1); rng.beta(1, bad); rng.chisquare(0); rng.exponential(-0.0); rng.exponential(bad)
rng.f(1, 0); rng.gamma(-1); rng.gamma(1, [1, -1]); rng.gamma(1j); rng.gamma(v, 1, 2)
rng.gamma(1, 1, 2.0); rng.gamma(v, v[:2]); rng.gumbel(0, -1); rng.laplace(0, -1)
rng.logistic(0, -1); rng.lognormal(0, -1); rng.noncentral_chisquare(1, -1)
rng.noncentral_f(1, 0, 1); rng.pareto(0); rng.power(0); rng.rayleigh(-1); rng.standard_t(0)
rng.vonmises(0, -1); rng.wald(0, 1); rng.weibull(-1); rng.triangular(1, 1, 1)
rng.triangular(v, 2, 5); rng.triangular(0, 3, [2]); rng.standard_gamma(1, dtype='i4')
rng.standard_gamma(1, 2, out=xp.zeros(3)); rng.poisson(-1); rng.poisson(1e19); rng.poisson(nan)
rng.poisson(np.inf); rng.binomial(-1, 0.5); rng.binomial(1, 1.5); rng.binomial(1, nan)
rng.binomial(v, 0.5); rng.binomial(2**63, 0.5); rng.negative_binomial(0, 0.5)
rng.negative_binomial(1, 0); rng.negative_binomial(np.nan, 0.5); rng.negative_binomial(2**62, 0.1)
rng.geometric(0); rng.logseries(1); rng.zipf(1); rng.zipf(np.nan); rng.hypergeometric(1, 1, 3)
rng.hypergeometric(m, 1, 3); rng.hypergeometric(10**9, 1, 1); r.hypergeometric(1, 1, 0)
rng.dirichlet([-1, 1]); rng.dirichlet([[1]]); rng.dirichlet(1); rng.multinomial(1, [0.6, 0.6, 0])
rng.multinomial(1, 0.5); rng.multinomial(1, []); rng.multinomial(1, nan)
rng.multinomial([1, 2], [1.0], 3); rng.multivariate_normal(v, np.eye(2))
rng.multivariate_normal(0, 1); rng.multivariate_normal([0], [[1j]])
rng.multivariate_normal([0], [[-1]], check_valid='raise')
rng.multivariate_normal([0], [[-1]], method='cholesky')
rng.multivariate_normal([0], [[1]], method='qr'); rng.multivariate_hypergeometric([1, 2], 4)
rng.multivariate_hypergeometric([1.5], 1); rng.integers([1, 5], 5); rng.integers(m, 11)
rng.integers([-1], 5, dtype='u1'); rng.integers([2**64 + 1], dtype='u8')
rng.integers(m + 250, dtype='u1'); rng.integers(np.nan); rng.integers(None); rng.integers(1j)
rng.permuted(m, axis=2); rng.permuted(m, out=m[0]); rng.permuted(v, out=m[:, 0])
rng.shuffle([1, 2], 1); rng.shuffle(xp.array(1)); rng.shuffle((1, 2)); r.choice(m); r.rand(-1)
r.rand((2, 3)); r.rand(2.0); r.seed(-1); r.seed(2**32); r.seed(0.5); r.seed([])
r.seed([[1, 2], [3, 4]]); r.RandomState('a'); r.default_rng(-1); r.default_rng(0.5)
r.Generator(r.PCG64); r.set_state(()); r.set_state(3); rng.binomial([nan[1]], 0.5)
rng.normal(None); rng.lognormal(None); rng.lognormal(v * 1j); rng.uniform(v * 1j)
"""),
)
def test_what_numpy_refuses(call):
    both_raise(f"{RNG}; {call}", **OPERANDS)


@pytest.mark.parametrize("space", ["", "Generator", "RandomState"])
def test_every_name_of_numpys_takes_its_arguments(space):
    ours, theirs = (getattr(each, space, each) for each in (nm.random, np.random))
    names = [n for n in dir(theirs) if n[0] != "_"] if space else np.random.__all__
    assert [name for name in names if not hasattr(ours, name)] == []
    for name in names:
        try:
            wanted = inspect.signature(getattr(theirs, name)).parameters
        except (TypeError, ValueError):
            continue  # Older versions of NumPy give none.
        if "args" not in wanted:
            taken = [*inspect.signature(getattr(ours, name)).parameters]
            assert set(wanted) <= set(taken), name
            assert name == "Generator" or taken[: len(wanted)] == [*wanted], name


def test_only_an_array_of_doubles_widens_a_draw():
    rng, doubles = nm.random.default_rng(0), np.ones(2)
    for narrow in (1.0, np.float64(1), [1.0], nm.ones(2, nm.int64), nm.ones(2, nm.float16)):
        assert rng.exponential(narrow).dtype == nm.float32
    for draw in (rng.exponential, rng.standard_gamma, rng.lognormal, rng.dirichlet):
        assert draw(doubles).dtype == draw(nm.asarray(doubles)).dtype == nm.float64


def test_numbers_past_float32s_range_may_cancel():
    assert_fits(nm.random.default_rng(0).gamma(1e10, 1e-43, 50_000), stats.gamma(1e10, 0, 1e-43))


def test_a_step_on_the_way_may_leave_float32s_range():
    rng = nm.random.default_rng(0)
    assert_fits(rng.wald(1e25, 1e-25, 50_000), stats.levy(0, 1e-25))
    below = (np.array(rng.gamma(0.01, 1e25, 50_000)) < 1e-33).sum()
    assert stats.binomtest(below, 50_000, stats.gamma(0.01).cdf(1e-58)).pvalue > 1e-6


def test_the_modules_choice_is_fair_to_each_of_many_items():
    items, count = 10**5, 200_000
    p = np.full(items, 1e-8)  # Added to the first, each would be lost in float32.
    p[0] = 1 - p[1:].sum()
    draws = np.array(nm.random.RandomState(0).choice(items, count, p=p))
    rare = draws[draws > 0]
    assert stats.binomtest(len(rare), count, 1 - p[0]).pvalue > 1e-6
    assert_fits(rare, stats.randint(1, items))


def test_a_draw_that_outruns_the_counter_is_refused():
    with pytest.raises(ValueError, match="in parts"):
        nm.random.default_rng(0).poisson(size=2**32)


def test_no_size_gives_a_value():
    rng = nm.random.default_rng(0)
    for draw in (rng.poisson, rng.lognormal, rng.exponential):
        assert hash(value := draw(1)) == hash(value.item())
        with pytest.raises(TypeError, match="unhashable"):
            hash(draw(1, size=()))


def test_out_receives_the_draws():
    for name, arguments in (("standard_gamma", [2]), ("standard_exponential", [])):
        out = nm.zeros((3, 4))[:, ::2]
        assert getattr(nm.random.default_rng(0), name)(*arguments, out=out) is out
        assert out.tolist() == getattr(nm.random.default_rng(0), name)(*arguments, (3, 2)).tolist()


def test_a_result_lives_with_its_parameters():
    rng, v = nm.random.default_rng(0), nm.asarray([1, 2], device="cpu:discrete")
    results = [rng.poisson(v), rng.integers(v), rng.permuted(v), rng.multinomial(v, [0.5, 0.5])]
    results += [rng.multivariate_normal(v, np.eye(2)), rng.multivariate_hypergeometric(v, 1)]
    results += [rng.standard_gamma(list(v)), rng.integers(list(v)), rng.choice(list(v))]
    assert {each.device.id for each in results} == {"cpu:discrete"}


def test_any_layout_of_a_parameter_gives_the_same_draws():
    data = np.float32([[1, 20, 300], [4, 50, 600]])
    raw = nm.asarray(np.frombuffer(b"\0" + data.tobytes(), np.uint8))
    forms = [data.tolist(), nm.asarray(data.T.copy()).T, raw[1:].view("f4").reshape(2, 3)]
    forms += [list(nm.asarray(data)), nm.asarray(data, nm.int16)]
    expected = nm.random.default_rng(0).poisson(data).tolist()
    assert [nm.random.default_rng(0).poisson(each).tolist() for each in forms] == [expected] * 5


@pytest.mark.parametrize("dtype", ["i1", "u8", "i8"])
def test_arrays_of_limits_draw_as_scalars_do(sample_device, dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    limits = [(least, most + 1), (most, most + 1), (least, least + 3), (5, most)]
    expected = [
        nm.random.default_rng(0).integers(low, high, 4, dtype).tolist()[place]
        for place, (low, high) in enumerate(limits)
    ]
    lows, highs = zip(*limits, strict=True)
    assert nm.random.default_rng(0).integers(lows, highs, dtype=dtype).tolist() == expected
    firsts, lasts = nm.asarray(lows, dtype), nm.asarray([high - 1 for high in highs], dtype)
    assert nm.random.default_rng(0).integers(firsts, lasts, None, dtype, True).tolist() == expected


def test_the_older_uniform_may_run_downwards():
    assert_fits(nm.random.RandomState(0).uniform(3, 1, 50_000), stats.uniform(1, 2))


def test_random_integers_includes_its_end():
    with pytest.warns(DeprecationWarning, match="randint") as caught:
        assert set(nm.random.RandomState(0).random_integers(3, size=99).tolist()) == {1, 2, 3}
        assert nm.random.random_integers(4, 4) == 4
    assert [each.filename for each in caught] == [__file__] * 2


def test_permuted_shuffles_each_line_by_itself():
    x = nm.broadcast_to(nm.arange(3), (6000, 3)).copy()
    assert nm.random.default_rng(0).permuted(x, axis=1, out=x) is x
    orders, counts = np.unique(np.array(x), axis=0, return_counts=True)
    assert len(orders) == 6 and (np.sort(orders) == [0, 1, 2]).all()
    assert stats.chisquare(counts).pvalue > 1e-6
    mixed = np.array(nm.random.default_rng(0).permuted(x))
    assert np.bincount(mixed.ravel()).tolist() == [6000] * 3 and (mixed.sum(axis=1) != 3).any()


def test_host_data_is_shuffled_and_chosen_in_the_devices_order():
    order, words = nm.random.default_rng(0).permutation(9).tolist(), list("abcdefghi")
    expected = [words[i] for i in order]
    assert nm.random.default_rng(0).permutation(words).tolist() == expected
    assert nm.random.default_rng(0).choice(words, 4, replace=False).tolist() == expected[:4]
    assert nm.random.default_rng(0).choice(words, replace=False) == expected[0]
    columns = np.arange(18).reshape(2, 9)
    nm.random.default_rng(0).shuffle(columns, axis=1)
    nm.random.RandomState(0).shuffle(words)
    assert words == expected and columns[0].tolist() == order


def test_a_sample_of_a_vast_population_has_no_repeats():
    draws = np.array(nm.random.default_rng(0).choice(2**32, 300_000, replace=False))
    assert len(np.unique(draws)) == len(draws)  # Independent draws would have about ten.
    assert_fits(draws[:50_000], stats.randint(0, 2**32))


def test_bytes():
    rng = nm.random.default_rng(0)
    assert [len(rng.bytes(n)) for n in (0, 1, 8, 9)] == [0, 1, 8, 9]
    assert stats.chisquare(np.bincount(np.frombuffer(rng.bytes(25_600), "u1"))).pvalue > 1e-6
