// Metal has been reported to crash when threads make functions at once, even in different
// libraries, and when a pipeline is destroyed while another is being made. One of these guards each
// GPU.
#pragma once

#import <Metal/Metal.h>

#include <mutex>
#include <vector>

namespace numetal::metal {

class FunctionGuard {
 public:
  // Held to make a function, or to change how the GPU compiles.
  std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

  // Held while a pipeline is created. Several threads may hold one at once.
  class Creation {
   public:
    explicit Creation(FunctionGuard& guard) : guard_(guard) {
      const auto lock = guard_.lock();
      ++guard_.creations_;
    }
    Creation(const Creation&) = delete;
    ~Creation() {
      const auto lock = guard_.lock();
      if (--guard_.creations_ == 0) guard_.deferred_.clear();
    }

   private:
    FunctionGuard& guard_;
  };

  // Releases a pipeline and its function: now, or once no pipeline is being created.
  void release(__strong id<MTLComputePipelineState>& state, __strong id<MTLFunction>& function) {
    const auto held = lock();
    if (creations_ > 0) deferred_.insert(deferred_.end(), {state, function});
    state = nil;
    function = nil;
  }

 private:
  std::mutex mutex_;
  int creations_ = 0;
  std::vector<id> deferred_;
};

}  // namespace numetal::metal
