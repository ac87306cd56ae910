// Folds segments of the middle axis of (rows, length, columns) strictly in order, with one thread
// for each row, segment and column. A launch takes the steps from `start` to `stop` of every
// segment, and continues from the totals that are in memory.
//
// `segments` has three rows: where each begins, its length, and its slot in `totals`, which has the
// shape (rows, slots, columns). If RUNNING, `totals` has the values' shape and gets every step.
//
// The host defines Total, Value, element() and its Scalars, RUNNING and HAS_VALUES.
#include "common/blocks.metal"

struct Steps {
  Index first;
  Index length, columns, count, slots;
  Index start, stop;
};

kernel void fold_segments(device const Index* segments,
#if HAS_VALUES
                          device const Value* values,
#endif
                          device Total* totals, constant Steps& steps, constant Scalars& scalars,
                          uint place [[thread_position_in_grid]]) {
  const Index columns = steps.columns, count = steps.count, number = steps.first + Index(place);
  const Index column = number % columns, segment = number / columns % count;
  const Index row = number / columns / count;
  const Index stop = min(steps.stop, segments[count + segment]);
  if (steps.start >= stop) return;
  const Index origin = (row * steps.length + segments[segment]) * columns + column;
  const Index slot = RUNNING
                         ? origin + (steps.start - 1) * columns
                         : (row * steps.slots + segments[2 * count + segment]) * columns + column;

  Total total = totals[slot];
  for (Index i = steps.start; i < stop; ++i) {
#if HAS_VALUES
    total = convert<Total>(element(total, values[origin + i * columns], scalars));
#else
    total = convert<Total>(element(total, scalars));
#endif
    if (RUNNING) totals[origin + i * columns] = total;
  }
  if (!RUNNING) totals[slot] = total;
}
