"""Each distribution against SciPy's, at ordinary parameters and at extreme ones."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import numetal as nm
from arrays.support import THOROUGH
from catalogue.random.fit import COUNT, LEAST_P_VALUE, assert_fits, p_value, stats

special = pytest.importorskip("scipy.special")


def nearly_normal(exact, mean, variance):
    """SciPy's sums are too slow for a wide distribution, whose skew is then too small to see."""
    return exact() if variance < 1e7 else stats.norm(mean - 0.5, math.sqrt(variance))


def tabulated(law, low, high):
    totals = np.cumsum(law.pmf(np.arange(low, high + 1)))
    return SimpleNamespace(cdf=lambda k: totals[k.astype(int) - low])


def hypergeometric(good, bad, sample):
    total = good + bad
    mean = sample * good / total
    variance = mean * bad / total * (total - sample) / (total - 1)
    reach = 10 * math.sqrt(variance) + 20
    k = np.arange(int(max(mean - reach, sample - bad, 0)), int(min(mean + reach, good, sample)) + 1)
    steps = (good - k) / (k + 1) * (sample - k) / (bad - sample + k + 1)
    masses = np.exp(np.cumsum([0, *np.log(steps[:-1])]))
    return SimpleNamespace(cdf=lambda x: np.cumsum(masses)[x.astype(int) - k[0]] / masses.sum())


def zipf(a):
    whole = special.zeta(a) - special.zeta(a, 2.0**63)
    return SimpleNamespace(cdf=lambda k: (special.zeta(a) - special.zeta(a, k + 1)) / whole)


def wrapped(mu, kappa):
    law = stats.vonmises(kappa, mu) if kappa else stats.uniform(-np.pi, 2 * np.pi)
    return SimpleNamespace(cdf=lambda x: law.cdf(x) - law.cdf(-np.pi))


# For each method: SciPy's distribution for its parameters, and the parameters to try.
LAWS = {
    "beta": (stats.beta, [(2, 3), (0.5, 0.5), (0.02, 0.3), (0.3, 50), (1e6, 3e6)]),
    "chisquare": (stats.chi2, [(3,), (0.1,), (1e7,)]),
    "exponential": (lambda scale: stats.expon(0, scale), [(2,), (1e-20,)]),
    "f": (stats.f, [(3, 9), (0.4, 0.7), (1e5, 1e6)]),
    "gamma": (
        lambda shape, scale: stats.gamma(shape, 0, scale),
        [(2.5, 3), (1, 1), (0.999, 2), (0.01, 1), (1e-3, 1), (200, 1), (1e5, 1), (1e10, 1)],
    ),
    "gumbel": (stats.gumbel_r, [(1, 2)]),
    "laplace": (stats.laplace, [(1, 2)]),
    "logistic": (stats.logistic, [(1, 2)]),
    "lognormal": (lambda mean, sigma: stats.lognorm(sigma, 0, math.exp(mean)), [(1, 2)]),
    "noncentral_chisquare": (stats.ncx2, [(3, 2), (1, 4), (0.3, 0.5), (0.5, 5000), (1.01, 1e4)]),
    "noncentral_f": (stats.ncf, [(3, 9, 2), (0.5, 4, 30)]),
    "normal": (stats.norm, [(1, 2)]),
    "pareto": (stats.lomax, [(3,), (0.3,), (1e9,)]),
    "power": (stats.powerlaw, [(3,), (0.2,), (1000,)]),
    "rayleigh": (lambda scale: stats.rayleigh(0, scale), [(2,)]),
    "standard_cauchy": (stats.cauchy, [()]),
    "standard_exponential": (stats.expon, [()]),
    "standard_gamma": (stats.gamma, [(0.3,), (7,)]),
    "standard_normal": (stats.norm, [()]),
    "standard_t": (stats.t, [(5,), (0.3,), (1e12,)]),
    "triangular": (
        lambda a, b, c: stats.triang((b - a) / (c - a), a, c - a),
        [(1, 2, 5), (0, 0, 1), (-1, 0, 0)],
    ),
    "uniform": (lambda low, high: stats.uniform(low, high - low), [(-1, 3)]),
    "vonmises": (wrapped, [(0, 0), (0, 1e-9), (3, 2), (-1000.5, 0.5), (0, 30), (0, 1e12)]),
    "wald": (
        lambda mean, scale: stats.invgauss(mean / scale, 0, scale),
        [(2, 3), (1e6, 1), (1, 1e4)],
    ),
    "weibull": (stats.weibull_min, [(2,), (0.2,), (100,)]),
    "binomial": (
        lambda n, p: nearly_normal(lambda: stats.binom(n, p), n * p, n * p * (1 - p)),
        [
            *[(1, 0.3), (19, 0.5), (20, 0.5), (100, 0.93), (1000, 0.0101), (60_000, 0.4)],
            *[(10**9, 1 - 3e-9), (10**12, 2e-11), (10**12, 0.7), (2**63 - 1, 0.5)],
        ],
    ),
    "geometric": (stats.geom, [(0.2,), (0.99,), (1e-3,), (1e-15,)]),
    "hypergeometric": (
        hypergeometric,
        [
            *[(1, 1, 1), (3, 7, 4), (50, 30, 70), (2, 60_000, 100), (9000, 30_000, 5000)],
            *[(10**9 - 1, 20, 10**8), (10**8, 9 * 10**8, 6 * 10**8)],
        ],
    ),
    "logseries": (
        lambda p: tabulated(stats.logser(p), 1, int(30 / (1 - p))),
        [(0.01,), (0.6,), (0.999,), (0.99995,)],
    ),
    "negative_binomial": (stats.nbinom, [(5, 0.3), (0.05, 0.01), (1e6, 1 - 1e-6), (3, 1e-12)]),
    "poisson": (
        lambda lam: nearly_normal(lambda: stats.poisson(lam), lam, lam),
        [(1e-3,), (1,), (9.99,), (10,), (37.7,), (900,), (65_000.5,), (1e6,), (1e12,), (9e18,)],
    ),
    "zipf": (zipf, [(2,), (1.3,), (1.001,), (8,)]),
}
COUNTS = list(LAWS)[list(LAWS).index("binomial") :]
WITH_PARAMETERS = [name for name, (_, cases) in LAWS.items() if cases[0]]


