// Copies between ordinary host memory and the GPU, through a few pinned slots. The host fills or
// empties one slot while the GPU works on the others.
#pragma once

#include <array>
#include <span>

#include "cuda/api.h"

namespace numetal::cuda {

// It has a stream of its own, so a copy does not wait for queued kernels. The context must be
// current, and one thread uses it at a time.
class Ring {
 public:
  // Both have finished when they return or throw.
  void upload(Address to, std::span<const std::byte> bytes);
  void download(Address from, std::span<std::byte> bytes);

 private:
  // Together they pin 4 MiB. Larger slots mean fewer calls, but pin more. Untuned.
  static constexpr size_t kSlots = 4;
  static constexpr size_t kSlotBytes = size_t{1} << 20;

  // Creates whatever an earlier call did not.
  void prepare();
  // Throws if `status` is a failure, after waiting until the GPU is done with the slots.
  void require(Status status);

  std::byte* slot(size_t piece) const { return memory_ + piece % kSlots * kSlotBytes; }
  Event& copied(size_t piece) { return copied_[piece % kSlots]; }
  static size_t piece_bytes(size_t total);

  Stream stream_ = nullptr;
  std::byte* memory_ = nullptr;
  std::array<Event, kSlots> copied_{};  // Each follows the GPU's last copy to or from its slot.
};

}  // namespace numetal::cuda
