// Records what a Python function allocates, launches and puts off, to replay that without it.
#pragma once

#include "bindings/plans/plan.h"

namespace numetal::bindings {

// Records its thread's steps for as long as it lives. Recordings nest. The kernels that evaluate a
// pending array are not steps: a replay evaluates whatever is pending then.
class Recording {
 public:
  explicit Recording(std::span<PyObject* const> operands);
  Recording(const Recording&) = delete;
  ~Recording() { innermost_ = outer_; }

  // Null if the recording was abandoned, or the function used an array that is not its operand.
  std::shared_ptr<Plan> finish(py::handle result, std::vector<py::object> key_objects);

  // The bindings allocate and launch only through these, which also record the step. A launch
  // first evaluates the pending readers of what it writes.
  static Handle allocate(const Allocation& allocation);
  static Completion launch(const std::shared_ptr<Pipeline>& pipeline,
                           std::span<const Binding> bindings, const LaunchSize& size);
  // The strings in `work` must outlive the plan.
  static bool launch(const driver::LibraryCall& call, std::span<Buffer* const> buffers,
                     const Work& work);
  static Handle defer(Call call, LayoutPtr layout);
  static void store(Call call, const Operand& target);
  static void perform(Call call, const Dims& shape);
  static Handle reduce(Call call, const Dims& shape, const Reduction& reduction);
  // Abandons this thread's recordings. Call it for what a plan cannot replay, such as a host read.
  static void abandon();

 private:
  using Use = Plan::Elementwise::Use;

  static void record(Use use, const Call& call, const Dims& shape, const Operand& target,
                     const Reduction& reduction = {});
  static Handle record_new(Handle made);
  size_t slot_of(const Contents* contents);
  Plan::View describe(const Operand& operand);
  Plan::Argument describe(const Binding& binding);
  Plan::Result describe(py::handle result);

  static inline thread_local Recording* innermost_ = nullptr;

  Recording* outer_;
  std::span<PyObject* const> operands_;
  std::shared_ptr<Plan> plan_ = std::make_shared<Plan>();
  std::vector<std::weak_ptr<Contents>> slots_;
  std::vector<size_t> last_step_;
  bool abandoned_ = false;
};

}  // namespace numetal::bindings
