#include "bindings/graph/fusion.h"

#include <bit>

namespace numetal::bindings {
namespace {

// A node that is read through several views, as by a stencil, is computed for each of them only if
// it costs no more than this: a conversion and a scaling. An estimate.
constexpr uint32_t kMostRepeatedWeight = 2, kMostRepeatedCost = 4;
// A node that is broadcast is stored once computing it for every element would cost this much,
// which takes about as long as a launch. An estimate.
constexpr py::ssize_t kMostBroadcastCost = 1 << 17;
constexpr size_t kMostStepsForParts =
    48;                                  // Each part repeats the node's steps in the kernel's text.
constexpr uint32_t kMostCost = 1 << 20;  // Costs are summed over a graph as if it were a tree.

// Every dtype that a kernel computes with has a size that is a power of two.
py::ssize_t in_elements(py::ssize_t bytes, py::ssize_t itemsize) {
  return bytes >> std::countr_zero(static_cast<size_t>(itemsize));
}

// How a view of a node moves along the node's own axes.
class AxisMap {
 public:
  // False if the view has an axis that is not a part of one of the node's, as a diagonal does.
  bool find(const Layout& node, const Stream& view, const Dims& shape) {
    const size_t rank = node.shape.size();
    const Dims dense = dense_strides(node.shape);
    py::ssize_t rest = view.start;
    for (const py::ssize_t stride : dense) {
      start_.push_back(rest / stride);
      rest %= stride;
    }
    Dims lowest = start_, highest = start_;
    for (size_t i = 0; i < shape.size(); ++i) {
      const py::ssize_t stride = view.strides[i];
      size_t axis = 0;
      while (axis < rank && (node.shape[axis] == 1 || stride % dense[axis] != 0)) ++axis;
      if (axis == rank) return false;
      axes_.push_back(axis);
      const py::ssize_t step = steps_.push_back(stride / dense[axis]);
      (step < 0 ? lowest : highest)[axis] += step * (shape[i] - 1);
      if (lowest[axis] < 0 || highest[axis] >= node.shape[axis]) return false;
    }
    return true;
  }

  Stream apply(Stream operand) const {
    Dims strides(axes_.size());
    for (size_t i = 0; i < axes_.size(); ++i) strides[i] = steps_[i] * operand.strides[axes_[i]];
    for (size_t axis = 0; axis < start_.size(); ++axis) {
      operand.start += start_[axis] * operand.strides[axis];
    }
    operand.strides = std::move(strides);
    return operand;
  }

 private:
  Dims start_, axes_, steps_;
};

// Whether the operand's element follows from the flat index of the result's.
bool is_flat(const Layout& operand, const Layout& result) {
  return operand.size == 1 || (operand.contiguous && operand.size == result.size);
}

bool is_in_c_order(const Stream& view, const Dims& shape) {
  py::ssize_t dense = 1;
  for (size_t axis = shape.size(); axis-- > 0; dense *= shape[axis]) {
    if (shape[axis] > 1 && view.strides[axis] != dense) return false;
  }
  return view.start == 0;
}

bool is_broadcast(const Stream& view, const Dims& shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && view.strides[axis] == 0) return true;
  }
  return false;
}

// The node's streams, as seen through a view of its result. False if strides cannot express them.
bool operands_through(const Node& node, const Stream& view, const Dims& shape, Streams& operands) {
  const Layout& result = *node.layout;
  const bool is_same_shape = result.shape == shape && is_in_c_order(view, shape);
  std::optional<AxisMap> map;
  for (size_t i = 0; i < node.call.operation->streams; ++i) {
    const auto& [contents, layout] = node.call.operands[i];
    Stream& operand = operands.push_back(Stream::of(contents.get(), *layout, result.shape.size()));
    if (is_same_shape) continue;
    if (is_flat(*layout, result)) {
      operand.strides = layout->size == 1 ? Dims(shape.size()) : view.strides;
      operand.start += layout->size == 1 ? 0 : view.start;
      continue;
    }
    if (!map && !map.emplace().find(result, view, shape)) return false;
    operand = map->apply(std::move(operand));
  }
  return true;
}

uint32_t cost_of(const Node& node) {
  uint32_t cost = node.call.operation->cost;
  // The weight bounds this walk, which counts a shared node each time.
  if (node.weight > 16) return cost + node.weight;
  for (const auto& [contents, _] : node.call.operands) {
    if (contents && contents->node()) cost += cost_of(*contents->node());
  }
  return cost;
}

}  // namespace

