// Which bin an element belongs to, and what it adds there.
//
// The host defines Input; THRESHOLDS, which is 0 if each element is its own bin's number; WEIGHTS;
// and CELL_WORDS, the size of a bin in a private table. A bin's total is two words, so that 32-bit
// atomics suffice: the halves of an int64, or a float and the sum of its rounding errors.
#ifndef NUMETAL_BINS_METAL
#define NUMETAL_BINS_METAL

#include "common/blocks.metal"
#include "histogram/locate.metal"

#define NO_WEIGHTS 0
#define INTEGER_WEIGHTS 1
#define FLOAT_WEIGHTS 2
static_assert(CELL_WORDS == (WEIGHTS == NO_WEIGHTS ? 1 : 2),
              "CELL_WORDS must be 1 for counts and 2 for weights");

struct Binning {
  Index size;
  Index head;  // Elements before the first aligned pack.
  Index bins;  // Also the number that stands for no bin.
  // How many times a private table holds each bin: a power of two.
  Index copies;
  float origin, scale, margin;  // See Locator.
};

#if THRESHOLDS

#define THRESHOLDS_PARAMETER device const Input *thresholds,

inline Locator<Input> make_locator(device const Input* thresholds, constant Binning& binning) {
  return {thresholds, int(binning.bins), binning.origin, binning.scale, binning.margin};
}

#else
#define THRESHOLDS_PARAMETER
#endif

#if WEIGHTS == NO_WEIGHTS
#define WEIGHTS_PARAMETER
#define AMOUNT(i) uint2(1, 0)
#elif WEIGHTS == INTEGER_WEIGHTS
#define WEIGHTS_PARAMETER device const uint2 *weights,
#define AMOUNT(i) weights[i]
#else
#define WEIGHTS_PARAMETER device const uint *weights,
#define AMOUNT(i) uint2(weights[i], 0)
#endif

inline uint add_words(uint a, uint b) {
  return WEIGHTS == FLOAT_WEIGHTS ? as_type<uint>(as_type<float>(a) + as_type<float>(b)) : a + b;
}

// What x + y loses. Not finite if the sum is not.
inline float rounding_error(float x, float y) {
  const float sum = x + y, y_taken = sum - x;
  return (x - (sum - y_taken)) + (y - y_taken);
}

// What add_words loses, which belongs in the second word: the carry, or the rounding error.
inline uint lost_in_adding(uint a, uint b) {
  if (WEIGHTS != FLOAT_WEIGHTS) return a + b < a ? 1 : 0;
  const float error = rounding_error(as_type<float>(a), as_type<float>(b));
  return isfinite(error) ? as_type<uint>(error) : 0;
}

// 2^21. A float has 24 bits, so errors this much smaller are 4 to 8 units in its last place.
#define LARGE_ERROR_RATIO 2097152.0f

// Whether the rounding errors have grown past a few units in the total's last place. They then move
// to the first word. Left to grow, their own sum would start to lose digits.
inline bool errors_are_large(uint2 total) {
  return WEIGHTS == FLOAT_WEIGHTS &&
         fabs(as_type<float>(total.y)) * LARGE_ERROR_RATIO > fabs(as_type<float>(total.x));
}

inline uint2 add_totals(uint2 a, uint2 b) {
  const uint2 sum =
      uint2(add_words(a.x, b.x), add_words(a.y, add_words(b.y, lost_in_adding(a.x, b.x))));
  if (!errors_are_large(sum)) return sum;
  return uint2(add_words(sum.x, sum.y), lost_in_adding(sum.x, sum.y));
}

// Returns the last sum that it stored, and what its additions lost.
template <typename Pointer>
inline uint2 add_to_word(Pointer word, uint amount) {
  uint2 result = uint2(0, 0);
  while (amount != 0) {
    // To add a float, swap the word for zero, add, and swap the sum back in. If another thread
    // stored something meanwhile, that comes out, and is added next. Compare-and-swap lets only one
    // contender through at a time: an H100 took over three minutes for 20 million in one bin.
    const uint old = WEIGHTS == FLOAT_WEIGHTS
                         ? atomic_exchange_explicit(word, 0u, memory_order_relaxed)
                         : atomic_fetch_add_explicit(word, amount, memory_order_relaxed);
    result = uint2(add_words(old, amount), add_words(result.y, lost_in_adding(old, amount)));
    if (WEIGHTS != FLOAT_WEIGHTS) break;
    amount = atomic_exchange_explicit(word, result.x, memory_order_relaxed);
  }
  return result;
}

template <typename Pointer>
inline void add_atomically(Pointer total, uint2 amount) {
  const uint2 first = add_to_word(total, amount.x);
  const uint errors = add_to_word(total + 1, add_words(amount.y, first.y)).x;
  if (amount.x == 0 || !errors_are_large(uint2(first.x, errors))) return;
  // The exchange gives the errors to one thread alone, so nothing is added twice.
  const uint moved = atomic_exchange_explicit(total + 1, 0u, memory_order_relaxed);
  add_to_word(total + 1, add_to_word(total, moved).y);
}

#endif
