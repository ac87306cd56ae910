// Records the allocations and launches that a Python function makes, to replay them without it.
#pragma once

#include <variant>

#include "bindings/array.h"
#include "core/launch.h"

namespace numetal::bindings {

struct Allocation {
  Device* device;
  size_t length;
  Storage storage;
  bool zeroed;
};

// Buffers are named by slot: first those of the call's operands, then each that it allocates.
class Plan {
 public:
  py::object replay(std::span<PyObject* const> operands, float scalar) const;
  // Finds `recorded` among the kernels' inline bytes, so that replay() can put its `scalar` there.
  // False, and the plan must be dropped, unless the value occurs exactly once.
  bool parameterize_scalar(float recorded);

 private:
  friend class Recording;

  struct Argument {
    enum class Kind { none, buffer, bytes, threadgroup } kind = Kind::none;
    size_t slot = 0, offset = 0, length = 0;
    std::string bytes = {};
    std::optional<size_t> scalar_offset = {};
  };
  struct Dispatch {
    std::shared_ptr<Pipeline> pipeline;
    std::vector<Argument> arguments;
    LaunchSize size;
  };
  struct LibraryStep {
    driver::LibraryCall call;
    Work work;
    std::vector<std::optional<size_t>> slots = {};  // One for each operand, unless it is absent.
  };
  struct Step {
    std::variant<Allocation, Dispatch, LibraryStep> action;
    std::vector<size_t> last_uses = {};  // Temporaries go back to the pool as early as they can.
  };
  struct Result {
    enum class Kind { none, operand, array, tuple, list } kind = Kind::none;
    size_t slot = 0;
    std::shared_ptr<const Layout> layout = {};
    std::vector<Result> items = {};
  };
  using Slots = std::vector<std::shared_ptr<Buffer>>;

  static void run(const Allocation& allocation, Slots& slots, float);
  static void run(const Dispatch& dispatch, Slots& slots, float scalar);
  static void run(const LibraryStep& step, Slots& slots, float);
  static py::object build(const Result& result, std::span<PyObject* const> operands,
                          const Slots& slots);

  std::vector<Step> steps_;
  Result result_;
  size_t slot_count_ = 0;
  // Keeps alive the objects whose addresses are part of the plan's key.
  std::vector<py::object> key_objects_;
};

// Records its thread's allocations and launches for as long as it lives. Recordings nest.
class Recording {
 public:
  explicit Recording(std::span<PyObject* const> operands);
  Recording(const Recording&) = delete;
  ~Recording() { innermost_ = outer_; }

  // Null if the recording was abandoned, or the function used an array that is not its operand.
  std::shared_ptr<Plan> finish(py::handle result, std::vector<py::object> key_objects);

  // The bindings allocate and launch only through these, which also record the step.
  static std::shared_ptr<Buffer> allocate(const Allocation& allocation);
  static Completion launch(const std::shared_ptr<Pipeline>& pipeline,
                           std::span<const Binding> bindings, const LaunchSize& size);
  // The strings in `work` must outlive the plan.
  static bool launch(const driver::LibraryCall& call, std::span<Buffer* const> buffers,
                     const Work& work);
  // Abandons this thread's recordings. Call it for what a plan cannot replay, such as a host read.
  static void abandon();

 private:
  size_t slot_of(const Buffer* buffer);
  Plan::Argument describe(const Binding& binding);
  Plan::Result describe(py::handle result);

  static inline thread_local Recording* innermost_ = nullptr;

  Recording* outer_;
  std::span<PyObject* const> operands_;
  std::shared_ptr<Plan> plan_ = std::make_shared<Plan>();
  std::vector<std::weak_ptr<Buffer>> slots_;
  std::vector<size_t> last_step_;
  bool abandoned_ = false;
};

}  // namespace numetal::bindings
