// Packs the values of a replayed launch. It must accept nothing that Python would refuse, and give
// the same bytes: tests/runtime/test_replay.py compares the two.
#pragma once

#include "bindings/python.h"
#include "core/signature.h"

namespace numetal::bindings {

// An int or a NumPy integer, and not just anything with __index__.
bool is_integer(PyObject* value);

// Stores numbers, and tuples, lists and dicts of them, that plainly fit a type. For anything else
// it returns false, perhaps with a Python error set, and _runtime/arguments/packing.py decides.
bool store_plain_value(const Type& type, PyObject* value, std::byte* to);

}  // namespace numetal::bindings
