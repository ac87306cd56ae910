// What the GPU's and the CPU's gather share. They copy the words that arrays of indices choose into
// a contiguous result. An index that is out of range sets `outside`, and reads as 0.
//
// The host defines Word and AXES. PICKS counts the arrays of indices, and EACH_PICK(F) is
// F(number, type) for each, numbered from 1. Operand 0 is the source.
#include "common/blocks.metal"

struct Axis {
  Index extent;
  Index multiplier, shift;  // They divide a 32-bit number by the extent.
  Index steps[1 + PICKS];
};

// The source's axis that an array of indices moves along.
struct Picked {
  Index extent, stride;
};

struct Layout {
  Index first;
  Index size, run_size, rank;
  Index starts[1 + PICKS];
  Axis axes[AXES];  // The result's, fastest first.
  Picked picked[PICKS];
};

// Where one word of the result comes from, in each operand, before the indices are applied.
struct Places {
  Index at[1 + PICKS];
  Index column;  // Its position along the fastest axis.
};

inline Index quotient(Index number, constant Axis& axis) {
  if (sizeof(Index) > 4) return number / axis.extent;
  return Index((mulhi(uint(number), uint(axis.multiplier)) + uint(number)) >> uint(axis.shift));
}

// Turns numbers in C order into places.
template <int COUNT>
inline void locate(thread Index* numbers, thread Places* places, constant Layout& layout) {
  UNROLL for (int i = 0; i < COUNT; ++i) {
    UNROLL for (int n = 0; n <= PICKS; ++n) places[i].at[n] = layout.starts[n];
  }
  UNROLL for (int a = 0; a < AXES; ++a) {
    if (a > 0 && a >= layout.rank) break;
    UNROLL for (int i = 0; i < COUNT; ++i) {
      const Index rest = quotient(numbers[i], layout.axes[a]);
      const Index position = numbers[i] - rest * layout.axes[a].extent;
      numbers[i] = rest;
      if (a == 0) places[i].column = position;
      UNROLL for (int n = 0; n <= PICKS; ++n) places[i].at[n] += position * layout.axes[a].steps[n];
    }
  }
}

// How far an index moves in the source.
template <typename T>
inline Index offset_for(T given, Picked picked, thread bool& valid) {
  const Index narrow = convert<Index>(given);
  const bool is_signed = convert<T>(-1) < convert<T>(0);
  const Index index = is_signed && narrow < 0 ? narrow + picked.extent : narrow;
  const bool inside = (convert<T>(narrow) == given) & (index >= 0) & (index < picked.extent);
  valid &= inside;
  return (inside ? index : 0) * picked.stride;
}

#define PARAMETER(n, T) device const T *indices##n,
