// Slides taps along a signal on a CPU. See sliding.metal.
//
// A thread owns a tile, and takes LANES outputs at a time, whose sums stay in vector registers.
// The host defines Real, the type of a part of Total, and IS_COMPLEX.
#include "signals/sliding.metal"

static_assert(TILE % LANES == 0, "LANES must divide TILE");

// Adds the terms of the taps from `begin` to `end`, which meet the signal for every lane.
inline void add_block(thread Total* totals, device const Element* signal,
                      device const Element* taps, Index start, Index begin, Index end) {
#if IS_COMPLEX
  // Scaling the samples by each part of a tap needs no shuffles in the loop.
  Real by_real[2 * LANES], by_imaginary[2 * LANES];
  UNROLL for (int i = 0; i < 2 * LANES; ++i) by_real[i] = by_imaginary[i] = 0.0f;
  NO_UNROLL for (Index tap = begin; tap < end; ++tap) {
    const Total factor = taps[tap];
    device const Real* parts = reinterpret_cast<device const Real*>(signal + (start + tap));
    UNROLL for (int i = 0; i < 2 * LANES; ++i) {
      by_real[i] = multiply_add(parts[i], factor.re, by_real[i]);
      by_imaginary[i] = multiply_add(parts[i], factor.im, by_imaginary[i]);
    }
  }
  Real sums[4 * LANES];
  UNROLL for (int i = 0; i < 2 * LANES; ++i) {
    sums[i] = by_real[i], sums[2 * LANES + i] = by_imaginary[i];
  }
  NO_UNROLL for (int i = 0; i < LANES; ++i) {
    thread const Real *real = sums + 2 * i, *imaginary = real + 2 * LANES;
    totals[i] = totals[i] + Total{real[0] - imaginary[1], real[1] + imaginary[0]};
  }
#else
  Total sums[LANES];
  UNROLL for (int i = 0; i < LANES; ++i) sums[i] = convert<Total>(0);
  NO_UNROLL for (Index tap = begin; tap < end; ++tap) {
    const Total factor = convert<Total>(taps[tap]);
    UNROLL for (int i = 0; i < LANES; ++i) {
      sums[i] = multiply_add(convert<Total>(signal[start + tap + i]), factor, sums[i]);
    }
  }
  UNROLL for (int i = 0; i < LANES; ++i) totals[i] = totals[i] + sums[i];
#endif
}

inline Total sum_of_terms(device const Element* signal, device const Element* taps, Index start,
                          Index begin, Index end) {
  Total sum = convert<Total>(0);
  NO_UNROLL for (Index tap = begin; tap < end; ++tap) {
    sum = multiply_add(convert<Total>(signal[start + tap]), convert<Total>(taps[tap]), sum);
  }
  return sum;
}

kernel void correlate_runs(device const Element* signal, device const Element* taps,
                           TILE_LIST device Result* results, constant Sliding& sliding,
                           uint position [[thread_position_in_grid]]) {
  const Index number = sliding.first + Index(position), place = number % sliding.tiles;
  const Piece piece = piece_of(number / sliding.tiles, place, TILE_NUMBER(place), sliding);
  const Index length = sliding.length;
  NO_UNROLL for (Index output = 0; output < piece.outputs; output += LANES) {
    const Index start = piece.start + output, count = min(piece.outputs - output, Index(LANES));
    const Index begin = max(piece.begin, -start);
    const Index end = max(min(piece.end, length - start - (LANES - 1)), begin);
    Total totals[LANES];
    UNROLL for (int i = 0; i < LANES; ++i) totals[i] = convert<Total>(0);
    NO_UNROLL for (Index block = begin; block < end; block += BLOCK) {
      add_block(totals, signal, taps, start, block, min(block + BLOCK, end));
    }
    if (begin > piece.begin || end < piece.end) {  // Some taps meet the signal in some lanes only.
      NO_UNROLL for (Index i = 0; i < count; ++i) {
        const Index at = start + i, stop = min(piece.end, length - at);
        totals[i] = totals[i] +
                    sum_of_terms(signal, taps, at, max(piece.begin, -at), min(begin, stop)) +
                    sum_of_terms(signal, taps, at, end, stop);
      }
    }
    const Index first = piece.first_result + output;
    if (count == LANES) {
      UNROLL for (int i = 0; i < LANES; ++i) results[first + i] = convert<Result>(totals[i]);
    } else {
      NO_UNROLL for (Index i = 0; i < count; ++i) results[first + i] = convert<Result>(totals[i]);
    }
  }
}
