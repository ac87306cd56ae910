// A batch's completion state, shared by its waiters, its completion handlers and its log flusher.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>

#include "metal/entry.h"

namespace numetal::metal {

// waitUntilCompleted has no timeout, so it could not be interrupted. Waiters sleep on this instead.
class Progress {
 public:
  // Each `expect` is matched by one `arrive`, which may come first. Waits begin after the last.
  void expect() {
    std::lock_guard lock(mutex_);
    ++outstanding_;
  }
  void arrive() {
    std::lock_guard lock(mutex_);
    --outstanding_;
    changed_.notify_all();
  }
  bool wait(std::chrono::microseconds timeout) {
    std::unique_lock lock(mutex_);
    const auto finished = [&] { return outstanding_ <= 0; };
    return timeout.count() > 0 ? changed_.wait_for(lock, timeout, finished) : finished();
  }

  // Enters Metal, and says whether `body` succeeded. If not, the batch has failed.
  template <class Body>
  bool attempt(Body body) {
    try {
      enter(body);
      return true;
    } catch (const std::exception& error) {
      std::lock_guard lock(mutex_);
      if (failure_.empty()) failure_ = error.what();
      return false;
    }
  }
  // The message of the first failure, or an empty string.
  std::string failure() {
    std::lock_guard lock(mutex_);
    return failure_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int outstanding_ = 0;
  std::string failure_;
};

}  // namespace numetal::metal
