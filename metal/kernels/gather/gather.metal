// A gather on a GPU. The host defines ITEMS, the words of each thread.
#include "gather/places.metal"

#define APPLY(n, T) offset += offset_for(indices##n[places[i].at[n]], layout.picked[n - 1], valid);

// Neighbouring threads take neighbouring words. Each starts all its loads before its first store.
WHOLE_GROUP kernel void gather_tiles(device const Word* source,
                                     EACH_PICK(PARAMETER) device Word* results,
                                     device atomic_uint* outside, constant Layout& layout,
                                     uint group [[threadgroup_position_in_grid]],
                                     uint member [[thread_index_in_threadgroup]]) {
  const Index begin = (layout.first + Index(group)) * (ITEMS * GROUP_SIZE) + Index(member);
  Index numbers[ITEMS];
  UNROLL for (int i = 0; i < ITEMS; ++i) numbers[i] = min(begin + i * GROUP_SIZE, layout.size - 1);
  Places places[ITEMS];
  locate<ITEMS>(numbers, places, layout);

  bool valid = true;
  Word words[ITEMS];
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    Index offset = places[i].at[0];
    EACH_PICK(APPLY)
    words[i] = source[offset];
  }
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    if (begin + i * GROUP_SIZE < layout.size) results[begin + i * GROUP_SIZE] = words[i];
  }
  if (!valid) atomic_store_explicit(outside, 1u, memory_order_relaxed);
}
