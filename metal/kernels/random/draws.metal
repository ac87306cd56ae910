// One draw for each thread, from a distribution that needs several uniform numbers, or an unknown
// number of them. The host defines Real, Count and Result, and:
//
//   LAW           the distribution's function
//   MAX_TRIALS    when a rejection loop gives up. With 1, a rejected float is NaN
//   ONLY_NANS     whether to draw only the results that such a launch left as NaN
//   PARAMETERS    the kernel's inputs, each an array or a constant, and each followed by a comma
//   ARGUMENTS(i)  their values for the i-th draw, likewise
//
// Every loop is bounded, and a NaN parameter that the host lets through ends one at once.
#include "random/gammas.metal"

namespace nm {
namespace laws {

// By Best and Fisher's method (1979), in tangents of half angles, so that no kappa is too large or
// too small for it.
inline Real vonmises(Real mu, Real kappa, thread Source& source) {
  const Real least = 0.5f + 0.25f / (sqrt(0.25f + kappa * kappa) + kappa);
  const Real narrowing = sqrt(0.5f * least / (0.5f * least + kappa));
  Real tangent = 0.0f;
  for (int trial = 0; trial < MAX_TRIALS; ++trial) {
    const uint4 bits = next_bits(source);
    const Tail u = tail(bits);
    tangent = toward(u, narrowing * tan(pi() * u.area));
    const Real c = least + 2.0f * (kappa * tangent * tangent) / (1.0f + tangent * tangent);
    if (!(log(c / fraction(bits.z, bits.w)) < c - 1.0f)) break;
    tangent = MAX_TRIALS == 1 ? Real(NAN) : tangent;
  }
  const Real angle = mu + 2.0f * atan(tangent), turn = 2.0f * pi();
  const Real wrapped = angle - turn * rint(angle / turn);
  return fabs(wrapped) > pi() ? copysign(pi(), wrapped) : wrapped;
}

// By the method of Michael, Schucany and Haas (1976). The two roots are mean * w and mean / w.
inline Real wald(Real mean, Real scale, thread Source& source) {
  const uint4 bits = next_bits(source);
  const Real x = standard_normal(bits), y = 0.5f * x * x * (mean / scale);
  const Real w = 1.0f + y + sqrt(y) * sqrt(y + 2.0f);
  if (isinf(w)) return scale / (x * x);  // The limit of mean / w.
  return fraction(bits.w) * (1.0f + w) < 1.0f ? mean * w : mean / w;
}

inline Count trials_to_succeed(Real log_of_failure, Tail u) {
  return to_count(1.0f + floor(standard_exponential(u) / fabs(log_of_failure)));
}

inline Count geometric(Real p, thread Source& source) {
  return trials_to_succeed(real_log1p(-p), tail(next_bits(source)));
}

// A geometric draw whose chance of success is (1 - p)^u (Kemp, 1981).
inline Count logseries(Real p, thread Source& source) {
  const uint4 bits = next_bits(source);
  const Real x = real_log1p(-p) * fraction(bits.z, bits.w);
  return trials_to_succeed(x < -1.0f ? real_log1p(-exp(x)) : log(-real_expm1(x)), tail(bits));
}

// By rejection from a Pareto distribution (Devroye, 1986), which is cut at 2^63, as the result is.
// `excess` is the exponent less 1.
inline Count zipf(Real excess, thread Source& source) {
  const Real log_of_two = Precision<Real>::log_of_two();
  const Real reach = real_expm1(-63.0f * log_of_two * excess);
  const Real at_one = -real_expm1(-log_of_two * excess);
  for (int trial = 0; trial < MAX_TRIALS; ++trial) {
    const uint4 bits = next_bits(source);
    const Real x = floor(exp(-real_log1p(reach * fraction(bits.x, bits.y)) / excess));
    if (!(x < 0x1p63f)) continue;
    const Real at_x = -real_expm1(-excess * real_log1p(1.0f / x));
    if (x == 1.0f || fraction(bits.z, bits.w) * x * at_x <= at_one) return to_count(x);
  }
  return convert<Count>(1u);
}

}  // namespace laws
}  // namespace nm

kernel void random_by_trials(PARAMETERS device Result* results, constant Stream& stream,
                             uint position [[thread_position_in_grid]]) {
  const uint place = stream.first + position;
#if ONLY_NANS
  if (!isnan(results[place])) return;
#endif
  nm::laws::Source source = {stream, place, 0};
  results[place] = Result(nm::laws::LAW(ARGUMENTS(place) source));
}
