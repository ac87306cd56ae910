// The gamma distribution, and those that are made of it.
#ifndef NUMETAL_GAMMAS_METAL
#define NUMETAL_GAMMAS_METAL

#include "random/counts.metal"

namespace nm {
namespace laws {

// By Marsaglia and Tsang's method (2000), for a shape of 1 or more.
inline Real large_gamma(Real shape, thread Source& source) {
  const Real d = shape - Real(1.0f) / 3.0f, c = 1.0f / (3.0f * sqrt(d));
  for (int trial = 0; trial < MAX_TRIALS; ++trial) {
    const uint4 bits = next_bits(source);
    const Real x = standard_normal(bits), u = fraction(bits.w), t = c * x, root = 1.0f + t;
    if (root <= 0.0f) continue;
    const bool is_near = fabs(t) < 0.03f;
    if (u > 1.0f - 0.0331f * (x * x) * (x * x)) {
      // Their bound, with the terms that cancel taken out of the logarithm's series.
      const Real series = 0.25f - t * (0.2f - t * (1.0f / 6 - t * (1.0f / 7)));
      const Real bound = is_near ? -(x * t) * (x * t) * series / 3.0f
                                 : 3.0f * d * (real_log1p(t) - t * (1.0f - t * (0.5f - t / 3.0f)));
      if (log(u) > bound) continue;
    }
    const Real finite_d = fmin(d, Precision<Real>::near_overflow());  // Or inf * 0 would be NaN.
    return is_near ? d + finite_d * t * (3.0f + t * (3.0f + t)) : d * root * root * root;
  }
  return MAX_TRIALS == 1 ? Real(NAN) : d;
}

// The number factor * exp(-decay / shape), which for a small shape is often below every float.
struct Gamma {
  Real factor, decay, shape;
};

inline Gamma gamma_parts(Real shape, thread Source& source) {
  const bool is_small = shape < 1.0f;
  const Real factor = large_gamma(is_small ? shape + 1.0f : shape, source);
  if (!is_small) return Gamma{factor, 0.0f, 1.0f};
  return Gamma{factor, standard_exponential(tail(next_bits(source))), shape};
}

inline Real value_of(Gamma g) { return g.factor * exp(-g.decay / g.shape); }

// Two numbers in the ratio of two Gammas, of which at most one underflows.
struct Ratio {
  Real above, below;
};

inline Ratio ratio_of(Gamma a, Gamma b) {
  if (a.decay == 0.0f && b.decay == 0.0f) return Ratio{a.factor, b.factor};
  const Real least = fmin(a.shape, b.shape);
  const Real gap = (a.decay * (least / a.shape) - b.decay * (least / b.shape)) / least;
  const Real shrink = exp(-fabs(gap));
  return gap > 0.0f ? Ratio{a.factor * shrink, b.factor} : Ratio{a.factor, b.factor * shrink};
}

// Half of a noncentral chi-square.
inline Gamma noncentral_parts(Real df, Real nonc, thread Source& source) {
  if (df > 1.0f) {
    const Real shifted = standard_normal(next_bits(source)) + sqrt(nonc);
    const Real others = value_of(gamma_parts(0.5f * (df - 1.0f), source));
    return Gamma{others + 0.5f * shifted * shifted, 0.0f, 1.0f};
  }
  const Tally extra = poisson_tally(0.5f * nonc, source);
  return gamma_parts(0.5f * df + (extra.base + extra.offset), source);
}

inline Real variance_ratio(Gamma above, Real dfnum, Real dfden, thread Source& source) {
  const Ratio ratio = ratio_of(above, gamma_parts(0.5f * dfden, source));
  return (ratio.above / dfnum) / (ratio.below / dfden);
}

inline Real gamma(Real shape, Real scale, thread Source& source) {
  const Gamma g = gamma_parts(shape, source);
  // In two halves, since a large scale can bring back what would underflow without it.
  const Real root = exp(-0.5f * g.decay / g.shape);
  return (scale * root) * (g.factor * root);
}

// `unit` times the logarithm of a gamma draw, which is finite if `unit` is near the shape.
inline Real scaled_log_gamma(Real shape, Real unit, thread Source& source) {
  const Gamma g = gamma_parts(shape, source);
  return unit * log(g.factor) - g.decay * (unit / g.shape);
}

inline Real chisquare(Real df, thread Source& source) { return gamma(0.5f * df, 2.0f, source); }

inline Real noncentral_chisquare(Real df, Real nonc, thread Source& source) {
  return 2.0f * value_of(noncentral_parts(df, nonc, source));
}

inline Real beta(Real a, Real b, thread Source& source) {
  const Gamma first = gamma_parts(a, source);
  const Ratio ratio = ratio_of(first, gamma_parts(b, source));
  const Real total = ratio.above + ratio.below;
  // Rounding the total would skip every second float just below 1.
  return ratio.above > ratio.below ? 1.0f - ratio.below / total : ratio.above / total;
}

inline Real f(Real dfnum, Real dfden, thread Source& source) {
  return variance_ratio(gamma_parts(0.5f * dfnum, source), dfnum, dfden, source);
}

inline Real noncentral_f(Real dfnum, Real dfden, Real nonc, thread Source& source) {
  return variance_ratio(noncentral_parts(dfnum, nonc, source), dfnum, dfden, source);
}

inline Real standard_t(Real df, thread Source& source) {
  const Real normal = standard_normal(next_bits(source));
  const Gamma g = gamma_parts(0.5f * df, source);
  return normal * sqrt(0.5f * df / g.factor) * exp(0.5f * g.decay / g.shape);
}

// `odds` are those of a failure.
inline Count negative_binomial(Real n, Real odds, thread Source& source) {
  const Real mean = gamma(n, odds, source);
  return poisson(fmin(mean, Real(0x1.fffffep62f)), source);
}

}  // namespace laws
}  // namespace nm

#endif
