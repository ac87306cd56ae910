// Uniform and normal floats, and integers: one block of random bits for each thread.
// The host defines Real and FLOATS_PER_THREAD.
#include "random/philox.metal"

static_assert(FLOATS_PER_THREAD * sizeof(Real) == 16,
              "FLOATS_PER_THREAD must fill Philox's four words");
typedef Pack<Real, FLOATS_PER_THREAD> Draws;

// A thread's i-th fraction, in [0, 1). The other is in (0, 1], and takes all the bits but one: its
// smallest values give a normal distribution's tails.
#if FLOATS_PER_THREAD == 4
inline Real fraction_of(uint4 bits, int i) { return Real(int(bits[i] >> 8)) * 0x1p-24f; }
inline Real positive_fraction_of(uint4 bits, int i) {
  return (Real(int(bits[i] >> 1)) + 0.5f) * 0x1p-31f;
}
#else
inline ulong pair_of(uint4 bits, int i) { return (ulong(bits[2 * i]) << 32) | bits[2 * i + 1]; }
inline Real fraction_of(uint4 bits, int i) { return Real(long(pair_of(bits, i) >> 11)) * 0x1p-53f; }
inline Real positive_fraction_of(uint4 bits, int i) {
  return Real(pair_of(bits, i) | 1ul) * 0x1p-64f;
}
#endif

struct Scaling {
  Real offset, scale;
  Real least, most;  // Of a uniform draw, which rounding could take out of its interval.
};

kernel void random_uniform(device Draws* results, constant Stream& stream,
                           constant Scaling& scaling, uint position [[thread_position_in_grid]]) {
  const uint place = stream.first + position;
  const uint4 bits = random_bits(stream, place);
  const Real least = scaling.least, most = scaling.most;
  UNROLL for (int i = 0; i < FLOATS_PER_THREAD; ++i) {
    const Real value = fma(fraction_of(bits, i), scaling.scale, scaling.offset);
    results[place].items[i] = value < least ? least : (value < most ? value : most);
  }
}

// By the Box-Muller transform.
kernel void random_normal(device Draws* results, constant Stream& stream, constant Scaling& scaling,
                          uint position [[thread_position_in_grid]]) {
  const uint place = stream.first + position;
  const uint4 bits = random_bits(stream, place);
  UNROLL for (int i = 0; i < FLOATS_PER_THREAD; i += 2) {
    const Real radius = sqrt(-2.0f * log(positive_fraction_of(bits, i)));
    const Real angle = 4.0f * Precision<Real>::half_pi() * (fraction_of(bits, i + 1) - 0.5f);
    results[place].items[i] = fma(radius * cos(angle), scaling.scale, scaling.offset);
    results[place].items[i + 1] = fma(radius * sin(angle), scaling.scale, scaling.offset);
  }
}

// Numbers of two words, the low one first. `widest` is one less than the count of values.
struct Interval {
  uint lowest[2], widest[2];
  uint result_bytes;
};

// Adds a * b + carry to `word`, and returns the next carry.
inline uint multiply_add(thread uint& word, uint a, uint b, uint carry) {
  const uint product = a * b, partial = word + product;
  word = partial + carry;
  return mulhi(a, b) + (partial < product ? 1 : 0) + (word < carry ? 1 : 0);
}

// Stores lowest + (bits * (widest + 1) >> 128), whose bias is under 2^-64.
inline void store_integer(device uchar* results, uint place, uint4 bits, Interval interval) {
  uint words[6] = {bits.x, bits.y, bits.z, bits.w, 0, 0};
  UNROLL for (int j = 0; j < 2; ++j) {
    uint carry = 0;
    UNROLL for (int i = 0; i < 4; ++i) {
      carry = multiply_add(words[i + j], bits[i], interval.widest[j], carry);
    }
    words[4 + j] = carry;
  }
  const uint low = words[4] + interval.lowest[0];
  const uint high = words[5] + interval.lowest[1] + (low < words[4] ? 1 : 0);
  if (interval.result_bytes == 8) {
    reinterpret_cast<device uint2*>(results)[place] = uint2(low, high);
  } else if (interval.result_bytes == 4) {
    reinterpret_cast<device uint*>(results)[place] = low;
  } else if (interval.result_bytes == 2) {
    reinterpret_cast<device ushort*>(results)[place] = ushort(low);
  } else {
    results[place] = uchar(low);
  }
}

kernel void random_integers(device uchar* results, constant Stream& stream,
                            constant Interval& interval,
                            uint position [[thread_position_in_grid]]) {
  const uint place = stream.first + position;
  store_integer(results, place, random_bits(stream, place), interval);
}

// Each result has limits of its own, of 64 bits. Both are included.
kernel void random_integers_between(const device uint2* firsts, const device uint2* lasts,
                                    device uchar* results, constant Stream& stream,
                                    constant uint& result_bytes,
                                    uint position [[thread_position_in_grid]]) {
  const uint place = stream.first + position;
  const uint2 first = firsts[place], last = lasts[place];
  const uint borrow = last.x < first.x ? 1 : 0;
  const Interval interval = {
      {first.x, first.y}, {last.x - first.x, last.y - first.y - borrow}, result_bytes};
  store_integer(results, place, random_bits(stream, place), interval);
}
