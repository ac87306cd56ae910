// The arithmetic in which small matrices are factored. NumPy uses double precision whatever their
// dtype. The host defines Element; Part, its real type; IS_COMPLEX; and IN_PAIRS, for a device on
// which pairs of floats stand in for float64. Otherwise it defines Real as float64.
#ifndef NUMETAL_NUMBERS_METAL
#define NUMETAL_NUMBERS_METAL

#if IN_PAIRS
#include "linalg/float_pair.metal"
typedef FloatPair Real;
typedef float Leading;  // Enough of a Real to compare it by.
inline Real widened(float x) { return FloatPair{x, 0.0f}; }
#else
typedef float64 Leading;
inline Real widened(float64 x) { return x; }
inline Leading leading(Real x) { return x; }
inline Real root_of(Real x) { return sqrt(x); }
inline Leading logarithm(Real x) { return log(x); }
inline Real times_power_of_two(Real x, int power) { return ldexp(x, power); }
#endif

#if IS_COMPLEX
typedef Complex<Real> Number;
inline Number number_of(Real x) { return Number{x, widened(0.0f)}; }
inline Number widened(Element z) { return Number{widened(z.re), widened(z.im)}; }
inline Element rounded(Number z) { return Element{Part(leading(z.re)), Part(leading(z.im))}; }
inline Real real_part(Number z) { return z.re; }
inline Real modulus(Number z) { return root_of(z.re * z.re + z.im * z.im); }
inline Leading size_of(Number z) { return fabs(leading(z.re)) + fabs(leading(z.im)); }
inline Number operator/(Number z, Real x) { return Number{z.re / x, z.im / x}; }
inline Number direction_of(Number z) { return z / modulus(z); }

inline Number times_power_of_two(Number z, int power) {
  return Number{times_power_of_two(z.re, power), times_power_of_two(z.im, power)};
}

// Smith's method, which squares nothing.
inline Number operator/(Number a, Number b) {
  const bool is_flat = fabs(leading(b.re)) >= fabs(leading(b.im));
  const Number top = is_flat ? a : Number{a.im, -a.re}, bottom = is_flat ? b : Number{b.im, -b.re};
  const Real ratio = bottom.im / bottom.re;
  return Number{top.re + top.im * ratio, top.im - top.re * ratio} / (bottom.re + bottom.im * ratio);
}
#else
typedef Real Number;
inline Number number_of(Real x) { return x; }
inline Element rounded(Number x) { return Element(leading(x)); }
inline Real real_part(Number x) { return x; }
inline Real modulus(Number x) { return leading(x) < 0.0f ? -x : x; }
inline Leading size_of(Number x) { return fabs(leading(x)); }
inline Number conjugate(Number x) { return x; }
inline Number direction_of(Number x) { return widened(leading(x) < 0.0f ? -1.0f : 1.0f); }
#endif

inline Number number(float x) { return number_of(widened(x)); }

#endif
