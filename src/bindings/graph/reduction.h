// Launches a reduction, whose elements are those of a call with its pending operands joined to it.
#pragma once

#include "bindings/graph/contents.h"

namespace numetal::bindings {

struct Reduction {
  const Reducer* reducer;
  uint64_t axes;  // A bit for each that is reduced.
  bool keepdims;
  double correction;  // A fold that divides does so by the count of its elements, less this.

  Dims result_shape(const Dims& shape) const;
};

// Whether each output of a large reduction has so few elements that short_folds.py may
// combine them in an elementwise call, which can then be put off. On an H200, rows of 5 took 150 us
// as a reduction, and rows of 4 took 60 this way.
inline bool is_short_reduction(py::ssize_t count, py::ssize_t outputs) {
  return count >= 1 && count <= 8 && outputs >= 1 << 14;
}

// The call's streams broadcast to `shape`. The result is in C order.
Handle reduce(Call call, const Dims& shape, const Reduction& reduction);

}  // namespace numetal::bindings
