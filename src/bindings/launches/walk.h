// Chooses how threads share the elements of an elementwise kernel. See walk.metal.
//
// A walk cuts an array into blocks of rows and columns, where the columns lie along the last axis.
// A CPU thread gets a block of long contiguous runs, which vectorise. A GPU thread gets a few
// elements, placed so that its neighbours' loads coalesce with its own. If an operand is
// transposed, the blocks are tiles instead, so that both it and the result are accessed in runs.
#pragma once

#include "bindings/launches/generated.h"

namespace numetal::bindings {

// A tile's side: one SIMD group of the usual width reads a whole row or column of it.
inline constexpr py::ssize_t kTile = 32;

// One axis in pieces. Piece p starts at p * jump, and its elements are `step` apart.
struct Cut {
  size_t axis;
  py::ssize_t pieces, long_pieces, long_length, short_length, jump, step;
};

// Blocks over extents of at least two axes.
class Walk {
 public:
  // `transposed` is the axis along which a transposed operand is contiguous.
  static Walk serial(const Dims& extents, std::optional<size_t> transposed);
  static Walk parallel(const Dims& extents);
  static Walk tiled(const Dims& extents, size_t transposed);
  // Each block is one column of up to `rows` rows.
  static Walk unrolled(const Dims& extents, py::ssize_t rows);

  // Writes walk.metal's Walk.
  void pack(const Streams& streams, Indices& layout) const;

  py::ssize_t blocks = 1;
  py::ssize_t group_size = kGroupSize;
  size_t axes;  // The length of the kernel's arrays of extents and strides.

 private:
  Walk(const Dims& extents, Cut rows, Cut columns);

  Cut rows_, columns_;
  Dims others_, counts_;
};

// The axis along which an operand is contiguous, if that is long and is not the last.
std::optional<size_t> transposed_axis(const Dims& extents, const Dims& strides);

}  // namespace numetal::bindings
