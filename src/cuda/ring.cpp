#include "cuda/ring.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace numetal::cuda {
namespace {

template <class Byte>
std::span<Byte> nth_piece(std::span<Byte> bytes, size_t piece, size_t step) {
  return bytes.subspan(piece * step, std::min(step, bytes.size() - piece * step));
}

}  // namespace

// The host and the GPU cannot overlap on the first and last pieces, so a short copy uses smaller
// ones.
size_t Ring::piece_bytes(size_t total) {
  return std::clamp(std::bit_floor(total / kSlots), kSlotBytes / 4, kSlotBytes);
}

void Ring::prepare() {
  if (!stream_) check(api().new_stream(&stream_, kNonBlockingStream), "create a stream");
  for (Event& event : copied_) {
    if (!event) check(api().new_event(&event, kUntimedEvent), "create an event");
  }
  if (memory_) return;
  void* pinned = nullptr;
  check(api().allocate_pinned(&pinned, kSlots * kSlotBytes, 0), "pin host memory");
  memory_ = static_cast<std::byte*>(pinned);
}

void Ring::require(Status status) {
  if (status == Status::success) return;
  api().wait_for_stream(stream_);
  check(status, "copy memory");
}

void Ring::upload(Address to, std::span<const std::byte> bytes) {
  prepare();
  const size_t step = piece_bytes(bytes.size());
  for (size_t piece = 0; piece * step < bytes.size(); ++piece) {
    const auto part = nth_piece(bytes, piece, step);
    if (piece >= kSlots) require(api().wait(copied(piece)));
    std::memcpy(slot(piece), part.data(), part.size());
    require(api().upload(to + piece * step, slot(piece), part.size(), stream_));
    require(api().record(copied(piece), stream_));
  }
  require(api().wait_for_stream(stream_));
}

void Ring::download(Address from, std::span<std::byte> bytes) {
  prepare();
  const size_t step = piece_bytes(bytes.size());
  const size_t pieces = (bytes.size() + step - 1) / step;
  for (size_t piece = 0, asked = 0; piece < pieces; ++piece) {
    for (; asked < std::min(piece + kSlots, pieces); ++asked) {
      const size_t length = nth_piece(bytes, asked, step).size();
      require(api().download(slot(asked), from + asked * step, length, stream_));
      require(api().record(copied(asked), stream_));
    }
    require(api().wait(copied(piece)));
    const auto part = nth_piece(bytes, piece, step);
    std::memcpy(part.data(), slot(piece), part.size());
  }
}

}  // namespace numetal::cuda
