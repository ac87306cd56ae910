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

// The call's streams broadcast to `shape`. The result is in C order.
Handle reduce(Call call, const Dims& shape, const Reduction& reduction);

}  // namespace numetal::bindings
