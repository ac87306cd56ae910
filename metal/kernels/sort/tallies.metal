// Short names for the atomic operations on a threadgroup's counters.
#ifndef NUMETAL_TALLIES_METAL
#define NUMETAL_TALLIES_METAL

#include "common/blocks.metal"

inline uint value_of(threadgroup atomic_uint& tally) {
  return atomic_load_explicit(&tally, memory_order_relaxed);
}

inline void set_to(threadgroup atomic_uint& tally, uint value) {
  atomic_store_explicit(&tally, value, memory_order_relaxed);
}

// Returns what it was.
inline uint add_to(threadgroup atomic_uint& tally, uint amount) {
  return atomic_fetch_add_explicit(&tally, amount, memory_order_relaxed);
}

inline void set_bits(threadgroup atomic_uint& flags, uint bits) {
  atomic_fetch_or_explicit(&flags, bits, memory_order_relaxed);
}

#endif
