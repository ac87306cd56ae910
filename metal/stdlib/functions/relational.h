// Classifying numbers, and choosing between values.
#pragma once

#include "../types/limits.h"
#include "overloads.h"

namespace metal {

constexpr bool isfinite(float x) { return __builtin_isfinite(x); }
constexpr bool isinf(float x) { return __builtin_isinf(x); }
constexpr bool isnan(float x) { return __builtin_isnan(x); }
constexpr bool isnormal(float x) { return __builtin_isnormal(x); }
constexpr bool signbit(float x) { return as_type<int>(x) < 0; }
constexpr bool isordered(float x, float y) { return !__builtin_isunordered(x, y); }
constexpr bool isunordered(float x, float y) { return __builtin_isunordered(x, y); }

// A denormal half is normal as a float, so this test alone needs an overload for half.
template <class = void>
constexpr bool isnormal(half x) {
  return __builtin_isnormal(x);
}

NUMETAL_VECTORS_1(isfinite, floating)
NUMETAL_VECTORS_1(isinf, floating)
NUMETAL_VECTORS_1(isnan, floating)
NUMETAL_VECTORS_1(isnormal, floating)
NUMETAL_VECTORS_1(signbit, floating)
NUMETAL_VECTORS_2(isordered, floating)
NUMETAL_VECTORS_2(isunordered, floating)

constexpr bool all(bool x) { return x; }
constexpr bool any(bool x) { return x; }

template <int N, bool Packed>
constexpr bool all(__numetal::vector<bool, N, Packed> a) {
  auto& [... x] = a.lanes;
  return (... & x);
}

template <int N, bool Packed>
constexpr bool any(__numetal::vector<bool, N, Packed> a) {
  auto& [... x] = a.lanes;
  return (... | x);
}

template <__numetal::scalar A, __numetal::scalar B>
constexpr auto select(A if_false, B if_true, bool condition) {
  return condition ? if_true : if_false;
}

template <class A, class B>
  requires __numetal::componentwise<A, B>
constexpr auto select(A if_false, B if_true,
                      __numetal::shaped_like<bool, __numetal::common_vector<A, B>> conditions) {
  const __numetal::common_vector<A, B> first = if_false, second = if_true;
  auto& [... x] = first.lanes;
  auto& [... y] = second.lanes;
  auto& [... condition] = conditions.lanes;
  return __numetal::make_vector(select(x, y, condition)...);
}

template <__numetal::scalar A, __numetal::scalar B, int N, bool Packed>
constexpr auto select(A if_false, B if_true, __numetal::vector<bool, N, Packed> conditions) {
  auto& [... condition] = conditions.lanes;
  return __numetal::make_vector(select(if_false, if_true, condition)...);
}

}  // namespace metal
