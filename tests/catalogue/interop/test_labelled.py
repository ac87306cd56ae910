"""xarray and pandas."""

import pytest

import numetal as nm
from catalogue.interop.libraries import OPERANDS, alike
from catalogue.support import lines

ON_THE_DEVICE = """
X(gaps).mean(), X(gaps).mean("x"), X(gaps).sum("y"), X(gaps).max("x"), X(gaps).prod("x")
X(gaps).std("x"), X(gaps).var("y", ddof=1), X(gaps).count("x")
X(gaps).median("x"), X(gaps).quantile([0.1, 0.5], "x"), X(gaps).argmax("x")
X(gaps).cumsum("x"), X(m).diff("x"), X(m).differentiate("y"), X(m).integrate("y")
X(gaps).rolling(x=3).mean(), X(m).rolling(x=3, center=True, min_periods=1).max()
X(m).dot(X(m)), X(m).weighted(xr.DataArray(y, dims="x")).mean("x"), xr.corr(X(m), X(gaps), "x")
X(gaps).fillna(0), X(gaps).dropna("x", thresh=8), X(m).where(X(m) > 0.9, drop=True)
X(m).sel(x=[1, 3], y=slice(1, 2)), X(m).isel(x=i), X(m).isel(x=mask), X(m).reindex(x=[0, 20])
X(m) + X(m)[2:5], np.sin(X(m)), m * X(m), X(m) * m
X(m).stack(z=("x", "y")).unstack(), xr.concat([X(m), X(gaps)], "t"), X(m).shift(x=1)
X(m).groupby(xr.DataArray(i, dims="x", name="kind")).mean(), X(m).coarsen(x=3).mean()
a = X(m); a[0] = 1; a.loc[{"x": [2, 3]}] = 0; a += 1; a
"""


@pytest.fixture
def xarray_names():
    xr = pytest.importorskip("xarray")
    coords = {"x": range(12), "y": [step / 2 for step in range(10)]}
    return {"xr": xr, "X": lambda a: xr.DataArray(a, coords, name="a")}


@pytest.mark.parametrize("line", lines(ON_THE_DEVICE))
def test_xarray_computes_on_the_device(line, xarray_names):
    assert {type(each.data) for each in alike(line, **xarray_names)} == {nm.Array}


@pytest.mark.parametrize(
    "line",
    lines("""
X(m).values, X(m).to_pandas(), X(m).interp(y=[0.25]), X(m).mean().item()
X(gaps).identical(X(gaps)), "float32" in repr(X(m).to_dataset())
"""),
)
def test_xarray_reads_on_the_host(line, xarray_names):
    alike(line, **xarray_names)


PANDAS = """
pd.Series(v), pd.DataFrame(m), pd.DataFrame({"v": v, "w": w}), pd.Series(y, index=i).index
S[mask], S.loc[mask], S.iloc[mask], F[mask], F.iloc[mask], F.loc[mask, 2]
S[i], S.iloc[i], F.take(i), S.where(mask), S.mask(mask, y + 1)
s = S.copy(); s[mask] = 0; s.iloc[~mask] = y[~mask] + 1; s[3] = y[0]; s
f = F.copy(); f[10] = y; f[11] = y.mean(); f
(S + y).values, (y * S).values, (S > y.mean()).values, F - m[0], F @ m.T
np.maximum(S, y).values, np.maximum(y, S).values, np.where(mask, S, 0)
pd.isna(gaps), pd.unique(i), pd.cut(v, 3).codes, pd.Series(gaps[0]).fillna(y.mean())
xp.sqrt(S), xp.mean(S), xp.asarray(F), y[S > 0.5]
"""


@pytest.mark.parametrize("line", lines(PANDAS))
def test_pandas(line):
    pd = pytest.importorskip("pandas")
    alike(line, pd=pd, S=pd.Series(OPERANDS["y"]), F=pd.DataFrame(OPERANDS["m"]))


def test_a_series_does_not_follow_the_array_that_it_was_made_from():
    a = nm.zeros(2)
    series = pytest.importorskip("pandas").Series(a)
    a += 1
    assert series.tolist() == [0, 0]
