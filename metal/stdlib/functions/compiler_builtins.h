// The __metal_* functions behind Metal's own headers, which libraries call to add overloads.
#pragma once

#include "../threads/simdgroup.h"
#include "../types/traits.h"
#include "maths_modes.h"
#include "transcendental.h"

// The last argument says whether the fast version is wanted.
#define NUMETAL_BUILTIN_1(name)                                   \
  template <class T>                                              \
  auto __metal_##name(T x, bool fast) {                           \
    return fast ? metal::fast::name(x) : metal::precise::name(x); \
  }

#define NUMETAL_BUILTIN_2(name)                                         \
  template <class T>                                                    \
  auto __metal_##name(T x, T y, bool fast) {                            \
    return fast ? metal::fast::name(x, y) : metal::precise::name(x, y); \
  }

#define NUMETAL_BUILTIN_3(name)                      \
  template <class T>                                 \
  auto __metal_##name(T x, T y, T z, bool = false) { \
    return metal::name(x, y, z);                     \
  }

#define NUMETAL_BUILTIN_ALIAS(name)             \
  template <class... Arguments>                 \
  auto __metal_##name(Arguments... arguments) { \
    return metal::name(arguments...);           \
  }

#define NUMETAL_BUILTIN_WITH_EXPONENT(name)                   \
  template <class T, class Exponent>                          \
  auto __metal_##name(T x, Exponent exponent, bool = false) { \
    if constexpr (__is_pointer(Exponent)) {                   \
      return metal::name(x, *exponent);                       \
    } else {                                                  \
      return metal::name(x, exponent);                        \
    }                                                         \
  }

NUMETAL_EACH_TRANSCENDENTAL(NUMETAL_BUILTIN_1, NUMETAL_BUILTIN_2)
NUMETAL_BUILTIN_1(ceil)
NUMETAL_BUILTIN_1(fabs)
NUMETAL_BUILTIN_1(floor)
NUMETAL_BUILTIN_1(fract)
NUMETAL_BUILTIN_1(rint)
NUMETAL_BUILTIN_1(round)
NUMETAL_BUILTIN_1(saturate)
NUMETAL_BUILTIN_1(trunc)
NUMETAL_BUILTIN_2(copysign)
NUMETAL_BUILTIN_2(fmax)
NUMETAL_BUILTIN_2(fmin)
NUMETAL_BUILTIN_3(fma)
NUMETAL_BUILTIN_3(fmax3)
NUMETAL_BUILTIN_3(fmedian3)
NUMETAL_BUILTIN_3(fmin3)
NUMETAL_BUILTIN_WITH_EXPONENT(frexp)
NUMETAL_BUILTIN_WITH_EXPONENT(ldexp)
NUMETAL_BUILTIN_ALIAS(nextafter)
NUMETAL_BUILTIN_ALIAS(simd_broadcast)
NUMETAL_BUILTIN_ALIAS(simd_shuffle)
NUMETAL_BUILTIN_ALIAS(simd_shuffle_and_fill_down)
NUMETAL_BUILTIN_ALIAS(simd_shuffle_and_fill_up)
NUMETAL_BUILTIN_ALIAS(simd_shuffle_down)
NUMETAL_BUILTIN_ALIAS(simd_shuffle_rotate_down)
NUMETAL_BUILTIN_ALIAS(simd_shuffle_rotate_up)
NUMETAL_BUILTIN_ALIAS(simd_shuffle_up)
NUMETAL_BUILTIN_ALIAS(simd_shuffle_xor)
NUMETAL_BUILTIN_ALIAS(simd_max)
NUMETAL_BUILTIN_ALIAS(simd_min)
NUMETAL_BUILTIN_ALIAS(simd_prefix_exclusive_product)
NUMETAL_BUILTIN_ALIAS(simd_prefix_exclusive_sum)
NUMETAL_BUILTIN_ALIAS(simd_prefix_inclusive_product)
NUMETAL_BUILTIN_ALIAS(simd_prefix_inclusive_sum)
NUMETAL_BUILTIN_ALIAS(simd_product)
NUMETAL_BUILTIN_ALIAS(simd_sum)

// Libraries call it for floats too, so it works on the value's bits.
template <class T>
T __metal_simd_xor(T value) {
  using Bits = metal::conditional_t<sizeof(T) == 2, ushort, uint>;
  return as_type<T>(metal::simd_xor(as_type<Bits>(value)));
}

inline ushort __metal_get_thread_index_in_simdgroup(ushort) { return __numetal::simd_lane(); }
inline ushort __metal_get_simdgroup_size(ushort) { return __numetal::simd_width(); }

#undef NUMETAL_BUILTIN_1
#undef NUMETAL_BUILTIN_2
#undef NUMETAL_BUILTIN_3
#undef NUMETAL_BUILTIN_ALIAS
#undef NUMETAL_BUILTIN_WITH_EXPONENT
