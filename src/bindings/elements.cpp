#include "bindings/elements.h"

#include "bindings/graph/words.h"
#include "bindings/plans/recording.h"
#include "core/memory/transfers.h"

namespace numetal::bindings {
namespace {

bool is_plain_integer(PyObject* value) {
  static auto* const numpy_integer = reinterpret_cast<PyTypeObject*>(
      py::object(py::module_::import("numpy").attr("integer")).release().ptr());
  if (PyLong_CheckExact(value)) return true;
  if (Py_TYPE(value) != ArrayBox::concrete) {
    return PyObject_TypeCheck(value, numpy_integer) && PyIndex_Check(value);
  }
  const Layout& layout = *ArrayBox::of(value).layout;
  return layout.scalar && (layout.kind == 'i' || layout.kind == 'u');
}

bool is_plain_slice(PyObject* value) {
  if (!PySlice_Check(value)) return false;
  const auto* slice = reinterpret_cast<PySliceObject*>(value);
  for (PyObject* part : {slice->start, slice->stop, slice->step}) {
    if (part != Py_None && !is_plain_integer(part)) return false;
  }
  return true;
}

template <class T>
py::object number_from(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return py::cast(value);
}

// Null for a dtype that NumPy should convert.
auto number_reader(const Layout& layout) -> py::object (*)(const std::byte*) {
  const auto is = [&](char kind, py::ssize_t size) {
    return layout.kind == kind && layout.itemsize == size;
  };
  if (is('b', 1))
    return [](const std::byte* byte) -> py::object { return py::bool_(*byte != std::byte{0}); };
  if (is('f', 4)) return &number_from<float>;
  if (is('f', 8)) return &number_from<double>;
  if (is('i', 1)) return &number_from<int8_t>;
  if (is('i', 2)) return &number_from<int16_t>;
  if (is('i', 4)) return &number_from<int32_t>;
  if (is('i', 8)) return &number_from<int64_t>;
  if (is('u', 1)) return &number_from<uint8_t>;
  if (is('u', 2)) return &number_from<uint16_t>;
  if (is('u', 4)) return &number_from<uint32_t>;
  if (is('u', 8)) return &number_from<uint64_t>;
  return nullptr;
}

py::object read_scalar(py::handle self) {
  const Layout& layout = *ArrayBox::of(self).layout;
  if (layout.shape.empty()) return read_number(self);
  throw py::type_error("only a 0-d array is a Python scalar, not one of shape " +
                       std::string(py::str(tuple_of(layout.shape))));
}

int to_bool(PyObject* self) {
  PyObject* number = guarded([&] {
    const py::ssize_t size = ArrayBox::of(self).layout->size;
    if (size == 1) return read_number(self);
    throw py::value_error("the truth value of an array of " + std::to_string(size) +
                          " elements is ambiguous; use a.any(), a.all() or a.size");
  });
  return number ? PyObject_IsTrue(steal(number).ptr()) : -1;
}

PyObject* to_int(PyObject* self) {
  return guarded([&] { return steal(PyNumber_Long(read_scalar(self).ptr())); });
}

PyObject* to_float(PyObject* self) {
  return guarded([&] { return steal(PyNumber_Float(read_scalar(self).ptr())); });
}

PyObject* to_index(PyObject* self) {
  return guarded([&] {
    const Layout& layout = *ArrayBox::of(self).layout;
    if (layout.kind == 'i' || layout.kind == 'u') return read_scalar(self);
    throw py::type_error("only an integer array can be an index, not one of " +
                         std::string(py::str(layout.dtype)));
  });
}

}  // namespace

Selected select_view(const Layout& layout, PyObject* key) {
  const bool is_tuple = PyTuple_CheckExact(key);
  const std::span<PyObject* const> items(is_tuple ? PySequence_Fast_ITEMS(key) : &key,
                                         is_tuple ? PyTuple_GET_SIZE(key) : 1);
  const size_t rank = layout.shape.size();
  size_t taken = 0, ellipses = 0;
  for (PyObject* item : items) {
    if (item == Py_Ellipsis) {
      ellipses += 1;
    } else if (is_plain_slice(item) || is_plain_integer(item)) {
      taken += 1;
    } else if (item != Py_None) {
      return {};
    }
  }
  if (rank == 0 || taken > rank || ellipses > 1) return {};

  Dims shape, strides;
  py::ssize_t offset = layout.offset;
  size_t axis = 0;
  const auto keep_spare_axes = [&] {
    for (; taken < rank; ++taken, ++axis) {
      shape.push_back(layout.shape[axis]);
      strides.push_back(layout.strides[axis]);
    }
  };
  for (PyObject* item : items) {
    if (item == Py_Ellipsis) {
      keep_spare_axes();
      continue;
    }
    if (item == Py_None) {
      shape.push_back(1);
      strides.push_back(0);
      continue;
    }
    const py::ssize_t extent = layout.shape[axis], stride = layout.strides[axis++];
    if (!PySlice_Check(item)) {
      const py::ssize_t index = PyNumber_AsSsize_t(item, nullptr);
      if (index == -1 && PyErr_Occurred()) throw py::error_already_set();
      if (index < -extent || index >= extent) return {};
      offset += (index < 0 ? index + extent : index) * stride;
      continue;
    }
    py::ssize_t start, stop, step;
    if (PySlice_Unpack(item, &start, &stop, &step) != 0) throw py::error_already_set();
    const py::ssize_t count = shape.push_back(PySlice_AdjustIndices(extent, &start, &stop, step));
    strides.push_back(count > 1 ? stride * step : stride);
    offset += count > 0 ? start * stride : 0;
  }
  keep_spare_axes();
  const bool is_element = shape.empty() && ellipses == 0;
  if (std::count(shape.begin(), shape.end(), 0)) offset = 0;
  return {
      Layout::make(layout.dtype, std::move(shape), std::move(strides), offset, layout.read_only),
      is_element};
}

py::object read_selection(py::handle self, PyObject* key) {
  const Array& array = ArrayBox::of(self);
  auto [layout, is_element] = select_view(*array.layout, key);
  if (!layout) return {};
  if (!is_element) return make_view(self, std::move(layout));
  if (!is_one_word(*layout)) return {};
  auto scalar = Layout::dense(layout->dtype, {}, true);
  Handle copy = Recording::defer(copy_of({array.contents.shared(), std::move(layout)}), scalar);
  return ArrayBox::make({std::move(copy), std::move(scalar)});
}

py::object read_number(py::handle self) {
  const Array& array = ArrayBox::checked(self);
  const auto read = number_reader(*array.layout);
  if (!read) return self.attr("_download")().attr("item")();
  Recording::abandon();
  Operand source = array.operand();
  size_t offset = source.layout->offset;
  // An element that has yet to be copied out of its array is read from there, with no kernel.
  if (const Node* node = source.contents->node();
      node && node->call.operation->kind == Operation::Kind::copy && node->layout->size == 1 &&
      node->call.operands[0].contents->stored()) {
    source = node->call.operands[0];
    offset += source.layout->offset;
  }
  std::byte bytes[sizeof(uint64_t)];
  const uint64_t generation = array.contents->generation;
  download(*source.contents->buffer(), offset,
           {bytes, static_cast<size_t>(array.layout->itemsize)});
  // Another thread has evaluated the copy, and may have overwritten its source.
  if (source.contents != array.contents.shared() && array.contents->generation != generation) {
    return read_number(self);
  }
  return read(bytes);
}

std::vector<PyType_Slot> number_slots() {
  return {{Py_nb_bool, reinterpret_cast<void*>(&to_bool)},
          {Py_nb_int, reinterpret_cast<void*>(&to_int)},
          {Py_nb_float, reinterpret_cast<void*>(&to_float)},
          {Py_nb_index, reinterpret_cast<void*>(&to_index)}};
}

}  // namespace numetal::bindings
