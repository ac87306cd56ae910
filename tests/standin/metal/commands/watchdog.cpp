#include "standin/metal/commands/watchdog.h"

#include <algorithm>

#include "standin/metal/control.h"

namespace standin {
namespace {

constexpr uint64_t kDefaultLimit = uint64_t{1} << 31;

Watchdog* watching = nullptr;

}  // namespace

Watchdog::Watchdog(uint64_t limit)
    : counts_loops(limit != 0), limit_(limit != 0 ? limit : kDefaultLimit) {
  watching = this;
}

Watchdog::~Watchdog() {
  counts.most_work = std::max(counts.most_work.load(), static_cast<long>(steps_));
  watching = nullptr;
}

Watchdog& Watchdog::current() {
  require(watching != nullptr, "work is counted when a command runs, not when it is encoded");
  return *watching;
}

void add_work(uint64_t steps) {
  Watchdog& watchdog = Watchdog::current();
  watchdog.add(steps);
  if (watchdog.expired()) throw Watchdog::Killed();
}

}  // namespace standin
