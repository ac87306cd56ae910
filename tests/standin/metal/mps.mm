// MPS's matrix product and sum, with its checks and its reported faults.
#import <MetalPerformanceShaders/MetalPerformanceShaders.h>

#include <cmath>

#include "standin/metal/commands/command_buffer.h"
#include "standin/metal/commands/watchdog.h"
#include "standin/metal/control.h"
#include "standin/metal/resources.h"
#include "standin/metal/shaders/subnormals.h"

using standin::require;

namespace {

struct Layout {
  size_t rows, columns, matrices, row_bytes, matrix_bytes;
  MPSDataType type;

  size_t element_bytes() const { return type == MPSDataTypeFloat16 ? 2 : 4; }
};

struct Matrices {
  StandinBuffer* buffer;
  size_t offset;
  Layout layout;

  std::byte* address(size_t matrix, size_t row, size_t column) const {
    return buffer->memory->contents() + offset + matrix * layout.matrix_bytes +
           row * layout.row_bytes + column * layout.element_bytes();
  }

  // As floats, row by row.
  std::vector<float> load(size_t matrix, bool transposed = false) const {
    std::vector<float> values(layout.rows * layout.columns);
    for (size_t row = 0; row < layout.rows; ++row) {
      for (size_t column = 0; column < layout.columns; ++column) {
        const std::byte* place = address(matrix, row, column);
        values[transposed ? column * layout.rows + row : row * layout.columns + column] =
            layout.type == MPSDataTypeFloat16 ? *reinterpret_cast<const _Float16*>(place)
                                              : *reinterpret_cast<const float*>(place);
      }
    }
    return values;
  }

  void store(size_t matrix, const std::vector<float>& values) const {
    buffer->gpu_modified = true;
    for (size_t i = 0; i < values.size(); ++i) {
      std::byte* place = address(matrix, i / layout.columns, i % layout.columns);
      if (layout.type == MPSDataTypeFloat16) {
        *reinterpret_cast<_Float16*>(place) = static_cast<_Float16>(values[i]);
      } else {
        *reinterpret_cast<float*>(place) = values[i];
      }
    }
  }
};

Matrices checked_matrices(id<MTLBuffer> buffer, size_t offset, const Layout& layout) {
  require(layout.rows > 0 && layout.columns > 0 && layout.matrices > 0, "an empty MPS operand");
  require(offset % layout.element_bytes() == 0, "an MPS operand must start on an element");
  // MPS takes padding, but has been reported to get some padded products wrong with no error.
  require(layout.row_bytes == layout.columns * layout.element_bytes() &&
              layout.matrix_bytes == layout.rows * layout.row_bytes,
          "an MPS operand is not dense");
  require(offset + layout.matrices * layout.matrix_bytes <= buffer.length,
          "an MPS operand is past the end of its buffer");
  return {(StandinBuffer*)buffer, offset, layout};
}

void check_shape(const Matrices& operand, size_t rows, size_t columns, bool transposed = false) {
  if (transposed) std::swap(rows, columns);
  require(operand.layout.rows == rows && operand.layout.columns == columns,
          "an MPS operand has the wrong size");
}

void check_input(const Matrices& input, const Matrices& result) {
  require(input.buffer != result.buffer, "an MPS result aliases an input");
  require(input.buffer->gpu == result.buffer->gpu, "the object belongs to another device");
}

// MPS opens and ends an encoder of its own.
void encode(id<MTLCommandBuffer> given, const std::string& label, uint64_t steps,
            standin::Command work) {
  StandinCommandBuffer* commands = (StandinCommandBuffer*)given;
  require(!commands->gpu->model.paravirtual, "MPS does not support the paravirtual GPU");
  [commands encoderOpened];
  const bool flushes = commands->gpu->model.flushes_subnormals();
  const auto watched = [=, work = std::move(work)] {
    standin::add_work(steps);
    const standin::FlushedSubnormals flushed(flushes);
    work();
  };
  [commands add:watched label:label];
  [commands encoderEnded];
  ++standin::counts.mps;
}

struct Product {
  bool transpose_left, transpose_right;
  size_t rows, columns, interior;
  float alpha, beta;

  // The watchdog's steps: a SIMD group does 32 multiplications in one.
  uint64_t steps() const { return (rows + 31) / 32 * columns * interior; }

  void run(const Matrices& left, const Matrices& right, const Matrices& result,
           size_t matrix) const {
    const std::vector<float> a = left.load(matrix, transpose_left);
    const std::vector<float> b = right.load(matrix, transpose_right);
    std::vector<float> c = result.load(matrix);
    for (size_t row = 0; row < rows; ++row) {
      float* sums = &c[row * columns];
      const bool overflows = (row + 2 * interior) * result.layout.row_bytes >= size_t{1} << 31;
      for (size_t column = 0; column < columns; ++column) sums[column] *= overflows ? NAN : beta;
      for (size_t k = 0; k < interior; ++k) {
        const float factor = alpha * a[row * interior + k];
        for (size_t column = 0; column < columns; ++column) {
          sums[column] += factor * b[k * columns + column];
        }
      }
    }
    result.store(matrix, c);
  }
};

}  // namespace

// It says yes even to the paravirtual GPU, where MPS is known to give wrong answers.
BOOL MPSSupportsMTLDevice(id<MTLDevice> device) { return device != nil; }

