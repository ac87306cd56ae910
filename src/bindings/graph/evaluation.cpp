#include "bindings/graph/evaluation.h"

#include <map>

#include "bindings/devices.h"
#include "bindings/graph/elementwise.h"
#include "core/memory/transfers.h"

namespace numetal::bindings {
namespace {

using Kind = Operation::Kind;

// A graph is cut at this weight, which bounds the time to compile it.
constexpr uint32_t kMostWeight = 64, kMostWeightInFuse = 256;
constexpr size_t kMostStreams = 48, kMostResults = 8;
// The bytes of dead arrays that pending nodes may keep alive, beyond what those nodes would have
// taken if they were stored. An estimate.
constexpr size_t kOrphanBudget = size_t{32} << 20;
// Past this many readers a write evaluates them all, rather than search them again the next time.
constexpr size_t kMostSearchedReaders = 32;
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
// A pending array that shares work with a large kernel is computed with it, from this weight. A
// lighter one is more likely to be a part of an unfinished expression.
constexpr uint32_t kLightestSibling = 4;

// How much is evaluated beside what was asked for.
enum class Scope {
  alone,
  usual,      // The arrays that it is cheaper to compute now than later.
  everything  // Each related array that is still held, so that no work is left to be repeated.
};

void evaluate_group(std::vector<ContentsPtr> roots, Scope scope);

bool defers() { return defers_calls || fuse_depth > 0; }
uint32_t most_weight() { return fuse_depth > 0 ? kMostWeightInFuse : kMostWeight; }
bool moves_words(const Node& node) { return node.call.operation->kind != Kind::formula; }

uint32_t unvisited_weight(const Call& call, uint64_t walk) {
  uint32_t weight = call.operation->weight;
  for (const auto& [input, _] : call.operands) {
    if (!input || !input->node() || std::exchange(input->last_walk, walk) == walk) continue;
    weight += unvisited_weight(input->node()->call, walk);
  }
  return weight;
}

// Evaluates the tables, which no kernel can compute as it reads, and cuts a graph that is too
// heavy. Returns the call's weight.
uint32_t prepare_operands(const Call& call) {
  const Operation& operation = *call.operation;
  refuse_forked_child();
  for (size_t i = operation.streams; i < call.operands.size(); ++i) {
    if (call.operands[i].contents->node()) evaluate(call.operands[i].contents);
  }
  uint32_t weight = operation.weight;
  for (const auto& [input, _] : call.operands) {
    if (input && input->node()) weight += input->node()->weight;
  }
  // That sum counts a shared node each time.
  if (weight > most_weight()) weight = unvisited_weight(call, ++Contents::walks);
  if (weight <= most_weight()) return weight;
  for (const auto& [input, _] : call.operands) {
    if (input && input->node()) evaluate_group({input}, Scope::everything);
  }
  release_orphans();
  return operation.weight;
}

// Visits the pending arrays that read `contents` and are no larger, and those that read them, for
// as long as `visit` returns true.
template <class Visit>
void climb(Contents& contents, py::ssize_t size, uint64_t walk, size_t& budget, Visit& visit) {
  for (const Reader& reader : contents.readers()) {
    Contents& owner = *reader.node->owner;
    if (budget == 0) return;
    budget -= 1;
    if (reader.node->layout->size > size || std::exchange(owner.last_walk, walk) == walk) continue;
    if (visit(owner)) climb(owner, size, walk, budget, visit);
  }
}

// Evaluates a node by way of the arrays that read it, so that a temporary is not stored.
void evaluate_through_holders(const ContentsPtr& contents) {
  std::vector<ContentsPtr> held;
  const auto visit = [&](Contents& above) {
    if (above.held()) held.push_back(above.shared_from_this());
    return !above.held();
  };
  size_t budget = 2 * kMostWeightInFuse;
  if (!contents->held()) {
    climb(*contents, contents->node()->layout->size, ++Contents::walks, budget, visit);
  }
  evaluate_group({held.empty() ? contents : held[0]}, Scope::usual);
}

// Adds the pending arrays outside the fusion that share a node with it.
bool add_siblings(const Fusion& fusion, std::vector<ContentsPtr>& roots, Scope scope) {
  const size_t before = roots.size();
  const uint64_t walk = ++Contents::walks;
  for (const Fusion::Joined& each : fusion.joined) each.contents->last_walk = walk;
  const auto visit = [&](Contents& above) {
    const Node& node = *above.node();
    const bool is_wanted =
        scope == Scope::everything || (above.readers().empty() && node.weight >= kLightestSibling);
    if (is_wanted && above.held() && node.layout->shape == fusion.shape && !moves_words(node) &&
        roots.size() < kMostResults) {
      roots.push_back(above.shared_from_this());
    }
    return true;
  };
  size_t budget = 4 * most_weight();
  for (const Fusion::Joined& each : fusion.joined) {
    const bool is_root = std::find(roots.begin(), roots.end(), each.contents) != roots.end();
    if (each.whole && each.outlives && each.cost > 0 && (!is_root || scope == Scope::everything)) {
      climb(*each.contents, fusion.size, walk, budget, visit);
    }
  }
  return roots.size() > before;
}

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

bool is_zeros(const Node& node) {
  const auto& scalars = node.call.scalars;
  return node.call.operation->kind == Kind::fill &&
         std::count(scalars.begin(), scalars.end(), std::byte{0}) == std::ssize(scalars);
}

std::shared_ptr<Buffer> allocate_for(const Contents& contents) {
  return Buffer::allocate(contents.device, contents.length, contents.storage);
}

// Makes results of the nodes that will be wanted again, and returns all that the kernel stores.
InlineVector<Contents*, 2> choose_outputs(Fusion& fusion, const std::vector<ContentsPtr>& roots,
                                          Scope scope) {
  InlineVector<Contents*, 2> outputs;
  for (const ContentsPtr& root : roots) outputs.push_back(root.get());
  if (moves_words(*roots[0]->node()) && fusion.steps.size() == 1) return outputs;
  // The outermost come first, since storing them may make the others needless.
  for (size_t i = fusion.joined.size(); i-- > 0;) {
    const Fusion::Joined& each = fusion.joined[i];
    Contents* contents = each.contents.get();
    const bool is_wanted = scope == Scope::everything ? contents->held() : has_earned_storing(each);
    if (!is_wanted || !each.whole || moves_words(*contents->node())) continue;
    if (outputs.size() >= kMostResults || buffer_count(fusion) >= kMaxBuffers) break;
    if (std::find(outputs.begin(), outputs.end(), contents) != outputs.end()) continue;
    outputs.push_back(contents);
    fusion.results.push_back(each.value);
  }
  return outputs;
}

// A failed input spoils only the results that are computed from it.
void trace_sources(const Fusion& fusion, ElementwiseLaunch& launch) {
  for (size_t number = 0; number < fusion.results.size(); ++number) {
    uint64_t sources = fusion.sources_of(fusion.results[number]);
    // It counts itself, since having none would mean all.
    Buffers::Parameter& result = launch.result(number);
    uint32_t& bindings = result.sources = 1u << (&result - launch.buffers.parameters.begin());
    for (size_t i = 0; sources; ++i, sources >>= 1) {
      const size_t streams = fusion.streams.size();
      const int binding =
          i < streams ? fusion.streams[i].binding : fusion.tables[i - streams].binding;
      if (sources & 1 && binding >= 0) bindings |= 1u << binding;
    }
  }
}

// False if the kernel is not at hand.
bool launch_outputs(Fusion& fusion, std::span<Contents* const> outputs) {
  Streams results;
  size_t bytes = 0;
  for (const Contents* output : outputs) {
    const Layout& layout = *output->node()->layout;
    results.push_back({nullptr, dense_strides(fusion.shape), 0, layout.itemsize, layout.kind});
    bytes += output->length;
  }
  ElementwiseLaunch launch(fusion, std::move(results));
  if (!launch.find(urgency_of(fusion, bytes))) return false;
  if (outputs.size() > 1) trace_sources(fusion, launch);
  InlineVector<std::shared_ptr<Buffer>, 2> buffers;
  for (size_t i = 0; i < outputs.size(); ++i) {
    launch.result(i).buffer = buffers.push_back(allocate_for(*outputs[i])).get();
  }
  const auto check = [&] {
    if (!fusion.is_current()) throw Outdated();
  };
  launch.run(false, check);
  check();
  note_computed(fusion);
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i]->set_buffer(std::move(buffers[i]));
  return true;
}

void fill_zeros(Contents& contents) {
  const uint64_t generation = contents.generation;
  auto buffer = allocate_for(contents);
  fill_with_zeros(*buffer);
  if (contents.generation == generation) contents.set_buffer(std::move(buffer));
}

// One try at the roots, which have one shape. It may only add to them, or prepare for the next.
void attempt(std::vector<ContentsPtr>& roots, Scope scope, bool& seeks_siblings,
             Preparation& preparation) {
  Fusion fusion(roots[0]->node()->layout->shape);
  for (const ContentsPtr& root : roots) fusion.add_result(*root);
  fusion.finish();
  const bool is_too_much = !fits(fusion, kMostStreams) || fusion.weight() > 2 * most_weight();
  if (roots.size() > 1 && is_too_much && fusion.obstacles.empty()) {
    roots.pop_back();
    return;
  }
  if (!preparation.accepts(fusion, kMostStreams, false)) return;
  if (std::exchange(seeks_siblings, false) && !moves_words(*roots[0]->node()) &&
      (scope == Scope::everything || fusion.size >= kTunedSize) &&
      add_siblings(fusion, roots, scope)) {
    return;
  }
  const auto outputs = choose_outputs(fusion, roots, scope);
  if (!launch_outputs(fusion, outputs)) preparation.take_apart(fusion);
}

// Only the first root is sure to be evaluated. The others are if they fit in its kernel.
void evaluate_group(std::vector<ContentsPtr> roots, Scope scope) {
  const ContentsPtr first = roots[0];
  bool seeks_siblings = scope != Scope::alone;
  while (const Node* node = first->node()) {
    if (is_zeros(*node)) {
      fill_zeros(*first);
      continue;
    }
    // Another thread may have evaluated one, or assigned to it.
    std::erase_if(roots, [&](const ContentsPtr& root) {
      const Node* other = root->node();
      return root != first && (!other || moves_words(*node) || moves_words(*other) ||
                               !(other->layout->shape == node->layout->shape));
    });
    Preparation preparation;
    try {
      attempt(roots, scope, seeks_siblings, preparation);
    } catch (const Outdated&) {
      continue;
    }
    preparation.run();
  }
}

// Whether the target can be given the call as its new value, and that saves storing something.
bool is_worth_detaching(const Call& call, const Operand& target) {
  const Contents& contents = *target.contents;
  const Layout& layout = *target.layout;
  if (!defers() || !layout.contiguous || layout.span_bytes() != contents.length) return false;
  const auto is_as_large = [&](const Reader& reader) {
    return reader.node->layout->span_bytes() >= contents.length;
  };
  const auto readers = contents.readers();
  const auto searched = readers.first(std::min(readers.size(), kMostSearchedReaders));
  return (contents.node() || std::any_of(searched.begin(), searched.end(), is_as_large)) &&
         std::none_of(call.operands.begin(), call.operands.end(), [](const Operand& operand) {
           return operand.contents && operand.contents->has_writable_view();
         });
}

bool overlap(Contents& a, Range first, Contents& b, Range second) {
  return numetal::overlap({a.stored(), first.begin, first.size()},
                          {b.stored(), second.begin, second.size()});
}

// Whether a kernel that stores to `target` would race with its own loads from `stream`.
bool conflicts(const Stream& stream, const Stream& target, const Dims& shape) {
  if (!stream.contents || stream.same_elements(target, shape)) return false;
  if (stream.contents != target.contents && !stream.contents->stored()->wrapped()) return false;
  return overlap(*stream.contents, stream.range(shape), *target.contents, target.range(shape));
}

// Replaces each stored operand that overlaps the written array by a copy. False if there is none.
bool copy_conflicting_operands(Call& call, const Operand& written, const Stream* walked,
                               const Dims& shape) {
  bool has_copied = false;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    Operand& operand = call.operands[i];
    const size_t streams = call.operation->streams;
    if (!operand.contents || operand.contents->node()) continue;
    if (i >= streams && call.operation->tables[i - streams] != Operation::Access::read) continue;
    if (operand.contents != written.contents && !operand.contents->stored()->wrapped()) continue;
    const Layout& layout = *operand.layout;
    if (!overlap(*operand.contents, range_of(layout), *written.contents,
                 range_of(*written.layout)) ||
        (walked && i < streams &&
         Stream::of(operand.contents.get(), layout, shape.size()).same_elements(*walked, shape))) {
      continue;
    }
    Operand source = operand;
    if (layout.itemsize > 8) {  // Moved as pairs of words.
      Dims extents = layout.shape, strides = layout.strides;
      extents.push_back(layout.itemsize / 8);
      strides.push_back(8);
      source.layout = Layout::make(py::dtype::of<uint64_t>(), extents, strides, layout.offset);
    }
    auto dense = Layout::dense(source.layout->dtype, source.layout->shape);
    const ContentsPtr copy =
        Contents::pending(std::make_unique<Node>(copy_of(std::move(source)), std::move(dense)));
    evaluate_group({copy}, Scope::alone);
    operand = {copy, Layout::dense(layout.dtype, layout.shape)};
    has_copied = true;
  }
  return has_copied;
}

