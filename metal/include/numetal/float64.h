// nm::float64: IEEE 754 double precision for MSL, which has no `double`.
//
// It is computed in integers, unless numetal defines NUMETAL_NATIVE_FLOAT64 for a device that has
// the hardware. The layout and the results of arithmetic are the same either way.
#ifndef NUMETAL_FLOAT64_H
#define NUMETAL_FLOAT64_H

#include "float64/decimal.h"

#ifdef NUMETAL_NATIVE_FLOAT64
namespace nm {
namespace ieee {
using namespace numetal_native_float64;
}
}  // namespace nm
#else
#include "float64/arithmetic.h"
#include "float64/conversions.h"
#include "float64/logarithmic.h"
#include "float64/trigonometric.h"
#endif

namespace nm {

// Metal wants a member function once for each address space that its object may be in.
#define NUMETAL_MEMBERS_IN(space)                                                             \
  float64() space = default;                                                                  \
  explicit operator float() const space { return ieee::to_float(numetal_float64); }           \
  explicit operator half() const space { return ieee::to_half(numetal_float64); }             \
  explicit operator int() const space { return ieee::to_int(numetal_float64); }               \
  explicit operator uint() const space { return ieee::to_uint(numetal_float64); }             \
  explicit operator long() const space { return ieee::to_long(numetal_float64); }             \
  explicit operator ulong() const space { return ieee::to_ulong(numetal_float64); }           \
  explicit operator short() const space { return short(ieee::to_int(numetal_float64)); }      \
  explicit operator ushort() const space { return ushort(ieee::to_int(numetal_float64)); }    \
  explicit operator char() const space { return char(ieee::to_int(numetal_float64)); }        \
  explicit operator signed char() const space { return char(ieee::to_int(numetal_float64)); } \
  explicit operator uchar() const space { return uchar(ieee::to_int(numetal_float64)); }      \
  explicit operator bool() const space { return ieee::size_of(numetal_float64) != 0ul; }

// Other numbers become one implicitly. It narrows only by a cast, so that it never reaches a
// function of floats by accident.
struct float64 {
  // Metal's reflection gives no struct's name, so numetal knows the type by this member's.
  ulong numetal_float64;

  NUMETAL_MEMBERS_IN(thread)
  NUMETAL_MEMBERS_IN(device)
  NUMETAL_MEMBERS_IN(threadgroup)
  NUMETAL_MEMBERS_IN(constant)

  float64(float x) : numetal_float64(ieee::widened(x)) {}
  float64(half x) : numetal_float64(ieee::widened(float(x))) {}
  float64(int x) : numetal_float64(ieee::widened(x)) {}
  float64(uint x) : numetal_float64(ieee::widened(x)) {}
  float64(long x) : numetal_float64(ieee::widened(x)) {}
  float64(ulong x) : numetal_float64(ieee::widened(x)) {}

  static constexpr float64 from_bits(ulong bits) { return float64(bits, Verbatim{}); }

  // digits * 10^exponent, correctly rounded: decimal(1, -1) is 0.1.
  static constexpr float64 decimal(long digits, int exponent) {
    return from_bits(ieee::from_decimal(digits, exponent));
  }

