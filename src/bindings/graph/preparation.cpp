#include "bindings/graph/preparation.h"

#include "bindings/graph/evaluation.h"

namespace numetal::bindings {
namespace {

// From this many elements, a fused kernel is compiled the first time that it is wanted.
constexpr py::ssize_t kLargeSize = 1 << 20;
// Elements that take as long as a launch, between a CPU's figure and a GPU's. An estimate.
constexpr double kElementsPerLaunch = 4096;
// A temporary this large, and this many times the kernel's arrays, is never stored for want of a
// kernel: the caller waits for the compiler instead.
constexpr size_t kHugeTemporaryBytes = size_t{64} << 20, kHugeTemporaryRatio = 4;
// A node that is still wanted is stored once computing it again has cost as much as moving it this
// many times: to store it, and to load it twice.
constexpr uint32_t kMovesBeforeStoring = 3;

}  // namespace

bool has_earned_storing(const Fusion::Joined& joined) {
  const Node& node = *joined.contents->node();
  return joined.outlives && node.spent >= kMovesBeforeStoring * kByteCost * node.layout->itemsize;
}

size_t buffer_count(const Fusion& fusion) {
  return fusion.tables.size() + fusion.results.size() +
         std::count_if(fusion.streams.begin(), fusion.streams.end(),
                       [](const Stream& stream) { return stream.contents; });
}

bool fits(const Fusion& fusion, size_t most_streams) {
  return buffer_count(fusion) <= kMaxBuffers &&
         fusion.streams.size() + fusion.tables.size() <= most_streams;
}

bool Preparation::accepts(Fusion& fusion, size_t most_streams, bool stores_no_nodes) {
  for (const ContentsPtr& obstacle : fusion.obstacles) needed_.push_back(obstacle);
  if (!needed_.empty()) return false;
  if (!fits(fusion, most_streams) && !fusion.joined.empty()) {
    // The largest part that fits, or else the first.
    const Fusion::Joined* part = &fusion.joined[0];
    for (const Fusion::Joined& each : fusion.joined) {
      const bool is_result = !stores_no_nodes && &each == &fusion.joined.back();
      if (each.streams_then < std::min(most_streams, kMaxBuffers) && !is_result) part = &each;
    }
    needed_.push_back(part->contents);
    return false;
  }
  for (size_t i = fusion.joined.size(); i-- > 0 && needed_.empty();) {
    const Fusion::Joined& each = fusion.joined[i];
    if (has_earned_storing(each) && (stores_no_nodes || !each.whole))
      needed_.push_back(each.contents);
  }
  return needed_.empty();
}

void Preparation::take_apart(const Fusion& fusion) {
  for (const Fusion::Joined& each : fusion.joined) {
    // A copy of stored elements is no step of a kernel, so its reader has one at hand without it.
    if (each.value >= 0) needed_.push_back(each.contents);
  }
  one_by_one_ = true;
}

void Preparation::store_operands(const Call& call) {
  for (const auto& [contents, _] : call.operands) needed_.push_back(contents);
}

void Preparation::run() {
  for (const std::weak_ptr<Contents>& each : needed_) {
    ContentsPtr contents = each.lock();
    if (!contents || !contents->node()) continue;
    evaluate_group({std::move(contents)}, one_by_one_ ? Scope::alone : Scope::usual);
  }
}

Urgency urgency_of(const Fusion& fusion, size_t stored_bytes) {
  if (fusion.steps.size() == 1 || fuse_depth > 0 || generator().compiles_at_once) return {true};
  const double saving = (fusion.steps.size() - 1) * (1 + fusion.size / kElementsPerLaunch);
  size_t bytes = stored_bytes, largest_temporary = 0;
  for (const Fusion::Joined& each : fusion.joined) {
    largest_temporary = std::max(largest_temporary, each.contents->length);
  }
  if (largest_temporary >= kHugeTemporaryBytes) {
    for (const Stream& stream : fusion.streams) {
      if (stream.contents) bytes += stream.contents->length;
    }
    if (largest_temporary > kHugeTemporaryRatio * bytes) return {true};
  }
  if (fusion.size < kLargeSize) return {false, saving};
  // If the steps need two compilations of their own, one for them all is quicker.
  const Operation* missing = nullptr;
  for (const Fusion::Step& step : fusion.steps) {
    const Operation* operation = step.operation;
    if (operation->has_run_alone || operation->kind != Operation::Kind::formula) continue;
    if (missing && missing != operation) return {true};
    missing = operation;
  }
  return {false, std::numeric_limits<double>::infinity()};
}

void note_computed(const Fusion& fusion) {
  for (const Fusion::Joined& each : fusion.joined) {
    Node& node = *each.contents->node();
    const uint32_t load = kByteCost * node.layout->itemsize;
    if (each.outlives && each.cost > 0) node.spent += std::max(each.cost, load + 1) - load;
  }
}

}  // namespace numetal::bindings
