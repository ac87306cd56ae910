// numetal._core.call_library: describes arrays to the platform's library (MPS or cuBLAS), and
// estimates the cost of each operation. core/driver.h lists the operations and their operands.
#include "bindings/conversions.h"
#include "bindings/plans/recording.h"
#include "core/host.h"

namespace numetal::bindings {
namespace {

using driver::LibraryCall;
using driver::LibraryOperation;

// Multiplications that take as long as one byte of memory traffic. An estimate: an M1's published
// arithmetic rate and bandwidth give about 20. _algorithms/matmul_pieces.py sizes its pieces by the
// same number, and tests/metal/test_mps.py checks that the two agree.
constexpr uint64_t kMultiplicationsPerByte = 32;

// Builds a call, operand by operand.
class CallBuilder {
 public:
  CallBuilder(LibraryOperation operation, Scalar scalar) : call{operation, scalar} {}

  // The call stays usable if the array holds row-major matrices, or the transposes of some.
  driver::Matrices add(py::handle operand) {
    const Array& array = ArrayBox::checked(operand);
    const Layout& layout = *array.layout;
    Dims shape(3 - layout.shape.size(), 1), strides(3 - layout.shape.size(), 0);
    shape.append(layout.shape.begin(), layout.shape.end());
    strides.append(layout.strides.begin(), layout.strides.end());

    const auto is_packed = [&](int axis) {
      return shape[axis] == 1 || strides[axis] == layout.itemsize;
    };
    const bool transposed = !is_packed(2);
    const int row_axis = transposed ? 2 : 1, column_axis = transposed ? 1 : 2;
    const py::ssize_t rows = shape[row_axis], columns = shape[column_axis];
    const py::ssize_t row_bytes = rows == 1 ? columns * layout.itemsize : strides[row_axis];
    const py::ssize_t matrix_bytes = shape[0] == 1 ? rows * row_bytes : strides[0];
    if (!device) device = &array.contents->device;
    usable &= layout.size > 0 && is_packed(column_axis) && matrix_bytes >= 0 &&
              row_bytes >= columns * layout.itemsize && &array.contents->device == device;
    buffers.push_back(array.span(kept_).buffer);
    call.operands.push_back({nullptr, size_t(layout.offset), size_t(rows), size_t(columns),
                             size_t(row_bytes), size_t(matrix_bytes), transposed});
    return call.operands.back();
  }

  // None leaves the operand out.
  driver::Matrices add_optional(py::handle operand) {
    if (!operand.is_none()) return add(operand);
    buffers.push_back(nullptr);
    return call.operands.emplace_back();
  }

  LibraryCall call;
  std::vector<Buffer*> buffers;  // One for each operand.
  Device* device = nullptr;
  bool usable = true;

 private:
  KeptBuffers kept_;
};

uint64_t matrix_bytes_of(const driver::Matrices& matrices) {
  return matrices.rows * matrices.row_bytes;
}

Work describe_matmul(CallBuilder& builder, const py::list& inputs, py::handle output) {
  const size_t batch = builder.call.batch = ArrayBox::of(output).layout->shape[0];
  const driver::Matrices left = builder.add(inputs[0]), right = builder.add(inputs[1]),
                         result = builder.add(output);
  const uint64_t bytes =
      batch * (matrix_bytes_of(left) + matrix_bytes_of(right) + matrix_bytes_of(result));
  const uint64_t multiplications = batch * left.rows * left.columns * result.columns;
  return {"kernel", "matmul (platform library)", bytes, result.rows * result.columns,
          bytes + multiplications / kMultiplicationsPerByte};
}

Work describe_matrix_sum(CallBuilder& builder, const py::list& inputs, py::handle output) {
  const driver::Matrices scales = builder.add_optional(inputs[0]),
                         bias = builder.add_optional(inputs[1]);
  const size_t terms = inputs.size() - 2;
  for (size_t i = 0; i < terms; ++i) builder.add(inputs[2 + i]);
  const driver::Matrices result = builder.add(output);
  const Work work{"kernel", "matrix_sum (platform library)", (terms + 1) * matrix_bytes_of(result),
                  result.rows * result.columns};
  // A sum that is too long for one batch is left to the built-in kernels, which run in pieces.
  builder.usable &=
      !scales.transposed && !bias.transposed && work.cost <= builder.device->stream.cost_limit();
  return work;
}

struct OperationEntry {
  std::string_view name;
  LibraryOperation operation;
  // Adds the operands in the order that core/driver.h gives, and returns the call's cost.
  Work (*describe)(CallBuilder& builder, const py::list& inputs, py::handle output);
};

constexpr OperationEntry kOperations[] = {
    {"matmul", LibraryOperation::matmul, &describe_matmul},
    {"matrix_sum", LibraryOperation::matrix_sum, &describe_matrix_sum},
};

const OperationEntry& operation_named(const std::string& name) {
  for (const OperationEntry& entry : kOperations) {
    if (entry.name == name) return entry;
  }
  throw py::value_error("no library has " + name);
}

// False if nothing was queued, so that the caller must compute the result another way.
bool call_library(const std::string& name, const py::list& inputs, py::handle result) {
  const OperationEntry& entry = operation_named(name);
  const Layout& layout = *ArrayBox::checked(result).layout;
  const bool complex = layout.dtype.kind() == 'c';
  if (layout.dtype.kind() != 'f' && !complex) return false;
  const size_t bits = layout.itemsize * (complex ? 4 : 8);
  CallBuilder builder(entry.operation, scalar_named("float" + std::to_string(bits)));
  builder.call.complex = complex;
  const Work work = entry.describe(builder, inputs, result);
  if (!builder.usable) return false;
  if (Recording::launch(builder.call, builder.buffers, work)) return true;
  const std::string warning = builder.device->driver->take_warning();
  if (!warning.empty()) host.warn(warning);
  return false;
}

}  // namespace

void bind_library_calls(py::module_& module) { module.def("call_library", &call_library); }

}  // namespace numetal::bindings
