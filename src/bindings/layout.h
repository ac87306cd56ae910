// Where an array's elements lie in its buffer.
#pragma once

#include "bindings/inline_vector.h"
#include "bindings/python.h"

namespace numetal::bindings {

using Dims = InlineVector<py::ssize_t, 4>;

inline constexpr size_t kMaxDimensions = 64;  // NumPy's limit.

// Immutable, so that arrays and launch plans share one. Strides and offsets are in bytes.
struct Layout {
  // C order. Both throw ValueError for an invalid shape.
  static std::shared_ptr<const Layout> dense(py::dtype dtype, Dims shape, bool scalar = false);
  static std::shared_ptr<const Layout> make(py::dtype dtype, Dims shape, Dims strides,
                                            py::ssize_t offset = 0, bool read_only = false);

  // The same element, as a result that NumPy would give as a scalar.
  std::shared_ptr<const Layout> as_scalar() const;
  std::shared_ptr<const Layout> moved_by(py::ssize_t bytes) const;

  size_t span_bytes() const { return end - begin; }
  // Whether a kernel can index it by element. A field of a structured array may not be.
  bool aligned() const;
  // Whether it is a broadcast view, which cannot be written.
  bool repeats_elements() const;
  // Whether two of its elements may be the same memory, as those of sliding windows are.
  bool may_overlap_itself() const;
  bool writable() const { return !read_only && !repeats_elements(); }
  bool same_type(const Layout& other) const {
    return kind == other.kind && itemsize == other.itemsize;
  }

  // Not a default py::dtype, which would be slow to make.
  py::dtype dtype = py::reinterpret_steal<py::dtype>(py::handle());
  Dims shape, strides;
  py::ssize_t offset = 0, itemsize = 0, size = 1;
  py::ssize_t begin = 0, end = 0;  // The byte range of the buffer that its elements span.
  char kind = 0;                   // NumPy's `dtype.kind`.
  bool contiguous = true, scalar = false;
  bool read_only = false;  // Its views inherit this.
};

using LayoutPtr = std::shared_ptr<const Layout>;

Dims dense_strides(const Dims& shape, py::ssize_t itemsize = 1);
// Makes `shape` the broadcast of itself and `other`. False if they do not fit.
bool broadcast_with(Dims& shape, const Dims& other);
py::tuple tuple_of(const Dims& dims);

}  // namespace numetal::bindings

template <>
struct pybind11::detail::type_caster<numetal::bindings::Dims>
    : list_caster<numetal::bindings::Dims, ssize_t> {};
