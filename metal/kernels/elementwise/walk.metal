// How an elementwise kernel finds its share of several strided operands.
//
// The array is cut into blocks, each a number of rows of a number of columns. A block belongs to
// one thread, or to one threadgroup in a tiled kernel. src/bindings/launches/walk.h chooses the
// cut.
#ifndef NUMETAL_WALK_METAL
#define NUMETAL_WALK_METAL

#include "common/packs.metal"

// The layout of a dense kernel, whose operands are all contiguous.
template <typename Index, int OPERANDS>
struct Run {
  Index first;  // The number of the launch's first thread.
  Index count;
  Index start[OPERANDS];
};

// How the rows, or the columns, are cut into pieces. The first `long_pieces` have `long_length`
// elements, and the others `short_length`. `step` is each operand's stride within a piece.
template <typename Index, int OPERANDS>
struct Cut {
  Index long_pieces;
  Index long_length;
  Index short_length;
  Index step[OPERANDS];
};

// Blocks are numbered over `axes` axes, fastest first: the columns' pieces, the rows', the rest.
template <typename Index, int OPERANDS, int AXES>
struct Walk {
  Index first;  // The number of the launch's first block.
  Cut<Index, OPERANDS> columns;
  Cut<Index, OPERANDS> rows;
  Index axes;
  Index start[OPERANDS];
  Index extent[AXES];
  Index stride[AXES][OPERANDS];
};

template <typename Index, int OPERANDS>
struct Block {
  int columns;
  int rows;
  Index start[OPERANDS];
};

template <typename Index, int OPERANDS>
inline int piece_length(constant Cut<Index, OPERANDS>& cut, uint piece) {
  return int(Index(piece) < cut.long_pieces ? cut.long_length : cut.short_length);
}

template <typename Index, int OPERANDS, int AXES>
inline Block<Index, OPERANDS> find_block(constant Walk<Index, OPERANDS, AXES>& walk, uint number) {
  Block<Index, OPERANDS> block;
  block.columns = 1;
  block.rows = 1;
  for (int operand = 0; operand < OPERANDS; operand++) block.start[operand] = walk.start[operand];
  for (int axis = 0; axis < int(walk.axes); axis++) {
    const uint extent = uint(walk.extent[axis]);
    const uint rest = number < extent ? 0u : number / extent;
    const uint position = number - rest * extent;
    number = rest;
    if (axis == 0) block.columns = piece_length(walk.columns, position);
    if (axis == 1) block.rows = piece_length(walk.rows, position);
    for (int operand = 0; operand < OPERANDS; operand++) {
      block.start[operand] += Index(position) * walk.stride[axis][operand];
    }
  }
  return block;
}

// The same, for a walk that has exactly AXES axes and whose blocks have one column.
template <typename Index, int OPERANDS, int AXES>
inline Block<Index, OPERANDS> find_column(constant Walk<Index, OPERANDS, AXES>& walk, uint number) {
  Block<Index, OPERANDS> block;
  block.columns = 1;
  for (int operand = 0; operand < OPERANDS; operand++) block.start[operand] = walk.start[operand];
  _Pragma("clang loop unroll(full)") for (int axis = 0; axis < AXES; axis++) {
    const uint extent = uint(walk.extent[axis]);
    const uint rest = axis == AXES - 1 ? 0u : extent == 1u ? number : number / extent;
    const uint position = number - rest * extent;
    number = rest;
    if (axis == 1) block.rows = piece_length(walk.rows, position);
    _Pragma("clang loop unroll(full)") for (int operand = 0; operand < OPERANDS; operand++) {
      block.start[operand] += Index(position) * walk.stride[axis][operand];
    }
  }
  return block;
}

#endif
