#pragma once

#include "bindings/python.h"
#include "core/signature.h"

namespace numetal::bindings {

// Stores numbers, and tuples, lists and dicts of them, that plainly fit a type. For anything else
// it returns false, perhaps with a Python error set, and numetal/_packing.py has the last word.
bool store_plain_value(const Type& type, PyObject* value, std::byte* to);

}  // namespace numetal::bindings
