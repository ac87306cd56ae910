#include "bindings/launches/walk.h"

namespace numetal::bindings {
namespace {

// The sizes below are estimates.
constexpr size_t kUsualAxes = 5;  // Walks of up to this many axes share one compiled kernel.
constexpr py::ssize_t kShortestTiledAxis = kTile / 2;  // A shorter one leaves most of a tile empty.
constexpr py::ssize_t kGpuElementsPerThread = 4;  // They share the divisions that locate a block.
// Elements in the work that a core takes at once. More would balance worse, and fewer cost more to
// hand out. Small blocks are grouped to reach it.
constexpr py::ssize_t kSerialBlock = 1 << 14;
// A CPU's tile. Each column is a separate run of the transposed operand, so they are few enough to
// stay in the cache together. Sixteen float32s of the result are one 64-byte cache line.
constexpr py::ssize_t kSerialTileRows = 256, kSerialTileColumns = 16;

Cut runs(const Dims& extents, size_t axis, py::ssize_t length) {
  const py::ssize_t extent = extents[axis];
  if (length >= extent) return {axis, 1, 1, extent, 0, extent, 1};
  const py::ssize_t long_pieces = extent / length, rest = extent % length;
  return {axis, long_pieces + (rest > 0), long_pieces, length, rest, length, 1};
}

// Neighbouring threads take neighbouring elements, which a GPU loads together.
Cut interleaved(const Dims& extents, size_t axis, py::ssize_t length) {
  const py::ssize_t extent = extents[axis];
  const py::ssize_t pieces = std::min(extent, ceil_div(extent, length * kTile) * kTile);
  return {axis, pieces, extent % pieces, extent / pieces + 1, extent / pieces, 1, pieces};
}

}  // namespace

Walk::Walk(const Dims& extents, Cut rows, Cut columns)
    : axes(std::max(kUsualAxes, extents.size())),
      rows_(rows),
      columns_(columns),
      counts_{columns.pieces, rows.pieces} {
  for (size_t axis = extents.size(); axis-- > 0;) {
    if (axis == rows.axis || axis == columns.axis || extents[axis] == 1) continue;
    others_.push_back(axis);
    counts_.push_back(extents[axis]);
  }
  for (const py::ssize_t count : counts_) blocks *= count;
}

Walk Walk::serial(const Dims& extents, std::optional<size_t> transposed) {
  const size_t last = extents.size() - 1;
  const Cut columns = runs(extents, last, transposed ? kSerialTileColumns : kSerialBlock);
  const Cut rows = transposed ? runs(extents, *transposed, kSerialTileRows)
                              : runs(extents, last - 1, kSerialBlock / columns.long_length);
  Walk walk(extents, rows, columns);
  walk.group_size =
      std::min({kSerialBlock / (rows.long_length * columns.long_length), kGroupSize, walk.blocks});
  return walk;
}

Walk Walk::parallel(const Dims& extents) {
  const size_t last = extents.size() - 1;
  const Cut columns = interleaved(extents, last, kGpuElementsPerThread);
  const py::ssize_t rows =
      std::max<py::ssize_t>(1, kGpuElementsPerThread * columns.pieces / extents[last]);
  return {extents, interleaved(extents, last - 1, rows), columns};
}

Walk Walk::tiled(const Dims& extents, size_t transposed) {
  return {extents, runs(extents, transposed, kTile), runs(extents, extents.size() - 1, kTile)};
}

Walk Walk::unrolled(const Dims& extents, py::ssize_t rows) {
  const size_t last = extents.size() - 1;
  Cut along = runs(extents, last - 1, rows), across = runs(extents, last, 1);
  // In neighbouring rows, a stencil finds most of its operands in the cache. That needs rows that
  // are long enough to coalesce, and enough of them. With few, the last axis takes their part.
  if (extents[last] < kTile) {
    along = interleaved(extents, last - 1, rows);
  } else if (extents[last - 1] < 4 * rows && extents[last] >= kTile * rows) {
    along = interleaved(extents, last, rows);
    across = {last, 1, 1, 1, 0, 0, 1};
  }
  Walk walk(extents, along, across);
  walk.axes = walk.counts_.size();
  return walk;
}

void Walk::pack(const Streams& streams, Indices& layout) const {
  const auto put_strides = [&](size_t axis, py::ssize_t factor) {
    for (const Stream& stream : streams) layout.put(stream.strides[axis] * factor);
  };
  const size_t unused = axes - counts_.size();
  layout.put(0);
  for (const Cut* cut : {&columns_, &rows_}) {
    for (const py::ssize_t each : {cut->long_pieces, cut->long_length, cut->short_length}) {
      layout.put(each);
    }
    // A step or jump that is never taken may not fit the index type.
    const bool steps = cut->step == 1 || cut->long_pieces || cut->short_length > 1;
    put_strides(cut->axis, steps ? cut->step : 0);
  }
  layout.put(counts_.size());
  for (const Stream& stream : streams) layout.put(stream.start);
  for (const py::ssize_t count : counts_) layout.put(count);
  for (size_t i = 0; i < unused; ++i) layout.put(1);
  for (const Cut* cut : {&columns_, &rows_})
    put_strides(cut->axis, cut->pieces > 1 ? cut->jump : 0);
  for (const py::ssize_t axis : others_) put_strides(axis, 1);
  for (size_t i = 0; i < unused * streams.size(); ++i) layout.put(0);
}

std::optional<size_t> transposed_axis(const Dims& extents, const Dims& strides) {
  if (std::abs(strides.back()) <= 1 || extents.back() < kShortestTiledAxis) return std::nullopt;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (std::abs(strides[axis]) == 1 && extents[axis] >= kShortestTiledAxis) return axis;
  }
  return std::nullopt;
}

}  // namespace numetal::bindings
