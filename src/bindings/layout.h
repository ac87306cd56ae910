// Where an array's elements lie in its buffer.
#pragma once

#include "bindings/python.h"

namespace numetal::bindings {

using Dims = std::vector<py::ssize_t>;

// Immutable, so that arrays and launch plans share one.
struct Layout {
  // Without strides, C order. Throws ValueError for an invalid shape.
  static std::shared_ptr<const Layout> make(py::dtype dtype, Dims shape,
                                            std::optional<Dims> strides = std::nullopt,
                                            py::ssize_t offset = 0);

  // The same element, as a result that NumPy would give as a scalar.
  std::shared_ptr<const Layout> as_scalar() const;

  size_t span_bytes() const { return end - begin; }

  py::dtype dtype;
  Dims shape, strides;
  py::ssize_t offset = 0, itemsize = 0, size = 1;
  py::ssize_t begin = 0, end = 0;  // The byte range of the buffer that its elements span.
  bool contiguous = true, scalar = false;
  std::string key;  // Equal for equal layouts, while their dtype lives.
};

}  // namespace numetal::bindings
