"""SciPy, scikit-learn and einops."""

import os
import subprocess
import sys

import pytest

import numetal as nm
from catalogue.interop.libraries import alike
from catalogue.support import lines

SCIPY = """
sp.signal.lfilter(*sp.signal.butter(2, 0.2), v), sp.signal.welch(v, nperseg=16)[1]
sp.signal.fftconvolve(m, m[:3, :3]), sp.signal.find_peaks(v)[0], sp.fft.rfft2(m), sp.fft.dct(v)
sp.ndimage.gaussian_filter(m, 1), *sp.ndimage.label(m > 0.5)
sp.ndimage.uniform_filter(doubles, output=m); m
sp.stats.zscore(m), *sp.stats.linregress(v, w), sp.stats.norm.pdf(v), sp.special.softmax(m, 1)
sp.linalg.lstsq(m, y)[0], sp.interpolate.CubicSpline(t, v)(w), sp.sparse.csr_array(m) @ m.T
sp.optimize.curve_fit(lambda x, k: xp.exp(-k * x), doubles[0], xp.exp(-3 * doubles[0]))[0]
sp.integrate.solve_ivp(lambda _, s: xp.array([s[1], -s[0]]), (0, 1), v[:2], t_eval=t[:2]).y
"""
SCIKIT_LEARN = """
sk.decomposition.PCA(2).fit_transform(m), sk.preprocessing.StandardScaler().fit_transform(m)
sk.linear_model.Ridge().fit(m, y).predict(m), sk.svm.SVC().fit(m, i).predict(m)
sk.cluster.KMeans(2, random_state=0).fit_predict(m), sk.metrics.r2_score(v, w)
sk.model_selection.train_test_split(m, y, random_state=0)
"""


@pytest.mark.parametrize("line", lines(SCIPY))
def test_scipy(line):
    alike(line, sp=pytest.importorskip("scipy"))


@pytest.mark.parametrize("line", lines(SCIKIT_LEARN))
def test_scikit_learn(line):
    alike(line, sk=pytest.importorskip("sklearn"))


def test_with_array_api_dispatch():
    pytest.importorskip("sklearn"), pytest.importorskip("skimage")
    tests = os.path.abspath(f"{__file__}/../../..")
    environment = os.environ | {"SCIPY_ARRAY_API": "1"}
    command = [sys.executable, "-m", "catalogue.interop.dispatching"]
    done = subprocess.run(command, cwd=tests, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "line",
    lines("""
einops.rearrange(rgb, "(a h) w c -> c h (a w)", a=2), einops.rearrange([m, m], "n h w -> h n w")
einops.reduce(m, "(h 2) w -> h w", "mean"), einops.repeat(y, "h -> h (2 w)", w=3)
einops.einsum(m, y, "h w, h -> w"), einops.pack([m, y], "h *")[0]
"""),
)
def test_einops(line):
    results = alike(line, einops=pytest.importorskip("einops"))
    assert {type(each) for each in results} == {nm.Array}


@pytest.mark.parametrize("imports", ["einops, numetal", "numetal, einops"])
def test_einops_may_be_imported_first_or_last(imports):
    pytest.importorskip("einops")
    program = f"import {imports}; print(einops.rearrange(numetal.empty((2, 3)), 'a b->b a').shape)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "(3, 2)\n"