// In `a[k] = e`, where `e` reads `a[k]`, the write must not change `e`. Rather than store `e`
// first, the kernel can compute it in place, after which `e` is a copy of `a[k]`, and most likely
// dies. That is sound if `e` is all that is left of the target's readers.
bool can_hand_over(const Call& call, const Fusion& fusion, const Stream& target, Range range) {
  if (call.operation->kind != Kind::copy || fusion.joined.empty()) return false;
  const Fusion::Joined& source = fusion.joined.back();
  const Contents& contents = *target.contents;
  if (!source.whole || source.contents->node()->reads_view || contents.stored()->views > 0 ||
      contents.readers().size() > kMostSearchedReaders || generator().launches_through_python) {
    return false;
  }
  uint64_t reading = 0;
  for (size_t i = 0; i < fusion.streams.size(); ++i) {
    if (conflicts(fusion.streams[i], target, fusion.shape)) return false;
    reading |= uint64_t{fusion.streams[i].contents == &contents} << i;
  }
  for (const Fusion::Table& table : fusion.tables) {
    if (table.array.contents.get() == &contents) return false;
  }
  for (const Fusion::Joined& each : fusion.joined) {
    if (&each != &source && each.outlives && fusion.sources_of(each.value) & reading) return false;
  }
  return std::all_of(contents.readers().begin(), contents.readers().end(),
                     [&](const Reader& reader) {
                       return !contents.is_read(reader, range) ||
                              std::any_of(fusion.joined.begin(), fusion.joined.end(),
                                          [&](const Fusion::Joined& each) {
                                            return each.contents->node() == reader.node;
                                          });
                     });
}

