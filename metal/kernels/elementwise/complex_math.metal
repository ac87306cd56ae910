// NumPy's complex functions. The inverse ones follow Kahan, "Branch Cuts for Complex Elementary
// Functions", so that the sign of a zero chooses the side of a cut.
#ifndef NUMETAL_COMPLEX_MATH_METAL
#define NUMETAL_COMPLEX_MATH_METAL

#include "elementwise/real_math.metal"

namespace nm {

inline complex64 times_i(complex64 z) { return complex64{-z.im, z.re}; }
inline complex64 over_i(complex64 z) { return complex64{z.im, -z.re}; }
inline complex64 scaled(complex64 z, float by) { return complex64{z.re * by, z.im * by}; }
inline float complex_abs(complex64 z) { return real_hypot(z.re, z.im); }

// Smith's method, which avoids squaring b, since that could overflow or underflow.
inline complex64 complex_divide(complex64 a, complex64 b) {
  if (b.re == 0.0f && b.im == 0.0f) return complex64{a.re / fabs(b.re), a.im / fabs(b.re)};
  if (fabs(b.re) >= fabs(b.im)) {
    const float ratio = b.im / b.re, divisor = b.re + b.im * ratio;
    return complex64{(a.re + a.im * ratio) / divisor, (a.im - a.re * ratio) / divisor};
  }
  const float ratio = b.re / b.im, divisor = b.im + b.re * ratio;
  return complex64{(a.re * ratio + a.im) / divisor, (a.im * ratio - a.re) / divisor};
}

inline complex64 complex_sign(complex64 z) {
  if (isinf(z.re) && isinf(z.im)) return complex64{NAN, NAN};
  if (isinf(z.re)) return complex64{copysign(1.0f, z.re), 0.0f};
  if (isinf(z.im)) return complex64{0.0f, copysign(1.0f, z.im)};
  const float size = complex_abs(z);
  return size == 0.0f ? complex64{0.0f, 0.0f} : complex64{z.re / size, z.im / size};
}

inline complex64 complex_sqrt(complex64 z) {
  if (isinf(z.im)) return complex64{INFINITY, z.im};
  if (z.re == 0.0f && z.im == 0.0f) return complex64{0.0f, z.im};
  const float size = fmax(fabs(z.re), fabs(z.im));
  const float root_scale = size > 1e37f ? 0.25f : (size < 1e-30f ? 65536.0f : 1.0f);
  const complex64 w = scaled(z, root_scale * root_scale);
  const float larger = sqrt(0.5f * (fabs(w.re) + complex_abs(w))) / root_scale;
  const float smaller = fabs(z.im) / (2.0f * larger);
  if (z.re >= 0.0f) return complex64{larger, copysign(smaller, z.im)};
  return complex64{smaller, copysign(larger, z.im)};
}

inline complex64 complex_exp(complex64 z) {
  if (z.im == 0.0f) return complex64{exp(z.re), z.im};
  if (isinf(z.re) && !isfinite(z.im)) {
    return z.re < 0.0f ? complex64{0.0f, 0.0f} : complex64{z.re, NAN};
  }
  // In two factors, since the product may be finite where exp(z.re) is not.
  const float root = exp(0.5f * z.re);
  return complex64{root * cos(z.im) * root, root * sin(z.im) * root};
}

inline complex64 complex_expm1(complex64 z) {
  if (z.im == 0.0f) return complex64{real_expm1(z.re), z.im};
  if (!(fabs(z.re) < 1.0f)) return complex_exp(z) - complex64{1.0f, 0.0f};
  const float sine = sin(0.5f * z.im);
  return complex64{real_expm1(z.re) * cos(z.im) - 2.0f * sine * sine, exp(z.re) * sin(z.im)};
}

inline complex64 complex_log(complex64 z) {
  const float angle = atan2(z.im, z.re);
  const float larger = fmax(fabs(z.re), fabs(z.im)), smaller = fmin(fabs(z.re), fabs(z.im));
  if (larger > 0.7f && larger < 1.3f && !has_nan(z)) {
    const float excess = (larger - 1.0f) * (larger + 1.0f) + smaller * smaller;
    return complex64{0.5f * real_log1p(excess), angle};
  }
  if (larger > 1e37f) return complex64{log(complex_abs(scaled(z, 0.5f))) + M_LN2_F, angle};
  return complex64{log(complex_abs(z)), angle};
}

inline complex64 complex_log1p(complex64 z) {
  if (!(complex_abs(z) < 0.5f)) return complex_log(complex64{1.0f + z.re, z.im});
  const float excess = z.re * (2.0f + z.re) + z.im * z.im;
  return complex64{0.5f * real_log1p(excess), atan2(z.im, 1.0f + z.re)};
}

inline complex64 complex_power(complex64 base, complex64 exponent) {
  const complex64 zero = {0.0f, 0.0f}, one = {1.0f, 0.0f};
  if (exponent == zero) return one;
  if (base == zero) return exponent.re > 0.0f ? zero : complex64{NAN, NAN};
  if (exponent.im != 0.0f || !(fabs(exponent.re) < 100.0f) || exponent.re != rint(exponent.re)) {
    return complex_exp(exponent * complex_log(base));
  }
  complex64 result = one;
  for (uint bits = uint(fabs(exponent.re)); bits != 0u; bits >>= 1) {
    // The first factor is taken as it is, since inf * (1 + 0i) is NaN.
    if ((bits & 1u) != 0u) result = result == one ? base : result * base;
    base = base * base;
  }
  return exponent.re < 0.0f ? complex_divide(one, result) : result;
}

// a * b, but zero times infinity or NaN is zero, as C requires of sinh and cosh on the axes.
inline float axis_product(float a, float b) {
  if (isfinite(a) && isfinite(b)) return a * b;
  return a == 0.0f || b == 0.0f ? copysign(0.0f, a) * copysign(1.0f, b) : a * b;
}

inline complex64 complex_sinh(complex64 z) {
  if (isinf(z.re) && !isfinite(z.im)) return complex64{z.re, NAN};
  return complex64{axis_product(sinh(z.re), cos(z.im)), axis_product(cosh(z.re), sin(z.im))};
}

inline complex64 complex_cosh(complex64 z) {
  if (isinf(z.re) && !isfinite(z.im)) return complex64{INFINITY, NAN};
  return complex64{axis_product(cosh(z.re), cos(z.im)), axis_product(sinh(z.re), sin(z.im))};
}

inline complex64 complex_tanh(complex64 z) {
  if (z.im == 0.0f) return complex64{tanh(z.re), z.im};
  if (isinf(z.re) && !isfinite(z.im)) return complex64{copysign(1.0f, z.re), 0.0f};
  if (fabs(z.re) > 11.0f && isfinite(z.im)) {
    return complex64{copysign(1.0f, z.re), 4.0f * sin(z.im) * cos(z.im) * exp(-2.0f * fabs(z.re))};
  }
  const float t = tan(z.im), beta = 1.0f + t * t, s = sinh(z.re);
  const float divisor = 1.0f + beta * s * s;
  return complex64{z.re == 0.0f ? z.re : beta * sqrt(1.0f + s * s) * s / divisor, t / divisor};
}

// Past this the inverse functions are logarithms, and the general formulas would overflow.
inline bool is_huge(complex64 z) { return fmax(fabs(z.re), fabs(z.im)) > 1e9f; }
inline float log_of_twice(complex64 z) { return complex_log(z).re + M_LN2_F; }

inline complex64 complex_asin(complex64 z) {
  if (is_huge(z)) return complex64{atan2(z.re, fabs(z.im)), copysign(log_of_twice(z), z.im)};
  if (z.re == 0.0f) return complex64{z.re, asinh(z.im)};
  const complex64 a = complex_sqrt(complex64{1.0f - z.re, -z.im});
  const complex64 b = complex_sqrt(complex64{1.0f + z.re, z.im});
  return complex64{atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
}

inline complex64 complex_acos(complex64 z) {
  if (is_huge(z)) return complex64{atan2(fabs(z.im), z.re), copysign(log_of_twice(z), -z.im)};
  if (z.re == 0.0f) return complex64{M_PI_2_F, -asinh(z.im)};
  const complex64 a = complex_sqrt(complex64{1.0f - z.re, -z.im});
  const complex64 b = complex_sqrt(complex64{1.0f + z.re, z.im});
  return complex64{2.0f * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}

inline complex64 complex_acosh(complex64 z) {
  const complex64 angle = complex_acos(z);
  return complex64{fabs(angle.im), copysign(angle.re, z.im)};
}

inline complex64 complex_atanh(complex64 z) {
  if (has_nan(z) && z.re != 0.0f && !isinf(z.re) && !isinf(z.im)) return complex64{NAN, NAN};
  if (is_huge(z)) {
    const float size = complex_abs(z);
    const float re = isinf(size) ? copysign(0.0f, z.re) : z.re / size / size;
    return complex64{re, isnan(z.im) ? z.im : copysign(M_PI_2_F, z.im)};
  }
  if (z.re == 0.0f) return complex64{z.re, atan(z.im)};
  const float x = fabs(z.re), gap = real_hypot(1.0f - x, z.im);
  const float re =
      gap < 1e-9f ? 0.5f * (M_LN2_F - log(gap)) : 0.25f * real_log1p(4.0f * x / (gap * gap));
  const float im = 0.5f * atan2(2.0f * z.im, (1.0f - x) * (1.0f + x) - z.im * z.im);
  return complex64{copysign(re, z.re), im};
}

}  // namespace nm

#endif
