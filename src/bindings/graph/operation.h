// What an elementwise call computes, apart from its arrays and scalars.
#pragma once

#include "bindings/python.h"
#include "core/device.h"

namespace numetal::bindings {

// Python's Function (_expressions/codegen.py) on one device. Its parameters are an element of each
// stream, and then a pointer to each table.
struct Operation {
  // A copy and a fill move words, whatever the dtype. Inside a larger kernel they cost no step.
  enum class Kind { formula, copy, fill };
  enum class Access { read, write, atomic };

  struct Constant {
    char kind;  // NumPy's `dtype.kind`.
    size_t offset, size;
  };

  Device& device;
  py::object function;
  Kind kind;
  size_t streams;
  std::vector<Access> tables;
  std::vector<Constant> constants;
  size_t scalar_alignment;
  // How much it adds to the time that a kernel takes to compile. An addition has 1.
  uint32_t weight;
  // Its time for one element. The watchdog counts it as bytes of traffic, which errs on the safe
  // side.
  uint32_t cost;

  const uint64_t id = ++count;
  // Whether a kernel of this operation alone has run on a large array, and so is likely at hand.
  mutable bool has_run_alone = false;

  static inline uint64_t count = 0;
};

// Operations and Reducers are never destroyed: there are only so many functions and dtypes.
using OperationPtr = const Operation*;

// A fold (_algorithms/folds.py) on one device.
struct Reducer {
  py::object write_kernel;
  py::dtype result;
  size_t state_bytes;
  size_t divisor_bytes;
  uint32_t cost;        // Of folding one element, as an Operation's.
  bool uses_positions;  // If so, the reduced axes keep their order.

  const uint64_t id = ++Operation::count;
};

}  // namespace numetal::bindings
