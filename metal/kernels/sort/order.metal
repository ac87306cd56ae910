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
#define ALL_ONES (SIGN_BIT | (SIGN_BIT - 1))
#define PART_WORDS (KIND == COMPLEX ? WORDS / 2 : WORDS)  // Of one real number.

typedef Pack<Word, WORDS> Bits;

// The low word is first.
struct Key {
  uint words[WORDS];
};

// The key of a float, of one word or two. With one, `low` is zero and stays unused.
struct RealKey {
  uint low, high;
};

inline bool is_nan_bits(uint low, uint high) {
  const uint infinity = WORD_BITS == 16 ? 0x7c00u : (PART_WORDS == 1 ? 0x7f800000u : 0x7ff00000u);
  return ((high & (SIGN_BIT - 1)) | uint(low != 0)) > infinity;
}

inline RealKey floating_key(Bits bits, int first) {
  const uint low = PART_WORDS == 2 ? bits.items[first] : 0,
             high = bits.items[first + PART_WORDS - 1];
  const uint magnitude = high & (SIGN_BIT - 1);
  // A negative number's magnitude is subtracted. With masks, since branches cost a sort dearly.
  const uint sign = 0u - (high >> (WORD_BITS - 1));
  const uint if_nan = (0u - uint(is_nan_bits(low, high))) & ALL_ONES;
  return RealKey{((low ^ sign) - sign) | if_nan,
                 (SIGN_BIT + (magnitude ^ sign) + (sign & uint(low == 0))) | if_nan};
}

inline void set_part(thread Key& key, int first, RealKey part) {
  key.words[first] = part.low;
  key.words[first + PART_WORDS - 1] = part.high;
}

inline Key key_of(Bits bits) {
  Key key;
  UNROLL for (int word = 0; word < WORDS; ++word) key.words[word] = bits.items[word];
  if (KIND == BOOLEAN) key.words[0] = uint(key.words[0] != 0);
  if (KIND == SIGNED) key.words[WORDS - 1] ^= SIGN_BIT;
  if (KIND == FLOATING) set_part(key, 0, floating_key(bits, 0));
  if (KIND == COMPLEX) {
    // Numbers, then those with a NaN imaginary part, then those with a NaN real part.
    const RealKey real = floating_key(bits, 0), imaginary = floating_key(bits, WORDS / 2);
    const bool is_between = imaginary.high == ALL_ONES && real.high != ALL_ONES;
    set_part(key, 0, is_between ? real : imaginary);
    set_part(key, WORDS / 2, is_between ? RealKey{0, ALL_ONES - 1} : real);
  }
  return key;
}

// Whether an element is -0.0, a NaN or a true byte above 1, or has such a part. Any two others that
// have one key have the same bits, so their order cannot be seen.
inline bool is_alias(Bits bits) {
  if (KIND == BOOLEAN) return bits.items[0] > 1;
  if (KIND != FLOATING && KIND != COMPLEX) return false;
  bool found = false;
  UNROLL for (int first = 0; first < WORDS; first += PART_WORDS) {
    const uint low = PART_WORDS == 2 ? bits.items[first] : 0,
               high = bits.items[first + PART_WORDS - 1];
    found |= is_nan_bits(low, high) | (high == SIGN_BIT && low == 0);
  }
  return found;
}

// The key's bits from bit `shift` to the end of that word.
inline uint bits_from(Key key, uint shift) {
  // Chosen with constant indices, which keeps the key in registers.
  uint word = key.words[0];
  UNROLL for (uint i = 1; i < WORDS; ++i) word = shift >= 32 * i ? key.words[i] : word;
  return word >> (shift % 32);
}

inline bool precedes(Key a, Key b) {
  bool is_less = a.words[0] < b.words[0];
  UNROLL for (int word = 1; word < WORDS; ++word) {
    is_less = a.words[word] != b.words[word] ? a.words[word] < b.words[word] : is_less;
  }
  return is_less;
}

inline bool is_equal(Key a, Key b) {
  uint differences = 0;
  UNROLL for (int word = 0; word < WORDS; ++word) differences |= a.words[word] ^ b.words[word];
  return differences == 0;
}

#endif
