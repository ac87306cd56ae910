#include "bindings/layout.h"

#include <cstdlib>

namespace numetal::bindings {
namespace {

py::ssize_t product(py::ssize_t a, py::ssize_t b) {
  py::ssize_t result;
  if (__builtin_mul_overflow(a, b, &result)) {
    throw py::value_error("array is too big: its size in bytes does not fit in 63 bits");
  }
  return result;
}

std::shared_ptr<Layout> with_shape(py::dtype dtype, Dims shape) {
  if (shape.size() > kMaxDimensions) throw py::value_error("an array has at most 64 dimensions");
  auto layout = std::make_shared<Layout>();
  layout->itemsize = dtype.itemsize();
  layout->kind = dtype.kind();
  for (const py::ssize_t extent : shape) {
    if (extent < 0) throw py::value_error("negative dimensions are not allowed");
    layout->size = product(layout->size, extent);
  }
  layout->dtype = std::move(dtype);
  layout->shape = std::move(shape);
  return layout;
}

}  // namespace

Dims dense_strides(const Dims& shape, py::ssize_t itemsize) {
  Dims strides(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = itemsize;
    itemsize = product(itemsize, std::max<py::ssize_t>(shape[axis], 1));
  }
  return strides;
}

bool broadcast_with(Dims& shape, const Dims& other) {
  if (other.size() > shape.size()) {
    Dims longer(other.size() - shape.size(), 1);
    longer.append(shape.begin(), shape.end());
    shape = std::move(longer);
  }
  py::ssize_t* extent = shape.end() - other.size();
  for (const py::ssize_t wanted : other) {
    if (*extent == 1) *extent = wanted;
    if (*extent++ != wanted && wanted != 1) return false;
  }
  return true;
}

py::tuple tuple_of(const Dims& dims) {
  py::tuple result(dims.size());
  for (size_t i = 0; i < dims.size(); ++i) {
    PyTuple_SET_ITEM(result.ptr(), i, steal(PyLong_FromSsize_t(dims[i])).release().ptr());
  }
  return result;
}

LayoutPtr Layout::dense(py::dtype dtype, Dims shape, bool scalar) {
  auto layout = with_shape(std::move(dtype), std::move(shape));
  layout->strides = dense_strides(layout->shape, layout->itemsize);
  layout->end = layout->size * layout->itemsize;
  layout->scalar = scalar;
  return layout;
}

LayoutPtr Layout::make(py::dtype dtype, Dims shape, Dims strides, py::ssize_t offset,
                       bool read_only) {
  if (strides.size() != shape.size()) throw py::value_error("strides and shape differ in length");
  auto layout = with_shape(std::move(dtype), std::move(shape));
  const Dims dense = dense_strides(layout->shape, layout->itemsize);
  layout->strides = std::move(strides);
  layout->read_only = read_only;
  layout->offset = layout->begin = layout->end = offset;
  if (layout->size == 0) return layout;
  layout->end += layout->itemsize;
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    const py::ssize_t reach = product(layout->shape[axis] - 1, layout->strides[axis]);
    (reach < 0 ? layout->begin : layout->end) += reach;
    layout->contiguous &= layout->shape[axis] == 1 || layout->strides[axis] == dense[axis];
  }
  return layout;
}

LayoutPtr Layout::as_scalar() const {
  auto layout = std::make_shared<Layout>(*this);
  layout->scalar = true;
  return layout;
}

LayoutPtr Layout::moved_by(py::ssize_t bytes) const {
  auto layout = std::make_shared<Layout>(*this);
  layout->offset += bytes;
  layout->begin += bytes;
  layout->end += bytes;
  return layout;
}

bool Layout::aligned() const {
  // The size of every dtype but a structured one is a power of two.
  py::ssize_t bits = offset;
  for (const py::ssize_t stride : strides) bits |= stride;
  return kind != 'V' && (bits & (itemsize - 1)) == 0;
}

bool Layout::may_overlap_itself() const {
  if (contiguous) return false;
  // It does not if each axis steps past all that the axes with smaller steps reach.
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    py::ssize_t reach = itemsize;
    for (size_t other = 0; other < shape.size(); ++other) {
      const py::ssize_t step = std::abs(strides[other]);
      if (other != axis && step <= std::abs(strides[axis])) reach += step * (shape[other] - 1);
    }
    if (shape[axis] > 1 && std::abs(strides[axis]) < reach) return true;
  }
  return false;
}

bool Layout::repeats_elements() const {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) return size > 0;
  }
  return false;
}

}  // namespace numetal::bindings
