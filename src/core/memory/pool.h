// Blocks of device memory that await reuse.
#pragma once

#include <array>
#include <optional>

#include "core/stream.h"

namespace numetal {

struct Range {
  size_t begin = 0, end = 0;

  size_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

// Blits move whole words. Every block's capacity leaves room for the rounding.
inline size_t whole_words(size_t bytes) { return (bytes + 3) / 4 * 4; }
inline Range whole_words(Range range) { return {range.begin / 4 * 4, whole_words(range.end)}; }

// Keeps `ranges` ordered and disjoint.
void add_range(std::vector<Range>& ranges, Range range);

// Which side holds the newest bytes, and the last commands to touch them.
struct Coherence {
  Serial last_write = 0, last_use = 0;
  Serial last_synchronize = 0;
  // For managed storage. At most one of these two holds.
  bool device_newer = false;
  std::vector<Range> host_newer;  // Ordered and disjoint.
};

struct Block {
  std::unique_ptr<driver::Buffer> memory;
  size_t capacity = 0;
  Storage storage = Storage::shared;
  Coherence coherence;
};

// Commands run in order, so a block may be reused while earlier work still refers to it. Every
// member needs the stream's lock.
class Pool {
 public:
  Pool(Stream& stream, size_t limit) : stream_(stream), limit_(limit) {}

  static size_t capacity_for(size_t length);

  // With `idle`, only a block that no unfinished work refers to.
  std::optional<Block> take(size_t capacity, Storage storage, bool idle);
  void give(Block block) noexcept;
  void clear() noexcept;
  size_t cached_bytes() const { return cached_bytes_; }

 private:
  using FreeLists = std::map<size_t, std::vector<Block>>;

  Stream& stream_;
  size_t limit_, cached_bytes_ = 0;
  std::array<FreeLists, 3> by_storage_;
};

}  // namespace numetal
