// The arithmetic inside the maths functions. An Extended has eleven bits more than a float64, and
// an exponent that cannot overflow. So its operations only truncate, to within 2^-59, and have no
// special cases. That makes them cheaper than IEEE's, and a function rounds just once, at its end.
#ifndef NUMETAL_FLOAT64_EXTENDED_H
#define NUMETAL_FLOAT64_EXTENDED_H

#include "coefficients.h"
#include "format.h"

namespace nm {
namespace ieee {

inline Extended power_of_two(int exponent) { return Extended{kSignBit, exponent, false}; }
inline Extended one() { return power_of_two(0); }

inline Extended scaled(Extended x, int power) {
  return Extended{x.significand, x.exponent + power, x.negative};
}

inline Extended with_sign(Extended x, bool negative) {
  return Extended{x.significand, x.exponent, negative};
}

inline Extended operator-(Extended x) { return with_sign(x, !x.negative); }

// Compares sizes.
inline bool is_smaller(Extended a, Extended b) {
  return a.exponent != b.exponent ? a.exponent < b.exponent : a.significand < b.significand;
}

inline Extended operator+(Extended a, Extended b) {
  const bool swaps = is_smaller(a, b);
  const Extended larger = swaps ? b : a, smaller = swaps ? a : b;
  const ulong first = larger.significand >> 1;
  const ulong second =
      smaller.significand >> 1 >> metal::min(larger.exponent - smaller.exponent, 63);
  const ulong total = a.negative != b.negative ? first - second : first + second;
  return normalized(total, larger.exponent + 1, larger.negative);
}

inline Extended operator-(Extended a, Extended b) { return a + -b; }

inline Extended operator*(Extended a, Extended b) {
  const ulong high = high_product(a.significand, b.significand);
  const bool carried = is_negative(high);
  return Extended{carried ? high : high << 1, a.exponent + b.exponent + int(carried),
                  a.negative != b.negative};
}

// Never too large. The divisor is not zero.
inline Extended operator/(Extended a, Extended b) {
  const uint rough = reciprocal(upper(b.significand));
  const ulong taken =
      product(upper(b.significand), rough) + metal::mulhi(uint(b.significand), rough);
  const ulong inverse =
      (ulong(rough) << 32) + high_product(ulong(rough) << 32, ~(taken << 1) - 1ul);
  return normalized(high_product(a.significand, inverse), a.exponent - b.exponent,
                    a.negative != b.negative);
}

// Of x's size, by one of Heron's steps from 29 bits.
inline Extended square_root(Extended x) {
  if (x.significand == 0ul) return x;
  const uint square = upper(x.significand) >> (~x.exponent & 1);
  const Extended rough =
      normalized(product(square, reciprocal_root(square)), (x.exponent >> 1) + 1);
  return scaled(rough + with_sign(x, false) / rough, -1);
}

// A size below 1, in units of 2^-64.
inline ulong fraction_of(Extended x) {
  return x.exponent < -64 ? 0ul : x.significand >> (-1 - x.exponent);
}

// Horner's rule in fixed point. The variable is in units of 2^-64, and the coefficients and the
// result in units of 2^-63. The coefficients are sizes, from the highest power's down.
template <int kCount>
inline ulong polynomial(constant ulong (&coefficients)[kCount], ulong x, bool alternates = false) {
  ulong total = coefficients[0];
  _Pragma("clang loop unroll(full)") for (int i = 1; i < kCount; ++i) {
    const ulong term = high_product(total, x);
    total = alternates ? coefficients[i] - term : coefficients[i] + term;
  }
  return total;
}

// A number with a 128-bit significand: bits * 2^(exponent - 127).
struct Precise {
  Uint128 bits;
  int exponent;
  bool negative;
};

inline Precise normalized(Uint128 bits, int exponent, bool negative = false) {
  const int shift = leading_zeros(bits) & 127;
  return Precise{bits << shift, is_zero(bits) ? int(kZeroExponent) : exponent - shift, negative};
}

inline Extended shortened(Precise x) { return Extended{x.bits.high, x.exponent, x.negative}; }

inline Precise log2_of_e() { return Precise{Uint128{kLog2OfE, kLog2OfETail}, 0, false}; }
inline Precise log2_of_ten() { return Precise{Uint128{kLog2OfTen, kLog2OfTenTail}, 1, false}; }
inline Extended half_pi() { return Extended{kHalfPi, 0, false}; }

}  // namespace ieee
}  // namespace nm

#endif
