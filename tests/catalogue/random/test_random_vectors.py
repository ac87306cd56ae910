"""The multivariate distributions, by their margins and sums."""

import numpy as np
import pytest

import numetal as nm
from catalogue.random.fit import COUNT, assert_fits, stats

COV = np.array([[2, 1, 0], [1, 3, -1], [0, -1, 1]])


@pytest.fixture(params=[nm.float32, nm.float64])
def rng(request):
    with nm.set_default_float(request.param):
        yield nm.random.default_rng(0)


@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(rng, method):
    draws = rng.multivariate_normal([1, 2, 3], nm.asarray(COV), COUNT, method=method)
    assert draws.dtype == nm.get_default_float()
    for way in np.array([[1, 0, 0], [0, 0, 1], [1, 1, 0], [1, -2, 3]]):
        assert_fits(np.array(draws) @ way, stats.norm(way @ [1, 2, 3], np.sqrt(way @ COV @ way)))


def test_a_covariance_is_checked_as_closely_as_its_dtype_allows(rng):
    with pytest.warns(RuntimeWarning, match="semidefinite"):
        rng.multivariate_normal([0, 0], [[1, 2], [2, 1]])
    thin = np.random.default_rng(0).normal(size=(9, 2)).astype(np.float32)
    for method in ("svd", "eigh"):
        draw = rng.multivariate_normal(np.zeros(9), thin @ thin.T, None, "raise", method=method)
        assert np.linalg.lstsq(thin, np.array(draw))[1] < 1e-4


@pytest.mark.parametrize("alpha", [[1, 2, -0.0, 3.5], [0.02, 0.05, -0.0, 0.2], [1e6, 1e5, 0, 1e7]])
def test_dirichlet(rng, alpha):
    draws = np.array(rng.dirichlet(alpha, COUNT))
    np.testing.assert_allclose(draws.sum(axis=1), 1, rtol=1e-6)
    assert not draws[:, 2].any()
    for column in (0, 1):
        # Dividing by a rounded sum makes the floats just below 1 uneven.
        share = np.minimum(draws[:, column], 0.999)
        assert_fits(share, stats.beta(alpha[column], sum(alpha) - alpha[column]))


def test_dirichlet_of_tiny_concentrations_picks_a_corner(rng):
    draws = np.array(rng.dirichlet([1e-200, 3e-200], COUNT))
    assert set(draws.ravel()) == {0, 1}
    assert_fits(draws[:, 0].astype(int), stats.bernoulli(0.25))


@pytest.mark.parametrize("n", [1, 50, 10**6])
def test_multinomial(rng, n):
    p = np.array([0.1, 0, 0.45, 0.05, 0.4, 0])
    draws = np.array(rng.multinomial(n, p, COUNT))
    assert (draws.sum(axis=1) == n).all() and not draws[:, p == 0].any()
    for chosen in ([0], [3], [4], [0, 4], [2, 3]):
        assert_fits(draws[:, chosen].sum(axis=1), stats.binom(n, p[chosen].sum()))


def test_multinomial_broadcasts_and_gives_the_last_category_the_rest(real_device):
    p = nm.asarray([[0.2, 0.3, 0], [0.9, 0.1, 0.7]])
    draws = np.array(nm.random.default_rng(0).multinomial(nm.asarray([8, 30]), p, (COUNT, 2)))
    assert (draws.sum(axis=-1) == [8, 30]).all() and not draws[:, 1, 2].any()
    assert_fits(draws[:, 0, 2], stats.binom(8, 0.5))
    assert_fits(draws[:, 1, 0], stats.binom(30, 0.9))


def test_multinomial_of_many_float32_probabilities():
    weights = nm.arange(1.0, 3001.0)
    draws = np.array(nm.random.default_rng(0).multinomial(10**9, weights / weights.sum()))
    assert stats.chisquare(draws, 10**9 * np.arange(1, 3001) / (1500 * 3001)).pvalue > 1e-6


def test_multivariate_hypergeometric(rng):
    colors = np.array([5, 0, 40, 17, 9])
    draws = np.array(rng.multivariate_hypergeometric(colors, 50, COUNT))
    assert (draws.sum(axis=1) == 50).all() and (draws <= colors).all()
    for chosen in ([0], [2], [4], [0, 3]):
        assert_fits(draws[:, chosen].sum(axis=1), stats.hypergeom(71, colors[chosen].sum(), 50))
