// exp and its kin, the hyperbolic functions and the roots, in integers.
#ifndef NUMETAL_FLOAT64_EXPONENTIAL_H
#define NUMETAL_FLOAT64_EXPONENTIAL_H

#include "extended.h"

namespace nm {
namespace ieee {

// 2^(x * factor). The product is split exactly enough into a whole number and a fraction.
inline Extended exp2_of_product(Extended x, Precise factor) {
  // A shift of 50 leaves a whole part of at least 2^12, which is out of range already.
  const int shift = metal::max(62 - x.exponent - factor.exponent, 50);
  const Uint128 size = high_product(factor.bits, x.significand) >> shift;
  const Uint128 power = x.negative != factor.negative ? -size : size;
  const ulong excess = high_product(power.low, polynomial(kExp2Slope, power.low));
  return Extended{is_negative(excess) ? ~0ul : kSignBit + excess, int(power.high), false};
}

inline Extended exp(Extended x) { return exp2_of_product(x, log2_of_e()); }

// exp(|x|) - 1.
inline Extended growth(Extended x) {
  const Extended size = with_sign(x, false), power = size * shortened(log2_of_e());
  if (power.exponent >= 0) return exp(size) - one();
  return power * normalized(polynomial(kExp2Slope, fraction_of(power)), 0);
}

inline ulong exp(ulong x) { return is_nan(x) ? x : rounded(exp(extended(x))); }

inline ulong exp2(ulong x) {
  const Precise unit = {Uint128{kSignBit, 0ul}, 0, false};
  return is_nan(x) ? x : rounded(exp2_of_product(extended(x), unit));
}

inline ulong exp10(ulong x) {
  return is_nan(x) ? x : rounded(exp2_of_product(extended(x), log2_of_ten()));
}

inline ulong expm1(ulong x) {
  const Extended grown = growth(extended(x));
  return is_nan(x) ? x : rounded(is_negative(x) ? -grown / (grown + one()) : grown);
}

inline ulong sinh(ulong x) {
  const Extended grown = growth(extended(x));
  return is_nan(x) ? x : sign_of(x) | rounded(scaled(grown + grown / (grown + one()), -1));
}

inline ulong cosh(ulong x) {
  const Extended rising = exp(extended(size_of(x)));
  return is_nan(x) ? x : rounded(scaled(rising + one() / rising, -1));
}

inline ulong tanh(ulong x) {
  const Extended grown = growth(scaled(extended(x), 1));
  return is_nan(x) ? x : sign_of(x) | rounded(grown / (grown + power_of_two(1)));
}

inline ulong rsqrt(ulong x) {
  if (size_of(x) == 0ul) return x | kInfinity;
  return x > kInfinity ? ulong(kNan) : rounded(one() / square_root(extended(x)));
}

inline ulong hypot(ulong a, ulong b) {
  if (size_of(a) == kInfinity || size_of(b) == kInfinity) return kInfinity;
  const Extended x = extended(a), y = extended(b);
  return is_nan(a) || is_nan(b) ? ulong(kNan) : rounded(square_root(x * x + y * y));
}

}  // namespace ieee
}  // namespace nm

#endif
