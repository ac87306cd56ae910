// The allocations, launches and elementwise calls that a Python function made, to be made again.
#pragma once

#include <variant>

#include "bindings/array.h"
#include "bindings/graph/reduction.h"
#include "core/launch.h"

namespace numetal::bindings {

struct Allocation {
  Device* device;
  size_t length;
  Storage storage;
  bool zeroed;
};

// Contents are named by slot: first those of the call's operands, then each that it makes. An
// operand may start anywhere in its buffer: every view of its slot moves with it.
struct Plan {
  static constexpr size_t kNoSlot = -1;

  struct View {
    size_t slot = kNoSlot;
    LayoutPtr layout = {};
  };
  struct Argument {
    enum class Kind { none, buffer, bytes, threadgroup } kind = Kind::none;
    size_t slot = 0, offset = 0, length = 0;
    std::string bytes = {};
  };
  struct Dispatch {
    std::shared_ptr<Pipeline> pipeline;
    std::vector<Argument> arguments;
    LaunchSize size;
  };
  struct LibraryStep {
    const Device* device;
    driver::LibraryCall call;
    Work work;
    std::vector<size_t> slots = {};  // One for each operand.
  };
  struct Elementwise {
    enum class Use { defer, store, perform, reduce } use;
    OperationPtr operation;
    std::vector<View> operands;
    InlineVector<std::byte, 16> scalars;
    Dims shape;
    View target = {};  // A new result has only a layout.
    Reduction reduction = {};
  };
  struct Step {
    std::variant<Allocation, Dispatch, LibraryStep, Elementwise> action;
    std::vector<size_t> last_uses = {};  // Temporaries are let go as early as they can be.
  };
  struct Result {
    enum class Kind { none, operand, array, tuple, list } kind = Kind::none;
    View view = {};
    std::vector<Result> items = {};
  };

  py::object replay(std::span<PyObject* const> operands) const;

  std::vector<Step> steps;
  Result result;
  std::vector<View> operands;
  // Keeps alive the objects whose addresses are part of the plan's key.
  std::vector<py::object> key_objects;
};

}  // namespace numetal::bindings
