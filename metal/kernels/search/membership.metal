// Whether each value equals one of some candidates, by a hash table with linear probing.
//
// The table starts as zeros, and is at most half full. A slot holds the number of a candidate,
// and two flags. So an empty slot names the first candidate, with which it is harmless to compare.
#include "sort/order.metal"

#define IS_TAKEN 0x80000000u
#define IS_PASSED 0x40000000u  // A candidate found the slot taken, and went on to the next.
#define NUMBER_MASK (IS_PASSED - 1)

struct Membership {
  Index first;
  Index slot_bits;
  Index inverts;
};

// The high bits of a product with 2^32 over the golden ratio depend on all the bits of a word.
inline uint first_slot(Key key, constant Membership& table) {
  uint hash = 0;
  UNROLL for (int word = 0; word < WORDS; ++word) {
    hash = (hash ^ key.words[word]) * 0x9e3779b1u;
    hash ^= hash >> 15;
  }
  return (hash * 0x9e3779b1u) >> (32 - uint(table.slot_bits));
}

inline uint next_slot(uint slot, constant Membership& table) {
  return (slot + 1) & ((1u << uint(table.slot_bits)) - 1);
}

inline bool is_nan_key(Key key) {
  return (KIND == FLOATING || KIND == COMPLEX) && key.words[WORDS - 1] >= ALL_ONES - 1;
}

kernel void enter_candidates(device const Bits* candidates, device atomic_uint* slots,
                             constant Membership& table, uint place [[thread_position_in_grid]]) {
  const uint number = uint(table.first) + place;
  const Key key = key_of(candidates[number]);
  uint slot = first_slot(key, table);
  while (true) {
    uint entry = atomic_load_explicit(&slots[slot], memory_order_relaxed);
    if (entry == 0) {
      if (atomic_compare_exchange_weak_explicit(&slots[slot], &entry, IS_TAKEN | number,
                                                memory_order_relaxed, memory_order_relaxed)) {
        return;
      }
    } else {
      if (is_equal(key_of(candidates[entry & NUMBER_MASK]), key)) return;
      if ((entry & IS_PASSED) == 0) {
        atomic_fetch_or_explicit(&slots[slot], IS_PASSED, memory_order_relaxed);
      }
      slot = next_slot(slot, table);
    }
  }
}

kernel void find_values(device const Bits* values, device const Bits* candidates,
                        device const uint* slots, device uchar* answers, constant Membership& table,
                        uint place [[thread_position_in_grid]]) {
  const Index i = table.first + Index(place);
  const Key key = key_of(values[i]);
  uint slot = first_slot(key, table), entry;
  bool is_found;
  do {
    entry = slots[slot];
    is_found = is_equal(key_of(candidates[entry & NUMBER_MASK]), key);
    slot = next_slot(slot, table);
    // One test, which is seldom true. A CPU could not predict a branch on `is_found`.
  } while ((entry & IS_PASSED) > uint(is_found) * IS_PASSED);
  answers[i] = uchar((is_found && !is_nan_key(key)) != (table.inverts != 0));
}
