#include "bindings/plans/values.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace numetal::bindings {
namespace {

template <class T>
size_t store(T value, std::byte* to) {
  std::memcpy(to, &value, sizeof value);
  return sizeof value;
}

template <class T>
size_t store_integer(long long value, std::byte* to) {
  return std::in_range<T>(value) ? store(static_cast<T>(value), to) : 0;
}

// The reference is never released.
PyObject* numpy_types(std::initializer_list<const char*> names) {
  const py::module_ numpy = py::module_::import("numpy");
  py::list types;
  for (const char* name : names) types.append(numpy.attr(name));
  return py::tuple(types).release().ptr();
}

// Python refuses a longdouble. NumPy's float64 is a Python float.
bool is_number(PyObject* value) {
  if (PyLong_Check(value) || PyFloat_Check(value)) return true;
  static PyObject* const types = numpy_types({"float32", "integer", "float16"});
  return PyObject_IsInstance(value, types) == 1;
}

// Python refuses a narrower float, and judges whether a larger integer is exact.
size_t store_float64(PyObject* number, std::byte* to) {
  if (PyFloat_Check(number)) return store(PyFloat_AS_DOUBLE(number), to);
  if (!is_integer(number)) return 0;
  constexpr long long kExact = 1LL << std::numeric_limits<double>::digits;
  const long long value = PyLong_AsLongLong(number);
  if ((value == -1 && PyErr_Occurred()) || value < -kExact || value > kExact) return 0;
  return store(static_cast<double>(value), to);
}

// Returns the number of bytes stored, or 0 if the value does not fit.
size_t store_number(Scalar scalar, PyObject* number, std::byte* to) {
  if (scalar == Scalar::float64) return store_float64(number, to);
  if (!is_number(number)) return 0;
  if (scalar == Scalar::float32) {
    const double value = PyFloat_AsDouble(number);
    if ((value == -1 && PyErr_Occurred()) ||
        (std::isfinite(value) && std::fabs(value) > std::numeric_limits<float>::max())) {
      return 0;
    }
    return store(static_cast<float>(value), to);
  }
  const long long value = PyLong_AsLongLong(number);
  if (value == -1 && PyErr_Occurred()) return 0;
  switch (scalar) {
    case Scalar::bool_:
      return value <= 1 ? store_integer<uint8_t>(value, to) : 0;
    case Scalar::int8:
      return store_integer<int8_t>(value, to);
    case Scalar::uint8:
      return store_integer<uint8_t>(value, to);
    case Scalar::int16:
      return store_integer<int16_t>(value, to);
    case Scalar::uint16:
      return store_integer<uint16_t>(value, to);
    case Scalar::int32:
      return store_integer<int32_t>(value, to);
    case Scalar::uint32:
      return store_integer<uint32_t>(value, to);
    case Scalar::int64:
      return store_integer<int64_t>(value, to);
    case Scalar::uint64:
      return store_integer<uint64_t>(value, to);
    default:
      return 0;
  }
}

template <class Store>
bool store_each(PyObject* sequence, size_t count, Store store_item) {
  if (!PyTuple_CheckExact(sequence) && !PyList_CheckExact(sequence)) return false;
  if (static_cast<size_t>(PySequence_Fast_GET_SIZE(sequence)) != count) return false;
  for (size_t i = 0; i < count; ++i) {
    if (!store_item(PySequence_Fast_GET_ITEM(sequence, i), i)) return false;
  }
  return true;
}

bool store_column(const Type& type, PyObject* column, std::byte* to) {
  return store_each(column, type.rows, [&](PyObject* number, size_t) {
    const size_t stored = store_number(type.scalar, number, to);
    to += stored;
    return stored > 0;
  });
}

bool store_members(const Type& type, PyObject* dict, std::byte* to) {
  if (!PyDict_CheckExact(dict)) return false;
  if (static_cast<size_t>(PyDict_GET_SIZE(dict)) != type.members.size()) return false;
  for (const Member& member : type.members) {
    PyObject* value = PyDict_GetItemString(dict, member.name.c_str());
    if (!value || !store_plain_value(member.type, value, to + member.offset)) return false;
  }
  return true;
}

}  // namespace

bool is_integer(PyObject* value) {
  if (PyLong_Check(value)) return true;
  static PyObject* const types = numpy_types({"integer"});
  return PyObject_IsInstance(value, types) == 1;
}

bool store_plain_value(const Type& type, PyObject* value, std::byte* to) {
  if (type.kind == Type::Kind::structure) return store_members(type, value, to);
  if (type.kind == Type::Kind::array) {
    return store_each(value, type.length, [&](PyObject* item, size_t i) {
      return store_plain_value(*type.element, item, to + i * type.element->size);
    });
  }
  if (type.kind != Type::Kind::numeric) return false;
  if (type.columns > 1) {
    return store_each(value, type.columns, [&](PyObject* column, size_t i) {
      return store_column(type, column, to + i * type.size / type.columns);
    });
  }
  return type.rows > 1 ? store_column(type, value, to) : store_number(type.scalar, value, to) > 0;
}

}  // namespace numetal::bindings
