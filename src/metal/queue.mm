#include "metal/queue.h"

#include <cstdio>

#include "metal/foundation.h"

namespace numetal::metal {

#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
namespace {

// Bounds what one command buffer can log. An estimate.
constexpr NSInteger kLogBytes = 1 << 20;

API_AVAILABLE(macos(15.0)) id<MTLLogState> new_log_state(const Gpu& gpu) {
  MTLLogStateDescriptor* descriptor = [[MTLLogStateDescriptor alloc] init];
  descriptor.level = MTLLogLevelDebug;
  descriptor.bufferSize = kLogBytes;
  NSError* error = nil;
  id<MTLLogState> state = [gpu.device newLogStateWithDescriptor:descriptor error:&error];
  if (!state) throw DeviceError(gpu.name + " could not start shader logging: " + describe(error));
  [state addLogHandler:^(NSString*, NSString*, MTLLogLevel, NSString* message) {
    AutoreleasePool pool;
    std::puts(to_string(message).c_str());
    std::fflush(stdout);
  }];
  return state;
}

}  // namespace
#endif

id<MTLCommandQueue> Queue::queue() {
  // A queue has 64 command buffers, and asking a full one for another would hang. Leaked ones count
  // for good, and 16 unfinished batches may take two each, so this leaves 8 spare.
  constexpr size_t kMaxStuck = 24;
  if (stuck_.size() >= kMaxStuck) {
    throw DeviceError(gpu_.name + " has failed to finish encoding too often; restart this process");
  }
  if (!queue_) queue_ = [gpu_.device newCommandQueue];
  return queue_;
}

id<MTLCommandBuffer> Queue::checked(id<MTLCommandBuffer> commands) const {
  if (!commands) throw DeviceError(gpu_.name + " could not make a command buffer");
  return commands;
}

id<MTLCommandBuffer> Queue::new_command_buffer() { return checked([queue() commandBuffer]); }

id<MTLCommandBuffer> Queue::new_logging_command_buffer() {
  MTLCommandBufferDescriptor* descriptor = [[MTLCommandBufferDescriptor alloc] init];
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
  if (__builtin_available(macOS 15.0, *)) {
    if (!log_state_) log_state_ = new_log_state(gpu_);
    descriptor.logState = log_state_;
  }
#endif
  return checked([queue() commandBufferWithDescriptor:descriptor]);
}

}  // namespace numetal::metal
