// Forward transforms of up to 16 points, in a thread's registers. The host defines ROOT_BITS: the
// parts of exp(-2 pi i k / n), for each n from 1 and each k below it, as integers of type Bits.
// Every loop is unrolled, so the compiler makes constants of them.
#include "fft/points.metal"

constant Bits root_bits[] = {ROOT_BITS};

inline Point small_root(uint k, uint n) {
  const uint at = n * (n - 1) + 2 * k;
  return Point{FROM_BITS(root_bits[at]), FROM_BITS(root_bits[at + 1])};
}

inline Point turned(Point z, uint k, uint n) {
  if (k == 0) return z;
  if (4 * k == n) return times_minus_i(z);
  return z * small_root(k, n);
}

constexpr uint first_factor(uint n) {
  return n % 4 == 0 && n > 4 ? 4 : n % 2 == 0 ? 2 : n % 3 == 0 ? 3 : n;
}

// Cooley and Tukey's step: the points are a matrix of ROWS rows, whose columns are transformed,
// and then its rows.
template <uint N, uint ROWS = first_factor(N)>
struct Butterfly {
  static void transform(thread Point* points) {
    const uint COLUMNS = N / ROWS;
    Point rows[ROWS][COLUMNS];
    UNROLL for (uint c = 0; c < COLUMNS; ++c) {
      Point column[ROWS];
      UNROLL for (uint r = 0; r < ROWS; ++r) column[r] = points[r * COLUMNS + c];
      Butterfly<ROWS>::transform(column);
      UNROLL for (uint r = 0; r < ROWS; ++r) rows[r][c] = turned(column[r], r * c, N);
    }
    UNROLL for (uint r = 0; r < ROWS; ++r) {
      Butterfly<COLUMNS>::transform(rows[r]);
      UNROLL for (uint c = 0; c < COLUMNS; ++c) points[c * ROWS + r] = rows[r][c];
    }
  }
};

// An odd prime. Points k and N - k meet the same cosines, and opposite sines.
template <uint N>
struct Butterfly<N, N> {
  static void transform(thread Point* points) {
    const uint PAIRS = N / 2;
    Point sums[PAIRS], differences[PAIRS];
    const Point first = points[0];
    UNROLL for (uint j = 0; j < PAIRS; ++j) {
      sums[j] = points[j + 1] + points[N - 1 - j];
      differences[j] = points[j + 1] - points[N - 1 - j];
      points[0] = points[0] + sums[j];
    }
    UNROLL for (uint k = 1; k <= PAIRS; ++k) {
      Point even = add_scaled(first, sums[0], small_root(k, N).re);
      Point odd = scaled(differences[0], small_root(k, N).im);
      UNROLL for (uint j = 1; j < PAIRS; ++j) {
        const Point factor = small_root((j + 1) * k % N, N);
        even = add_scaled(even, sums[j], factor.re);
        odd = add_scaled(odd, differences[j], factor.im);
      }
      points[k] = even - times_minus_i(odd);
      points[N - k] = even + times_minus_i(odd);
    }
  }
};

template <>
struct Butterfly<2, 2> {
  static void transform(thread Point* points) {
    const Point a = points[0], b = points[1];
    points[0] = a + b;
    points[1] = a - b;
  }
};

template <>
struct Butterfly<1, 1> {
  static void transform(thread Point*) {}
};
