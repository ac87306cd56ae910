// Decimal constants, at compile time: MSL would round the literal 0.1 to a float.
#ifndef NUMETAL_FLOAT64_DECIMAL_H
#define NUMETAL_FLOAT64_DECIMAL_H

#include "format.h"

namespace nm {
namespace ieee {

// The bits of digits * 10^power, rounded to nearest. The number is scaled by powers of five, in
// words that keep at least 160 bits. So it is exact where it could be a tie, and otherwise far more
// precise than 19 digits can come to one.
constexpr ulong from_decimal(long digits, int power) {
  const ulong sign = digits < 0 ? ulong(kSignBit) : 0ul;
  const ulong size = digits < 0 ? 0ul - ulong(digits) : ulong(digits);
  if (size == 0ul || power < -400) return sign;
  if (power > 400) return sign | kInfinity;

  // The highest word comes first, and `exponent` is that of its top bit.
  const int shift = upper(size) == 0u ? 32 : 0;
  uint words[8] = {0u, upper(size << shift), uint(size << shift), 0u, 0u, 0u, 0u, 0u};
  int exponent = 95 - shift + power;
  bool is_inexact = false;
  for (int left = power < 0 ? -power : power; left > 0; left -= 13) {
    uint factor = 1u;
    for (int i = 0; i < left && i < 13; ++i) factor *= 5u;
    ulong carry = 0ul;
    if (power > 0) {
      for (int i = 7; i >= 0; --i) {
        carry = product(words[i], factor) + upper(carry);
        words[i] = uint(carry);
      }
    } else {
      for (int i = 0; i < 8; ++i) {
        carry = (carry << 32) | words[i];
        words[i] = uint(carry / factor);
        carry %= factor;
      }
      is_inexact = is_inexact || carry != 0ul;
    }
    // Keep the first word free for a product's carry, and the second in use.
    if (words[0] != 0u) {
      is_inexact = is_inexact || words[7] != 0u;
      for (int i = 7; i >= 0; --i) words[i] = i > 0 ? words[i - 1] : 0u;
      exponent += 32;
    } else if (words[1] == 0u) {
      for (int i = 1; i < 8; ++i) words[i] = i < 7 ? words[i + 1] : 0u;
      exponent -= 32;
    }
  }

  ulong high = (ulong(words[1]) << 32) | words[2], low = (ulong(words[3]) << 32) | words[4];
  for (int step = 32; step > 0; step /= 2) {
    if ((high >> (64 - step)) == 0ul) {
      high = (high << step) | (low >> (64 - step));
      low <<= step;
      exponent -= step;
    }
  }
  is_inexact = is_inexact || ((high & 1ul) | low | words[5] | words[6] | words[7]) != 0ul;
  return rounded(sign, (high >> 1) | ulong(is_inexact), exponent - 32);
}

}  // namespace ieee
}  // namespace nm

#endif
