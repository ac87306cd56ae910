#include "core/memory/substitute.h"

#include <algorithm>

namespace numetal {
namespace {

// The alignment of a driver's buffers, so that an offset that was allowed in the original is
// allowed in the copy.
constexpr size_t kAlignment = 256;
// The merge skips unchanged blocks of this size with memcmp. Untuned.
constexpr size_t kComparedBytes = 256;

Range span_of(const Buffer& buffer, std::span<const Use> uses) {
  Range span{buffer.length, 0};
  for (const Use& use : uses) {
    if (use.buffer != &buffer) continue;
    span = {std::min(span.begin, use.range.begin), std::max(span.end, use.range.end)};
  }
  return whole_words({span.begin / kAlignment * kAlignment, span.end});
}

// Stores only the bytes that the kernel changed. Another thread may be writing any of the others.
void store_changes(const std::byte* before, const std::byte* after, std::byte* to, size_t length) {
  std::byte discarded[kComparedBytes];
  std::byte* const destinations[] = {discarded, to};
  // A branch here would be mispredicted all the time.
  for (size_t i = 0; i < length; ++i) destinations[before[i] != after[i]][i] = after[i];
}

}  // namespace

Substitute::Substitute(Buffer& of, std::span<const Use> uses)
    : original(of),
      span_(span_of(of, uses)),
      view_(of.shared_from_this(), {span_.begin, std::min(span_.end, of.length)}, true),
      sent_(Buffer::allocate(of.device, span_.size(), Storage::shared, true)),
      fetched_(Buffer::allocate(of.device, span_.size(), Storage::shared)),
      sent_bytes_(sent_->memory->contents()),
      fetched_bytes_(fetched_->memory->contents()),
      scratch(Buffer::allocate(of.device, span_.size(), Storage::private_)) {
  for (const Use& use : uses) {
    if (use.buffer != &original) continue;
    const Range range{offset_of(use.range.begin), offset_of(use.range.end)};
    add_range(bound_, whole_words(range));
    if (use.writes) add_range(use.fills ? filled_ : maybe_written_, range);
  }
}

size_t Substitute::send() {
  Batch& batch = *original.device.stream.open();
  sent_->coherence.last_use = scratch->coherence.last_use = batch.serial;
  scratch->lineage = {batch.serial, 1, nullptr};
  size_t moved = 0;
  for (const Range& range : bound_) {
    const std::byte* from = view_.contents() + span_.begin + range.begin;
    std::memcpy(sent_bytes_ + range.begin, from, range.size());
    batch.commands->copy(*sent_->memory, range.begin, *scratch->memory, range.begin, range.size());
    moved += range.size();
  }
  return moved;
}

size_t Substitute::fetch() {
  Batch& batch = *original.device.stream.open();
  fetched_->coherence.last_use = scratch->coherence.last_use = batch.serial;
  size_t moved = 0;
  for (const auto* ranges : {&filled_, &maybe_written_}) {
    for (const Range& bytes : *ranges) {
      const Range range = whole_words(bytes);
      batch.commands->copy(*scratch->memory, range.begin, *fetched_->memory, range.begin,
                           range.size());
      moved += range.size();
    }
  }
  return moved;
}

void Substitute::merge() noexcept {
  if (original.device.stream.failure_of(original.lineage)) return;
  std::byte* host_bytes = view_.contents() + span_.begin;
  for (const Range& range : filled_) {
    std::memcpy(host_bytes + range.begin, fetched_bytes_ + range.begin, range.size());
  }
  for (const Range& range : maybe_written_) {
    for (size_t at = range.begin; at < range.end; at += kComparedBytes) {
      const size_t length = std::min(kComparedBytes, range.end - at);
      if (std::memcmp(sent_bytes_ + at, fetched_bytes_ + at, length) == 0) continue;
      store_changes(sent_bytes_ + at, fetched_bytes_ + at, host_bytes + at, length);
    }
  }
}

}  // namespace numetal
