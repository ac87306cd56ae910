// A short cut for a pass of the radix sort.
//
// When no positions are wanted, a pass need only keep the order of the lower bytes, by which the
// row is sorted already. In the early passes a tile has few values of those, and the elements that
// share one, a *class*, may be ranked in any order. Atomics do that much faster than sort_tags.
#include "sort/radix_counts.metal"

#define CLASSES COUNTER_WORDS

inline uint lower_bytes(Bits bits, constant Radix& radix) {
  return (key_of(bits).words[0] ^ uint(radix.flip)) & ((1u << (uint(radix.shift) % 32)) - 1);
}

// Gives each item its rank in the sorted tile. `cursors` has a row for each class, of which the
// first holds Digit::below and the others zero.
inline void rank_by_class(thread uint* ranks, thread const Bits* items, uint lowest, uint classes,
                          threadgroup atomic_uint* cursors, constant Radix& radix, uint member) {
  if (classes == 1) {
    UNROLL for (uint item = 0; item < ITEMS; ++item) {
      ranks[item] = add_to(cursors[digit_of(items[item], radix)], 1u);
    }
    return;
  }
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    const uint cursor =
        (lower_bytes(items[item], radix) - lowest) * DIGITS + digit_of(items[item], radix);
    ranks[item] = cursor << 16 | add_to(cursors[cursor], 1u);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  uint before = 0;
  NO_UNROLL for (uint cursor = member; cursor < classes * DIGITS; cursor += DIGITS) {
    const uint count = value_of(cursors[cursor]);
    set_to(cursors[cursor], before);
    before += count;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    ranks[item] = (ranks[item] & 0xffffu) + value_of(cursors[ranks[item] >> 16]);
  }
}

// Sends each item to the thread that holds its rank.
inline void exchange(thread Bits* items, thread const uint* ranks, threadgroup uint* staging,
                     uint member) {
  UNROLL for (uint word = 0; word < WORDS; ++word) {
    if (word > 0) threadgroup_barrier(mem_flags::mem_threadgroup);
    UNROLL for (uint item = 0; item < ITEMS; ++item) staging[ranks[item]] = items[item].items[word];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    UNROLL for (uint item = 0; item < ITEMS; ++item) {
      items[item].items[word] = Word(staging[item * GROUP_SIZE + member]);
    }
  }
}
