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
  std::unique_lock<std::mutex> alone() { return std::unique_lock(mutex_); }

  // Any number of pipelines may be in the making.
  class Making {
   public:
    explicit Making(FunctionGuard& guard) : guard_(guard) {
      const auto lock = guard_.alone();
      ++guard_.making_;
    }
    Making(const Making&) = delete;
    ~Making() {
      const auto lock = guard_.alone();
      if (--guard_.making_ == 0) guard_.unwanted_.clear();
    }

   private:
    FunctionGuard& guard_;
  };

  // Lets go of a pipeline and its function: now, or once none is in the making.
  void release(__strong id<MTLComputePipelineState>& state, __strong id<MTLFunction>& function) {
    const auto lock = alone();
    if (making_ > 0) unwanted_.insert(unwanted_.end(), {state, function});
    state = nil;
    function = nil;
  }

 private:
  std::mutex mutex_;
  int making_ = 0;
  std::vector<id> unwanted_;
};

}  // namespace numetal::metal
