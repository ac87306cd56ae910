#include "bindings/plans/general_plan.h"

#include "bindings/plans/recording.h"

namespace numetal::bindings {

using Use = Plan::Elementwise::Use;
using Returned = Plan::Result::Kind;

std::shared_ptr<GeneralPlan> GeneralPlan::from(std::shared_ptr<const Plan> plan,
                                               const Arguments& arguments) {
  if (plan->steps.size() != 1) return nullptr;
  auto general = std::make_shared<GeneralPlan>();
  const auto* step = general->step_ = std::get_if<Plan::Elementwise>(&plan->steps[0].action);
  general->plan_ = plan;
  Dims shape;
  if (!step || step->use == Use::perform || !step->operation->tables.empty() ||
      !general->find_arrays() || !general->find_numbers(arguments) ||
      !general->find_shape(arguments, shape) || !(shape == step->shape)) {
    return nullptr;
  }
  const Plan::Result& result = plan->result;
  if (step->use == Use::store) {
    return result.kind == Returned::none || result.kind == Returned::operand ? general : nullptr;
  }
  if (result.kind != Returned::array || result.view.slot != plan->operands.size()) return nullptr;
  const Layout& layout = *result.view.layout;
  const bool is_reduced = step->use == Use::reduce;
  const bool is_whole = layout.contiguous &&
                        layout.shape == (is_reduced ? step->reduction.result_shape(shape) : shape);
  return is_whole && layout.dtype.is(is_reduced ? step->reduction.reducer->result
                                                : step->target.layout->dtype)
             ? general
             : nullptr;
}

bool GeneralPlan::find_arrays() {
  const std::vector<Plan::View>& given = plan_->operands;
  const auto number_of = [&](const Plan::View& view) -> size_t {
    return std::find_if(given.begin(), given.end(),
                        [&](const Plan::View& other) {
                          return other.slot == view.slot && other.layout == view.layout;
                        }) -
           given.begin();
  };
  for (const Plan::View& operand : step_->operands) {
    if (operands_.push_back(number_of(operand)) == given.size()) return false;
  }
  const bool stores = step_->use == Use::store;
  if (stores && (target_ = number_of(step_->target)) == given.size()) return false;
  // The shape of an array that the call does not read may still have been checked.
  return std::all_of(given.begin(), given.end(), [&](const Plan::View& view) {
    const size_t number = number_of(view);
    return (stores && number == target_) || std::count(operands_.begin(), operands_.end(), number);
  });
}

bool GeneralPlan::find_numbers(const Arguments& arguments) {
  const Operation& operation = *step_->operation;
  std::vector<bool> taken(operation.constants.size());
  for (const Number& number : arguments.numbers) {
    const size_t before = places_.size();
    for (size_t i = 0; i < taken.size(); ++i) {
      Operation::Constant place = operation.constants[i];
      if (operation.kind == Operation::Kind::fill) place.kind = step_->target.layout->kind;
      std::byte bytes[2 * sizeof(double)];
      if (!number.store(place.kind, place.size, bytes) ||
          std::memcmp(bytes, &step_->scalars[place.offset], place.size) != 0) {
        continue;
      }
      if (taken[i]) return false;
      taken[i] = true;
      places_.push_back(place);
    }
    if (places_.size() != before + 1) return false;
  }
  return true;
}

bool GeneralPlan::find_shape(const Arguments& arguments, Dims& shape) const {
  const auto layout_of = [&](size_t number) -> const Layout& {
    return *ArrayBox::of(arguments.arrays[number]).layout;
  };
  for (const size_t number : operands_) {
    const Dims& own = layout_of(number).shape;
    // A dot product does not broadcast.
    if (step_->use == Use::reduce && !(own == layout_of(operands_[0]).shape)) return false;
    if (!broadcast_with(shape, own)) return false;
  }
  if (step_->use == Use::reduce) {
    py::ssize_t sizes[] = {1, 1};
    for (size_t axis = 0; axis < shape.size(); ++axis)
      sizes[step_->reduction.axes >> axis & 1] *= shape[axis];
    return !is_short_reduction(sizes[1], sizes[0]);
  }
  if (step_->use != Use::store) return true;
  const Layout& target = layout_of(target_);
  return broadcast_with(shape, target.shape) && shape == target.shape && target.writable();
}

py::object GeneralPlan::replay(const Arguments& arguments) const {
  Dims shape;
  if (!find_shape(arguments, shape)) return {};
  Call call{step_->operation, {}, step_->scalars};
  for (const size_t number : operands_) {
    call.operands.push_back(ArrayBox::of(arguments.arrays[number]).operand());
  }
  for (size_t i = 0; i < places_.size(); ++i) {
    const auto& [kind, offset, size] = places_[i];
    if (!arguments.numbers[i].store(kind, size, &call.scalars[offset])) return {};
  }
  const Plan::Result& result = plan_->result;
  if (step_->use == Use::store) {
    Recording::store(std::move(call), ArrayBox::of(arguments.arrays[target_]).operand());
    return result.kind == Returned::none ? py::none() : borrow(arguments.arrays[result.view.slot]);
  }
  const auto layout_for = [&](Dims extents) {
    const LayoutPtr& recorded = result.view.layout;
    if (extents == recorded->shape) return recorded;
    return Layout::dense(recorded->dtype, std::move(extents), recorded->scalar);
  };
  if (step_->use == Use::reduce) {
    Handle contents = Recording::reduce(std::move(call), shape, step_->reduction);
    return ArrayBox::make({std::move(contents), layout_for(step_->reduction.result_shape(shape))});
  }
  LayoutPtr layout = layout_for(std::move(shape));
  Handle contents = Recording::defer(std::move(call), layout);
  return ArrayBox::make({std::move(contents), std::move(layout)});
}

}  // namespace numetal::bindings
