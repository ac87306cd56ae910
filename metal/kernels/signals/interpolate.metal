// The line through a table of knots and values, at each of some points.
//
// The host defines Point and Result, the types in memory; Real, in which to compute; Value, which
// is Real or a complex number of it; RUN, the points of one thread; and LANES, those of a batch.
#include "common/blocks.metal"

#define NEARBY (8 * LANES)  // Knots that are tried first, from where the last batch ended.

struct Interpolation {
  Index first;
  Index points, knots;
  Index has_left, has_right;
};

struct Outside {
  Value left, right;
};

// The line through (x0, y0) and (x1, y1), measured from the preferred end or from the other. This
// has NumPy's order of operations, so that the bits are the same.
template <typename T>
inline T measured(bool is_preferred, T x, T x0, T x1, T y0, T y1) {
  return (y1 - y0) / (x1 - x0) * (x - (is_preferred ? x0 : x1)) + (is_preferred ? y0 : y1);
}

// NumPy has digits and range to spare, and a float has not. So this prefers the nearer end, forms
// no slope, and halves what would overflow.
inline float measured(bool is_preferred, float x, float x0, float x1, float y0, float y1) {
  const float across = isinf(x1 - x0) ? 0.5f : 1.0f, up = isinf(y1 - y0) ? 0.5f : 1.0f;
  const float width = x1 * across - x0 * across, rise = y1 * up - y0 * up;
  const float after = x * across - x0 * across, before = x * across - x1 * across;
  const bool from_low = (after <= -before) == is_preferred;
  const float fraction = (from_low ? after : before) / width;
  return fma(up == 1.0f ? fraction : 2.0f * fraction, rise, from_low ? y0 : y1);
}

// An infinite value or knot makes NaN of the line measured from one end, but perhaps not from both.
template <typename T>
inline T on_line(T x, T x0, T x1, T y0, T y1) {
  const T preferred = measured(true, x, x0, x1, y0, y1);
  if (!isnan(preferred)) return preferred;
  const T other = measured(false, x, x0, x1, y0, y1);
  return isnan(other) && y0 == y1 ? y0 : other;
}

template <typename T>
inline Complex<T> on_line(T x, T x0, T x1, Complex<T> y0, Complex<T> y1) {
  return Complex<T>{on_line(x, x0, x1, y0.re, y1.re), on_line(x, x0, x1, y0.im, y1.im)};
}

// A short cut with no branches, for a batch that lies between knot `at` and the next. It stores the
// results in any case, and says whether they are right.
inline bool fill_between(device Result* results, device const Point* points, Index at,
                         device const Real* knots, device const Real* values) {
  const Real x0 = knots[at], x1 = knots[at + 1], y0 = values[at], y1 = values[at + 1];
  const Real last_point = convert<Real>(points[LANES - 1]);
  if (!((x0 < last_point) & (last_point < x1))) return false;
  int right = 0;
  for (int i = 0; i < LANES; ++i) {
    const Real x = convert<Real>(points[i]), y = measured(true, x, x0, x1, y0, y1);
    results[i] = convert<Result>(y);
    right += (x0 < x) & (x < x1) & (y == y);
  }
  return right == LANES;
}

inline bool fill_between(device Result*, device const Point*, Index, device const Real*,
                         device const Complex<Real>*) {
  return false;
}

// The same short cut, for points whose knots have been found.
inline bool fill_from(device Result* results, thread const Real* x, thread const Index* at,
                      device const Real* knots, device const Real* values) {
  Real x0[LANES], x1[LANES], y0[LANES], y1[LANES];
  UNROLL for (int i = 0; i < LANES; ++i) {
    x0[i] = knots[at[i]], x1[i] = knots[at[i] + 1];
    y0[i] = values[at[i]], y1[i] = values[at[i] + 1];
  }
  int right = 0;
  for (int i = 0; i < LANES; ++i) {
    const Real y = measured(true, x[i], x0[i], x1[i], y0[i], y1[i]);
    results[i] = convert<Result>(y);
    right += (x0[i] < x[i]) & (x[i] < x1[i]) & (y == y);
  }
  return right == LANES;
}

inline bool fill_from(device Result*, thread const Real*, thread const Index*, device const Real*,
                      device const Complex<Real>*) {
  return false;
}

// Finds for each point the last knot that is at most it. The searches take their steps together, so
// that their loads wait together. `at` comes in with the last batch's knots, which are near those
// of this batch if the points ascend.
inline void find_knots(thread Index* at, thread const Real* x, device const Real* knots,
                       Index last) {
  if (LANES > 1) {
    const Index from = at[LANES - 1];
    const Real lowest = knots[from], top = x[LANES - 1];
    int within = 0;
    UNROLL for (int i = 0; i < LANES; ++i) within += (x[i] >= lowest) & (x[i] <= top);
    if (within == LANES && top < knots[min(from + NEARBY, last)]) {
      // Comparing every point with each knot in turn needs no scattered loads.
      UNROLL for (int i = 0; i < LANES; ++i) at[i] = from;
      NO_UNROLL for (Index next = from + 1; knots[next] <= top; ++next) {
        const Real knot = knots[next];
        UNROLL for (int i = 0; i < LANES; ++i) at[i] += Index(knot <= x[i]);
      }
      return;
    }
  }
  Index count = last;
  UNROLL for (int i = 0; i < LANES; ++i) at[i] = 0;
  NO_UNROLL for (Index step = count / 2; count > 1; count -= step, step = count / 2) {
    UNROLL for (int i = 0; i < LANES; ++i) at[i] += step & -Index(knots[at[i] + step] <= x[i]);
  }
}

inline Value value_at(Real x, Index at, device const Real* knots, device const Value* values,
                      constant Interpolation& table, constant Outside& outside) {
  const Index last = table.knots - 1;
  const Real lowest = knots[0], highest = knots[last];
  if (x > highest && table.has_right != 0) return outside.right;
  if (x < lowest && table.has_left != 0) return outside.left;
  if (x < lowest) return values[0];
  if (x >= highest || last == 0) return values[last];
  if (isnan(x)) return convert<Value>(x);
  const Real x0 = knots[at];
  const Value y0 = values[at];
  return x == x0 ? y0 : on_line(x, x0, knots[at + 1], y0, values[at + 1]);
}

kernel void interpolate(device const Point* points, device const Real* knots,
                        device const Value* values, device Result* results,
                        constant Interpolation& table, constant Outside& outside,
                        uint position [[thread_position_in_grid]]) {
  const Index begin = (table.first + Index(position)) * RUN, end = min(begin + RUN, table.points);
  Index at[LANES] = {};
  NO_UNROLL for (Index first = begin; first < end; first += LANES) {
#if LANES > 1
    if (first + LANES <= end && table.knots > 1 &&
        fill_between(results + first, points + first, at[LANES - 1], knots, values)) {
      continue;
    }
#endif
    Real x[LANES];
    UNROLL for (int i = 0; i < LANES; ++i) x[i] = convert<Real>(points[min(first + i, end - 1)]);
    find_knots(at, x, knots, table.knots - 1);
#if LANES > 1
    if (first + LANES <= end && table.knots > 1 && fill_from(results + first, x, at, knots, values))
      continue;
#endif
    NO_UNROLL for (int i = 0; i < LANES && first + i < end; ++i) {
      results[first + i] = convert<Result>(value_at(x[i], at[i], knots, values, table, outside));
    }
  }
}
