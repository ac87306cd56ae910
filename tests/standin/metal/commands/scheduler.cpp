#include "standin/metal/commands/scheduler.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "standin/metal/control.h"

namespace standin {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kDelay = 50ms;
constexpr auto kHoldPoll = 1ms;

class Scheduler {
 public:
  Scheduler() { std::thread(&Scheduler::run, this).detach(); }

  Ticket schedule(std::function<void()> work) {
    std::lock_guard lock(mutex_);
    ++counts.scheduled;
    jobs_.push_back({++latest_, Clock::now() + kDelay, std::move(work)});
    if (jobs_.size() == 1) changed_.notify_one();
    return latest_;
  }

  void hurry(Ticket ticket) {
    std::lock_guard lock(mutex_);
    hurried_ = std::max(hurried_, ticket);
    changed_.notify_one();
  }

 private:
  struct Job {
    Ticket ticket;
    Clock::time_point due;
    std::function<void()> work;
  };

  std::function<void()> next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !jobs_.empty(); });
    changed_.wait_until(lock, jobs_.front().due, [&] { return jobs_.front().ticket <= hurried_; });
    while (settings.held) changed_.wait_for(lock, kHoldPoll);
    std::function<void()> work = std::move(jobs_.front().work);
    jobs_.pop_front();
    return work;
  }

  [[noreturn]] void run() {
    for (;; --counts.scheduled) next()();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  Ticket latest_ = 0, hurried_ = 0;
};

// Never destroyed, since its thread runs until the process ends.
Scheduler& scheduler() {
  static Scheduler* const instance = new Scheduler;
  return *instance;
}

}  // namespace

Ticket schedule(std::function<void()> work) { return scheduler().schedule(std::move(work)); }

void hurry(Ticket ticket) { scheduler().hurry(ticket); }

}  // namespace standin
