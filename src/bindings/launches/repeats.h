// Remembers small launches of one call alone, since planning one takes longer than queuing it.
#pragma once

#include "bindings/launches/generated.h"

namespace numetal::bindings {

struct PlannedLaunch {
  std::shared_ptr<GeneratedKernel> kernel;
  Buffers buffers;
  Indices layout;
  LaunchSize size;
  size_t scalar_bytes;
};

// One call's place among the remembered launches.
class Repeat {
 public:
  // `result` is the layout that an elementwise call writes, and `target` the contents if they
  // exist.
  Repeat(const Call& call, const Layout& result, const Contents* target);
  // `details` are all else that a reduction's launch depends on.
  Repeat(const Call& call, const Dims& shape, std::span<const uint64_t> details);

  // Null unless it is remembered.
  const PlannedLaunch* known() const { return known_.get(); }
  // Launches what is known. `outputs` are the buffer and the bytes of each written parameter.
  void run(const Call& call, std::initializer_list<std::pair<Buffer*, Range>> outputs,
           const std::function<void()>& check) const;

  // Whether to `remember` it: only the second time, since many layouts never recur.
  bool is_due() const { return is_due_; }
  void remember(PlannedLaunch launch) const;

  static void forget_all();

 private:
  void look_up(const Call& call);

  Key key_;
  size_t hash_ = 0;
  uint32_t updated_ = 0;  // A bit for each operand that is the target itself.
  bool is_due_ = false;
  std::shared_ptr<const PlannedLaunch> known_;
};

}  // namespace numetal::bindings
