// NumPy's sorting order as unsigned keys, computed from an element's bits: zeros of either sign
// are equal, and so are all true bytes, and all NaNs, which come last.
//
// The host defines KIND. An element is WORDS of Word, the low one first, so none of this needs
// 64-bit arithmetic.
#ifndef NUMETAL_ORDER_METAL
#define NUMETAL_ORDER_METAL

#include "common/blocks.metal"

#define UNSIGNED 0
#define SIGNED 1
#define FLOATING 2
#define COMPLEX 3
#define BOOLEAN 4

#define WORD_BITS (8 * uint(sizeof(Word)))
#define SIGN_BIT (1u << (WORD_BITS - 1))
#define NAN_KEY (SIGN_BIT | (SIGN_BIT - 1))

typedef Pack<Word, WORDS> Bits;

struct Key {
  uint low, high;
};

inline uint floating_key(uint bits) {
  const uint magnitude = bits & (SIGN_BIT - 1);
  const uint infinity = WORD_BITS == 16 ? 0x7c00u : 0x7f800000u;
  if (magnitude > infinity) return NAN_KEY;
  return bits == magnitude ? SIGN_BIT + magnitude : SIGN_BIT - magnitude;
}

inline Key key_of(Bits bits) {
  const uint first = bits.items[0], last = bits.items[WORDS - 1];
  if (KIND == BOOLEAN) return Key{uint(first != 0), 0};
  if (KIND == FLOATING) return Key{floating_key(first), 0};
  if (KIND == COMPLEX) {
    // Numbers, then those with a NaN imaginary part, then those with a NaN real part.
    const uint real = floating_key(first), imaginary = floating_key(last);
    if (imaginary == NAN_KEY && real != NAN_KEY) return Key{real, NAN_KEY - 1};
    return Key{imaginary, real};
  }
  const uint top = KIND == SIGNED ? last ^ SIGN_BIT : last;
  return WORDS == 1 ? Key{top, 0} : Key{first, top};
}

inline bool precedes(Key a, Key b) { return a.high != b.high ? a.high < b.high : a.low < b.low; }

#endif
