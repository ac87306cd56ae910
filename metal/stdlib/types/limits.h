// numeric_limits.
#pragma once

#include "builtin.h"

namespace __numetal {

template <class T>
struct common_limits {
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = __is_signed(T);
  static constexpr bool is_integer = integral<T>;
  static constexpr bool is_exact = integral<T>;
  static constexpr bool is_bounded = true;
  static constexpr bool is_modulo = integer<T> && !is_signed;
  static constexpr bool has_infinity = floating<T>;
  static constexpr bool has_quiet_NaN = floating<T>;
  static constexpr bool has_signaling_NaN = floating<T>;
  static constexpr int radix = 2;
};

// floor(n * log10(2)), for n from 0 to 128.
constexpr int decimal_digits(int binary_digits) { return binary_digits * 30103 / 100000; }

template <class T>
struct integer_limits : common_limits<T> {
  static constexpr int digits = __is_same(T, bool) ? 1 : bit_width<T> - __is_signed(T);
  static constexpr int digits10 = decimal_digits(digits);
  static constexpr int max_digits10 = 0;
  static constexpr int min_exponent = 0;
  static constexpr int max_exponent = 0;

  static constexpr T max() { return T(~0ul >> (64 - digits)); }
  static constexpr T min() { return __is_signed(T) ? T(-max() - 1) : T(0); }
  static constexpr T lowest() { return min(); }
  static constexpr T epsilon() { return 0; }
  static constexpr T round_error() { return 0; }
  static constexpr T infinity() { return 0; }
  static constexpr T quiet_NaN() { return 0; }
  static constexpr T signaling_NaN() { return 0; }
  static constexpr T denorm_min() { return 0; }
};

template <class T, class Bits, int MantissaBits>
struct float_encoding {
  using encoding_type = Bits;
  static constexpr int mantissa_bits = MantissaBits;
  static constexpr Bits sign_mask = Bits(1) << (bit_width<T> - 1);
  static constexpr Bits mantissa_mask = (Bits(1) << MantissaBits) - 1;
  static constexpr Bits inf_mask = Bits(~sign_mask & ~mantissa_mask);
  static constexpr int exponent_bias = inf_mask >> (MantissaBits + 1);
};

}  // namespace __numetal

namespace metal {

template <class T>
struct _fp_encoding_traits;
template <>
struct _fp_encoding_traits<float> : __numetal::float_encoding<float, uint, 23> {};
template <>
struct _fp_encoding_traits<half> : __numetal::float_encoding<half, ushort, 10> {};
template <>
struct _fp_encoding_traits<bfloat> : __numetal::float_encoding<bfloat, ushort, 7> {};

// It has the same name as in Metal, because programs specialise it for their own types.
template <class T>
struct _numeric_limits_impl {
  static constexpr bool is_specialized = false;
  static constexpr bool is_signed = false;
  static constexpr bool is_integer = false;
  static constexpr bool has_infinity = false;
  static constexpr bool has_quiet_NaN = false;

  static constexpr T min() { return T(); }
  static constexpr T max() { return T(); }
  static constexpr T lowest() { return T(); }
  static constexpr T infinity() { return T(); }
  static constexpr T quiet_NaN() { return T(); }
};

template <__numetal::integral T>
struct _numeric_limits_impl<T> : __numetal::integer_limits<T> {};

template <__numetal::floating T>
struct _numeric_limits_impl<T> : __numetal::common_limits<T> {
 private:
  using encoding = _fp_encoding_traits<T>;
  static constexpr int mantissa_bits = encoding::mantissa_bits;

  static constexpr T from_bits(encoding::encoding_type bits) { return as_type<T>(bits); }

 public:
  static constexpr int digits = mantissa_bits + 1;
  static constexpr int digits10 = __numetal::decimal_digits(mantissa_bits);
  static constexpr int max_digits10 = __numetal::decimal_digits(digits) + 2;
  static constexpr int max_exponent = encoding::exponent_bias + 1;
  static constexpr int min_exponent = 2 - encoding::exponent_bias;
  static constexpr int max_exponent10 = __numetal::decimal_digits(max_exponent);
  static constexpr int min_exponent10 = -__numetal::decimal_digits(1 - min_exponent);

  static constexpr T min() { return from_bits(1 << mantissa_bits); }
  static constexpr T max() { return from_bits(encoding::inf_mask - 1); }
  static constexpr T lowest() { return -max(); }
  static constexpr T epsilon() { return T(1.0f / (1 << mantissa_bits)); }
  static constexpr T round_error() { return T(0.5f); }
  static constexpr T infinity() { return from_bits(encoding::inf_mask); }
  static constexpr T quiet_NaN() {
    return from_bits(encoding::inf_mask | 1 << (mantissa_bits - 1));
  }
  static constexpr T signaling_NaN() { return from_bits(encoding::inf_mask | 1); }
  static constexpr T denorm_min() { return from_bits(1); }
};

template <class T, int N, bool Packed>
struct _numeric_limits_impl<__numetal::vector<T, N, Packed>> : _numeric_limits_impl<T> {};

template <class T>
struct numeric_limits : _numeric_limits_impl<__remove_cv(T)> {};

}  // namespace metal
