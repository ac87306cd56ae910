// Integer and bit functions.
#pragma once

#include "../types/limits.h"
#include "overloads.h"

namespace __numetal {

// Holds any product of two Ts, plus a third.
template <class T>
struct widen : identity<ulong> {};
template <class T>
  requires(__is_signed(T) && sizeof(T) < 8)
struct widen<T> : identity<long> {};
template <>
struct widen<long> : identity<_BitInt(128)> {};
template <>
struct widen<ulong> : identity<unsigned _BitInt(128)> {};

template <class T>
using wide = typename widen<T>::type;

template <class T>
constexpr ulong low_bits(uint count) {
  return count >= bit_width<T> ? ~0ul : (1ul << count) - 1;
}

}  // namespace __numetal

namespace metal {

// The first argument decides the type.
#define NUMETAL_INTEGER_2(name)   \
  template <__numetal::integer T> \
  constexpr auto name(T x, __numetal::converted<T> y)

#define NUMETAL_INTEGER_3(name)   \
  template <__numetal::integer T> \
  constexpr auto name(T x, __numetal::converted<T> y, __numetal::converted<T> z)

NUMETAL_INTEGER_2(absdiff) {
  using Unsigned = __numetal::unsigned_of<T>;
  return Unsigned(x < y ? Unsigned(y) - Unsigned(x) : Unsigned(x) - Unsigned(y));
}

// These use the built-ins because an explicit overflow test crashes LLVM on arm64, when the result
// is converted to a 16-bit float.
NUMETAL_INTEGER_2(addsat) { return T(__builtin_elementwise_add_sat(x, y)); }
NUMETAL_INTEGER_2(subsat) { return T(__builtin_elementwise_sub_sat(x, y)); }

NUMETAL_INTEGER_2(hadd) { return T((x & y) + ((x ^ y) >> 1)); }
NUMETAL_INTEGER_2(rhadd) { return T((x | y) - ((x ^ y) >> 1)); }
NUMETAL_INTEGER_2(mulhi) { return T(__numetal::wide<T>(x) * y >> __numetal::bit_width<T>); }
NUMETAL_INTEGER_2(mul24) { return T(ulong(x) * ulong(y)); }

NUMETAL_INTEGER_2(rotate) {
  const __numetal::unsigned_of<T> bits = x;
  constexpr int last = __numetal::bit_width<T> - 1;
  return T(bits << (y & last) | bits >> (-uint(y) & last));
}

NUMETAL_INTEGER_3(mad24) { return T(ulong(mul24(x, y)) + ulong(z)); }
NUMETAL_INTEGER_3(madhi) { return T(ulong(mulhi(x, y)) + ulong(z)); }

NUMETAL_INTEGER_3(madsat) {
  using Wide = __numetal::wide<T>;
  const Wide exact = Wide(x) * Wide(y) + Wide(z);
  constexpr T low = numeric_limits<T>::min(), high = numeric_limits<T>::max();
  return exact < Wide(low) ? low : exact > Wide(high) ? high : T(exact);
}

#undef NUMETAL_INTEGER_2
#undef NUMETAL_INTEGER_3

template <__numetal::integer T>
constexpr T clz(T x) {
  return __builtin_clzg(__numetal::unsigned_of<T>(x), __numetal::bit_width<T>);
}

template <__numetal::integer T>
constexpr T ctz(T x) {
  return __builtin_ctzg(__numetal::unsigned_of<T>(x), __numetal::bit_width<T>);
}

template <__numetal::integer T>
constexpr T popcount(T x) {
  return __builtin_popcountg(__numetal::unsigned_of<T>(x));
}

template <__numetal::integer T>
constexpr T reverse_bits(T x) {
  if constexpr (sizeof(T) == 8) {
    return __builtin_bitreverse64(x);
  } else {
    return __builtin_bitreverse32(x) >> (32 - __numetal::bit_width<T>);
  }
}

// A signed field is sign-extended.
template <__numetal::integer T>
constexpr T extract_bits(T x, uint offset, uint count) {
  constexpr uint width = __numetal::bit_width<T>;
  if (count == 0) return 0;
  return T(__numetal::unsigned_of<T>(x) << (width - offset - count)) >> (width - count);
}

template <__numetal::integer T>
constexpr T insert_bits(T base, __numetal::converted<T> insert, uint offset, uint count) {
  const T field = T(__numetal::low_bits<T>(count) << offset);
  return (base & ~field) | (T(ulong(insert) << offset) & field);
}

template <__numetal::integer T, int N, bool Packed>
constexpr vec<T, N> extract_bits(__numetal::vector<T, N, Packed> a, uint offset, uint count) {
  auto& [... x] = a.lanes;
  return {extract_bits(x, offset, count)...};
}

template <__numetal::integer T, int N, bool Packed>
constexpr vec<T, N> insert_bits(__numetal::vector<T, N, Packed> base,
                                __numetal::converted<vec<T, N>> insert, uint offset, uint count) {
  auto& [... x] = base.lanes;
  auto& [... y] = insert.lanes;
  return {insert_bits(x, y, offset, count)...};
}

NUMETAL_VECTORS_1(clz, integer)
NUMETAL_VECTORS_1(ctz, integer)
NUMETAL_VECTORS_1(popcount, integer)
NUMETAL_VECTORS_1(reverse_bits, integer)
NUMETAL_VECTORS_2(absdiff, integer)
NUMETAL_VECTORS_2(addsat, integer)
NUMETAL_VECTORS_2(subsat, integer)
NUMETAL_VECTORS_2(hadd, integer)
NUMETAL_VECTORS_2(rhadd, integer)
NUMETAL_VECTORS_2(mulhi, integer)
NUMETAL_VECTORS_2(mul24, integer)
NUMETAL_VECTORS_2(rotate, integer)
NUMETAL_VECTORS_3(mad24, integer)
NUMETAL_VECTORS_3(madhi, integer)
NUMETAL_VECTORS_3(madsat, integer)

}  // namespace metal
