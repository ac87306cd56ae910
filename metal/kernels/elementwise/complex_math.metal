// NumPy's complex functions. The inverse ones follow Kahan, "Branch Cuts for Complex Elementary
// Functions", so that the sign of a zero chooses the side of a cut.
#ifndef NUMETAL_COMPLEX_MATH_METAL
#define NUMETAL_COMPLEX_MATH_METAL

#include "elementwise/real_math.metal"

namespace nm {

template <typename R>
inline Complex<R> times_i(Complex<R> z) {
  return Complex<R>{-z.im, z.re};
}

template <typename R>
inline Complex<R> over_i(Complex<R> z) {
  return Complex<R>{z.im, -z.re};
}

template <typename R>
inline R complex_abs(Complex<R> z) {
  return real_hypot(z.re, z.im);
}

// Smith's method, which avoids squaring b, since that could overflow or underflow.
template <typename R>
inline Complex<R> complex_divide(Complex<R> a, Complex<R> b) {
  if (b.re == 0.0f && b.im == 0.0f) return Complex<R>{a.re / fabs(b.re), a.im / fabs(b.re)};
  if (fabs(b.re) >= fabs(b.im)) {
    const R ratio = b.im / b.re, divisor = b.re + b.im * ratio;
    return Complex<R>{(a.re + a.im * ratio) / divisor, (a.im - a.re * ratio) / divisor};
  }
  const R ratio = b.re / b.im, divisor = b.im + b.re * ratio;
  return Complex<R>{(a.re * ratio + a.im) / divisor, (a.im * ratio - a.re) / divisor};
}

template <typename R>
inline Complex<R> complex_sign(Complex<R> z) {
  if (isinf(z.re) && isinf(z.im)) return Complex<R>{NAN, NAN};
  if (isinf(z.re)) return Complex<R>{copysign(1.0f, z.re), 0.0f};
  if (isinf(z.im)) return Complex<R>{0.0f, copysign(1.0f, z.im)};
  const R size = complex_abs(z);
  return size == 0.0f ? Complex<R>{0.0f, 0.0f} : Complex<R>{z.re / size, z.im / size};
}

template <typename R>
inline Complex<R> complex_sqrt(Complex<R> z) {
  if (isinf(z.im)) return Complex<R>{INFINITY, z.im};
  if (z.re == 0.0f && z.im == 0.0f) return Complex<R>{0.0f, z.im};
  const R size = fmax(fabs(z.re), fabs(z.im));
  const R root_scale = size > Precision<R>::near_overflow()
                           ? 0.25f
                           : (size < Precision<R>::near_underflow() ? 0x1p32f : 1.0f);
  const Complex<R> w = scaled(z, root_scale * root_scale);
  const R larger = sqrt(0.5f * (fabs(w.re) + complex_abs(w))) / root_scale;
  const R smaller = fabs(z.im) / (2.0f * larger);
  if (z.re >= 0.0f) return Complex<R>{larger, copysign(smaller, z.im)};
  return Complex<R>{smaller, copysign(larger, z.im)};
}

template <typename R>
inline Complex<R> complex_exp(Complex<R> z) {
  if (z.im == 0.0f) return Complex<R>{exp(z.re), z.im};
  if (isinf(z.re) && !isfinite(z.im)) {
    return z.re < 0.0f ? Complex<R>{0.0f, 0.0f} : Complex<R>{z.re, NAN};
  }
  // In two factors, since the product may be finite where exp(z.re) is not.
  const R root = exp(0.5f * z.re);
  return Complex<R>{root * cos(z.im) * root, root * sin(z.im) * root};
}

template <typename R>
inline Complex<R> complex_exp2(Complex<R> z) {
  return complex_exp(scaled(z, Precision<R>::log_of_two()));
}

template <typename R>
inline Complex<R> complex_expm1(Complex<R> z) {
  if (z.im == 0.0f) return Complex<R>{real_expm1(z.re), z.im};
  if (!(fabs(z.re) < 1.0f)) return complex_exp(z) - Complex<R>{1.0f, 0.0f};
  const R sine = sin(0.5f * z.im);
  return Complex<R>{real_expm1(z.re) * cos(z.im) - 2.0f * sine * sine, exp(z.re) * sin(z.im)};
}

template <typename R>
inline Complex<R> complex_log(Complex<R> z) {
  const R angle = atan2(z.im, z.re);
  const R larger = fmax(fabs(z.re), fabs(z.im)), smaller = fmin(fabs(z.re), fabs(z.im));
  if (larger > 0.7f && larger < 1.3f && !has_nan(z)) {
    const R excess = (larger - 1.0f) * (larger + 1.0f) + smaller * smaller;
    return Complex<R>{0.5f * real_log1p(excess), angle};
  }
  if (larger > Precision<R>::near_overflow())
    return Complex<R>{log(complex_abs(scaled(z, R(0.5f)))) + Precision<R>::log_of_two(), angle};
  if (larger < Precision<R>::near_underflow()) {
    const R scaled_log = log(complex_abs(scaled(z, R(0x1p64f))));
    return Complex<R>{scaled_log - 64.0f * Precision<R>::log_of_two(), angle};
  }
  return Complex<R>{log(complex_abs(z)), angle};
}

template <typename R>
inline Complex<R> complex_log2(Complex<R> z) {
  return scaled(complex_log(z), Precision<R>::log2_of_e());
}

template <typename R>
inline Complex<R> complex_log10(Complex<R> z) {
  return scaled(complex_log(z), Precision<R>::log10_of_e());
}

template <typename R>
inline Complex<R> complex_log1p(Complex<R> z) {
  if (!(complex_abs(z) < 0.5f)) return complex_log(Complex<R>{1.0f + z.re, z.im});
  const R excess = z.re * (2.0f + z.re) + z.im * z.im;
  return Complex<R>{0.5f * real_log1p(excess), atan2(z.im, 1.0f + z.re)};
}

template <typename R>
inline Complex<R> complex_power(Complex<R> base, Complex<R> exponent) {
  const Complex<R> zero = {0.0f, 0.0f}, one = {1.0f, 0.0f};
  if (exponent == zero) return one;
  if (base == zero) return exponent.re > 0.0f ? zero : Complex<R>{NAN, NAN};
  if (exponent.im != 0.0f || !(fabs(exponent.re) < 100.0f) || exponent.re != rint(exponent.re)) {
    return complex_exp(exponent * complex_log(base));
  }
  Complex<R> result = one;
  for (uint bits = uint(fabs(exponent.re)); bits != 0u; bits >>= 1) {
    // The first factor is taken as it is, since inf * (1 + 0i) is NaN.
    if ((bits & 1u) != 0u) result = result == one ? base : result * base;
    base = base * base;
  }
  return exponent.re < 0.0f ? complex_divide(one, result) : result;
}

// a * b, but zero times infinity or NaN is zero, as C requires of sinh and cosh on the axes.
template <typename R>
inline R axis_product(R a, R b) {
  if (isfinite(a) && isfinite(b)) return a * b;
  return a == 0.0f || b == 0.0f ? copysign(0.0f, a) * copysign(1.0f, b) : a * b;
}

// Far from zero, sinh and cosh are each exp(|x|) / 2 in size. That is applied in two factors, since
// the result may be finite where it is not.
template <typename R>
inline bool is_far(Complex<R> z) {
  return fabs(z.re) > 4.0f * Precision<R>::tanh_is_one() && isfinite(z.re) && z.im != 0.0f;
}

template <typename R>
inline Complex<R> times_half_exp(Complex<R> turn, R x) {
  const R root = exp(0.5f * fabs(x));
  return scaled(scaled(turn, 0.5f * root), root);
}

template <typename R>
inline Complex<R> complex_sinh(Complex<R> z) {
  if (is_far(z))
    return times_half_exp(Complex<R>{copysign(1.0f, z.re) * cos(z.im), sin(z.im)}, z.re);
  if (isinf(z.re) && !isfinite(z.im)) return Complex<R>{z.re, NAN};
  return Complex<R>{axis_product(sinh(z.re), cos(z.im)), axis_product(cosh(z.re), sin(z.im))};
}

template <typename R>
inline Complex<R> complex_cosh(Complex<R> z) {
  if (is_far(z))
    return times_half_exp(Complex<R>{cos(z.im), copysign(1.0f, z.re) * sin(z.im)}, z.re);
  if (isinf(z.re) && !isfinite(z.im)) return Complex<R>{INFINITY, NAN};
  return Complex<R>{axis_product(cosh(z.re), cos(z.im)), axis_product(sinh(z.re), sin(z.im))};
}

template <typename R>
inline Complex<R> complex_tanh(Complex<R> z) {
  if (z.im == 0.0f) return Complex<R>{tanh(z.re), z.im};
  if (isinf(z.re) && !isfinite(z.im)) return Complex<R>{copysign(1.0f, z.re), 0.0f};
  if (fabs(z.re) > Precision<R>::tanh_is_one() && isfinite(z.im)) {
    return Complex<R>{copysign(1.0f, z.re), 4.0f * sin(z.im) * cos(z.im) * exp(-2.0f * fabs(z.re))};
  }
  const R t = tan(z.im), beta = 1.0f + t * t, s = sinh(z.re);
  const R divisor = 1.0f + beta * s * s;
  return Complex<R>{z.re == 0.0f ? z.re : beta * sqrt(1.0f + s * s) * s / divisor, t / divisor};
}

// Past this the inverse functions are logarithms, and the general formulas would overflow.
template <typename R>
inline bool is_huge(Complex<R> z) {
  return fmax(fabs(z.re), fabs(z.im)) > Precision<R>::dwarfs_one();
}

template <typename R>
inline R log_of_twice(Complex<R> z) {
  return complex_log(z).re + Precision<R>::log_of_two();
}

template <typename R>
inline Complex<R> complex_asin(Complex<R> z) {
  if (is_huge(z)) return Complex<R>{atan2(z.re, fabs(z.im)), copysign(log_of_twice(z), z.im)};
  if (z.re == 0.0f) return Complex<R>{z.re, asinh(z.im)};
  const Complex<R> a = complex_sqrt(Complex<R>{1.0f - z.re, -z.im});
  const Complex<R> b = complex_sqrt(Complex<R>{1.0f + z.re, z.im});
  return Complex<R>{atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
}

template <typename R>
inline Complex<R> complex_acos(Complex<R> z) {
  if (is_huge(z)) return Complex<R>{atan2(fabs(z.im), z.re), copysign(log_of_twice(z), -z.im)};
  if (z.re == 0.0f) return Complex<R>{Precision<R>::half_pi(), -asinh(z.im)};
  const Complex<R> a = complex_sqrt(Complex<R>{1.0f - z.re, -z.im});
  const Complex<R> b = complex_sqrt(Complex<R>{1.0f + z.re, z.im});
  return Complex<R>{2.0f * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}

template <typename R>
inline Complex<R> complex_acosh(Complex<R> z) {
  const Complex<R> angle = complex_acos(z);
  return Complex<R>{fabs(angle.im), copysign(angle.re, z.im)};
}

template <typename R>
inline Complex<R> complex_atanh(Complex<R> z) {
  if (has_nan(z) && z.re != 0.0f && !isinf(z.re) && !isinf(z.im)) return Complex<R>{NAN, NAN};
  if (is_huge(z)) {
    const R size = complex_abs(z);
    const R re = isinf(size) ? copysign(0.0f, z.re) : z.re / size / size;
    return Complex<R>{re, isnan(z.im) ? z.im : copysign(Precision<R>::half_pi(), z.im)};
  }
  if (z.re == 0.0f) return Complex<R>{z.re, atan(z.im)};
  const R x = fabs(z.re), gap = real_hypot(1.0f - x, z.im);
  const R re = gap * Precision<R>::dwarfs_one() < 1.0f
                   ? 0.5f * (Precision<R>::log_of_two() - log(gap))
                   : 0.25f * real_log1p(4.0f * x / (gap * gap));
  const R im = 0.5f * atan2(2.0f * z.im, (1.0f - x) * (1.0f + x) - z.im * z.im);
  return Complex<R>{copysign(re, z.re), im};
}

}  // namespace nm

#endif
