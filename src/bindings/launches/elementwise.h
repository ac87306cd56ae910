// Chooses the loop and the grid that suit a Fusion's layout, and launches its kernel.
#pragma once

#include "bindings/launches/repeats.h"

namespace numetal::bindings {

class ElementwiseLaunch {
 public:
  // `results` has a stream for each of the fusion's, or none if it only writes to a table.
  ElementwiseLaunch(Fusion& fusion, Streams results);

  // False if the kernel is not at hand, and is not wanted `now`.
  bool find(Urgency urgency);
  // On Metal a kernel that was found may still be compiling. This raises if that fails.
  void wait_for_compiler() const;
  // `in_place` says that it writes to arrays that exist already.
  void run(bool in_place, const std::function<void()>& check);

  // Call after `run`.
  void remember(const Repeat& repeat) const;

  Buffers::Parameter& result(size_t number) {
    return buffers.parameters[streams_[fusion_.streams.size() + number].binding];
  }

  Buffers buffers;

 private:
  enum class Loop { strided, fixed_steps, tiled, dense, unrolled };

  void simplify();
  bool find(Loop loop, Urgency urgency);
  Loop tuned_loop();
  py::ssize_t dense_width() const;
  py::ssize_t element_cost() const;

  Fusion& fusion_;
  Device& device_;
  Streams streams_;  // The operands, then the results, over `extents_`.
  Dims extents_;
  bool wide_, awaits_better_kernel_ = false;
  std::optional<size_t> transposed_;
  std::shared_ptr<GeneratedKernel> kernel_;
  Indices layout_{false};
  LaunchSize size_;
};

}  // namespace numetal::bindings