enum class Outcome { done, again, has_readers };

Outcome attempt_store(const Call& call, const Operand& target, const Stream& walked,
                      Preparation& preparation) {
  Contents& contents = *target.contents;
  const Range range = range_of(*target.layout);
  Fusion fusion(target.layout->shape);
  fusion.add_result(call);
  fusion.finish();
  const bool hands_over = contents.has_readers(range);
  if (hands_over && !(fusion.obstacles.empty() && fits(fusion, kMostStreams) &&
                      can_hand_over(call, fusion, walked, range))) {
    return Outcome::has_readers;
  }
  if (!preparation.accepts(fusion, kMostStreams, true)) return Outcome::again;

  const uint64_t readers_added = contents.readers_added;
  ElementwiseLaunch launch(fusion, {walked});
  if (!launch.find(urgency_of(fusion, target.layout->size * target.layout->itemsize))) {
    preparation.take_apart(fusion);
    return Outcome::again;
  }
  launch.run(true, [&] {
    const bool has_new_readers =
        hands_over ? contents.readers_added != readers_added : contents.has_readers(range);
    if (has_new_readers || !fusion.is_current()) throw Outdated();
  });
  contents.writes += 1;
  if (fusion.is_current()) note_computed(fusion);
  if (hands_over) {
    fusion.joined.back().contents->set_node(std::make_unique<Node>(
        Call{call.operation, {target}, {}}, Layout::dense(target.layout->dtype, fusion.shape)));
  }
  return Outcome::done;
}

}  // namespace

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
    const Operation* operation = step.operation.get();
    if (operation->has_run_alone || operation->kind != Kind::formula) continue;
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

