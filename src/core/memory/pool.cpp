#include "core/memory/pool.h"

#include <algorithm>
#include <bit>

namespace numetal {
namespace {

constexpr size_t kSmallestBlock = 256;  // The alignment of a driver's buffers.
// Bounds what rounding wastes on a large block. The size of a huge page on x86-64; untuned.
constexpr size_t kCoarsestStep = size_t{2} << 20;

}  // namespace

void add_range(std::vector<Range>& ranges, Range range) {
  auto first = std::partition_point(ranges.begin(), ranges.end(),
                                    [&](const Range& other) { return other.end < range.begin; });
  auto last = first;
  for (; last != ranges.end() && last->begin <= range.end; ++last) {
    range = {std::min(range.begin, last->begin), std::max(range.end, last->end)};
  }
  ranges.insert(ranges.erase(first, last), range);
}

size_t Pool::capacity_for(size_t length) {
  // Eight size classes for each power of two waste at most an eighth of a block.
  const size_t step = std::clamp(std::bit_floor(length) / 8, kSmallestBlock, kCoarsestStep);
  return std::max((length + step - 1) / step * step, kSmallestBlock);
}

std::optional<Block> Pool::take(size_t capacity, Storage storage, bool idle) {
  FreeLists& free_lists = by_storage_[static_cast<size_t>(storage)];
  // Accepting a block up to a quarter larger trades memory for fewer allocations. Untuned.
  const size_t largest = capacity + capacity / 4;
  for (auto list = free_lists.lower_bound(capacity);
       list != free_lists.end() && list->first <= largest; ++list) {
    auto& blocks = list->second;
    const auto found = std::find_if(blocks.rbegin(), blocks.rend(), [&](const Block& block) {
      return !idle || block.coherence.last_use <= stream_.completed();
    });
    if (found == blocks.rend()) continue;
    Block block = std::move(*found);
    blocks.erase(std::next(found).base());
    cached_bytes_ -= block.capacity;
    return block;
  }
  return std::nullopt;
}

void Pool::give(Block block) noexcept {
  const size_t capacity = block.capacity;
  // Emptying the pool costs one round of allocations, and drops the sizes that are no longer used.
  if (cached_bytes_ + capacity > limit_) clear();
  try {
    by_storage_[static_cast<size_t>(block.storage)][capacity].push_back(std::move(block));
    cached_bytes_ += capacity;
  } catch (const std::bad_alloc&) {
    clear();
    stream_.release(std::move(block.memory), block.coherence.last_use);
  }
}

void Pool::clear() noexcept {
  for (FreeLists& free_lists : by_storage_) {
    for (auto& [capacity, blocks] : free_lists) {
      for (Block& block : blocks)
        stream_.release(std::move(block.memory), block.coherence.last_use);
    }
    free_lists.clear();
  }
  cached_bytes_ = 0;
}

}  // namespace numetal
