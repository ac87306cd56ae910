// Metal's maths functions, with C's answers at zeros, infinities, NaN and the ends of the range.
// Inside namespace nm these hide Metal's own.
//
// The specification gives no special values for atan2, pow or fmod. Apple's GPUs have been reported
// to give a wrong atan2(1, 0), a NaN for tanh(45), and wrong sines of infinity and NaN. The other
// guards are precautions: a function that is built from exp or log would lose digits near zero, and
// overflow too early.
#ifndef NUMETAL_SPECIAL_VALUES_METAL
#define NUMETAL_SPECIAL_VALUES_METAL

#include "common/types.metal"

namespace nm {

// Named one by one, or else the functions of a float64 would hide them.
using metal::copysign;
using metal::exp;
using metal::exp2;
using metal::fabs;
using metal::floor;
using metal::fmax;
using metal::fmin;
using metal::isfinite;
using metal::isinf;
using metal::isnan;
using metal::log;
using metal::signbit;
using metal::sqrt;

#ifdef MATHS_FOLLOWS_C

using metal::acosh;
using metal::asin;
using metal::asinh;
using metal::atan;
using metal::atan2;
using metal::atanh;
using metal::ceil;
using metal::cos;
using metal::cosh;
using metal::fmod;
using metal::pow;
using metal::rint;
using metal::sin;
using metal::sinh;
using metal::tan;
using metal::tanh;
using metal::trunc;

#else

inline float atan2(float y, float x) {
  if (isnan(x) || isnan(y)) return NAN;
  float angle = metal::atan2(y, x);
  if (x == 0.0f || isinf(y)) angle = M_PI_2_F;
  if (y == 0.0f || isinf(x)) angle = signbit(x) ? M_PI_F : 0.0f;
  if (isinf(x) && isinf(y)) angle = x < 0.0f ? 3.0f * M_PI_4_F : M_PI_4_F;
  return with_sign(angle, y);
}

inline float pow(float x, float y) {
  if (y == 0.0f || x == 1.0f) return 1.0f;
  const bool is_whole = floor(y) == y, is_odd = is_whole && floor(0.5f * y) != 0.5f * y;
  if (isnan(x) || isnan(y) || (x < 0.0f && isfinite(x) && !is_whole)) return NAN;
  const float base = unsigned_part(x);
  float size = metal::pow(base, y);
  if (base == 0.0f || isinf(base) || isinf(y)) size = (base > 1.0f) == (y > 0.0f) ? INFINITY : 0.0f;
  if (base == 1.0f) size = 1.0f;
  return is_odd ? with_sign(size, x) : size;
}

inline float fmod(float x, float y) {
  if (!isfinite(x) || isnan(y) || y == 0.0f) return NAN;
  return fabs(x) < fabs(y) ? x : with_sign(metal::fmod(x, y), x);
}

inline float ceil(float x) { return with_sign(metal::ceil(x), x); }
inline float rint(float x) { return with_sign(metal::rint(x), x); }
inline float trunc(float x) { return with_sign(metal::trunc(x), x); }

// Here x * x is lost in rounding, so each of the odd functions below is x itself.
inline bool is_tiny(float x) { return fabs(x) < 1e-4f; }

inline float cos(float x) { return isfinite(x) ? metal::cos(x) : NAN; }
inline float sin(float x) { return is_tiny(x) ? x : (isfinite(x) ? metal::sin(x) : NAN); }
inline float tan(float x) { return is_tiny(x) ? x : (isfinite(x) ? metal::tan(x) : NAN); }
inline float asin(float x) { return is_tiny(x) ? x : metal::asin(x); }
inline float atan(float x) { return is_tiny(x) ? x : metal::atan(x); }

inline float tanh(float x) {
  if (fabs(x) > 10.0f) return with_sign(1.0f, x);  // Within 5e-9 of 1, which rounds to it.
  return is_tiny(x) ? x : metal::tanh(x);
}

// exp(|x|) / 2, which is still finite a little after exp(|x|) has overflowed.
inline float half_of_exp(float x) {
  const float root = exp(0.5f * fabs(x));
  return 0.5f * root * root;
}

// exp overflows float past 88.7.
inline float cosh(float x) { return fabs(x) > 88.0f ? half_of_exp(x) : metal::cosh(x); }

inline float sinh(float x) {
  if (fabs(x) > 88.0f) return with_sign(half_of_exp(x), x);
  return is_tiny(x) ? x : metal::sinh(x);
}

// These two are log(2|x|) long before x * x overflows.
inline float acosh(float x) {
  if (x > 1e9f) return log(x) + M_LN2_F;
  return x >= 1.0f ? metal::acosh(x) : NAN;
}

inline float asinh(float x) {
  if (fabs(x) > 1e9f) return with_sign(log(unsigned_part(x)) + M_LN2_F, x);
  return is_tiny(x) ? x : metal::asinh(x);
}

inline float atanh(float x) { return is_tiny(x) ? x : metal::atanh(x); }

#endif

}  // namespace nm

#endif
