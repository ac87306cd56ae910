// Decides what a fused kernel leaves to other kernels, and how soon it is compiled.
#pragma once

#include "bindings/launches/generated.h"

namespace numetal::bindings {

// Of an elementwise kernel, with its tables. Its layout must fit in the bytes that Metal takes
// inline.
inline constexpr size_t kMostStreams = 48;

// What a launch that takes pending operands needs first.
class Preparation {
 public:
  // Lists what must be stored before this fusion can run. False if there is something.
  // `stores_no_nodes` says that its kernel cannot store a node as one more result.
  bool accepts(Fusion& fusion, size_t most_streams, bool stores_no_nodes);
  // The same, for a fused kernel that is not at hand: lists each node, to be computed alone.
  void take_apart(const Fusion& fusion);
  void store_operands(const Call& call);
  // Call once the fusion is gone, so that its temporaries are freed as early as they can be.
  void run();

 private:
  std::vector<std::weak_ptr<Contents>> needed_;
  bool one_by_one_ = false;
};

// At least as many as the kernel's buffer parameters.
size_t buffer_count(const Fusion& fusion);
bool fits(const Fusion& fusion, size_t most_streams);
bool has_earned_storing(const Fusion::Joined& joined);
// `stored_bytes` is what the kernel writes.
Urgency urgency_of(const Fusion& fusion, size_t stored_bytes);
// Notes that the fusion's nodes have been computed once more.
void note_computed(const Fusion& fusion);

}  // namespace numetal::bindings
