// Slides taps along a signal on a GPU. See sliding.metal.
//
// A group stages a block of taps, and the samples that they meet, in threadgroup memory. A thread
// computes SPAN neighbouring outputs, so each sample that it loads serves SPAN products.
#include "signals/sliding.metal"

static_assert(TILE == SPAN * GROUP_SIZE, "a tile must have SPAN outputs for each thread");
static_assert(BLOCK == GROUP_SIZE && BLOCK % SPAN == 0, "each thread must stage one tap");

// A gap after each thread's samples puts those of its neighbours in other banks.
#define SPACED(i) ((i) + (i) / SPAN)

struct alignas(16) StagedTaps {
  Total items[BLOCK];
};

// Adds the products of `count` taps, at most SPAN. `window` holds the first SPAN samples.
inline void add_span(thread Total* sums, thread Total* window, threadgroup const Total* later,
                     threadgroup const StagedTaps& taps, uint first, uint count) {
  UNROLL for (uint step = 0; step < SPAN; ++step) {
    if (step < count) {
      const Total tap = taps.items[first + step];
      UNROLL for (uint i = 0; i < SPAN; ++i) {
        sums[i] = multiply_add(window[(step + i) % SPAN], tap, sums[i]);
      }
      window[step] = later[step];
    }
  }
}

WHOLE_GROUP kernel void correlate_tiles(device const Element* signal, device const Element* taps,
                                        TILE_LIST device Result* results, constant Sliding& sliding,
                                        uint position [[threadgroup_position_in_grid]],
                                        uint member [[thread_index_in_threadgroup]]) {
  threadgroup Total samples[SPACED(TILE + BLOCK)];
  threadgroup StagedTaps staged;
  const Index number = sliding.first + Index(position), place = number % sliding.tiles;
  const Piece piece = piece_of(number / sliding.tiles, place, TILE_NUMBER(place), sliding);
  const Total zero = convert<Total>(0);
  Total totals[SPAN];
  UNROLL for (uint i = 0; i < SPAN; ++i) totals[i] = zero;

  NO_UNROLL for (Index block = piece.begin; block < piece.end; block += BLOCK) {
    const uint count = uint(min(piece.end - block, Index(BLOCK)));
    const Index start = piece.start + block;
    UNROLL for (uint row = 0; row <= SPAN; ++row) {
      const uint i = row * GROUP_SIZE + member;
      const Index at = clamp(start + Index(i), Index(0), sliding.length - 1);
      if (row < SPAN || member < count) samples[SPACED(i)] = convert<Total>(signal[at]);
    }
    if (member < count) staged.items[member] = convert<Total>(taps[block + Index(member)]);
    threadgroup_barrier(mem_flags::mem_threadgroup);

    Total sums[SPAN];
    UNROLL for (uint i = 0; i < SPAN; ++i) sums[i] = zero;
    const Index own = start + Index(member * SPAN);
    const bool is_wanted = Index(member * SPAN) < piece.outputs;
    if (is_wanted && own >= 0 && own + Index(SPAN + count - 1) <= sliding.length) {
      threadgroup const Total* later = samples + SPACED(member * SPAN);
      Total window[SPAN];
      UNROLL for (uint i = 0; i < SPAN; ++i) window[i] = later[i];
      uint first = 0;
      NO_UNROLL for (; first + SPAN <= count; first += SPAN) {
        add_span(sums, window, later += SPAN + 1, staged, first, SPAN);
      }
      if (first < count) add_span(sums, window, later + SPAN + 1, staged, first, count - first);
    } else if (is_wanted) {  // Some terms are past an end of the signal.
      UNROLL for (uint i = 0; i < SPAN; ++i) {
        const Index at = own + Index(i), end = min(sliding.length - at, Index(count));
        NO_UNROLL for (Index tap = max(-at, Index(0)); tap < end; ++tap) {
          const uint sample = member * SPAN + i + uint(tap);
          sums[i] = multiply_add(samples[SPACED(sample)], staged.items[tap], sums[i]);
        }
      }
    }
    UNROLL for (uint i = 0; i < SPAN; ++i) totals[i] = totals[i] + sums[i];
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  // By way of threadgroup memory, so that neighbouring threads store neighbouring results.
  UNROLL for (uint i = 0; i < SPAN; ++i) samples[SPACED(member * SPAN) + i] = totals[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  UNROLL for (uint row = 0; row < SPAN; ++row) {
    const uint i = row * GROUP_SIZE + member;
    if (Index(i) < piece.outputs) {
      results[piece.first_result + Index(i)] = convert<Result>(samples[SPACED(i)]);
    }
  }
}