 private:
  struct Verbatim {};
  constexpr float64(ulong bits, Verbatim) : numetal_float64(bits) {}
};

#undef NUMETAL_MEMBERS_IN

constexpr ulong to_bits(float64 x) { return x.numetal_float64; }

#define NUMETAL_UNARY(name, function) \
  inline float64 name(float64 x) { return float64::from_bits(ieee::function(to_bits(x))); }
#define NUMETAL_BINARY(name, function)                                 \
  inline float64 name(float64 a, float64 b) {                          \
    return float64::from_bits(ieee::function(to_bits(a), to_bits(b))); \
  }
#define NUMETAL_UPDATE_IN(space, update, name)                \
  inline space float64& update(space float64& a, float64 b) { \
    a = name(a, b);                                           \
    return a;                                                 \
  }
#define NUMETAL_OPERATOR(name, update, function) \
  NUMETAL_BINARY(name, function)                 \
  NUMETAL_UPDATE_IN(thread, update, name)        \
  NUMETAL_UPDATE_IN(device, update, name)        \
  NUMETAL_UPDATE_IN(threadgroup, update, name)

NUMETAL_OPERATOR(operator+, operator+=, add)
NUMETAL_OPERATOR(operator-, operator-=, subtract)
NUMETAL_OPERATOR(operator*, operator*=, multiply)
NUMETAL_OPERATOR(operator/, operator/=, divide)

constexpr float64 operator+(float64 x) { return x; }
constexpr float64 operator-(float64 x) { return float64::from_bits(to_bits(x) ^ ieee::kSignBit); }

inline bool operator==(float64 a, float64 b) { return ieee::equal(to_bits(a), to_bits(b)); }
inline bool operator!=(float64 a, float64 b) { return !(a == b); }
inline bool operator<(float64 a, float64 b) { return ieee::less(to_bits(a), to_bits(b)); }
inline bool operator<=(float64 a, float64 b) { return ieee::less_equal(to_bits(a), to_bits(b)); }
inline bool operator>(float64 a, float64 b) { return b < a; }
inline bool operator>=(float64 a, float64 b) { return b <= a; }

constexpr bool isnan(float64 x) { return ieee::is_nan(to_bits(x)); }
constexpr bool isinf(float64 x) { return ieee::size_of(to_bits(x)) == ieee::kInfinity; }
constexpr bool isfinite(float64 x) { return ieee::is_finite(to_bits(x)); }
constexpr bool signbit(float64 x) { return ieee::is_negative(to_bits(x)); }

NUMETAL_UNARY(abs, size_of)
NUMETAL_UNARY(fabs, size_of)

inline float64 copysign(float64 size, float64 sign) {
  return float64::from_bits(ieee::size_of(to_bits(size)) | ieee::sign_of(to_bits(sign)));
}

// These ignore a NaN, as Metal's do.
inline float64 fmax(float64 a, float64 b) { return a < b || isnan(a) ? b : a; }
inline float64 fmin(float64 a, float64 b) { return b < a || isnan(a) ? b : a; }
inline float64 max(float64 a, float64 b) { return fmax(a, b); }
inline float64 min(float64 a, float64 b) { return fmin(a, b); }
inline float64 clamp(float64 x, float64 low, float64 high) { return fmin(fmax(x, low), high); }

inline float64 fma(float64 a, float64 b, float64 c) {
  return float64::from_bits(ieee::fma(to_bits(a), to_bits(b), to_bits(c)));
}

inline float64 ldexp(float64 x, int power) {
  return float64::from_bits(ieee::ldexp(to_bits(x), power));
}

inline float64 frexp(float64 x, thread int& power) {
  return float64::from_bits(ieee::frexp(to_bits(x), power));
}

NUMETAL_UNARY(acos, acos)
NUMETAL_UNARY(acosh, acosh)
NUMETAL_UNARY(asin, asin)
NUMETAL_UNARY(asinh, asinh)
NUMETAL_UNARY(atan, atan)
NUMETAL_UNARY(atanh, atanh)
NUMETAL_UNARY(cbrt, cbrt)
NUMETAL_UNARY(ceil, ceil)
NUMETAL_UNARY(cos, cos)
NUMETAL_UNARY(cosh, cosh)
NUMETAL_UNARY(exp, exp)
NUMETAL_UNARY(exp2, exp2)
NUMETAL_UNARY(exp10, exp10)
NUMETAL_UNARY(expm1, expm1)
NUMETAL_UNARY(floor, floor)
NUMETAL_UNARY(log, log)
NUMETAL_UNARY(log1p, log1p)
NUMETAL_UNARY(log2, log2)
NUMETAL_UNARY(log10, log10)
NUMETAL_UNARY(rint, rint)
NUMETAL_UNARY(round, round)
NUMETAL_UNARY(rsqrt, rsqrt)
NUMETAL_UNARY(sin, sin)
NUMETAL_UNARY(sinh, sinh)
NUMETAL_UNARY(sqrt, sqrt)
NUMETAL_UNARY(tan, tan)
NUMETAL_UNARY(tanh, tanh)
NUMETAL_UNARY(trunc, trunc)
NUMETAL_BINARY(atan2, atan2)
NUMETAL_BINARY(fmod, fmod)
NUMETAL_BINARY(hypot, hypot)
NUMETAL_BINARY(nextafter, next_after)
NUMETAL_BINARY(pow, pow)

#undef NUMETAL_UNARY
#undef NUMETAL_BINARY
#undef NUMETAL_UPDATE_IN
#undef NUMETAL_OPERATOR

}  // namespace nm

namespace metal {

// Without this, each limit would be zero.
template <>
struct numeric_limits<nm::float64> {
  static constexpr constant bool is_specialized = true, is_signed = true, is_integer = false;
  static constexpr constant bool has_infinity = true, has_quiet_NaN = true;
  static constexpr constant int digits = 53, min_exponent = -1021, max_exponent = 1024;

  static constexpr nm::float64 denorm_min() { return nm::float64::from_bits(1ul); }
  static constexpr nm::float64 min() { return nm::float64::from_bits(nm::ieee::kHiddenBit); }
  static constexpr nm::float64 epsilon() { return nm::float64::from_bits((1023ul - 52ul) << 52); }
  static constexpr nm::float64 max() { return nm::float64::from_bits(nm::ieee::kInfinity - 1ul); }
  static constexpr nm::float64 lowest() { return -max(); }
  static constexpr nm::float64 infinity() { return nm::float64::from_bits(nm::ieee::kInfinity); }
  static constexpr nm::float64 quiet_NaN() { return nm::float64::from_bits(nm::ieee::kNan); }
};

}  // namespace metal

#endif