@implementation MPSMatrixDescriptor {
 @public
  Layout _layout;
}
+ (instancetype)matrixDescriptorWithRows:(NSUInteger)rows
                                 columns:(NSUInteger)columns
                                matrices:(NSUInteger)matrices
                                rowBytes:(NSUInteger)rowBytes
                             matrixBytes:(NSUInteger)matrixBytes
                                dataType:(MPSDataType)dataType {
  MPSMatrixDescriptor* descriptor = [[self alloc] init];
  descriptor->_layout = {rows, columns, matrices, rowBytes, matrixBytes, dataType};
  return descriptor;
}
@end

@implementation MPSMatrix {
 @public
  Matrices _matrices;
}
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer
                        offset:(NSUInteger)offset
                    descriptor:(MPSMatrixDescriptor*)descriptor {
  _matrices = checked_matrices(buffer, offset, descriptor->_layout);
  return self;
}
@end

@implementation MPSVectorDescriptor {
 @public
  Layout _layout;
}
+ (instancetype)vectorDescriptorWithLength:(NSUInteger)length dataType:(MPSDataType)dataType {
  MPSVectorDescriptor* descriptor = [[self alloc] init];
  Layout& layout = descriptor->_layout = {1, length, 1, 0, 0, dataType};
  layout.row_bytes = layout.matrix_bytes = length * layout.element_bytes();
  return descriptor;
}
@end

@implementation MPSVector {
 @public
  Matrices _row;
}
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer descriptor:(MPSVectorDescriptor*)descriptor {
  _row = checked_matrices(buffer, 0, descriptor->_layout);
  return self;
}
@end

@implementation MPSMatrixMultiplication {
  Product _product;
}
- (instancetype)initWithDevice:(id<MTLDevice>)device
                 transposeLeft:(BOOL)transposeLeft
                transposeRight:(BOOL)transposeRight
                    resultRows:(NSUInteger)rows
                 resultColumns:(NSUInteger)columns
               interiorColumns:(NSUInteger)interior
                         alpha:(double)alpha
                          beta:(double)beta {
  _product = {transposeLeft != NO, transposeRight != NO, rows, columns, interior,
              float(alpha),        float(beta)};
  _batchSize = 1;
  ++standin::counts.mps_kernels;
  return self;
}

- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands
                   leftMatrix:(MPSMatrix*)leftMatrix
                  rightMatrix:(MPSMatrix*)rightMatrix
                 resultMatrix:(MPSMatrix*)resultMatrix {
  const Matrices left = leftMatrix->_matrices, right = rightMatrix->_matrices;
  const Matrices result = resultMatrix->_matrices;
  check_shape(left, _product.rows, _product.interior, _product.transpose_left);
  check_shape(right, _product.interior, _product.columns, _product.transpose_right);
  check_shape(result, _product.rows, _product.columns);
  for (const Matrices& input : {left, right}) {
    check_input(input, result);
    require(input.layout.type == result.layout.type, "MPS operands have different types");
  }
  for (const Matrices& operand : {left, right, result}) {
    require(operand.layout.matrices >= _batchSize, "an MPS operand is shorter than the batch");
  }
  encode(commands, "MPSMatrixMultiplication", _batchSize * _product.steps(),
         [=, product = _product, batch = _batchSize] {
           for (size_t matrix = 0; matrix < batch; ++matrix)
             product.run(left, right, result, matrix);
         });
}
@end

@implementation MPSMatrixSum {
  size_t _count, _rows, _columns;
}
- (instancetype)initWithDevice:(id<MTLDevice>)device
                         count:(NSUInteger)count
                          rows:(NSUInteger)rows
                       columns:(NSUInteger)columns
                     transpose:(BOOL)transpose {
  require(count >= 2, "MPSMatrixSum needs two or more matrices");
  require(!transpose, "the stand-in's MPSMatrixSum does not transpose");
  ++standin::counts.mps_kernels;
  _count = count;
  _rows = rows;
  _columns = columns;
  return self;
}

- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands
               sourceMatrices:(NSArray<MPSMatrix*>*)sources
                 resultMatrix:(MPSMatrix*)resultMatrix
                  scaleVector:(MPSVector*)scales
                 offsetVector:(MPSVector*)offsets
                   biasVector:(MPSVector*)bias
                   startIndex:(NSUInteger)start {
  require(!offsets && start == 0, "the stand-in's MPSMatrixSum takes no offsets");
  require(sources.count == _count, "MPSMatrixSum was made for another count");
  const Matrices result = resultMatrix->_matrices;
  check_shape(result, _rows, _columns);
  for (MPSMatrix* source in sources) {
    check_shape(source->_matrices, _rows, _columns);
    check_input(source->_matrices, result);
  }
  if (scales) check_shape(scales->_row, 1, _count);
  if (scales) require(scales->_row.layout.type == MPSDataTypeFloat32, "scales must be float32");
  if (bias) check_shape(bias->_row, 1, _columns);

  encode(
      commands, "MPSMatrixSum", _count * _rows * _columns, [=, count = _count, columns = _columns] {
        const std::vector<float> factors = scales ? scales->_row.load(0) : std::vector(count, 1.0f);
        const std::vector<float> added = bias ? bias->_row.load(0) : std::vector(columns, 0.0f);
        std::vector<float> sum(result.layout.rows * columns);
        size_t position = 0;
        for (MPSMatrix* source in sources) {
          const std::vector<float> term = source->_matrices.load(0);
          for (size_t i = 0; i < sum.size(); ++i) sum[i] += factors[position] * term[i];
          ++position;
        }
        for (size_t i = 0; i < sum.size(); ++i) sum[i] += added[i % columns];
        result.store(0, sum);
      });
}
@end
