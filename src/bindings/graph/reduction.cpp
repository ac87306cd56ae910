#include "bindings/graph/reduction.h"

#include "bindings/graph/evaluation.h"
#include "bindings/graph/preparation.h"
#include "bindings/launches/passes.h"
#include "bindings/launches/repeats.h"

namespace numetal::bindings {
namespace {

using py::ssize_t;

constexpr ssize_t kAxesMultiple = 4;  // The layout's axes are padded, so most ranks share a kernel.
// A GPU thread holds several packs of each stream in registers. An estimate.
constexpr size_t kMostReducedStreams = 16;

class ReductionLaunch {
 public:
  ReductionLaunch(Fusion& fusion, const FoldOrder& order, const Reduction& reduction,
                  ssize_t outputs)
      : fusion_(fusion),
        order_(order),
        reducer_(*reduction.reducer),
        device_(fusion.steps[0].operation->device),
        buffers_(fusion, no_results_),
        plan(order, fusion.shape, fusion.streams, buffers_),
        count_(fusion.size / outputs),
        divisor_(std::max(count_ - reduction.correction, 0.0)),
        wide_(std::max({outputs, count_, plan.states}) >= kInt32Reach || buffers_.is_wide()) {
    for (const Stream& stream : fusion.streams) wide_ |= !stream.contents && stream.itemsize == 8;
    const Pass& first = plan.passes[0];
    rank_ =
        kAxesMultiple * ceil_div(std::max(first.kept.size(), first.reduced.size()), kAxesMultiple);
    const size_t partial_bytes = std::max<ssize_t>(plan.states, 1) * reducer_.state_bytes;
    const ssize_t itemsize = reducer_.result.itemsize();
    buffers_.parameters.push_back({nullptr, {0, partial_bytes}, 1, 'u', true});
    buffers_.parameters.push_back(
        {nullptr, {0, size_t(outputs * itemsize)}, itemsize, reducer_.result.kind(), true});
  }

  bool find(Urgency urgency) {
    // Small reductions on a CPU all use one kernel, whatever their strides, until they recur.
    if (!order_.serial || fusion_.size >= kTunedSize) return find(plan.steps, urgency);
    if (fusion_.size >= kFewestVectorElements) {
      if (!urgency.now) return find(plan.steps, urgency);
      if (find(plan.steps, {false, fusion_.size / kVectorElementsPerLaunch})) return true;
      awaits_better_kernel_ = true;
    }
    return find(Dims(plan.steps.size(), kAnyStep), urgency);
  }

  std::shared_ptr<Buffer> run(const Repeat& repeat) {
    const auto allocate = [&](Buffers::Parameter& parameter) {
      auto buffer = Buffer::allocate(device_, parameter.range.end, device_.traits().buffer_storage);
      parameter.buffer = buffer.get();
      return buffer;
    };
    auto result = allocate(buffers_.parameters.back());
    const auto partials = allocate(buffers_.parameters.end()[-2]);
    ssize_t element_cost = fusion_.cost() + reducer_.cost;
    for (const Stream& stream : fusion_.streams) element_cost += stream.itemsize;
    for (const Pass& pass : plan.passes) {
      const bool merging = &pass != plan.passes.begin();
      const ssize_t count = pass.blocks * pass.parts;
      const ssize_t loads =
          size_of(pass.kept) * std::max<ssize_t>(size_of(pass.reduced), 1) * plan.lanes;
      LaunchSize size{grid_of(count), Size3{uint32_t(order_.serial ? 1 : kGroupSize), 1, 1},
                      !order_.serial};
      size.cost_each = ceil_div(loads * (merging ? reducer_.state_bytes : element_cost), count);
      launch_generated(*kernel_, buffers_, layout_of(pass, merging).bytes(), fusion_.scalars, size,
                       [&] {
                         if (!merging && !fusion_.is_current()) throw Outdated();
                       });
      if (repeat.is_due() && plan.passes.size() == 1 && !awaits_better_kernel_) {
        repeat.remember({kernel_, buffers_, layout_of(pass, false), size, fusion_.scalars.size()});
      }
    }
    if (fusion_.steps.size() == 1 && fusion_.size >= kTunedSize) {
      fusion_.steps[0].operation->has_run_alone = true;
    }
    if (fusion_.is_current()) note_computed(fusion_);
    return result;
  }

 private:
  bool find(const Dims& steps, Urgency urgency) {
    const ssize_t lanes = order_.serial ? kSerialLanes : plan.lanes;
    Key key;
    key.put(~reducer_.id);
    key.put(std::array<uint16_t, 3>{wide_, uint16_t(rank_), uint16_t(lanes)});
    buffers_.describe(key, fusion_);
    for (const ssize_t step : steps) key.put(step);
    const auto describe = [&] {
      py::list streams, tables;
      for (size_t i = 0; i < steps.size(); ++i) {
        streams.append(py::make_tuple(fusion_.streams[i].binding, steps[i]));
      }
      for (const Fusion::Table& table : fusion_.tables) tables.append(table.binding);
      return py::make_tuple(fusion_.description(), streams, tables, wide_, rank_, lanes,
                            kLoadsInFlight);
    };
    const auto layout_bytes = [&] { return layout_of(plan.passes[0], false).bytes().size(); };
    kernel_ = find_kernel(device_, key, urgency, reducer_.write_kernel, std::cref(describe),
                          buffers_, std::cref(layout_bytes), fusion_.scalars.size());
    return kernel_ != nullptr;
  }

