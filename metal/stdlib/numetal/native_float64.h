// What <numetal/float64.h> uses on a device that has doubles. It is here because a source may not
// say `double`. As there, a float64 is the `ulong` of its bits.
//
// Most maths functions are the C library's on the host, and libdevice's on NVIDIA.
#pragma once

#include "../types/scalars.h"
#include "inline_maths.h"

namespace numetal_native_float64 {

inline double value(ulong bits) { return __builtin_bit_cast(double, bits); }
inline ulong bits(double value) { return __builtin_bit_cast(ulong, value); }

// Each operation rounds by itself, as it does in software and in NumPy.
#define NUMETAL_OPERATOR(name, symbol)                                  \
  inline ulong name(ulong a, ulong b) {                                 \
    _Pragma("clang fp contract(off) reassociate(off) reciprocal(off)"); \
    return bits(value(a) symbol value(b));                              \
  }
#define NUMETAL_BUILTIN(name) \
  inline ulong name(ulong x) { return bits(__builtin_##name(value(x))); }

#ifdef __NVPTX__
#define NUMETAL_UNARY(name)              \
  extern "C" double __nv_##name(double); \
  inline ulong name(ulong x) { return bits(__nv_##name(value(x))); }
#define NUMETAL_BINARY(name)                     \
  extern "C" double __nv_##name(double, double); \
  inline ulong name(ulong a, ulong b) { return bits(__nv_##name(value(a), value(b))); }
#else
#define NUMETAL_UNARY(name) NUMETAL_BUILTIN(name)
#define NUMETAL_BINARY(name) \
  inline ulong name(ulong a, ulong b) { return bits(__builtin_##name(value(a), value(b))); }
#endif

NUMETAL_OPERATOR(add, +)
NUMETAL_OPERATOR(subtract, -)
NUMETAL_OPERATOR(multiply, *)
NUMETAL_OPERATOR(divide, /)

inline bool equal(ulong a, ulong b) { return value(a) == value(b); }
inline bool less(ulong a, ulong b) { return value(a) < value(b); }
inline bool less_equal(ulong a, ulong b) { return value(a) <= value(b); }

inline ulong fma(ulong a, ulong b, ulong c) {
  return bits(__builtin_fma(value(a), value(b), value(c)));
}

inline ulong rsqrt(ulong x) { return bits(1 / __builtin_sqrt(value(x))); }

inline ulong widened(float x) { return bits(x); }
inline ulong widened(int x) { return bits(x); }
inline ulong widened(uint x) { return bits(x); }
inline ulong widened(long x) { return bits(x); }
inline ulong widened(ulong x) { return bits(x); }

inline float to_float(ulong x) { return float(value(x)); }
inline int to_int(ulong x) { return int(value(x)); }
inline uint to_uint(ulong x) { return uint(value(x)); }
inline long to_long(ulong x) { return long(value(x)); }
inline ulong to_ulong(ulong x) { return ulong(value(x)); }

NUMETAL_BUILTIN(ceil)
NUMETAL_BUILTIN(floor)
NUMETAL_BUILTIN(rint)
NUMETAL_BUILTIN(sqrt)
NUMETAL_BUILTIN(trunc)

NUMETAL_UNARY(acos)
NUMETAL_UNARY(acosh)
NUMETAL_UNARY(asin)
NUMETAL_UNARY(asinh)
NUMETAL_UNARY(atan)
NUMETAL_UNARY(atanh)
NUMETAL_UNARY(cosh)
NUMETAL_UNARY(exp2)
NUMETAL_UNARY(exp10)
NUMETAL_UNARY(expm1)
NUMETAL_UNARY(log1p)
NUMETAL_UNARY(log10)
NUMETAL_UNARY(round)
NUMETAL_UNARY(sinh)
NUMETAL_UNARY(tanh)
NUMETAL_BINARY(atan2)
NUMETAL_BINARY(fmod)

#ifdef __NVPTX__

NUMETAL_UNARY(cbrt)
NUMETAL_UNARY(cos)
NUMETAL_UNARY(exp)
NUMETAL_UNARY(log)
NUMETAL_UNARY(sin)
NUMETAL_UNARY(tan)

extern "C" double __nv_log2(double);
extern "C" double __nv_pow(double, double);

// libdevice's is not always whole for a power of two, which has no fraction or, if subnormal, one
// bit.
inline ulong log2(ulong x) {
  const double rough = __nv_log2(value(x));
  return bits((x << 12) == 0 || (x & (x - 1)) == 0 ? __builtin_rint(rough) : rough);
}

// libdevice's 10^17 is not exact. So a small whole power is multiplied out, in pairs of doubles.
inline ulong pow(ulong base, ulong exponent) {
#pragma clang fp contract(off) reassociate(off)
  const double x = value(base), y = value(exponent), rough = __nv_pow(x, y);
  const double size = __builtin_fabs(rough), steps = __builtin_fabs(y);
  const bool is_ordinary = size > double(0x1p-900L) && size < double(0x1p900L);
  if (!(is_ordinary && steps >= 1 && steps <= 64 && y == __builtin_rint(y))) return bits(rough);
  const uint count = uint(steps);
  double high = x, low = 0;
  const auto multiply_by = [&](double factor, double factor_low) {
    const double product = high * factor;
    low = __builtin_fma(high, factor, -product) + (high * factor_low + low * factor);
    high = product;
  };
  for (int bit = 30 - __builtin_clz(count); bit >= 0; --bit) {
    multiply_by(high, low);
    if (count >> bit & 1) multiply_by(x, 0);
  }
  if (y > 0) return bits(high + low);
  const double inverse = 1 / high;
  return bits(inverse + inverse * (__builtin_fma(-inverse, high, double(1)) - inverse * low));
}

#else

NUMETAL_UNARY(log2)

// glibc's vector forms of these four err by more than 2 ulp. So LLVM is kept from recognising three
// of them, and exp has a form of its own, which vectorises.
#define NUMETAL_QUOTED(text) #text
#define NUMETAL_SYMBOL(prefix, name) NUMETAL_QUOTED(prefix) #name
#define NUMETAL_SCALAR(name)                                                     \
  double scalar_##name(double) asm(NUMETAL_SYMBOL(__USER_LABEL_PREFIX__, name)); \
  [[clang::no_builtin]] inline ulong name(ulong x) { return bits(scalar_##name(value(x))); }

NUMETAL_SCALAR(cos)
NUMETAL_SCALAR(sin)
NUMETAL_SCALAR(tan)

#undef NUMETAL_QUOTED
#undef NUMETAL_SYMBOL
#undef NUMETAL_SCALAR

// Newton's step, because glibc's own root of 27 is not 3.
inline ulong cbrt(ulong argument) {
  const double x = value(argument), root = __builtin_cbrt(x);
  return x == 0 || __builtin_isinf(x) ? argument : bits(root + (x / (root * root) - root) / 3);
}

#ifdef NUMETAL_INLINE_MATHS

inline ulong exp(ulong x) { return bits(__numetal::inline_maths::exp(value(x))); }
inline ulong log(ulong x) { return bits(__numetal::inline_maths::log(value(x))); }
inline ulong pow(ulong x, ulong y) {
  return bits(__numetal::inline_maths::pow(value(x), value(y)));
}

#else

NUMETAL_UNARY(log)
NUMETAL_BINARY(pow)

// exp(x) is 2^k exp(r), with r within half of log(2). Taylor's series is then right to 2^-57.
inline ulong exp(ulong argument) {
#pragma clang fp reassociate(off)
  const double given = value(argument), x = given < -800 ? -800 : (given > 800 ? 800 : given);
  // Adding this rounds to a whole number, and leaves it in the low bits.
  const double shift = 0x1.8p52L, shifted = x * double(0x1.71547652b82fep0L) + shift;
  const double k = shifted - shift;
  // The first part of log(2) is short enough that its product with k is exact.
  const double high = x - k * double(0x1.62e42feep-1L), low = k * double(0x1.a39ef35793c76p-33L);
  const double r = high - low;
  double series = 0, factorial = 6227020800;
#pragma clang loop unroll(full)
  for (int n = 13; n >= 2; factorial /= n--) series = series * r + 1 / factorial;
  // In two factors, so that a subnormal result rounds once, and a large one overflows.
  const long power = long(bits(shifted) - bits(shift)), first = power >> 1;
  const double unscaled = 1 + (high + (r * r * series - low));
  return bits(unscaled * value((first + 1023) << 52) * value((power - first + 1023) << 52));
}

#endif
#endif

// libdevice's overflows when one side is the largest double. This scales by a power of two where
// the squares would overflow or vanish.
inline ulong hypot(ulong a, ulong b) {
  const double x = __builtin_fabs(value(a)), y = __builtin_fabs(value(b));
  if (__builtin_isinf(x) || __builtin_isinf(y)) return bits(__builtin_inf());
  const double larger = x < y ? y : x, smaller = x < y ? x : y;
  const double up = 0x1p600L, down = 0x1p-600L;
  const bool is_huge = larger > double(0x1p500L), is_tiny = larger < double(0x1p-450L);
  const double scale = is_huge ? down : (is_tiny ? up : 1),
               back = is_huge ? up : (is_tiny ? down : 1);
  const double first = larger * scale, second = smaller * scale;
  return bits(__builtin_sqrt(__builtin_fma(first, first, second * second)) * back);
}

#undef NUMETAL_OPERATOR
#undef NUMETAL_BUILTIN
#undef NUMETAL_UNARY
#undef NUMETAL_BINARY

}  // namespace numetal_native_float64
