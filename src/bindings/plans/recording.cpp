#include "bindings/plans/recording.h"

#include "core/memory/transfers.h"

namespace numetal::bindings {

py::object Plan::replay(std::span<PyObject* const> operands, float scalar) const {
  Slots slots;
  slots.reserve(slot_count_);
  for (PyObject* operand : operands) slots.push_back(ArrayBox::of(operand).buffer);
  for (const Step& step : steps_) {
    std::visit([&](const auto& action) { run(action, slots, scalar); }, step.action);
    for (const size_t slot : step.last_uses) slots[slot].reset();
  }
  return build(result_, operands, slots);
}

bool Plan::parameterize_scalar(float recorded) {
  size_t matches = 0;
  for (Step& step : steps_) {
    auto* dispatch = std::get_if<Dispatch>(&step.action);
    if (!dispatch) continue;
    for (Argument& argument : dispatch->arguments) {
      for (size_t at = 0; at + sizeof recorded <= argument.bytes.size(); at += sizeof recorded) {
        if (std::memcmp(&argument.bytes[at], &recorded, sizeof recorded) != 0) continue;
        argument.scalar_offset = at;
        matches += 1;
      }
    }
  }
  return matches == 1;
}

void Plan::run(const Allocation& allocation, Slots& slots, float) {
  slots.push_back(Recording::allocate(allocation));
}

void Plan::run(const Dispatch& dispatch, Slots& slots, float scalar) {
  std::string patched;
  std::vector<Binding> bindings;
  bindings.reserve(dispatch.arguments.size());
  for (const auto& [kind, slot, offset, length, bytes, scalar_offset] : dispatch.arguments) {
    Binding& binding = bindings.emplace_back();
    if (kind == Argument::Kind::buffer) binding = BufferView{slots[slot].get(), offset, length};
    if (kind == Argument::Kind::bytes) binding = std::as_bytes(std::span(bytes));
    if (kind == Argument::Kind::threadgroup) binding = ThreadgroupBytes{length};
    if (scalar_offset) {
      patched = bytes;
      std::memcpy(&patched[*scalar_offset], &scalar, sizeof scalar);
      binding = std::as_bytes(std::span(patched));
    }
  }
  Recording::launch(dispatch.pipeline, bindings, dispatch.size);
}

void Plan::run(const LibraryStep& step, Slots& slots, float) {
  std::vector<Buffer*> buffers;
  buffers.reserve(step.slots.size());
  for (const auto& slot : step.slots) buffers.push_back(slot ? slots[*slot].get() : nullptr);
  // The first call could fall back on a kernel. A plan cannot, and its result would be garbage.
  if (!Recording::launch(step.call, buffers, step.work)) {
    throw DeviceError(
        "the platform's library refused a call that it took before; please report this, with the "
        "output of `numetal selftest`");
  }
}

py::object Plan::build(const Result& result, std::span<PyObject* const> operands,
                       const Slots& slots) {
  if (result.kind == Result::Kind::array)
    return ArrayBox::make({slots[result.slot], result.layout});
  if (result.kind == Result::Kind::operand) return borrow(operands[result.slot]);
  if (result.kind == Result::Kind::none) return py::none();
  py::list items;
  for (const Result& item : result.items) items.append(build(item, operands, slots));
  return result.kind == Result::Kind::list ? py::object(items) : py::object(py::tuple(items));
}

Recording::Recording(std::span<PyObject* const> operands)
    : outer_(std::exchange(innermost_, this)), operands_(operands) {
  for (PyObject* operand : operands) slots_.push_back(ArrayBox::of(operand).buffer);
  last_step_.resize(slots_.size());
}

std::shared_ptr<Plan> Recording::finish(py::handle result, std::vector<py::object> key_objects) {
  plan_->result_ = describe(result);
  if (abandoned_) return nullptr;
  for (size_t slot = operands_.size(); slot < slots_.size(); ++slot) {
    if (last_step_[slot] < plan_->steps_.size()) {
      plan_->steps_[last_step_[slot]].last_uses.push_back(slot);
    }
  }
  plan_->slot_count_ = slots_.size();
  plan_->key_objects_ = std::move(key_objects);
  for (PyObject* operand : operands_) {
    plan_->key_objects_.push_back(ArrayBox::of(operand).layout->dtype);
  }
  return plan_;
}

std::shared_ptr<Buffer> Recording::allocate(const Allocation& allocation) {
  auto buffer = Buffer::allocate(*allocation.device, allocation.length, allocation.storage);
  if (allocation.zeroed) fill_with_zeros(*buffer);
  for (Recording* recording = innermost_; recording; recording = recording->outer_) {
    recording->slots_.push_back(buffer);
    recording->last_step_.push_back(recording->plan_->steps_.size());
    recording->plan_->steps_.push_back({allocation});
  }
  return buffer;
}

Completion Recording::launch(const std::shared_ptr<Pipeline>& pipeline,
                             std::span<const Binding> bindings, const LaunchSize& size) {
  Completion completion = numetal::launch({*pipeline, bindings, size});
  for (Recording* recording = innermost_; recording; recording = recording->outer_) {
    Plan::Dispatch dispatch{pipeline, {}, size};
    for (const Binding& binding : bindings) {
      dispatch.arguments.push_back(recording->describe(binding));
    }
    recording->plan_->steps_.push_back({std::move(dispatch)});
  }
  return completion;
}

bool Recording::launch(const driver::LibraryCall& call, std::span<Buffer* const> buffers,
                       const Work& work) {
  if (!numetal::launch(call, buffers, work)) return false;
  for (Recording* recording = innermost_; recording; recording = recording->outer_) {
    Plan::LibraryStep step{call, work};
    for (const Buffer* buffer : buffers) {
      step.slots.push_back(buffer ? std::optional(recording->slot_of(buffer)) : std::nullopt);
    }
    recording->plan_->steps_.push_back({std::move(step)});
  }
  return true;
}

void Recording::abandon() {
  for (Recording* recording = innermost_; recording; recording = recording->outer_) {
    recording->abandoned_ = true;
  }
}

size_t Recording::slot_of(const Buffer* buffer) {
  for (size_t slot = 0; slot < slots_.size() && !abandoned_; ++slot) {
    if (slots_[slot].lock().get() != buffer) continue;
    last_step_[slot] = plan_->steps_.size();
    return slot;
  }
  abandoned_ = true;
  return 0;
}

Plan::Argument Recording::describe(const Binding& binding) {
  using Kind = Plan::Argument::Kind;
  if (const auto* view = std::get_if<BufferView>(&binding)) {
    return {Kind::buffer, slot_of(view->buffer), view->offset, view->length};
  }
  if (const auto* bytes = std::get_if<Bytes>(&binding)) {
    return {Kind::bytes, 0, 0, 0, {reinterpret_cast<const char*>(bytes->data()), bytes->size()}};
  }
  if (const auto* memory = std::get_if<ThreadgroupBytes>(&binding)) {
    return {Kind::threadgroup, 0, 0, memory->length};
  }
  abandoned_ |= !std::holds_alternative<std::monostate>(binding);
  return {};
}

Plan::Result Recording::describe(py::handle result) {
  using Kind = Plan::Result::Kind;
  if (ArrayBox::holds(result)) {
    for (size_t slot = 0; slot < operands_.size(); ++slot) {
      if (operands_[slot] == result.ptr()) return {Kind::operand, slot};
    }
    const Array& array = ArrayBox::of(result);
    return {Kind::array, slot_of(array.buffer.get()), array.layout};
  }
  Plan::Result described;
  if (PyTuple_CheckExact(result.ptr()) || PyList_CheckExact(result.ptr())) {
    described.kind = PyList_CheckExact(result.ptr()) ? Kind::list : Kind::tuple;
    for (py::handle item : result) described.items.push_back(describe(item));
  } else {
    abandoned_ |= !result.is_none();
  }
  return described;
}

}  // namespace numetal::bindings
