"""Writes the constants of the software float64: python cmake/write_coefficients.py

Each polynomial interpolates its function at Chebyshev's nodes, which comes within a bit or two of
the best fit. It has the fewest terms that keep it within `_TOLERANCE`.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from mpmath import mp, mpf

HEADER = Path(__file__).parents[1] / "metal/include/numetal/float64/coefficients.h"
_TOLERANCE = 2.0**-60  # Under a hundredth of a unit in a float64's last place.
_WORDS_OF_TWO_OVER_PI = 20  # angle_of reads up to the last, for the largest float64.

Function = Callable[[mpf], mpf]


def _fit(function: Function, end: mpf, terms: int) -> tuple[list[int], mpf]:
    """The coefficients' sizes in units of 2^-63, from the highest power's down, and the error."""
    coefficients, error = mp.chebyfit(function, [mpf(2) ** -200, end], terms, error=True, asc=True)
    return [int(mp.nint(abs(each) * 2**63)) for each in reversed(coefficients)], error


def _polynomials(end: mpf, *functions: Function) -> list[list[int]]:
    """One for each function from 0 to `end`, all of one length."""
    for terms in range(4, 20):
        fits = [_fit(function, end, terms) for function in functions]
        if all(error < _TOLERANCE for _, error in fits):
            return [coefficients for coefficients, _ in fits]
    raise ArithmeticError("no polynomial is close enough; reduce the argument further")


def _of_root(function: Function) -> Function:
    return lambda square: function(mp.sqrt(square))


def _words(number: mpf, count: int) -> list[int]:
    whole = int(mp.nint(number))
    return [(whole >> 64 * place) % 2**64 for place in reversed(range(count))]


def _significand(number: mpf, count: int) -> list[int]:
    return _words(mp.frexp(number)[0] * 2 ** (64 * count), count)


def _braced(words: Iterable[int]) -> str:
    return "{\n" + "".join(f"    0x{word:016x}ul,\n" for word in words) + "}"


def _table(comment: str, name: str, rows: list[list[int]]) -> str:
    if len(rows) == 1:
        return f"// {comment}\nconstant ulong {name}[{len(rows[0])}] = {_braced(rows[0])};\n"
    values = ", ".join(map(_braced, rows))
    return f"// {comment}\nconstant ulong {name}[{len(rows)}][{len(rows[0])}] = {{{values}}};\n"


@mp.workprec(1500)
def text() -> str:
    scalars = {
        ("kHalfPi",): mp.pi,
        ("kLogOfTwo",): mp.ln2,
        ("kLog10OfE",): 1 / mp.ln10,
        ("kLog2OfE", "kLog2OfETail"): 1 / mp.ln2,
        ("kLog2OfTen", "kLog2OfTenTail"): mp.ln10 / mp.ln2,
    }
    members = "".join(
        f"  {name} = 0x{word:016x}ul,\n"
        for names, number in scalars.items()
        for name, word in zip(names, _significand(number, len(names)), strict=True)
    )
    two_over_pi = 2 / mp.pi * 2 ** (64 * (_WORDS_OF_TWO_OVER_PI - 2))
    tables = [
        _table(
            "(2^x - 1) / x, from 0 to 1.",
            "kExp2Slope",
            _polynomials(mpf(1), lambda x: (2**x - 1) / x),
        ),
        _table(
            "(atanh(x) - x) / x^3, in x^2, for x up to 0.172.",
            "kAtanhTail",
            _polynomials(mpf("0.172") ** 2, _of_root(lambda x: (mp.atanh(x) - x) / x**3)),
        ),
        _table(
            "sin(x pi / 2) / x and cos(x pi / 2), in x^2, for x up to 0.5. The signs alternate.",
            "kSineAndCosine",
            _polynomials(
                mpf("0.25"),
                _of_root(lambda x: mp.sinpi(x / 2) / x),
                _of_root(lambda x: mp.cospi(x / 2)),
            ),
        ),
        _table(
            "atan(x) / x, in x^2, for x up to 0.4143. The signs alternate.",
            "kAtanOverSlope",
            _polynomials(mpf("0.4143") ** 2, _of_root(lambda x: mp.atan(x) / x)),
        ),
        _table(
            "The bits of 2 / pi, after 128 zeros.",
            "kTwoOverPi",
            [_words(two_over_pi, _WORDS_OF_TWO_OVER_PI)],
        ),
    ]
    return f"""// Written by cmake/write_coefficients.py. extended.h says how they are read.
#ifndef NUMETAL_FLOAT64_COEFFICIENTS_H
#define NUMETAL_FLOAT64_COEFFICIENTS_H

#include <metal_stdlib>

namespace nm {{
namespace ieee {{

// clang-format off
// Significands. A tail has the next 64 bits.
enum : ulong {{
{members}}};

{chr(10).join(tables)}// clang-format on

}}  // namespace ieee
}}  // namespace nm

#endif
"""


if __name__ == "__main__":
    HEADER.write_text(text(), encoding="utf-8")
