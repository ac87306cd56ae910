// Whether a GPU computes with 64-bit integers. Apple's tables promise them only to some families,
// yet other GPUs are reported to have them, so a kernel is compiled and its answers are checked.
#pragma once

#include <mutex>
#include <optional>

#include "metal/matrices.h"
#include "metal/queue.h"

namespace numetal::metal {

class Int64Probe {
 public:
  explicit Int64Probe(const Gpu& gpu) : gpu_(gpu), queue_(gpu), matrices_(gpu) {}

  // From any thread. A failure that says nothing about the feature throws, and is not cached.
  bool passes();

 private:
  std::unique_ptr<driver::Pipeline> compile_if_possible() const;
  bool answers_are_right(driver::Pipeline& pipeline);

  const Gpu& gpu_;
  std::mutex mutex_;
  // The device's own queue belongs to whichever thread is encoding.
  Queue queue_;
  MatrixKernels matrices_;
  std::optional<bool> passes_;
};

}  // namespace numetal::metal
