// NumPy's floating-point functions that MSL 3.0 lacks.
#ifndef NUMETAL_REAL_MATH_METAL
#define NUMETAL_REAL_MATH_METAL

#include "elementwise/exponents.metal"
#include "elementwise/special_values.metal"

namespace nm {

// Kahan's method: the error in rounding 1 + x cancels between the logarithm and the divisor.
inline float real_log1p(float x) {
  const float rounded = 1.0f + x;
  if (rounded == 1.0f || x == INFINITY) return x;
  return log(rounded) * (x / (rounded - 1.0f));
}

// Near zero exp(x) - 1 would cancel, so sum Taylor's series. Below 0.5, the terms past the ninth
// are under 1e-9 of the result.
inline float real_expm1(float x) {
  if (!(fabs(x) < 0.5f)) return exp(x) - 1.0f;
  float series = 0.0f, factorial = 362880.0f;
  _Pragma("clang loop unroll(full)") for (int n = 9; n >= 2; n--) {
    series = (series + 1.0f / factorial) * x;
    factorial /= float(n);
  }
  return with_sign(x + x * series, x);
}

// Scaled by a power of two where the squares would overflow or vanish.
inline float real_hypot(float x, float y) {
  if (isinf(x) || isinf(y)) return INFINITY;
  const float larger = fmax(fabs(x), fabs(y));
  const float two_to_90 = 1.2379400392853803e27f;
  const float scale = larger > 1e18f ? 1.0f / two_to_90 : (larger < 1e-15f ? two_to_90 : 1.0f);
  const float a = x * scale, b = y * scale;
  return sqrt(a * a + b * b) / scale;
}

inline float real_cbrt(float x) {
  if (x == 0.0f || !isfinite(x)) return x;
  const float guess = copysign(pow(fabs(x), 1.0f / 3.0f), x);
  return guess + (x / (guess * guess) - guess) / 3.0f;
}

template <typename R>
inline R real_logaddexp(R x, R y) {
  if (x == y) return x + Precision<R>::log_of_two();
  return fmax(x, y) + real_log1p(exp(-fabs(x - y)));
}

template <typename R>
inline R real_logaddexp2(R x, R y) {
  if (x == y) return x + 1.0f;
  return fmax(x, y) + real_log1p(exp2(-fabs(x - y))) * Precision<R>::log2_of_e();
}

template <typename R>
inline R real_fraction(R x) {
  if (fabs(x) < 1.0f) return x;
  return with_sign(isinf(x) ? R(0.0f) : x - trunc(x), x);
}

// With the sign of the divisor.
template <typename R>
inline R real_remainder(R a, R b) {
  const R rest = fmod(a, b);
  if (rest == 0.0f) return copysign(0.0f, b);
  return (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;
}

// Consistent with the remainder, which floor(a / b) is not: 1 // 0.1 is 9.
template <typename R>
inline R real_floor_divide(R a, R b) {
  if (b == 0.0f) return a / b;
  const R rest = fmod(a, b);
  R quotient = (a - rest) / b;
  if (rest != 0.0f && (rest < 0.0f) != (b < 0.0f)) quotient -= 1.0f;
  if (quotient == 0.0f) return copysign(0.0f, a / b);
  const R below = floor(quotient);
  return quotient - below > 0.5f ? below + 1.0f : below;
}

template <typename R>
inline R real_sign(R x) {
  if (isnan(x)) return x;
  return is_nonzero(x) ? with_sign(1.0f, x) : 0.0f;
}

template <typename R>
inline R real_heaviside(R x, R at_zero) {
  if (isnan(x)) return x;
  return is_nonzero(x) ? R(!signbit(x)) : at_zero;
}

// On the bits, because a GPU may compare subnormal numbers as zero.
template <typename Bits, typename T>
inline T next_after(T from, T toward) {
  if (isnan(from) || isnan(toward)) return from + toward;
  const uint sign = 1u << (8 * sizeof(T) - 1);
  const uint a = as_type<Bits>(from), b = as_type<Bits>(toward);
  const uint size_a = a & (sign - 1u), size_b = b & (sign - 1u);
  if (a == b || (size_a | size_b) == 0u) return toward;
  if (size_a == 0u) return as_type<T>(Bits((b & sign) | 1u));
  const bool shrinks = size_a > size_b || ((a ^ b) & sign) != 0u;
  return as_type<T>(Bits(shrinks ? a - 1u : a + 1u));
}

// For float16 alone, NumPy steps upward whatever the sign.
inline half half_spacing(half x) {
  if (!isfinite(x)) return half(NAN);
  return half(float(next_after<ushort>(x, half(INFINITY))) - float(x));
}

}  // namespace nm

#endif
