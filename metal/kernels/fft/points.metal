// The complex numbers of a transform, and its roots of unity. The host defines Real.
#ifndef NUMETAL_FFT_POINTS_METAL
#define NUMETAL_FFT_POINTS_METAL

#include "common/blocks.metal"

// Unlike Complex, it is aligned to its whole size, so that it moves in one access.
struct alignas(2 * sizeof(Real)) Point {
  Real re, im;
};

inline Point zero_point() { return Point{Real(0.0f), Real(0.0f)}; }
inline Point operator+(Point a, Point b) { return Point{a.re + b.re, a.im + b.im}; }
inline Point operator-(Point a, Point b) { return Point{a.re - b.re, a.im - b.im}; }
inline Point operator*(Point a, Point b) {
  return Point{multiply_add(a.re, b.re, -(a.im * b.im)), multiply_add(a.re, b.im, a.im * b.re)};
}
inline Point scaled(Point z, Real by) { return Point{z.re * by, z.im * by}; }
inline Point add_scaled(Point sum, Point z, Real by) {
  return Point{multiply_add(z.re, by, sum.re), multiply_add(z.im, by, sum.im)};
}
inline Point conjugate(Point z) { return Point{z.re, -z.im}; }
inline Point times_minus_i(Point z) { return Point{z.im, -z.re}; }
inline Point either(bool first, Point a, Point b) {
  return Point{first ? a.re : b.re, first ? a.im : b.im};
}

// A forward transform between two of these is an inverse one. Conjugates would do that too, but
// would turn zeros negative, and so move the angle of a negative number from pi to -pi.
inline Point swapped_if(bool swaps, Point z) { return either(swaps, Point{z.im, z.re}, z); }

// Where the tables have the powers of exp(-2 pi i / n), in about 2 sqrt(n) entries. `coarse` has
// every 2^shift-th power. `fine` has those in between, less one, which keeps more of their digits.
struct Circle {
  Index coarse, fine, shift;
};

inline Point root(device const Point* tables, constant Circle& circle, Index power) {
  const Index high = power >> circle.shift, low = power - (high << circle.shift);
  const Point coarse = tables[circle.coarse + high], fine = tables[circle.fine + low];
  return coarse + coarse * fine;
}

#endif
