// IEEE 754's arithmetic and comparisons in integers: correctly rounded to nearest, subnormal
// numbers included. There are no flags or other rounding modes, and one NaN stands for all.
#ifndef NUMETAL_FLOAT64_ARITHMETIC_H
#define NUMETAL_FLOAT64_ARITHMETIC_H

#include "format.h"

namespace nm {
namespace ieee {

// Numbers in order, with the two zeros equal.
inline long ordinal(ulong x) { return is_negative(x) ? -long(size_of(x)) : long(x); }
inline bool are_ordered(ulong a, ulong b) { return !is_nan(a) && !is_nan(b); }

inline bool equal(ulong a, ulong b) { return a == b ? !is_nan(a) : size_of(a | b) == 0ul; }
inline bool less(ulong a, ulong b) { return are_ordered(a, b) && ordinal(a) < ordinal(b); }
inline bool less_equal(ulong a, ulong b) { return are_ordered(a, b) && ordinal(a) <= ordinal(b); }

inline ulong add(ulong a, ulong b) {
  const bool swaps = size_of(a) < size_of(b), subtracts = is_negative(a ^ b);
  const ulong larger = swaps ? b : a, smaller = swaps ? a : b;
  if (!is_finite(larger)) return subtracts && !is_finite(smaller) ? ulong(kNan) : larger;

  // A subnormal number has the least normal one's exponent, and no hidden bit. Nine bits are spare.
  const int high = metal::max(exponent_field(larger), 1);
  const int low = metal::max(exponent_field(smaller), 1);
  const ulong first = (size_of(larger) - (ulong(high - 1) << 52)) << 9;
  const ulong second = shifted_sticky((size_of(smaller) - (ulong(low - 1) << 52)) << 9, high - low);
  const ulong total = subtracts ? first - second : first + second;
  if (total == 0ul) return sign_of(a & b);
  const int shift = leading_zeros(total) - 1;
  return rounded(sign_of(larger), total << shift, high - 1022 - shift);
}

inline ulong subtract(ulong a, ulong b) { return add(a, b ^ kSignBit); }

inline bool is_product_nan(ulong a, ulong b) {
  if (is_finite(a) && is_finite(b)) return false;
  return !are_ordered(a, b) || size_of(a) == 0ul || size_of(b) == 0ul;
}

inline ulong multiply(ulong a, ulong b) {
  if (is_product_nan(a, b)) return kNan;
  const Extended x = extended(a), y = extended(b);
  const Uint128 whole = full_product(x.significand, y.significand >> 1);
  const bool carried = (whole.high >> 62) != 0ul;
  const ulong significand = (carried ? whole.high : whole.high << 1) | ulong(whole.low != 0ul);
  return rounded(sign_of(a ^ b), significand, x.exponent + y.exponent + int(carried));
}

// A step of long division by a 53-bit divisor, which takes up to 27 bits. `inverse` is the
// reciprocal of the divisor's top word. The digit may be short by one, so the remainder, before and
// after, is only below twice the divisor.
inline uint next_digit(thread ulong& remainder, ulong divisor, uint inverse, int bits) {
  const uint digit = metal::mulhi(uint(remainder >> 22), inverse) >> (30 - bits);
  remainder = (remainder << bits) - divisor * digit;
  return digit;
}

inline ulong divide(ulong a, ulong b) {
  if (!is_finite(a) || size_of(b) - 1ul >= kInfinity) {
    const bool is_undefined = !are_ordered(a, b) || size_of(a) == size_of(b);
    return is_undefined ? ulong(kNan) : sign_of(a ^ b) | kInfinity;
  }
  const Extended x = extended(a), y = extended(b);
  const bool borrows = x.significand < y.significand;
  const ulong divisor = y.significand >> 11;
  const uint inverse = reciprocal(upper(y.significand));
  ulong remainder = borrows ? x.significand >> 10 : x.significand >> 11;
  ulong quotient = ulong(next_digit(remainder, divisor, inverse, 27)) << 27;
  quotient += next_digit(remainder, divisor, inverse, 27) + uint(remainder >= divisor);
  const bool is_inexact = remainder != 0ul && remainder != divisor;
  return rounded(sign_of(a ^ b), (quotient << 8) | ulong(is_inexact),
                 x.exponent - y.exponent - int(borrows));
}

inline ulong sqrt(ulong a) {
  if (a - 1ul >= kInfinity - 1ul) return size_of(a) == 0ul || a == kInfinity ? a : ulong(kNan);
  const Extended x = extended(a);
  // From 1 to 4, with 52 bits of fraction, so that an even exponent is left.
  const ulong square = (x.exponent & 1) != 0 ? x.significand >> 10 : x.significand >> 11;
  const uint inverse = reciprocal_root(uint(square >> 22));
  // 27 bits of fraction, then 53 by Newton's step. That may be short by one.
  const uint rough = metal::mulhi(uint(square >> 22), inverse) >> 3;
  const uint shortfall = (uint(square) << 2) - rough * rough;
  const ulong root = (ulong(rough) << 26) + (metal::mulhi(shortfall, inverse) >> 2);
  const ulong remainder = (square << 54) - root * root, step = 2ul * root + 1ul;
  const bool is_inexact = remainder != 0ul && remainder != step;
  return rounded(0ul, ((root + ulong(remainder >= step)) << 9) | ulong(is_inexact),
                 x.exponent >> 1);
}

inline Uint128 shifted_sticky(Uint128 x, int count) {
  const int bounded = metal::min(count, 127);
  const Uint128 kept = x >> bounded;
  return Uint128{kept.high, kept.low | ulong(!is_zero((kept << bounded) - x))};
}

inline ulong fma(ulong a, ulong b, ulong c) {
  // Rounding such a product changes nothing.
  if (size_of(a) - 1ul >= kInfinity - 1ul || size_of(b) - 1ul >= kInfinity - 1ul) {
    return add(multiply(a, b), c);
  }
  if (!is_finite(c)) return c;
  const Extended x = extended(a), y = extended(b), z = extended(c);
  // Both terms have 124 bits of fraction, and end in enough zeros to survive a short shift.
  const int exponent = metal::max(x.exponent + y.exponent, z.exponent);
  const Uint128 first = shifted_sticky(full_product(x.significand >> 1, y.significand >> 1),
                                       exponent - x.exponent - y.exponent);
  const Uint128 second = shifted_sticky(Uint128{z.significand >> 3, 0ul}, exponent - z.exponent);
  Uint128 total = is_negative(a ^ b ^ c) ? first - second : first + second;
  if (is_zero(total)) return 0ul;
  const ulong sign = sign_of(a ^ b ^ total.high);
  total = is_negative(total.high) ? -total : total;
  const int shift = leading_zeros(total) - 1;
  total = total << shift;
  return rounded(sign, total.high | ulong(total.low != 0ul), exponent + 2 - shift);
}

// Exact, with the sign of the dividend.
inline ulong fmod(ulong a, ulong b) {
  if (!is_finite(a) || is_nan(b) || size_of(b) == 0ul) return kNan;
  if (size_of(a) < size_of(b)) return a;
  const Extended x = extended(a), y = extended(b);
  const ulong divisor = y.significand >> 11;
  const uint inverse = reciprocal(upper(y.significand));
  ulong remainder = x.significand >> 11;
  for (int bits = x.exponent - y.exponent; bits > 0; bits -= 27) {
    next_digit(remainder, divisor, inverse, metal::min(bits, 27));
  }
  remainder -= remainder >= divisor ? divisor : 0ul;
  return rounded(normalized(remainder, y.exponent + 11, x.negative));
}

}  // namespace ieee
}  // namespace nm

#endif
