// A device's commands, gathered into batches that are numbered in the order in which they run.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#include "core/backlog.h"

namespace numetal {

using Serial = uint64_t;
using Lock = std::unique_lock<std::mutex>;

// The batches that computed a resource's contents, so that reading it raises if one of them failed.
// That is known only once they finish, so recent batches are kept as bits: bit n stands for the
// batch `serial - n`.
struct Lineage {
  Serial serial = 0;
  uint64_t batches = 0;
  const std::string* failure = nullptr;
};

// What a command did, for batching and for the profiler.
struct Work {
  std::string_view kind, name;
  uint64_t bytes = 0, threads = 0;
  // How long it may take, as the bytes of memory traffic that would take as long.
  uint64_t cost = bytes;
};

struct TraceEvent {
  std::string kind, name;
  uint64_t bytes = 0;
  double committed_at = 0, seconds = 0;
};

struct Batch {
  Serial serial = 0;
  std::shared_ptr<driver::CommandBuffer> commands;
  uint64_t count = 0, threads = 0, cost = 0;
  bool single_command = false;
  std::vector<std::shared_ptr<void>> held;  // Kept alive until it has finished.
  // Run under the lock by whichever thread first sees that it has finished. They may not throw.
  std::vector<std::function<void()>> on_finish;
  std::unique_ptr<TraceEvent> event;
  double gpu_time = 0;
};

// Every member needs the lock. Those with a Lock parameter may release it while they wait.
class Stream {
 public:
  explicit Stream(driver::Device& driver);

  Lock lock();

  // Waits until open() may be called.
  void make_room(Lock& lock);
  // The same, but it keeps the lock and cannot be interrupted.
  void make_room_uninterrupted();
  const std::shared_ptr<Batch>& open();
  // Opens a batch for one command that waits for the compiler, so that a compile error fails
  // no other work. Later batches are recorded too, until the driver has caught up.
  RecordedCommands& open_recorded();
  bool has_backlog();
  // Waits until commands go straight to the driver again.
  void wait_for_backlog(Lock& lock);
  // Call after encoding each command. Commits the batch if it is full.
  void encoded(const Work& work);
  void commit() noexcept;
  void wait(Lock& lock, Serial serial);
  // For a destructor that is out of memory: keeps the lock, allocates nothing, and retires nothing.
  void wait_without_allocating(Serial serial) noexcept;
  // Records the outcome of each batch that has finished, and releases what it held.
  void retire();

  Serial completed() const { return completed_; }
  Serial latest() const { return latest_; }
  const std::shared_ptr<Batch>& latest_batch() const { return latest_batch_; }
  uint64_t committed() const { return open_ ? latest_ - 1 : latest_; }

  // Destroys a driver's object once the batch `last_use` has finished.
  template <class Object>
  void release(std::unique_ptr<Object> object, Serial last_use) noexcept {
    if (last_use <= completed_) return;
    try {
      unfinished(last_use).held.emplace_back(std::move(object));
    } catch (const std::bad_alloc&) {
      wait_without_allocating(last_use);
    }
  }

  const std::string* failure_of(Serial serial) const;
  const std::string* failure_of(Lineage& lineage) const;
  void inherit(Lineage& result, Lineage& input) const;
  // Throws the failure of batches that have finished, if there is one.
  void raise_failure(Lineage& lineage);
  // The lineage of all unfinished work, with the first failure that has not been raised yet.
  Lineage unreported() const;

  // The cost at which a batch closes, and above which a command is cut into pieces. No lock.
  uint64_t cost_limit() const { return cost_limit_; }
  void set_cost_limit(uint64_t limit) { cost_limit_ = limit; }

  void set_timer(bool enabled);
  void set_tracing(bool enabled);
  // Adds a trace event for work that ran outside any batch, and has just ended.
  void trace(const Work& work, double seconds);
  std::vector<TraceEvent> take_trace() { return std::exchange(trace_, {}); }

 private:
  void open_batch(bool recorded);
  Batch& unfinished(Serial serial) const;
  bool awaits_actions() const;
  void run_timer();
  void wake_timer();

  driver::Device& driver_;
  std::mutex mutex_;
  std::atomic<uint64_t> cost_limit_;
  Backlog backlog_;
  bool has_backlog_ = false;  // The backlog, or the open batch, may hold recorded commands.
  bool open_ = false;
  std::shared_ptr<Batch> latest_batch_;
  std::vector<std::shared_ptr<Batch>> in_flight_;
  Serial latest_ = 0, completed_ = 0;

  std::map<Serial, std::string> failures_;
  const std::string* unreported_ = nullptr;

  std::condition_variable timer_wakeup_;
  bool timer_enabled_ = true, timer_started_ = false, timer_asleep_ = false;

  bool tracing_ = false;
  std::vector<TraceEvent> trace_;
};

// Threads and driver state do not survive a fork, so a child may only destroy its objects.
void watch_for_fork();
bool in_forked_child();
void refuse_forked_child();

}  // namespace numetal
