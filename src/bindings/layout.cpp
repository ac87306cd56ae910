#include "bindings/layout.h"

namespace numetal::bindings {
namespace {

constexpr size_t kMaxDimensions = 64;  // NumPy's limit.

py::ssize_t product(py::ssize_t a, py::ssize_t b) {
  py::ssize_t result;
  if (__builtin_mul_overflow(a, b, &result)) {
    throw py::value_error("array is too big: its size in bytes does not fit in 63 bits");
  }
  return result;
}

Dims dense_strides(const Dims& shape, py::ssize_t itemsize) {
  Dims strides(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = itemsize;
    itemsize = product(itemsize, std::max<py::ssize_t>(shape[axis], 1));
  }
  return strides;
}

void append(std::string& key, const void* data, size_t bytes) {
  if (bytes) key.append(static_cast<const char*>(data), bytes);
}

std::string key_of(const Layout& layout) {
  const py::ssize_t header[] = {reinterpret_cast<py::ssize_t>(layout.dtype.ptr()), layout.offset,
                                layout.scalar ? -1 : static_cast<py::ssize_t>(layout.shape.size())};
  const size_t dims_bytes = layout.shape.size() * sizeof(py::ssize_t);
  std::string key;
  key.reserve(sizeof header + 2 * dims_bytes);
  append(key, header, sizeof header);
  append(key, layout.shape.data(), dims_bytes);
  append(key, layout.strides.data(), dims_bytes);
  return key;
}

}  // namespace

std::shared_ptr<const Layout> Layout::make(py::dtype dtype, Dims shape, std::optional<Dims> strides,
                                           py::ssize_t offset) {
  if (shape.size() > kMaxDimensions) throw py::value_error("an array has at most 64 dimensions");
  if (strides && strides->size() != shape.size()) {
    throw py::value_error("strides and shape differ in length");
  }
  auto layout = std::make_shared<Layout>();
  layout->itemsize = dtype.itemsize();
  for (const py::ssize_t extent : shape) {
    if (extent < 0) throw py::value_error("negative dimensions are not allowed");
    layout->size = product(layout->size, extent);
  }
  const Dims dense = dense_strides(shape, layout->itemsize);
  layout->strides = strides ? std::move(*strides) : dense;
  layout->offset = layout->begin = layout->end = offset;
  if (layout->size > 0) {
    layout->end += layout->itemsize;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const py::ssize_t reach = product(shape[axis] - 1, layout->strides[axis]);
      (reach < 0 ? layout->begin : layout->end) += reach;
      layout->contiguous &= shape[axis] == 1 || layout->strides[axis] == dense[axis];
    }
  }

  layout->dtype = std::move(dtype);
  layout->shape = std::move(shape);
  layout->key = key_of(*layout);
  return layout;
}

std::shared_ptr<const Layout> Layout::as_scalar() const {
  auto layout = std::make_shared<Layout>(*this);
  layout->scalar = true;
  layout->key = key_of(*layout);
  return layout;
}

}  // namespace numetal::bindings
