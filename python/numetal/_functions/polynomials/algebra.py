"""The arithmetic of polynomials, on their coefficients. Each loop has a step for each degree."""

from collections.abc import Callable
from typing import Any

from numetal._arrays.array import Array
from numetal._arrays.dtypes import FLOAT16, FLOAT64, INT64, default_float
from numetal._expressions.conversion import has_double
from numetal._functions.creation.arrays import ones, zeros, zeros_like
from numetal._functions.creation.ranges import arange, eye
from numetal._functions.linalg.decompositions import eigvals
from numetal._functions.manipulation.compaction import flatnonzero
from numetal._functions.manipulation.joining import concat
from numetal._functions.manipulation.shapes import atleast_1d
from numetal._functions.ordering.sorting import sort
from numetal._functions.polynomials.operands import promoted, rounded, unrounded
from numetal._functions.signals.convolution import convolve
from numetal._runtime import memory

_NEGLIGIBLE = 1e-8  # NumPy drops the leading terms of a remainder up to this size.


def _vector(p: Array) -> Array:
    if p.ndim > 1:
        raise ValueError(f"a polynomial's coefficients must have one axis, not the shape {p.shape}")
    return atleast_1d(p)


def _vectors(*values: Any) -> list[Array]:
    return [_vector(each) for each in unrounded(*values)]


def _from_first(p: Array, is_kept: Array) -> Array:
    """A view from the first term that is kept, which may be empty. It waits."""
    places = flatnonzero(is_kept)
    return p[int(places[0]) if len(places) else len(p) :]


def trimmed(p: Array) -> Array:
    """Without leading zeros, but with at least one term."""
    p = _vector(p)
    terms = _from_first(p, p)
    return terms if len(terms) else zeros_like(p, shape=1)


def combined(operation: Callable[[Array, Array], Array], first: Any, second: Any) -> Array:
    """The terms of each power, added or subtracted."""
    pair = promoted([atleast_1d(each) for each in unrounded(first, second)])
    length = max(map(len, pair))
    left, right = (
        p if len(p) == length else concat([zeros_like(p, shape=length - len(p)), p]) for p in pair
    )
    return rounded(operation(left, right), first, second)


def product(first: Any, second: Any) -> Array:
    left, right = promoted([trimmed(p) for p in unrounded(first, second)])
    return rounded(convolve(left, right), first, second)


def quotient_and_remainder(dividend: Any, divisor: Any) -> tuple[Array, Array]:
    u, v = promoted([promoted([p], 0.0)[0] for p in _vectors(dividend, divisor)])
    if len(u) == 0 or len(v) == 0:
        raise IndexError("a polynomial in a division needs at least one coefficient")
    steps, rest, scale = len(u) - len(v) + 1, u.copy(), 1 / v[:1]
    quotient = zeros_like(u, shape=max(steps, 1))
    for step in range(steps):
        quotient[step : step + 1] = term = rest[step : step + 1] * scale
        rest[step : step + len(v)] -= term * v
    kept = _from_first(rest, ~(abs(rest) <= _NEGLIGIBLE))
    remainder = kept if len(kept) else rest[-1:]
    return rounded(quotient, dividend, divisor), rounded(remainder, dividend, divisor)


def _powers(p: Array) -> Array:
    """From the number of its terms down to 1."""
    return arange(len(p), 0, -1, dtype=p.dtype, device=p.device)


def _times(m: Any, opposite: str) -> int:
    if (times := int(m)) < 0:
        raise ValueError(f"m must not be negative, but is {m}; use {opposite} to go the other way")
    return times


def derivative(p: Any, m: Any) -> Array:
    times, (terms,) = _times(m, "polyint"), _vectors(p)
    for _ in range(min(times, len(terms) + 1)):
        (terms,) = promoted([terms[:-1]], INT64)
        terms = terms * _powers(terms)
    return rounded(terms, p)


def integral(p: Any, m: Any, k: Any) -> Array:
    times, (terms, constants) = _times(m, "polyder"), _vectors(p, 0 if k is None else k)
    if len(constants) != 1 and len(constants) < times:
        raise ValueError(f"k must hold one constant, or one for each of the {times} integrations")
    for step in range(times):
        terms, constant = promoted([terms, constants[step % len(constants), None]], FLOAT64)
        terms = concat([terms / _powers(terms), constant])
    return rounded(terms, p, k)


def values_at(p: Any, x: Any) -> Array:
    """By Horner's rule, whose steps deferred evaluation joins into one kernel."""
    terms, points = unrounded(p, x)
    if len(terms) == 0:
        return rounded(zeros_like(points), p, x)
    terms, points = promoted([terms, points])
    total = zeros_like(points)
    for place in range(len(terms)):
        total = total * points + terms[place, ...]
    return rounded(total, p, x)


def from_roots(given: Any) -> Array:
    """Real if the roots come in conjugate pairs. A matrix stands for its eigenvalues."""
    roots = atleast_1d(unrounded(given)[0])
    if roots.ndim == 2 and roots.shape[0] == roots.shape[1] != 0:
        roots = eigvals(*promoted([roots], 0.0))
    elif roots.ndim != 1:
        raise ValueError(f"poly takes a vector or a square matrix, not the shape {roots.shape}")
    if len(roots) == 0:
        return memory.as_scalar_if_0d(ones((), device=roots.device))
    if roots.dtype.kind not in "fc" or roots.dtype == FLOAT16:
        (roots,) = promoted([roots], FLOAT64)
    terms = zeros_like(roots, shape=len(roots) + 1)
    terms[0] = 1
    for degree in range(len(roots)):
        terms[1 : degree + 2] -= terms[: degree + 1] * roots[degree, ...]
    if roots.dtype.kind == "c" and (sort(roots) == sort(roots.conj())).all():
        terms = terms.real.copy()
    return rounded(terms, given)


def roots_of(p: Any) -> Array:
    """The eigenvalues of the companion matrix, and a zero for each trailing zero of `p`."""
    (terms,) = _vectors(p)
    places = memory.download(flatnonzero(terms)).tolist()
    at_zero = len(terms) - 1 - places[-1] if places else 0
    if len(places) < 2:
        return zeros(at_zero, FLOAT64 if has_double(p) else default_float(), device=terms.device)
    (terms,) = promoted([terms[places[0] : places[-1] + 1]], 0.0)
    companion = eye(len(terms) - 1, k=-1, dtype=terms.dtype, device=terms.device)
    companion[0] = -terms[1:] / terms[0]
    others = eigvals(companion)
    if terms.dtype.kind == "f" and not others.imag.any():
        others = others.real  # From NumPy 2.5, eigenvalues are always complex, but roots are not.
    return rounded(concat([others, zeros_like(others, shape=at_zero)]), p)
