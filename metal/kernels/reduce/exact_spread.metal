// A fold, as in folds.metal, for the variance of 16-bit integers or its ROOT. Their sums are exact
// in 64 bits, so a large mean costs no digits, and only `finish` computes in the float type T.
#ifndef NUMETAL_EXACT_SPREAD_METAL
#define NUMETAL_EXACT_SPREAD_METAL

#include "common/types.metal"

#define FINISH_TAKES_COUNT

template <typename T, typename R, bool ROOT>
struct ExactSpread {
  struct State {
    ulong total, squares;
  };
  typedef R Result;
  static State identity() { return State{0ul, 0ul}; }
  template <typename V, typename I>
  static State start(V value, I) {
    const uint unsigned_value = uint(int(value) - int(numeric_limits<V>::min()));
    return State{unsigned_value, unsigned_value * unsigned_value};
  }
  static State combine(State a, State b) { return State{a.total + b.total, a.squares + b.squares}; }
  // Measured from the integer nearest to the mean, at most half of the squares cancel.
  static R finish(State state, T divisor, ulong count) {
    count = max(count, 1ul);
    const ulong centre = (state.total + count / 2ul) / count;
    const ulong squares = state.squares - centre * (2ul * state.total - centre * count);
    const T offset = convert<T>(long(state.total - centre * count));
    const T variance = (convert<T>(squares) - offset * offset / convert<T>(count)) / divisor;
    return convert<R>(ROOT ? sqrt(variance) : variance);
  }
};

#endif
