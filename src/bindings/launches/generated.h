// The kernels that Python writes for a Fusion: their parameters, their cache, and their launch.
#pragma once

#include "bindings/graph/fusion.h"

namespace numetal::bindings {

// Metal has 31 buffer slots, and a kernel needs a few for its other arguments.
inline constexpr size_t kMaxBuffers = 28;
// As in _arrays/strides.py: offsets below this are computed in 32 bits.
inline constexpr py::ssize_t kInt32Reach = (py::ssize_t{1} << 31) - (1 << 20);
inline constexpr py::ssize_t kGroupSize = 256;
// Below this many elements a kernel for the layout would not repay its compilation, unless it is
// used often. An estimate.
inline constexpr py::ssize_t kTunedSize = 1 << 14;
// A CPU's vector loop gains nothing on fewer elements than the first of these. Above that, it saves
// about the time of a launch for each of the second. Estimates.
inline constexpr py::ssize_t kFewestVectorElements = 128;
inline constexpr double kVectorElementsPerLaunch = 1024;
inline constexpr py::ssize_t kWideLoadBytes = 16;  // Four words, the widest vector of them.

// In place of a step that a kernel's text holds: it reads the step from its layout.
inline constexpr int kAnyStep = 99;

// A CPU vectorises a loop with these steps by shuffling. With any other it must gather, or not
// vectorise: a power of 3-vectors' lengths took 32 ns an element that way, and 5 ns this way.
inline int step_in_text(py::ssize_t step) { return step >= -1 && step <= 4 ? step : kAnyStep; }

inline py::ssize_t ceil_div(py::ssize_t a, py::ssize_t b) { return (a + b - 1) / b; }

inline Size3 grid_of(py::ssize_t count) {
  if (count <= UINT32_MAX) return {static_cast<uint32_t>(count), 1, 1};
  throw py::value_error("this call needs more than 2**32 threads; work on the array in parts");
}

struct GeneratedKernel {
  bool is_compiled() const {
    const BackgroundPipeline* background = pipeline ? pipeline->background : nullptr;
    return !background || background->state() == BackgroundPipeline::State::ready;
  }

  enum class State { absent, compiling, ready, failed } state = State::absent;
  py::object kernel;
  std::shared_ptr<Pipeline> pipeline;
  double missed = 0;  // The time that it would have saved so far, in launches.
};

// The functions of _runtime/compiling.py and _expressions/, and the switches that Python sets.
struct Generator {
  py::object write_elementwise, word_operation, load, load_later;
  bool compiles_at_once = false;
  // The checker sees only the launches that go through Python.
  int launches_through_python = 0;
};

Generator& generator();
void forget_generated_kernels();

// Thrown before anything is encoded, if another thread has changed what a launch was made from.
struct Outdated : std::exception {};

// A kernel's buffer parameters: first those that it only reads.
class Buffers {
 public:
  struct Parameter {
    Buffer* buffer;  // Null for a new result, until `set`.
    Range range;
    py::ssize_t itemsize;
    char kind;
    bool written;
    uint32_t sources = 0;  // See Launch::sources.
  };

  // Gives each stream and table its `binding`, and makes each start relative to it. A stream that
  // walks the same elements as one of `results` shares its parameter, since Metal forbids aliases.
  Buffers(Fusion& fusion, Streams& results);

  // Whether 32-bit offsets cannot reach every element.
  bool is_wide() const;
  size_t input_count() const;
  void describe(Key& key, const Fusion& fusion) const;

  InlineVector<Parameter, 6> parameters;

 private:
  int add(Buffer* buffer, Range range, py::ssize_t itemsize, char kind, bool written, bool shares);
};

// How soon a kernel is wanted.
struct Urgency {
  bool now = false;
  double saving = 0;  // The time that it would save in this call, in launches.
};

// Null if it is not ready yet. `describe` gives the arguments of `write`, and runs only to compile.
std::shared_ptr<GeneratedKernel> find_kernel(Device& device, const Key& key, Urgency urgency,
                                             const py::object& write,
                                             const std::function<py::tuple()>& describe,
                                             const Buffers& buffers,
                                             const std::function<size_t()>& layout_bytes,
                                             size_t scalar_bytes);

// A kernel's first constant: integers of 32 bits, or of 64 if `wide`.
class Indices {
 public:
  explicit Indices(bool wide) : wide_(wide) {}

  void put(py::ssize_t value) {
    put_bytes(static_cast<int32_t>(value));
    if (wide_) put_bytes(static_cast<int32_t>(value >> 32));
  }
  template <class T>
  void put_bytes(T value) {
    uint32_t words[sizeof value / sizeof(uint32_t)];
    std::memcpy(words, &value, sizeof value);
    for (const uint32_t word : words) words_.push_back(word);
  }
  void pad_to(size_t alignment) {
    while (bytes().size() % alignment) words_.push_back(0);
  }
  Bytes bytes() const { return std::as_bytes(std::span(words_)); }

 private:
  bool wide_;
  InlineVector<uint32_t, 128> words_;
};

// `size` needs only its grid, group and cost, `in_place` and `fills`. `check` may throw Outdated.
void launch_generated(const GeneratedKernel& kernel, const Buffers& buffers, Bytes layout,
                      Bytes scalars, LaunchSize size, const std::function<void()>& check);

}  // namespace numetal::bindings
