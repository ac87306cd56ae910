#include "standin/metal/commands/command_buffer.h"

#include <chrono>
#include <condition_variable>

#include "standin/metal/commands/capture.h"
#include "standin/metal/commands/scheduler.h"
#include "standin/metal/commands/watchdog.h"
#include "standin/metal/control.h"
#include "standin/metal/objc/objects.h"
#include "standin/metal/objc/runtime.h"

using standin::require;

namespace {

constexpr int kMaxUnfinished = 64;

double host_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Failures that MTLCommandBufferError has no code for.
constexpr long kIgnored = -1, kHang = -2, kVictim = -3, kImpactingInteractivity = -4;

NSError* error_for(long failure) {
  using standin::make_error;
  switch (failure) {
    case MTLCommandBufferErrorTimeout:
      return make_error(failure, "Caused GPU Timeout Error");
    case MTLCommandBufferErrorPageFault:
      return make_error(failure, "Caused GPU Address Fault Error");
    case MTLCommandBufferErrorOutOfMemory:
      return make_error(failure, "Insufficient Memory");
    case kIgnored:
      return make_error(MTLCommandBufferErrorInternal,
                        "Ignored (for causing prior/excessive GPU errors) "
                        "(00000004:kIOGPUCommandBufferCallbackErrorSubmissionsIgnored)");
    case kHang:
      return make_error(MTLCommandBufferErrorInternal, "Caused GPU Hang Error");
    case kVictim:
      return make_error(MTLCommandBufferErrorInternal, "Discarded (victim of GPU error/recovery)");
    case kImpactingInteractivity:
      return make_error(MTLCommandBufferErrorInternal,
                        "Impacting Interactivity "
                        "(0000000e:kIOGPUCommandBufferCallbackErrorImpactingInteractivity)");
    default:
      return make_error(MTLCommandBufferErrorInternal, "Internal Error");
  }
}

// Gives the failure, or 0.
long run_watched(const std::vector<standin::Command>& work, long limit,
                 const standin::Model& model) {
  const standin::Watchdog watchdog(limit);
  try {
    for (const standin::Command& command : work) command();
  } catch (const standin::Watchdog::Killed&) {
    return model.apple_family > 0 ? kImpactingInteractivity : long{MTLCommandBufferErrorTimeout};
  }
  return 0;
}

}  // namespace

@implementation MTLLogStateDescriptor
@end

@implementation MTLCommandBufferDescriptor
@end

@interface StandinLogState : NSObject <MTLLogState> {
 @public
  std::vector<MTLLogHandler> handlers;
}
@end

@implementation StandinLogState
- (void)addLogHandler:(MTLLogHandler)handler {
  handlers.push_back(handler);
}
@end

@interface StandinCommandQueue : NSObject <MTLCommandQueue> {
 @public
  standin::Gpu* gpu;
  std::atomic<int> unfinished;
}
@end

@implementation StandinCommandBuffer {
  StandinCommandQueue* _queue;
  StandinLogState* _logState;
  long _capture;
  bool _encoderIsOpen;
  std::vector<standin::Command> _work;
  std::vector<std::string> _labels;
  std::vector<MTLCommandBufferHandler> _handlers;
  std::atomic<MTLCommandBufferStatus> _status;
  std::atomic<standin::Ticket> _ticket;
  std::mutex _mutex;  // For what follows.
  std::condition_variable _changed;
  bool _handlersHaveRun;
  int _undeliveredLogs;
}
@synthesize error = _error, GPUStartTime = _GPUStartTime, GPUEndTime = _GPUEndTime;

- (instancetype)initWithQueue:(StandinCommandQueue*)queue logState:(id<MTLLogState>)logState {
  require(++queue->unfinished <= kMaxUnfinished, "a queue blocks at 64 unfinished command buffers");
  gpu = queue->gpu;
  _queue = queue;
  _logState = (StandinLogState*)logState;
  _capture = standin::current_capture(gpu->device);
  return self;
}

- (void)dealloc {
  if (_status == MTLCommandBufferStatusNotEnqueued) --_queue->unfinished;
}

- (id<MTLDevice>)device {
  return gpu->device;
}

- (void)requireUncommitted {
  require(_status == MTLCommandBufferStatusNotEnqueued, "the command buffer is already committed");
}

- (void)encoderOpened {
  [self requireUncommitted];
  require(!_encoderIsOpen, "the command buffer already has an open encoder");
  _encoderIsOpen = true;
}

- (void)encoderEnded {
  _encoderIsOpen = false;
}

- (id<MTLComputeCommandEncoder>)computeCommandEncoder {
  return standin::new_compute_encoder(self);
}

- (id<MTLBlitCommandEncoder>)blitCommandEncoder {
  return standin::new_blit_encoder(self);
}

