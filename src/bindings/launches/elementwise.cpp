#include "bindings/launches/elementwise.h"

#include "bindings/launches/walk.h"
#include "core/host.h"

namespace numetal::bindings {
namespace {

// In one cell of all the tiles. Cells of 8 bytes take 8,448, and threadgroup memory has 32 KiB.
constexpr py::ssize_t kMaxStagedBytes = 24;
// Estimates for a launch's cost. A table's element takes a whole cache line, and atomics wait.
constexpr py::ssize_t kTableCost = 64, kAtomicCost = 256;
constexpr py::ssize_t kShortestVectorRow = 16;  // One vector of float32 with AVX-512.
// The rows of a GPU thread in the unrolled loop, or twice as many in a light kernel. On an H200, 8
// were 10% faster than 4 with three streams, and 13% slower with twenty.
constexpr py::ssize_t kUnrolledRows = 4;
constexpr size_t kMostStreamsOfLightKernel = 10, kMostWeightOfLightKernel = 24;

int fixed_step(const Stream& stream) { return step_in_text(stream.strides.back()); }

// Merges neighbouring axes wherever every stream allows. `order` lists them, outermost first.
void collapse(const Dims& order, Dims& extents, Streams& streams) {
  Dims merged, innermost;  // Each merged axis's extent, and the axis whose stride it has.
  for (const py::ssize_t axis : order) {
    const py::ssize_t extent = extents[axis];
    const auto continues = [&](const Stream& stream) {
      return stream.strides[innermost.back()] == stream.strides[axis] * extent;
    };
    if (!merged.empty() && std::all_of(streams.begin(), streams.end(), continues)) {
      merged.back() *= extent;
      innermost.back() = axis;
    } else {
      merged.push_back(extent);
      innermost.push_back(axis);
    }
  }
  for (Stream& stream : streams) {
    Dims strides;
    for (const py::ssize_t axis : innermost) strides.push_back(stream.strides[axis]);
    stream.strides = std::move(strides);
  }
  extents = std::move(merged);
}

}  // namespace

ElementwiseLaunch::ElementwiseLaunch(Fusion& fusion, Streams results)
    : buffers(fusion, results),
      fusion_(fusion),
      device_(fusion.steps[0].operation->device),
      streams_(fusion.streams),
      extents_(fusion.shape),
      wide_(fusion.size >= kInt32Reach || buffers.is_wide()) {
  for (const Stream& stream : streams_) wide_ |= !stream.contents && stream.itemsize == 8;
  streams_.append(results.begin(), results.end());
  simplify();
}

// Orders the axes as the last result has them in memory, and merges those that can be. At least two
// remain, since a walk has rows and columns.
void ElementwiseLaunch::simplify() {
  const bool has_results = streams_.size() > fusion_.streams.size();
  const auto distance = [&](size_t axis) { return std::abs(streams_.back().strides[axis]); };
  Dims order;
  for (size_t axis = 0; axis < extents_.size(); ++axis) {
    if (extents_[axis] == 1) continue;
    order.push_back(axis);
    for (size_t i = order.size() - 1; has_results && i > 0; --i) {
      if (distance(order[i - 1]) < distance(order[i])) std::swap(order[i - 1], order[i]);
    }
  }
  collapse(order, extents_, streams_);
  if (extents_.size() >= 2) return;
  for (Stream& stream : streams_) stream.strides = {0, extents_.empty() ? 1 : stream.strides[0]};
  extents_ = {1, fusion_.size};
}

bool ElementwiseLaunch::find(Urgency urgency) {
  if (fusion_.size >= kTunedSize) return find(tuned_loop(), urgency);
  if (device_.traits().serial_threads && fusion_.size >= kFewestVectorElements &&
      extents_.back() >= kShortestVectorRow) {
    if (!urgency.now) return find(Loop::fixed_steps, urgency);
    if (find(Loop::fixed_steps, {false, fusion_.size / kVectorElementsPerLaunch})) return true;
    awaits_better_kernel_ = true;
  }
  return find(Loop::strided, urgency);
}

ElementwiseLaunch::Loop ElementwiseLaunch::tuned_loop() {
  for (size_t i = 0; i < fusion_.streams.size() && !transposed_; ++i) {
    if (streams_[i].contents) transposed_ = transposed_axis(extents_, streams_[i].strides);
  }
  if (device_.traits().serial_threads) return Loop::fixed_steps;
  if (transposed_) return Loop::tiled;
  if (extents_.back() == fusion_.size && dense_width() > 0) return Loop::dense;
  // The unrolled loop may compute an element twice, which one that writes to a table must not be.
  return streams_.size() > fusion_.streams.size() ? Loop::unrolled : Loop::strided;
}

// How many elements one load can take, if each stream is one aligned run or one value. Otherwise 0.
py::ssize_t ElementwiseLaunch::dense_width() const {
  py::ssize_t widest = 0, starts = 0;
  for (const Stream& stream : streams_) {
    if (stream.binding < 0 || (fixed_step(stream) != 0 && fixed_step(stream) != 1)) return 0;
    if (fixed_step(stream) == 0) continue;
    widest = std::max(widest, stream.itemsize);
    starts |= buffers.parameters[stream.binding].range.begin / stream.itemsize + stream.start;
  }
  return widest > 0 && starts % (kWideLoadBytes / widest) == 0 ? kWideLoadBytes / widest : 0;
}

py::ssize_t ElementwiseLaunch::element_cost() const {
  py::ssize_t cost = fusion_.cost();
  for (const Stream& stream : streams_) cost += stream.binding < 0 ? 0 : stream.itemsize;
  for (const Fusion::Table& table : fusion_.tables) {
    cost += table.access == Operation::Access::atomic ? kAtomicCost : kTableCost;
  }
  return std::max<py::ssize_t>(cost, 1);
}

bool ElementwiseLaunch::find(Loop loop, Urgency urgency) {
  layout_ = Indices(wide_);
  py::ssize_t count, group_size = kGroupSize, axes = 0, width = 0;
  if (loop == Loop::dense) {
    width = dense_width();
    count = ceil_div(fusion_.size, width);
    layout_.put(0);
    layout_.put(fusion_.size);
    for (const Stream& stream : streams_) layout_.put(stream.start);
  } else {
    const bool is_light = streams_.size() + fusion_.tables.size() <= kMostStreamsOfLightKernel &&
                          fusion_.weight() <= kMostWeightOfLightKernel;
    width = loop != Loop::unrolled ? 0 : is_light ? 2 * kUnrolledRows : kUnrolledRows;
    const Walk walk = device_.traits().serial_threads ? Walk::serial(extents_, transposed_)
                      : loop == Loop::tiled           ? Walk::tiled(extents_, *transposed_)
                      : loop == Loop::unrolled        ? Walk::unrolled(extents_, width)
                                                      : Walk::parallel(extents_);
    walk.pack(streams_, layout_);
    count = walk.blocks;
    group_size = walk.group_size;
    axes = walk.axes;
  }
  size_.grid = grid_of(count);
  size_.group_size = Size3{static_cast<uint32_t>(group_size), 1, 1};
  size_.whole_groups = loop == Loop::tiled;
  size_.cost_each = ceil_div(fusion_.size * element_cost(), count);

  // What the text says of each stream: its fixed step, or whether a tile stages it.
  InlineVector<int, 8> details;
  py::ssize_t widest = 8;
  for (const Stream& stream : streams_) widest = std::max(widest, stream.itemsize);
  py::ssize_t spare_tiles = kMaxStagedBytes / widest;
  for (size_t i = 0; i < streams_.size(); ++i) {
    const Stream& stream = streams_[i];
    const bool is_staged = loop == Loop::tiled && i < fusion_.streams.size() && stream.contents &&
                           transposed_axis(extents_, stream.strides) == transposed_ &&
                           spare_tiles-- > 0;
    details.push_back(loop == Loop::fixed_steps || loop == Loop::dense ? fixed_step(stream)
                                                                       : is_staged);
  }

  Key key;
  key.put(std::array<uint16_t, 4>{uint16_t(loop), wide_, uint16_t(axes), uint16_t(width)});
  buffers.describe(key, fusion_);
  for (size_t i = fusion_.streams.size(); i < streams_.size(); ++i) key.put(streams_[i].binding);
  for (const int detail : details) key.put(detail);
  const auto describe = [&] {
    static constexpr const char* kNames[] = {"strided", "fixed_steps", "tiled", "dense",
                                             "unrolled"};
    py::list streams, tables;
    for (size_t i = 0; i < streams_.size(); ++i) {
      streams.append(py::make_tuple(streams_[i].binding, details[i]));
    }
    for (const Fusion::Table& table : fusion_.tables) tables.append(table.binding);
    return py::make_tuple(fusion_.description(), streams, tables, wide_, kNames[int(loop)], axes,
                          width);
  };
  kernel_ = find_kernel(
      device_, key, urgency, generator().write_elementwise, std::cref(describe), buffers,
      [&] { return layout_.bytes().size(); }, fusion_.scalars.size());
  return kernel_ != nullptr;
}

void ElementwiseLaunch::wait_for_compiler() const {
  if (!kernel_->is_compiled()) host.block([&] { kernel_->pipeline->background->compiled(); });
}

void ElementwiseLaunch::run(bool in_place, const std::function<void()>& check) {
  size_.in_place = in_place;
  size_.fills = in_place && fusion_.tables.empty() && streams_.size() > fusion_.streams.size();
  for (size_t i = fusion_.streams.size(); i < streams_.size() && size_.fills; ++i) {
    const Range range = buffers.parameters[streams_[i].binding].range;
    size_.fills = static_cast<py::ssize_t>(range.size()) == fusion_.size * streams_[i].itemsize;
  }
  if (fusion_.steps.size() == 1 && fusion_.size >= kTunedSize) {
    fusion_.steps[0].operation->has_run_alone = true;
  }
  launch_generated(*kernel_, buffers, layout_.bytes(), fusion_.scalars, size_, check);
}

void ElementwiseLaunch::remember(const Repeat& repeat) const {
  if (!repeat.is_due() || awaits_better_kernel_ || !kernel_->is_compiled()) return;
  repeat.remember({kernel_, buffers, layout_, size_, fusion_.scalars.size()});
}

}  // namespace numetal::bindings
