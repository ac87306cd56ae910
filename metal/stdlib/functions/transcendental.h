// The functions that have a precise and a fast version.
//
// They come from the C library on the host, where LLVM turns loops over them into calls of its
// vector variants, and from libdevice on NVIDIA. Built-in kernels have three of their own.
#pragma once

#include "../numetal/inline_maths.h"
#include "../types/macros.h"
#include "overloads.h"

#ifdef __NVPTX__
#define NUMETAL_LIBRARY_1(name)           \
  extern "C" float __nv_##name##f(float); \
  inline float name(float x) { return __nv_##name##f(x); }
#define NUMETAL_LIBRARY_2(name)                  \
  extern "C" float __nv_##name##f(float, float); \
  inline float name(float x, float y) { return __nv_##name##f(x, y); }
#else
#define NUMETAL_LIBRARY_1(name) \
  inline float name(float x) { return __builtin_##name##f(x); }
#define NUMETAL_LIBRARY_2(name) \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }
#endif

namespace __numetal::precise {

NUMETAL_LIBRARY_1(acos)
NUMETAL_LIBRARY_1(acosh)
NUMETAL_LIBRARY_1(asin)
NUMETAL_LIBRARY_1(asinh)
NUMETAL_LIBRARY_1(atan)
NUMETAL_LIBRARY_1(atanh)
NUMETAL_LIBRARY_1(cos)
NUMETAL_LIBRARY_1(cosh)
NUMETAL_LIBRARY_1(exp2)
NUMETAL_LIBRARY_1(exp10)
NUMETAL_LIBRARY_1(log2)
NUMETAL_LIBRARY_1(log10)
NUMETAL_LIBRARY_1(sin)
NUMETAL_LIBRARY_1(sinh)
NUMETAL_LIBRARY_1(tan)
NUMETAL_LIBRARY_1(tanh)
NUMETAL_LIBRARY_2(atan2)
NUMETAL_LIBRARY_2(fmod)

#ifdef NUMETAL_INLINE_MATHS
using inline_maths::exp, inline_maths::log, inline_maths::pow;
#else
NUMETAL_LIBRARY_1(exp)
NUMETAL_LIBRARY_1(log)
NUMETAL_LIBRARY_2(pow)
#endif

#ifdef __NVPTX__

NUMETAL_LIBRARY_1(cospi)
NUMETAL_LIBRARY_1(sinpi)

extern "C" float __nv_frsqrt_rn(float);
inline float rsqrt(float x) { return __nv_frsqrt_rn(x); }

#else

// The argument is reduced exactly, so the results at multiples of 0.5 are exact too.
inline float distance_from_even(float x) { return x - 2 * __builtin_rintf(x / 2); }
inline float sinpi_within_half(double x) { return __builtin_sin(double(3.14159265358979324L) * x); }

inline float sinpi(float x) {
  const float turn = distance_from_even(x);
  const float folded = __builtin_fabsf(turn) > 0.5f ? __builtin_copysignf(1, turn) - turn : turn;
  return folded == 0 ? 0 * x : sinpi_within_half(folded);
}

inline float cospi(float x) {
  return sinpi_within_half(0.5f - double(__builtin_fabsf(distance_from_even(x))));
}

inline float rsqrt(float x) { return 1 / __builtin_sqrt(x); }

#endif

inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline float divide(float x, float y) { return x / y; }
inline float tanpi(float x) { return sinpi(x) / cospi(x); }

// Unlike pow, it is NaN wherever exp2(y * log2(x)) is, as for a negative x or for 0^0.
inline float powr(float x, float y) {
  const bool log_is_infinite = x == 0 || __builtin_isinf(x);
  const bool undefined = !(x >= 0) || __builtin_isnan(y) || (log_is_infinite && y == 0) ||
                         (x == 1 && __builtin_isinf(y));
  return undefined ? NAN : pow(__builtin_fabsf(x), y);
}

}  // namespace __numetal::precise

#undef NUMETAL_LIBRARY_1
#undef NUMETAL_LIBRARY_2

// A qualified name that is not declared here finds the precise function.
namespace __numetal::fast {

using namespace precise;

#ifdef __NVPTX__
inline float exp2(float x) { return __nvvm_ex2_approx_ftz_f(x); }
inline float exp(float x) { return exp2(x * M_LOG2E_F); }
inline float log2(float x) { return __nvvm_lg2_approx_ftz_f(x); }
inline float log(float x) { return log2(x) * M_LN2_F; }
inline float sin(float x) { return __nvvm_sin_approx_ftz_f(x); }
inline float cos(float x) { return __nvvm_cos_approx_ftz_f(x); }
inline float sqrt(float x) { return __nvvm_sqrt_approx_ftz_f(x); }
inline float rsqrt(float x) { return __nvvm_rsqrt_approx_ftz_f(x); }
inline float divide(float x, float y) { return __nvvm_div_approx_ftz_f(x, y); }
inline float powr(float x, float y) { return exp2(y * log2(x)); }
#else
inline float rsqrt(float x) { return 1 / sqrt(x); }
#endif

}  // namespace __numetal::fast

#define NUMETAL_EACH_TRANSCENDENTAL(Unary, Binary) \
  Unary(acos);                                     \
  Unary(acosh);                                    \
  Unary(asin);                                     \
  Unary(asinh);                                    \
  Unary(atan);                                     \
  Unary(atanh);                                    \
  Unary(cos);                                      \
  Unary(cosh);                                     \
  Unary(cospi);                                    \
  Unary(exp);                                      \
  Unary(exp2);                                     \
  Unary(exp10);                                    \
  Unary(log);                                      \
  Unary(log2);                                     \
  Unary(log10);                                    \
  Unary(rsqrt);                                    \
  Unary(sin);                                      \
  Unary(sinh);                                     \
  Unary(sinpi);                                    \
  Unary(sqrt);                                     \
  Unary(tan);                                      \
  Unary(tanh);                                     \
  Unary(tanpi);                                    \
  Binary(atan2);                                   \
  Binary(divide);                                  \
  Binary(fmod);                                    \
  Binary(pow);                                     \
  Binary(powr);

// In each namespace below, `__maths` names the versions to use.
#define NUMETAL_FLOAT_1(name) \
  inline float name(float x) { return __maths::name(x); }
#define NUMETAL_FLOAT_2(name) \
  inline float name(float x, float y) { return __maths::name(x, y); }
#define NUMETAL_FLOAT_VECTORS_1(name) NUMETAL_FLOAT_1(name) NUMETAL_VECTORS_1(name, floating)
#define NUMETAL_FLOAT_VECTORS_2(name) NUMETAL_FLOAT_2(name) NUMETAL_VECTORS_2(name, floating)
#define NUMETAL_ALL_TYPES_1(name) NUMETAL_FLOAT_1(name) NUMETAL_FLOATING_1(name)
#define NUMETAL_ALL_TYPES_2(name) NUMETAL_FLOAT_2(name) NUMETAL_FLOATING_2(name)

#define NUMETAL_SINCOS                             \
  template <class T>                               \
  T sincos(__numetal::converted<T> x, T& cosine) { \
    cosine = T(cos(x));                            \
    return T(sin(x));                              \
  }

namespace metal {

#ifdef __FAST_MATH__
namespace __maths = __numetal::fast;
#else
namespace __maths = __numetal::precise;
#endif
NUMETAL_EACH_TRANSCENDENTAL(NUMETAL_ALL_TYPES_1, NUMETAL_ALL_TYPES_2)
NUMETAL_SINCOS

namespace precise {
namespace __maths = __numetal::precise;
NUMETAL_EACH_TRANSCENDENTAL(NUMETAL_FLOAT_VECTORS_1, NUMETAL_FLOAT_VECTORS_2)
NUMETAL_SINCOS
}  // namespace precise

namespace fast {
namespace __maths = __numetal::fast;
NUMETAL_EACH_TRANSCENDENTAL(NUMETAL_FLOAT_VECTORS_1, NUMETAL_FLOAT_VECTORS_2)
NUMETAL_SINCOS
}  // namespace fast

}  // namespace metal

#undef NUMETAL_FLOAT_1
#undef NUMETAL_FLOAT_2
#undef NUMETAL_FLOAT_VECTORS_1
#undef NUMETAL_FLOAT_VECTORS_2
#undef NUMETAL_ALL_TYPES_1
#undef NUMETAL_ALL_TYPES_2
#undef NUMETAL_SINCOS
