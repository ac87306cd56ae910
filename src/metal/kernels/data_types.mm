#include "metal/kernels/data_types.h"

#include "core/errors.h"
#include "metal/sdk.h"

namespace numetal::metal {
namespace {

// In MTLDataType, each scalar is followed by its vectors of 2, 3 and 4, and then by its matrices,
// if it has any, from 2x2 and 2x3 to 4x4.
struct DataTypeRange {
  Scalar scalar;
  MTLDataType first, last;
};
constexpr uint32_t kVectorWidths = 4;

constexpr DataTypeRange kRanges[] = {
    {Scalar::float32, MTLDataTypeFloat, MTLDataTypeFloat4x4},
    {Scalar::float16, MTLDataTypeHalf, MTLDataTypeHalf4x4},
    {Scalar::int8, MTLDataTypeChar, MTLDataTypeChar4},
    {Scalar::uint8, MTLDataTypeUChar, MTLDataTypeUChar4},
    {Scalar::int16, MTLDataTypeShort, MTLDataTypeShort4},
    {Scalar::uint16, MTLDataTypeUShort, MTLDataTypeUShort4},
    {Scalar::int32, MTLDataTypeInt, MTLDataTypeInt4},
    {Scalar::uint32, MTLDataTypeUInt, MTLDataTypeUInt4},
    {Scalar::int64, MTLDataTypeLong, MTLDataTypeLong4},
    {Scalar::uint64, MTLDataTypeULong, MTLDataTypeULong4},
    {Scalar::bool_, MTLDataTypeBool, MTLDataTypeBool4},
    {Scalar::bfloat16, kDataTypeBFloat, kDataTypeBFloat4},
};

}  // namespace

size_t size_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::bool_:
    case Scalar::int8:
    case Scalar::uint8:
      return 1;
    case Scalar::int16:
    case Scalar::uint16:
    case Scalar::float16:
    case Scalar::bfloat16:
      return 2;
    case Scalar::int64:
    case Scalar::uint64:
    case Scalar::float64:
      return 8;
    default:
      return 4;
  }
}

Type numeric_type(MTLDataType data_type) {
  Type type;
  for (const DataTypeRange& range : kRanges) {
    if (data_type < range.first || data_type > range.last) continue;
    const auto position = static_cast<uint32_t>(data_type - range.first);
    type.kind = Type::Kind::numeric;
    type.scalar = range.scalar;
    if (position < kVectorWidths) {
      type.rows = position + 1;
    } else {
      type.columns = 2 + (position - kVectorWidths) / 3;
      type.rows = 2 + (position - kVectorWidths) % 3;
    }
    type.alignment = size_of(type.scalar) * (type.rows == 3 ? 4 : type.rows);
    type.size = type.alignment * type.columns;
  }
  return type;
}

MTLDataType vector_data_type(Scalar scalar, uint32_t rows) {
  for (const DataTypeRange& range : kRanges) {
    if (range.scalar == scalar) return static_cast<MTLDataType>(range.first + rows - 1);
  }
  throw DeviceError("Metal has no such data type");
}

}  // namespace numetal::metal
