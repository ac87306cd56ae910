// Launches a reduction, whose elements are those of a call with its pending operands joined to it.
#pragma once

#include "bindings/graph/contents.h"

namespace numetal::bindings {

struct Reduction {
  std::shared_ptr<const Reducer> reducer;
  uint64_t axes;  // A bit for each that is reduced.
  bool keepdims;
  double correction;  // A fold that divides does so by the count of its elements, less this.

  Dims result_shape(const Dims& shape) const;
};

// Whether each output of a large reduction has so few elements that _algorithms/reduce.py may combine
// them in an elementwise call, which can then be put off. Four covers coordinates and colours.
inline bool is_short_reduction(py::ssize_t count, py::ssize_t outputs) {
  return count >= 1 && count <= 4 && outputs >= 1 << 14;
}

// The call's streams broadcast to `shape`. The result is in C order.
Handle reduce(Call call, const Dims& shape, const Reduction& reduction);

}  // namespace numetal::bindings
