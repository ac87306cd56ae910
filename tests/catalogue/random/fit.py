"""A test of fit that looks at both tails, for floats and for counts."""

import numpy as np
import pytest

from arrays.support import THOROUGH

stats = pytest.importorskip("scipy.stats")

COUNT = 4_000_000 if THOROUGH else 100_000
# So low that a correct sampler passes on every device, whatever the last bits of its logarithms.
LEAST_P_VALUE = 1e-6
_FAR = np.geomspace(20 / COUNT, 0.02, 6)
LEVELS = np.concatenate([_FAR, np.linspace(0.05, 0.95, 19), 1 - _FAR[::-1]])


def p_value(draws, law):
    """Of a chi-square test, in bins whose edges are quantiles of the draws themselves. SciPy's own
    quantiles are slow or wrong at extreme parameters."""
    draws = np.sort(np.array(draws), axis=None)
    assert not np.isnan(draws).any()
    edges = np.unique(draws[(LEVELS * draws.size).astype(int)])
    edges = edges[edges < draws[-1]]
    points = edges.astype(np.float64)
    if draws.dtype.kind == "f":
        edges = edges[abs(edges) > 1e4 * np.finfo(draws.dtype).tiny]  # A GPU may flush below this.
        # All that rounds to an edge counts as that edge.
        points = edges.astype(np.float64) / 2 + np.nextafter(edges, np.inf).astype(np.float64) / 2
    observed = np.diff([0, *np.searchsorted(draws, edges, "right"), draws.size])
    expected = np.diff([0, *law.cdf(points), 1]) * draws.size
    assert len(observed) > 1
    return stats.chisquare(observed, expected).pvalue


def assert_fits(draws, law, what=""):
    assert p_value(draws, law) > LEAST_P_VALUE, what
