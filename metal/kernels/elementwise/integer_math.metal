// NumPy's integer functions. In MSL signed overflow, division by zero and `%` with a negative
// operand are undefined, so each works in U: the unsigned type of 32 bits, or of 64 for such a T.
// A 64-bit type may be a struct from soft_int64.metal, so use `convert`, never a cast.
#ifndef NUMETAL_INTEGER_MATH_METAL
#define NUMETAL_INTEGER_MATH_METAL

#include "common/types.metal"

namespace nm {

template <typename T>
inline bool below_zero(T x) {
  return x < convert<T>(0);
}

template <typename U, typename T>
inline U magnitude(T x) {
  return below_zero(x) ? -convert<U>(x) : convert<U>(x);
}

template <typename U, typename T>
inline T integer_floor_divide(T a, T b) {
  if (!convert<bool>(b)) return b;
  const U dividend = magnitude<U>(a), divisor = magnitude<U>(b);
  const U quotient = dividend / divisor;
  if (below_zero(a) == below_zero(b)) return convert<T>(quotient);
  return convert<T>(-quotient - convert<U>(quotient * divisor != dividend));
}

// With the sign of the divisor.
template <typename U, typename T>
inline T integer_remainder(T a, T b) {
  if (!convert<bool>(b)) return b;
  return convert<T>(convert<U>(a) - convert<U>(integer_floor_divide<U>(a, b)) * convert<U>(b));
}

// With the sign of the dividend.
template <typename U, typename T>
inline T integer_fmod(T a, T b) {
  if (!convert<bool>(b)) return b;
  const U rest = magnitude<U>(a) % magnitude<U>(b);
  return convert<T>(below_zero(a) ? -rest : rest);
}

// A negative exponent gives the true value, truncated.
template <typename U, typename T>
inline T integer_power(T base, T exponent) {
  const U one = convert<U>(1);
  if (below_zero(exponent) && magnitude<U>(base) != one) return convert<T>(0);
  U result = one, factor = convert<U>(base);
  for (U bits = magnitude<U>(exponent); convert<bool>(bits); bits = bits >> 1u) {
    if ((bits & one) == one) result = result * factor;
    factor = factor * factor;
  }
  return convert<T>(result);
}

template <typename U>
inline U euclid(U a, U b) {
  while (convert<bool>(b)) {
    const U rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

template <typename U, typename T>
inline T integer_gcd(T a, T b) {
  return convert<T>(euclid(magnitude<U>(a), magnitude<U>(b)));
}

template <typename U, typename T>
inline T integer_lcm(T a, T b) {
  if (!convert<bool>(a)) return a;
  const U first = magnitude<U>(a), second = magnitude<U>(b);
  return convert<T>(first / euclid(first, second) * second);
}

template <typename U, typename T>
inline uchar count_bits(T x) {
  const U size = magnitude<U>(x);
  return uchar(popcount(convert<uint>(size)) + popcount(convert<uint>(size >> 16u >> 16u)));
}

// MSL wraps a shift's count, and NumPy shifts everything out. Two half shifts do that. Choosing
// between a shift and zero would too, but clang for NVIDIA then drops the count's upper 32 bits.
template <typename U, typename T>
inline uint shift_count(T count) {
  const uint width = uint(8 * sizeof(T));
  return convert<U>(count) < convert<U>(width) ? convert<uint>(count) : width;
}

template <typename U, typename T>
inline T shift_left(T x, T count) {
  const uint bits = shift_count<U>(count);
  return convert<T>(convert<U>(x) << (bits / 2u) << (bits - bits / 2u));
}

template <typename U, typename T>
inline T shift_right(T x, T count) {
  const uint bits = shift_count<U>(count);
  return convert<T>(x >> (bits / 2u) >> (bits - bits / 2u));
}

// -1, 0 or 1, exactly, for a signed and an unsigned integer that no one type holds.
template <typename Signed, typename Unsigned>
inline int compare_mixed(Signed a, Unsigned b) {
  if (below_zero(a) || convert<Unsigned>(a) < b) return -1;
  return convert<Unsigned>(a) == b ? 0 : 1;
}

}  // namespace nm

#endif
