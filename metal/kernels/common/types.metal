// The element types that MSL 3.0 lacks, and conversion between all element types.
#ifndef NUMETAL_TYPES_METAL
#define NUMETAL_TYPES_METAL

#include "common/float_bits.metal"

struct complex64 {
  float re;
  float im;
};

inline complex64 operator-(complex64 z) { return complex64{negated(z.re), negated(z.im)}; }
inline complex64 operator+(complex64 a, complex64 b) { return complex64{a.re + b.re, a.im + b.im}; }
inline complex64 operator-(complex64 a, complex64 b) { return complex64{a.re - b.re, a.im - b.im}; }
inline complex64 operator*(complex64 a, complex64 b) {
  return complex64{a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
inline complex64 conjugate(complex64 z) { return complex64{z.re, negated(z.im)}; }
inline bool has_nan(complex64 z) { return isnan(z.re) || isnan(z.im); }
inline bool is_same_number(complex64 a, complex64 b) {
  return is_same_number(a.re, b.re) && is_same_number(a.im, b.im);
}

// Ordered as in NumPy: by real part, then by imaginary part, and not at all with a NaN.
inline bool operator==(complex64 a, complex64 b) { return a.re == b.re && a.im == b.im; }
inline bool operator!=(complex64 a, complex64 b) { return !(a == b); }
inline bool operator<(complex64 a, complex64 b) {
  return !has_nan(a) && !has_nan(b) && (a.re < b.re || (a.re == b.re && a.im < b.im));
}
inline bool operator<=(complex64 a, complex64 b) { return a < b || a == b; }
inline bool operator>(complex64 a, complex64 b) { return b < a; }
inline bool operator>=(complex64 a, complex64 b) { return b <= a; }

// For storage only: the upper half of a float.
struct bfloat16_bits {
  ushort bits;
};

inline float widen(bfloat16_bits x) { return as_type<float>(uint(x.bits) << 16); }

// A bool in memory. Any byte but 0 is true, as in NumPy, whereas loading a `bool` from a byte above
// 1 is undefined. So no built-in kernel has a pointer to `bool`.
struct bool_byte {
  uchar byte;
};

template <typename To>
struct Converter {
  template <typename From>
  static To from(From x) {
    return To(x);
  }
  // A narrow integer wraps, as in NumPy, where a direct conversion would saturate.
  static To from(float x) { return sizeof(To) < 4 ? To(int(x)) : To(x); }
  static To from(half x) { return from(float(x)); }
  static To from(complex64 z) { return from(z.re); }
  static To from(bfloat16_bits x) { return from(widen(x)); }
};

template <>
struct Converter<bool> {
  template <typename From>
  static bool from(From x) {
    return x != From(0);
  }
  static bool from(float x) { return is_nonzero(x); }
  static bool from(half x) { return (as_type<ushort>(x) & 0x7fffu) != 0u; }
  static bool from(complex64 z) { return is_nonzero(z.re) || is_nonzero(z.im); }
  static bool from(bfloat16_bits x) { return (x.bits & 0x7fffu) != 0u; }
};

template <>
struct Converter<bool_byte> {
  template <typename From>
  static bool_byte from(From x) {
    return bool_byte{uchar(Converter<bool>::from(x))};
  }
};

template <>
struct Converter<half> {
  template <typename From>
  static half from(From x) {
    return half(Converter<float>::from(x));
  }
};

template <>
struct Converter<complex64> {
  template <typename From>
  static complex64 from(From x) {
    return complex64{Converter<float>::from(x), 0.0f};
  }
  static complex64 from(complex64 z) { return z; }
};

template <>
struct Converter<bfloat16_bits> {
  template <typename From>
  static bfloat16_bits from(From x) {
    const float value = Converter<float>::from(x);
    const uint bits = as_type<uint>(value);
    const uint to_nearest_even = bits + 0x7fffu + ((bits >> 16) & 1u);
    const uint quiet_nan = bits | 0x400000u;
    return bfloat16_bits{ushort((isnan(value) ? quiet_nan : to_nearest_even) >> 16)};
  }
};

// NumPy's astype.
template <typename To, typename From>
inline To convert(From x) {
  return Converter<To>::from(x);
}

template <typename To>
inline To convert(bool_byte x) {
  return Converter<To>::from(x.byte != 0);
}

// N neighbours that move in one wide load or store.
template <typename T, int N>
struct alignas(sizeof(T) * N) Pack {
  T items[N];
};

#endif
