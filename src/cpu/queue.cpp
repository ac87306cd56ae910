#include "cpu/queue.h"

#include <pthread.h>

#include <bit>
#include <cfenv>
#include <limits>

#include "core/threads.h"
#include "cpu/spin.h"

namespace numetal::cpu {
namespace {

// The costliest batches that their submitter runs. If it would otherwise wait, that is about what
// one core does in kWakeTime. If not, it is about what it does in the time that it takes to wake
// the queue's thread. Both are estimates.
constexpr uint64_t kAwaitedCost = 256 << 10, kUnawaitedCost = 64 << 10;

// A program may make its own thread flush subnormal numbers or round another way, as PyTorch can.
// A kernel's bits must not depend on which thread runs it.
bool has_default_arithmetic() {
  const volatile float subnormal = std::numeric_limits<float>::denorm_min();
  const volatile float twice = subnormal + subnormal;
  return std::bit_cast<uint32_t>(float{twice}) == 2 && std::fegetround() == FE_TONEAREST;
}

// A reduction keeps up to 128 KiB of lanes on the stack, and a program can ask for tiny ones.
bool has_large_stack() {
  static thread_local const bool is_large = [] {
    size_t size = 0;
#ifdef __APPLE__
    size = pthread_get_stacksize_np(pthread_self());
#else
    if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstacksize(&attributes, &size);
      pthread_attr_destroy(&attributes);
    }
#endif
    return size >= size_t{1} << 20;
  }();
  return is_large;
}

}  // namespace

std::shared_ptr<Submission> Queue::new_submission() {
  auto submission = std::make_shared<Submission>();
  std::lock_guard lock(mutex_);
  if (!started_) start_thread([queue = shared_from_this()] { queue->serve(); });
  started_ = true;
  if (spare_batches_.empty()) {
    // Reserve now: neither a commit nor the queue's thread could report that memory has run out.
    pending_.reserve(batch_count_ + 1);
    spare_batches_.reserve(batch_count_ + 1);
    spare_batches_.push_back(std::make_unique<Batch>());
    batch_count_ += 1;
  }
  submission->batch = std::move(spare_batches_.back());
  spare_batches_.pop_back();
  return submission;
}

void Queue::submit(std::shared_ptr<Submission> submission) {
  const uint64_t limit = submission->awaited ? kAwaitedCost : kUnawaitedCost;
  if (unfinished_++ == 0 && submission->batch->cost() <= limit && has_default_arithmetic() &&
      has_large_stack()) {
    return execute(*submission, &workspace_);
  }
  {
    std::lock_guard lock(mutex_);
    pending_.push_back(std::move(submission));
    has_pending_ = true;
  }
  submitted_.notify_one();
}

bool Queue::wait(const Submission& submission, std::chrono::microseconds timeout) {
  const auto finished = [&] { return submission.finished.load(); };
  if (timeout.count() == 0) return finished();
  if (spin_until(finished)) return true;
  std::unique_lock lock(mutex_);
  return finished_.wait_for(lock, timeout, finished);
}

void Queue::close() {
  std::lock_guard lock(mutex_);
  closed_ = true;
  submitted_.notify_one();
}

std::shared_ptr<Submission> Queue::next_submission() {
  spin_until([this] { return has_pending_.load(); });
  std::unique_lock lock(mutex_);
  submitted_.wait(lock, [this] { return closed_ || !pending_.empty(); });
  if (pending_.empty()) return nullptr;
  auto submission = std::move(pending_.front());
  pending_.erase(pending_.begin());
  has_pending_ = !pending_.empty();
  return submission;
}

void Queue::execute(Submission& submission, Memory* alone) {
  const auto start = Clock::now();
  try {
    submission.batch->execute(alone);
  } catch (const std::exception&) {
    submission.failure = std::current_exception();
  }
  submission.seconds = std::chrono::duration<double>(Clock::now() - start).count();
  submission.batch->clear();
  {
    std::lock_guard lock(mutex_);
    spare_batches_.push_back(std::move(submission.batch));
    unfinished_ -= 1;
    submission.finished = true;
  }
  finished_.notify_all();
}

void Queue::serve() {
  while (const auto submission = next_submission()) execute(*submission, nullptr);
}

}  // namespace numetal::cpu
