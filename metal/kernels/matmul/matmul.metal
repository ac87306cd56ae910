// A batch of matrix products, with any strides. A group computes a square tile of the result over
// one part of the depth, and each thread SPAN by SPAN elements of that. The results have the shape
// (batch, parts, rows, columns). The host defines Element, Total, Result and SPAN; SIDE, the
// threads along each side of a tile; and DEPTH, the steps that are staged in threadgroup memory.
#include "common/blocks.metal"

#define TILE (SIDE * SPAN)
static_assert(SIDE * SIDE == GROUP_SIZE, "a group must be SIDE by SIDE threads");

// The left operand's lines are its rows, and the right one's are its columns.
struct Operand {
  Index start, lines, batch_stride, line_stride, depth_stride;
};

struct Operands {
  Index first;
  Operand left, right;
  Index depth, parts, part_depth;
};

// Copies DEPTH steps of TILE lines, with zeros past the edges. Each step is padded by one element,
// which puts the steps of a line in different banks.
inline void load_panel(device const Element* matrices, constant Operand& operand, Index batch,
                       Index first_line, Index first_step, Index end_step, threadgroup Total* panel,
                       uint member) {
  const Index start = operand.start + batch * operand.batch_stride;
  const bool steps_are_neighbours = operand.depth_stride == 1;
  for (uint i = member; i < TILE * DEPTH; i += GROUP_SIZE) {
    const uint line = steps_are_neighbours ? i / DEPTH : i % TILE;
    const uint step = steps_are_neighbours ? i % DEPTH : i / TILE;
    const Index at_line = first_line + Index(line), at_step = first_step + Index(step);
    Total value = convert<Total>(0);
    if (at_line < operand.lines && at_step < end_step) {
      value = convert<Total>(
          matrices[start + at_line * operand.line_stride + at_step * operand.depth_stride]);
    }
    panel[step * (TILE + 1) + line] = value;
  }
}

WHOLE_GROUP kernel void multiply_matrices(device const Element* left, device const Element* right,
                                          device Result* results, constant Operands& operands,
                                          uint group [[threadgroup_position_in_grid]],
                                          uint member [[thread_index_in_threadgroup]]) {
  threadgroup Total left_panel[DEPTH * (TILE + 1)], right_panel[DEPTH * (TILE + 1)];
  const Index rows = operands.left.lines, columns = operands.right.lines;
  const Index tile_columns = (columns + TILE - 1) / TILE, tile_rows = (rows + TILE - 1) / TILE;
  const Index number = operands.first + Index(group), matrix = number / tile_columns / tile_rows;
  const Index first_column = number % tile_columns * TILE,
              first_row = number / tile_columns % tile_rows * TILE;
  const Index batch = matrix / operands.parts,
              begin = matrix % operands.parts * operands.part_depth;
  const Index end = min(begin + operands.part_depth, operands.depth);
  const uint x = member % SIDE, y = member / SIDE;

  Total totals[SPAN][SPAN];
  UNROLL for (uint i = 0; i < SPAN; ++i) {
    UNROLL for (uint j = 0; j < SPAN; ++j) totals[i][j] = convert<Total>(0);
  }
  for (Index first_step = begin; first_step < end; first_step += DEPTH) {
    load_panel(left, operands.left, batch, first_row, first_step, end, left_panel, member);
    load_panel(right, operands.right, batch, first_column, first_step, end, right_panel, member);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    _Pragma("clang loop unroll_count(2)") for (uint step = 0; step < DEPTH; ++step) {
      UNROLL for (uint i = 0; i < SPAN; ++i) {
        const Total a = left_panel[step * (TILE + 1) + i * SIDE + y];
        UNROLL for (uint j = 0; j < SPAN; ++j) {
          totals[i][j] =
              multiply_add(a, right_panel[step * (TILE + 1) + j * SIDE + x], totals[i][j]);
        }
      }
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }

  UNROLL for (uint i = 0; i < SPAN; ++i) {
    UNROLL for (uint j = 0; j < SPAN; ++j) {
      const Index row = first_row + Index(i * SIDE + y),
                  column = first_column + Index(j * SIDE + x);
      if (row < rows && column < columns) {
        results[(matrix * rows + row) * columns + column] = convert<Result>(totals[i][j]);
      }
    }
  }
}
