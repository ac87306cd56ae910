// How _expressions/ and _algorithms/reduce.py hand their calls to the graph.
#include "bindings/graph/calls.h"

#include "bindings/devices.h"
#include "bindings/graph/evaluation.h"
#include "bindings/graph/words.h"
#include "bindings/kernels.h"
#include "bindings/launches/repeats.h"
#include "bindings/plans/recording.h"

namespace numetal::bindings {
namespace {

using namespace py::literals;

template <class Enum>
Enum named(const std::string& name, std::initializer_list<std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw py::value_error("no such kind: " + name);
  return static_cast<Enum>(found - names.begin());
}

Operation* new_operation(Device& device, py::object function, const std::string& kind,
                         size_t streams, const std::vector<std::string>& tables,
                         const std::vector<py::dtype>& constants, uint32_t weight, uint32_t cost) {
  auto operation = std::make_unique<Operation>(
      Operation{device,
                std::move(function),
                named<Operation::Kind>(kind, {"formula", "copy", "fill"}),
                streams,
                {},
                {},
                1,
                weight,
                cost});
  for (const std::string& access : tables) {
    operation->tables.push_back(named<Operation::Access>(access, {"read", "write", "atomic"}));
  }
  size_t offset = 0;
  for (const py::dtype& dtype : constants) {
    operation->constants.push_back({dtype.kind(), offset, static_cast<size_t>(dtype.itemsize())});
    offset += dtype.itemsize();
    operation->scalar_alignment = std::max<size_t>(operation->scalar_alignment, dtype.alignment());
  }
  return operation.release();
}

// An Array, or a position's dtype, shape, strides and start.
Operand operand_from(py::handle value) {
  if (ArrayBox::holds(value)) return ArrayBox::of(value).operand();
  auto [dtype, shape, strides, start] =
      value.cast<std::tuple<py::dtype, Dims, Dims, py::ssize_t>>();
  for (py::ssize_t& stride : strides) stride *= dtype.itemsize();
  return {nullptr,
          Layout::make(dtype, std::move(shape), std::move(strides), start * dtype.itemsize())};
}

// An Operation, its operands and the bytes of its scalars.
using CallTuple = std::tuple<Operation*, py::list, py::bytes>;

Call call_from(const CallTuple& from) {
  const auto& [operation, operands, scalars] = from;
  const Bytes bytes = bytes_of(scalars);
  Call call{operation, {}, {bytes.data(), bytes.data() + bytes.size()}};
  for (py::handle operand : operands) call.operands.push_back(operand_from(operand));
  return call;
}

py::object deferred(Call call, py::dtype dtype, Dims shape) {
  auto layout = Layout::dense(std::move(dtype), std::move(shape));
  Handle contents = Recording::defer(std::move(call), layout);
  return ArrayBox::make({std::move(contents), std::move(layout)});
}

py::object reduced(const CallTuple& call, const Dims& shape, Reducer* reducer, const Dims& axes,
                   bool keepdims, double correction) {
  Reduction reduction{reducer, 0, keepdims, correction};
  for (const py::ssize_t axis : axes) reduction.axes |= uint64_t{1} << axis;
  auto layout = Layout::dense(reducer->result, reduction.result_shape(shape));
  return ArrayBox::make({Recording::reduce(call_from(call), shape, reduction), std::move(layout)});
}

void bind_switches(py::module_& module) {
  module.def("set_generator", [](py::object write_elementwise, py::object word_operation,
                                 py::object load, py::object load_later) {
    generator().write_elementwise = std::move(write_elementwise);
    generator().word_operation = std::move(word_operation);
    generator().load = std::move(load);
    generator().load_later = std::move(load_later);
  });
  module.def("forget_generated_kernels", [] {
    Repeat::forget_all();
    forget_generated_kernels();
  });
  module.def("set_deferring", [](bool defers) { return std::exchange(defers_calls, defers); });
  module.def("set_compiling_at_once",
             [](bool at_once) { return std::exchange(generator().compiles_at_once, at_once); });
  module.def("launch_through_python",
             [](bool through) { generator().launches_through_python += through ? 1 : -1; });
  module.def("enter_fuse", [] { fuse_depth += 1; });
  module.def("leave_fuse", [] { fuse_depth -= 1; });
  module.def("in_fuse", [] { return fuse_depth > 0; });
}

// From an Array, or a nest of tuples, lists and dicts.
void add_pending(py::handle value, Roots& wanted) {
  if (ArrayBox::holds(value)) {
    const ContentsPtr& contents = ArrayBox::of(value).contents.shared();
    if (contents->node()) wanted.push_back(contents);
  } else if (PyDict_Check(value.ptr())) {
    add_pending(steal(PyDict_Values(value.ptr())), wanted);
  } else if (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr())) {
    if (Py_EnterRecursiveCall(" in nm.evaluate") != 0) throw py::error_already_set();
    struct Nesting {
      ~Nesting() { Py_LeaveRecursiveCall(); }
    } nesting;
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(value.ptr()); ++i) {
      add_pending(PySequence_Fast_GET_ITEM(value.ptr(), i), wanted);
    }
  }
}

}  // namespace

void evaluate_arrays(std::span<PyObject* const> values) {
  Roots wanted;
  for (PyObject* value : values) add_pending(value, wanted);
  evaluate_together(wanted);
}

void bind_graph(py::module_& module) {
  py::class_<Operation, std::unique_ptr<Operation, py::nodelete>>(module, "Operation")
      .def(py::init(&new_operation));
  py::class_<Reducer, std::unique_ptr<Reducer, py::nodelete>>(module, "Reducer")
      .def(py::init([](py::object write_kernel, py::dtype result, size_t state_bytes,
                       size_t divisor_bytes, uint32_t cost, bool uses_positions) {
        return new Reducer(Reducer{std::move(write_kernel), std::move(result), state_bytes,
                                   divisor_bytes, cost, uses_positions});
      }));

  module.def("defer", [](const CallTuple& call, Dims shape, py::dtype dtype) {
    return deferred(call_from(call), std::move(dtype), std::move(shape));
  });
  module.def("store", [](const CallTuple& call, py::handle target) {
    Recording::store(call_from(call), ArrayBox::checked(target).operand());
  });
  module.def("perform", [](const CallTuple& call, const Dims& shape) {
    Recording::perform(call_from(call), shape);
  });
  module.def("reduce", &reduced);

  module.def("is_one_word",
             [](py::handle array) { return is_one_word(*ArrayBox::checked(array).layout); });
  module.def("copy", [](py::handle source) {
    const Array& array = ArrayBox::checked(source);
    return deferred(copy_of(array.operand()), array.layout->dtype, array.layout->shape);
  });
  module.def("assign", [](py::handle target, py::handle source) {
    Recording::store(copy_of(ArrayBox::checked(source).operand()),
                     ArrayBox::checked(target).operand());
  });
  module.def("full", [](Device& device, Dims shape, py::dtype dtype, const py::bytes& item) {
    return deferred(fill_with(device, bytes_of(item)), std::move(dtype), std::move(shape));
  });
  module.def("fill", [](py::handle target, const py::bytes& item) {
    const Array& array = ArrayBox::checked(target);
    Recording::store(fill_with(array.contents->device, bytes_of(item)), array.operand());
  });

  module.def("is_short_reduction", &is_short_reduction);
  module.def("evaluate", [](py::handle arrays) { evaluate_arrays({&arrays.ptr(), 1}); });
  module.def("evaluate_readers_of_views", &evaluate_readers_of_views);
  bind_switches(module);
}

}  // namespace numetal::bindings
