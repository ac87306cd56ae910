// The distributions whose quantile function has a closed form, so that a draw needs one uniform
// number. The host defines Real, Result, DRAWS_PER_THREAD, and the macros described in draws.metal.
#include "random/fractions.metal"

static_assert(DRAWS_PER_THREAD * sizeof(Real) == 16,
              "DRAWS_PER_THREAD must use Philox's four words");

namespace nm {
namespace laws {

inline Real exponential(Real scale, Tail u) { return scale * standard_exponential(u); }

inline Real rayleigh(Real scale, Tail u) { return scale * sqrt(2.0f * standard_exponential(u)); }

inline Real pareto(Real a, Tail u) { return real_expm1(standard_exponential(u) / a); }

inline Real power(Real a, Tail u) { return exp(-standard_exponential(u) / a); }

inline Real weibull(Real a, Tail u) {
  return a == 0.0f ? Real(0.0f) : exp(log(standard_exponential(u)) / a);
}

inline Real gumbel(Real loc, Real scale, Tail u) {
  return loc - scale * log(standard_exponential(u));
}

inline Real laplace(Real loc, Real scale, Tail u) {
  return loc - scale * toward(u, log(2.0f * u.area));
}

inline Real logistic(Real loc, Real scale, Tail u) {
  return loc + scale * toward(u, log((1.0f - u.area) / u.area));
}

inline Real standard_cauchy(Tail u) {
  return toward(u, sin(pi() * (0.5f - u.area)) / sin(pi() * u.area));
}

// At half the scale, where the width cannot overflow.
inline Real triangular(Real left, Real mode, Real right, Tail u) {
  const Real start = 0.5f * left, peak = 0.5f * mode, end = 0.5f * right, width = end - start;
  if (width == 0.0f) return mode;  // The limits were rounded to one float.
  const Real below = u.is_upper ? 1.0f - u.area : u.area;
  const Real above = u.is_upper ? u.area : 1.0f - u.area;
  const Real rising = (peak - start) / width, falling = (end - peak) / width;
  const Real x = 2.0f * (below < rising ? start + width * sqrt(below * rising)
                                        : end - width * sqrt(above * falling));
  return x < left ? left : (x > right ? right : x);
}

inline Tail nth_tail(uint4 bits, int i) {
#if DRAWS_PER_THREAD == 4
  return tail(bits[i], 0.5f);
#else
  return tail(bits[2 * i], fraction(bits[2 * i + 1]));
#endif
}

}  // namespace laws
}  // namespace nm

// The results have room for whole packs, but the parameters end at `last`.
kernel void random_by_inversion(PARAMETERS device Pack<Result, DRAWS_PER_THREAD>* results,
                                constant Stream& stream, constant Index& last,
                                uint position [[thread_position_in_grid]]) {
  const uint place = stream.first + position;
  const uint4 bits = random_bits(stream, place);
  UNROLL for (int i = 0; i < DRAWS_PER_THREAD; ++i) {
    results[place].items[i] = Result(nm::laws::LAW(
        ARGUMENTS(min(Index(place) * DRAWS_PER_THREAD + i, last)) nm::laws::nth_tail(bits, i)));
  }
}
