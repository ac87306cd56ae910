#include "bindings/launches/repeats.h"

namespace numetal::bindings {
namespace {

// A launch takes the place of any other with the same remainder of its hash. Untuned.
constexpr size_t kPlaces = 1021;

struct Place {
  size_t last_missed = 0;
  std::string key;
  std::shared_ptr<const PlannedLaunch> launch;
};

Place* places() {
  static auto* all = new Place[kPlaces];
  return all;
}

void put_layout(Key& key, const Layout& layout) {
  key.put(layout.shape.size());
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    key.put(layout.shape[axis]);
    key.put(layout.strides[axis]);
  }
}

// A large launch depends on its arrays' alignment too, and takes far longer than its planning.
bool is_small_and_stored(const Call& call, const Dims& shape) {
  py::ssize_t size = 1;
  for (const py::ssize_t extent : shape) size *= extent;
  return size < kTunedSize && call.operation->tables.empty() &&
         std::all_of(
             call.operands.begin(), call.operands.end(),
             [](const Operand& operand) {
               const Buffer* buffer = operand.contents ? operand.contents->stored() : nullptr;
               return buffer && !buffer->wrapped();
             });
}

}  // namespace

Repeat::Repeat(const Call& call, const Layout& result, const Contents* target) {
  if (!is_small_and_stored(call, result.shape)) return;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const Layout& layout = *call.operands[i].layout;
    if (call.operands[i].contents.get() != target) continue;
    if (layout.end <= result.begin || result.end <= layout.begin) continue;
    if (layout.offset != result.offset || !layout.same_type(result) ||
        !(layout.shape == result.shape && layout.strides == result.strides)) {
      return;
    }
    updated_ |= 1 << i;
  }
  key_.put(std::array<uint32_t, 2>{target != nullptr, updated_});
  put_layout(key_, result);
  look_up(call);
}

Repeat::Repeat(const Call& call, const Dims& shape, std::span<const uint64_t> details) {
  if (!is_small_and_stored(call, shape)) return;
  key_.put(~uint64_t{0});
  for (const uint64_t detail : details) key_.put(detail);
  key_.put_bytes(shape.data(), shape.size() * sizeof shape[0]);
  look_up(call);
}

void Repeat::look_up(const Call& call) {
  key_.put(call.operation);
  for (const Operand& operand : call.operands) put_layout(key_, *operand.layout);
  hash_ = KeyHash()(key_.bytes());
  Place& place = places()[hash_ % kPlaces];
  if (place.launch && place.key == key_.bytes()) {
    known_ = place.launch;
  } else {
    is_due_ = std::exchange(place.last_missed, hash_) == hash_;
  }
}

void Repeat::run(const Call& call, std::initializer_list<std::pair<Buffer*, Range>> outputs,
                 const std::function<void()>& check) const {
  // Another thread may destroy the call while the launch waits, so nothing of it is used then.
  InlineVector<std::byte, 32> scalars(call.scalars.begin(), call.scalars.end());
  scalars.resize(known_->scalar_bytes);
  InlineVector<std::shared_ptr<Buffer>, 4> kept;
  Buffers buffers = known_->buffers;
  Buffers::Parameter* parameter = buffers.parameters.begin();
  for (size_t i = 0; i < call.operands.size(); ++i) {
    if (updated_ >> i & 1) continue;
    parameter->buffer = kept.push_back(call.operands[i].contents->buffer()).get();
    parameter++->range = range_of(*call.operands[i].layout);
  }
  for (const auto& [buffer, range] : outputs) {
    parameter->buffer = buffer;
    parameter++->range = range;
  }
  launch_generated(*known_->kernel, buffers, known_->layout.bytes(), scalars, known_->size, check);
}

void Repeat::remember(PlannedLaunch launch) const {
  Place fresh{0, std::string(key_.bytes()), std::make_shared<PlannedLaunch>(std::move(launch))};
  std::swap(places()[hash_ % kPlaces], fresh);
}

void Repeat::forget_all() {
  for (size_t i = 0; i < kPlaces; ++i) std::exchange(places()[i], {});
}

}  // namespace numetal::bindings
