// exp, log and pow for built-in kernels on a processor with fused multiply-add.
//
// They have no branch and no table, so LLVM vectorises them along with the code around them, and a
// lane gets the bits that a scalar does. The series are Taylor's. The errors are about 1 ulp at
// most, where libmvec's reach 4.
#pragma once

#if defined(NUMETAL_BUILTIN_KERNELS) && (defined(__FMA__) || defined(__aarch64__))
#define NUMETAL_INLINE_MATHS

#include <numetal/abi.h>

namespace __numetal::inline_maths {

#define NUMETAL_FMA __builtin_elementwise_fma

// A polynomial whose coefficients, from the highest power down, are Numerator over each divisor.
template <int Numerator, long First, long... Rest, class T>
T series(T x) {
  T sum = T(Numerator) / First;
  ((sum = NUMETAL_FMA(sum, x, T(Numerator) / Rest)), ...);
  return sum;
}

// log(2) in two parts. The first is short enough that its product with any exponent is exact.
constexpr float kLog2High = 0x1.62e4p-1f, kLog2Low = 0x1.7f7d1cp-20f;
constexpr double kWideLog2High = 0x1.62e42feep-1L, kWideLog2Low = 0x1.a39ef35793c76p-33L;
constexpr double kLog2OfE = 0x1.71547652b82fep0L, kWideLog2 = kWideLog2High + kWideLog2Low;
// Adding one of these rounds to a whole number, and leaves that in the low bits.
constexpr float kShift = 0x1.8p23f;
constexpr double kWideShift = 0x1.8p52L;

inline u32 bits(float x) { return __builtin_bit_cast(u32, x); }
inline u64 bits(double x) { return __builtin_bit_cast(u64, x); }
inline float value(u32 bits) { return __builtin_bit_cast(float, bits); }
inline double value(u64 bits) { return __builtin_bit_cast(double, bits); }

// 2^k exp(r), with r within half of log(2).
inline float exp(float given) {
  // A product that underflows is slow on x86, so one that would vanish is not made.
  const bool vanishes = given < -104;
  const float x = vanishes ? 0 : (given > 89 ? 89 : given);
  const float shifted = NUMETAL_FMA(x, float(kLog2OfE), kShift), k = shifted - kShift;
  const float r = NUMETAL_FMA(k, -kLog2Low, NUMETAL_FMA(k, -kLog2High, x));
  // In two factors, so that a subnormal result rounds once, and a large one overflows.
  const u32 power = bits(shifted) << 23, first = (bits(shifted) >> 1 << 23) + bits(1.0f);
  const float second = vanishes ? 0 : value(power - first + 2 * bits(1.0f));
  return series<1, 5040, 720, 120, 24, 6, 2, 1, 1>(r) * value(first) * second;
}

// exp(x + tail), where the tail is below x's last place.
inline double exp_of_sum(double given, double tail) {
  const bool is_ordinary = __builtin_fabs(given) < 800;
  const double x = is_ordinary ? given : 0;
  const double shifted = NUMETAL_FMA(x, kLog2OfE, kWideShift), k = shifted - kWideShift;
  const double high = NUMETAL_FMA(k, -kWideLog2High, x), low = NUMETAL_FMA(k, -kWideLog2Low, tail);
  const double r = high + low, head = 1 + high;
  const double rest =
      series<1, 6227020800, 479001600, 39916800, 3628800, 362880, 40320, 5040, 720, 120, 24, 6, 2>(
          r);
  const double unscaled = head + NUMETAL_FMA(r * r, rest, (1 - head) + high + low);
  const u64 power = bits(shifted) << 52, first = bits(shifted) >> 1 << 52;
  const double result = value(bits(unscaled) + first) * value(power - first + bits(double(1)));
  return is_ordinary ? result : (given < 0 ? 0 : given * __builtin_inf());
}

inline double exp(double x) { return exp_of_sum(x, -0.0f); }

// A positive x is 2^exponent (1 + fraction), with the second factor within a factor sqrt(2) of 1.
template <class T>
struct Split {
  T exponent, fraction;
};

inline Split<float> split(float x) {
  const bool is_subnormal = x < 0x1p-126f;
  const u32 word = bits(is_subnormal ? x * 0x1p23f : x);
  const int exponent = int(word - bits(0x1.6a09e6p-1f)) >> 23;
  return {float(exponent - (is_subnormal ? 23 : 0)), value(word - (u32(exponent) << 23)) - 1};
}

inline Split<double> split(double x) {
  const bool is_subnormal = x < double(0x1p-1022L);
  const u64 word = bits(is_subnormal ? x * 0x1p52f : x), one = bits(double(1));
  const u64 biased = (word + one - bits(double(0x1.6a09e667f3bcdp-1L))) >> 52;
  // AVX2 cannot convert a 64-bit integer.
  const double exponent = value(bits(kWideShift) + biased) - kWideShift;
  return {exponent - (is_subnormal ? 1023 + 52 : 1023), value(word + one - (biased << 52)) - 1};
}

// `ordinary` if x is positive and finite, and otherwise C's logarithm of x.
template <class T>
T special_log(T x, T ordinary) {
  const T special = x == 0 ? -__builtin_inff() : (x < 0 ? __builtin_nanf("") : x);
  return (x > 0) & (x < __builtin_inff()) ? ordinary : special;
}

// With s = f / (2 + f), log(1 + f) is 2 (s + s^3/3 + s^5/5 + ...), and 2 s is f - s f.
inline float log(float x) {
  const auto [exponent, f] = split(x);
  const float s = f / (2 + f), square = s * s;
  const float excess = NUMETAL_FMA(square, series<2, 9, 7, 5, 3>(square), -f);
  return special_log(x, NUMETAL_FMA(exponent, kLog2High + kLog2Low, NUMETAL_FMA(s, excess, f)));
}

struct Pair {
  double high, low;
};

// Exact, if a is the larger in size or is zero.
inline Pair sum(double a, double b) { return {a + b, (a - (a + b)) + b}; }
inline Pair product(double a, double b) { return {a * b, NUMETAL_FMA(a, b, -(a * b))}; }

// The same series, to about 58 bits, or if `Finer` to the 64 that pow needs.
template <bool Finer>
Pair log_as_pair(double x) {
  const auto [exponent, f] = split(x);
  const Pair divisor = sum(2, f);
  const double inverse = 1 / divisor.high, s = f * inverse;
  const double s_low = NUMETAL_FMA(-s, divisor.low, NUMETAL_FMA(-s, divisor.high, f)) * inverse;
  const Pair square = product(s, s), cube = product(square.high, s);
  const double rest = series<1, 23, 21, 19, 17, 15, 13, 11, 9, 7, 5>(square.high) * square.high;
  const double third = double(1) / 3, third_low = third * 0x1p-54f;
  Pair half{s, NUMETAL_FMA(cube.high, third + rest, s_low)};
  if constexpr (Finer) {
    const Pair term = product(cube.high, third);
    const double cube_low = NUMETAL_FMA(square.low, s, cube.low);
    const double slope = NUMETAL_FMA(square.high, square.high, square.high);
    const double lost = NUMETAL_FMA(cube_low, third + rest, NUMETAL_FMA(slope, s_low, term.low));
    half = sum(s, term.high);
    half.low += NUMETAL_FMA(cube.high, rest + third_low, lost + s_low);
  }
  const Pair total = sum(exponent * kWideLog2High, 2 * half.high);
  return sum(total.high, NUMETAL_FMA(exponent, kWideLog2Low, total.low + 2 * half.low));
}

inline double log(double x) { return special_log(x, log_as_pair<false>(x).high); }

// C's x^y, given `size`, which is exp(y log|x|).
template <class T>
T signed_power(T x, T y, T size) {
  const bool is_whole = __builtin_elementwise_trunc(y) == y;
  const bool is_odd = is_whole & (__builtin_elementwise_trunc(y / 2) != y / 2);
  size = (y == 0) | (__builtin_elementwise_abs(x) == 1) ? 1 : size;
  size = is_odd ? __builtin_elementwise_copysign(size, x) : size;
  return (x < 0) & (x > -__builtin_inff()) & !is_whole ? __builtin_nanf("") : size;
}

// In double precision, to about 36 bits.
inline float pow(float x, float y) {
  const float base = __builtin_fabsf(x);
  const auto [exponent, f] = split(base);
  const double s = double(f) / (2 + double(f));
  const double rest = s * (2 * kLog2OfE) * series<1, 15, 13, 11, 9, 7, 5, 3, 1>(s * s);
  const double given = y * (special_log(base, exponent) + rest);
  const double power = given < -200 ? -200 : (given > 200 ? 200 : given);
  const double shifted = power + kWideShift, r = (power - (shifted - kWideShift)) * kWideLog2;
  const double unscaled = series<1, 362880, 40320, 5040, 720, 120, 24, 6, 2, 1, 1>(r);
  return signed_power(x, y, float(unscaled * value((bits(shifted) + 1023) << 52)));
}

inline double pow(double x, double y) {
  const double base = __builtin_fabs(x);
  const Pair log = log_as_pair<true>(base), power = product(y, special_log(base, log.high));
  return signed_power(x, y, exp_of_sum(power.high, NUMETAL_FMA(y, log.low, power.low)));
}

#undef NUMETAL_FMA

}  // namespace __numetal::inline_maths

#endif
