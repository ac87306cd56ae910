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

class ThreadPool {
 public:
  ThreadPool() {
    try {
      for (unsigned i = 1; i < core_count(); ++i) start_thread([this] { worker_loop(); });
    } catch (const std::exception&) {
      // The caller works too, so the pool can do with fewer threads, or none.
    }
  }

  void run(Job& job) {
    std::lock_guard one_at_a_time(run_mutex_);
    post(&job);
    posted_.notify_all();
    work_on(job);
    post(nullptr);
    const auto workers_done = [this] { return busy_workers_ == 0; };
    spin_until(workers_done);
    std::unique_lock lock(mutex_);
    workers_done_.wait(lock, workers_done);
  }

 private:
  void post(Job* job) {
    std::lock_guard lock(mutex_);
    job_ = job;
    if (job) ++jobs_posted_;
  }

  void work_on(Job& job) {
    try {
      for (size_t index; (index = job.next++) < job.count;) job.task(index);
    } catch (...) {
      std::lock_guard lock(mutex_);
      if (!job.failure) job.failure = std::current_exception();
    }
  }

  [[noreturn]] void worker_loop() {
    for (uint64_t seen = 0;;) {
      const auto has_new_job = [&] { return jobs_posted_ != seen; };
      spin_until(has_new_job);
      std::unique_lock lock(mutex_);
      posted_.wait(lock, has_new_job);
      seen = jobs_posted_;
      Job* job = job_;
      if (!job) continue;
      ++busy_workers_;
      lock.unlock();
      work_on(*job);
      lock.lock();
      if (--busy_workers_ == 0) workers_done_.notify_one();
    }
  }

  std::mutex run_mutex_, mutex_;
  std::condition_variable posted_, workers_done_;
  Job* job_ = nullptr;
  // Changed under mutex_, and polled without it.
  std::atomic<uint64_t> jobs_posted_{0};
  std::atomic<unsigned> busy_workers_{0};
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
  static ThreadPool& pool = *new ThreadPool;
  Job job{count, task};
  pool.run(job);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace numetal::cpu
