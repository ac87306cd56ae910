// Executes batches in order, on a thread of its own. A waiter never runs a kernel itself, so that
// its wait can always time out.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "cpu/batch.h"

namespace numetal::cpu {

struct Submission {
  std::unique_ptr<Batch> batch;  // Owned by the queue once submitted.
  std::atomic<bool> finished{false};
  std::exception_ptr failure;
  double seconds = 0;
};

class Queue : public std::enable_shared_from_this<Queue> {
 public:
  std::shared_ptr<Submission> new_submission();
  void submit(std::shared_ptr<Submission> submission);
  bool wait(const Submission& submission, std::chrono::microseconds timeout);
  // Lets the thread, which shares ownership of the queue, end when it has nothing left to do.
  void close();

 private:
  void serve();
  std::shared_ptr<Submission> next_submission();

  std::mutex mutex_;
  std::condition_variable submitted_, finished_;
  std::vector<std::shared_ptr<Submission>> pending_;
  std::atomic<bool> has_pending_{false};
  std::vector<std::unique_ptr<Batch>> spare_batches_;
  size_t batch_count_ = 0;
  bool started_ = false, closed_ = false;
};

}  // namespace numetal::cpu
