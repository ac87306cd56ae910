#include "bindings/graph/evaluation.h"

#include "bindings/graph/preparation.h"
#include "bindings/launches/elementwise.h"
#include "core/memory/transfers.h"

namespace numetal::bindings {
namespace {

using Kind = Operation::Kind;

// A graph is cut at this weight, which bounds the time to compile it.
constexpr uint32_t kMostWeight = 64, kMostWeightInFuse = 256;
constexpr size_t kMostResults = 8;  // Unless more are asked for together.
// The bytes of dead arrays that pending nodes may keep alive, beyond what those nodes would have
// taken if they were stored. An estimate.
constexpr size_t kOrphanBudget = size_t{32} << 20;
// A pending array that shares work with a large kernel is computed with it, from this weight. A
// lighter one is more likely to be a part of an unfinished expression.
constexpr uint32_t kLightestSibling = 4;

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

// An element that has yet to be copied out of its array is read from there.
void read_element_in_place(Operand& operand) {
  const Node* node = operand.contents ? operand.contents->node() : nullptr;
  if (!node || !node->layout->shape.empty() || !operand.layout->shape.empty()) return;
  if (node->call.operation->kind != Kind::copy || !operand.layout->same_type(*node->layout)) return;
  const Operand& source = node->call.operands[0];
  if (source.contents->stored() && !node->reads_view) operand = Operand(source);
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
  ContentsPtr held;
  const auto visit = [&](Contents& above) {
    if (above.held() && !held) held = above.shared_from_this();
    return !above.held();
  };
  size_t budget = 2 * kMostWeightInFuse;
  if (!contents->held()) {
    climb(*contents, contents->node()->layout->size, ++Contents::walks, budget, visit);
  }
  evaluate_group({held ? held : contents}, Scope::usual);
}

// Adds the pending arrays outside the fusion that share a node with it.
bool add_siblings(const Fusion& fusion, Roots& roots, Scope scope) {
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

bool is_zeros(const Node& node) {
  const auto& scalars = node.call.scalars;
  return node.call.operation->kind == Kind::fill &&
         std::count(scalars.begin(), scalars.end(), std::byte{0}) == std::ssize(scalars);
}

std::shared_ptr<Buffer> allocate_for(const Contents& contents) {
  return Buffer::allocate(contents.device, contents.length, contents.storage);
}

// Makes results of the nodes that will be wanted again, and returns all that the kernel stores.
InlineVector<Contents*, 2> choose_outputs(Fusion& fusion, const Roots& roots, Scope scope) {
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
bool launch_outputs(Fusion& fusion, std::span<Contents* const> outputs, const Repeat& repeat) {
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
  // Once it is queued an update cannot be made again, so a compiler's error must come first.
  const auto is_update = [](const Fusion::Joined& each) {
    return each.contents->node() && each.contents->node()->is_update;
  };
  if (std::any_of(fusion.joined.begin(), fusion.joined.end(), is_update))
    launch.wait_for_compiler();
  launch.run(false, check);
  if (outputs.size() == 1) launch.remember(repeat);
  check();
  note_computed(fusion);
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i]->set_buffer(std::move(buffers[i]));
  return true;
}

void evaluate_again(Contents& contents, const Repeat& repeat) {
  const auto check = [&contents, generation = contents.generation] {
    if (contents.generation != generation) throw Outdated();
  };
  auto buffer = allocate_for(contents);
  check();
  repeat.run(contents.node()->call, {{buffer.get(), {0, contents.length}}}, check);
  check();
  contents.set_buffer(std::move(buffer));
}

void fill_zeros(Contents& contents) {
  const uint64_t generation = contents.generation;
  auto buffer = allocate_for(contents);
  fill_with_zeros(*buffer);
  if (contents.generation == generation) contents.set_buffer(std::move(buffer));
}

// One try at the roots, which have one shape. It may only add to them, or prepare for the next.
void attempt(Roots& roots, Scope scope, bool& seeks_siblings, Preparation& preparation,
             const Repeat& repeat) {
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
  if (!launch_outputs(fusion, outputs, repeat)) preparation.take_apart(fusion);
}

}  // namespace

void evaluate_group(Roots roots, Scope scope) {
  Contents* const first = roots[0].get();
  bool seeks_siblings = scope != Scope::alone;
  while (const Node* node = first->node()) {
    if (is_zeros(*node)) {
      fill_zeros(*first);
      continue;
    }
    // Another thread may have evaluated one, or assigned to it.
    const auto cannot_join = [&](const ContentsPtr& root) {
      const Node* other = root->node();
      return !other || moves_words(*node) || moves_words(*other) ||
             !(other->layout->shape == node->layout->shape);
    };
    roots.resize(std::remove_if(roots.begin() + 1, roots.end(), cannot_join) - roots.begin());
    Preparation preparation;
    try {
      const Repeat repeat(node->call, *node->layout, nullptr);
      if (repeat.known() && roots.size() == 1) {
        evaluate_again(*first, repeat);
        continue;
      }
      attempt(roots, scope, seeks_siblings, preparation, repeat);
    } catch (const Outdated&) {
      continue;
    }
    preparation.run();
  }
}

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

Handle defer(Call call, LayoutPtr layout) {
  Device& device = call.operation->device;
  if (layout->size == 0)
    return Contents::of(Buffer::allocate(device, 0, device.traits().buffer_storage));
  if (fuse_depth == 0) refuse_oversized(device, layout->span_bytes());
  const uint32_t weight = prepare_operands(call);
  // Nothing after this lets go of the GIL until the node is listed as a reader.
  for (Operand& operand : call.operands) read_element_in_place(operand);
  auto node = std::make_unique<Node>(std::move(call), std::move(layout));
  node->weight = std::min(node->weight, weight);
  const bool runs_now = fuse_depth == 0 && (!defers_calls || node->reads_view);
  Handle result = Contents::pending(std::move(node));
  if (runs_now) evaluate(result.shared());
  return result;
}

void evaluate(const ContentsPtr& contents) {
  evaluate_group({contents}, Scope::usual);
  release_orphans();
}

void evaluate_together(const Roots& wanted) {
  for (size_t first = 0; first < wanted.size(); ++first) {
    const Node* node = wanted[first]->node();
    if (!node) continue;
    Roots roots{wanted[first]};
    const size_t end = std::min(wanted.size(), first + 2 * kMaxBuffers);
    for (size_t i = first + 1; i < end && roots.size() < kMaxBuffers; ++i) {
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
