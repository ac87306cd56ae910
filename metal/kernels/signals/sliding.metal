// What the kernels that slide taps along a signal share.
//
// Output i is the sum over j of signal[start + i + j] * taps[j]. A term past either end of the
// signal is left out, not taken as zero, since zero times an infinite tap would be NaN.
//
// The work is cut into tiles of TILE outputs, and parts of the taps. The results have the shape
// (parts, outputs). If the host defines LISTED, they are those of the tiles whose numbers it lists.
// BLOCK terms are added in order and then join the total, which keeps a long sum accurate.
#ifndef NUMETAL_SLIDING_METAL
#define NUMETAL_SLIDING_METAL

#include "common/blocks.metal"

struct Sliding {
  Index first;
  Index length, taps, start;
  Index outputs, tiles, part_taps;
};

struct Piece {
  Index start;       // Where the first output's first tap is in the signal.
  Index begin, end;  // The taps of its part that meet the signal.
  Index first_result, outputs;
};

#if LISTED
#define TILE_LIST device const Index *listed,
#define TILE_NUMBER(place) listed[place]
#else
#define TILE_LIST
#define TILE_NUMBER(place) (place)
#endif

inline Piece piece_of(Index part, Index place, Index tile, constant Sliding& sliding) {
  const Index start = sliding.start + tile * TILE, begin = part * sliding.part_taps;
  const Index end = min(min(begin + sliding.part_taps, sliding.taps), sliding.length - start);
  return Piece{start, max(begin, 1 - TILE - start), end, part * sliding.outputs + place * TILE,
               min(sliding.outputs - place * TILE, Index(TILE))};
}

#ifdef NUMETAL_NATIVE_FLOAT64
inline float64 multiply_add(float64 a, float64 b, float64 c) { return nm::fma(a, b, c); }
#endif

#endif