def check(name, dtype):
    law, cases = LAWS[name]
    for parameters in cases:
        draws = getattr(nm.random.default_rng(0), name)(*parameters, size=COUNT)
        assert draws.dtype == (nm.int64 if name in COUNTS else dtype)
        assert_fits(draws, law(*parameters), parameters)


@pytest.mark.parametrize("dtype", [nm.float32, nm.float64])
@pytest.mark.parametrize("name", LAWS)
def test_it_fits(name, dtype):
    with nm.set_default_float(dtype):
        check(name, dtype)


@pytest.mark.parametrize("name", LAWS if THOROUGH else ["gamma", "logistic", "poisson"])
def test_it_fits_on_each_device(real_device, name):
    for dtype in (nm.float32, nm.float64) if THOROUGH else (nm.float32,):
        with nm.set_default_float(dtype):
            check(name, dtype)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("gamma", (2.5, 3), (2.5, 3.1)),
        ("standard_t", (5,), (6,)),
        ("poisson", (1e12,), (1e12 + 5e4,)),
        ("binomial", (100, 0.93), (99, 0.93)),
    ],
)
def test_a_slightly_wrong_parameter_would_not_fit(name, right, wrong):
    draws = getattr(nm.random.default_rng(0), name)(*wrong, size=COUNT)
    assert p_value(draws, LAWS[name][0](*right)) < LEAST_P_VALUE


@pytest.mark.parametrize(
    "name", WITH_PARAMETERS if THOROUGH else ["gamma", "triangular", "binomial"]
)
def test_each_element_has_its_own_parameters(name):
    law, cases = LAWS[name][0], LAWS[name][1][:3]
    dtype = None if name in COUNTS else nm.float32
    arrays = [nm.asarray(values, dtype) for values in zip(*cases, strict=True)]
    draws = getattr(nm.random.default_rng(1), name)(*arrays, size=(COUNT, len(cases)))
    for place, column in enumerate(np.array(draws).T):
        assert_fits(column, law(*(each.tolist()[place] for each in arrays)), cases[place])


