"""Splits a length into those of passes, and those into radices."""

import functools
import math

Factors = tuple[int, ...]


def prime_factors(n: int, largest: int) -> Factors | None:
    """In rising order, or None if one is over `largest`."""
    found = []
    for prime in range(2, largest + 1):
        while n % prime == 0:
            found.append(prime)
            n //= prime
    return tuple(found) if n == 1 else None


def fours_and_primes(primes: Factors) -> Factors:
    """The same product, with its twos in pairs. The roots of order 4 multiply exactly."""
    fours, twos = divmod(primes.count(2), 2)
    return (*[4] * fours, *[2] * twos, *[prime for prime in primes if prime > 2]) or (1,)


@functools.lru_cache(maxsize=4096)
def balanced(n: int, limit: int) -> Factors:
    """The fewest factors of at most `limit`, as alike as can be, in falling order. A prime over
    the limit is a factor too."""
    if n <= limit:
        return (n,)
    divisors = [d for d in range(2, limit + 1) if n % d == 0]
    if not divisors:
        prime = next((d for d in range(limit, math.isqrt(n) + 1) if n % d == 0), n)
        return (n,) if prime == n else (*balanced(n // prime, limit), prime)
    choices = (tuple(sorted((d, *balanced(n // d, limit)), reverse=True)) for d in divisors)
    return min(choices, key=lambda factors: (len(factors), factors))


def padded_length(n: int) -> int:
    """A length for Bluestein's convolution of `n` points. It has one of three odd parts, so that
    many lengths share kernels, and it is at most a third more than is needed."""
    least = 2 * n - 1
    return min(odd << ((least - 1) // odd).bit_length() for odd in (1, 3, 5))
