// Runs committed work in order on a thread of its own, and as late as Metal allows: when the host
// starts to wait for it, or else after a delay. A missing wait therefore reads stale data.
#pragma once

#include <cstdint>
#include <functional>

namespace standin {

using Ticket = uint64_t;

Ticket schedule(std::function<void()> work);
// Lets that work, and all before it, start now.
void hurry(Ticket ticket);

}  // namespace standin
