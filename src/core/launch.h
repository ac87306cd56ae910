// Queues kernels and calls of the platform's library.
#pragma once

#include "core/binding.h"

namespace numetal {

Size3 default_group_size(Size3 grid, uint32_t limit);

// Checks the launch, makes its resources coherent, and encodes it.
Completion launch(Launch launch);

// Queues a call of the platform's library. `buffers` has the buffer of each operand, or null for an
// absent one. Returns false, having done nothing, if the library does not take the call.
bool launch(driver::LibraryCall call, std::span<Buffer* const> buffers, const Work& work);

}  // namespace numetal
