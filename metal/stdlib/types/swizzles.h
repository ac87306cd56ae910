// The members that all vectors share: components, swizzles and subscripts.
//
// They are properties of one non-template class, so a vector type costs nothing to
// instantiate. As in Metal, a component has no address and binds to no mutable reference.
#pragma once

#include "scalars.h"

namespace __numetal {

template <class T, int N, bool Packed = false>
struct vector;

template <class V, int... Lanes>
concept has_components = ((Lanes < V::__rows) && ...);

template <int... Lanes>
concept distinct_components = __builtin_popcount(((1 << Lanes) | ...)) == sizeof...(Lanes);

template <int... Lanes, class V>
constexpr vector<typename V::__element, sizeof...(Lanes)> gather(const V& source) {
  return {source.lanes[Lanes]...};
}

// Stores only the lanes named: other threads may own the rest.
template <int... Lanes, class V, class Value>
constexpr Value scatter(V& target, Value value) {
  auto& [... values] = value.lanes;
  ((target.lanes[Lanes] = values), ...);
  return value;
}

#define NUMETAL_PROPERTIES(xyzw, rgba)                                   \
  __declspec(property(get = __get_##xyzw, put = __set_##xyzw)) int xyzw; \
  __declspec(property(get = __get_##xyzw, put = __set_##xyzw)) int rgba;

#define NUMETAL_COMPONENT(xyzw, rgba, lane)                               \
  template <has_components<lane> V>                                       \
  constexpr V::__element __get_##xyzw(this const V& self) {               \
    return self.lanes[lane];                                              \
  }                                                                       \
  template <has_components<lane> V>                                       \
    requires(!__is_const(V))                                              \
  constexpr V::__element __set_##xyzw(this V& self, V::__element value) { \
    self.lanes[lane] = value;                                             \
    return value;                                                         \
  }                                                                       \
  NUMETAL_PROPERTIES(xyzw, rgba)

#define NUMETAL_SWIZZLE(xyzw, rgba, count, ...)                                           \
  template <has_components<__VA_ARGS__> V>                                                \
  constexpr auto __get_##xyzw(this const V& self) {                                       \
    return gather<__VA_ARGS__>(self);                                                     \
  }                                                                                       \
  template <has_components<__VA_ARGS__> V>                                                \
    requires distinct_components<__VA_ARGS__>                                             \
  constexpr auto __set_##xyzw(this V& self, vector<typename V::__element, count> value) { \
    return scatter<__VA_ARGS__>(self, value);                                             \
  }                                                                                       \
  NUMETAL_PROPERTIES(xyzw, rgba)

// Each of these declares a swizzle and all the longer ones that start with it.
#define NUMETAL_SWIZZLES_3(xyzw, rgba, ...)            \
  NUMETAL_SWIZZLE(xyzw, rgba, 3, __VA_ARGS__)          \
  NUMETAL_SWIZZLE(xyzw##x, rgba##r, 4, __VA_ARGS__, 0) \
  NUMETAL_SWIZZLE(xyzw##y, rgba##g, 4, __VA_ARGS__, 1) \
  NUMETAL_SWIZZLE(xyzw##z, rgba##b, 4, __VA_ARGS__, 2) \
  NUMETAL_SWIZZLE(xyzw##w, rgba##a, 4, __VA_ARGS__, 3)

#define NUMETAL_SWIZZLES_2(xyzw, rgba, ...)            \
  NUMETAL_SWIZZLE(xyzw, rgba, 2, __VA_ARGS__)          \
  NUMETAL_SWIZZLES_3(xyzw##x, rgba##r, __VA_ARGS__, 0) \
  NUMETAL_SWIZZLES_3(xyzw##y, rgba##g, __VA_ARGS__, 1) \
  NUMETAL_SWIZZLES_3(xyzw##z, rgba##b, __VA_ARGS__, 2) \
  NUMETAL_SWIZZLES_3(xyzw##w, rgba##a, __VA_ARGS__, 3)

// No built-in kernel has a swizzle, and they take half of the time to precompile its prelude.
#ifdef NUMETAL_BUILTIN_KERNELS
#undef NUMETAL_SWIZZLES_2
#define NUMETAL_SWIZZLES_2(...)
#endif

#define NUMETAL_SWIZZLES_1(xyzw, rgba, lane)    \
  NUMETAL_COMPONENT(xyzw, rgba, lane)           \
  NUMETAL_SWIZZLES_2(xyzw##x, rgba##r, lane, 0) \
  NUMETAL_SWIZZLES_2(xyzw##y, rgba##g, lane, 1) \
  NUMETAL_SWIZZLES_2(xyzw##z, rgba##b, lane, 2) \
  NUMETAL_SWIZZLES_2(xyzw##w, rgba##a, lane, 3)

struct components {
  NUMETAL_SWIZZLES_1(x, r, 0)
  NUMETAL_SWIZZLES_1(y, g, 1)
  NUMETAL_SWIZZLES_1(z, b, 2)
  NUMETAL_SWIZZLES_1(w, a, 3)

  template <class V>
  constexpr auto& operator[](this V& self, long lane) {
    return self.lanes[lane];
  }

  // A temporary gives a const element. So `v.xy[0] = 1` is an error, which the front end repairs,
  // rather than a store that is silently lost.
  template <class V>
  constexpr const auto& operator[](this const V& self, long lane) {
    return self.lanes[lane];
  }
};

#undef NUMETAL_PROPERTIES
#undef NUMETAL_COMPONENT
#undef NUMETAL_SWIZZLE
#undef NUMETAL_SWIZZLES_1
#undef NUMETAL_SWIZZLES_2
#undef NUMETAL_SWIZZLES_3

}  // namespace __numetal
