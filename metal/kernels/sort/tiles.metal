// How a group sorts a tile of ITEMS elements for each thread, by four bits of their keys.
//
// A tile is sorted as tags: some bits of an element's key in the high half, and its place in the
// tile in the low half. The host defines ITEMS, which is odd so that threads reading runs of a tile
// use different banks.
#include "reduce/folds.metal"
#include "sort/order.metal"
#include "sort/tallies.metal"

#define TILE (ITEMS * GROUP_SIZE)
static_assert(TILE < 65536, "ITEMS must be small enough to count a tile in 16 bits");

#define UNROLL_SOME _Pragma("clang loop unroll_count(8)")

#define DIGIT_SHIFT 16
#define PLACE_MASK 0xffffu
// Sixteen counters a thread, two to a word.
#define COUNTER_WORDS 8

typedef Sum<uint, uint> Counters;

// What sort_tags works in.
struct Workspace {
  uint tags[TILE];
  atomic_uint counters[PADDED(COUNTER_WORDS * GROUP_SIZE)];
  uint totals[PADDED(GROUP_SIZE)];
  uint runs[SCAN_RUNS + 1];
};

// Adds one to a thread's counter of the lowest four bits of `value`, and returns what it was. No
// other thread uses the counter, but an atomic is faster than a store that waits for a load.
inline uint count_value(threadgroup atomic_uint* own_counters, uint value) {
  const uint half_shift = (value & 8) * 2;
  const uint pair = add_to(own_counters[(value & 7) * PADDED(GROUP_SIZE)], 1u << half_shift);
  return (pair >> half_shift) & 0xffffu;
}

// Sorts the tags, stably, by their four bits at `shift`. Each thread counts its own run of them,
// and a scan of all the counters, by value and then by thread, tells where each belongs. The tags
// are sorted after the caller's next barrier.
inline void sort_tags(threadgroup Workspace& space, uint shift, uint member) {
  threadgroup atomic_uint* own_counters = space.counters + PADDED(member);
  UNROLL for (uint word = 0; word < COUNTER_WORDS; ++word) {
    set_to(own_counters[word * PADDED(GROUP_SIZE)], 0);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  uint own[ITEMS];
  UNROLL for (uint item = 0; item < ITEMS; ++item) own[item] = space.tags[member * ITEMS + item];
  UNROLL for (uint item = 0; item < ITEMS; ++item) count_value(own_counters, own[item] >> shift);
  threadgroup_barrier(mem_flags::mem_threadgroup);

  threadgroup atomic_uint* share = space.counters + PADDED(member * COUNTER_WORDS);
  uint pairs[COUNTER_WORDS];
  uint before = 0;
  UNROLL for (uint word = 0; word < COUNTER_WORDS; ++word) {
    pairs[word] = before;
    before += value_of(share[word]);
  }
  space.totals[PADDED(member)] = before;
  const uint all_pairs = scan_group<Counters, GROUP_SIZE>(space.totals, space.runs, member);
  // Values counted in high halves come after all those counted in low halves.
  before = space.totals[PADDED(member)] + (all_pairs << 16);
  UNROLL for (uint word = 0; word < COUNTER_WORDS; ++word)
      set_to(share[word], before + pairs[word]);
  threadgroup_barrier(mem_flags::mem_threadgroup);

  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    space.tags[count_value(own_counters, own[item] >> shift)] = own[item];
  }
}
