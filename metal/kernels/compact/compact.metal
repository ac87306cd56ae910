// The positions of a mask's true elements. Each thread owns one run of the mask.
// The host defines AXES.
#include "common/blocks.metal"

struct Runs {
  Index first;
  Index size, run_size;
  Index found;  // The length of each row of the positions.
  Index rank;
  Index extents[AXES];
};

kernel void count_runs(device const uchar* mask, device Index* counts, constant Runs& runs,
                       uint place [[thread_position_in_grid]]) {
  const Index run = runs.first + Index(place);
  const Index begin = run * runs.run_size, end = min(begin + runs.run_size, runs.size);
  uint count = 0;
  for (Index i = begin; i < end; ++i) count += mask[i] != 0 ? 1 : 0;
  counts[run] = Index(count);
}

// `ends` is the running total of the counts. The positions have a row for each axis.
kernel void list_positions(device const uchar* mask, device const Index* ends,
                           device Position* positions, constant Runs& runs,
                           uint place [[thread_position_in_grid]]) {
  const Index run = runs.first + Index(place);
  const Index end = ends[run], found = runs.found, rank = runs.rank;
  Index next = run == 0 ? 0 : ends[run - 1];
  for (Index i = run * runs.run_size; next < end; ++i) {
    if (mask[i] == 0) continue;
    Index flat = i;
    for (Index axis = rank - 1; axis > 0; --axis) {
      positions[axis * found + next] = to_position(flat % runs.extents[axis]);
      flat /= runs.extents[axis];
    }
    positions[next++] = to_position(flat);
  }
}
