// Assignment to a swizzle where clang cannot assign to a property: under another swizzle or a
// subscript, or with `+=` and the like in some templates. _compiler/clang/remedies.py writes the
// calls.
#pragma once

#include "vector_operators.h"

namespace __numetal {

template <class V, int... Lanes>
struct swizzle_target {
  static constexpr int __rows = sizeof...(Lanes);

  static constexpr int lane(long i) {
    const int lanes[] = {Lanes...};
    return lanes[i];
  }

  constexpr auto& operator[](long i) const { return target.lanes[lane(i)]; }

  constexpr auto operator=(vector<typename V::__element, __rows> value) const {
    return scatter<Lanes...>(target, value);
  }

#define NUMETAL_UPDATE(op)                                                 \
  template <class B>                                                       \
  constexpr auto operator op## = (B operand) const {                       \
    return scatter<Lanes...>(target, gather<Lanes...>(target) op operand); \
  }

  NUMETAL_UPDATE(+)
  NUMETAL_UPDATE(-)
  NUMETAL_UPDATE(*)
  NUMETAL_UPDATE(/)
  NUMETAL_UPDATE(%)
  NUMETAL_UPDATE(&)
  NUMETAL_UPDATE(|)
  NUMETAL_UPDATE(^)
  NUMETAL_UPDATE(<<)
  NUMETAL_UPDATE(>>)

#undef NUMETAL_UPDATE

  constexpr auto operator++() const { return *this += 1; }
  constexpr auto operator--() const { return *this -= 1; }
  constexpr auto operator++(int) const {
    return before([this] { ++*this; });
  }
  constexpr auto operator--(int) const {
    return before([this] { --*this; });
  }

  constexpr auto before(auto change) const {
    const auto value = gather<Lanes...>(target);
    change();
    return value;
  }

  V& target;
};

template <int... Lanes, class Object, class Member>
constexpr decltype(auto) assignable(Object& object, Member member) {
  if constexpr (!__is_base_of(components, Object)) {
    return member(object);
  } else {
    static_assert(has_components<Object, Lanes...> && distinct_components<Lanes...>,
                  "a component is out of range, or assigned twice");
    if constexpr (sizeof...(Lanes) == 1) {
      return object.lanes[(Lanes, ...)];
    } else {
      return swizzle_target<Object, Lanes...>{object};
    }
  }
}

template <int... Lanes, class V, int... Inner, class Member>
constexpr decltype(auto) assignable(swizzle_target<V, Inner...> inner, Member member) {
  static_assert(has_components<decltype(inner), Lanes...>, "a component is out of range");
  return assignable<decltype(inner)::lane(Lanes)...>(inner.target, member);
}

}  // namespace __numetal
