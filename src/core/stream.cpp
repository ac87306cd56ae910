#include "core/stream.h"

#include <pthread.h>

#include <algorithm>

#include "core/host.h"
#include "core/threads.h"

namespace numetal {
namespace {

using namespace std::chrono_literals;

// How far the host may run ahead. More keep the device busier, but hold more memory. Untuned, and
// within the 16 that core/driver.h promises.
constexpr size_t kMaxInFlight = 8;
// A batch also closes at this many threads, since the cost of a user's kernel is known only by the
// bytes that it binds. An estimate.
constexpr uint64_t kBatchThreads = uint64_t{1} << 24;
// 8 ms at the published bandwidth of an M1, which has 8 cores. Scattered access can be 16 times
// slower, and the earliest reported kill by the watchdog came after 0.8 s.
constexpr uint64_t kCostPerComputeUnit = uint64_t{64} << 20;
constexpr uint64_t kUnlimitedCost = uint64_t{1} << 62;  // Leaves room to add without overflow.
// The timer commits a batch that has been open for one to two ticks. A shorter tick starts work
// sooner, but makes smaller batches. Untuned.
constexpr auto kTimerTick = 500us;
// The timer keeps ticking for 20 ms after the last work, so that a loop of launches and waits never
// has to wake it. Untuned.
constexpr int kIdleTicks = 40;
// How soon a wait notices Ctrl-C: too short for a person to mind.
constexpr auto kWaitSlice = 50ms;
constexpr Serial kLineageWindow = 64;  // The bits of Lineage::batches.
constexpr const char* kComputeAgain =
    ". Its results, and all that was computed from them, are lost: compute them again into new "
    "arrays";

bool forked = false;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

void watch_for_fork() {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

bool in_forked_child() { return forked; }

void refuse_forked_child() {
  if (forked) {
    throw DeviceError(
        "devices cannot be used in a process that was forked after numetal opened them; start "
        "workers with multiprocessing.get_context('spawn')");
  }
}

Stream::Stream(driver::Device& driver)
    : driver_(driver),
      cost_limit_(driver.traits.watchdog ? kCostPerComputeUnit * driver.traits.compute_units
                                         : kUnlimitedCost),
      backlog_(driver) {}

Lock Stream::lock() {
  refuse_forked_child();
  return Lock(mutex_);
}

void Stream::make_room(Lock& lock) {
  while (!open_ && in_flight_.size() >= kMaxInFlight) wait(lock, in_flight_.front()->serial);
}

void Stream::make_room_uninterrupted() {
  while (!open_ && in_flight_.size() >= kMaxInFlight) {
    in_flight_.front()->commands->wait(kWaitSlice);
    retire();
  }
}

const std::shared_ptr<Batch>& Stream::open() {
  if (!open_) open_batch(has_backlog());
  return latest_batch_;
}

RecordedCommands& Stream::open_recorded() {
  commit();
  open_batch(true);
  latest_batch_->single_command = has_backlog_ = true;
  return static_cast<RecordedCommands&>(*latest_batch_->commands);
}

void Stream::open_batch(bool recorded) {
  // Every command buffer must be committed, so whatever can throw comes before making one.
  auto batch = std::make_shared<Batch>();
  in_flight_.reserve(in_flight_.size() + 1);
  wake_timer();
  if (recorded) {
    batch->commands = backlog_.open();
  } else {
    batch->commands = driver_.new_command_buffer();
  }
  batch->serial = ++latest_;
  latest_batch_ = std::move(batch);
  open_ = true;
}

Batch& Stream::unfinished(Serial serial) const {
  return serial == latest_ ? *latest_batch_ : *in_flight_[serial - completed_ - 1];
}

bool Stream::has_backlog() {
  if (has_backlog_ && !open_) has_backlog_ = !backlog_.wait_until_empty(0us);
  return has_backlog_;
}

void Stream::wait_for_backlog(Lock& lock) {
  while (has_backlog()) {
    commit();
    lock.unlock();
    host.block([&] { backlog_.wait_until_empty(kWaitSlice); });
    lock.lock();
  }
}

void Stream::encoded(const Work& work) {
  Batch& batch = *latest_batch_;
  batch.count += 1;
  batch.threads += work.threads;
  batch.cost += work.cost;
  if (tracing_) {
    // Devices time whole batches, so each traced command gets its own batch.
    batch.event = std::make_unique<TraceEvent>(
        TraceEvent{std::string(work.kind), std::string(work.name), work.bytes, seconds_now(), 0});
  }
  const bool full = batch.count >= driver_.traits.batch_commands ||
                    batch.threads >= kBatchThreads || batch.cost >= cost_limit_;
  if (full || batch.single_command || tracing_) {
    commit();
    retire();
  }
}

void Stream::commit() noexcept {
  if (!open_) return;
  open_ = false;
  in_flight_.push_back(latest_batch_);
  latest_batch_->commands->commit();
}

void Stream::wait(Lock& lock, Serial serial) {
  if (open_ && serial == latest_) {
    latest_batch_->commands->expect_wait();
    commit();
    retire();  // If the driver has run it already, neither the lock nor the host's is given up.
  }
  while (completed_ < serial) {
    const auto commands = in_flight_.front()->commands;
    lock.unlock();
    host.block([&] { commands->wait(kWaitSlice); });
    lock.lock();
    retire();
  }
}

void Stream::wait_without_allocating(Serial serial) noexcept {
  if (serial == latest_) commit();
  while (!unfinished(serial).commands->wait(kWaitSlice)) continue;
}

void Stream::retire() {
  while (!in_flight_.empty() && in_flight_.front()->commands->wait(0us)) {
    Batch& batch = *in_flight_.front();
    if (std::string error = batch.commands->error(); !error.empty()) {
      const auto& failure = failures_[batch.serial] = "work on " + driver_.traits.id +
                                                      " failed: " + error +
                                                      (driver_.is_lost() ? "" : kComputeAgain);
      if (!unreported_) unreported_ = &failure;
    }
    batch.gpu_time = batch.commands->gpu_time();
    if (batch.event) {
      batch.event->seconds = batch.gpu_time;
      trace_.push_back(std::move(*batch.event));
    }
    for (const auto& action : batch.on_finish) action();
    batch.on_finish.clear();
    batch.commands.reset();
    batch.held.clear();
    completed_ = batch.serial;
    in_flight_.erase(in_flight_.begin());
  }
}

const std::string* Stream::failure_of(Serial serial) const {
  const auto found = failures_.find(serial);
  return found == failures_.end() ? nullptr : &found->second;
}

const std::string* Stream::failure_of(Lineage& lineage) const {
  if (failures_.empty()) return lineage.failure;
  for (Serial age = 0; age < kLineageWindow && !lineage.failure; ++age) {
    if (lineage.batches >> age & 1) lineage.failure = failure_of(lineage.serial - age);
  }
  return lineage.failure;
}

void Stream::inherit(Lineage& result, Lineage& input) const {
  // Batches that leave the window finished long ago, so their failures are known by now.
  if (!result.failure) result.failure = failure_of(input);
  const Serial age = result.serial - input.serial;
  if (age < kLineageWindow) result.batches |= input.batches << age;
}

void Stream::raise_failure(Lineage& lineage) {
  const std::string* failure = failure_of(lineage);
  if (!failure) return;
  if (failure == unreported_) unreported_ = nullptr;
  throw DeviceError(*failure);
}

Lineage Stream::unreported() const {
  return {latest_, (uint64_t{1} << (latest_ - completed_)) - 1, unreported_};
}

void Stream::set_timer(bool enabled) {
  timer_enabled_ = enabled;
  if (open_) wake_timer();
}

void Stream::set_tracing(bool enabled) {
  commit();
  tracing_ = enabled;
}

void Stream::trace(const Work& work, double seconds) {
  if (!tracing_) return;
  retire();
  trace_.push_back({std::string(work.kind), std::string(work.name), work.bytes,
                    seconds_now() - seconds, seconds});
}

void Stream::wake_timer() {
  if (!timer_started_) {
    // Devices are never destroyed, so the thread needs no way to end.
    start_thread([this] { run_timer(); });
    timer_started_ = true;
  } else if (timer_asleep_) {
    timer_wakeup_.notify_one();
  }
}

bool Stream::awaits_actions() const {
  return std::any_of(in_flight_.begin(), in_flight_.end(),
                     [](const auto& batch) { return !batch->on_finish.empty(); });
}

void Stream::run_timer() {
  for (int idle_ticks = 0;;) {
    Lock lock(mutex_);
    if (idle_ticks >= kIdleTicks) {
      timer_asleep_ = true;
      timer_wakeup_.wait(lock, [&] { return (open_ && timer_enabled_) || awaits_actions(); });
      timer_asleep_ = false;
    }
    const Serial seen = latest_;
    timer_wakeup_.wait_for(lock, kTimerTick);
    const bool due = open_ && timer_enabled_ && latest_ == seen;
    if (due) commit();
    const bool watching = awaits_actions();
    try {
      // Run the on_finish actions here too: the thread that queued them may have been interrupted,
      // and a live view must still get its bytes.
      if (watching) retire();
    } catch (const std::bad_alloc&) {
      // The next tick tries again.
    }
    idle_ticks = watching || due || latest_ != seen ? 0 : idle_ticks + 1;
  }
}

}  // namespace numetal
