// A float as a mantissa and a power of two. These work on the bits, so that every device keeps
// subnormal numbers, and takes any exponent. float64.metal has their doubles.
#ifndef NUMETAL_EXPONENTS_METAL
#define NUMETAL_EXPONENTS_METAL

#include "common/types.metal"

namespace nm {

// |x| is digits * 2^(exponent - 24). Bit 23 of the digits is set, unless x is zero.
struct SplitFloat {
  uint digits;
  int exponent;
  bool is_ordinary;  // Neither zero, infinite nor NaN.
};

inline SplitFloat split_float(float x) {
  const uint size = as_type<uint>(x) & ~FLOAT_SIGN, field = size >> 23;
  // As an integer, a subnormal number converts to a normal float with the same digits.
  const uint normal = field == 0u ? as_type<uint>(float(int(size))) : size;
  const int exponent = int(normal >> 23) - (field == 0u ? 126 + 149 : 126);
  return SplitFloat{(normal & 0x7fffffu) | 0x800000u, exponent, size - 1u < 0x7f7fffffu};
}

inline int real_exponent(float x) {
  const SplitFloat parts = split_float(x);
  return parts.is_ordinary ? parts.exponent : 0;
}

inline float real_mantissa(float x) {
  const SplitFloat parts = split_float(x);
  return parts.is_ordinary ? with_sign(as_type<float>((125u << 23) + parts.digits), x) : x;
}

inline float real_ldexp(float x, int power) {
  const SplitFloat parts = split_float(x);
  const int field = parts.exponent + power + 126;
  const uint normal = (uint(metal::clamp(field, 1, 254) - 1) << 23) + parts.digits;
  // A subnormal result drops digits, and rounds to the nearest, with ties going to even.
  const uint dropped = uint(metal::clamp(1 - field, 1, 25));
  const uint bias = (1u << (dropped - 1u)) - 1u + ((parts.digits >> dropped) & 1u);
  const uint subnormal = (parts.digits + bias) >> dropped;
  const uint size = field > 254 ? 0x7f800000u : (field > 0 ? normal : subnormal);
  return parts.is_ordinary ? with_sign(as_type<float>(size), x) : x;
}

// Past 4096, every float64 overflows or vanishes. I may be a struct from soft_int64.metal.
template <typename I>
inline int bounded_power(I power) {
  if (power > convert<I>(4096)) return 4096;
  return power < convert<I>(-4096) ? -4096 : convert<int>(power);
}

// The step away from zero.
inline float real_spacing(float x) {
  const uint size = as_type<uint>(x) & ~FLOAT_SIGN;
  if (size >= 0x7f800000u) return NAN;
  const float step = real_ldexp(1.0f, metal::max(int(size >> 23), 1) - 150);
  return with_sign(size == 0x7f7fffffu ? INFINITY : step, is_nonzero(x) ? x : 1.0f);
}

}  // namespace nm

#endif
