// A fold, as in folds.metal, for any associative and commutative formula.
//
// The host defines Operand, formula(Operand, Operand) and IDENTITY. Unless the fold is SEEDED with
// that identity, a flag marks the State that holds nothing yet, so the formula needs none.
#ifndef NUMETAL_FORMULA_FOLD_METAL
#define NUMETAL_FORMULA_FOLD_METAL

#include "common/types.metal"

template <typename T, typename R, bool SEEDED>
struct FormulaFold {
  struct State {
    T total;
    uint filled;
  };
  typedef R Result;
  static State identity() { return State{convert<T>(convert<Operand>(IDENTITY)), uint(SEEDED)}; }
  template <typename V, typename I>
  static State start(V value, I) {
    return State{convert<T>(value), 1u};
  }
  static State combine(State a, State b) {
    const T both = convert<T>(formula(convert<Operand>(a.total), convert<Operand>(b.total)));
    if (SEEDED) return State{both, 1u};
    return State{a.filled == 0u ? b.total : (b.filled == 0u ? a.total : both), a.filled | b.filled};
  }
  static R finish(State state, float) { return convert<R>(state.total); }
};

#endif