static OperationPtr word_operation(const Device& device, Kind kind, size_t size) {
  static auto* operations = new std::map<std::tuple<const Device*, Kind, size_t>, OperationPtr>;
  const std::tuple key(&device, kind, size);
  if (const auto found = operations->find(key); found != operations->end()) return found->second;
  const py::object made = generator().word_operation(facade_of(device), kind == Kind::fill, size);
  return operations->emplace(key, made.cast<std::shared_ptr<Operation>>()).first->second;
}

Call copy_of(Operand source) {
  Call call{word_operation(source.contents->device, Kind::copy, source.layout->itemsize), {}, {}};
  call.operands.push_back(std::move(source));
  return call;
}

Call fill_with(Device& device, Bytes item) {
  return {word_operation(device, Kind::fill, item.size()),
          {},
          {item.data(), item.data() + item.size()}};
}

Handle defer(Call call, LayoutPtr layout) {
  Device& device = call.operation->device;
  if (layout->size == 0)
    return Contents::of(Buffer::allocate(device, 0, device.traits().buffer_storage));
  if (fuse_depth == 0) refuse_oversized(device, layout->span_bytes());
  const uint32_t weight = prepare_operands(call);
  auto node = std::make_unique<Node>(std::move(call), std::move(layout));
  node->weight = std::min(node->weight, weight);
  const bool runs_now = fuse_depth == 0 && (!defers_calls || node->reads_view);
  Handle result = Contents::pending(std::move(node));
  if (runs_now) evaluate(result.shared());
  return result;
}

