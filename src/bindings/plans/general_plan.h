// A plan of one elementwise call or reduction of the arguments themselves. The core works out its
// broadcast and its loop each time, so it serves any shapes, strides and offsets.
#pragma once

#include "bindings/plans/arguments.h"
#include "bindings/plans/plan.h"

namespace numetal::bindings {

class GeneralPlan {
 public:
  // Null unless the plan is such a call, and each of the arguments' numbers is one of its scalars.
  static std::shared_ptr<GeneralPlan> from(std::shared_ptr<const Plan> plan,
                                           const Arguments& arguments);

  // Null if the shapes do not fit, so that Python can say why.
  py::object replay(const Arguments& arguments) const;

 private:
  bool find_arrays();
  bool find_numbers(const Arguments& arguments);
  bool find_shape(const Arguments& arguments, Dims& shape) const;

  std::shared_ptr<const Plan> plan_;
  const Plan::Elementwise* step_;
  // Which of the arguments' arrays each is.
  InlineVector<size_t, 4> operands_;
  size_t target_ = 0;
  std::vector<Operation::Constant> places_;  // One for each of the arguments' numbers.
};

}  // namespace numetal::bindings
