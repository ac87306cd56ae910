#include "bindings/launches/passes.h"

#include <bit>

namespace numetal::bindings {
namespace {

using py::ssize_t;

// The sizes below are estimates, except where a measurement is given.
// The loads that a lane folds in order. Longer runs leave fewer partial states, but lose accuracy.
// On an H100, a limit of 16 measured better than 64.
constexpr ssize_t kRun = 16;
// What keeps one compute unit busy, as in _runtime/grids.py.
constexpr ssize_t kGroupsPerUnit = 8, kSerialThreadsPerUnit = 4;

// For a GPU.
constexpr ssize_t kMostPackLanes = 8;  // Each element of a pack keeps a State in registers.
// So that loads coalesce, a group takes at least this many neighbouring columns, or gives a row at
// least this many threads, if the array has enough.
constexpr ssize_t kFewestColumnsPerGroup = 32, kFewestThreadsPerRow = 8;
constexpr ssize_t kSinglePassRun = 2 * kRun;  // Allowed where it saves a second pass.
// NumPy sums columns in order, so a longer run is still as accurate as NumPy.
constexpr ssize_t kColumnRun = 64;

// For a CPU. It folds kSerialLanes outputs side by side, since long stretches of a row keep the
// prefetcher going: the column sums of a 4096 by 4096 matrix took 3.8 ms on x86-64, against 4.6 ms
// with 1024.
// Lanes that share one output. More of them cost more to clear and to fold together at the end.
constexpr ssize_t kFewestSerialLanes = 32, kMostSerialLanes = 1024;
// An axis, or a whole reduction, this short does not repay setting up a vector loop along it.
constexpr ssize_t kShortAxis = 16, kShortReduction = 128;
// The least work that repays starting a thread: elements of one output, or of all its columns.
constexpr ssize_t kSerialPart = 1024, kSerialColumnBlock = 65536;
constexpr ssize_t kSerialColumnRun = 1024;  // Longer than kRun, for kColumnRun's reason.

ssize_t power_of_two_above(ssize_t n) { return std::bit_ceil(static_cast<size_t>(n)); }

// How far a step along it moves in memory.
ssize_t distance_of(const Axis& axis) {
  ssize_t total = 0;
  for (size_t slot = 0; slot + 1 < axis.strides.size(); ++slot)
    total += std::abs(axis.strides[slot]);
  return total;
}

// An axis of the operands, with its stride in the result.
class AxisTable {
 public:
  AxisTable(const Dims& shape, const Streams& streams, const Dims& reduced_axes)
      : shape_(shape), streams_(streams) {
    Dims remaining = shape;
    for (const ssize_t axis : reduced_axes) remaining[axis] = 1;
    target_ = dense_strides(remaining);
    for (const ssize_t axis : reduced_axes) target_[axis] = 0;
  }

  Axis operator[](size_t number) const {
    Axis axis{shape_[number], {}};
    for (const Stream& stream : streams_) axis.strides.push_back(stream.strides[number]);
    axis.strides.push_back(target_[number]);
    return axis;
  }

  void sort_by_distance(Dims& order) const {
    if (order.size() < 2) return;
    std::stable_sort(order.begin(), order.end(), [&](ssize_t a, ssize_t b) {
      return distance_of((*this)[a]) > distance_of((*this)[b]);
    });
  }

  // As few axes as possible, but at least one. `ends` gets the place in `order` where each begins.
  Axes merged(const Dims& order, Dims* ends = nullptr) const {
    Axes axes;
    for (size_t i = order.size(); i-- > 0;) {
      Axis axis = (*this)[order[i]];
      bool continues = !axes.empty();
      for (size_t slot = 0; continues && slot < axis.strides.size(); ++slot) {
        continues = axis.strides[slot] == axes.back().strides[slot] * axes.back().extent;
      }
      if (continues) {
        axes.back().extent *= axis.extent;
      } else {
        axes.push_back(std::move(axis));
      }
      if (ends) (continues ? ends->back() : ends->emplace_back()) = i;
    }
    if (axes.empty()) axes.push_back({1, Dims(streams_.size() + 1, 1)});
    return axes;
  }

