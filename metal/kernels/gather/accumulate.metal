// Atomic addition to the 32-bit words of an element, for `add.at`.
#ifndef NUMETAL_ACCUMULATE_METAL
#define NUMETAL_ACCUMULATE_METAL

#include "common/types.metal"

namespace nm {

// For GPUs without float atomics.
inline bool add_float_word(device atomic_uint* word, uint addend) {
  uint seen = atomic_load_explicit(word, memory_order_relaxed);
  while (!atomic_compare_exchange_weak_explicit(
      word, &seen, as_type<uint>(as_type<float>(seen) + as_type<float>(addend)),
      memory_order_relaxed, memory_order_relaxed)) {
  }
  return true;
}

// The low word of a 64-bit integer carries into the next.
inline bool add_integer_word(device atomic_uint* word, uint addend, bool carries) {
  const uint before = atomic_fetch_add_explicit(word, addend, memory_order_relaxed);
  if (carries && before + addend < before) {
    atomic_fetch_add_explicit(word + 1, 1u, memory_order_relaxed);
  }
  return true;
}

}  // namespace nm

#endif
