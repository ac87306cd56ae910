// A long stack of products of small matrices on a CPU, with one thread for each product. The host
// defines Element and Total; the sides ROWS, DEPTH and COLUMNS; and the strides within a matrix,
// such as LEFT_ROW and LEFT_COLUMN. As constants, those let the compiler unroll and vectorise.
#include "common/blocks.metal"

struct Stacks {
  Index first, left_start, left_stride, right_start, right_stride;
};

kernel void multiply_small_matrices(device const Element* left, device const Element* right,
                                    device Element* results, constant Stacks& stacks,
                                    uint place [[thread_position_in_grid]]) {
  const Index matrix = stacks.first + Index(place);
  device const Element* a = left + (stacks.left_start + matrix * stacks.left_stride);
  device const Element* b = right + (stacks.right_start + matrix * stacks.right_stride);
  device Element* product = results + matrix * (ROWS * COLUMNS);
#if ROWS * COLUMNS == 1 && DEPTH > 8
  // A dot product of contiguous vectors. With one total, each addition would wait for the last.
  Total totals[8];
  UNROLL for (int k = 0; k < 8; ++k) totals[k] = convert<Total>(0);
  UNROLL for (int k = 0; k < DEPTH; ++k) {
    totals[k % 8] = multiply_add(convert<Total>(a[k]), convert<Total>(b[k]), totals[k % 8]);
  }
  UNROLL for (int k = 0; k < 4; ++k) totals[k] = totals[k] + totals[k + 4];
  *product = convert<Element>((totals[0] + totals[2]) + (totals[1] + totals[3]));
#else
  for (int i = 0; i < ROWS; ++i) {
    Total totals[COLUMNS];
    UNROLL for (int j = 0; j < COLUMNS; ++j) totals[j] = convert<Total>(0);
    UNROLL for (int k = 0; k < DEPTH; ++k) {
      const Total factor = convert<Total>(a[i * LEFT_ROW + k * LEFT_COLUMN]);
      UNROLL for (int j = 0; j < COLUMNS; ++j) {
        totals[j] =
            multiply_add(factor, convert<Total>(b[k * RIGHT_ROW + j * RIGHT_COLUMN]), totals[j]);
      }
    }
    UNROLL for (int j = 0; j < COLUMNS; ++j) product[i * COLUMNS + j] = convert<Element>(totals[j]);
  }
#endif
}
