// Logarithms, powers and the inverse hyperbolic functions, in integers.
//
// A number is 2^k * m, with m from sqrt(1/2) to sqrt(2). With s = (m - 1) / (m + 1), which is below
// 0.172 in size, log(m) = 2 atanh(s) = 2 (s + s^3 / 3 + ...).
#ifndef NUMETAL_FLOAT64_LOGARITHMIC_H
#define NUMETAL_FLOAT64_LOGARITHMIC_H

#include "exponential.h"

namespace nm {
namespace ieee {

// k, and s as a quotient. Its terms are in units of 2^-62.
struct Reduced {
  int power;
  ulong gap, total;
  bool is_below_one;
};

inline Reduced reduced(Extended x) {
  const bool halves = upper(x.significand) > 0xb504f333u;  // sqrt(2), in units of 2^-31.
  const ulong unit = 1ul << 62, middle = halves ? x.significand >> 2 : x.significand >> 1;
  return Reduced{x.exponent + int(halves), halves ? unit - middle : middle - unit, middle + unit,
                 halves};
}

inline Extended ratio_of(Reduced x) {
  return normalized(x.gap, 0, x.is_below_one) / normalized(x.total, 0);
}

inline Extended twice_atanh(Extended ratio) {
  const ulong square = fraction_of(ratio * ratio);
  const ulong series = kSignBit + high_product(square, polynomial(kAtanhTail, square));
  return ratio * Extended{series, 1, false};
}

inline Extended whole(int x) { return normalized(ulong(x < 0 ? -x : x), 63, x < 0); }

inline Extended log(Extended x) {
  const Reduced parts = reduced(x);
  return whole(parts.power) * Extended{kLogOfTwo, -1, false} + twice_atanh(ratio_of(parts));
}

inline Extended log1p(Extended x) {
  return x.exponent < -2 ? twice_atanh(x / (x + power_of_two(1))) : log(x + one());
}

inline bool is_positive_and_finite(ulong x) { return x - 1ul < kInfinity - 1ul; }

// The logarithm of any other number.
inline ulong special_log(ulong x) {
  return size_of(x) == 0ul ? kSignBit | kInfinity : (x == kInfinity ? x : ulong(kNan));
}

inline ulong log(ulong x) {
  return is_positive_and_finite(x) ? rounded(log(extended(x))) : special_log(x);
}

inline ulong log2(ulong x) {
  if (!is_positive_and_finite(x)) return special_log(x);
  return rounded(log(extended(x)) * shortened(log2_of_e()));
}

inline ulong log10(ulong x) {
  if (!is_positive_and_finite(x)) return special_log(x);
  return rounded(log(extended(x)) * Extended{kLog10OfE, -2, false});
}

inline ulong log1p(ulong x) {
  if (x == (kSignBit | kOne)) return special_log(0ul);
  if (x > (kSignBit | kOne) || !is_finite(x)) return special_log(x);
  return rounded(log1p(extended(x)));
}

inline ulong asinh(ulong x) {
  if (!is_finite(x)) return x;
  const Extended size = extended(size_of(x)), square = size * size;
  return sign_of(x) | rounded(log1p(size + square / (one() + square_root(one() + square))));
}

inline ulong acosh(ulong x) {
  if (x < kOne || x >= kInfinity) return x == kInfinity ? x : ulong(kNan);
  const Extended excess = extended(x) - one();
  return rounded(log1p(excess + square_root(excess * (excess + power_of_two(1)))));
}

inline ulong atanh(ulong x) {
  if (size_of(x) >= kOne) return size_of(x) == kOne ? x | kInfinity : ulong(kNan);
  const Extended size = extended(size_of(x));
  return sign_of(x) | rounded(scaled(log1p(scaled(size, 1) / (one() - size)), -1));
}

// A size below 1, in units of 2^-128.
inline Uint128 long_fraction_of(Extended x) {
  return Uint128{x.significand, 0ul} >> (-1 - x.exponent);
}

// log2 of a float64's size, to about 2^-65 of itself. A power magnifies that error up to 745 times.
inline Precise precise_log2(ulong x) {
  const Reduced parts = reduced(extended(x));
  // The ratio in two digits. The terms end in nine zeros; without them, the remainder fits a word.
  const ulong total = parts.total >> 9, first = fraction_of(ratio_of(parts));
  const Extended second = normalized(0ul - first * total, -1) / normalized(total, 63);
  const Uint128 ratio = Uint128{first, 0ul} + long_fraction_of(second);

  const Extended rough = shortened(normalized(ratio, -1)), square = rough * rough;
  const Extended tail = rough * square * normalized(polynomial(kAtanhTail, fraction_of(square)), 0);
  const Uint128 series = ratio + long_fraction_of(tail);
  // |log2(m)|, in units of 2^-126.
  const Uint128 fraction =
      high_product(series, kLog2OfE) + Uint128{0ul, high_product(series.high, kLog2OfETail)};
  if (parts.power == 0) return normalized(fraction, 1, parts.is_below_one);

  const bool negative = parts.power < 0;
  const Uint128 power = {ulong(negative ? -parts.power : parts.power) << 53, 0ul};
  const Uint128 size =
      negative == parts.is_below_one ? power + (fraction >> 9) : power - (fraction >> 9);
  return normalized(size, 10, negative);
}

inline ulong pow(ulong x, ulong y) {
  if (size_of(y) == 0ul || x == kOne) return kOne;
  if (is_nan(x) || is_nan(y)) return kNan;
  const Extended exponent = extended(y);
  // The bit of y's units, and those after it.
  const ulong units = exponent.exponent < 64 ? exponent.significand << (exponent.exponent & 63) : 0;
  const bool is_whole = exponent.exponent >= 0 && size_of(units) == 0ul;
  const ulong sign = is_whole ? sign_of(x & units) : 0ul;
  if (!is_positive_and_finite(size_of(x))) {
    return sign | ((size_of(x) == 0ul) == is_negative(y) ? ulong(kInfinity) : 0ul);
  }
  if (is_negative(x) && !is_whole) return kNan;
  return sign | rounded(exp2_of_product(exponent, precise_log2(x)));
}

inline ulong cbrt(ulong x) {
  if (!is_positive_and_finite(size_of(x))) return x;
  const Extended third = {0xaaaaaaaaaaaaaaabul, -2, false};
  return sign_of(x) | rounded(exp2_of_product(third, precise_log2(x)));
}

}  // namespace ieee
}  // namespace nm

#endif
