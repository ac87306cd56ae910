#include "metal/kernels/argument_encoder.h"

#include <algorithm>

#include "metal/kernels/data_types.h"
#include "metal/resources.h"

namespace numetal::metal {

ArgumentEncoder::ArgumentEncoder(id<MTLFunction> function, const Parameter& parameter,
                                 const ArgumentIndexes& indexes, const driver::ArgumentTable& table)
    : table_(table), type_(&parameter.type), indexes_(&indexes) {
  encoder_ = [function newArgumentEncoderWithBufferIndex:parameter.index];
  for (size_t offset : table.path.subspan(1)) follow_pointer(offset);
  if (!encoder_) {
    throw DeviceError("this GPU cannot encode the argument buffer '" + parameter.name +
                      "'; pass its members as separate parameters");
  }
}

void ArgumentEncoder::follow_pointer(size_t offset) {
  NSUInteger index = 0;
  while (type_->kind != Type::Kind::pointer) {
    if (type_->kind == Type::Kind::array) {
      type_ = type_->element.get();
      indexes_ = &indexes_->parts[0];
      index += offset / type_->size * indexes_->count;
      offset %= type_->size;
    } else {
      const auto& members = type_->members;
      const auto after = std::find_if(members.begin(), members.end(),
                                      [&](const Member& member) { return member.offset > offset; });
      const size_t position = after - members.begin() - 1;
      offset -= members[position].offset;
      type_ = &members[position].type;
      indexes_ = &indexes_->parts[position];
    }
    index += indexes_->first;
  }
  encoder_ = [encoder_ newArgumentEncoderForBufferAtIndex:index];
  type_ = type_->element.get();
  indexes_ = &indexes_->parts[0];
}

size_t ArgumentEncoder::encoded_length() const {
  // Enough whether or not the encoder pads each struct to its alignment.
  return (encoder_.encodedLength + encoder_.alignment) * table_.count;
}

void ArgumentEncoder::encode(id<MTLBuffer> destination) {
  for (const auto& [offset, argument] : table_.entries) resources_[offset] = argument;
  for (size_t element = 0; element < table_.count; ++element) {
    [encoder_ setArgumentBuffer:destination startOffset:0 arrayElement:element];
    encode_part(*type_, *indexes_, element * type_->size, 0);
  }
}

void ArgumentEncoder::encode_part(const Type& type, const ArgumentIndexes& indexes, size_t offset,
                                  NSUInteger enclosing_index) {
  const NSUInteger index = enclosing_index + indexes.first;
  switch (type.kind) {
    case Type::Kind::structure:
      for (size_t i = 0; i < type.members.size(); ++i) {
        encode_part(type.members[i].type, indexes.parts[i], offset + type.members[i].offset, index);
      }
      break;
    case Type::Kind::array:
      for (size_t i = 0; i < type.length; ++i) {
        encode_part(*type.element, indexes.parts[0], offset + i * type.element->size,
                    index + i * indexes.parts[0].count);
      }
      break;
    case Type::Kind::numeric: {
      // A vector may be packed, so its padding is not ours to write.
      const size_t length = type.columns == 1 ? type.rows * size_of(type.scalar) : type.size;
      std::memcpy([encoder_ constantDataAtIndex:index], table_.values.data() + offset, length);
      break;
    }
    // A member that was left out has no resource, and becomes nil.
    case Type::Kind::pointer: {
      const driver::Argument& argument = resources_[offset];
      [encoder_ setBuffer:buffer_of(argument.resource) offset:argument.offset atIndex:index];
      break;
    }
    case Type::Kind::texture:
      [encoder_ setTexture:texture_of(resources_[offset].resource) atIndex:index];
      break;
    case Type::Kind::sampler:
      [encoder_ setSamplerState:sampler_of(resources_[offset].resource) atIndex:index];
      break;
    case Type::Kind::opaque:
      break;
  }
}

}  // namespace numetal::metal