def test_every_device_draws_the_same_counts_and_nearly_the_same_floats(device):
    def draws(device):
        rng = nm.random.default_rng(2)
        return rng.binomial(100, 0.7, 1001, device=device), rng.gamma(3, 1, 1001, device=device)

    for ours, cpus in zip(draws(device), draws("cpu"), strict=True):
        # A last bit can turn a trial's verdict, but changes no other draw.
        assert ours.device == device
        assert np.isclose(np.array(ours), np.array(cpus), rtol=1e-4).mean() > 0.99


def test_large_counts_have_all_their_digits():
    rng = nm.random.default_rng(0)
    for draws in (
        rng.poisson(9e18, 8000),
        rng.binomial(2**62 + 1, 0.7, 8000),
        rng.geometric(1e-12, 8000),
        rng.negative_binomial(3, 1e-12, 8000),
    ):
        assert stats.chisquare(np.bincount(np.array(draws) % 8)).pvalue > LEAST_P_VALUE


def test_parameters_that_leave_no_choice():
    rng, huge = nm.random.default_rng(0), 2**62 + 1
    for draws, only in [
        (rng.binomial(huge, 1, 9), huge),
        (rng.binomial(huge, 0, 9), 0),
        (rng.binomial(0, 0.5, 9), 0),
        (rng.poisson(0, 9), 0),
        (rng.geometric(1, 9), 1),
        (rng.geometric(1e-30, 9), 2**63 - 1),
        (rng.logseries(0, 9), 1),
        (rng.zipf(np.inf, 9), 1),
        (rng.negative_binomial(5, 1, 9), 0),
        (rng.hypergeometric(7, 0, 3, 9), 3),
        (rng.hypergeometric(7, 5, 12, 9), 7),
        (rng.hypergeometric(0, 0, 0, 9), 0),
        (rng.gamma(0, 1, 9), 0),
        (rng.gamma(np.inf, 1, 9), np.inf),
        (rng.weibull(0, 9), 0),
        (rng.laplace(3, 0, 9), 3),
        (rng.vonmises(1, np.inf, 9), 1),
        (rng.triangular(1e9, 1e9 + 1, 1e9 + 2, 9), 1e9),
    ]:
        assert set(draws.tolist()) == {only}


@pytest.mark.parametrize("name", [n for n in WITH_PARAMETERS if n not in [*COUNTS, "uniform"]])
def test_a_nan_parameter_gives_nan(name):
    parameters = LAWS[name][1][0]
    for place in range(len(parameters)):
        spoilt = [*parameters[:place], np.nan, *parameters[place + 1 :]]
        draws = getattr(nm.random.default_rng(0), name)(*spoilt, size=99)
        assert np.isnan(np.array(draws)).all(), spoilt


@pytest.mark.parametrize("tiny", [1e-25, 1e-300])
def test_beta_of_tiny_shapes_is_a_coin(tiny):
    draws = np.array(nm.random.default_rng(0).beta(tiny, 3 * tiny, COUNT))
    assert set(draws) == {0, 1} and draws.dtype == np.float32
    assert_fits(draws.astype(int), stats.bernoulli(0.25))


def test_neighbouring_draws_and_successive_calls_are_independent():
    rng = nm.random.default_rng(0)
    for draw in (rng.exponential, rng.standard_gamma):
        first, second = np.array(draw(2, COUNT)), np.array(draw(2, COUNT))
        for other in (second, *(np.roll(first, step) for step in (1, 2, 4))):
            assert stats.pearsonr(first, other).pvalue > LEAST_P_VALUE


@pytest.mark.parametrize(("name", "parameters"), [("gamma", (0.5, 2)), ("vonmises", (1, 3))])
def test_a_long_draw_starts_as_a_short_one_does(name, parameters):
    """On `cpu` a long one is made in two passes."""
    short, long = (
        np.array(getattr(nm.random.default_rng(0), name)(*parameters, size, device="cpu"))
        for size in (COUNT, max(COUNT, 1 << 18))
    )
    np.testing.assert_array_equal(long[:COUNT], short)
    assert not np.isnan(long).any()
