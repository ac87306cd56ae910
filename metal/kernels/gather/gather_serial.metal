// A gather on a CPU. If the host defines SCATTERS as 1, the words move the other way: from
// contiguous values to the chosen places, in C order.
#include "gather/places.metal"

// The usual index takes one comparison, whose branch is predicted.
template <typename T>
inline Index likely_offset_for(T given, Picked picked, thread bool& valid) {
  if (ulong(given) < ulong(picked.extent)) return Index(given) * picked.stride;
  return offset_for(given, picked, valid);
}

#define APPLY(n, T) \
  offset +=         \
      likely_offset_for(indices##n[place.at[n] + column * along.steps[n]], picked[n - 1], valid);

#if SCATTERS
#define MOVE(number, offset) outputs[offset] = inputs[number]
#else
#define MOVE(number, offset) outputs[number] = inputs[offset]
#endif

// Each thread takes a run of the contiguous words, a row at a time.
kernel void gather_runs(device const Word* inputs, EACH_PICK(PARAMETER) device Word* outputs,
                        device atomic_uint* outside, constant Layout& layout,
                        uint run [[thread_position_in_grid]]) {
  const Axis along = layout.axes[0];
  Picked picked[PICKS];
  bool indices_move = false, valid = true;
  UNROLL for (int n = 0; n < PICKS; ++n) {
    picked[n] = layout.picked[n];
    indices_move |= along.steps[n + 1] != 0;
  }
  Index next = (layout.first + Index(run)) * layout.run_size;
  const Index end = next + min(layout.run_size, layout.size - next);
  while (next < end) {
    Index number = next;
    Places place;
    locate<1>(&number, &place, layout);
    const Index count = min(along.extent - place.column, end - next);
    if (indices_move) {
      // This also keeps the loop scalar, which measured faster than x86's gather instructions.
      NO_UNROLL for (Index column = 0; column < count; ++column) {
        Index offset = place.at[0] + column * along.steps[0];
        EACH_PICK(APPLY)
        MOVE(next + column, offset);
      }
    } else {
      const Index column = 0;
      Index offset = place.at[0];
      EACH_PICK(APPLY)
      for (Index i = 0; i < count; ++i) MOVE(next + i, offset + i * along.steps[0]);
    }
    next += count;
  }
  if (!valid) atomic_store_explicit(outside, 1u, memory_order_relaxed);
}
