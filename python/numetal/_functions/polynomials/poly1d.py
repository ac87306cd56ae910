"""A polynomial as an object, with operators."""

import functools
import operator
from collections.abc import Iterator
from typing import Any, overload

import numpy as np

from numetal._arrays.array import Array
from numetal._expressions.operands import as_array, as_arrays
from numetal._functions.creation.arrays import ones_like, zeros_like
from numetal._functions.manipulation.joining import concat
from numetal._functions.polynomials import algebra
from numetal._registry import public
from numetal._runtime import memory


def is_polynomial(value: Any) -> bool:
    """Whether it is a poly1d, of ours or of NumPy's."""
    return isinstance(value, poly1d | np.poly1d)


def terms_of(value: Any) -> Any:
    """A poly1d's coefficients, or any other value itself."""
    return value.coeffs if is_polynomial(value) else value


def _is_number(value: Any) -> bool:
    return np.isscalar(value) or (isinstance(value, Array) and value.ndim == 0)


@public
class poly1d:
    """A polynomial in one variable, which can be called, combined with operators, and printed.

    It is made of its coefficients, with the highest power first, or with `r=True` of its roots.
    `variable` is the letter that `str` shows. `p[k]` is the coefficient of the power k, and `p / q`
    gives a quotient and a remainder. Leading zeros are dropped, so making one waits for the device.

    Python's floats are stored in the default float. Where the terms cancel, as they do far from
    x = 0, float32 has too few digits, so give the coefficients as a float64 array.

    >>> p = nm.poly1d(nm.asarray([2.0, 0.0, -8.0]))
    >>> float(p(3.0)), p.order
    (10.0, 2)
    """

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        if is_polynomial(c_or_r):
            variable, r = c_or_r.variable if variable is None else variable, False
        given = algebra.from_roots(c_or_r) if r else as_array(terms_of(c_or_r))
        self._terms = algebra.trimmed(given)
        self._variable: str = "x" if variable is None else variable

    @property
    def coeffs(self) -> Array:
        """The coefficients, with the highest power first. They can be changed, but not replaced."""
        return self._terms

    @coeffs.setter
    def coeffs(self, value: Array) -> None:
        if value is not self._terms:  # As it is after `p.coeffs *= 2`.
            raise AttributeError("a poly1d's coefficients cannot be replaced; make a new poly1d")

    @property
    def order(self) -> int:
        """The highest power."""
        return len(self._terms) - 1

    @property
    def roots(self) -> Array:
        """Where it is zero, as from `numetal.roots`."""
        return algebra.roots_of(self._terms)

    @property
    def variable(self) -> str:
        """The letter that `str` shows."""
        return self._variable

    c = coef = coefficients = coeffs
    o, r = order, roots

    def deriv(self, m: int = 1) -> "poly1d":
        """The derivative, taken `m` times."""
        return poly1d(algebra.derivative(self._terms, m))

    def integ(self, m: int = 1, k: Any = 0) -> "poly1d":
        """The antiderivative, taken `m` times, with the constants `k` of `numetal.polyint`."""
        return poly1d(algebra.integral(self._terms, m, k))

    @overload
    def __call__(self, val: "poly1d") -> "poly1d": ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, val: Any) -> Array: ...
    def __call__(self, val: Any) -> Any:
        """Its values at `val`, or its composition with another poly1d."""
        if is_polynomial(val):
            return composed(self._terms, val)
        return algebra.values_at(self._terms, val)

    def __neg__(self) -> "poly1d":
        return poly1d(-self._terms)

    def __pos__(self) -> "poly1d":
        return self

    def __add__(self, other: Any) -> "poly1d":
        return poly1d(algebra.combined(operator.add, self._terms, terms_of(other)))

    def __sub__(self, other: Any) -> "poly1d":
        return poly1d(algebra.combined(operator.sub, self._terms, terms_of(other)))

    def __mul__(self, other: Any) -> "poly1d":
        if _is_number(other):
            return poly1d(self._terms * other)
        return poly1d(algebra.product(self._terms, terms_of(other)))

    def __truediv__(self, other: Any) -> "poly1d | tuple[poly1d, ...]":
        return poly1d(self._terms / other) if _is_number(other) else _divided(self, other)

    # As in NumPy, an array on the left meets the coefficients element by element.
    def __radd__(self, other: Any) -> "poly1d | Array":
        return other + self._terms if isinstance(other, Array) else self + other

    def __rsub__(self, other: Any) -> "poly1d | Array":
        if isinstance(other, Array):
            return other - self._terms
        return poly1d(algebra.combined(operator.sub, terms_of(other), self._terms))

    def __rmul__(self, other: Any) -> "poly1d | Array":
        return other * self._terms if isinstance(other, Array) else self * other

    def __rtruediv__(self, other: Any) -> "poly1d | Array | tuple[poly1d, ...]":
        if isinstance(other, Array):
            return other / self._terms
        return poly1d(other / self._terms) if _is_number(other) else _divided(other, self)

    def __pow__(self, val: Any) -> "poly1d":
        if not _is_number(val) or int(val) != val or val < 0:
            raise ValueError(f"a poly1d's power must be a whole number from 0, not {val!r}")
        one = ones_like(self._terms, np.int64, shape=1)
        return poly1d(functools.reduce(algebra.product, [self._terms] * int(val), one))

    def __eq__(self, other: Any) -> bool:
        if not is_polynomial(other):
            return NotImplemented
        return self.order == other.order and bool((self._terms == other.coeffs).all())

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[Array]:
        return iter(self._terms)

    def __getitem__(self, val: int) -> Array:
        """The coefficient of the power `val`, which is 0 if there is no such term."""
        if 0 <= val <= self.order:
            return self._terms[self.order - val]
        return memory.as_scalar_if_0d(zeros_like(self._terms, shape=()))

    def __setitem__(self, key: int, val: Any) -> None:
        """Set the coefficient of the power `key`, adding terms if that is above the order."""
        if key < 0:
            raise ValueError(f"a poly1d has no negative powers, such as {key}")
        if key > self.order:
            self._terms = concat([zeros_like(self._terms, shape=key - self.order), self._terms])
        self._terms[self.order - key] = val

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self._terms, dtype, copy=copy)

    def __repr__(self) -> str:
        return "poly1d" + repr(memory.snapshot(self._terms)).removeprefix("array")

    def __str__(self) -> str:
        return str(np.poly1d(memory.snapshot(self._terms), variable=self._variable))


def _divided(dividend: Any, divisor: Any) -> tuple[poly1d, ...]:
    u, v = (algebra.trimmed(p) for p in as_arrays(terms_of(dividend), terms_of(divisor)))
    return tuple(map(poly1d, algebra.quotient_and_remainder(u, v)))


def composed(outer: Any, inner: Any) -> poly1d:
    """The polynomial `outer(inner(x))`, of coefficients and a poly1d."""
    terms, inner = as_arrays(outer, terms_of(inner))
    total = poly1d(zeros_like(terms, shape=1))
    for term in terms:
        total = total * inner + term
    return total