 private:
  const Dims& shape_;
  const Streams& streams_;
  Dims target_;
};

// Makes the longest of the merged axes the innermost.
void put_longest_innermost(const AxisTable& table, Dims& order) {
  Dims starts;
  const Axes axes = table.merged(order, &starts);
  const auto is_shorter = [](const Axis& a, const Axis& b) { return a.extent < b.extent; };
  const size_t longest = std::max_element(axes.begin(), axes.end(), is_shorter) - axes.begin();
  if (longest == 0) return;
  std::rotate(order.begin() + starts[longest], order.begin() + starts[longest - 1], order.end());
}

bool is_columnwise(const Axes& kept, const Axes& reduced, bool serial) {
  if (size_of(kept) == 1) return false;
  const bool has_short_axis = std::min(kept[0].extent, reduced[0].extent) < kShortAxis;
  if (serial && (has_short_axis || size_of(reduced) <= kShortReduction)) {
    // On a CPU, a short inner loop costs more than a strided one.
    return kept[0].extent > std::min(reduced[0].extent, kShortAxis);
  }
  return size_of(reduced) == 1 || distance_of(kept[0]) < distance_of(reduced[0]);
}

// Whether a stream is contiguous along `inner`, in packs that are aligned.
bool has_packs(size_t slot, ssize_t start, ssize_t lanes, const Axis& inner, const Axes& kept,
               const Axes& reduced) {
  for (const Axes* axes : {&kept, &reduced}) {
    for (const Axis& axis : *axes)
      start |= &axis == &inner || axis.extent < 2 ? 0 : axis.strides[slot];
  }
  return inner.strides[slot] == 1 && start % lanes == 0;
}

void pack(Axis& inner, ssize_t lanes) {
  inner.extent /= lanes;
  for (ssize_t& stride : inner.strides) stride *= lanes;
}

Split split_for_gpu(ssize_t outputs, ssize_t count, ssize_t lanes, bool columnwise, ssize_t load) {
  ssize_t width = power_of_two_above(ceil_div(count, kRun));  // The threads that share an output.
  if (columnwise) {
    width =
        std::min(width, kGroupSize / std::min(power_of_two_above(outputs), kFewestColumnsPerGroup));
  } else {
    // Single loads need more to a thread: on an H100, sums of 9 took 164 us with 4, and 68 with 16.
    const ssize_t with_work =
        power_of_two_above(ceil_div(count, lanes > 1 ? kLoadsInFlight : kRun));
    width = std::min(std::max(width, std::min(with_work, kFewestThreadsPerRow)), kGroupSize);
  }
  if (count <= kSinglePassRun * width) return {width, kSinglePassRun * width};
  // The run that gives the device `load` groups, rounded up to whole rounds of loads.
  const ssize_t blocks = ceil_div(outputs, kGroupSize / width);
  const ssize_t run = ceil_div(count, width * ceil_div(load, blocks));
  const ssize_t rounded = kLoadsInFlight * ceil_div(run, kLoadsInFlight);
  return {width, width * std::min(rounded, columnwise ? kColumnRun : kRun)};
}

// Lanes that lie far apart must stay in the cache from one step to the next.
ssize_t serial_columns(const Axis& kept) {
  const ssize_t cached = kSerialLanes / std::max<ssize_t>(distance_of(kept), 1);
  return std::min(kept.extent, std::max(cached, kFewestSerialLanes));
}

ssize_t serial_column_blocks(const Axes& kept, ssize_t width) {
  return size_of(kept) / kept[0].extent * ceil_div(kept[0].extent, width);
}

Split split_for_serial(const Axes& kept, ssize_t count, ssize_t row, bool columnwise,
                       ssize_t load) {
  if (columnwise) {
    const ssize_t width = serial_columns(kept[0]);
    const ssize_t run = ceil_div(count, ceil_div(load, serial_column_blocks(kept, width)));
    return {width, std::min(std::max(run, kSerialColumnBlock / width), kSerialColumnRun)};
  }
  const ssize_t lanes = std::max(ceil_div(count, kRun), kFewestSerialLanes);
  const ssize_t width = power_of_two_above(std::min({lanes, row, kMostSerialLanes}));
  return {width, std::max(kRun * width, kSerialPart)};
}

}  // namespace

ssize_t size_of(const Axes& axes) {
  ssize_t size = 1;
  for (const Axis& axis : axes) size *= axis.extent;
  return size;
}

FoldOrder::FoldOrder(const Device& device, const Dims& shape, const Streams& operands,
                     uint64_t reduced_mask, bool uses_positions)
    : serial(device.traits().serial_threads) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) (reduced_mask >> axis & 1 ? reduced_axes : kept_axes).push_back(axis);
  }
  const AxisTable table(shape, operands, reduced_axes);
  table.sort_by_distance(kept_axes);
  if (!uses_positions) table.sort_by_distance(reduced_axes);
  Axes kept = table.merged(kept_axes), reduced = table.merged(reduced_axes);
  if (serial && reduced.size() > 1 && reduced[0].extent < kFewestSerialLanes && !uses_positions) {
    // The innermost axis is too short to fill the lanes.
    put_longest_innermost(table, reduced_axes);
    reduced = table.merged(reduced_axes);
  }
  columnwise = is_columnwise(kept, reduced, serial);

  Axis& inner = (columnwise ? kept : reduced)[0];
  if (!serial && size_of(kept) * size_of(reduced) >= kTunedSize) {
    lanes = kMostPackLanes;
    for (const Stream& operand : operands)
      lanes = std::min(lanes, kWideLoadBytes / operand.itemsize);
    bool are_packed = inner.extent % lanes == 0;
    for (size_t slot = 0; slot < operands.size(); ++slot) {
      are_packed &= inner.strides[slot] == 0 ||
                    has_packs(slot, operands[slot].start, lanes, inner, kept, reduced);
    }
    pack(inner, lanes = are_packed ? lanes : 1);
  }

  const ssize_t load =
      device.traits().compute_units * (serial ? kSerialThreadsPerUnit : kGroupsPerUnit);
  for (ssize_t count = size_of(reduced), row = reduced[0].extent;;) {
    const Split split =
        splits.push_back(serial ? split_for_serial(kept, count, row, columnwise, load)
                                : split_for_gpu(size_of(kept), count, lanes, columnwise, load));
    count = row = ceil_div(count, split.part_size);
    if (count <= 1) return;
    kept = {{size_of(kept), {1, 1}}};  // The partial states are contiguous.
  }
}

