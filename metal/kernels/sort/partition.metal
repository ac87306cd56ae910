// Moves each row's elements to their side of a few pivots, which are in ascending order.
//
// An element's *band* is even between two pivots, and odd if it equals one. A group owns a chunk of
// a row. count_bands counts each chunk's bands, the host makes running totals of the counts, and
// distribute_bands sorts each tile by band and moves it. The host defines BANDS and POSITIONS.
#include "sort/tiles.metal"

#define BANKS 32  // Copies of each tally, so that neighbouring threads do not contend for one.
static_assert(BANDS == 2 * COUNTER_WORDS, "BANDS must be the values that sort_tags tells apart");

struct Bands {
  Index first;
  Index length, chunks, chunk_size;
  Index pivots;  // Fewer than BANDS / 2, which leaves the last band for places past the end.
};

struct Chunk {
  Index row, row_start, begin, end;
  Index first_count;  // In an array of shape (rows, BANDS, chunks).
};

inline Chunk chunk_of(uint position, constant Bands& bands) {
  const Index group = bands.first + Index(position);
  const Index row = group / bands.chunks, number = group % bands.chunks;
  const Index row_start = row * bands.length, begin = row_start + number * bands.chunk_size;
  return Chunk{row, row_start, begin, min(begin + bands.chunk_size, row_start + bands.length),
               row * BANDS * bands.chunks + number};
}

// The bands of a thread's share of the `count` elements from `start`.
inline void find_bands(thread uint* found, device const Bits* inputs, device const Bits* pivots,
                       Index row, Index start, uint count, constant Bands& bands, uint member) {
  Key keys[ITEMS];
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    keys[item] = key_of(inputs[start + Index(min(item * GROUP_SIZE + member, count - 1))]);
    found[item] = 0;
  }
  NO_UNROLL for (Index number = 0; number < bands.pivots; ++number) {
    const Key pivot = key_of(pivots[row * bands.pivots + number]);
    UNROLL for (uint item = 0; item < ITEMS; ++item) {
      found[item] += uint(precedes(pivot, keys[item])) + uint(!precedes(keys[item], pivot));
    }
  }
  UNROLL for (uint item = 0; item < ITEMS; ++item) {
    if (item * GROUP_SIZE + member >= count) found[item] = BANDS - 1;
  }
}

WHOLE_GROUP kernel void count_bands(device const Bits* inputs, device const Bits* pivots,
                                    device uint* counts, constant Bands& bands,
                                    uint position [[threadgroup_position_in_grid]],
                                    uint member [[thread_index_in_threadgroup]]) {
  threadgroup atomic_uint tallies[BANDS * BANKS];
  const Chunk chunk = chunk_of(position, bands);
  for (uint i = member; i < BANDS * BANKS; i += GROUP_SIZE) set_to(tallies[i], 0);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  NO_UNROLL for (Index start = chunk.begin; start < chunk.end; start += TILE) {
    uint found[ITEMS];
    const uint count = uint(min(chunk.end - start, Index(TILE)));
    find_bands(found, inputs, pivots, chunk.row, start, count, bands, member);
    UNROLL for (uint item = 0; item < ITEMS; ++item) {
      add_to(tallies[found[item] * BANKS + member % BANKS], 1);
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (member < BANDS) {
    uint total = 0;
    for (uint i = 0; i < BANKS; ++i) {
      total += value_of(tallies[member * BANKS + (member + i) % BANKS]);
    }
    counts[chunk.first_count + Index(member) * bands.chunks] = member < BANDS - 1 ? total : 0;
  }
}

// Where a band ends in the tile that sort_tags has sorted: the last thread's counter stops there.
inline uint end_of_band(threadgroup Workspace& space, uint band) {
  const uint word = band % COUNTER_WORDS * PADDED(GROUP_SIZE) + PADDED(GROUP_SIZE - 1);
  return (value_of(space.counters[word]) >> (band / COUNTER_WORDS * 16)) & 0xffffu;
}

// `totals` are the running totals of each row's counts, so a chunk's band starts at the one before.
WHOLE_GROUP kernel void distribute_bands(device const Bits* inputs, device const Bits* pivots,
                                         device const uint* totals,
#if POSITIONS
                                         device Position* outputs,
#else
                                         device Bits* outputs,
#endif
                                         constant Bands& bands,
                                         uint position [[threadgroup_position_in_grid]],
                                         uint member [[thread_index_in_threadgroup]]) {
  threadgroup Workspace space;
  threadgroup uint origins[BANDS];
  const Chunk chunk = chunk_of(position, bands);
  uint cursor = 0;  // The next place in the row for the band that has this thread's number.
  if (member < BANDS && (member > 0 || chunk.begin > chunk.row_start)) {
    cursor = totals[chunk.first_count + Index(member) * bands.chunks - 1];
  }
  NO_UNROLL for (Index start = chunk.begin; start < chunk.end; start += TILE) {
    uint found[ITEMS];
    const uint count = uint(min(chunk.end - start, Index(TILE)));
    find_bands(found, inputs, pivots, chunk.row, start, count, bands, member);
    UNROLL for (uint item = 0; item < ITEMS; ++item) {
      const uint i = item * GROUP_SIZE + member;
      space.tags[i] = found[item] << DIGIT_SHIFT | i;
    }
    sort_tags(space, DIGIT_SHIFT, member);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (member < BANDS) {
      const uint begin = member > 0 ? end_of_band(space, member - 1) : 0;
      origins[member] = cursor - begin;
      cursor += end_of_band(space, member) - begin;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    UNROLL_SOME for (uint i = member; i < count; i += GROUP_SIZE) {
      const uint tag = space.tags[i];
      const Index source = start + Index(tag & PLACE_MASK);
      const Index target = chunk.row_start + Index(origins[tag >> DIGIT_SHIFT] + i);
#if POSITIONS
      outputs[target] = to_position(source - chunk.row_start);
#else
      outputs[target] = inputs[source];
#endif
    }
  }
}
