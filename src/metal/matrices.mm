#include "metal/matrices.h"

#import <MetalPerformanceShaders/MetalPerformanceShaders.h>

#include <algorithm>

#include "metal/foundation.h"
#include "metal/kernels/data_types.h"
#include "metal/resources.h"

namespace numetal::metal {
namespace {

using driver::LibraryCall;
using driver::LibraryOperation;
using driver::Matrices;

// MPS keeps byte offsets in 32 signed bits, and writes NaNs as they near the limit. This is half.
constexpr size_t kMaxBytes = size_t{1} << 30;
// Products have been reported wrong from a side of 32767, and from a batch of 65536.
constexpr size_t kMaxSide = 32766;
// Making an MPS kernel is slow, and most programs reuse a few shapes. Untuned.
constexpr size_t kCachedKernels = 64;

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

size_t interior_columns(const Matrices& left) { return left.transposed ? left.rows : left.columns; }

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

// A sum's operands are its scales, its bias, its terms and its result.
std::span<const Matrices> terms_of(const LibraryCall& sum) {
  return std::span(sum.operands).subspan(2, sum.operands.size() - 3);
}

bool supports_product(const LibraryCall& call) {
  if (call.scalar != Scalar::float32 && call.scalar != Scalar::float16) return false;
  for (const Matrices& operand : call.operands) {
    if (!can_describe(operand, call.batch, call.scalar)) return false;
  }
  const Matrices &left = call.operands[0], &right = call.operands[1];
  const Matrices result = with_plain_strides(call.result(), call.batch, call.scalar);
  const size_t reach = (result.rows + 2 * interior_columns(left)) * result.row_bytes;
  // A blit clears the result first.
  const bool fillable = result.offset % 4 == 0 && bytes_to_clear(call) % 4 == 0;
  return reach <= kMaxBytes && fillable && !result.transposed && result.buffer != left.buffer &&
         result.buffer != right.buffer;
}

bool supports_sum(const LibraryCall& call) {
  // Apple does not say in what precision MPS adds float16, nor that it honours a buffer's offset.
  if (call.scalar != Scalar::float32 || terms_of(call).size() < 2) return false;
  const auto plain = [&](const Matrices& matrix) {
    return matrix.offset == 0 && !matrix.transposed && can_describe(matrix, 1, call.scalar);
  };
  const auto good_input = [&](const Matrices& input) {
    return !input.buffer || (plain(input) && input.buffer != call.result().buffer);
  };
  return plain(call.result()) &&
         std::all_of(call.operands.begin(), call.operands.end() - 1, good_input);
}

}  // namespace

size_t bytes_to_clear(const LibraryCall& call) {
  // A product adds beta times the result's old contents, and zero times a NaN is a NaN.
  if (call.operation != LibraryOperation::matmul) return 0;
  return call.batch * call.result().rows * call.result().columns * size_of(call.scalar);
}

void MatrixKernels::describe_limits(driver::Traits& traits) const {
  if (!has_mps(gpu_)) return;
  traits.matrix_side_limit = kMaxSide;
  traits.matrix_bytes_limit = kMaxBytes;
}

bool MatrixKernels::supports(const LibraryCall& call) const {
  if (call.complex) return false;
  AutoreleasePool pool;
  switch (call.operation) {
    case LibraryOperation::matmul:
      return supports_product(call) && has_mps(gpu_);
    case LibraryOperation::matrix_sum:
      return supports_sum(call) && has_mps(gpu_);
    default:
      return false;
  }
}

void MatrixKernels::encode(id<MTLCommandBuffer> commands, const LibraryCall& call) {
  switch (call.operation) {
    case LibraryOperation::matmul:
      return encode_product(commands, call);
    case LibraryOperation::matrix_sum:
      return encode_sum(commands, call);
    default:
      throw DeviceError("MPS has no such operation");
  }
}

template <class Make>
id MatrixKernels::cached_kernel(const Key& key, Make make) {
  const auto found = std::find_if(recent_.begin(), recent_.end(),
                                  [&](const auto& kept) { return kept.first == key; });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    id kernel = make();
    if (!kernel) throw DeviceError("MPS could not make a matrix kernel for " + gpu_.name);
    recent_.emplace_front(key, kernel);
    if (recent_.size() > kCachedKernels) recent_.pop_back();
  }
  return recent_.front().second;
}

void MatrixKernels::encode_product(id<MTLCommandBuffer> commands, const LibraryCall& call) {
  const Matrices &left = call.operands[0], &right = call.operands[1], &result = call.result();
  const size_t depth = interior_columns(left);
  const Key key{call.operation, result.rows,     result.columns,
                depth,          left.transposed, right.transposed};
  MPSMatrixMultiplication* kernel = cached_kernel(key, [&] {
    return [[MPSMatrixMultiplication alloc] initWithDevice:commands.device
                                             transposeLeft:left.transposed
                                            transposeRight:right.transposed
                                                resultRows:result.rows
                                             resultColumns:result.columns
                                           interiorColumns:depth
                                                     alpha:1
                                                      beta:0];
  });
  kernel.batchSize = call.batch;
  [kernel encodeToCommandBuffer:commands
                     leftMatrix:mps_matrix(left, call.batch, call.scalar)
                    rightMatrix:mps_matrix(right, call.batch, call.scalar)
                   resultMatrix:mps_matrix(result, call.batch, call.scalar)];
}

void MatrixKernels::encode_sum(id<MTLCommandBuffer> commands, const LibraryCall& call) {
  const Matrices &scales = call.operands[0], &bias = call.operands[1], &result = call.result();
  const std::span<const Matrices> terms = terms_of(call);
  const Key key{call.operation, result.rows, result.columns, terms.size(), false, false};
  MPSMatrixSum* kernel = cached_kernel(key, [&] {
    return [[MPSMatrixSum alloc] initWithDevice:commands.device
                                          count:terms.size()
                                           rows:result.rows
                                        columns:result.columns
                                      transpose:NO];
  });
  NSMutableArray<MPSMatrix*>* sources = [[NSMutableArray alloc] init];
  for (const Matrices& term : terms) [sources addObject:mps_matrix(term, 1, call.scalar)];
  [kernel encodeToCommandBuffer:commands
                 sourceMatrices:sources
                   resultMatrix:mps_matrix(result, 1, call.scalar)
                    scaleVector:mps_vector(scales)
                   offsetVector:nil
                     biasVector:mps_vector(bias)
                     startIndex:0];
}

}  // namespace numetal::metal
