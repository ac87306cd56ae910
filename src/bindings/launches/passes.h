// Plans the passes of a reduction. See reduce_layout.metal.
//
// The axes are divided into kept and reduced ones, and each set is merged into as few as possible.
// Neighbouring lanes (a GPU's threads, or a CPU's vector elements) should read neighbouring memory.
// So they either share one output, as in a sum of rows, or each take their own, as in a sum of
// columns; the second is called `columnwise`.
//
// A pass folds each output's elements in parts. With several parts it writes a partial state for
// each, and the next pass folds those. Each lane thus adds only a short run, which keeps a float
// sum about as accurate as NumPy's pairwise one. There are no atomics, so the result is the same on
// every run.
#pragma once

#include "bindings/launches/generated.h"

namespace numetal::bindings {

// A CPU thread's lanes.
inline constexpr py::ssize_t kSerialLanes = 4096;
// Loads that a GPU thread issues before it uses any, to hide their latency.
inline constexpr py::ssize_t kLoadsInFlight = 4;

struct Axis {
  py::ssize_t extent;
  Dims strides;  // One for each operand, then the target's.
};

using Axes = InlineVector<Axis, 2>;  // Innermost first.

py::ssize_t size_of(const Axes& axes);

// How one pass shares out its work. Pass, in reduce_layout.metal, describes the fields.
struct Split {
  py::ssize_t width, part_size;
};

struct Pass {
  Axes kept, reduced;
  Dims starts, lane_steps;
  py::ssize_t parts, part_stride, width, blocks, part_size;
};

// All that decides the order in which each output's elements are combined, and so its last bits.
// It follows from the layouts of the call's own operands, whether those are stored or pending.
class FoldOrder {
 public:
  FoldOrder(const Device& device, const Dims& shape, const Streams& operands, uint64_t reduced_axes,
            bool uses_positions);

  Dims kept_axes, reduced_axes;  // Outermost first.
  bool serial, columnwise;
  py::ssize_t lanes = 1;  // The elements of a GPU's pack.
  InlineVector<Split, 2> splits;
};

// The passes that fold these streams in that order.
class Passes {
 public:
  // The streams' starts are relative to their parameters in `buffers`.
  Passes(const FoldOrder& order, const Dims& shape, const Streams& streams, const Buffers& buffers);

  // Whether the streams' own axes let a kernel keep to the order, at a fair speed.
  bool feasible = true;
  py::ssize_t lanes, states = 0;
  Dims steps;  // Each stream's from lane to lane, or kAnyStep.
  InlineVector<Pass, 1> passes;
};

}  // namespace numetal::bindings
