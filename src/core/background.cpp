#include "core/background.h"

#include <algorithm>
#include <atomic>

#include "core/threads.h"

namespace numetal {

driver::Library& LazyLibrary::compiled() {
  const std::lock_guard lock(mutex_);
  if (!library_) library_ = device.new_library(source_);
  return *library_;
}

struct BackgroundPipeline::Job {
  // Whichever thread comes first makes this attempt. Its error is dropped and run() tries again, so
  // one transient failure of the compiler fails no work.
  void first_attempt() {
    const std::lock_guard lock(mutex);
    if (state != State::compiling) return;
    try {
      compile();
    } catch (const std::exception&) {
      state = State::failed;
    }
  }

  driver::Pipeline& run() {
    if (state == State::compiling) first_attempt();
    const std::lock_guard lock(mutex);
    if (!pipeline) compile();
    return *pipeline;
  }

  void compile() {
    pipeline = library->compiled().new_pipeline_with_signature(kernel, signature);
    state = State::ready;
  }

  std::shared_ptr<LazyLibrary> library;
  std::string kernel;
  Signature signature;
  std::mutex mutex;
  std::unique_ptr<driver::Pipeline> pipeline;
  std::atomic<State> state = State::compiling;
};

BackgroundPipeline::BackgroundPipeline(std::shared_ptr<LazyLibrary> library, std::string kernel,
                                       Signature known)
    : job_(std::make_shared<Job>()) {
  max_group_size = library->device.traits.max_group_size;
  job_->library = std::move(library);
  job_->kernel = std::move(kernel);
  job_->signature = signature = std::move(known);
  start_thread([job = job_] { job->first_attempt(); });
}

BackgroundPipeline::State BackgroundPipeline::state() const { return job_->state; }

driver::Pipeline& BackgroundPipeline::compiled() const { return job_->run(); }

void BackgroundPipeline::encode(driver::CommandBuffer& commands, driver::Dispatch dispatch) const {
  dispatch.pipeline = &compiled();
  const uint32_t limit = dispatch.pipeline->max_group_size;
  if (dispatch.group_size.x > limit && dispatch.whole_groups) {
    throw DeviceError("a kernel of numetal's needs groups of " +
                      std::to_string(dispatch.group_size.x) + " threads, and this GPU allows it " +
                      std::to_string(limit) + "; use another device");
  }
  dispatch.group_size.x = std::min(dispatch.group_size.x, limit);
  commands.dispatch(dispatch);
}

}  // namespace numetal
