// Matrix products and sums by Metal Performance Shaders.
#pragma once

#import <Metal/Metal.h>

#include <list>
#include <tuple>

#include "core/driver.h"
#include "metal/gpu.h"

namespace numetal::metal {

// How many bytes of the result must be zeroed before the call is encoded.
size_t bytes_to_clear(const driver::LibraryCall& call);

// One GPU's MPS kernels.
class MatrixKernels {
 public:
  explicit MatrixKernels(const Gpu& gpu) : gpu_(gpu) {}

  void describe_limits(driver::Traits& traits) const;
  // MPS aborts on operands that it does not take, and gets some others silently wrong. So this
  // accepts only what it is known to do well.
  bool supports(const driver::LibraryCall& call) const;

  // No encoder may be open. Used by one thread at a time, as the open command buffer is.
  void encode(id<MTLCommandBuffer> commands, const driver::LibraryCall& call);

 private:
  // Rows, columns, the depth or the count of terms, and which operands are transposed.
  using Key = std::tuple<driver::LibraryOperation, size_t, size_t, size_t, bool, bool>;

  template <class Make>
  id cached_kernel(const Key& key, Make make);
  void encode_product(id<MTLCommandBuffer> commands, const driver::LibraryCall& call);
  void encode_sum(id<MTLCommandBuffer> commands, const driver::LibraryCall& call);

  const Gpu& gpu_;
  std::list<std::pair<Key, id>> recent_;  // The most recently used comes first.
};

}  // namespace numetal::metal