  // The bytes of reduce_layout.metal's Pass.
  Indices layout_of(const Pass& pass, bool merging) const {
    Indices layout(wide_);
    layout.put(0);
    for (const Axes* axes : {&pass.kept, &pass.reduced}) {
      const size_t unused = rank_ - axes->size();
      layout.put(axes->size());
      layout.put(size_of(*axes));
      for (const Axis& axis : *axes) layout.put(axis.extent);
      for (size_t i = 0; i < unused; ++i) layout.put(1);
      for (const Axis& axis : *axes) {
        for (const ssize_t stride : axis.strides) layout.put(stride);
      }
      for (size_t i = 0; i < unused * pass.starts.size(); ++i) layout.put(0);
    }
    for (const ssize_t start : pass.starts) layout.put(start);
    for (const ssize_t step : pass.lane_steps) layout.put(step);
    for (const ssize_t field : {pass.parts, pass.part_size, pass.part_stride, ssize_t{merging},
                                ssize_t{order_.columnwise}, pass.width, pass.blocks, count_}) {
      layout.put(field);
    }
    layout.pad_to(reducer_.divisor_bytes);
    if (reducer_.divisor_bytes == sizeof(double)) {
      layout.put_bytes(divisor_);
    } else {
      layout.put_bytes(static_cast<float>(divisor_));
    }
    layout.pad_to(wide_ ? 8 : 4);
    return layout;
  }

  Fusion& fusion_;
  const FoldOrder& order_;
  const Reducer& reducer_;
  Device& device_;
  Streams no_results_;
  Buffers buffers_;

 public:
  const Passes plan;

 private:
  ssize_t count_, rank_;
  double divisor_;
  bool wide_, awaits_better_kernel_ = false;
  std::shared_ptr<GeneratedKernel> kernel_;
};

Handle reduce_again(const Call& call, const Repeat& repeat) {
  Device& device = call.operation->device;
  const auto* outputs = repeat.known()->buffers.parameters.end() - 2;
  const auto partials =
      Buffer::allocate(device, outputs[0].range.end, device.traits().buffer_storage);
  auto result = Buffer::allocate(device, outputs[1].range.end, device.traits().buffer_storage);
  repeat.run(call, {{partials.get(), outputs[0].range}, {result.get(), outputs[1].range}}, [] {});
  return Contents::of(std::move(result));
}

// An empty array cannot be bound, so each becomes one element, repeated. Nothing reads it.
void replace_empty_operands(Call& call) {
  for (auto& [contents, layout] : call.operands) {
    if (!contents) continue;
    Device& device = contents->device;
    contents =
        Contents::of(Buffer::allocate(device, layout->itemsize, device.traits().buffer_storage));
    layout = Layout::dense(layout->dtype, {});
  }
}

}  // namespace

Dims Reduction::result_shape(const Dims& shape) const {
  Dims remaining;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_reduced = axes >> axis & 1;
    if (keepdims || !is_reduced) remaining.push_back(is_reduced ? 1 : shape[axis]);
  }
  return remaining;
}

Handle reduce(Call call, const Dims& shape, const Reduction& reduction) {
  Device& device = call.operation->device;
  ssize_t outputs = 1;
  for (const ssize_t extent : reduction.result_shape(shape)) outputs *= extent;
  if (outputs == 0)
    return Contents::of(Buffer::allocate(device, 0, device.traits().buffer_storage));
  if (std::count(shape.begin(), shape.end(), 0)) replace_empty_operands(call);

  uint64_t details[] = {reduction.reducer->id, reduction.axes, 0};
  std::memcpy(&details[2], &reduction.correction, sizeof reduction.correction);
  const Repeat repeat(call, shape, details);
  if (repeat.known()) return reduce_again(call, repeat);

  Streams operands;
  for (size_t i = 0; i < call.operation->streams; ++i) {
    operands.push_back(Stream::of(nullptr, *call.operands[i].layout, shape.size()));
  }
  const FoldOrder order(device, shape, operands, reduction.axes, reduction.reducer->uses_positions);
  const auto attempt = [&](Preparation& preparation) -> std::shared_ptr<Buffer> {
    Fusion fusion(shape);
    fusion.add_result(call);
    fusion.finish();
    if (!preparation.accepts(fusion, kMostReducedStreams, true)) return nullptr;
    // The passes locate partial states through the first stream's slot.
    if (fusion.streams.empty()) {
      preparation.store_operands(call);
      return nullptr;
    }
    ReductionLaunch launch(fusion, order, reduction, outputs);
    if (!fusion.joined.empty() && !launch.plan.feasible) {
      preparation.store_operands(call);
    } else if (!launch.find(urgency_of(fusion, outputs * reduction.reducer->result.itemsize()))) {
      preparation.take_apart(fusion);
    } else {
      return launch.run(repeat);
    }
    return nullptr;
  };
  for (;;) {
    Preparation preparation;
    try {
      if (auto result = attempt(preparation)) {
        Handle handle = Contents::of(std::move(result));
        release_orphans();
        return handle;
      }
    } catch (const Outdated&) {
      continue;
    }
    preparation.run();
  }
}

}  // namespace numetal::bindings
