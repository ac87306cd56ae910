// Reflection gives a member's offset and type, but not its size or alignment, and it calls a
// packed_float3 a float3. So each type is read together with the place that it has to fit.
#include "metal/kernels/reflection.h"

#include <algorithm>
#include <tuple>

#include "core/errors.h"
#include "metal/foundation.h"
#include "metal/kernels/data_types.h"
#include "metal/sdk.h"

namespace numetal::metal {
namespace {

constexpr size_t kHandleBytes = 8;  // A gpuAddress or gpuResourceID.
// Bounds the recursion through pointers: deeper pointees are opaque. An arbitrary limit.
constexpr size_t kMaxPointerDepth = 8;
constexpr NSUInteger kMaxSlots = 128;  // Metal's largest argument table is that of 128 textures.

struct Placement {
  size_t room;       // The bytes up to the next member, or the end.
  size_t alignment;  // The largest that its address is sure to have.

  Placement at(size_t offset, size_t new_room) const {
    const size_t lowest_bit = offset & -offset;
    return {new_room, offset == 0 ? alignment : std::min(alignment, lowest_bit)};
  }
};

// Members, array elements and pointees describe their types alike, under different names.
struct Description {
  MTLDataType data_type;
  MTLStructType* structure = nil;
  MTLArrayType* array = nil;
  MTLPointerType* pointer = nil;
  MTLTextureReferenceType* texture = nil;
};

Description description_of(MTLStructMember* member) {
  return {member.dataType, member.structType, member.arrayType, member.pointerType,
          member.textureReferenceType};
}

Description element_of(MTLArrayType* array) {
  return {array.elementType, array.elementStructType, array.elementArrayType,
          array.elementPointerType, array.elementTextureReferenceType};
}

struct Reflected {
  Type type;
  ArgumentIndexes indexes;
};

size_t round_up(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

// A buffer that is only written may be written in part, so its other bytes still matter.
Access buffer_access(NSUInteger access) {
  return access == kAccessReadOnly ? Access::read : Access::read_write;
}

Access texture_access(NSUInteger access) {
  return access == kAccessWriteOnly ? Access::write : buffer_access(access);
}

Type handle_type(Type::Kind kind) {
  Type type;
  type.kind = kind;
  type.size = type.alignment = kHandleBytes;
  return type;
}

TextureKind texture_kind(MTLTextureType type) {
  if (type == MTLTextureType1D) return TextureKind::d1;
  if (type == MTLTextureType2D) return TextureKind::d2;
  if (type == MTLTextureType2DArray) return TextureKind::d2_array;
  if (type == MTLTextureType3D) return TextureKind::d3;
  return TextureKind::other;
}

// For an MTLTextureBinding or an MTLTextureReferenceType.
template <typename TextureDescription>
Type texture_type(TextureDescription texture) {
  Type type = handle_type(Type::Kind::texture);
  type.texture_kind =
      [texture isDepthTexture] ? TextureKind::other : texture_kind([texture textureType]);
  type.access = texture_access([texture access]);
  type.scalar = numeric_type([texture textureDataType]).scalar;
  if (type.scalar == Scalar::int16) type.scalar = Scalar::int32;
  if (type.scalar == Scalar::uint16) type.scalar = Scalar::uint32;
  return type;
}

// Where a packed vector has room to be an ordinary one, both have the same bytes in the same place.
Type fit_numeric(Type type, Placement place) {
  const bool vector = type.kind == Type::Kind::numeric && type.columns == 1;
  if (vector && (type.size > place.room || type.alignment > place.alignment)) {
    type.alignment = size_of(type.scalar);
    type.size = type.alignment * type.rows;
  }
  return type;
}

// Metal's library defines atomic<T> as `struct { T __s; }`, and array<T, N> as
// `struct { T __elems[N]; }`. Such names are reserved, so no user's struct has them.
bool is_library_wrapper(const Type& structure) {
  return structure.members.size() == 1 && structure.members[0].name.starts_with("__");
}

class TypeReader {
 public:
  Reflected pointee(const Description& description, size_t size, size_t alignment) {
    alignment = std::max<size_t>(alignment, 1);
    const bool recursive = description.structure &&
                           std::count(enclosing_.begin(), enclosing_.end(), description.structure);
    if (size == 0 || recursive || enclosing_.size() == kMaxPointerDepth) return {};

    enclosing_.push_back(description.structure);
    Reflected result = read(description, {size, alignment});
    enclosing_.pop_back();
    if (result.type.kind == Type::Kind::opaque) return {};
    result.type.size = size;
    result.type.alignment = alignment;
    return result;
  }

 private:
  Reflected read(const Description& description, Placement place) {
    if (description.structure) return structure(description.structure, place);
    if (description.array) return array(description.array, place);
    if (description.pointer) return pointer(description.pointer);
    if (description.texture) return {texture_type(description.texture), {}};
    if (description.data_type == MTLDataTypeSampler) return {handle_type(Type::Kind::sampler), {}};
    return {fit_numeric(numeric_type(description.data_type), place), {}};
  }

  Reflected structure(MTLStructType* description, Placement place) {
    std::vector<MTLStructMember*> members;
    for (MTLStructMember* member in description.members) members.push_back(member);
    std::sort(members.begin(), members.end(),
              [](MTLStructMember* a, MTLStructMember* b) { return a.offset < b.offset; });

    Type type;
    type.kind = Type::Kind::structure;
    ArgumentIndexes indexes;
    for (auto current = members.begin(); current != members.end(); ++current) {
      MTLStructMember* member = *current;
      const size_t offset = member.offset;
      // The members of a union share an offset.
      const auto next = std::find_if(current, members.end(),
                                     [&](MTLStructMember* later) { return later.offset > offset; });
      const size_t end = next == members.end() ? place.room : (*next).offset;
      Reflected part = read(description_of(member), place.at(offset, end - offset));

      type.size = std::max(type.size, offset + part.type.size);
      type.alignment = std::max(type.alignment, part.type.alignment);
      type.members.push_back({to_string(member.name), offset, std::move(part.type)});
      part.indexes.first += member.argumentIndex;
      indexes.count = std::max(indexes.count, part.indexes.first + part.indexes.count);
      indexes.parts.push_back(std::move(part.indexes));
    }
    if (is_library_wrapper(type)) return {type.members[0].type, indexes.parts[0]};
    type.size = std::min(round_up(type.size, type.alignment), place.room);
    return {std::move(type), std::move(indexes)};
  }

  Reflected array(MTLArrayType* description, Placement place) {
    const size_t length = description.arrayLength;
    // Metal gives a stride of 0 when the elements hold nothing but resources.
    const size_t stride = description.stride;
    const size_t room = stride != 0 ? stride : place.room / std::max<size_t>(length, 1);
    Reflected element = read(element_of(description), place.at(stride, room));
    if (stride != 0) element.type.size = round_up(stride, element.type.alignment);

    Type type;
    type.kind = Type::Kind::array;
    type.length = length;
    type.size = element.type.size * length;
    type.alignment = element.type.alignment;
    type.element = std::make_shared<Type>(std::move(element.type));
    return {std::move(type), {0, element.indexes.count * length, {element.indexes}}};
  }

  Reflected pointer(MTLPointerType* description) {
    Reflected element = pointee(
        {description.elementType, description.elementStructType, description.elementArrayType},
        description.dataSize, description.alignment);
    Type type = handle_type(Type::Kind::pointer);
    type.access = buffer_access(description.access);
    type.element = std::make_shared<Type>(std::move(element.type));
    return {std::move(type), {0, 1, {element.indexes}}};
  }

  // The pointees being read, to stop at a struct that points to its own type.
  std::vector<MTLStructType*> enclosing_;
};

ReflectedParameter read_binding(const std::string& kernel, id<MTLBinding> binding) {
  Parameter parameter;
  parameter.name = to_string(binding.name);
  parameter.index = static_cast<uint32_t>(binding.index);

  switch (binding.type) {
    case MTLBindingTypeBuffer: {
      auto buffer = (id<MTLBufferBinding>)binding;
      Reflected pointee = TypeReader().pointee({buffer.bufferDataType, buffer.bufferStructType,
                                                buffer.bufferPointerType.elementArrayType},
                                               buffer.bufferDataSize, buffer.bufferAlignment);
      parameter.kind = Parameter::Kind::buffer;
      parameter.access = buffer_access(binding.access);
      parameter.type = std::move(pointee.type);
      return {std::move(parameter), std::move(pointee.indexes)};
    }
    case MTLBindingTypeThreadgroupMemory: {
      auto memory = (id<MTLThreadgroupBinding>)binding;
      parameter.kind = Parameter::Kind::threadgroup;
      parameter.access = Access::read_write;
      parameter.type.size = memory.threadgroupMemoryDataSize;
      parameter.type.alignment = std::max<size_t>(memory.threadgroupMemoryAlignment, 1);
      return {std::move(parameter), {}};
    }
    case MTLBindingTypeTexture: {
      auto texture = (id<MTLTextureBinding>)binding;
      parameter.kind = Parameter::Kind::texture;
      parameter.type = texture_type(texture);
      parameter.access = parameter.type.access;
      return {std::move(parameter), {}};
    }
    case MTLBindingTypeSampler:
      parameter.kind = Parameter::Kind::sampler;
      parameter.type = handle_type(Type::Kind::sampler);
      return {std::move(parameter), {}};
    default:
      throw CompileError("kernel '" + kernel + "': parameter '" + parameter.name +
                         "' is not a buffer, a texture, a sampler or threadgroup memory");
  }
}

// How many slots a binding takes: more than one for an array of textures or samplers.
NSUInteger slot_count(id<MTLBinding> binding, MTLComputePipelineReflection* reflection) {
  if (binding.type == MTLBindingTypeTexture) return ((id<MTLTextureBinding>)binding).arrayLength;
  if (binding.type != MTLBindingTypeSampler) return 1;
  // For samplers, only the older reflection tells.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
  for (MTLArgument* argument in reflection.arguments) {
    if (argument.type == MTLArgumentTypeSampler && argument.index == binding.index) {
      return argument.arrayLength;
    }
  }
#pragma clang diagnostic pop
  return 1;
}

}  // namespace

std::vector<ReflectedParameter> reflect(const std::string& kernel,
                                        MTLComputePipelineReflection* reflection) {
  std::vector<ReflectedParameter> found;
  for (id<MTLBinding> binding in reflection.bindings) {
    // A program-scope constant may be listed too, but it has no slot.
    if (binding.index >= kMaxSlots) continue;
    const NSUInteger count = std::max<NSUInteger>(slot_count(binding, reflection), 1);
    for (uint32_t element = 0; element < count; ++element) {
      auto& [parameter, indexes, used] = found.emplace_back(read_binding(kernel, binding));
      used = binding.isUsed;
      parameter.index += element;
      if (count > 1) parameter.name += "[" + std::to_string(element) + "]";
    }
  }
  std::sort(found.begin(), found.end(), [](const auto& a, const auto& b) {
    return std::tie(a.parameter.kind, a.parameter.index) <
           std::tie(b.parameter.kind, b.parameter.index);
  });
  return found;
}

}  // namespace numetal::metal
