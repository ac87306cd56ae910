// Uniform, exponential and normal numbers from random bits: what each distribution starts with.
#ifndef NUMETAL_FRACTIONS_METAL
#define NUMETAL_FRACTIONS_METAL

#include "elementwise/real_math.metal"
#include "random/philox.metal"

namespace nm {
namespace laws {

// One thread's endless supply of bits.
struct Source {
  Stream stream;  // A copy, since loads inside a branch would keep a CPU from vectorising.
  uint place, blocks_used;
};

inline uint4 next_bits(thread Source& source) {
  return random_bits(source.stream, source.place, source.blocks_used++);
}

inline Real pi() { return 2.0f * Precision<Real>::half_pi(); }

// In (0, 1], so it has a logarithm.
inline Real fraction(uint word) { return (Real(word) + 0.5f) * 0x1p-32f; }
inline Real fraction(uint high, uint low) { return (Real(high) + fraction(low)) * 0x1p-32f; }

// A uniform number, as its distance from the nearer of 0 and 1. Floats are dense only near 0, so a
// plain fraction would make one tail of each distribution coarse and short.
struct Tail {
  Real area;  // In (0, 1/2].
  bool is_upper;
};

inline Tail tail(uint word, Real rest) {
  return Tail{(Real(int(word & 0x7fffffffu)) + rest) * 0x1p-32f, int(word) < 0};
}

inline Tail tail(uint4 bits) { return tail(bits.x, fraction(bits.y)); }

inline Real toward(Tail u, Real distance) { return u.is_upper ? distance : -distance; }

inline Real standard_exponential(Tail u) {
  const Real above = u.is_upper ? u.area : 1.0f - u.area;
  const Real lost_in_rounding = u.is_upper ? Real(0.0f) : u.area - (1.0f - above);
  return lost_in_rounding - log(above);
}

// One normal number of a Box-Muller pair, with the angle in half a turn. It leaves bits.w unused.
inline Real standard_normal(uint4 bits) {
  return sqrt(-2.0f * log(fraction(bits.x, bits.y))) * cos(pi() * fraction(bits.z));
}

}  // namespace laws
}  // namespace nm

#endif
