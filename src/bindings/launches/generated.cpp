#include "bindings/launches/generated.h"

#include "bindings/array.h"
#include "bindings/devices.h"
#include "core/launch.h"

namespace numetal::bindings {
namespace {

using namespace py::literals;
using State = GeneratedKernel::State;

// It bounds the memory of a program whose expressions never repeat. Untuned.
constexpr size_t kKeptKernels = 2048;
// A kernel is compiled in the background once it would have saved this many launches, or about a
// millisecond. That is far less than a compilation, but what has recurred so often will again.
// Each such kernel raises the bar for the next, up to what a compilation really takes. So a program
// whose branches make ever new graphs does not keep a core busy with them.
constexpr double kLaunchesWorthCompiling = 500, kRaisedBy = 1.03, kLaunchesPerCompilation = 50'000;
double launches_worth_compiling = kLaunchesWorthCompiling;

RecentCache<GeneratedKernel>& cache() {
  static auto* kernels = new RecentCache<GeneratedKernel>(kKeptKernels);
  return *kernels;
}

void fill(GeneratedKernel& generated, const py::object& loaded) {
  if (loaded.is_none()) {
    if (generated.state != State::ready) generated.state = State::failed;
  } else if (generated.state != State::ready) {
    std::tie(generated.kernel, generated.pipeline) =
        loaded.cast<std::pair<py::object, std::shared_ptr<Pipeline>>>();
    generated.state = State::ready;
  }
}

void launch_through_python(const GeneratedKernel& generated, const Buffers& buffers, Bytes layout,
                           Bytes scalars, const LaunchSize& size) {
  py::list arrays[2], constants;
  for (const auto& [buffer, range, itemsize, kind, written, sources] : buffers.parameters) {
    const py::ssize_t count = range.size() / itemsize;
    const py::dtype dtype(kind + std::to_string(itemsize));
    arrays[written].append(ArrayBox::make({Contents::of(buffer->shared_from_this()),
                                           Layout::make(dtype, {count}, {itemsize}, range.begin)}));
  }
  for (const Bytes bytes : {layout, scalars}) {
    constants.append(py::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  }
  generated.kernel.attr("launch_packed")(
      py::make_tuple(size.grid.x, size.cost_each, size.group_size->x, size.whole_groups), arrays[0],
      arrays[1], constants, "in_place"_a = size.in_place, "fills"_a = size.fills);
}

}  // namespace

Generator& generator() {
  static auto* only = new Generator;
  return *only;
}

void forget_generated_kernels() {
  cache().clear();
  launches_worth_compiling = kLaunchesWorthCompiling;
}

Buffers::Buffers(Fusion& fusion, Streams& results) {
  const Dims& shape = fusion.shape;
  const auto result_like = [&](const Stream& stream) {
    return std::find_if(results.begin(), results.end(), [&](const Stream& result) {
      return result.contents && result.same_elements(stream, shape);
    });
  };
  // In a fused kernel, the views of one array share a parameter. The span of two could take in a
  // result that lies between them, though.
  const auto shares = [&](const Contents* contents) {
    return fusion.steps.size() > 1 && !contents->stored()->wrapped() &&
           std::none_of(results.begin(), results.end(),
                        [&](const Stream& result) { return result.contents == contents; });
  };
  const auto add_tables = [&](bool written) {
    for (auto& [array, access, binding] : fusion.tables) {
      if ((access != Operation::Access::read) != written) continue;
      const Layout& layout = *array.layout;
      binding = add(array.contents->stored(), range_of(layout), layout.itemsize, layout.kind,
                    written, false);
    }
  };

  for (Stream& stream : fusion.streams) {
    if (!stream.contents || result_like(stream) != results.end()) continue;
    stream.binding = add(stream.contents->stored(), stream.range(shape), stream.itemsize,
                         stream.kind, false, shares(stream.contents));
  }
  add_tables(false);
  for (Stream& result : results) {
    result.binding = add(result.contents ? result.contents->stored() : nullptr, result.range(shape),
                         result.itemsize, result.kind, true, false);
  }
  add_tables(true);
  for (Stream& stream : fusion.streams) {
    if (stream.contents && stream.binding < 0) stream.binding = result_like(stream)->binding;
  }
  for (Streams* streams : {&fusion.streams, &results}) {
    for (Stream& stream : *streams) {
      if (stream.binding < 0) continue;
      stream.start -= parameters[stream.binding].range.begin / stream.itemsize;
    }
  }
}

int Buffers::add(Buffer* buffer, Range range, py::ssize_t itemsize, char kind, bool written,
                 bool shares) {
  for (size_t i = 0; shares && i < parameters.size(); ++i) {
    Parameter& other = parameters[i];
    if (other.buffer != buffer || other.itemsize != itemsize || other.kind != kind) continue;
    other.range = {std::min(range.begin, other.range.begin), std::max(range.end, other.range.end)};
    return i;
  }
  parameters.push_back({buffer, range, itemsize, kind, written});
  return parameters.size() - 1;
}

bool Buffers::is_wide() const {
  return std::any_of(parameters.begin(), parameters.end(), [](const Parameter& parameter) {
    return static_cast<py::ssize_t>(parameter.range.size()) >= kInt32Reach * parameter.itemsize;
  });
}

size_t Buffers::input_count() const {
  return std::count_if(parameters.begin(), parameters.end(),
                       [](const Parameter& parameter) { return !parameter.written; });
}

void Buffers::describe(Key& key, const Fusion& fusion) const {
  fusion.describe(key);
  for (const Stream& stream : fusion.streams) key.put(stream.binding);
  for (const Fusion::Table& table : fusion.tables) key.put(table.binding);
}

std::shared_ptr<GeneratedKernel> find_kernel(Device& device, const Key& key, Urgency urgency,
                                             const py::object& write,
                                             const std::function<py::tuple()>& describe,
                                             const Buffers& buffers,
                                             const std::function<size_t()>& layout_bytes,
                                             size_t scalar_bytes) {
  std::shared_ptr<GeneratedKernel> generated = cache().find(key);
  if (generated && generated->state == State::ready) return generated;
  if (!generated) cache().insert(key, generated = std::make_shared<GeneratedKernel>());

  generated->missed += urgency.saving;
  const bool is_due =
      generated->state == State::absent && generated->missed >= launches_worth_compiling;
  if (!urgency.now && !is_due) return nullptr;
  const size_t inputs = buffers.input_count(), outputs = buffers.parameters.size() - inputs;
  const py::tuple request = py::make_tuple(write, facade_of(device), describe(), inputs, outputs,
                                           py::make_tuple(layout_bytes(), scalar_bytes));
  if (urgency.now) {
    fill(*generated, generator().load(*request));
    return generated;
  }
  generated->state = State::compiling;
  if (urgency.saving < kLaunchesWorthCompiling) {
    launches_worth_compiling =
        std::min(launches_worth_compiling * kRaisedBy, kLaunchesPerCompilation);
  }
  const auto deliver = [generated](const py::object& loaded) { fill(*generated, loaded); };
  generator().load_later(py::cpp_function(deliver), *request);
  return nullptr;
}

void launch_generated(const GeneratedKernel& kernel, const Buffers& buffers, Bytes layout,
                      Bytes scalars, LaunchSize size, const std::function<void()>& check) {
  if (!size.group_size) {
    size.group_size = default_group_size(size.grid, kernel.pipeline->object->max_group_size);
  }
  if (generator().launches_through_python > 0) {
    check();
    return launch_through_python(kernel, buffers, layout, scalars, size);
  }
  InlineVector<Binding, 8> bindings;
  InlineVector<uint32_t, 8> sources;
  bool has_sources = false;
  for (const Buffers::Parameter& parameter : buffers.parameters) {
    bindings.push_back(BufferView{parameter.buffer, parameter.range.begin, parameter.range.size()});
    has_sources |= sources.push_back(parameter.sources) != 0;
  }
  size.first_at = bindings.size();
  bindings.push_back(layout);
  bindings.push_back(scalars);
  launch({*kernel.pipeline, bindings, size, &check,
          has_sources ? std::span<const uint32_t>(sources) : std::span<const uint32_t>()});
}

}  // namespace numetal::bindings
