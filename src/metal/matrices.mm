#include "metal/matrices.h"

#import <MetalPerformanceShaders/MetalPerformanceShaders.h>

#include <algorithm>

#include "metal/foundation.h"
#include "metal/kernels/data_types.h"
#include "metal/resources.h"

namespace numetal::metal {
namespace {

using driver::Matrices;

// MPS keeps byte offsets in 32 signed bits, and writes NaNs as they near the limit.
constexpr size_t kMaxBytes = size_t{1} << 30;
// Products have been reported wrong from a side of 32767, and from a batch of 65536.
constexpr size_t kMaxSide = 32766;
// Making a kernel is slow, and a program goes round a few shapes.
constexpr size_t kKeptKernels = 64;

// The stride of an axis of length one is arbitrary, but MPS checks it.
Matrices with_plain_strides(Matrices matrices, size_t batch, Scalar scalar) {
  if (matrices.rows == 1) matrices.row_bytes = matrices.columns * size_of(scalar);
  if (batch == 1) matrices.matrix_bytes = matrices.rows * matrices.row_bytes;
  return matrices;
}

// Only dense matrices: half-precision products with padded rows have been reported wrong.
bool can_describe(const Matrices& given, size_t batch, Scalar scalar) {
  const Matrices matrices = with_plain_strides(given, batch, scalar);
  const size_t element = size_of(scalar);
  return std::max({batch, matrices.rows, matrices.columns}) <= kMaxSide &&
         matrices.offset % element == 0 && matrices.row_bytes == matrices.columns * element &&
         matrices.matrix_bytes == matrices.rows * matrices.row_bytes &&
         matrices.offset + batch * matrices.matrix_bytes <= kMaxBytes;
}

bool has_mps(const Gpu& gpu) { return !gpu.paravirtual && MPSSupportsMTLDevice(gpu.device); }

size_t interior_columns(const driver::MatrixProduct& product) {
  return product.left.transposed ? product.left.rows : product.left.columns;
}

MPSDataType data_type(Scalar scalar) {
  return scalar == Scalar::float16 ? MPSDataTypeFloat16 : MPSDataTypeFloat32;
}

MPSMatrix* mps_matrix(const Matrices& given, size_t batch, Scalar scalar) {
  const Matrices matrices = with_plain_strides(given, batch, scalar);
  MPSMatrixDescriptor* descriptor =
      [MPSMatrixDescriptor matrixDescriptorWithRows:matrices.rows
                                            columns:matrices.columns
                                           matrices:batch
                                           rowBytes:matrices.row_bytes
                                        matrixBytes:matrices.matrix_bytes
                                           dataType:data_type(scalar)];
  return [[MPSMatrix alloc] initWithBuffer:buffer_of(matrices.buffer)
                                    offset:matrices.offset
                                descriptor:descriptor];
}

MPSVector* mps_vector(const Matrices& row) {
  if (!row.buffer) return nil;
  MPSVectorDescriptor* descriptor =
      [MPSVectorDescriptor vectorDescriptorWithLength:row.columns dataType:MPSDataTypeFloat32];
  return [[MPSVector alloc] initWithBuffer:buffer_of(row.buffer) descriptor:descriptor];
}

}  // namespace

size_t result_bytes(const driver::MatrixProduct& product) {
  return product.batch * product.result.rows * product.result.columns * size_of(product.scalar);
}

void MatrixKernels::describe_limits(driver::Traits& traits) const {
  if (!has_mps(gpu_)) return;
  traits.matrix_side_limit = kMaxSide;
  traits.matrix_bytes_limit = kMaxBytes;
}

bool MatrixKernels::supports(const driver::MatrixProduct& product) const {
  AutoreleasePool pool;
  const Scalar scalar = product.scalar;
  if ((scalar != Scalar::float32 && scalar != Scalar::float16) || !has_mps(gpu_)) return false;
  for (const Matrices& operand : {product.left, product.right, product.result}) {
    if (!can_describe(operand, product.batch, scalar)) return false;
  }
  const Matrices result = with_plain_strides(product.result, product.batch, scalar);
  const size_t reach = (result.rows + 2 * interior_columns(product)) * result.row_bytes;
  // A blit clears the result first.
  const bool fillable = result.offset % 4 == 0 && result_bytes(product) % 4 == 0;
  return reach <= kMaxBytes && fillable && !result.transposed &&
         result.buffer != product.left.buffer && result.buffer != product.right.buffer;
}

bool MatrixKernels::supports(const driver::MatrixSum& sum) const {
  AutoreleasePool pool;
  // Nothing says in what precision it adds halves, nor that it honours a buffer's offset.
  if (sum.scalar != Scalar::float32 || sum.terms.size() < 2 || !has_mps(gpu_)) return false;
  const auto plain = [&](const Matrices& matrix) {
    return matrix.offset == 0 && !matrix.transposed && can_describe(matrix, 1, sum.scalar);
  };
  const auto good_input = [&](const Matrices& input) {
    return !input.buffer || (plain(input) && input.buffer != sum.result.buffer);
  };
  return plain(sum.result) && good_input(sum.scales) && good_input(sum.bias) &&
         std::all_of(sum.terms.begin(), sum.terms.end(), good_input);
}

template <class Make>
id MatrixKernels::kept_or_made(const Key& key, Make make) {
  const auto found = std::find_if(recent_.begin(), recent_.end(),
                                  [&](const auto& kept) { return kept.first == key; });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    id kernel = make();
    if (!kernel) throw DeviceError("MPS could not make a matrix kernel for " + gpu_.name);
    recent_.emplace_front(key, kernel);
    if (recent_.size() > kKeptKernels) recent_.pop_back();
  }
  return recent_.front().second;
}