Stream Stream::of(Contents* contents, const Layout& layout, size_t rank) {
  Stream stream{contents, Dims(rank), in_elements(layout.offset, layout.itemsize), layout.itemsize,
                layout.kind};
  py::ssize_t* stride = stream.strides.end() - layout.shape.size();
  for (size_t axis = 0; axis < layout.shape.size(); ++axis, ++stride) {
    if (layout.shape[axis] > 1) *stride = in_elements(layout.strides[axis], layout.itemsize);
  }
  return stream;
}

Range Stream::range(const Dims& shape) const {
  py::ssize_t first = start, last = start;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    (strides[axis] < 0 ? first : last) += strides[axis] * (shape[axis] - 1);
  }
  return {static_cast<size_t>(first * itemsize), static_cast<size_t>((last + 1) * itemsize)};
}

bool Stream::same_elements(const Stream& other, const Dims& shape) const {
  if (contents != other.contents || start != other.start) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return kind == other.kind && itemsize == other.itemsize;
}

Fusion::Fusion(Dims extents) : shape(std::move(extents)) {
  for (const py::ssize_t extent : shape) size *= extent;
}

void Fusion::add_result(const Call& call) {
  Value value = add_call(call, nullptr, nullptr).value;
  if (value < 0) {  // A copy of stored elements.
    steps.push_back({call.operation, {value}, nullptr});
    value = steps.size() - 1;
  }
  results.push_back(value);
}

void Fusion::add_result(Contents& contents) {
  const Node& node = *contents.node();
  Value value = add_operand(Stream::of(&contents, *node.layout, shape.size())).value;
  if (value < 0 && obstacles.empty()) {
    steps.push_back({node.call.operation, {value}, nullptr});
    value = steps.size() - 1;
  }
  results.push_back(value);
}

Fusion::Computed Fusion::add_call(const Call& call, const LayoutPtr& result, const Stream* views) {
  const Operation& operation = *call.operation;
  InlineVector<Value, 4> inputs;
  uint32_t cost = operation.cost;
  for (size_t i = 0; i < operation.streams; ++i) {
    const auto& [contents, layout] = call.operands[i];
    const Computed input =
        add_operand(views ? views[i] : Stream::of(contents.get(), *layout, shape.size()));
    inputs.push_back(input.value);
    cost = std::min(cost + input.cost, kMostCost);
  }
  if (operation.kind == Operation::Kind::copy) return {inputs[0], cost};

  for (size_t i = 0; i < operation.tables.size(); ++i) {
    const Operand& array = call.operands[operation.streams + i];
    if (array.contents->node()) {
      add_obstacle(*array.contents);
    } else {
      kept_.push_back(array.contents->buffer());
    }
    inputs.push_back(~static_cast<Value>(tables.size()));
    tables.push_back({array, operation.tables[i]});
  }
  // Among other steps, a fill's word is declared with its dtype, and a complex one has two parts.
  const bool is_complex_fill =
      operation.kind == Operation::Kind::fill && result && result->kind == 'c';
  const size_t alignment = operation.scalar_alignment >> is_complex_fill;
  while (scalars.size() % alignment) scalars.emplace_back();
  scalars.append(call.scalars.begin(), call.scalars.end());
  scalar_alignment_ = std::max(scalar_alignment_, alignment);
  steps.push_back({call.operation, std::move(inputs),
                   operation.kind == Operation::Kind::fill ? result : nullptr});
  return {static_cast<Value>(steps.size() - 1), cost};
}

Fusion::Computed Fusion::add_operand(Stream view) {
  Contents* contents = view.contents;
  const Node* node = contents ? contents->node() : nullptr;
  if (!node) {
    if (contents) kept_.push_back(contents->buffer());
    const uint32_t cost = contents && !is_broadcast(view, shape) ? kByteCost * view.itemsize : 0;
    streams.push_back(std::move(view));
    return {~static_cast<Value>(streams.size() - 1), cost};
  }

  const bool is_joined_already = contents->last_walk == walk_;
  for (size_t i = 0; is_joined_already && i < joined.size(); ++i) {
    if (!joined[i].view.same_elements(view, shape)) continue;
    if (joined[i].value >= 0 || !obstacles.empty()) return {joined[i].value, joined[i].cost};
    // A copy of stored elements. A call that is alone in its kernel needs a stream for each
    // operand.
    return add_operand(streams[~joined[i].value]);
  }
  const bool whole = node->layout->size == size && is_in_c_order(view, shape);
  const bool is_same_type =
      view.kind == node->layout->kind && view.itemsize == node->layout->itemsize;
  Streams operands;
  if (!is_same_type || !(whole || is_worth_joining(*node, view, is_joined_already)) ||
      !operands_through(*node, view, shape, operands)) {
    add_obstacle(*contents);
    return {-1, 0};
  }
  contents->last_walk = walk_;
  contents->visits = is_joined_already ? contents->visits + 1 : 1;
  const Computed computed = add_call(node->call, node->layout, operands.data());
  joined.push_back({contents->shared_from_this(), contents->generation, std::move(view),
                    computed.value, computed.cost, whole, false, streams.size() + tables.size()});
  return computed;
}

