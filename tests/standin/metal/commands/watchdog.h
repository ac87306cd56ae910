// Kills a command buffer that does too much work. Real watchdogs go by time; a count of steps gives
// the same answer on every machine. A step is a thread, a turn of a loop, or 16 bytes of a blit.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace standin {

// Watches the one command buffer that is running, for as long as it lives.
class Watchdog {
 public:
  // Ends the command buffer's commands.
  struct Killed {};

  // With a limit of 0, the limit is of a real GPU's order, and loops go uncounted.
  explicit Watchdog(uint64_t limit);
  ~Watchdog();
  static Watchdog& current();

  // From any thread.
  void add(uint64_t steps) { steps_ += steps; }
  bool expired() const { return steps_ > limit_; }

  const bool counts_loops;

 private:
  const uint64_t limit_;
  std::atomic<uint64_t> steps_{0};
};

// A running command calls these before it does the work. Past the limit they throw Killed.
void add_work(uint64_t steps);
inline void add_blit_work(size_t bytes) { add_work((bytes + 15) / 16); }

}  // namespace standin
