#include "cpu/workers.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "core/threads.h"
#include "cpu/spin.h"

namespace numetal::cpu {
namespace {

struct Job {
  const size_t count;
  const std::function<void(size_t)>& task;
  std::atomic<size_t> next{0};
  std::exception_ptr failure{};
};

class Pool {
 public:
  Pool() {
    try {
      for (unsigned i = 1; i < core_count(); ++i) start_thread([this] { help(); });
    } catch (const std::exception&) {
      // The caller works too, so any number of helpers will do.
    }
  }

  void run(Job& job) {
    std::lock_guard turn(turn_);
    offer(&job);
    posted_.notify_all();
    work_on(job);
    offer(nullptr);
    const auto helpers_left = [this] { return helping_ == 0; };
    spin_until(helpers_left);
    std::unique_lock lock(mutex_);
    left_.wait(lock, helpers_left);
  }

 private:
  void offer(Job* job) {
    std::lock_guard lock(mutex_);
    job_ = job;
    if (job) ++offers_;
  }

  void work_on(Job& job) {
    try {
      for (size_t index; (index = job.next++) < job.count;) job.task(index);
    } catch (...) {
      std::lock_guard lock(mutex_);
      if (!job.failure) job.failure = std::current_exception();
    }
  }

  [[noreturn]] void help() {
    for (uint64_t seen = 0;;) {
      const auto offered = [&] { return offers_ != seen; };
      spin_until(offered);
      std::unique_lock lock(mutex_);
      posted_.wait(lock, offered);
      seen = offers_;
      Job* job = job_;
      if (!job) continue;
      ++helping_;
      lock.unlock();
      work_on(*job);
      lock.lock();
      if (--helping_ == 0) left_.notify_one();
    }
  }

  std::mutex turn_, mutex_;
  std::condition_variable posted_, left_;
  Job* job_ = nullptr;
  // Changed under mutex_, and polled without it.
  std::atomic<uint64_t> offers_{0};
  std::atomic<unsigned> helping_{0};
};

unsigned count_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1u, std::thread::hardware_concurrency());
}

}  // namespace

unsigned core_count() {
  static const unsigned count = count_cores();
  return count;
}

void parallel_for(size_t count, const std::function<void(size_t)>& task) {
  if (count == 1) return task(0);
  // Never destroyed: its threads may be running a kernel when the process exits.
  static Pool& pool = *new Pool;
  Job job{count, task};
  pool.run(job);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace numetal::cpu