Passes::Passes(const FoldOrder& order, const Dims& shape, const Streams& streams,
               const Buffers& buffers)
    : lanes(order.lanes) {
  const bool columnwise = order.columnwise;
  const AxisTable table(shape, streams, order.reduced_axes);
  Axes kept = table.merged(order.kept_axes), reduced = table.merged(order.reduced_axes);
  if (order.serial && columnwise && kept.size() > 1 && kept[0].extent < kShortAxis) {
    Dims axes = order.kept_axes;
    put_longest_innermost(table, axes);
    kept = table.merged(axes);
  }
  Axis& inner = (columnwise ? kept : reduced)[0];
  if (inner.extent % lanes != 0) {
    // Each lane of a pack has an output of its own if it is columnwise, so it can do without.
    feasible = columnwise;
    lanes = 1;
  }
  if (order.serial && !columnwise)
    feasible = inner.extent >= std::min(order.splits[0].width / 2, kShortAxis);

  Dims starts, lane_steps = inner.strides;
  for (size_t slot = 0; slot < streams.size(); ++slot) {
    const Stream& stream = streams[slot];
    const ssize_t step = inner.strides[slot];
    starts.push_back(stream.start);
    if (order.serial) {
      steps.push_back(step_in_text(step));
    } else if (lanes == 1 || step == 0) {
      steps.push_back(lanes == 1);
    } else {
      const bool is_packed =
          stream.binding >= 0 && lanes * stream.itemsize <= kWideLoadBytes &&
          has_packs(slot,
                    stream.start + buffers.parameters[stream.binding].range.begin / stream.itemsize,
                    lanes, inner, kept, reduced);
      steps.push_back(is_packed ? 1 : kAnyStep);
    }
  }
  starts.push_back(0);
  pack(inner, lanes);

  const size_t target = streams.size();
  const ssize_t output_lanes = columnwise ? lanes : 1, outputs = size_of(kept) * output_lanes;
  for (const auto& [order_width, part_size] : order.splits) {
    const ssize_t parts = std::max<ssize_t>(ceil_div(size_of(reduced), part_size), 1);
    const ssize_t width = order.serial && columnwise ? serial_columns(kept[0]) : order_width;
    const ssize_t blocks = !order.serial ? ceil_div(size_of(kept), kGroupSize / width)
                           : columnwise  ? serial_column_blocks(kept, width)
                                         : size_of(kept);
    Pass& pass =
        passes.push_back({kept, reduced, starts, lane_steps, parts, 0, width, blocks, part_size});
    if (parts == 1) return;

    // The states are laid out so that the next pass reads along the same axis as this one.
    ssize_t step = columnwise ? output_lanes : parts;
    for (size_t i = 0; i < kept.size(); step *= kept[i++].extent) {
      pass.kept[i].strides[target] = step;
      std::fill(kept[i].strides.begin(), kept[i].strides.begin() + target, 0);
      kept[i].strides[0] = step;
    }
    pass.part_stride = columnwise ? outputs : 1;
    pass.lane_steps[target] = 1;
    pass.starts[target] = states;
    reduced = {{parts, Dims(target + 1)}};
    reduced[0].strides[0] = pass.part_stride;
    starts = Dims(target + 1);
    starts[0] = states;
    states += parts * outputs;
  }
}

}  // namespace numetal::bindings
