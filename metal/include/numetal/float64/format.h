// IEEE 754's binary64 layout: taking it apart, rounding into it, and what needs only its bits.
// In namespace ieee, a float64 is the `ulong` of its bits.
#ifndef NUMETAL_FLOAT64_FORMAT_H
#define NUMETAL_FLOAT64_FORMAT_H

#include "integers.h"

namespace nm {
namespace ieee {

enum : ulong {
  kSignBit = 1ul << 63,
  kHiddenBit = 1ul << 52,
  kOne = 0x3fful << 52,
  kInfinity = 0x7fful << 52,
  kNan = 0xffful << 51,
};

// Zero and infinity take these exponents, so far out of range that most formulas need no case for
// them: whatever they are multiplied by, the result rounds to zero or infinity.
enum : int { kZeroExponent = -(1 << 16), kInfiniteExponent = 1 << 16 };

constexpr ulong size_of(ulong x) { return x & (kSignBit - 1); }
constexpr ulong sign_of(ulong x) { return x & kSignBit; }
constexpr bool is_negative(ulong x) { return sign_of(x) != 0ul; }
constexpr bool is_nan(ulong x) { return size_of(x) > kInfinity; }
constexpr bool is_finite(ulong x) { return size_of(x) < kInfinity; }
constexpr int exponent_field(ulong x) { return int((upper(x) >> 20) & 0x7ffu); }

// significand * 2^(exponent - 63). The significand's top bit is set, unless the number is zero.
struct Extended {
  ulong significand;
  int exponent;
  bool negative;
};

// bits * 2^(exponent - 63), for any bits.
inline Extended normalized(ulong bits, int exponent, bool negative = false) {
  const int shift = leading_zeros(bits) & 63;
  return Extended{bits << shift, bits != 0ul ? exponent - shift : int(kZeroExponent), negative};
}

// Exact. NaN becomes an infinity.
inline Extended extended(ulong x) {
  const int field = exponent_field(x);
  if (uint(field - 1) < 2046u) return Extended{(x << 11) | kSignBit, field - 1023, is_negative(x)};
  if (field == 0) return normalized(x << 11, -1022, is_negative(x));
  return Extended{kSignBit, kInfiniteExponent, is_negative(x)};
}

// The bits of the number nearest to significand * 2^(exponent - 62), with ties to even, in the
// format with that fraction and bias. Bit 62 leads the significand, and bit 0 is set if more would
// follow.
template <int kFractionBits, int kBias>
constexpr ulong rounded_size(ulong significand, int exponent) {
  int field = exponent + kBias - 1;  // The leading bit adds the other 1, and so does a carry.
  if (uint(field) >= uint(2 * kBias)) {
    if (field > 0) return ulong(2 * kBias + 1) << kFractionBits;
    significand = shifted_sticky(significand, -field);
    field = 0;
  }
  const int spare = 62 - kFractionBits;
  const ulong increment = (1ul << (spare - 1)) - 1ul + ((significand >> spare) & 1ul);
  return (ulong(field) << kFractionBits) + ((significand + increment) >> spare);
}

constexpr ulong rounded(ulong sign, ulong significand, int exponent) {
  return sign | rounded_size<52, 1023>(significand, exponent);
}

inline ulong rounded(Extended x) {
  return rounded(ulong(x.negative) << 63, (x.significand >> 1) | (x.significand & 1ul), x.exponent);
}

// The bits of the nearest number in a narrower format, whose sign is bit kSignPlace.
template <int kSignPlace, int kFractionBits, int kBias>
inline uint narrowed(ulong x) {
  const Extended value = extended(x);
  const uint size =
      uint(rounded_size<kFractionBits, kBias>(value.significand >> 1, value.exponent));
  return (uint(value.negative) << kSignPlace) | size | (uint(is_nan(x)) << (kFractionBits - 1));
}

// Rounded once, which going through float would not be.
inline half to_half(ulong x) { return as_type<half>(ushort(narrowed<15, 10, 15>(x))); }

inline ulong ldexp(ulong x, int power) {
  Extended value = extended(x);
  value.exponent += metal::clamp(power, -4096, 4096);
  return is_nan(x) ? x : rounded(value);
}

inline ulong frexp(ulong x, thread int& power) {
  const bool is_ordinary = is_finite(x) && size_of(x) != 0ul;
  power = is_ordinary ? extended(x).exponent + 1 : 0;
  return ldexp(x, -power);
}

inline ulong next_after(ulong from, ulong toward) {
  if (is_nan(from) || is_nan(toward)) return kNan;
  if (from == toward || size_of(from | toward) == 0ul) return toward;
  if (size_of(from) == 0ul) return sign_of(toward) | 1ul;
  return size_of(from) > size_of(toward) || is_negative(from ^ toward) ? from - 1ul : from + 1ul;
}

}  // namespace ieee
}  // namespace nm

#endif
