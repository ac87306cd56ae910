// What <numetal/float64.h> uses on a device that has doubles. It is here because a source may not
// say `double`. As there, a float64 is the `ulong` of its bits.
//
// The maths functions are the C library's on the host, and libdevice's on NVIDIA.
#pragma once

#include "../types/scalars.h"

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
NUMETAL_UNARY(cbrt)
NUMETAL_UNARY(cos)
NUMETAL_UNARY(cosh)
NUMETAL_UNARY(exp)
NUMETAL_UNARY(exp2)
NUMETAL_UNARY(exp10)
NUMETAL_UNARY(expm1)
NUMETAL_UNARY(log)
NUMETAL_UNARY(log1p)
NUMETAL_UNARY(log2)
NUMETAL_UNARY(log10)
NUMETAL_UNARY(round)
NUMETAL_UNARY(sin)
NUMETAL_UNARY(sinh)
NUMETAL_UNARY(tan)
NUMETAL_UNARY(tanh)
NUMETAL_BINARY(atan2)
NUMETAL_BINARY(fmod)
NUMETAL_BINARY(hypot)
NUMETAL_BINARY(pow)

#undef NUMETAL_OPERATOR
#undef NUMETAL_BUILTIN
#undef NUMETAL_UNARY
#undef NUMETAL_BINARY

}  // namespace numetal_native_float64
