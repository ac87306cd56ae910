// A GPU's one command queue, made on first use.
#pragma once

#import <Metal/Metal.h>

#include <utility>
#include <vector>

#include "metal/gpu.h"

namespace numetal::metal {

// Used by one thread at a time, as the open command buffer is.
class Queue {
 public:
  explicit Queue(const Gpu& gpu) : gpu_(gpu) {}

  id<MTLCommandBuffer> new_command_buffer();
  // One that prints what its kernels log. Only if the GPU has shader logging.
  id<MTLCommandBuffer> new_logging_command_buffer();
  // For a command buffer whose encoder would not end, so that neither can be safely released.
  void leak(id<MTLCommandBuffer> commands, id<MTLCommandEncoder> encoder) {
    stuck_.emplace_back(commands, encoder);
  }

 private:
  id<MTLCommandQueue> queue();
  id<MTLCommandBuffer> checked(id<MTLCommandBuffer> commands) const;

  const Gpu& gpu_;
  id<MTLCommandQueue> queue_;
  std::vector<std::pair<id, id>> stuck_;
  [[maybe_unused]] id log_state_;  // An MTLLogState, a type that macOS 13 lacks.
};

}  // namespace numetal::metal
