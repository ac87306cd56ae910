// Copies and fills, which need no Python since they move words whatever the dtype.
#pragma once

#include "bindings/graph/contents.h"

namespace numetal::bindings {

// Whether each item is one aligned word, so that these two can move it whatever its dtype.
inline bool is_one_word(const Layout& layout) { return layout.itemsize <= 8 && layout.aligned(); }
Call copy_of(Operand source);
Call fill_with(Device& device, Bytes item);

}  // namespace numetal::bindings