bool Fusion::is_worth_joining(const Node& node, const Stream& view, bool is_joined_already) const {
  // Views that together have no more elements than the node are most likely its separate parts.
  const bool is_new_part =
      (node.owner->visits + 1) * size <= node.layout->size && steps.size() < kMostStepsForParts;
  if (is_joined_already && !is_new_part &&
      (node.weight > kMostRepeatedWeight || !node.call.operation->tables.empty() ||
       cost_of(node) > kMostRepeatedCost)) {
    return false;
  }
  if (!is_broadcast(view, shape)) return true;
  const uint32_t cost = cost_of(node);
  return cost == 0 || size < kMostBroadcastCost / cost;
}

void Fusion::add_obstacle(Contents& contents) { obstacles.push_back(contents.shared_from_this()); }

void Fusion::finish() {
  if (steps.size() == 1) scalar_alignment_ = steps[0].operation->scalar_alignment;
  // The struct ends with one spare byte, `never_empty`, and is padded to its alignment.
  do scalars.emplace_back();
  while (scalars.size() % scalar_alignment_);
  if (joined.empty() || !obstacles.empty()) return;

  // Count the readers that are inside the kernel. A node that is joined twice counts once.
  for (const Joined& each : joined) each.contents->visits = 0;
  const uint64_t counted = ++Contents::walks;
  for (const Joined& each : joined) {
    if (std::exchange(each.contents->last_walk, counted) == counted) continue;
    for (const auto& [input, _] : each.contents->node()->call.operands) {
      if (input && input->node()) input->visits += 1;
    }
  }
  for (Joined& each : joined) {
    each.outlives =
        each.contents->held() || each.contents->readers().size() > each.contents->visits;
  }
  // With one step, `a * a` shares the kernel of `a * b`.
  if (steps.size() > 1) merge_equal_streams();
}

void Fusion::merge_equal_streams() {
  Streams distinct;
  InlineVector<Value, 16> renamed;
  for (Stream& stream : streams) {
    const auto is_same = [&](const Stream& other) { return other.same_elements(stream, shape); };
    const size_t place = std::find_if(distinct.begin(), distinct.end(), is_same) - distinct.begin();
    if (place == distinct.size()) distinct.push_back(std::move(stream));
    renamed.push_back(~static_cast<Value>(place));
  }
  streams = std::move(distinct);
  for (Step& step : steps) {
    for (size_t i = 0; i < step.operation->streams; ++i) {
      if (step.inputs[i] < 0) step.inputs[i] = renamed[~step.inputs[i]];
    }
  }
  for (Joined& each : joined) {
    if (each.value < 0) each.value = renamed[~each.value];
  }
}

uint64_t Fusion::sources_of(Value value) const {
  if (value < 0) return uint64_t{1} << ~value;
  InlineVector<uint64_t, 32> sources(value + 1);
  for (Value number = 0; number <= value; ++number) {
    const Step& step = steps[number];
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const Value input = step.inputs[i];
      const size_t first = i < step.operation->streams ? 0 : streams.size();
      sources[number] |= input < 0 ? uint64_t{1} << (first + ~input) : sources[input];
    }
  }
  return sources.back();
}

bool Fusion::is_current() const {
  return std::all_of(joined.begin(), joined.end(), [](const Joined& each) {
    return each.contents->generation == each.generation;
  });
}

void Fusion::describe(Key& key) const {
  key.put(steps.size());
  for (const Step& step : steps) {
    key.put(step.operation->id);
    for (const Value input : step.inputs) key.put(input);
    if (step.filled && steps.size() > 1) key.put(step.filled->kind);
  }
  key.put(results.size());
  for (const Value result : results) key.put(result);
}

py::tuple Fusion::description() const {
  const auto as_tuple = [](std::span<const Value> values) {
    return py::tuple(py::cast(std::vector(values.begin(), values.end())));
  };
  py::list described;
  for (const Step& step : steps) {
    const py::object dtype = step.filled ? py::object(step.filled->dtype) : py::none();
    described.append(py::make_tuple(step.operation->function, step.operation->streams,
                                    as_tuple(step.inputs), dtype));
  }
  return py::make_tuple(py::tuple(described), as_tuple(results));
}

uint32_t Fusion::weight() const {
  uint32_t total = 0;
  for (const Step& step : steps) total += step.operation->weight;
  return total;
}

uint32_t Fusion::cost() const {
  uint32_t total = 0;
  for (const Step& step : steps) total += step.operation->cost;
  return total;
}

}  // namespace numetal::bindings
