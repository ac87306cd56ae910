// Compiles built-in kernels on other threads, so that a program's next calls can start
// their compilations too. Their signatures are known, so they can be launched before they exist.
//
// A failure is not cached: Metal's compiler runs as a service, which can be briefly unavailable.
#pragma once

#include <mutex>

#include "core/driver.h"

namespace numetal {

// Compiled by the first kernel that needs it.
class LazyLibrary {
 public:
  LazyLibrary(driver::Device& owner, driver::Source source)
      : device(owner), source_(std::move(source)) {}

  driver::Library& compiled();

  driver::Device& device;

 private:
  const driver::Source source_;
  std::mutex mutex_;
  std::unique_ptr<driver::Library> library_;
};

class BackgroundPipeline final : public driver::Pipeline {
 public:
  enum class State { compiling, ready, failed };

  BackgroundPipeline(std::shared_ptr<LazyLibrary> library, std::string kernel, Signature known);

  State state() const;
  // Waits for the compiler, or after a failure tries again. Throws what the driver throws.
  driver::Pipeline& compiled() const;
  // Waits as compiled() does, then encodes, with the group size cut to the kernel's limit.
  void encode(driver::CommandBuffer& commands, driver::Dispatch dispatch) const;

 private:
  struct Job;

  const std::shared_ptr<Job> job_;  // Shared with a detached thread.
};

}  // namespace numetal
