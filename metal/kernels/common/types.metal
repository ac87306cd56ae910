// The element types that MSL 3.0 lacks, and conversion between all element types.
#ifndef NUMETAL_TYPES_METAL
#define NUMETAL_TYPES_METAL

#include "common/float_bits.metal"

// What the maths functions need to know of a real type. float64.metal has another.
template <typename T>
struct Precision {
  enum { is_float = false };
};

template <>
struct Precision<float> {
  enum { is_float = true };
  static float half_pi() { return M_PI_2_F; }
  static float radians_per_degree() { return M_PI_F / 180.0f; }
  static float degrees_per_radian() { return 180.0f / M_PI_F; }
  static float log_of_two() { return M_LN2_F; }
  static float log2_of_e() { return M_LOG2E_F; }
  static float log10_of_e() { return M_LOG10E_F; }
  static float near_overflow() { return 1e37f; }
  static float near_underflow() { return 1e-30f; }
  static float dwarfs_one() { return 1e9f; }    // Past this, adding 1 changes nothing.
  static float tanh_is_one() { return 11.0f; }  // Past this, tanh rounds to 1.
};

template <typename R>
struct Complex {
  R re;
  R im;
};

typedef Complex<float> complex64;

template <typename R>
inline Complex<R> operator-(Complex<R> z) {
  return Complex<R>{negated(z.re), negated(z.im)};
}
template <typename R>
inline Complex<R> operator+(Complex<R> a, Complex<R> b) {
  return Complex<R>{a.re + b.re, a.im + b.im};
}
template <typename R>
inline Complex<R> operator-(Complex<R> a, Complex<R> b) {
  return Complex<R>{a.re - b.re, a.im - b.im};
}
template <typename R>
inline Complex<R> operator*(Complex<R> a, Complex<R> b) {
  return Complex<R>{a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
template <typename R>
inline Complex<R> scaled(Complex<R> z, R by) {
  return Complex<R>{z.re * by, z.im * by};
}
template <typename R>
inline Complex<R> conjugate(Complex<R> z) {
  return Complex<R>{z.re, negated(z.im)};
}
template <typename R>
inline bool has_nan(Complex<R> z) {
  return isnan(z.re) || isnan(z.im);
}
template <typename R>
inline bool is_same_number(Complex<R> a, Complex<R> b) {
  return is_same_number(a.re, b.re) && is_same_number(a.im, b.im);
}

// a * b + c, with one rounding for each real product and its sum where that is the quicker way.
// Built-in kernels are compiled without contraction, so a loop of products must ask for this.
template <typename T>
inline T multiply_add(T a, T b, T c) {
  return c + a * b;
}
inline float multiply_add(float a, float b, float c) { return fma(a, b, c); }
inline complex64 multiply_add(complex64 a, complex64 b, complex64 c) {
  return complex64{fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
}

// Ordered as in NumPy: by real part, then by imaginary part, and not at all with a NaN.
template <typename R>
inline bool operator==(Complex<R> a, Complex<R> b) {
  return a.re == b.re && a.im == b.im;
}
template <typename R>
inline bool operator!=(Complex<R> a, Complex<R> b) {
  return !(a == b);
}
template <typename R>
inline bool operator<(Complex<R> a, Complex<R> b) {
  return !has_nan(a) && !has_nan(b) && (a.re < b.re || (a.re == b.re && a.im < b.im));
}
template <typename R>
inline bool operator<=(Complex<R> a, Complex<R> b) {
  return a < b || a == b;
}
template <typename R>
inline bool operator>(Complex<R> a, Complex<R> b) {
  return b < a;
}
template <typename R>
inline bool operator>=(Complex<R> a, Complex<R> b) {
  return b <= a;
}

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
  template <typename R>
  static To from(Complex<R> z) {
    return from(z.re);
  }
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
  template <typename R>
  static bool from(Complex<R> z) {
    return is_nonzero(z.re) || is_nonzero(z.im);
  }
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
  template <typename R>
  static half from(Complex<R> z) {
    return from(z.re);
  }
};

template <typename R>
struct Converter<Complex<R>> {
  template <typename From>
  static Complex<R> from(From x) {
    return Complex<R>{Converter<R>::from(x), 0.0f};
  }
  template <typename Other>
  static Complex<R> from(Complex<Other> z) {
    return Complex<R>{Converter<R>::from(z.re), Converter<R>::from(z.im)};
  }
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
