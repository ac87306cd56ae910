// Compaction on a CPU. A thread takes a chunk. It turns 64 bytes of the mask into bits and visits
// those that are set, so it mispredicts one branch for them all and not one for every other byte.
#include "compact/chunks.metal"

inline Index count_before(Index chunk, device const Index* counts) {
  Index count = 0;
  for (Index i = 0; i < chunk; ++i) count += counts[i];
  return count;
}

// Bit i tells whether the mask is true at `begin + i`, for 64 bytes, or those before `end`.
inline ulong true_bits(device const uchar* mask, Index begin, Index end) {
  ulong bits = 0;
  if (begin + 64 > end) {
    NO_UNROLL for (Index i = end - 1; i >= begin; --i) bits = bits << 1 | ulong(mask[i] != 0);
    return bits;
  }
  device const ulong* words = reinterpret_cast<device const ulong*>(mask + begin);
  ulong any = 0;
  UNROLL for (int i = 0; i < 8; ++i) any |= words[i];
  if (any == 0) return 0;
  UNROLL for (int i = 0; i < 8; ++i) {
    // The top bit of each byte that is not zero. The product brings the eight together.
    const ulong low = 0x7f7f7f7f7f7f7f7ful, tops = (((words[i] & low) + low) | words[i]) & ~low;
    bits |= (tops * 0x0002040810204081ul) >> 56 << (8 * i);
  }
  return bits;
}

// None if they would not fit in `room`, which happens only if the mask changed after its count.
inline ulong next_bits(device const uchar* mask, Index begin, Index end, Index room) {
  const ulong bits = true_bits(mask, begin, end);
  return Index(popcount(bits)) <= room ? bits : 0;
}

kernel void count_true_serial(device const uchar* mask, device Index* counts,
                              constant Chunks& chunks, uint place [[thread_position_in_grid]]) {
  const Index chunk = chunks.first + Index(place), begin = chunk * chunks.chunk_size;
  const Index end = begin + min(chunks.chunk_size, chunks.size - begin);
  Index count = 0;
  Index i = begin;
  for (; i + 128 <= end; i += 128) {
    uchar few = 0;  // A vector holds four times as many of these as of ints.
    for (Index k = 0; k < 128; ++k) few += uchar(mask[i + k] != 0);
    count += Index(few);
  }
  for (; i < end; ++i) count += mask[i] != 0 ? 1 : 0;
  counts[chunk] = count;
}

kernel void list_positions_serial(device const uchar* mask, device const Index* counts,
                                  device Position* positions, constant Chunks& chunks,
                                  constant Shape& shape, uint place [[thread_position_in_grid]]) {
  const Index chunk = chunks.first + Index(place), begin = chunk * chunks.chunk_size;
  const Index end = begin + min(chunks.chunk_size, chunks.size - begin);
  const bool is_flat = shape.rank == 1;
  device ulong* numbers = reinterpret_cast<device ulong*>(positions);
  Index next = count_before(chunk, counts);
  const Index stop = next + counts[chunk];
  for (Index block = begin; block < end && next < stop; block += 64) {
    ulong bits = next_bits(mask, block, end, stop - next);
    if (is_flat) {
      for (; bits; bits &= bits - 1) numbers[next++] = ulong(block) + ctz(bits);
    } else {
      for (; bits; bits &= bits - 1)
        store_position(positions, next++, block + Index(ctz(bits)), shape);
    }
  }
}

kernel void copy_chosen_serial(device const uchar* mask, device const Index* counts,
                               device const Word* source, device Word* results,
                               constant Chunks& chunks, constant Elements& elements,
                               uint place [[thread_position_in_grid]]) {
  const Index chunk = chunks.first + Index(place), begin = chunk * chunks.chunk_size;
  const Index end = begin + min(chunks.chunk_size, chunks.size - begin);
  const Index origin = elements.start, step = elements.step, width = elements.width;
  Index next = count_before(chunk, counts);
  const Index stop = next + counts[chunk];
  for (Index block = begin; block < end && next < stop; block += 64) {
    ulong bits = next_bits(mask, block, end, stop - next);
    const Index start = origin + block * step;
    if (width > 1) {
      for (; bits; bits &= bits - 1, ++next) {
        const Index from = start + Index(ctz(bits)) * step;
        NO_UNROLL for (Index i = 0; i < width; ++i) results[next * width + i] = source[from + i];
      }
    } else if (bits == ~0ul && step == 1) {
      Word words[64];
      UNROLL for (int i = 0; i < 64; ++i) words[i] = source[start + i];
      UNROLL for (int i = 0; i < 64; ++i) results[next + i] = words[i];
      next += 64;
    } else {
      for (; bits; bits &= bits - 1) results[next++] = source[start + Index(ctz(bits)) * step];
    }
  }
}
