// The trigonometric functions and their inverses, in integers.
#ifndef NUMETAL_FLOAT64_TRIGONOMETRIC_H
#define NUMETAL_FLOAT64_TRIGONOMETRIC_H

#include "extended.h"

namespace nm {
namespace ieee {

// An angle in right angles: the nearest whole number of them, and a rest of up to a half.
struct Angle {
  uint quadrant;
  Extended rest;
  ulong square;  // The rest's, in units of 2^-64.
};

// Below 2^-27, the square of an angle is lost in rounding.
inline bool is_tiny(ulong x) { return exponent_field(x) < 1023 - 27; }

// Payne and Hanek's method, for the size of a finite x that is not tiny. Of the bits of 2 / pi, it
// takes 192: earlier ones would only add whole turns. That leaves 64 bits of the rest even for the
// float64 that is nearest to a right angle, where 62 cancel.
inline Angle angle_of(ulong x) {
  const ulong significand = (x << 11) | kSignBit;
  const int start = exponent_field(x) - 1023 + 63, word = start >> 6, bit = start & 63;
  ulong window[3];
  _Pragma("clang loop unroll(full)") for (int i = 0; i < 3; ++i) {
    window[i] = (Uint128{kTwoOverPi[word + i], kTwoOverPi[word + i + 1]} << bit).high;
  }
  const Uint128 turns = high_product(Uint128{window[1], window[2]}, significand) +
                        Uint128{window[0] * significand, 0ul};
  const Uint128 fraction = turns << 2;
  const bool negative = is_negative(fraction.high);
  const Uint128 size = negative ? -fraction : fraction;
  return Angle{uint(turns.high >> 62) + uint(negative), shortened(normalized(size, -1, negative)),
               high_product(size.high, size.high)};
}

// The sine of the angle and `quadrants` more.
inline Extended sine(Angle angle, uint quadrants) {
  const uint quadrant = angle.quadrant + quadrants;
  const bool is_cosine = (quadrant & 1u) != 0u;
  const ulong series = polynomial(kSineAndCosine[quadrant & 1u], angle.square, true);
  const Extended value = normalized(series, 0, (quadrant & 2u) != 0u);
  return is_cosine ? value : value * angle.rest;
}

inline ulong sin(ulong x) {
  if (is_tiny(x) || !is_finite(x)) return is_finite(x) ? x : ulong(kNan);
  return sign_of(x) ^ rounded(sine(angle_of(x), 0u));
}

inline ulong cos(ulong x) {
  if (is_tiny(x) || !is_finite(x)) return is_finite(x) ? ulong(kOne) : ulong(kNan);
  return rounded(sine(angle_of(x), 1u));
}

inline ulong tan(ulong x) {
  if (is_tiny(x) || !is_finite(x)) return is_finite(x) ? x : ulong(kNan);
  const Angle angle = angle_of(x);
  return sign_of(x) ^ rounded(sine(angle, 0u) / sine(angle, 1u));
}

inline Extended atan2(Extended y, Extended x) {
  const bool is_steep = is_smaller(x, y);
  const Extended near = with_sign(is_steep ? x : y, false),
                 far = with_sign(is_steep ? y : x, false);
  // Past tan(pi / 8), measure from the diagonal. The series then needs a third of the terms.
  const bool turns =
      near.significand != 0ul && is_smaller(far * Extended{0xd413ul << 48, -2, false}, near);
  const Extended slope = (turns ? near - far : near) / (turns ? near + far : far);
  const ulong series = polynomial(kAtanOverSlope, fraction_of(slope * slope), true);
  Extended angle = slope * normalized(series, 0);
  if (far.significand == 0ul) angle = far;
  if (turns) angle = scaled(half_pi(), -1) + angle;
  if (is_steep) angle = half_pi() - angle;
  if (x.negative) angle = scaled(half_pi(), 1) - angle;
  return with_sign(angle, y.negative);
}

inline ulong atan2(ulong y, ulong x) {
  return is_nan(x) || is_nan(y) ? ulong(kNan) : rounded(atan2(extended(y), extended(x)));
}

inline ulong atan(ulong x) { return atan2(x, ulong(kOne)); }

// sqrt(1 - x^2), without cancelling.
inline Extended other_leg(Extended x) {
  return with_sign(square_root((one() - x) * (one() + x)), false);
}

inline ulong asin(ulong x) {
  return size_of(x) > kOne ? ulong(kNan) : rounded(atan2(extended(x), other_leg(extended(x))));
}

inline ulong acos(ulong x) {
  return size_of(x) > kOne ? ulong(kNan) : rounded(atan2(other_leg(extended(x)), extended(x)));
}

}  // namespace ieee
}  // namespace nm

#endif