void store(Call call, const Operand& target) {
  Contents& contents = *target.contents;
  const Dims& shape = target.layout->shape;
  if (target.layout->size == 0) return;
  prepare_operands(call);
  if (is_worth_detaching(call, target) && contents.can_detach()) {
    return contents.detach_and_defer(std::move(call), Layout::dense(target.layout->dtype, shape));
  }
  const std::shared_ptr<Buffer> buffer = contents.buffer();
  if (buffer->wrapped()) evaluate_readers_of_views();
  const Stream walked = Stream::of(&contents, *target.layout, shape.size());
  for (Outcome outcome = Outcome::again; outcome != Outcome::done;) {
    if (outcome == Outcome::has_readers) evaluate_readers(contents, range_of(*target.layout));
    while (copy_conflicting_operands(call, target, &walked, shape)) continue;
    Preparation preparation;
    try {
      outcome = attempt_store(call, target, walked, preparation);
    } catch (const Outdated&) {
      outcome = Outcome::again;
    }
    preparation.run();
  }
  if (contents.readers().size() > kMostSearchedReaders)
    evaluate_readers(contents, {0, contents.length});
}

void perform(Call call, const Dims& shape) {
  if (std::count(shape.begin(), shape.end(), 0)) return;
  prepare_operands(call);
  InlineVector<Operand, 2> written;
  for (size_t i = 0; i < call.operation->tables.size(); ++i) {
    if (call.operation->tables[i] == Operation::Access::read) continue;
    written.push_back(call.operands[call.operation->streams + i]);
  }
  // Its kernel may be compiled with nothing joined to it, as these calls are rare.
  InlineVector<std::shared_ptr<Buffer>, 4> kept;
  for (const auto& [contents, _] : call.operands) {
    if (contents) kept.push_back(contents->buffer());
  }
  for (const Operand& table : written) copy_conflicting_operands(call, table, nullptr, shape);
  const auto check = [&] {
    for (const auto& [contents, layout] : written) {
      if (contents->has_readers(range_of(*layout))) throw Outdated();
    }
  };
  for (;;) {
    for (const auto& [contents, layout] : written) evaluate_readers(*contents, range_of(*layout));
    Fusion fusion(shape);
    fusion.add_result(call);
    fusion.finish();
    ElementwiseLaunch launch(fusion, {});
    launch.find({true});
    try {
      return launch.run(true, check);
    } catch (const Outdated&) {
      continue;
    }
  }
}

