// What a kernel takes. It holds only what Metal's reflection can tell, on every driver.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace numetal {

enum class Scalar {
  bool_,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,  // MSL has none. It is nm::float64 in a kernel, and `double` to a library.
};

enum class Access { read, read_write, write };

// `other` is a kind that a kernel can name but that cannot be created: cube, depth, buffer...
enum class TextureKind { d1, d2, d2_array, d3, other };

struct Member;

struct Type {
  // `opaque` is void. `numeric` is a scalar, vector or matrix; an atomic counts as its scalar.
  enum class Kind { opaque, numeric, structure, array, pointer, texture, sampler };

  Kind kind = Kind::opaque;
  size_t size = 0;  // With padding: 16 for float3, 12 for packed_float3.
  size_t alignment = 1;
  Scalar scalar = Scalar::float32;  // Of a texture: float16, float32, int32 or uint32.
  uint32_t rows = 1;                // A vector's components, or those of a matrix's column.
  uint32_t columns = 1;
  size_t length = 0;             // Of an array, whose stride is its element's size.
  Access access = Access::read;  // Of a pointer or texture.
  TextureKind texture_kind = TextureKind::d2;
  std::shared_ptr<const Type> element;  // Of an array or pointer.
  std::vector<Member> members;          // In order of offset.
};

struct Member {
  std::string name;
  size_t offset = 0;
  Type type;
};

struct Parameter {
  enum class Kind { buffer, threadgroup, texture, sampler };

  std::string name;
  Kind kind = Kind::buffer;
  uint32_t index = 0;
  Access access = Access::read;
  Type type;  // The pointee of a buffer or of threadgroup memory; else the texture or sampler.
};

// Ordered by kind, then index. A parameter that a function constant disables is absent.
using Signature = std::vector<Parameter>;

struct FunctionConstant {
  std::string name;
  uint32_t index = 0;
  Type type;
  bool required = false;
};

struct ConstantValue {
  uint32_t index = 0;
  Scalar scalar = Scalar::float32;
  uint32_t rows = 1;
  std::string bytes;
};

}  // namespace numetal
