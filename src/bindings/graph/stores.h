// Elementwise calls that write to an array which exists, and may have pending readers.
#pragma once

#include "bindings/graph/contents.h"

namespace numetal::bindings {

// Writes the call's values to an aligned array.
void store(Call call, const Operand& target);
// Runs a call that writes to a table, once for each element of `shape`.
void perform(Call call, const Dims& shape);

}  // namespace numetal::bindings
