"""NumPy's functions of polynomials. Each takes coefficients, or a poly1d and then gives one."""

import operator
from typing import Any, overload

from numetal._arrays.array import Array
from numetal._functions.polynomials import algebra
from numetal._functions.polynomials.poly1d import composed, is_polynomial, poly1d, terms_of
from numetal._registry import public


def _like(terms: Array, *operands: Any) -> Array | poly1d:
    return poly1d(terms) if any(map(is_polynomial, operands)) else terms


@public(host="A matrix's eigenvalues, in LAPACK")
def poly(seq_of_zeros: Any) -> Array:
    """The coefficients of the polynomial that has these roots, with a leading 1.

    A square matrix gives its characteristic polynomial. The result is real if complex roots come in
    conjugate pairs, and looking for those waits for the device.
    """
    return algebra.from_roots(terms_of(seq_of_zeros))


@public(host="A matrix's eigenvalues, in LAPACK")
def roots(p: Any) -> Array:
    """The roots of the polynomial with the coefficients `p`, highest power first, in no set order.

    They are the eigenvalues of its companion matrix, which are found on the host. The result is
    real if `p` is and every root is.
    """
    return algebra.roots_of(terms_of(p))


@public
def polyadd(a1: Any, a2: Any) -> Array | poly1d:
    """The sum of two polynomials. It is a poly1d if either is, and otherwise coefficients."""
    return _like(algebra.combined(operator.add, terms_of(a1), terms_of(a2)), a1, a2)


@public
def polysub(a1: Any, a2: Any) -> Array | poly1d:
    """The first polynomial less the second, as a poly1d if either is one."""
    return _like(algebra.combined(operator.sub, terms_of(a1), terms_of(a2)), a1, a2)


@public
def polymul(a1: Any, a2: Any) -> Array | poly1d:
    """The product of two polynomials, as a poly1d if either is one.

    Their leading zeros are dropped, which waits for the device. `convolve` keeps them.
    """
    return _like(algebra.product(terms_of(a1), terms_of(a2)), a1, a2)


@public
def polydiv(u: Any, v: Any) -> tuple[Array | poly1d, Array | poly1d]:
    """The quotient and the remainder of the polynomial `u` by `v`, as poly1ds if either is one.

    The remainder's leading terms are dropped if they are under 1e-8, which waits for the device.
    """
    quotient, remainder = algebra.quotient_and_remainder(terms_of(u), terms_of(v))
    return _like(quotient, u, v), _like(remainder, u, v)


@public
def polyder(p: Any, m: int = 1) -> Array | poly1d:
    """The derivative of a polynomial, taken `m` times, as a poly1d if `p` is one."""
    return _like(algebra.derivative(terms_of(p), m), p)


@public
def polyint(p: Any, m: int = 1, k: Any = None) -> Array | poly1d:
    """The antiderivative of a polynomial, taken `m` times, as a poly1d if `p` is one.

    `k` holds the constant that each integration adds, or one for them all. By default it is 0.
    """
    return _like(algebra.integral(terms_of(p), m, k), p)


@overload
def polyval(p: Any, x: poly1d) -> poly1d: ...  # type: ignore[overload-overlap]
@overload
def polyval(p: Any, x: Any) -> Array: ...
@public
def polyval(p: Any, x: Any) -> Any:
    """The values at `x` of the polynomial with the coefficients `p`, highest power first.

    It computes in float64 wherever NumPy does, as with a list for `p`. So for speed on a GPU, give
    both as float32 arrays. If `x` is a poly1d, so is the result: their composition.
    """
    return composed(terms_of(p), x) if is_polynomial(x) else algebra.values_at(terms_of(p), x)
