// One pass of a reduction, as both of its kernels see it.
//
// The host defines FOLD, Value, Divisor, element() and its Scalars, the counts of AXES and
// OPERANDS, and EACH_OPERAND(F), which applies F(number, type, step, source) to each operand.
// `step` is the distance between neighbouring lanes, or ANY_STEP if it must be read from
// `lane_steps`. `source` is one of BUFFERS, or a Counter. TABLES lists the buffers that element()
// indexes itself. The host also defines ANY_STEP, LANES and STATE_BYTES.
// src/bindings/launches/passes.h explains the method.
#ifndef NUMETAL_REDUCE_LAYOUT_METAL
#define NUMETAL_REDUCE_LAYOUT_METAL

#include "reduce/folds.metal"

typedef FOLD Fold;
typedef Fold::State State;
typedef Fold::Result Result;
static_assert(sizeof(State) <= STATE_BYTES, "STATE_BYTES must hold a fold's State");

// Offsets and strides have a slot for each operand, and a last one for what the pass writes.
#define SLOTS (OPERANDS + 1)
#define TARGET OPERANDS

// Stands in for a pointer to an array whose elements are their own offsets.
template <typename T>
struct Counter {
  Index first;
  Counter operator+(Index offset) const { return Counter{first + offset}; }
  T operator[](Index offset) const { return convert<T>(first + offset); }
};

struct Offsets {
  Index of[SLOTS];
};

// Innermost first.
struct Axes {
  Index rank, size;
  Index extents[AXES];
  Index strides[AXES][SLOTS];
};

struct Pass {
  Index first;
  Axes kept, reduced;
  Index starts[SLOTS];
  Index lane_steps[SLOTS];
  // Each output's elements are split into `parts` of `part_size`. With several, the pass writes
  // partial states, `part_stride` apart, and the next one is `merging`: slot 0 then locates those.
  Index parts, part_size, part_stride, merging;
  Index columnwise;  // Each lane has its own output. If 0, lanes run along a reduced axis.
  Index width;       // Threads that share an output; in the serial kernel, lanes.
  Index blocks;      // Groups to a part; in the serial kernel, threads.
  Index count;       // Elements in each output.
  Divisor divisor;
};

inline Offsets start_of(constant Pass& pass) {
  Offsets at;
  for (int slot = 0; slot < SLOTS; ++slot) at.of[slot] = pass.starts[slot];
  return at;
}

inline Offsets advance(Offsets at, constant Axes& axes, Index flat) {
  const int last = int(axes.rank) - 1;
  NO_UNROLL for (int axis = 0; axis < last; ++axis) {
    const Index outer = flat / axes.extents[axis];
    const Index along = flat - outer * axes.extents[axis];
    for (int slot = 0; slot < SLOTS; ++slot) at.of[slot] += along * axes.strides[axis][slot];
    flat = outer;
  }
  for (int slot = 0; slot < SLOTS; ++slot) at.of[slot] += flat * axes.strides[last][slot];
  return at;
}

inline void deliver(State state, Index target, Index part, device State* partials,
                    device Result* results, constant Pass& pass) {
  if (pass.parts > 1) {
    partials[target + part * pass.part_stride] = state;
  } else {
#ifdef FINISH_TAKES_COUNT
    results[target] = Fold::finish(state, pass.divisor, pass.count);
#else
    results[target] = Fold::finish(state, pass.divisor);
#endif
  }
}

#endif
