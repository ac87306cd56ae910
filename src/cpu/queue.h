// Executes batches in order, on a thread of its own, so that a wait can always time out. Only a
// batch of small known cost runs on the thread that submits it, and only if nothing is ahead of it.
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
  bool awaited = false;          // Its submitter will wait for it at once.
  std::atomic<bool> finished{false};
  std::exception_ptr failure;
  double seconds = 0;
};

class Queue : public std::enable_shared_from_this<Queue> {
 public:
  std::shared_ptr<Submission> new_submission();
  // One thread at a time.
  void submit(std::shared_ptr<Submission> submission);
  bool wait(const Submission& submission, std::chrono::microseconds timeout);
  // Lets the thread, which shares ownership of the queue, end when it has nothing left to do.
  void close();

 private:
  void serve();
  void execute(Submission& submission, Memory* alone);
  std::shared_ptr<Submission> next_submission();

  std::mutex mutex_;
  std::condition_variable submitted_, finished_;
  std::vector<std::shared_ptr<Submission>> pending_;
  std::atomic<bool> has_pending_{false};
  std::atomic<size_t> unfinished_{0};
  std::vector<std::unique_ptr<Batch>> spare_batches_;
  Memory workspace_;  // For the batches that their submitter runs.
  size_t batch_count_ = 0;
  bool started_ = false, closed_ = false;
};

}  // namespace numetal::cpu
