// What the GPU's and the CPU's compaction share. A mask is cut into chunks. One kernel counts the
// true bytes of each, and another adds the counts before a chunk to learn where its results go.
//
// The mask is aligned to 16 bytes. The host defines AXES, and Word, in which elements are copied.
#include "common/blocks.metal"

struct Chunks {
  Index first;
  Index size, chunk_size;
};

// The shape in which positions are listed. They have a row of `found` for each axis.
struct Shape {
  Index found, rank;
  Index extents[AXES];
};

// Where the source has each element's `width` words. There is room for `found` elements.
struct Elements {
  Index found, start, step, width;
};

inline void store_position(device Position* positions, Index place, Index flat,
                           constant Shape& shape) {
  for (Index axis = shape.rank - 1; axis > 0; --axis) {
    const Index rest = flat / shape.extents[axis];
    positions[axis * shape.found + place] = to_position(flat - rest * shape.extents[axis]);
    flat = rest;
  }
  positions[place] = to_position(flat);
}
