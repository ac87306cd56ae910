// What reductions, scans, sorts and histograms share. The host defines GROUP_SIZE, and Index, a
// signed integer that holds every offset of the launch. In every kernel, `member` is a thread's
// index in its group.
//
// A long launch may run in pieces. Its layout then starts with `first`, the number of the piece's
// first thread or group, which the kernel adds to its position in the grid.
//
// An element that may be a single byte is reached by one offset from its parameter, never through a
// pointer that was moved first: Apple's compiler has been reported to drop such an access.
#ifndef NUMETAL_BLOCKS_METAL
#define NUMETAL_BLOCKS_METAL

#include "common/packs.metal"

// Makes the compiler use few enough registers that a group of GROUP_SIZE can run.
#define WHOLE_GROUP [[max_total_threads_per_threadgroup(GROUP_SIZE)]]
#define UNROLL _Pragma("clang loop unroll(full)")
#define NO_UNROLL _Pragma("clang loop unroll(disable)")

// An int64 element for a count or a position, which some GPUs can store but not compute with.
struct alignas(8) Position {
  uint low, high;
};

template <typename T>
inline Position to_position(T count) {
  // In two steps, since a shift by the whole width of an int would wrap.
  return Position{uint(count), uint((count >> 16) >> 16)};
}

// Spreads an array over threadgroup memory so that threads walking runs of it use different banks.
// It assumes 32 banks, as NVIDIA's GPUs have. With another number only the speed differs.
#define PADDED(i) ((i) + (i) / 32)
// The threads that work in scan_group: one SIMD group of the usual width.
#define SCAN_RUNS 32

// Replaces each of COUNT values, at PADDED places, by the fold of those before it, and returns the
// fold of all. `runs` has SCAN_RUNS + 1 places. The whole group calls it. The values are complete
// when it returns, and `runs` is free after the caller's next barrier.
template <typename Fold, uint COUNT>
inline typename Fold::State scan_group(threadgroup typename Fold::State* values,
                                       threadgroup typename Fold::State* runs, uint member) {
  typedef typename Fold::State State;
  static_assert(COUNT % SCAN_RUNS == 0, "the values must split into SCAN_RUNS equal runs");
  const uint run = COUNT / SCAN_RUNS;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (member < SCAN_RUNS) {
    State total = Fold::identity();
    for (uint i = 0; i < run; ++i) total = Fold::combine(total, values[PADDED(member * run + i)]);
    runs[member] = total;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (member < SCAN_RUNS) {
    State before = Fold::identity();
    for (uint i = 0; i < SCAN_RUNS; ++i) {
      const State with_run = Fold::combine(before, runs[i]);
      if (i < member) before = with_run;
    }
    for (uint i = 0; i < run; ++i) {
      const State value = values[PADDED(member * run + i)];
      values[PADDED(member * run + i)] = before;
      before = Fold::combine(before, value);
    }
    if (member == SCAN_RUNS - 1) runs[SCAN_RUNS] = before;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return runs[SCAN_RUNS];
}

#endif
