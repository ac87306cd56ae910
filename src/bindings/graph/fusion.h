// Joins calls and the pending nodes that they read into the description of one kernel.
//
// The kernel visits each element of one shape. A node is joined through the view by which it is
// read, so the strides of its own operands are restated over that shape. A node that cannot be
// joined, or is cheaper to store, is listed as an obstacle: evaluate those, and start again.
#pragma once

#include "bindings/graph/contents.h"
#include "bindings/recent.h"

namespace numetal::bindings {

// One operand or result that a kernel walks. Strides and start are in elements.
struct Stream {
  Contents* contents = nullptr;  // Null for a position, and for a result that is not stored yet.
  Dims strides;
  py::ssize_t start = 0, itemsize = 0;
  char kind = 0;
  int binding = -1;  // Its buffer parameter, if it has one.

  // `layout`, broadcast to `rank` axes.
  static Stream of(Contents* contents, const Layout& layout, size_t rank);
  // The bytes that it reaches.
  Range range(const Dims& shape) const;
  bool same_elements(const Stream& other, const Dims& shape) const;
};

using Streams = InlineVector<Stream, 6>;

// Loading one byte takes about as long as operations of this Operation::cost. From the published
// rates of an H100, and of an x86-64 core with AVX-512.
inline constexpr uint32_t kByteCost = 8;

class Fusion {
 public:
  // A step's number, or the complement of a stream's or a table's.
  using Value = int;

  struct Step {
    OperationPtr operation;
    InlineVector<Value, 4> inputs;
    LayoutPtr filled;  // Gives a fill its dtype.
  };
  struct Table {
    Operand array;
    Operation::Access access;
    int binding = -1;
  };
  // A pending node, as the kernel computes it.
  struct Joined {
    ContentsPtr contents;
    uint64_t generation;
    Stream view;
    Value value;
    uint32_t cost;        // Its own and its inputs', with their loads.
    bool whole;           // The kernel computes each of its elements, in C order.
    bool outlives;        // Something outside the kernel may still want it.
    size_t streams_then;  // How many streams and tables the kernel had when it was complete.
  };

  explicit Fusion(Dims extents);
  Fusion(const Fusion&) = delete;

  // The call's streams broadcast to `shape`.
  void add_result(const Call& call);
  // It is pending, and has as many elements as `shape`.
  void add_result(Contents& contents);
  // Call after the last result.
  void finish();

  // Which streams and tables a value is computed from, as bits in that order.
  uint64_t sources_of(Value value) const;
  // False if another thread has evaluated a node, after which it may have overwritten its operands.
  bool is_current() const;
  void describe(Key& key) const;
  // The steps and the results, for _expressions/composition.py.
  py::tuple description() const;
  uint32_t weight() const;
  uint32_t cost() const;

  const Dims shape;
  py::ssize_t size = 1;
  Streams streams;
  InlineVector<Table, 2> tables;
  InlineVector<Step, 4> steps;
  InlineVector<Value, 2> results;
  InlineVector<Joined, 4> joined;  // Each comes after its inputs.
  InlineVector<ContentsPtr, 2> obstacles;
  InlineVector<std::byte, 64> scalars;  // The bytes of the kernel's struct Scalars.

 private:
  struct Computed {
    Value value;
    uint32_t cost;
  };

  Computed add_call(const Call& call, const LayoutPtr& result, const Stream* view);
  Computed add_operand(Stream view);
  bool is_worth_joining(const Node& node, const Stream& view, bool is_joined_already) const;
  void add_obstacle(Contents& contents);
  void merge_equal_streams();

  const uint64_t walk_ = ++Contents::walks;
  size_t scalar_alignment_ = 1;
  // Keeps the streams' buffers where they are while the launch waits.
  InlineVector<std::shared_ptr<Buffer>, 6> kept_;
};

}  // namespace numetal::bindings
