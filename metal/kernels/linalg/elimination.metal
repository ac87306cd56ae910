// Gaussian elimination with partial pivoting, of each matrix of a stack.
#ifndef NUMETAL_ELIMINATION_METAL
#define NUMETAL_ELIMINATION_METAL

#include "linalg/stacks.metal"

struct Pivoting {
  bool is_odd, is_singular;
};

// Leaves U on and above the diagonal, and below it L, whose own diagonal is ones. Row i of their
// product is row order[i] of the matrix.
inline Pivoting eliminate(SHARED Number* a, SHARED int* order, int lane) {
  Pivoting pivoting = {false, false};
  EACH_LINE(i, 0) order[i] = i;
  STEPS for (int k = 0; k < SIDE; ++k) {
    int best = k;
    Leading largest = size_of(a[k * PITCH + k]);
    for (int i = k + 1; i < SIDE; ++i) {
      const Leading size = size_of(a[i * PITCH + k]);
      best = size > largest ? i : best;
      largest = size > largest ? size : largest;
    }
    pivoting.is_odd = pivoting.is_odd != (best != k);
    pivoting.is_singular = pivoting.is_singular || largest == 0.0f;
    WAIT_FOR_LANES();

    EACH_LINE(j, 0) {
      const Number upper = a[k * PITCH + j], lower = a[best * PITCH + j];
      a[best * PITCH + j] = upper;
      a[k * PITCH + j] = lower;
    }
    if (lane == 0) {
      const int upper = order[k];
      order[k] = order[best];
      order[best] = upper;
    }
    WAIT_FOR_LANES();

    EACH_LINE(i, k + 1) {
      // A division, since a reciprocal would not cancel two equal rows exactly.
      const Number factor = a[i * PITCH + k] / a[k * PITCH + k];
      a[i * PITCH + k] = factor;
      for (int j = k + 1; j < SIDE; ++j) {
        a[i * PITCH + j] = a[i * PITCH + j] - factor * a[k * PITCH + j];
      }
    }
    WAIT_FOR_LANES();
  }
  return pivoting;
}

#endif
