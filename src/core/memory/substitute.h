// How a kernel writes a managed buffer while a writable view lets the host write it too.
//
// Metal can only fetch a managed buffer whole, which would undo what other threads write through
// the view meanwhile. So the kernel runs on a private copy, and the bytes that it changed are
// merged into the host's. The device never writes the buffer itself.
#pragma once

#include "core/memory/coherence.h"

namespace numetal {

// Like a Buffer, it may not be made or destroyed under the stream's lock.
class Substitute {
 public:
  // For those of `uses` that name `original`.
  Substitute(Buffer& original, std::span<const Use> uses);

  // Where a byte of the original is in `scratch`. Alignment and distances are kept.
  size_t offset_of(size_t original_offset) const { return original_offset - span_.begin; }

  // Each needs the lock, encodes into the open batch, and returns the bytes that it moves.
  size_t send();
  size_t fetch();
  // Once the batch of fetch() has finished. Does nothing if the kernel failed.
  void merge() noexcept;

  Buffer& original;

 private:
  const Range span_;
  // Offsets from the start of the span. `bound_` is rounded out to whole words.
  std::vector<Range> bound_, filled_, maybe_written_;
  const View view_;
  const std::shared_ptr<Buffer> sent_, fetched_;
  std::byte *const sent_bytes_, *const fetched_bytes_;

 public:
  const std::shared_ptr<Buffer> scratch;
};

}  // namespace numetal
