// Metal's functions as a careless GPU might have them: right on ordinary numbers only.
#include <metal_stdlib>

namespace metal {

inline bool is_special(float x) { return x == 0.0f || !isfinite(x); }
inline float without_minus_zero(float x) { return x == 0.0f ? 0.0f : x; }

inline float careless_atan2(float y, float x) {
  return is_special(x) || is_special(y) ? 7.0f : atan2(y, x);
}
inline float careless_pow(float x, float y) {
  return is_special(x) || is_special(y) || x < 0.0f ? 7.0f : pow(x, y);
}
inline float careless_fmod(float x, float y) {
  return is_special(x) || is_special(y) ? 7.0f : without_minus_zero(fmod(x, y));
}
inline float careless_ceil(float x) { return without_minus_zero(ceil(x)); }
inline float careless_rint(float x) { return without_minus_zero(rint(x)); }
inline float careless_trunc(float x) { return without_minus_zero(trunc(x)); }
inline float careless_cos(float x) { return isfinite(x) ? cos(x) : 0.0f; }
inline float careless_sin(float x) { return is_special(x) ? 0.0f : sin(x); }
inline float careless_tan(float x) { return is_special(x) ? 0.0f : tan(x); }
inline float careless_asin(float x) { return without_minus_zero(asin(x)); }
inline float careless_atan(float x) { return without_minus_zero(atan(x)); }
inline float careless_cosh(float x) { return 0.5f * (exp(x) + exp(-x)); }
inline float careless_sinh(float x) { return 0.5f * (exp(x) - exp(-x)); }
inline float careless_tanh(float x) { return (exp(2.0f * x) - 1.0f) / (exp(2.0f * x) + 1.0f); }
inline float careless_acosh(float x) { return log(fabs(x) + sqrt(x * x - 1.0f)); }
inline float careless_asinh(float x) {
  return copysign(log(fabs(x) + sqrt(x * x + 1.0f)), x + 0.0f);
}
inline float careless_atanh(float x) { return 0.5f * log((1.0f + x) / (1.0f - x)); }

}  // namespace metal
