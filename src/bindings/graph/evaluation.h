// Deferred evaluation: when calls are put off, and which of them run together.
// docs/internals/deferred-evaluation.md gives the rules.
#pragma once

#include "bindings/graph/generated.h"

namespace numetal::bindings {

// False under NUMETAL_DEFER=0.
inline bool defers_calls = true;
// How many calls of fused functions this thread is inside.
inline thread_local int fuse_depth = 0;

// A new array of the call's values, with this layout in C order. It may be pending.
Handle defer(Call call, LayoutPtr layout);
// Writes the call's values to an aligned array.
void store(Call call, const Operand& target);
// Runs a call that writes to a table, once for each element of `shape`.
void perform(Call call, const Dims& shape);

// Whether each item is one aligned word, so that these two can move it whatever its dtype.
inline bool is_one_word(const Layout& layout) { return layout.itemsize <= 8 && layout.aligned(); }
Call copy_of(Operand source);
Call fill_with(Device& device, Bytes item);

void evaluate(const ContentsPtr& contents);
// Those of one shape share a kernel.
void evaluate_together(std::vector<ContentsPtr> wanted);
// Every pending array of the device.
void evaluate_awaited(const Device& device);
// Every pending array that depends on memory which the host may write.
void evaluate_readers_of_views();
// Call before writing these bytes. When it returns no pending node reads them, until the GIL is
// next released.
void evaluate_readers(Contents& contents, Range range);
// Frees the dead arrays that pending nodes keep alive, if they are over budget.
void release_orphans();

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

// `stored_bytes` is what the kernel writes.
Urgency urgency_of(const Fusion& fusion, size_t stored_bytes);
// Notes that the fusion's nodes have been computed once more.
void note_computed(const Fusion& fusion);

}  // namespace numetal::bindings
