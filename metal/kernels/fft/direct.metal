// Passes that take every length and kind as arguments, so that one compilation serves them all.
#include "fft/pass.metal"

// Each thread sums the terms of one output. A thread's number counts (outer, axis, inner).
kernel void fft_direct(device const Real* source, device const Point* tables, device Real* target,
                       constant Pass& pass, uint thread_number [[thread_position_in_grid]]) {
  const Index number = pass.first + Index(thread_number), total = pass.parts * pass.length;
  const Index position = number / pass.inner % total, joined = pass.done * pass.length;
  const Index part = position / joined * pass.done + position % pass.done;
  const Line line = line_at(pass, number / pass.inner / total, part, number % pass.inner, 1);
  const Index step = position % joined * (total / joined);

  Point sum = zero_point();
  Index power = 0;
  NO_UNROLL for (Index r = 0; r < pass.length; ++r) {
    Point term = read_point(source, tables, pass, line, part + r * pass.parts);
    if (power != 0) term = term * root(tables, pass.circle, power);
    sum = r == 0 ? term : sum + term;
    power += power < total - step ? step : step - total;
  }
  write_point(target, tables, pass, line, position, sum);
}

// Each thread untangles two terms, so the axis has `period / 2 + 1` parts.
kernel void fft_untangle(device const Real* source, device const Point* tables, device Real* target,
                         constant Pass& pass, uint thread_number [[thread_position_in_grid]]) {
  const Index number = pass.first + Index(thread_number), k = number / pass.inner % pass.parts;
  const Line line = line_at(pass, number / pass.inner / pass.parts, k, number % pass.inner, 1);
  untangle(target, tables, pass, line, k, point_at(source, pass, line, k),
           point_at(source, pass, line, k == 0 ? 0 : pass.period - k));
}
