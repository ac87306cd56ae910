// Describes arrays to the platform's matrix library.
#include "bindings/plans/recording.h"
#include "core/host.h"

namespace numetal::bindings {
namespace {

std::optional<Scalar> scalar_of(py::handle array) {
  const Layout& layout = *ArrayBox::checked(array).layout;
  if (layout.dtype.kind() != 'f') return std::nullopt;
  return layout.itemsize == 2 ? Scalar::float16 : Scalar::float32;
}

// Gathers operands, and notes whether each is a row-major matrix or the transpose of one.
class Operands {
 public:
  driver::Matrices add(py::handle operand) {
    const Array& array = ArrayBox::checked(operand);
    const Layout& layout = *array.layout;
    Dims shape = layout.shape, strides = layout.strides;
    shape.insert(shape.begin(), 3 - shape.size(), 1);
    strides.insert(strides.begin(), 3 - strides.size(), 0);

    const auto is_packed = [&](int axis) {
      return shape[axis] == 1 || strides[axis] == layout.itemsize;
    };
    const bool transposed = !is_packed(2);
    const int row_axis = transposed ? 2 : 1, column_axis = transposed ? 1 : 2;
    const py::ssize_t rows = shape[row_axis], columns = shape[column_axis];
    const py::ssize_t row_bytes = rows == 1 ? columns * layout.itemsize : strides[row_axis];
    const py::ssize_t matrix_bytes = shape[0] == 1 ? rows * row_bytes : strides[0];
    usable &= layout.size > 0 && is_packed(column_axis) && matrix_bytes >= 0 &&
              row_bytes >= columns * layout.itemsize &&
              (buffers.empty() || &array.buffer->device == &buffers[0]->device);
    buffers.push_back(array.buffer.get());
    return {nullptr,           size_t(layout.offset), size_t(rows), size_t(columns),
            size_t(row_bytes), size_t(matrix_bytes),  transposed};
  }

  std::vector<Buffer*> buffers;
  bool usable = true;
};

bool matmul(py::handle left, py::handle right, py::handle result) {
  const auto scalar = scalar_of(result);
  if (!scalar) return false;
  Operands operands;
  const size_t batch = ArrayBox::of(result).layout->shape.at(0);
  const driver::MatrixProduct product{*scalar, batch, operands.add(left), operands.add(right),
                                      operands.add(result)};
  if (!operands.usable) return false;
  if (Recording::launch(product, operands.buffers)) return true;
  const std::string warning = operands.buffers[0]->device.driver->take_warning();
  if (!warning.empty()) host.warn(warning);
  return false;
}

bool matrix_sum(const py::sequence& terms, py::handle scales, py::handle bias, py::handle result) {
  const auto scalar = scalar_of(result);
  if (!scalar) return false;
  Operands operands;
  driver::MatrixSum sum;
  sum.scalar = *scalar;
  for (py::handle term : terms) sum.terms.push_back(operands.add(term));
  if (!scales.is_none()) sum.scales = operands.add(scales);
  if (!bias.is_none()) sum.bias = operands.add(bias);
  sum.result = operands.add(result);
  return operands.usable && !sum.scales.transposed && !sum.bias.transposed &&
         Recording::launch(std::move(sum), operands.buffers);
}

bool call_library(const std::string& operation, const py::list& inputs, py::handle result) {
  if (operation == "matmul") return matmul(inputs[0], inputs[1], result);
  if (operation != "matrix_sum") throw py::value_error("no library has " + operation);
  const py::list terms = inputs[py::slice(2, inputs.size(), 1)];
  return matrix_sum(terms, inputs[0], inputs[1], result);
}

}  // namespace

void bind_matrices(py::module_& module) { module.def("call_library", &call_library); }

}  // namespace numetal::bindings
