#include "metal/submission.h"

#include <algorithm>
#include <thread>
#include <utility>

namespace numetal::metal {
namespace {

bool has_ended(id<MTLCommandBuffer> commands) {
  const MTLCommandBufferStatus status = commands.status;
  return status == MTLCommandBufferStatusCompleted || status == MTLCommandBufferStatusError;
}

// Some failures have no public code, and come as internal errors that only their text tells apart.
std::string advice(NSError* error) {
  const std::string text = describe(error);
  const auto says = [&](const char* words) { return text.find(words) != std::string::npos; };
  const auto code = static_cast<MTLCommandBufferError>(error.code);
  if (code == MTLCommandBufferErrorAccessRevoked || says("prior/excessive GPU errors")) {
    return "; after earlier failures macOS ignores this process's work, so restart it";
  }
  if (code == MTLCommandBufferErrorTimeout || says("ImpactingInteractivity") ||
      says("Impacting Interactivity") || says("GPU Hang Error")) {
    return "; the watchdog of macOS stops work that holds the GPU for long, so look for an endless "
           "loop, or split the work into shorter launches and wait between them";
  }
  if (says("victim of GPU error")) return "; other work made the GPU restart, so try again";
  if (code == MTLCommandBufferErrorPageFault) {
    return "; run the kernel under numetal.check() to find the bad access";
  }
  if (code == MTLCommandBufferErrorOutOfMemory)
    return "; work on fewer or smaller arrays at a time";
  return "";
}

}  // namespace

Submission::~Submission() {
  AutoreleasePool pool;
  committed_.clear();
}

bool Submission::commit(id<MTLCommandBuffer> commands, bool logs) {
  const bool succeeded = attempt([&] {
    committed_.reserve(committed_.size() + 1);
    const std::shared_ptr<Progress> progress = progress_;
    // Handlers run on failure too, which an encoded event's signal may not.
    [commands addCompletedHandler:^(id<MTLCommandBuffer>) {
      progress->arrive();
    }];
    [commands commit];
  });
  // If the exception came too late to stop the work, its resources must outlive it.
  bool runs = succeeded;
  if (!runs) attempt([&] { runs = commands.status >= MTLCommandBufferStatusCommitted; });
  if (runs) {
    committed_.push_back(commands);
    progress_->expect();
    if (logs) attempt([&] { flush_logs(commands); });
  }
  return succeeded;
}

// Logs arrive after the status and the handlers, unless waitUntilCompleted flushes them. It gets a
// thread of its own, because a poll holds the stream's lock and a wait must be able to time out.
void Submission::flush_logs(id<MTLCommandBuffer> commands) {
  std::thread([commands, progress = progress_]() mutable {
    progress->attempt([&] {
      [commands waitUntilCompleted];
      commands = nil;
    });
    progress->arrive();
  }).detach();
  progress_->expect();
  logs_ = true;
}

bool Submission::wait(std::chrono::microseconds timeout) {
  if (!ended_ && !logs_ && timeout.count() > 0) {
    // The status changes before the handler runs, so checking it first may save a sleep.
    attempt([&] {
      if (std::all_of(committed_.rbegin(), committed_.rend(), has_ended)) ended_ = true;
    });
  }
  return ended_ || progress_->wait(timeout);
}

// Reads the error and the times together, so that an exception from either shows in error().
void Submission::read_outcome() {
  std::lock_guard lock(outcome_mutex_);
  if (std::exchange(has_outcome_, true)) return;
  attempt([&] {
    for (id<MTLCommandBuffer> commands : committed_) {
      if (commands.status == MTLCommandBufferStatusError && gpu_error_.empty()) {
        NSError* error = commands.error;
        gpu_error_ = describe(error) + advice(error);
      }
      // A command buffer that never reached the GPU has no start time.
      const double start = commands.GPUStartTime;
      if (start > 0) seconds_ += std::max(0.0, commands.GPUEndTime - start);
    }
  });
}

std::string Submission::error() {
  read_outcome();
  return gpu_error_.empty() ? progress_->failure() : gpu_error_;
}

double Submission::gpu_time() {
  read_outcome();
  return seconds_;
}

}  // namespace numetal::metal
