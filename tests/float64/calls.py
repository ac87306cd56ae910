"""A call of nearly every function that takes floats, written once for NumPy and for numetal.

In each, `x` and `y` are vectors of one dtype and of 12 elements, and `m` is a 3 by 4 matrix.
"""

import numpy as np

# Their results follow from their operands' shapes.
SHAPED = """
xp.sum(m, axis=0)
xp.prod(x)
xp.mean(m, axis=1)
xp.var(x, ddof=1)
xp.std(m, axis=0)
xp.max(x)
xp.argmin(m, axis=1)
xp.any(x)
xp.count_nonzero(m, axis=0)
xp.nansum(x)
xp.nanmean(x)
xp.nanstd(m, axis=1)
xp.nanmedian(m, axis=0)
xp.var(x, where=y > 0)
xp.cov(m)
xp.gradient(x)
xp.trapezoid(x)
xp.nanmin(x)
xp.ptp(x)
xp.trace(m)
xp.cumsum(x)
xp.cumprod(m, axis=0)
xp.diff(x, prepend=0.1)
xp.diff(x, append=1)
xp.sort(m, axis=0)
xp.argsort(x, stable=True)
xp.searchsorted(xp.sort(x), y)
xp.median(x)
xp.quantile(x, 0.3)
xp.percentile(m, [10, 55.5], axis=1)
xp.percentile(x, np.float32([25]))
xp.quantile(x, np.float64(0.3), method="midpoint")
xp.quantile(x, 0.3, method="lower")
m @ m.T
x @ y
xp.dot(x, 0.1)
xp.dot(m, [0.1, 0.2, 0.3, 0.4])
xp.outer(x, y)
xp.vecdot(m, m)
xp.tensordot(m, m)
xp.linalg.norm(x)
xp.linalg.norm(m, 3, axis=1)
xp.linalg.norm(m, np.inf)
x * 0.1
x + 1j
x - np.float64(0.1)
x + np.array(0.1)
x / y
x + [0.1] * 12
x ** 2
x ** 0.5
xp.where(x == y, x, 0.1)
xp.where(x == y, x, [0.1])
xp.clip(x, 0.1, 2.7)
xp.round(x, 2)
xp.angle(x)
xp.real(x)
xp.imag(x)
xp.isclose(x, y)
xp.nan_to_num(x)
xp.concatenate([x, [0.1]])
xp.stack([x, y], axis=1)
xp.pad(x, 1, constant_values=0.1)
xp.tril(m)
xp.roll(x, 5)
xp.full_like(x, 0.1)
xp.array([x[0], 0.1])
xp.hypot.reduce(x)
xp.subtract.accumulate(x)
xp.divide.reduce(m)
xp.multiply.outer(x, [0.1])
xp.linspace(x[0], x[1], 5)
""".strip().splitlines()

# Their results, or the way to them, depend on the values.
DATA_DEPENDENT = """
xp.average(x, weights=y)
xp.average(m, axis=0, weights=[0.1, 0.2, 0.7])
xp.average(x, weights=y.real.astype(xp.float16))
xp.unique(xp.concatenate([x, x[:3]]), return_inverse=True, return_counts=True)
xp.isin(x, y)
xp.nonzero(m)
x[x != x[0]]
x[[3, 3, 0]]
xp.add.reduceat(x, [0, 5])
xp.histogram(x, 3)
xp.histogram(x, [0, 1.1, 3], weights=y)
xp.histogram(x, 3, density=True)
xp.bincount(xp.arange(12) // 5, x)
""".strip().splitlines()

WITHOUT_ARRAYS = """
xp.asarray([0.1, 2])
xp.asarray(0.1j)
xp.asarray(np.float64(0.1))
xp.zeros(2)
xp.ones(2, complex)
xp.full(2, 0.1)
xp.eye(2)
xp.tri(2)
xp.arange(0.1, 1, 0.07)
xp.arange(np.float32(3))
xp.arange(np.uint64(3))
xp.arange(3, dtype=float)
xp.linspace(-1, 0.1, 7)
xp.linspace(0, 0.1j, 3, endpoint=False)
xp.linspace(np.float32(0), 1, 3)
xp.linspace(0, 5e-324, 3)
xp.logspace(-1, 2.5, 4)
xp.sqrt(2)
xp.where([True, False], 0.1, 1)
xp.sum([0.1, 0.2])
""".strip().splitlines()


def operands(dtype):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    values = rng.uniform(1, 4, (3, 12)) + (
        rng.normal(size=(3, 12)) * 1j if dtype.kind == "c" else 0
    )
    x, y, m = values.astype(dtype)
    y[::4] = x[::4]
    return {"x": x, "y": y, "m": m.reshape(3, 4)}


def results(xp, call, hosts):
    """A tuple of what the call returns."""
    names = {name: xp.asarray(host) for name, host in hosts.items()}
    answer = eval(call, {"xp": xp, "np": np, **names})
    return answer if isinstance(answer, tuple) else (answer,)


def numpys(call, hosts):
    """None if NumPy refuses the call, or if the manual says that numetal differs."""
    kinds = {host.dtype.kind for host in hosts.values()}
    if kinds == {"c"} and any(
        name in call for name in ("histogram", "quantile", "constant_values")
    ):
        return None
    if kinds == {"b"} and ("quantile" in call or call == "x ** 2"):
        return None
    try:
        return results(np, call, hosts)
    except (TypeError, ValueError):
        return None
