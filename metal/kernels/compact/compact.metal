// Compaction on a GPU. A group takes a chunk, a tile at a time. It lists the tile's true bytes in
// threadgroup memory, so that neighbouring threads can then store neighbouring results.
//
// The host defines TILE.
#include "compact/chunks.metal"

static_assert(TILE == 16 * GROUP_SIZE && TILE <= 65536, "a thread takes 16 bytes of a tile");

struct Count {
  typedef Index State;
  static State identity() { return 0; }
  static State combine(State a, State b) { return a + b; }
};

struct Sums {
  Index values[PADDED(GROUP_SIZE)];
  Index runs[SCAN_RUNS + 1];
};

// Bit i tells whether the mask is true at `begin + i`, for 16 bytes, or those before `end`.
inline uint true_bits(device const uchar* mask, Index begin, Index end) {
  uint bits = 0;
  if (begin + 16 <= end) {
    const uint4 words = *reinterpret_cast<device const uint4*>(mask + begin);
    // The top bit of each byte that is not zero. The product brings a word's four together.
    const uint4 tops = (((words & 0x7f7f7f7fu) + 0x7f7f7f7fu) | words) & 0x80808080u;
    const uint4 nibbles = (tops * 0x00204081u) >> 28;
    return nibbles.x | nibbles.y << 4 | nibbles.z << 8 | nibbles.w << 12;
  }
  NO_UNROLL for (Index i = min(begin + 16, end) - 1; i >= begin; --i) {
    bits = bits << 1 | uint(mask[i] != 0);
  }
  return bits;
}

// The group's total. This thread's place in `values` is left with that of the threads before it.
inline Index add_up(Index count, threadgroup Sums& sums, uint member) {
  sums.values[PADDED(member)] = count;
  return scan_group<Count, GROUP_SIZE>(sums.values, sums.runs, member);
}

inline Index count_before(Index chunk, device const Index* counts, threadgroup Sums& sums,
                          uint member) {
  Index count = 0;
  for (Index i = Index(member); i < chunk; i += GROUP_SIZE) count += counts[i];
  return add_up(count, sums, member);
}

// Fills `listed` with the offsets of the tile's true bytes, and returns their number.
inline Index list_tile(uint bits, threadgroup ushort* listed, threadgroup Sums& sums, uint member) {
  const Index total = add_up(Index(popcount(bits)), sums, member);
  for (Index next = sums.values[PADDED(member)]; bits != 0; bits &= bits - 1) {
    listed[next++] = ushort(member * 16 + ctz(bits));
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return total;
}

WHOLE_GROUP kernel void count_true(device const uchar* mask, device Index* counts,
                                   constant Chunks& chunks,
                                   uint group [[threadgroup_position_in_grid]],
                                   uint member [[thread_index_in_threadgroup]]) {
  threadgroup Sums sums;
  const Index chunk = chunks.first + Index(group), begin = chunk * chunks.chunk_size;
  const Index end = begin + min(chunks.chunk_size, chunks.size - begin);
  Index count = 0;
  for (Index i = begin + Index(member) * 16; i < end; i += TILE) {
    count += Index(popcount(true_bits(mask, i, end)));
  }
  count = add_up(count, sums, member);
  if (member == 0) counts[chunk] = count;
}

// In these two, `found` bounds the stores, in case the mask has changed since it was counted.
WHOLE_GROUP kernel void list_positions(device const uchar* mask, device const Index* counts,
                                       device Position* positions, constant Chunks& chunks,
                                       constant Shape& shape,
                                       uint group [[threadgroup_position_in_grid]],
                                       uint member [[thread_index_in_threadgroup]]) {
  threadgroup Sums sums;
  threadgroup ushort listed[TILE];
  const Index chunk = chunks.first + Index(group), begin = chunk * chunks.chunk_size;
  const Index end = begin + min(chunks.chunk_size, chunks.size - begin);
  if (counts[chunk] == 0) return;
  Index next = count_before(chunk, counts, sums, member);
  for (Index tile = begin; tile < end; tile += TILE) {
    const uint bits = true_bits(mask, tile + Index(member) * 16, end);
    const Index count = min(list_tile(bits, listed, sums, member), shape.found - next);
    for (Index i = Index(member); i < count; i += GROUP_SIZE) {
      store_position(positions, next + i, tile + Index(listed[i]), shape);
    }
    next += count;
  }
}

WHOLE_GROUP kernel void copy_chosen(device const uchar* mask, device const Index* counts,
                                    device const Word* source, device Word* results,
                                    constant Chunks& chunks, constant Elements& elements,
                                    uint group [[threadgroup_position_in_grid]],
                                    uint member [[thread_index_in_threadgroup]]) {
  threadgroup Sums sums;
  threadgroup ushort listed[TILE];
  const Index chunk = chunks.first + Index(group), begin = chunk * chunks.chunk_size;
  const Index end = begin + min(chunks.chunk_size, chunks.size - begin);
  if (counts[chunk] == 0) return;
  const uint width = uint(elements.width);
  Index next = count_before(chunk, counts, sums, member);
  for (Index tile = begin; tile < end; tile += TILE) {
    const uint bits = true_bits(mask, tile + Index(member) * 16, end);
    const Index count = min(list_tile(bits, listed, sums, member), elements.found - next);
    const uint total = uint(count) * width;
    // Four loads are in flight before the first store waits for one.
    for (uint first = member; first < total; first += 4 * GROUP_SIZE) {
      Word words[4];
      UNROLL for (uint k = 0; k < 4; ++k) {
        const uint i = min(first + k * GROUP_SIZE, total - 1), element = width == 1 ? i : i / width;
        const Index start = elements.start + (tile + Index(listed[element])) * elements.step;
        words[k] = source[start + Index(i - element * width)];
      }
      UNROLL for (uint k = 0; k < 4; ++k) {
        const uint i = first + k * GROUP_SIZE;
        if (i < total) results[next * elements.width + Index(i)] = words[k];
      }
    }
    next += count;
  }
}
