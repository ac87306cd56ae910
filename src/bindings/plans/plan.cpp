#include "bindings/plans/plan.h"

#include "bindings/plans/recording.h"

namespace numetal::bindings {
namespace {

class Replay {
 public:
  Replay(const Plan& plan, std::span<PyObject* const> operands) : operands_(operands) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const Array& array = ArrayBox::of(operands[i]);
      slots.push_back(array.contents);
      shifts_.push_back(array.layout->offset - plan.operands[i].layout->offset);
    }
  }

  void operator()(const Allocation& allocation) {
    slots.push_back(Recording::allocate(allocation));
  }

  void operator()(const Plan::Dispatch& dispatch) {
    using Kind = Plan::Argument::Kind;
    KeptBuffers kept;
    InlineVector<Binding, 8> bindings;
    for (const auto& [kind, slot, offset, length, bytes] : dispatch.arguments) {
      Binding& binding = bindings.emplace_back();
      if (kind == Kind::bytes) binding = std::as_bytes(std::span(bytes));
      if (kind == Kind::threadgroup) binding = ThreadgroupBytes{length};
      if (kind != Kind::buffer) continue;
      Buffer* buffer = kept.push_back(slots[slot]->buffer()).get();
      binding = BufferView{buffer, offset + (length ? shift_of(slot) : 0), length};
    }
    Recording::launch(dispatch.pipeline, bindings, dispatch.size);
  }

  void operator()(const Plan::LibraryStep& step) {
    KeptBuffers kept;
    std::vector<Buffer*> buffers;
    driver::LibraryCall call = step.call;
    for (const size_t slot : step.slots) {
      call.operands[buffers.size()].offset += shift_of(slot);
      buffers.push_back(slot == Plan::kNoSlot ? nullptr
                                              : kept.push_back(slots[slot]->buffer()).get());
    }
    // The first call could fall back on a kernel. A plan cannot, and its result would be garbage.
    if (!Recording::launch(call, buffers, step.work)) {
      throw DeviceError(
          "the platform's library refused a call that it took before; please report this, with the "
          "output of `numetal selftest`");
    }
  }

  void operator()(const Plan::Elementwise& step) {
    Call call{step.operation, {}, step.scalars};
    for (const Plan::View& view : step.operands) call.operands.push_back(operand_of(view));
    switch (step.use) {
      case Plan::Elementwise::Use::defer:
        slots.push_back(Recording::defer(std::move(call), step.target.layout));
        return;
      case Plan::Elementwise::Use::store:
        return Recording::store(std::move(call), operand_of(step.target));
      case Plan::Elementwise::Use::perform:
        return Recording::perform(std::move(call), step.shape);
      case Plan::Elementwise::Use::reduce:
        slots.push_back(Recording::reduce(std::move(call), step.shape, step.reduction));
    }
  }

  py::object build(const Plan::Result& result) const {
    using Kind = Plan::Result::Kind;
    if (result.kind == Kind::array) {
      const size_t slot = result.view.slot;
      if (slot < operands_.size()) return make_view(operands_[slot], layout_of(result.view));
      return ArrayBox::make({slots[slot], layout_of(result.view)});
    }
    if (result.kind == Kind::operand) return borrow(operands_[result.view.slot]);
    if (result.kind == Kind::none) return py::none();
    py::list items;
    for (const Plan::Result& item : result.items) items.append(build(item));
    return result.kind == Kind::list ? py::object(items) : py::object(py::tuple(items));
  }

  InlineVector<Handle, 8> slots;

 private:
  py::ssize_t shift_of(size_t slot) const { return slot < shifts_.size() ? shifts_[slot] : 0; }

  LayoutPtr layout_of(const Plan::View& view) const {
    const py::ssize_t shift = shift_of(view.slot);
    return shift && view.layout->size ? view.layout->moved_by(shift) : view.layout;
  }

  Operand operand_of(const Plan::View& view) const {
    return {view.slot == Plan::kNoSlot ? nullptr : slots[view.slot].shared(), layout_of(view)};
  }

  std::span<PyObject* const> operands_;
  Dims shifts_;
};

}  // namespace

py::object Plan::replay(std::span<PyObject* const> arrays) const {
  Replay replay(*this, arrays);
  for (const Step& step : steps) {
    std::visit(replay, step.action);
    for (const size_t slot : step.last_uses) replay.slots[slot] = {};
  }
  return replay.build(result);
}

}  // namespace numetal::bindings
