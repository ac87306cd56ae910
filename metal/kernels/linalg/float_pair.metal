// A number as the sum of two floats: about 46 bits, in float's range. It lets a GPU with no doubles
// factor float32 matrices as accurately as NumPy does, for much less than float64 in software.
#ifndef NUMETAL_FLOAT_PAIR_METAL
#define NUMETAL_FLOAT_PAIR_METAL

#include "common/types.metal"

struct alignas(8) FloatPair {
  float high, low;
};

// Beside an infinity the rounding error is NaN, which must not reach the value.
inline FloatPair pair_of(float value, float error) {
  const float low = isfinite(error) ? error : 0.0f, high = value + low;
  return FloatPair{high, low - (high - value)};
}

inline FloatPair operator-(FloatPair x) { return FloatPair{-x.high, -x.low}; }
inline FloatPair negated(FloatPair x) { return -x; }

// Where every digit cancels the sum is zero, so that a singular matrix meets a zero pivot.
inline FloatPair operator+(FloatPair a, FloatPair b) {
  const float sum = a.high + b.high, from_b = sum - a.high;
  const float error = (a.high - (sum - from_b)) + (b.high - from_b);
  const FloatPair total = pair_of(sum, error + (a.low + b.low));
  return fabs(total.high) < 0x1p-44f * fabs(a.high) ? FloatPair{0.0f, 0.0f} : total;
}

inline FloatPair operator-(FloatPair a, FloatPair b) { return a + -b; }

inline FloatPair operator*(FloatPair a, FloatPair b) {
  const float product = a.high * b.high;
  return pair_of(product, fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -product))));
}

inline FloatPair operator/(FloatPair a, FloatPair b) {
  const float guess = a.high / b.high;
  return pair_of(guess, (fma(-guess, b.high, a.high) + fma(-guess, b.low, a.low)) / b.high);
}

inline FloatPair root_of(FloatPair x) {
  const float guess = sqrt(x.high);
  return pair_of(guess, (fma(-guess, guess, x.high) + x.low) / (2.0f * guess));
}

inline float leading(FloatPair x) { return x.high; }
inline float logarithm(FloatPair x) {
  return log(x.high) + (isfinite(x.high) ? x.low / x.high : 0.0f);
}

inline FloatPair times_power_of_two(FloatPair x, int power) {
  return FloatPair{ldexp(x.high, power), ldexp(x.low, power)};
}

#endif
