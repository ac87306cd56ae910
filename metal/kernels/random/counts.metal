// The Poisson, binomial and hypergeometric distributions. The host defines Count, an unsigned
// integer of 64 bits, which may be a struct that only `convert` can make.
//
// A candidate is kept as an offset from the mean, and probabilities are computed from that. So
// nothing cancels however large the mean is, and a result has all its digits past 2^53 too.
#ifndef NUMETAL_COUNTS_METAL
#define NUMETAL_COUNTS_METAL

#include "random/fractions.metal"

// Hormann's hats hold from this mean up. Below it, a search is short.
#define LEAST_MEAN_FOR_HAT 10.0f
// Where the mean is below that, a count this high has a probability under 10^-29.
#define LONGEST_SEARCH 64

namespace nm {
namespace laws {

// Two whole numbers, whose sum a Real may be unable to hold.
struct Tally {
  Real base, offset;
};

// Of a whole number. One that is too large for an int64 becomes the largest.
inline Count to_count(Real x) {
  return x < 0x1p63f ? convert<Count>(x) : ~convert<Count>(0u) >> 1u;
}

inline Count to_count(Tally tally) {
  const Count base = to_count(tally.base), distance = to_count(fabs(tally.offset));
  return tally.offset < 0.0f ? base - distance : base + distance;
}

// The log of the Poisson probability of `count`, which is `excess` above `mean`, by Loader's
// saddle-point form (2000). The other two distributions are in proportion to products of these.
inline Real log_poisson(Real count, Real mean, Real excess) {
  if (count < 10.0f) {
    int factorial = 1;
    for (int i = int(count); i > 1; --i) factorial *= i;
    return count * log(mean) - mean - log(Real(factorial));
  }
  const Real v = excess / (count + mean), w = v * v;
  const Real series = 1.0f / 3 + w * (1.0f / 5 + w * (1.0f / 7 + w * (1.0f / 9)));
  const Real deviance = fabs(v) < 0.1f ? v * (excess + 2.0f * count * w * series)
                                       : count * log(count / mean) - excess;
  const Real r = 1.0f / count;
  const Real stirling_error = r * (1.0f / 12 - r * r * (1.0f / 360 - r * r * (1.0f / 1260)));
  return -deviance - stirling_error - 0.5f * log(2.0f * pi() * count);
}

// Inversion, where P(k + 1) / P(k) is (top - slope * k) / (k + 1). Zero is tried last, so that the
// chance of any other count keeps its digits when it is tiny.
inline Real searched_count(Real log_of_none, Real top, Real slope, thread Source& source) {
  const Real none = exp(log_of_none), some = -real_expm1(log_of_none);
  for (int trial = 0; trial < MAX_TRIALS; ++trial) {
    const uint4 bits = next_bits(source);
    Real rest = fraction(bits.x, bits.y), mass = none;
    if (!(rest <= some)) break;
    for (int k = 0; k < LONGEST_SEARCH && mass > 0.0f; ++k) {
      mass *= (top - slope * Real(k)) / Real(k + 1);
      rest -= mass;
      if (rest <= 0.0f) return Real(k + 1);
    }
    // Rounding left the probabilities a little short of their total.
  }
  return 0.0f;
}

// For transformed rejection with a squeeze (Hormann, 1993), with the names that he gives.
struct Hat {
  Real a, b, shift, v_r;
};

// The offset from the mean's floor that a uniform number proposes.
inline Real proposed_offset(Hat hat, Tail u) {
  return floor(toward(u, (2.0f * hat.a / u.area + hat.b) * (0.5f - u.area)) + hat.shift);
}

inline bool is_under_squeeze(Hat hat, Tail u, Real v) { return u.area >= 0.07f && v <= hat.v_r; }

inline Real log_height(Hat hat, Tail u, Real v) {
  const Real square = u.area * u.area;
  return log(v * square / (hat.a + hat.b * square));
}

inline Tally poisson_tally(Real mean, thread Source& source) {
  if (!isfinite(mean)) return Tally{mean, 0.0f};
  if (mean < LEAST_MEAN_FOR_HAT) return Tally{searched_count(-mean, mean, 0.0f, source), 0.0f};
  const Real base = floor(mean), part = mean - base, b = 0.931f + 2.53f * sqrt(mean);
  const Hat hat = {0.02483f * b - 0.059f, b, part + 0.43f, 0.9277f - 3.6224f / (b - 2.0f)};
  for (int trial = 0; trial < MAX_TRIALS; ++trial) {
    const uint4 bits = next_bits(source);
    const Tail u = tail(bits);
    const Real v = fraction(bits.z, bits.w), offset = proposed_offset(hat, u);
    if (is_under_squeeze(hat, u, v)) return Tally{base, offset};
    if (base + offset < 0.0f) continue;
    const Real height = log_height(hat, u, v * (1.1239f + 1.1328f / (b - 3.4f)));
    if (height < log_poisson(base + offset, mean, offset - part)) return Tally{base, offset};
  }
  return Tally{base, 0.0f};
}

// In proportion to the probability of floor(mean) + offset successes.
inline Real log_binomial(Real n, Real mean, Real offset) {
  const Real base = floor(mean), excess = offset - (mean - base);
  return log_poisson(base + offset, mean, excess) +
         log_poisson((n - base) - offset, n - mean, -excess);
}

// p is at most a half.
inline Tally binomial_tally(Real n, Real p, thread Source& source) {
  const Real mean = n * p, odds = p / (1.0f - p);
  if (!(mean >= LEAST_MEAN_FOR_HAT)) {
    return Tally{searched_count(n * real_log1p(-p), n * odds, odds, source), 0.0f};
  }
  const Real base = floor(mean), part = mean - base, spread = sqrt(mean * (1.0f - p));
  const Real b = 1.15f + 2.53f * spread;
  const Hat hat = {0.0248f * b + 0.01f * p - 0.0873f, b, part + 0.5f, 0.92f - 4.2f / b};
  for (int trial = 0; trial < MAX_TRIALS; ++trial) {
    const uint4 bits = next_bits(source);
    const Tail u = tail(bits);
    const Real v = fraction(bits.z, bits.w), offset = proposed_offset(hat, u);
    if (is_under_squeeze(hat, u, v)) return Tally{base, offset};
    if (base + offset < 0.0f || offset > n - base) continue;
    const Real height = log_height(hat, u, v * (2.83f + 5.1f / b) * spread);
    const Real at_mode = log_binomial(n, mean, floor(part + p));
    if (height < log_binomial(n, mean, offset) - at_mode) return Tally{base, offset};
  }
  return Tally{base, 0.0f};
}

// `marked` of `total` items are marked, and `taken` are taken. Neither is over half, or zero.
struct Urn {
  Real total, marked, taken;
};

inline Real mean_of(Urn urn) { return urn.taken * (urn.marked / urn.total); }

// In proportion to the probability that floor(mean) + offset are both. A term for each cell of the
// two-by-two table: marked or not, and taken or not.
inline Real log_hypergeometric(Urn urn, Real offset) {
  const Real mean = mean_of(urn), base = floor(mean), excess = offset - (mean - base);
  const Real corners[4] = {0.0f, urn.marked, urn.taken, urn.total - urn.marked - urn.taken};
  Real sum = 0.0f;
  NO_UNROLL for (int cell = 0; cell < 4; ++cell) {
    const Real sign = cell == 0 || cell == 3 ? 1.0f : -1.0f;
    sum += log_poisson(corners[cell] + sign * base + sign * offset, corners[cell] + sign * mean,
                       sign * excess);
  }
  return sum;
}

// By the ratio of uniforms, with Stadlober's bounds (1990).
inline Tally hypergeometric_tally(Urn urn, thread Source& source) {
  const Real mean = mean_of(urn), base = floor(mean), part = mean - base;
  const Real variance =
      mean * (1.0f - urn.marked / urn.total) * ((urn.total - urn.taken) / (urn.total - 1.0f));
  const Real width = 1.715528f * sqrt(variance + 0.5f) + 0.898917f;
  const Real mode =
      floor(part + (urn.marked + urn.taken + 1.0f - 2.0f * mean) / (urn.total + 2.0f));
  const Real at_mode = log_hypergeometric(urn, mode), most = fmin(urn.marked, urn.taken);
  for (int trial = 0; trial < MAX_TRIALS; ++trial) {
    const uint4 bits = next_bits(source);
    const Real u = fraction(bits.x, bits.y), v = fraction(bits.z, bits.w);
    const Real offset = floor(part + 0.5f + width * (v - 0.5f) / u);
    if (base + offset < 0.0f || base + offset > most) continue;
    if (2.0f * log(u) <= log_hypergeometric(urn, offset) - at_mode) return Tally{base, offset};
  }
  return Tally{base, mode};
}

inline Count poisson(Real mean, thread Source& source) {
  return to_count(poisson_tally(mean, source));
}

// The chances are in proportion to two weights, so that one near 1 loses no digits of the other.
inline Count binomial(Count n, Real success, Real failure, thread Source& source) {
  const Real p = fmin(success, failure) / (success + failure);
  const Count rarer = to_count(binomial_tally(convert<Real>(n), p, source));
  return success > failure ? n - rarer : rarer;
}

inline Count hypergeometric(Count good, Count bad, Count sample, thread Source& source) {
  const Count zero = convert<Count>(0u), total = good + bad, left = total - sample;
  const Count marked = bad < good ? bad : good, taken = left < sample ? left : sample;
  const Urn urn = {convert<Real>(total), convert<Real>(marked), convert<Real>(taken)};
  const Count both =
      marked == zero || taken == zero ? zero : to_count(hypergeometric_tally(urn, source));
  const Count marked_in_sample = left < sample ? marked - both : both;
  return bad < good ? sample - marked_in_sample : marked_in_sample;
}

}  // namespace laws
}  // namespace nm

#endif
