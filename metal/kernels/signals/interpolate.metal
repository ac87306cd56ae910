// The line through a table of knots and values, at each of some points.
//
// The host defines Point and Result, the types in memory; Real, in which to compute; Value, which
// is Real or a complex number of it; and RUN, the points of one thread.
#include "common/blocks.metal"

#define NEARBY 8  // Knots that are searched first, from where the thread's last point was.

struct Interpolation {
  Index first;
  Index points, knots;
  Index has_left, has_right;
};

struct Outside {
  Value left, right;
};

// An infinite value or knot makes NaN of the line measured from one end, but perhaps not from both.
template <typename T>
inline T first_number(T preferred, T other, T low, T high) {
  if (!isnan(preferred)) return preferred;
  return isnan(other) && low == high ? low : other;
}

// In NumPy's order of operations, so that the bits are the same.
template <typename T>
inline T on_line(T x, T x0, T x1, T y0, T y1) {
  const T slope = (y1 - y0) / (x1 - x0), from_low = slope * (x - x0) + y0;
  return isnan(from_low) ? first_number(from_low, slope * (x - x1) + y1, y0, y1) : from_low;
}

// NumPy has digits and range to spare, and a float has not. So this measures from the nearer knot,
// forms no slope, and halves what would overflow.
inline float on_line(float x, float x0, float x1, float y0, float y1) {
  const float across = isinf(x1 - x0) ? 0.5f : 1.0f, up = isinf(y1 - y0) ? 0.5f : 1.0f;
  const float width = x1 * across - x0 * across, rise = y1 * up - y0 * up;
  const float after = x * across - x0 * across, before = x * across - x1 * across;
  const bool is_low = after <= -before;
  const float undo = up == 1.0f ? 1.0f : 2.0f;
  const float nearer = fma((is_low ? after : before) / width * undo, rise, is_low ? y0 : y1);
  if (!isnan(nearer)) return nearer;
  return first_number(nearer, fma((is_low ? before : after) / width, rise, is_low ? y1 : y0), y0,
                      y1);
}

template <typename T>
inline Complex<T> on_line(T x, T x0, T x1, Complex<T> y0, Complex<T> y1) {
  return Complex<T>{on_line(x, x0, x1, y0.re, y1.re), on_line(x, x0, x1, y0.im, y1.im)};
}

// The last of `count` knots from `low` that is at most x, which the first is.
inline Index last_knot_up_to(Real x, device const Real* knots, Index low, Index count) {
  while (count > 1) {
    const Index step = count / 2;
    low += knots[low + step] <= x ? step : 0;
    count -= step;
  }
  return low;
}

kernel void interpolate(device const Point* points, device const Real* knots,
                        device const Value* values, device Result* results,
                        constant Interpolation& table, constant Outside& outside,
                        uint position [[thread_position_in_grid]]) {
  const Index begin = (table.first + Index(position)) * RUN, last = table.knots - 1;
  const Index end = min(begin + RUN, table.points);
  const Real lowest = knots[0], highest = knots[last];
  Index at = 0;
  NO_UNROLL for (Index i = begin; i < end; ++i) {
    const Real x = convert<Real>(points[i]);
    Value y;
    if (x >= lowest && x < highest) {
      if (RUN == 1) {
        at = last_knot_up_to(x, knots, 0, last);
      } else if (!((knots[at] <= x) & (x < knots[at + 1]))) {
        const Index reach = min(at + NEARBY, last);
        const bool is_near = (knots[at] <= x) & (x < knots[reach]);
        at = last_knot_up_to(x, knots, is_near ? at : 0, is_near ? reach - at : last);
      }
      const Real x0 = knots[at];
      y = values[at];
      if (x != x0) y = on_line(x, x0, knots[at + 1], y, values[at + 1]);
    } else if (x > highest) {
      y = values[last];
      if (table.has_right != 0) y = outside.right;
    } else if (x < lowest) {
      y = values[0];
      if (table.has_left != 0) y = outside.left;
    } else {
      y = values[last];
      if (last > 0 && x != highest) y = convert<Value>(x + lowest + highest);  // One is NaN.
    }
    results[i] = convert<Result>(y);
  }
}
