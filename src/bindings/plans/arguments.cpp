#include "bindings/plans/arguments.h"

#include <cmath>
#include <limits>

#include "bindings/launches/generated.h"

namespace numetal::bindings {
namespace {

// A call with deeper or longer sequences is not planned, which bounds the time to build a key. 64
// is NumPy's limit on axes, so any shape fits. The depth is an estimate.
constexpr int kMaxNesting = 4;
constexpr Py_ssize_t kMaxSequence = 64;
constexpr py::ssize_t kWidestAlignment = 64;  // A scan loads four complex128 at once.
constexpr double kExactIntegers = 0x1p53;

struct NumpyTypes {
  static PyTypeObject* named(const char* name) {
    py::object type = py::module_::import("numpy").attr(name);
    return reinterpret_cast<PyTypeObject*>(type.release().ptr());
  }

  PyTypeObject *dtype = named("dtype"), *number = named("number"), *integer = named("integer");
  PyTypeObject *float32 = named("float32"), *float64 = named("float64");
};

const NumpyTypes& numpy() {
  static const NumpyTypes types;
  return types;
}

// Promotion treats all the numbers of one class alike: they fit the same dtypes, and the same ones
// hold them exactly. Nullopt for a number that may be a special case, as 2 is for a power.
std::optional<uint64_t> class_of(double value) {
  constexpr auto floats = std::numeric_limits<float>();
  if (!(std::fabs(value) >= floats.min() && std::fabs(value) <= floats.max())) return std::nullopt;
  const auto single = static_cast<float>(value);
  if (single == 1 || single == 2 || single == 3 || single == 0.5f || single == -1)
    return std::nullopt;
  uint64_t range = 0;
  for (const double least : {-kExactIntegers + 1, -0x1p31, -65504., -32768., -128.}) {
    range += value >= least;
  }
  for (const double most :
       {0., 127., 255., 32767., 65504., 65535., 0x1p31 - 1, 0x1p32 - 1, kExactIntegers - 1}) {
    range += value > most;
  }
  uint32_t bits;
  std::memcpy(&bits, &single, sizeof bits);
  const double in_least_halves = single * 0x1p24;
  const bool fits_half = (bits & 0x1fff) == 0 && in_least_halves == std::trunc(in_least_halves);
  return range << 3 | (value == std::trunc(value)) << 2 | (single == value) << 1 | fits_half;
}

template <class T>
bool put(T value, std::byte* to) {
  std::memcpy(to, &value, sizeof value);
  return true;
}

}  // namespace

bool Number::store(char kind, size_t size, std::byte* to) const {
  if (kind == 'c') {
    std::memset(to, 0, size);
    return store('f', size / 2, to);
  }
  if (kind == 'f')
    return size == 8 ? put(value, to) : size == 4 && put(static_cast<float>(value), to);
  if (kind == 'b') return put(value != 0, to);
  const double count = static_cast<double>(uint64_t{1} << 4 * size) * (uint64_t{1} << 4 * size);
  const double least = kind == 'u' ? 0 : -count / 2;
  if (value < least || value > least + count - 1 || std::fabs(value) >= kExactIntegers)
    return false;
  const auto integer = static_cast<int64_t>(value);
  std::memcpy(to, &integer, size);  // Every host that numetal runs on is little-endian.
  return true;
}

Arguments::Arguments(std::span<PyObject* const> values, PyObject* names, Generality generality)
    : generality_(generality) {
  // The count keeps f(a, x=1) apart from f(a, 1, ("x",)).
  key.put(
      std::array<uint16_t, 3>{uint16_t(generality), default_is_double(), uint16_t(values.size())});
  usable = add_all(values, 0) && (!names || add(names, 0)) && !arrays.empty();
}

bool Arguments::add_all(std::span<PyObject* const> values, int depth) {
  return depth <= kMaxNesting && std::all_of(values.begin(), values.end(),
                                             [&](PyObject* value) { return add(value, depth); });
}

bool Arguments::add(PyObject* value, int depth) {
  key.put(Py_TYPE(value));
  if (Py_TYPE(value) == ArrayBox::concrete) {
    // Another thread could drop it from its list while this call waits.
    if (depth > 0) nested_arrays_.push_back(borrow(value));
    return (depth == 0 || generality_ == Generality::any_offset) && add_array(value);
  }
  if (generality_ == Generality::any_number && depth == 0 && add_parameter(value)) return true;
  key.put(0);
  if (PyFloat_CheckExact(value)) {
    key.put(PyFloat_AS_DOUBLE(value));
  } else if (PyLong_CheckExact(value)) {
    int overflow;
    key.put(PyLong_AsLongLongAndOverflow(value, &overflow));
    return !overflow;
  } else if (value == Py_None || value == Py_Ellipsis || PyBool_Check(value)) {
    key.put(value);
  } else if (PyUnicode_CheckExact(value)) {
    key.put(PyUnicode_KIND(value));
    key.put_bytes(PyUnicode_DATA(value), PyUnicode_GET_LENGTH(value) * PyUnicode_KIND(value));
  } else if (PyTuple_CheckExact(value) || PyList_CheckExact(value)) {
    const Py_ssize_t size = PySequence_Fast_GET_SIZE(value);
    key.put(size);
    return size <= kMaxSequence &&
           add_all({PySequence_Fast_ITEMS(value), static_cast<size_t>(size)}, depth + 1);
  } else if (PySlice_Check(value)) {
    const auto* slice = reinterpret_cast<PySliceObject*>(value);
    PyObject* const parts[] = {slice->start, slice->stop, slice->step};
    return add_all(parts, depth + 1);
  } else if (PyComplex_CheckExact(value)) {
    key.put(PyComplex_RealAsDouble(value));
    key.put(PyComplex_ImagAsDouble(value));
  } else if (PyType_Check(value) || PyObject_TypeCheck(value, numpy().dtype)) {
    objects.push_back(borrow(value));
    key.put(value);
  } else if (PyObject_TypeCheck(value, numpy().number)) {
    const py::buffer_info number = py::reinterpret_borrow<py::buffer>(value).request();
    key.put_bytes(number.ptr, number.itemsize * number.size);
  } else {
    return false;
  }
  return true;
}

bool Arguments::add_parameter(PyObject* value) {
  const PyTypeObject* type = Py_TYPE(value);
  double number;
  if (type == &PyFloat_Type || type == numpy().float64 || type == numpy().float32) {
    number = PyFloat_AsDouble(value);
  } else if (type == &PyLong_Type || PyObject_TypeCheck(value, numpy().integer)) {
    const Py_ssize_t integer = PyNumber_AsSsize_t(value, nullptr);
    if (integer == -1) PyErr_Clear();  // A timedelta64 is no index. -1 has no class anyway.
    if (std::fabs(number = integer) >= kExactIntegers) return false;
  } else {
    return false;
  }
  const std::optional<uint64_t> found = class_of(number);
  if (!found) return false;
  key.put(*found + 1);
  numbers.push_back({number});
  return true;
}

bool Arguments::add_array(PyObject* value) {
  const Array& array = ArrayBox::of(value);
  const Layout& layout = *array.layout;
  const Contents& contents = *array.contents;
  const auto first_where = [&](auto same) -> uint8_t {
    return std::find_if(arrays.begin(), arrays.end(), same) - arrays.begin();
  };
  const bool is_exact = generality_ == Generality::any_offset;
  const uint8_t same_view = first_where([&](PyObject* other) {
    return ArrayBox::of(other).layout == array.layout &&
           &*ArrayBox::of(other).contents == &contents;
  });
  const uint8_t same_contents =
      first_where([&](PyObject* other) { return &*ArrayBox::of(other).contents == &contents; });
  key.put(&contents.device);
  key.put(layout.dtype.ptr());
  key.put(std::array<uint8_t, 8>{
      uint8_t(layout.shape.size()), layout.scalar, layout.read_only,
      contents.has_writable_view(),  // Masked stores differ under a writable view.
      same_view, first_where([&](PyObject* other) { return other == value; }),
      is_exact ? same_contents : uint8_t{0}, is_exact ? uint8_t(contents.storage) : uint8_t{0}});
  const bool is_first = same_contents == arrays.size();
  arrays.push_back(value);
  if (!is_exact) return layout.size > 0 && layout.size < kInt32Reach && layout.aligned();

  // A launcher depends on where an array starts only for its alignment, and for its overlaps.
  key.put(is_first ? layout.offset % kWidestAlignment
                   : layout.offset - ArrayBox::of(arrays[same_contents]).layout->offset);
  for (const py::ssize_t extent : layout.shape) key.put(extent);
  for (const py::ssize_t stride : layout.strides) key.put(stride);
  // Two adopted arrays can overlap in ways that the key does not show.
  return arrays.size() <= UINT8_MAX && !(contents.stored() && contents.stored()->wrapped());
}

}  // namespace numetal::bindings
