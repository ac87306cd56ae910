// Rounding a float64 to a whole number, and converting it to and from other types, in integers.
#ifndef NUMETAL_FLOAT64_CONVERSIONS_H
#define NUMETAL_FLOAT64_CONVERSIONS_H

#include "format.h"

namespace nm {
namespace ieee {

// The bits of x that lie after its point, if its size is 1 or more.
inline ulong fraction_mask(ulong x) {
  return (kHiddenBit - 1ul) >> metal::clamp(exponent_field(x) - 1023, 0, 52);
}

// Adds `increment` to x's fraction and drops that. A size below 1 is 1 from `threshold` on.
inline ulong whole_number(ulong x, ulong increment, ulong threshold) {
  if (size_of(x) < kOne) return sign_of(x) | (size_of(x) >= threshold ? ulong(kOne) : 0ul);
  return (x + (increment & fraction_mask(x))) & ~fraction_mask(x);
}

inline ulong trunc(ulong x) { return whole_number(x, 0ul, kOne); }
inline ulong away_from_zero(ulong x) { return whole_number(x, ~0ul, 1ul); }
inline ulong floor(ulong x) { return is_negative(x) ? away_from_zero(x) : trunc(x); }
inline ulong ceil(ulong x) { return is_negative(x) ? trunc(x) : away_from_zero(x); }

// Ties go away from zero.
inline ulong round(ulong x) {
  return whole_number(x, (fraction_mask(x) >> 1) + 1ul, kOne - kHiddenBit);
}

// Ties go to the even number. For a size from 1 to 2, the odd bit is that of the exponent's field.
inline ulong rint(ulong x) {
  const bool is_odd = (x & (fraction_mask(x) + 1ul)) != 0ul;
  return whole_number(x, (fraction_mask(x) >> 1) + ulong(is_odd), kOne - kHiddenBit + 1ul);
}

// By its bits, because Apple's GPUs take a subnormal float for zero.
inline ulong widened(float x) {
  const uint bits = as_type<uint>(x), size = bits & 0x7fffffffu;
  const ulong sign = ulong(bits >> 31) << 63;
  if (size < 0x800000u) return sign | rounded(normalized(size, 63 - 149));
  return sign | ((ulong(size) << 29) + (ulong(size < 0x7f800000u ? 1023 - 127 : 2047 - 255) << 52));
}

inline ulong widened(ulong x) { return rounded(normalized(x, 63)); }

inline ulong widened(long x) {
  return rounded(normalized(x < 0 ? 0ul - ulong(x) : ulong(x), 63, x < 0));
}

// 32 bits need no rounding.
inline ulong widened(uint x) {
  const uint zeros = metal::clz(x);
  return x == 0u ? 0ul : (ulong(1023u + 30u - zeros) << 52) + (ulong(x) << (21u + zeros));
}

inline ulong widened(int x) { return x < 0 ? kSignBit | widened(0u - uint(x)) : widened(uint(x)); }

inline float to_float(ulong x) { return as_type<float>(narrowed<31, 23, 127>(x)); }

// The size of x, truncated, and no more than `limit`. NaN gives 0, as in MSL.
inline ulong whole_size(ulong x, ulong limit) {
  const int exponent = exponent_field(x) - 1023;
  if (exponent < 0 || is_nan(x)) return 0ul;
  const ulong size = ((x << 11) | kSignBit) >> ((63 - exponent) & 63);
  return exponent > 63 || size > limit ? limit : size;
}

inline ulong to_ulong(ulong x) { return is_negative(x) ? 0ul : whole_size(x, ~0ul); }
inline uint to_uint(ulong x) { return is_negative(x) ? 0u : uint(whole_size(x, 0xfffffffful)); }

inline long to_long(ulong x) {
  const ulong size = whole_size(x, kSignBit - ulong(!is_negative(x)));
  return long(is_negative(x) ? 0ul - size : size);
}

inline int to_int(ulong x) {
  const uint size = uint(whole_size(x, 0x80000000ul - ulong(!is_negative(x))));
  return int(is_negative(x) ? 0u - size : size);
}

}  // namespace ieee
}  // namespace nm

#endif
