#pragma once

#include <span>

#include "bindings/python.h"

namespace numetal::bindings {

// nm.evaluate.
void evaluate_arrays(std::span<PyObject* const> values);

}  // namespace numetal::bindings