void MatrixKernels::encode(id<MTLCommandBuffer> commands, const driver::MatrixProduct& product) {
  const Key key{Operation::product,        product.result.rows,     product.result.columns,
                interior_columns(product), product.left.transposed, product.right.transposed};
  MPSMatrixMultiplication* kernel = kept_or_made(key, [&] {
    return [[MPSMatrixMultiplication alloc] initWithDevice:commands.device
                                             transposeLeft:product.left.transposed
                                            transposeRight:product.right.transposed
                                                resultRows:product.result.rows
                                             resultColumns:product.result.columns
                                           interiorColumns:interior_columns(product)
                                                     alpha:1
                                                      beta:0];
  });
  kernel.batchSize = product.batch;
  [kernel encodeToCommandBuffer:commands
                     leftMatrix:mps_matrix(product.left, product.batch, product.scalar)
                    rightMatrix:mps_matrix(product.right, product.batch, product.scalar)
                   resultMatrix:mps_matrix(product.result, product.batch, product.scalar)];
}

void MatrixKernels::encode(id<MTLCommandBuffer> commands, const driver::MatrixSum& sum) {
  const Key key{Operation::sum,   sum.result.rows, sum.result.columns,
                sum.terms.size(), false,           false};
  MPSMatrixSum* kernel = kept_or_made(key, [&] {
    return [[MPSMatrixSum alloc] initWithDevice:commands.device
                                          count:sum.terms.size()
                                           rows:sum.result.rows
                                        columns:sum.result.columns
                                      transpose:NO];
  });
  NSMutableArray<MPSMatrix*>* terms = [[NSMutableArray alloc] init];
  for (const Matrices& term : sum.terms) [terms addObject:mps_matrix(term, 1, sum.scalar)];
  [kernel encodeToCommandBuffer:commands
                 sourceMatrices:terms
                   resultMatrix:mps_matrix(sum.result, 1, sum.scalar)
                    scaleVector:mps_vector(sum.scales)
                   offsetVector:nil
                     biasVector:mps_vector(sum.bias)
                     startIndex:0];
}

}  // namespace numetal::metal
