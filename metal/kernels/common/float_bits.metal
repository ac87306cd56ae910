// Testing and moving floats by their bits. Apple's GPUs take a subnormal float for zero in
// arithmetic and comparisons, but it must still convert to true, and survive a change of sign.
#ifndef NUMETAL_FLOAT_BITS_METAL
#define NUMETAL_FLOAT_BITS_METAL

#include <metal_stdlib>
using namespace metal;

#define FLOAT_SIGN 0x80000000u

// As integers, only the bits of the two zeros keep their sign when negated. LLVM turns the plainer
// tests, such as a mask or a shift, back into a comparison of floats.
inline bool is_nonzero(float x) {
  const uint bits = as_type<uint>(x);
  return int(bits ^ (0u - bits)) < 0;
}

inline float negated(float x) { return as_type<float>(as_type<uint>(x) ^ FLOAT_SIGN); }
inline float unsigned_part(float x) { return as_type<float>(as_type<uint>(x) & ~FLOAT_SIGN); }

inline float with_sign(float size, float sign) {
  return as_type<float>((as_type<uint>(size) & ~FLOAT_SIGN) | (as_type<uint>(sign) & FLOAT_SIGN));
}

// a == b, without taking subnormal numbers for zero. This agrees with the keys of sort/order.metal.
inline bool is_same_number(float a, float b) {
  return as_type<uint>(a) == as_type<uint>(b) ? !isnan(a) : !is_nonzero(a) && !is_nonzero(b);
}

#endif
