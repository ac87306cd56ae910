// One pass of Stockham's transform over memory, and how it reads and writes its points.
//
// The arrays have the shape (outer, axis, inner), and the axis has `parts * length` points. Earlier
// passes have made transforms of `done` points, and this one joins `length` of those at a time.
// So for each `part`, it reads the points at `part + r * parts`, and writes those at
// `part / done * done * length + part % done + r * done`. These points are a line.
//
// The host defines the kinds of Source and Target: see _algorithms/fft/passes.py. It also defines
// READS, WRITES, FACTORS_IN and FACTORS_OUT, each as a constant or as that member of `pass`.
#ifndef NUMETAL_FFT_PASS_METAL
#define NUMETAL_FFT_PASS_METAL

#include "fft/points.metal"

// It has `count` elements along the axis, which zeros follow. Its factors are a chirp.
struct Source {
  Index start, outer_stride, stride, inner_stride;
  Index count, kind, swaps, has_factors, factors;
};

// It is in C order, and takes the first `count` points. Its factors are stored as conjugates.
struct Target {
  Index outer_stride;
  Index count, kind, swaps, has_factors, factors;
};

struct Pass {
  Index first;
  Index lines, inner, parts, done, length;
  Index period;  // The length of the complex transform, before any padding for Bluestein's method.
  Index twiddles;  // Where the tables have the factors for the stages of a first pass.
  Circle circle;   // The roots of order `parts * length`.
  Circle halves;   // The roots of order `2 * period`.
  Source source;
  Target target;
  Real scale;
};

struct Line {
  Index source, target;  // The offsets of the axis's first elements.
  Index part, phase;     // The phase is `part % done`.
  Index first_out;       // The position of the first point that it writes.
};

inline Line line_at(constant Pass& pass, Index outer, Index part, Index inner, Index done) {
  const Index phase = part % done;
  return Line{
      pass.source.start + outer * pass.source.outer_stride + inner * pass.source.inner_stride,
      outer * pass.target.outer_stride + inner, part, phase, (part - phase) * pass.length + phase};
}

// These two load whatever the position, so that no branch keeps a thread's loads apart.
inline Real real_at(device const Real* source, constant Pass& pass, Line line, Index position) {
  const Index last = pass.source.count - 1;
  const Real value = source[line.source + min(position, last) * pass.source.stride];
  return position <= last ? value : Real(0.0f);
}

inline Point point_at(device const Real* source, constant Pass& pass, Line line, Index position) {
  const Index last = pass.source.count - 1;
  const Point value = reinterpret_cast<device const Point*>(
      source)[line.source + min(position, last) * pass.source.stride];
  return either(position <= last, value, zero_point());
}

inline Point real_if(bool is_real, Point z) { return Point{z.re, is_real ? Real(0.0f) : z.im}; }

inline Point read_by_kind(device const Real* source, device const Point* tables,
                          constant Pass& pass, Line line, Index position) {
  if (READS == COMPLEX) return point_at(source, pass, line, position);
  if (READS == REAL) return Point{real_at(source, pass, line, position), Real(0.0f)};
  if (READS == REAL_PAIRS) {
    return Point{real_at(source, pass, line, 2 * position),
                 real_at(source, pass, line, 2 * position + 1)};
  }
  const Index mirror = pass.period - position;
  if (READS == ODD_SPECTRUM) {
    const Point value = point_at(source, pass, line, min(position, mirror));
    return real_if(position == 0, either(position < mirror, value, conjugate(value)));
  }
  // The inverse of `untangle`.
  const Point a = real_if(position == 0, point_at(source, pass, line, position));
  const Point b = real_if(position == 0, conjugate(point_at(source, pass, line, mirror)));
  return (a + b) - times_minus_i((a - b) * conjugate(root(tables, pass.halves, position)));
}

inline Point read_point(device const Real* source, device const Point* tables, constant Pass& pass,
                        Line line, Index position) {
  const Index within = FACTORS_IN ? min(position, pass.period - 1) : position;
  const Point value =
      swapped_if(pass.source.swaps != 0, read_by_kind(source, tables, pass, line, within));
  if (!FACTORS_IN) return value;
  return either(position == within, value * tables[pass.source.factors + within], zero_point());
}

inline void write_point(device Real* target, device const Point* tables, constant Pass& pass,
                        Line line, Index position, Point value) {
  const Index last = pass.target.count - 1;
  if (FACTORS_OUT) value = value * conjugate(tables[pass.target.factors + min(position, last)]);
  value = scaled(swapped_if(pass.target.swaps != 0, value), pass.scale);
  if (position > last) return;
  if (WRITES == REAL) {
    target[line.target + position * pass.inner] = value.re;
  } else if (WRITES == REAL_PAIRS) {
    target[line.target + 2 * position * pass.inner] = value.re;
    target[line.target + (2 * position + 1) * pass.inner] = value.im;
  } else {
    reinterpret_cast<device Point*>(target)[line.target + position * pass.inner] =
        real_if(WRITES == ODD_SPECTRUM && position == 0, value);
  }
}

// Pairs of real numbers were transformed as complex ones, and gave `low` at k and `high` at
// `period - k`. This writes those two terms of the real numbers' own spectrum, doubled.
inline void untangle(device Real* target, device const Point* tables, constant Pass& pass,
                     Line line, Index k, Point low, Point high) {
  const Point even = low + conjugate(high);
  const Point odd = times_minus_i((low - conjugate(high)) * root(tables, pass.halves, k));
  write_point(target, tables, pass, line, k, real_if(k == 0, even + odd));
  if (2 * k == pass.period) return;
  const Point mirrored = Point{even.re - odd.re, odd.im - even.im};
  write_point(target, tables, pass, line, pass.period - k, real_if(k == 0, mirrored));
}

#endif
