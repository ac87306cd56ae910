// Deferred evaluation: when calls are put off, and which of them run together.
// docs/internals/deferred-evaluation.md gives the rules.
#pragma once

#include "bindings/launches/generated.h"

namespace numetal::bindings {

// False under NUMETAL_DEFER=0.
inline bool defers_calls = true;
// How many calls of fused functions this thread is inside.
inline thread_local int fuse_depth = 0;

// Past this many readers a write evaluates them all, rather than search them again the next time.
inline constexpr size_t kMostSearchedReaders = 32;

// A new array of the call's values, with this layout in C order. It may be pending.
Handle defer(Call call, LayoutPtr layout);
// Evaluates its tables, which no kernel can compute as it reads, and cuts a graph that is too
// heavy. Returns the call's weight.
uint32_t prepare_operands(const Call& call);

// How much is evaluated beside what was asked for.
enum class Scope {
  alone,
  usual,      // The arrays that it is cheaper to compute now than later.
  everything  // Each related array that is still held, so that no work is left to be repeated.
};

using Roots = InlineVector<ContentsPtr, 2>;

// Only the first root is sure to be evaluated. The others are if they fit in its kernel.
void evaluate_group(Roots roots, Scope scope);
void evaluate(const ContentsPtr& contents);
// Those of one shape share a kernel.
void evaluate_together(const Roots& wanted);
// Every pending array of the device.
void evaluate_awaited(const Device& device);
// Every pending array that depends on memory which the host may write.
void evaluate_readers_of_views();
// Call before writing these bytes. When it returns no pending node reads them, until the GIL is
// next released.
void evaluate_readers(Contents& contents, Range range);
// Frees the dead arrays that pending nodes keep alive, if they are over budget.
void release_orphans();

}  // namespace numetal::bindings
