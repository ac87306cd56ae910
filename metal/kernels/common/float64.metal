// float64 and complex128 as element types. _expressions/dialects.py puts this first in a text that
// names one, so the templates in the other headers see its overloads.
#ifndef NUMETAL_FLOAT64_METAL
#define NUMETAL_FLOAT64_METAL

#include <numetal/float64.h>

typedef nm::float64 float64;

// As in float_bits.metal. No device takes a subnormal float64 for zero.
inline bool is_nonzero(float64 x) { return bool(x); }
inline float64 negated(float64 x) { return -x; }
inline float64 unsigned_part(float64 x) { return nm::fabs(x); }
inline float64 with_sign(float64 size, float64 sign) { return nm::copysign(size, sign); }
inline bool is_same_number(float64 a, float64 b) { return a == b; }

#include "common/types.metal"

typedef Complex<float64> complex128;

template <>
inline half Converter<half>::from(float64 x) {
  return half(x);
}

template <>
struct Precision<float64> {
  enum { is_float = true };
  static float64 half_pi() { return float64::from_bits(0x3ff921fb54442d18ul); }
  static float64 radians_per_degree() { return float64::from_bits(0x3f91df46a2529d39ul); }
  static float64 degrees_per_radian() { return float64::from_bits(0x404ca5dc1a63c1f8ul); }
  static float64 log_of_two() { return float64::from_bits(0x3fe62e42fefa39eful); }
  static float64 log2_of_e() { return float64::from_bits(0x3ff71547652b82feul); }
  static float64 log10_of_e() { return float64::from_bits(0x3fdbcb7b1526e50eul); }
  static float64 near_overflow() { return float64::from_bits(0x7fa0000000000000ul); }   // 2^1019
  static float64 near_underflow() { return float64::from_bits(0x0300000000000000ul); }  // 2^-975
  static float64 dwarfs_one() { return 1e17f; }
  static float64 tanh_is_one() { return 22.0f; }
};

namespace nm {

// As in real_math.metal.
inline float64 real_log1p(float64 x) { return log1p(x); }
inline float64 real_expm1(float64 x) { return expm1(x); }
inline float64 real_hypot(float64 x, float64 y) { return hypot(x, y); }
inline float64 real_cbrt(float64 x) { return cbrt(x); }

// As in exponents.metal.
inline float64 real_ldexp(float64 x, int power) { return ldexp(x, power); }

// These two leave out the rounding step of `frexp`, which takes several times as long on a CPU.
inline float64 real_mantissa(float64 x) {
  const ulong size = ieee::size_of(to_bits(x));
  const ulong digits = size << metal::max(ieee::leading_zeros(size) - 11, 0);
  const float64 mantissa = float64::from_bits((1022ul << 52) | (digits & (ieee::kHiddenBit - 1ul)));
  return is_nonzero(x) && isfinite(x) ? with_sign(mantissa, x) : x;
}

inline int real_exponent(float64 x) {
  const ulong size = ieee::size_of(to_bits(x));
  const int field = size < ieee::kHiddenBit ? 12 - ieee::leading_zeros(size) : int(size >> 52);
  return is_nonzero(x) && isfinite(x) ? field - 1022 : 0;
}

inline float64 real_spacing(float64 x) {
  const float64 start = is_nonzero(x) ? x : float64(0.0f);
  return nm::nextafter(start, with_sign(float64(INFINITY), start)) - start;
}

}  // namespace nm

#endif