void evaluate(const ContentsPtr& contents) {
  evaluate_group({contents}, Scope::usual);
  release_orphans();
}

void evaluate_together(std::vector<ContentsPtr> wanted) {
  for (size_t first = 0; first < wanted.size(); ++first) {
    const Node* node = wanted[first]->node();
    if (!node) continue;
    std::vector<ContentsPtr> roots{wanted[first]};
    const size_t end = std::min(wanted.size(), first + 4 * kMostResults);
    for (size_t i = first + 1; i < end && roots.size() < kMostResults; ++i) {
      const Node* other = wanted[i]->node();
      if (other && &wanted[i]->device == &roots[0]->device &&
          other->layout->shape == node->layout->shape &&
          std::find(roots.begin(), roots.end(), wanted[i]) == roots.end()) {
        roots.push_back(wanted[i]);
      }
    }
    evaluate_group(std::move(roots), Scope::usual);
  }
  release_orphans();
}

template <class Chosen>
static void evaluate_awaited_if(Chosen is_chosen) {
  std::vector<std::weak_ptr<Contents>> chosen;
  for (Contents* each = Contents::awaited.first; each; each = each->next()) {
    if (is_chosen(*each)) chosen.push_back(each->weak_from_this());
  }
  // The newest come first, so that their kernels also store those that they are computed from.
  for (; !chosen.empty(); chosen.pop_back()) {
    ContentsPtr contents = chosen.back().lock();
    if (contents && contents->held()) evaluate_group({std::move(contents)}, Scope::everything);
  }
}

void evaluate_awaited(const Device& device) {
  evaluate_awaited_if([&](const Contents& contents) { return &contents.device == &device; });
}

void evaluate_readers_of_views() {
  if (Contents::nodes_reading_views == 0) return;
  evaluate_awaited_if([](const Contents& contents) { return contents.node()->reads_view; });
}

void evaluate_readers(Contents& contents, Range range) {
  contents.writes += 1;
  if (contents.stored() && contents.stored()->wrapped()) evaluate_readers_of_views();
  if (contents.readers().size() > kMostSearchedReaders) range = {0, contents.length};
  for (;;) {
    const auto readers = contents.readers();
    const auto found = std::find_if(readers.rbegin(), readers.rend(), [&](const Reader& reader) {
      return contents.is_read(reader, range);
    });
    if (found == readers.rend()) return;
    evaluate_through_holders(found->node->owner->shared_from_this());
  }
}

void release_orphans() {
  while (Contents::orphans.bytes > Contents::awaited.bytes + kOrphanBudget) {
    const ContentsPtr orphan = Contents::orphans.first->shared_from_this();
    evaluate_readers(*orphan, {0, orphan->length});
  }
}

}  // namespace numetal::bindings
