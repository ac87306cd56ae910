// Componentwise operators. A scalar operand is converted to the vector's element type.
#pragma once

#include "vector.h"

namespace __numetal {

template <class... Operands>
concept integral_componentwise =
    componentwise<Operands...> && integral<common_element<Operands...>>;

// V carries its address space.
template <class V>
concept mutable_vector = __is_base_of(components, V) && !__is_const(V);

// Metal fuses a * b + c. Here that spans two functions, so contraction is allowed across them. The
// front end removes this permission if the source turns contraction off.
#define NUMETAL_OPERATOR(op, Operands, Result)                                        \
  template <class A, class B>                                                         \
    requires Operands<A, B>                                                           \
  constexpr auto operator op(A a, B b) {                                              \
    _Pragma("clang fp contract(fast)") const common_vector<A, B> left = a, right = b; \
    auto& [... x] = left.lanes;                                                       \
    auto& [... y] = right.lanes;                                                      \
    using T = common_element<A, B>;                                                   \
    return vector<Result, sizeof...(x)>(Result(x op y)...);                           \
  }

#define NUMETAL_ASSIGNMENT(op)                            \
  template <mutable_vector V, class B = unpacked<V>>      \
    requires requires(unpacked<V> a, B b) { a = a op b; } \
  constexpr V& operator op## = (V & target, B operand) {  \
    target = target op operand;                           \
    return target;                                        \
  }

#define NUMETAL_ARITHMETIC(op, Operands) \
  NUMETAL_OPERATOR(op, Operands, T)      \
  NUMETAL_ASSIGNMENT(op)

NUMETAL_ARITHMETIC(+, componentwise)
NUMETAL_ARITHMETIC(-, componentwise)
NUMETAL_ARITHMETIC(*, componentwise)
NUMETAL_ARITHMETIC(/, componentwise)
NUMETAL_ARITHMETIC(%, integral_componentwise)
NUMETAL_ARITHMETIC(&, integral_componentwise)
NUMETAL_ARITHMETIC(|, integral_componentwise)
NUMETAL_ARITHMETIC(^, integral_componentwise)
NUMETAL_OPERATOR(==, componentwise, bool)
NUMETAL_OPERATOR(!=, componentwise, bool)
NUMETAL_OPERATOR(<, componentwise, bool)
NUMETAL_OPERATOR(<=, componentwise, bool)
NUMETAL_OPERATOR(>, componentwise, bool)
NUMETAL_OPERATOR(>=, componentwise, bool)
NUMETAL_OPERATOR(&&, componentwise, bool)
NUMETAL_OPERATOR(||, componentwise, bool)

// The counts may have another element type than the values, and wrap to the values' width.
#define NUMETAL_SHIFT(op)                                                                      \
  template <class A, class B>                                                                  \
    requires(is_vector<A> || is_vector<B>) && integral<element_of<A>> && __is_constructible    \
  (common_vector<A, B>, B) && (!floating<element_of<B>>)constexpr auto operator op(A a, B b) { \
    using T = element_of<A>;                                                                   \
    const shaped_like<T, common_vector<A, B>> values(a), counts(b);                            \
    auto& [... x] = values.lanes;                                                              \
    auto& [... y] = counts.lanes;                                                              \
    return make_vector(T(x op(y & (bit_width<T> - 1)))...);                                    \
  }                                                                                            \
  NUMETAL_ASSIGNMENT(op)

NUMETAL_SHIFT(<<)
NUMETAL_SHIFT(>>)

template <class T, int N, bool Packed>
constexpr vector<T, N> operator+(vector<T, N, Packed> a) {
  return a;
}

template <class T, int N, bool Packed>
constexpr vector<T, N> operator-(vector<T, N, Packed> a) {
  auto& [... x] = a.lanes;
  return {T(-x)...};
}

template <integral T, int N, bool Packed>
constexpr vector<T, N> operator~(vector<T, N, Packed> a) {
  return a ^ T(-1);
}

template <class T, int N, bool Packed>
constexpr vector<bool, N> operator!(vector<T, N, Packed> a) {
  return a == T(0);
}

#define NUMETAL_STEP(op, assignment)                  \
  template <mutable_vector V>                         \
  constexpr V& operator op(V& target) {               \
    return target assignment 1;                       \
  }                                                   \
  template <mutable_vector V>                         \
  constexpr unpacked<V> operator op(V& target, int) { \
    const unpacked<V> before = target;                \
    target assignment 1;                              \
    return before;                                    \
  }

NUMETAL_STEP(++, +=)
NUMETAL_STEP(--, -=)

#undef NUMETAL_OPERATOR
#undef NUMETAL_ASSIGNMENT
#undef NUMETAL_ARITHMETIC
#undef NUMETAL_SHIFT
#undef NUMETAL_STEP

}  // namespace __numetal
