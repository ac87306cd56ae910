// Basic indexing and the reading of one element, with no Python.
#pragma once

#include "bindings/array.h"

namespace numetal::bindings {

// The view that a key of integers, slices, None and `...` selects. Null for any other key, and for
// one that is wrong: Python then gives the error.
struct Selected {
  LayoutPtr layout;
  bool is_element = false;  // The key has an integer for every axis.
};
Selected select_view(const Layout& layout, PyObject* key);

// `array[key]`, or null if Python must answer.
py::object read_selection(py::handle array, PyObject* key);

// The only element of an array, as a Python number. It waits for the device.
py::object read_number(py::handle array);

// The slots that convert an Array to a bool, an int, a float and an index.
std::vector<PyType_Slot> number_slots();

}  // namespace numetal::bindings
