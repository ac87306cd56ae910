// Integer helpers for float64. Products are made of 32-bit ones, which is what GPUs have.
#ifndef NUMETAL_FLOAT64_INTEGERS_H
#define NUMETAL_FLOAT64_INTEGERS_H

#include <metal_stdlib>

namespace nm {
namespace ieee {

struct Uint128 {
  ulong high, low;
};

constexpr uint upper(ulong x) { return uint(x >> 32); }
constexpr ulong product(uint a, uint b) { return ulong(a) * ulong(b); }

inline int leading_zeros(ulong x) {
  return int(upper(x) != 0u ? metal::clz(upper(x)) : 32u + metal::clz(uint(x)));
}

// Shifts a number below 2^63 right by any count. The last bit is set if a lost one was.
constexpr ulong shifted_sticky(ulong x, int count) {
  const int bounded = count < 63 ? count : 63;
  const ulong kept = x >> bounded;
  return kept | ulong((kept << bounded) != x);
}

inline Uint128 full_product(ulong a, ulong b) {
  const ulong low = product(uint(a), uint(b));
  const ulong first = product(upper(a), uint(b)) + upper(low);
  const ulong second = product(uint(a), upper(b)) + uint(first);
  return Uint128{product(upper(a), upper(b)) + upper(first) + upper(second),
                 (second << 32) | uint(low)};
}

// a * b / 2^64, less up to 2.
inline ulong high_product(ulong a, ulong b) {
  return product(upper(a), upper(b)) + metal::mulhi(upper(a), uint(b)) +
         metal::mulhi(uint(a), upper(b));
}

inline bool is_zero(Uint128 x) { return (x.high | x.low) == 0ul; }

inline int leading_zeros(Uint128 x) {
  return x.high != 0ul ? leading_zeros(x.high) : 64 + leading_zeros(x.low);
}

inline Uint128 operator+(Uint128 a, Uint128 b) {
  const ulong low = a.low + b.low;
  return Uint128{a.high + b.high + ulong(low < a.low), low};
}

inline Uint128 operator-(Uint128 a, Uint128 b) {
  return Uint128{a.high - b.high - ulong(a.low < b.low), a.low - b.low};
}

inline Uint128 operator-(Uint128 x) { return Uint128{0ul, 0ul} - x; }

// The count is from 0 to 127. Bits that change words move in two steps, as a shift by 64 would
// wrap.
inline Uint128 operator<<(Uint128 x, int count) {
  const int bits = count & 63;
  if (count >= 64) return Uint128{x.low << bits, 0ul};
  return Uint128{(x.high << bits) | (x.low >> 1 >> (63 - bits)), x.low << bits};
}

// The count is not negative.
inline Uint128 operator>>(Uint128 x, int count) {
  const int bits = count & 63;
  if (count >= 64) return Uint128{0ul, count < 128 ? x.high >> bits : 0ul};
  return Uint128{x.high >> bits, (x.low >> bits) | (x.high << 1 << (63 - bits))};
}

// a * b / 2^64, less up to 2.
inline Uint128 high_product(Uint128 a, ulong b) {
  return full_product(a.high, b) + Uint128{0ul, high_product(a.low, b)};
}

// 2^63 / (divisor + 1), less up to 1.1, for a divisor whose top bit is set. The estimate is biased
// downward by more than a fast division can err, and Newton's step keeps it below.
inline uint reciprocal(uint divisor) {
  const uint estimate = uint(metal::fast::divide(0x1.ffffep62f, float(divisor)));
  const ulong shortfall = (1ul << 63) - product(estimate, divisor) - estimate;
  return estimate + (metal::mulhi(estimate, uint(shortfall >> 13)) >> 18);
}

// 2^47 / sqrt(x), less up to 5, for an x of at least 2^30.
inline uint reciprocal_root(uint x) {
  const uint estimate = uint(metal::fast::rsqrt(float(x)) * 0x1.ffffep46f);
  const ulong shortfall = (1ul << 62) - product(metal::mulhi(estimate, estimate), x);
  return estimate + (metal::mulhi(estimate, uint(shortfall >> 13)) >> 18) - 3u;
}

}  // namespace ieee
}  // namespace nm

#endif
