// int64 and uint64 as two 32-bit words, for GPUs that have no such types. _expressions/dialects.py
// substitutes these for `long` and `ulong`. All arithmetic wraps around.
//
// They have no constructors or member functions, each of which Metal would want once for every
// address space. So code that may meet them converts with `convert`, never with a cast.
#ifndef NUMETAL_SOFT_INT64_METAL
#define NUMETAL_SOFT_INT64_METAL

#include "common/types.metal"

template <bool IS_SIGNED>
struct alignas(8) Soft {
  uint low, high;
};

typedef Soft<true> soft_long;
typedef Soft<false> soft_ulong;

template <bool S>
inline bool is_negative(Soft<S> x) {
  return S && int(x.high) < 0;
}

template <bool S>
inline bool operator==(Soft<S> a, Soft<S> b) {
  return a.low == b.low && a.high == b.high;
}

template <bool S>
inline bool operator!=(Soft<S> a, Soft<S> b) {
  return !(a == b);
}

template <bool S>
inline bool operator<(Soft<S> a, Soft<S> b) {
  if (a.high == b.high) return a.low < b.low;
  return S ? int(a.high) < int(b.high) : a.high < b.high;
}

template <bool S>
inline bool operator>(Soft<S> a, Soft<S> b) {
  return b < a;
}

template <bool S>
inline bool operator<=(Soft<S> a, Soft<S> b) {
  return !(b < a);
}

template <bool S>
inline bool operator>=(Soft<S> a, Soft<S> b) {
  return !(a < b);
}

template <bool S>
inline Soft<S> operator~(Soft<S> x) {
  return Soft<S>{~x.low, ~x.high};
}

template <bool S>
inline Soft<S> operator&(Soft<S> a, Soft<S> b) {
  return Soft<S>{a.low & b.low, a.high & b.high};
}

template <bool S>
inline Soft<S> operator|(Soft<S> a, Soft<S> b) {
  return Soft<S>{a.low | b.low, a.high | b.high};
}

template <bool S>
inline Soft<S> operator^(Soft<S> a, Soft<S> b) {
  return Soft<S>{a.low ^ b.low, a.high ^ b.high};
}

// A count is below 64. The bits that change words move in two steps, as a shift by 32 would wrap.
template <bool S>
inline Soft<S> operator<<(Soft<S> x, uint count) {
  if (count >= 32u) return Soft<S>{0u, x.low << (count - 32u)};
  return Soft<S>{x.low << count, (x.high << count) | (x.low >> 1 >> (31u - count))};
}

template <bool S>
inline Soft<S> operator>>(Soft<S> x, uint count) {
  const uint fill = is_negative(x) ? ~0u : 0u, bits = count & 31u;
  const uint high = (x.high >> bits) | (fill << 1 << (31u - bits));
  if (count >= 32u) return Soft<S>{high, fill};
  return Soft<S>{(x.low >> bits) | (x.high << 1 << (31u - bits)), high};
}

// Arithmetic is unsigned only, as it is in integer_math.metal and folds.metal.
inline soft_ulong operator+(soft_ulong a, soft_ulong b) {
  const uint low = a.low + b.low;
  return soft_ulong{low, a.high + b.high + uint(low < a.low)};
}

inline soft_ulong operator-(soft_ulong a, soft_ulong b) {
  return soft_ulong{a.low - b.low, a.high - b.high - uint(a.low < b.low)};
}

inline soft_ulong operator-(soft_ulong x) { return soft_ulong{0u, 0u} - x; }

inline soft_ulong operator*(soft_ulong a, soft_ulong b) {
  return soft_ulong{a.low * b.low, mulhi(a.low, b.low) + a.low * b.high + a.high * b.low};
}

inline uint leading_zeros(soft_ulong x) { return x.high != 0u ? clz(x.high) : 32u + clz(x.low); }

// The divisor is not zero. Past 32 bits it is long division, a step for each bit of the quotient.
inline soft_ulong operator/(soft_ulong rest, soft_ulong divisor) {
  if ((rest.high | divisor.high) == 0u) return soft_ulong{rest.low / divisor.low, 0u};
  soft_ulong quotient = {0u, 0u};
  for (int bit = int(leading_zeros(divisor)) - int(leading_zeros(rest)); bit >= 0; --bit) {
    const soft_ulong multiple = divisor << uint(bit);
    quotient = quotient << 1u;
    if (multiple <= rest) {
      rest = rest - multiple;
      quotient.low |= 1u;
    }
  }
  return quotient;
}

inline soft_ulong operator%(soft_ulong a, soft_ulong b) { return a - a / b * b; }

// For folds.metal.
template <bool S>
inline Soft<S> last_integer(Soft<S>, bool largest) {
  const Soft<S> least = {0u, S ? 0x80000000u : 0u};
  return largest ? ~least : least;
}

// Rounds only once: the top 32 bits are converted, with a sticky bit for those that were dropped.
template <bool S>
inline float nearest_float(Soft<S> x) {
  const soft_ulong bits = {x.low, x.high}, size = is_negative(x) ? -bits : bits;
  const uint dropped = 32u - clz(size.high);
  const soft_ulong top = size >> dropped;
  const float scale = as_type<float>((127u + dropped) << 23);
  const float rounded = float(top.low | uint((top << dropped) != size)) * scale;
  return is_negative(x) ? -rounded : rounded;
}

template <bool S>
struct Converter<Soft<S>> {
  template <typename From>
  static Soft<S> from(From x) {
    return Soft<S>{uint(x), int(x) < 0 ? ~0u : 0u};
  }
  static Soft<S> from(uint x) { return Soft<S>{x, 0u}; }
  static Soft<S> from(float x) {
    const float word = 4294967296.0f, high = floor(fabs(x) * (1.0f / word));
    const soft_ulong size = {uint(fabs(x) - high * word), uint(high)};
    const soft_ulong bits = x < 0.0f ? -size : size;
    return Soft<S>{bits.low, bits.high};
  }
  static Soft<S> from(half x) { return from(float(x)); }
  static Soft<S> from(complex64 z) { return from(z.re); }
  static Soft<S> from(bfloat16_bits x) { return from(widen(x)); }
};

template <typename To>
struct FromSoft {
  template <bool S>
  static To from(Soft<S> x) {
    return is_integral<To>::value ? convert<To>(x.low) : convert<To>(nearest_float(x));
  }
};

template <>
struct FromSoft<bool> {
  template <bool S>
  static bool from(Soft<S> x) {
    return (x.low | x.high) != 0u;
  }
};

template <bool TO_SIGNED>
struct FromSoft<Soft<TO_SIGNED>> {
  template <bool S>
  static Soft<TO_SIGNED> from(Soft<S> x) {
    return Soft<TO_SIGNED>{x.low, x.high};
  }
};

template <typename To, bool S>
inline To convert(Soft<S> x) {
  return FromSoft<To>::from(x);
}

#endif