- (void)add:(standin::Command)command label:(const std::string&)label {
  _work.push_back(std::move(command));
  if (_capture) _labels.push_back(label);
}

- (void)addLogMessage {
  if (!_logState || !standin::settings.log_message) return;
  _work.push_back([&mutex = _mutex, &undelivered = _undeliveredLogs] {
    std::lock_guard lock(mutex);
    ++undelivered;
  });
}

- (void)deliverLogs {
  std::lock_guard lock(_mutex);
  for (; _undeliveredLogs > 0; --_undeliveredLogs) {
    for (MTLLogHandler handler : _logState->handlers) {
      handler(nil, nil, MTLLogLevelDebug, standin::make_string("logged by the stand-in"));
    }
  }
}

- (void)waitUntilCompleted {
  require(_status != MTLCommandBufferStatusNotEnqueued, "a wait before commit never ends");
  standin::hurry(_ticket);
  {
    std::unique_lock lock(_mutex);
    _changed.wait(lock, [&] { return _handlersHaveRun; });
  }
  [self deliverLogs];
}

- (void)addCompletedHandler:(MTLCommandBufferHandler)handler {
  [self requireUncommitted];
  _handlers.push_back(handler);
}

- (void)finishWithFailure:(long)failure {
  if (failure) _error = error_for(failure);
  --_queue->unfinished;
  _status = failure ? MTLCommandBufferStatusError : MTLCommandBufferStatusCompleted;
  for (MTLCommandBufferHandler handler : _handlers) handler(self);
  _handlers.clear();
  // Unless waitUntilCompleted flushes them, logs come well after the status and the handlers.
  if (_logState) {
    standin::schedule([self] {
      @autoreleasepool {
        [self deliverLogs];
      }
    });
  }
  std::lock_guard lock(_mutex);
  _handlersHaveRun = true;
  _changed.notify_all();
}

- (void)commit {
  [self requireUncommitted];
  require(!_encoderIsOpen, "commit with an open encoder");
  _status = MTLCommandBufferStatusCommitted;
  ++standin::counts.command_buffers;
  standin::record_in_capture(_capture, _labels);

  // The host's changes are not part of the command buffer, and do not fail with it.
  std::vector<standin::Command> work = gpu->take_uploads();
  const long failure = standin::settings.failure, limit = standin::settings.watchdog;
  if (!failure) work.insert(work.end(), _work.begin(), _work.end());
  _work.clear();

  const bool finish_early = standin::ignores("wait");
  if (finish_early) [self finishWithFailure:failure];
  _ticket =
      standin::schedule([self, work = std::move(work), failure, limit, finish_early]() mutable {
        @autoreleasepool {
          _GPUStartTime = host_seconds();
          const long killed = run_watched(work, limit, gpu->model);
          _GPUEndTime = host_seconds();
          work.clear();
          if (!finish_early) [self finishWithFailure:failure ? failure : killed];
        }
      });
  if (standin::settings.late_exception) standin_raise("after commit");
}

// The driver looks at the status just before it sleeps, so this is where a wait shows.
- (MTLCommandBufferStatus)status {
  const MTLCommandBufferStatus status = _status;
  if (status == MTLCommandBufferStatusCommitted) standin::hurry(_ticket);
  return status;
}
@end

@implementation StandinCommandQueue
- (id<MTLCommandBuffer>)commandBuffer {
  return [[StandinCommandBuffer alloc] initWithQueue:self logState:nil];
}
- (id<MTLCommandBuffer>)commandBufferWithDescriptor:(MTLCommandBufferDescriptor*)descriptor {
  return [[StandinCommandBuffer alloc] initWithQueue:self logState:descriptor.logState];
}
@end

@implementation StandinEncoder
- (instancetype)initWithCommands:(StandinCommandBuffer*)commands {
  [commands encoderOpened];
  _commands = commands;
  return self;
}

- (StandinCommandBuffer*)commands {
  require(!_ended, "the encoder has ended");
  return _commands;
}

- (void)endEncoding {
  [[self commands] encoderEnded];
  _ended = true;
}

- (void)dealloc {
  require(_ended, "an encoder was released without endEncoding");
}
@end

namespace standin {

id<MTLCommandQueue> new_command_queue(Gpu* gpu) {
  StandinCommandQueue* queue = [[StandinCommandQueue alloc] init];
  queue->gpu = gpu;
  return queue;
}

id<MTLLogState> new_log_state(Gpu* gpu, MTLLogStateDescriptor* descriptor) {
  require(settings.macos >= 15 && gpu->model.apple_family >= 6, "this GPU cannot log");
  require(descriptor.bufferSize >= 1024, "a log needs at least 1 KiB");
  return [[StandinLogState alloc] init];
}

}  // namespace standin
