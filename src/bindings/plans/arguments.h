// A call's arguments as the key of a plan, and as its parameters.
#pragma once

#include "bindings/array.h"
#include "bindings/recent.h"

namespace numetal::bindings {

// What a plan leaves out of its key, and so takes as parameters.
enum class Generality {
  any_offset,
  any_layout,  // Only the dtype and the number of axes of each array count.
  any_number,  // And of each number, only the class that decides how it is promoted.
};

// A number that a plan takes as a parameter. A double holds each such number exactly.
struct Number {
  // Writes it as NumPy would convert it to this dtype. False if the dtype cannot hold it.
  bool store(char kind, size_t size, std::byte* to) const;

  double value;
};

class Arguments {
 public:
  // `names` is a tuple of the keywords, or null.
  Arguments(std::span<PyObject* const> values, PyObject* names, Generality generality);

  bool usable = true;  // False if no plan can serve it, as when it has an ndarray.
  Key key;
  InlineVector<PyObject*, 4> arrays;
  InlineVector<Number, 2> numbers;
  InlineVector<py::object, 2> objects;  // Those whose addresses are in the key.

 private:
  bool add(PyObject* value, int depth);
  bool add_all(std::span<PyObject* const> values, int depth);
  bool add_array(PyObject* value);
  bool add_parameter(PyObject* value);

  Generality generality_;
  InlineVector<py::object, 1> nested_arrays_;
};

// How often set_default_float has changed the default, which is float64 while this is odd.
inline uint64_t default_float_changes = 0;

inline bool default_is_double() { return default_float_changes % 2 != 0; }

}  // namespace numetal::bindings
